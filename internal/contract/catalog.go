package contract

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// Catalog lets core controllers handle providers' objects without importing their types.
// Objects stay typed underneath, so that both sides share one cache.
type Catalog struct {
	Scheme    *runtime.Scheme
	Providers []Kinds
}

// For returns the kinds of the provider that has the named kind, or its template.
func (c Catalog) For(kind string) (Kinds, bool) {
	kind = strings.TrimSuffix(kind, "Template")
	for _, kinds := range c.Providers {
		if kind == kinds.Cluster.Kind || kind == kinds.Machine.Kind {
			return kinds, true
		}
	}
	return Kinds{}, false
}

// New returns an empty object of a kind, in its stored version, with its type fields set.
func (c Catalog) New(kind schema.GroupKind) (client.Object, error) {
	for _, version := range c.Scheme.PrioritizedVersionsForGroup(kind.Group) {
		gvk := version.WithKind(kind.Kind)
		if made, err := c.Scheme.New(gvk); err == nil {
			if obj, ok := made.(client.Object); ok {
				obj.GetObjectKind().SetGroupVersionKind(gvk)
				return obj, nil
			}
		}
	}
	return nil, fault.Permanentf("Bulkhead does not implement %s; refer to one of the kinds that it does", kind)
}

// Get reads the object that ref names.
func (c Catalog) Get(ctx context.Context, reader client.Reader, namespace string, ref clusterv1.ContractVersionedObjectReference) (client.Object, error) {
	obj, err := c.New(schema.GroupKind{Group: ref.APIGroup, Kind: ref.Kind})
	if err != nil {
		return nil, err
	}
	gvk := obj.GetObjectKind().GroupVersionKind()
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, obj); err != nil {
		return nil, fmt.Errorf("read %s/%s: %w", ref.Kind, ref.Name, err)
	}
	obj.GetObjectKind().SetGroupVersionKind(gvk)
	return obj, nil
}

// ClusterKinds returns an empty object of each provider's cluster kind, for watches.
func (c Catalog) ClusterKinds() []client.Object {
	return c.each(func(k Kinds) schema.GroupKind { return k.Cluster.GroupKind() })
}

// MachineKinds returns an empty object of each provider's machine kind, for watches.
func (c Catalog) MachineKinds() []client.Object {
	return c.each(func(k Kinds) schema.GroupKind { return k.Machine.GroupKind() })
}

// MachineTemplateKinds returns an empty object of each provider's machine template kind, for watches.
func (c Catalog) MachineTemplateKinds() []client.Object {
	return c.each(func(k Kinds) schema.GroupKind {
		return schema.GroupKind{Group: k.Machine.Group, Kind: k.Machine.Kind + "Template"}
	})
}

// PoolKinds returns an empty object of each provider's pool kind, for watches.
func (c Catalog) PoolKinds() []client.Object {
	return c.each(func(k Kinds) schema.GroupKind { return k.Pool.GroupKind() })
}

func (c Catalog) each(pick func(Kinds) schema.GroupKind) []client.Object {
	var objects []client.Object
	for _, kinds := range c.Providers {
		if obj, err := c.New(pick(kinds)); err == nil {
			objects = append(objects, obj)
		}
	}
	return objects
}
