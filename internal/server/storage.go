package server

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// machinesCached puts the library's watch cache in front of Machines alone. That cache converts every write into each
// served version, and keeps its history decoded, which doubles the store's memory. But a control plane lists its
// Machines from the store before each step, and without the cache every such list would decode the whole fleet.
type machinesCached struct{ generic.RESTOptionsGetter }

func (m machinesCached) GetRESTOptions(resource schema.GroupResource, example runtime.Object) (generic.RESTOptions, error) {
	options, err := m.RESTOptionsGetter.GetRESTOptions(resource, example)
	options.Decorator = func(config *storagebackend.ConfigForResource, prefix string, key func(runtime.Object) (string, error),
		newObject, newList func() runtime.Object, attributes storage.AttrFunc, triggers storage.IndexerFuncs, indexers *cache.Indexers,
	) (storage.Interface, factory.DestroyFunc, error) {
		decorate := generic.UndecoratedStorage
		if newObject().GetObjectKind().GroupVersionKind() == clusterv1.GroupVersion.WithKind("Machine") {
			decorate = registry.StorageWithCacher()
		}
		return decorate(config, prefix, key, newObject, newList, attributes, triggers, indexers)
	}
	return options, err
}
