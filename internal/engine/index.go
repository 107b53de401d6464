package engine

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const clusterIndex = "cluster"

// indexedCache answers a list of one cluster's members from an index. Otherwise
// every pass would scan the objects of all clusters, and a fleet's cost would be square.
type indexedCache struct {
	cache.Cache

	mu sync.Mutex
	// indexed holds the types of list that have the index.
	indexed map[reflect.Type]bool
}

func newIndexedCache(config *rest.Config, options cache.Options) (cache.Cache, error) {
	inner, err := cache.New(config, options)
	return &indexedCache{Cache: inner, indexed: map[reflect.Type]bool{}}, err
}

func (c *indexedCache) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if selector := (&client.ListOptions{}).ApplyOptions(options).LabelSelector; selector != nil {
		if cluster, one := selector.RequiresExactMatch(clusterv1.ClusterNameLabel); one {
			if err := c.index(ctx, list); err != nil {
				return err
			}
			options = append(slices.Clip(options), client.MatchingFields{clusterIndex: cluster})
		}
	}
	return c.Cache.List(ctx, list, options...)
}

func (c *indexedCache) index(ctx context.Context, list client.ObjectList) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	listType := reflect.TypeOf(list).Elem()
	if c.indexed[listType] {
		return nil
	}
	items, _ := listType.FieldByName("Items")
	kind, ok := reflect.New(items.Type.Elem()).Interface().(client.Object)
	if !ok {
		return fmt.Errorf("%s is not a list of objects", listType)
	}
	err := c.IndexField(ctx, kind, clusterIndex, func(obj client.Object) []string {
		return []string{obj.GetLabels()[clusterv1.ClusterNameLabel]}
	})
	c.indexed[listType] = err == nil
	return err
}
