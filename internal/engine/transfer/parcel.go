// Package transfer carries clusters between stores: by a move, through a backup, or from Cluster API.
package transfer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// place names an object in any store.
type place struct {
	kind schema.GroupKind
	key  client.ObjectKey
}

var (
	clusterKind   = clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind).GroupKind()
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
)

func placeOf(obj client.Object) place {
	return place{obj.GetObjectKind().GroupVersionKind().GroupKind(), client.ObjectKeyFromObject(obj)}
}

func (p place) String() string {
	if p.key.Namespace == "" || p.key.Namespace == metav1.NamespaceDefault {
		return p.kind.Kind + "/" + p.key.Name
	}
	return p.kind.Kind + "/" + p.key.Name + " in namespace " + p.key.Namespace
}

// parcel is a set of objects that have their kinds set.
type parcel map[place]client.Object

func parcelOf(objects []client.Object) parcel {
	p := parcel{}
	for _, obj := range objects {
		p[placeOf(obj)] = obj
	}
	return p
}

func (p parcel) sorted() []client.Object {
	return slices.SortedFunc(maps.Values(p), func(a, b client.Object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(placeOf(a).kind.String(), placeOf(b).kind.String()), cmp.Compare(a.GetName(), b.GetName()))
	})
}

func (p parcel) where(keep func(client.Object) bool) parcel {
	kept := maps.Clone(p)
	maps.DeleteFunc(kept, func(_ place, obj client.Object) bool { return !keep(obj) })
	return kept
}

func (p parcel) clusters() []client.Object {
	return p.where(func(obj client.Object) bool { return placeOf(obj).kind == clusterKind }).sorted()
}

func (p parcel) owner(obj client.Object, ref metav1.OwnerReference) client.Object {
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
	return cmp.Or(p[place{kind, client.ObjectKey{Namespace: obj.GetNamespace(), Name: ref.Name}}], p[place{kind, client.ObjectKey{Name: ref.Name}}])
}

// longestChain ends a walk along owners that refer to each other.
const longestChain = 8

// clusterOf returns the Cluster that an object belongs to, or nil for what clusters can share.
func (p parcel) clusterOf(obj client.Object) client.Object {
	for range longestChain {
		if obj == nil || placeOf(obj).kind == clusterKind {
			return obj
		}
		key := client.ObjectKey{Namespace: obj.GetNamespace(), Name: obj.GetLabels()[clusterv1.ClusterNameLabel]}
		if cluster := p[place{clusterKind, key}]; cluster != nil || len(obj.GetOwnerReferences()) == 0 {
			return cluster
		}
		obj = p.owner(obj, obj.GetOwnerReferences()[0])
	}
	return nil
}

// waves orders the objects so that each comes after its namespace, its Cluster and its owners.
func (p parcel) waves() [][]client.Object {
	var depth func(obj client.Object, left int) int
	depth = func(obj client.Object, left int) int {
		switch {
		case obj == nil || left == 0 || placeOf(obj).kind == namespaceKind:
			return 0
		case placeOf(obj).kind == clusterKind:
			return 1
		}
		deepest := 1
		for _, ref := range obj.GetOwnerReferences() {
			deepest = max(deepest, depth(p.owner(obj, ref), left-1))
		}
		return deepest + 1
	}
	waves := make([][]client.Object, longestChain+2)
	for _, obj := range p.sorted() {
		i := depth(obj, longestChain)
		waves[i] = append(waves[i], obj)
	}
	return waves
}

func fieldsOf(obj client.Object) map[string]any {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(obj) // API types always convert
	return fields
}

// contentOf leaves out the metadata and the status, which differ from store to store.
func contentOf(obj client.Object) map[string]any {
	content := maps.Clone(fieldsOf(obj))
	for _, name := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(content, name)
	}
	return content
}

func inParallel(objects []client.Object, do func(client.Object) error) error {
	var group errgroup.Group
	group.SetLimit(16)
	for _, obj := range objects {
		group.Go(func() error {
			if err := fault.Catch(func() error { return do(obj) }); err != nil {
				return fmt.Errorf("%s: %w", placeOf(obj), err)
			}
			return nil
		})
	}
	return group.Wait()
}
