// Package cluster ties a Cluster to its infrastructure and control plane, sums up its members, and deletes them in order.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/workload"
)

type clusterPass = guard.Pass[*clusterv1.Cluster]

type reconciler struct {
	env       guard.Env
	catalog   contract.Catalog
	workloads *workload.Clusters
}

// New returns the Cluster controller.
func New(env guard.Env, catalog contract.Catalog, workloads *workload.Clusters) guard.Controller {
	r := &reconciler{env: env, catalog: catalog, workloads: workloads}
	return guard.Wrap(env, &clusterv1.Cluster{}, guard.Reconciler[*clusterv1.Cluster]{
		Name: "cluster", Finalizer: clusterv1.ClusterFinalizer, Summarizes: true,
		Reconcile: r.reconcile, Finalize: r.finalize, Watches: r.watches(),
	})
}

func (r *reconciler) reconcile(ctx context.Context, pass *clusterPass) error {
	cluster := pass.Object
	m, err := r.readMembers(ctx, cluster)
	if err != nil {
		return err
	}
	for _, refusal := range m.refusals {
		census.Stall(pass, refusal)
	}
	// A refused reference leaves the other unclaimed too, so that nothing is built for a cluster that cannot work.
	if len(m.refusals) == 0 {
		err = errors.Join(r.claim(ctx, cluster, m.infrastructure), r.claimControlPlane(ctx, cluster, m.controlPlane))
	}
	if err == nil {
		takeOver(cluster, m)
	}
	report(cluster, m, "", "")
	inheritTrouble(pass, m)
	return err
}

// referenced reads the object that a reference names. It is nil if there is none, and an error if it is another cluster's.
func (r *reconciler) referenced(ctx context.Context, cluster *clusterv1.Cluster, field string, ref clusterv1.ContractVersionedObjectReference) (client.Object, error) {
	if !ref.IsDefined() {
		return nil, nil
	}
	obj, err := r.catalog.Get(ctx, r.env.Client, cluster.Namespace, ref)
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	owners := obj.GetOwnerReferences()
	if i := slices.IndexFunc(owners, func(o metav1.OwnerReference) bool { return o.Kind == clusterv1.ClusterKind && o.Name != cluster.Name }); i >= 0 {
		return nil, fault.Permanentf("%s: %s/%s belongs to Cluster/%s; give each Cluster its own", field, ref.Kind, ref.Name, owners[i].Name)
	}
	return obj, nil
}

func (r *reconciler) claimControlPlane(ctx context.Context, cluster *clusterv1.Cluster, controlPlane *controlplanev1.KubeadmControlPlane) error {
	if controlPlane == nil {
		return nil
	}
	return r.claim(ctx, cluster, controlPlane)
}

// claim labels and owns obj. The write is not merged with others, so that of two Clusters that race, one loses.
func (r *reconciler) claim(ctx context.Context, cluster *clusterv1.Cluster, obj client.Object) error {
	if obj == nil || (obj.GetLabels()[clusterv1.ClusterNameLabel] == cluster.Name && metav1.IsControlledBy(obj, cluster)) {
		return nil
	}
	before, _ := obj.DeepCopyObject().(client.Object)
	census.SetLabel(obj, clusterv1.ClusterNameLabel, cluster.Name)
	if err := controllerutil.SetControllerReference(cluster, obj, r.catalog.Scheme); err != nil {
		return fault.Permanentf("%w; remove that owner reference", err)
	}
	return r.env.Client.Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// takeOver copies up what the infrastructure and the control plane have reached. Neither stage is ever undone.
func takeOver(cluster *clusterv1.Cluster, m *members) {
	stage := &cluster.Status.Initialization
	switch infrastructure := m.infrastructure; {
	case infrastructure != nil && infrastructure.Provisioned():
		if !cluster.Spec.ControlPlaneEndpoint.IsValid() && infrastructure.Endpoint().IsValid() {
			cluster.Spec.ControlPlaneEndpoint = infrastructure.Endpoint()
		}
		cluster.Status.FailureDomains = infrastructure.Zones()
		stage.InfrastructureProvisioned = new(true)
	case !cluster.Spec.InfrastructureRef.IsDefined() && !cluster.Spec.Topology.IsDefined():
		stage.InfrastructureProvisioned = new(true)
	}
	if m.controlPlane != nil && ptr.Deref(m.controlPlane.Status.Initialization.ControlPlaneInitialized, false) {
		stage.ControlPlaneInitialized = new(true)
	}
}
