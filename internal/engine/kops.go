package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/kops/expand"
)

// withKopsSources adds what must go with a cluster from kops manifests: its source, its groups, and the Cluster made from them.
func withKopsSources(ctx context.Context, stored client.Reader, targets []client.Object) ([]client.Object, error) {
	all := slices.Clone(targets)
	for _, target := range targets {
		source, cluster, key := &kopsv1.Cluster{}, &clusterv1.Cluster{}, client.ObjectKeyFromObject(target)
		_, isSource := target.(*kopsv1.Cluster)
		if isMade := isCluster(target) && target.GetLabels()[kopsv1.MadeForLabel] != ""; (!isSource && !isMade) || stored.Get(ctx, key, source) != nil {
			continue
		}
		related := []client.Object{source}
		if stored.Get(ctx, key, cluster) == nil && cluster.Labels[kopsv1.MadeForLabel] != "" {
			related = append(related, cluster)
		}
		groups, err := expand.Groups(ctx, stored, key)
		if err != nil {
			return nil, err
		}
		for _, group := range groups {
			related = append(related, group)
		}
		for _, obj := range related {
			if !slices.ContainsFunc(all, func(other client.Object) bool {
				return other.GetNamespace() == key.Namespace && inspect.Name(other) == inspect.Name(obj)
			}) {
				all = append(all, obj)
			}
		}
	}
	return all, nil
}

// checkKops refuses to delete what the kops manifests would make again, or groups without which etcd has no odd number of members.
func checkKops(ctx context.Context, future client.Reader, target client.Object) error {
	source, key := &kopsv1.Cluster{}, client.ObjectKey{Namespace: target.GetNamespace(), Name: target.GetLabels()[clusterv1.ClusterNameLabel]}
	if future.Get(ctx, key, source) != nil || !source.DeletionTimestamp.IsZero() {
		return nil
	}
	if target.GetLabels()[kopsv1.MadeForLabel] != "" {
		return fmt.Errorf("the kops manifests of cluster %s would make it again; change or delete those instead", key.Name)
	}
	if group, ok := target.(*kopsv1.InstanceGroup); !ok || group.Spec.Role.Current() != kopsv1.RoleControlPlane {
		return nil
	}
	groups, err := expand.Groups(ctx, future, key)
	var left int32
	for _, group := range groups {
		if group.DeletionTimestamp.IsZero() && group.Spec.Role.Current() == kopsv1.RoleControlPlane {
			left += ptr.Deref(group.Spec.MinSize, 1)
		}
	}
	if err == nil && left%2 == 0 {
		return errors.New("the control plane needs an odd number of machines; delete two of its groups at once, or the whole cluster")
	}
	return err
}
