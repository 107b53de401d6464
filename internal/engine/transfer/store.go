package transfer

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// fieldOwner starts with Bulkhead's name, by which its webhooks know that a write comes with its neighbours.
const fieldOwner = client.FieldOwner("bulkhead-transfer")

// Store is either end of a transfer.
type Store struct {
	client.Client
	// Shared marks a Kubernetes cluster, most of whose Secrets, ConfigMaps and namespaces are other people's.
	Shared bool
	// Upstream marks a management cluster of Cluster API's.
	Upstream bool
	// Driven says that controllers are at work on it.
	Driven bool
	// Namespace, if set, narrows it to the objects of one namespace, and to what those refer to.
	Namespace string
}

// list reads every kind at one revision, so that no machine is seen without its parts.
func (s Store) list(ctx context.Context) (parcel, error) {
	kinds := manifest.Kinds()
	if s.Upstream {
		var err error
		if kinds, err = upstreamKinds(ctx, s); err != nil {
			return nil, err
		}
	}
	all, revision := parcel{}, metav1.ListOptions{}
	for _, kind := range kinds {
		list := s.newList(kind)
		if err := s.List(ctx, list, &client.ListOptions{Raw: new(revision)}); err != nil {
			return nil, fmt.Errorf("list %s objects: %w", kind.Kind, err)
		}
		if revision.ResourceVersion == "" {
			revision = metav1.ListOptions{ResourceVersion: list.GetResourceVersion(), ResourceVersionMatch: metav1.ResourceVersionMatchExact}
		}
		items, err := meta.ExtractList(list)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			if obj, ok := item.(client.Object); ok {
				obj.GetObjectKind().SetGroupVersionKind(kind)
				all[placeOf(obj)] = obj
			}
		}
	}
	return all, nil
}

func (s Store) newList(kind schema.GroupVersionKind) client.ObjectList {
	kind.Kind += "List"
	made, _ := manifest.Scheme().New(kind)
	if typed, ok := made.(client.ObjectList); ok && !s.Upstream {
		return typed
	}
	loose := &unstructured.UnstructuredList{}
	loose.SetGroupVersionKind(kind)
	return loose
}

// read returns the objects in scope, with all that they need.
func (s Store) read(ctx context.Context) (parcel, error) {
	all, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	chosen := all.where(func(obj client.Object) bool {
		inScope := s.Namespace == "" || obj.GetNamespace() == s.Namespace
		return inScope && (!s.Shared || placeOf(obj).kind.Group != "" || all.clusterOf(obj) != nil)
	})
	// References take many forms, so any object that a chosen one names in its spec comes along.
	byName := map[string][]client.Object{}
	for at, obj := range all {
		byName[at.key.Name] = append(byName[at.key.Name], obj)
	}
	for queue := chosen.sorted(); len(queue) > 0; queue = queue[1:] {
		for _, other := range neededBy(queue[0], byName) {
			if chosen[placeOf(other)] == nil && all.clusterOf(other) == nil {
				chosen[placeOf(other)], queue = other, append(queue, other)
			}
		}
	}
	return chosen, nil
}

func neededBy(obj client.Object, byName map[string][]client.Object) []client.Object {
	words := textsIn(fieldsOf(obj)["spec"])
	homes := []string{obj.GetNamespace()}
	if obj.GetNamespace() == "" {
		homes = contract.IdentityHomes
	} else if placeOf(obj).kind == clusterKind {
		// A class may be in another namespace, and users may bring their own authorities.
		homes = append(homes, words...)
		for _, purpose := range []string{"ca", "etcd", "sa", "proxy", "apiserver-etcd-client", "kubeconfig"} {
			words = append(words, obj.GetName()+"-"+purpose)
		}
	}
	var needed []client.Object
	for _, word := range append(words, obj.GetNamespace()) {
		for _, other := range byName[word] {
			switch kind := placeOf(other).kind; {
			case kind == namespaceKind && word != obj.GetNamespace():
			case kind.Group == "" && kind != namespaceKind && obj.GetNamespace() != "" && other.GetNamespace() != obj.GetNamespace():
			case other.GetNamespace() == "" || slices.Contains(homes, other.GetNamespace()):
				needed = append(needed, other)
			}
		}
	}
	return needed
}

func textsIn(value any) (texts []string) {
	switch typed := value.(type) {
	case string:
		return []string{typed}
	case map[string]any:
		return textsIn(slices.Collect(maps.Values(typed)))
	case []any:
		for _, item := range typed {
			texts = append(texts, textsIn(item)...)
		}
	}
	return texts
}

type fields = map[string]any

// patch merges a change into an object, and passes over one that is gone.
func (s Store) patch(ctx context.Context, obj client.Object, change fields) error {
	text, err := json.Marshal(change)
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(s.Patch(ctx, copyOf(obj), client.RawPatch(types.MergePatchType, text), fieldOwner))
}

func copyOf(obj runtime.Object) client.Object {
	copied, _ := obj.DeepCopyObject().(client.Object)
	return copied
}
