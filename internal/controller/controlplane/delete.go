package controlplane

import (
	"context"
	"errors"
	"slices"

	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// finalize deletes all machines at once. It needs no template, key or answer from the cluster.
func (r reconciler) finalize(ctx context.Context, p *pass) (bool, error) {
	machines, err := guard.List(ctx, r.env.Live, r.catalog.Scheme, &clusterv1.Machine{}, guard.Members(p.Object.Namespace, p.Object.Labels[clusterv1.ClusterNameLabel]))
	if err != nil {
		return false, err
	}
	all := len(machines)
	machines = slices.DeleteFunc(machines, func(m *clusterv1.Machine) bool { return !owns(p.Object, m) })
	if len(machines) == 0 {
		return true, nil
	}
	p.AgainAfter(longestWait)
	p.Object.Status.Replicas = new(int32(len(machines)))
	if why := whyKeep(p.Cluster, all-len(machines)); why != "" {
		guard.SetCondition(p.Object, clusterv1.DeletingCondition, true, controlplanev1.KubeadmControlPlaneDeletingWaitingForWorkersDeletionReason, why)
		return false, nil
	}
	guard.SetCondition(p.Object, clusterv1.AvailableCondition, false, clusterv1.NotAvailableReason, "it is being deleted")
	guard.SetCondition(p.Object, clusterv1.DeletingCondition, true, controlplanev1.KubeadmControlPlaneDeletingWaitingForMachineDeletionReason,
		"deleting "+blueprint.Machines(len(machines)))
	var errs []error
	for _, m := range machines {
		errs = append(errs, r.editMachine(ctx, m, removeHook))
		if m.DeletionTimestamp.IsZero() {
			errs = append(errs, client.IgnoreNotFound(r.env.Client.Delete(ctx, m)))
		}
	}
	return false, errors.Join(errs...)
}

// whyKeep protects a cluster that is in use from losing its control plane alone.
func whyKeep(cluster *clusterv1.Cluster, workers int) string {
	if cluster == nil || !cluster.DeletionTimestamp.IsZero() {
		return ""
	}
	if _, protected := cluster.Annotations[contract.ProtectionAnnotation]; protected {
		return "Cluster " + cluster.Name + " has the annotation " + contract.ProtectionAnnotation + "; remove it to go on"
	}
	if workers > 0 {
		return "the cluster still has " + blueprint.Machines(workers) + " besides its control plane; delete them, or the Cluster"
	}
	return ""
}

// releaseAll lets machines go without ceremony, since etcd is going too.
func (r reconciler) releaseAll(ctx context.Context, v *view) error {
	var errs []error
	for _, m := range v.machines {
		errs = append(errs, r.editMachine(ctx, m.Machine, removeHook))
	}
	return errors.Join(errs...)
}
