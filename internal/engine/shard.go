package engine

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/guard"
)

// ShardLabel on a Cluster names the shard that reconciles it and all its objects. Without it, that is the default shard.
const ShardLabel = "bulkhead.dev/shard"

// longestShard leaves room for prefixes in the labels and names that are made from it.
const longestShard = 40

// CheckShard refuses a name that could not be part of a lease's or a Deployment's.
func CheckShard(name string) error {
	if len(name) > longestShard || len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q cannot name a shard; use at most %d lower-case letters, digits and '-', with a letter or digit at each end", name, longestShard)
	}
	return nil
}

// InShard narrows controllers to the objects of one shard. Each of them still sees the whole store.
func InShard(env guard.Env, shard string, controllers []guard.Controller) []guard.Controller {
	for i, controller := range controllers {
		controllers[i].Reconcile = func(ctx context.Context, key types.NamespacedName) time.Duration {
			obj, _ := controller.Kind.DeepCopyObject().(client.Object)
			found := shard
			err := env.Client.Get(ctx, key, obj)
			if err == nil {
				found, err = shardOf(ctx, env.Client, obj)
			}
			switch {
			case client.IgnoreNotFound(err) != nil:
				return env.Poll
			case found != shard || ctx.Err() != nil:
				return 0
			}
			return controller.Reconcile(ctx, key)
		}
	}
	return controllers
}

// shardOf goes by an object's own label only if it has no Cluster, as a class has none.
func shardOf(ctx context.Context, store client.Reader, obj client.Object) (string, error) {
	name := cmp.Or(obj.GetLabels()[clusterv1.ClusterNameLabel], clusterNameInSpec(obj))
	if name == "" || obj.GetNamespace() == "" || isCluster(obj) {
		return obj.GetLabels()[ShardLabel], nil
	}
	cluster := &clusterv1.Cluster{}
	if err := store.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: name}, cluster); err != nil {
		return obj.GetLabels()[ShardLabel], client.IgnoreNotFound(err)
	}
	return cluster.Labels[ShardLabel], nil
}

// clusterNameInSpec covers an object that was stored while no webhook was there to label it.
func clusterNameInSpec(obj client.Object) string {
	if spec := reflect.ValueOf(obj).Elem().FieldByName("Spec"); spec.Kind() == reflect.Struct {
		if name := spec.FieldByName("ClusterName"); name.Kind() == reflect.String {
			return name.String()
		}
	}
	return ""
}
