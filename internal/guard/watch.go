package guard

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Watch turns changes to one kind into passes.
type Watch struct {
	Kind client.Object
	// Affected names the objects to reconcile. before is nil for a new object, and after
	// for a removed one. It must not change either, and should be quick.
	Affected func(ctx context.Context, before, after client.Object) []types.NamespacedName
}

// On watches every change to a kind, and maps both the old and the new object.
func On[T client.Object](kind T, affected func(context.Context, T) []types.NamespacedName) Watch {
	return Watch{Kind: kind, Affected: func(ctx context.Context, before, after client.Object) []types.NamespacedName {
		var keys []types.NamespacedName
		for _, obj := range []client.Object{before, after} {
			if typed, ok := obj.(T); ok {
				keys = append(keys, affected(ctx, typed)...)
			}
		}
		return slices.Compact(keys)
	}}
}

// If narrows a watch to the updates that matter. Creations and removals always do.
func (w Watch) If(matters func(before, after client.Object) bool) Watch {
	return Watch{Kind: w.Kind, Affected: func(ctx context.Context, before, after client.Object) []types.NamespacedName {
		if before != nil && after != nil && !matters(before, after) {
			return nil
		}
		return w.Affected(ctx, before, after)
	}}
}

// Edited reports whether anything but the status and the journal has changed. It suits Watch.If.
func Edited(before, after client.Object) bool {
	return edition(before) != edition(after) || !reflect.DeepEqual(before.GetOwnerReferences(), after.GetOwnerReferences())
}

// DataChanged reports whether a Secret's contents have changed. It suits Watch.If.
func DataChanged(before, after client.Object) bool {
	was, _ := before.(*corev1.Secret)
	is, _ := after.(*corev1.Secret)
	return !maps.EqualFunc(was.Data, is.Data, bytes.Equal)
}

// OwnedBy watches a kind on behalf of its owners of the named kind.
func OwnedBy(ownerKind string, kind client.Object) Watch {
	return On(kind, func(_ context.Context, obj client.Object) []types.NamespacedName {
		var keys []types.NamespacedName
		for _, owner := range obj.GetOwnerReferences() {
			if owner.Kind == ownerKind {
				keys = append(keys, types.NamespacedName{Namespace: obj.GetNamespace(), Name: owner.Name})
			}
		}
		return keys
	})
}

// InCluster watches a kind on behalf of the Cluster that its label names.
func InCluster(kind client.Object) Watch {
	return On(kind, func(_ context.Context, obj client.Object) []types.NamespacedName {
		if key, ok := clusterKey(obj); ok {
			return []types.NamespacedName{key}
		}
		return nil
	})
}

// Members selects the objects that are labelled as part of a cluster.
func Members(namespace, cluster string) client.ListOption {
	options := &client.ListOptions{Namespace: namespace}
	client.MatchingLabels{clusterv1.ClusterNameLabel: cluster}.ApplyToList(options)
	return options
}

// Keys lists the objects of a kind for a watch. match may be nil, and must not change its argument.
func Keys[T client.Object](ctx context.Context, c client.Client, kind T, match func(T) bool, options ...client.ListOption) []types.NamespacedName {
	objects, err := List(ctx, c, c.Scheme(), kind, append(options, client.UnsafeDisableDeepCopy)...)
	if err != nil {
		log.FromContext(ctx).Info("Could not map a change to the objects it affects", "cause", err.Error())
	}
	var keys []types.NamespacedName
	for _, obj := range objects {
		if match == nil || match(obj) {
			keys = append(keys, client.ObjectKeyFromObject(obj))
		}
	}
	return keys
}

// List returns the objects of a kind, in order of namespace and name.
func List[T client.Object](ctx context.Context, reader client.Reader, scheme *runtime.Scheme, kind T, options ...client.ListOption) ([]T, error) {
	gvk, err := apiutil.GVKForObject(kind, scheme)
	if err != nil {
		return nil, err
	}
	list, err := newList(scheme, gvk)
	if err != nil {
		return nil, err
	}
	if err := reader.List(ctx, list, options...); err != nil {
		return nil, fmt.Errorf("list %s objects: %w", gvk.Kind, err)
	}
	var objects []T
	err = meta.EachListItem(list, func(item runtime.Object) error {
		if obj, ok := item.(T); ok {
			objects = append(objects, obj)
		}
		return nil
	})
	slices.SortFunc(objects, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return objects, err
}

func newList(scheme *runtime.Scheme, gvk schema.GroupVersionKind) (client.ObjectList, error) {
	made, err := scheme.New(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	if err != nil {
		return nil, err
	}
	list, ok := made.(client.ObjectList)
	if !ok {
		return nil, fmt.Errorf("%T is not a list", made)
	}
	return list, nil
}

func watchSelf(kind client.Object, ignoreStatus bool) Watch {
	watch := On(kind, func(_ context.Context, obj client.Object) []types.NamespacedName {
		return []types.NamespacedName{client.ObjectKeyFromObject(obj)}
	})
	if ignoreStatus {
		return watch.If(Edited)
	}
	return watch
}

// watchOwnCluster wakes a cluster's members when it is edited or reaches a new stage.
func watchOwnCluster(c client.Client, kind client.Object) []Watch {
	if _, ok := kind.(*clusterv1.Cluster); ok {
		return nil
	}
	watch := On(&clusterv1.Cluster{}, func(ctx context.Context, cluster *clusterv1.Cluster) []types.NamespacedName {
		return Keys(ctx, c, kind, nil, Members(cluster.Namespace, cluster.Name))
	})
	return []Watch{watch.If(func(before, after client.Object) bool {
		was, _ := before.(*clusterv1.Cluster)
		is, _ := after.(*clusterv1.Cluster)
		return Edited(before, after) ||
			!reflect.DeepEqual(was.Status.Initialization, is.Status.Initialization) ||
			!reflect.DeepEqual(was.Status.FailureDomains, is.Status.FailureDomains)
	})}
}
