package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	helmv1 "github.com/bulkhead/bulkhead/api/helm/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/topology"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Refusal is the reason why one object may not be deleted.
type Refusal struct {
	Object client.Object
	Reason error
	// Shared says that the only reason is another cluster, which still uses the object.
	Shared bool
}

func (r Refusal) Error() string { return inspect.Name(r.Object) + ": " + r.Reason.Error() }

// PlanDeletion returns the edits that delete those targets that may go, and a refusal for each of the rest.
func PlanDeletion(ctx context.Context, stored *manifest.Set, targets []client.Object) ([]preview.Edit, []Refusal, error) {
	targets, err := withKopsSources(ctx, stored, targets)
	if err != nil {
		return nil, nil, err
	}
	edits := make([]preview.Edit, len(targets))
	for i, target := range targets {
		edits[i].Before = target
	}
	future := preview.Future(stored, edits)
	clusters, err := guard.List(ctx, future, manifest.Scheme(), &clusterv1.Cluster{})
	if err != nil {
		return nil, nil, err
	}
	users, err := OfflinePlanner().Users(ctx, future)
	if err != nil {
		return nil, nil, err
	}

	var allowed []preview.Edit
	var refusals []Refusal
	for i, target := range targets {
		// Taking an add-on away from a cluster that stays is a fair request, unless it comes with another's delete.
		_, isAddon := target.(*addonsv1.ClusterResourceSet)
		_, isResource := target.(*corev1.ConfigMap)
		_, isChart := target.(*helmv1.HelmChartProxy)
		optional := (isAddon || isResource || isChart) && !slices.ContainsFunc(targets, isCluster)
		if user := users(target); user != "" && !optional {
			refusals = append(refusals, Refusal{Object: target, Reason: fmt.Errorf("cluster %s still uses it", user), Shared: true})
		} else if reason := topology.CheckDelete(ctx, future, inspect.Kind(target), target); reason != nil {
			refusals = append(refusals, Refusal{Object: target, Reason: reason, Shared: true})
		} else if reason := cmp.Or(checkProtected(ctx, stored, inspect.Kind(target), target), checkAlone(target, clusters), checkKops(ctx, future, target)); reason != nil {
			refusals = append(refusals, Refusal{Object: target, Reason: reason})
		} else {
			allowed = append(allowed, edits[i])
		}
	}
	return allowed, refusals, nil
}

func isCluster(obj client.Object) bool {
	_, ok := obj.(*clusterv1.Cluster)
	return ok
}

// checkAlone refuses a delete that could never end, or that would wreck a cluster which stays.
func checkAlone(target client.Object, clusters []*clusterv1.Cluster) error {
	name := target.GetLabels()[clusterv1.ClusterNameLabel]
	if isCluster(target) {
		name = target.GetName()
	}
	var cluster *clusterv1.Cluster
	if i := slices.IndexFunc(clusters, func(c *clusterv1.Cluster) bool { return c.Namespace == target.GetNamespace() && c.Name == name }); i >= 0 {
		cluster = clusters[i]
	}
	if reason := guard.PauseReason(target, cluster); reason != "" && len(target.GetFinalizers()) > 0 {
		return fmt.Errorf("nothing would be cleaned up while %s; remove that first", reason)
	}
	if cluster == nil || !cluster.DeletionTimestamp.IsZero() {
		return nil
	}
	// A group's machines have the label too, and are the group's to replace.
	owner := metav1.GetControllerOf(target)
	if _, generated := target.GetLabels()[clusterv1.ClusterTopologyOwnedLabel]; generated && !isCluster(target) && (owner == nil || owner.Kind == clusterv1.ClusterKind) {
		return fmt.Errorf("its class would make it again; change spec.topology of cluster %s instead", name)
	}
	switch target.(type) {
	case contract.InfrastructureCluster, *controlplanev1.KubeadmControlPlane:
		return fmt.Errorf("cluster %s cannot work without it; delete the Cluster instead", name)
	case contract.InfrastructureMachine:
		if len(target.GetOwnerReferences()) > 0 {
			return fmt.Errorf("its node would not be drained; delete Machine/%s instead", target.GetOwnerReferences()[0].Name)
		}
	}
	return nil
}
