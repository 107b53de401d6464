package topology

import (
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/template"
)

type reconciler struct {
	env      guard.Env
	catalog  contract.Catalog
	renderer *template.Renderer
}

// New returns the controller that expands each Cluster's topology, and that of ClusterClass.
func New(env guard.Env, catalog contract.Catalog, renderer *template.Renderer) []guard.Controller {
	r := reconciler{env: env, catalog: catalog, renderer: renderer}
	return []guard.Controller{
		guard.Wrap(env, &clusterv1.Cluster{}, guard.Reconciler[*clusterv1.Cluster]{
			Name: "topology", Facet: "Topology", IgnoreStatus: true, Reconcile: r.reconcile, Watches: r.watches(),
		}),
		newClassController(env),
	}
}

func (r reconciler) reconcile(ctx context.Context, pass *guard.Pass[*clusterv1.Cluster]) error {
	cluster := pass.Object
	if !cluster.Spec.Topology.IsDefined() {
		return nil
	}
	expansion, err := Expand(ctx, r.env.Client, r.catalog, r.renderer, cluster)
	if err == nil {
		err = fault.Mark(expansion.Findings.Err(), fault.Permanent|fault.Refused)
	}
	if err == nil {
		err = r.write(ctx, cluster, expansion.Edits)
	}
	if apierrors.IsConflict(err) {
		return err
	}
	err = errors.Join(err, r.tidy(ctx, cluster))
	reason, message := progress(expansion, cluster, err)
	guard.SetCondition(cluster, clusterv1.ClusterTopologyReconciledCondition, message == "", reason, message)
	return err
}

func progress(expansion Expansion, cluster *clusterv1.Cluster, err error) (reason, message string) {
	version := cluster.Spec.Topology.Version
	switch {
	case err != nil:
		return clusterv1.ClusterTopologyReconciledFailedReason, strings.ReplaceAll(err.Error(), "\n", "; ")
	case expansion.upgrading != "":
		return clusterv1.ClusterTopologyReconciledClusterUpgradingReason, expansion.upgrading + " is upgrading to " + version
	case len(expansion.deferred) > 0:
		return clusterv1.ClusterTopologyReconciledMachineDeploymentsUpgradeDeferredReason,
			"an annotation keeps " + strings.Join(expansion.deferred, ", ") + " from upgrading to " + version
	}
	for _, edit := range expansion.Edits {
		if edit.Waits != "" {
			return clusterv1.ClusterTopologyReconciledDeletingReason, nameOf(edit.object()) + " waits, as " + edit.Waits
		}
	}
	return clusterv1.ClusterTopologyReconcileSucceededReason, ""
}

func (r reconciler) watches() []guard.Watch {
	var watches []guard.Watch
	for _, kind := range madeKinds(r.catalog) {
		watches = append(watches, guard.InCluster(kind).If(func(before, after client.Object) bool {
			return (isMade(before) || isMade(after)) && (guard.Edited(before, after) || !equality.Semantic.DeepEqual(versionsOf(before), versionsOf(after)))
		}))
	}
	for _, kind := range sourceKinds(r.catalog) {
		watches = append(watches, guard.On(kind, func(ctx context.Context, obj client.Object) []types.NamespacedName {
			if isMade(obj) {
				return nil
			}
			users, _ := Users(ctx, r.env.Client, kindOf(obj), obj)
			keys := make([]types.NamespacedName, len(users))
			for i, user := range users {
				keys[i] = client.ObjectKeyFromObject(user)
			}
			return keys
		}).If(guard.Edited))
	}
	return watches
}

// versionsOf returns the part of a status that an upgrade waits on.
func versionsOf(obj client.Object) []any {
	switch group := obj.(type) {
	case *controlplanev1.KubeadmControlPlane:
		return []any{group.Status.Version, group.Status.Versions, group.Status.Initialization}
	case *clusterv1.MachineDeployment:
		return []any{group.Status.Versions}
	case *clusterv1.MachinePool:
		return []any{group.Status.Versions}
	}
	return nil
}

// sourceKinds returns an empty ClusterClass, and an empty object of each kind of template that one can use.
func sourceKinds(catalog contract.Catalog) []client.Object {
	kinds := append(catalog.MachineTemplateKinds(), &clusterv1.ClusterClass{}, &controlplanev1.KubeadmControlPlaneTemplate{}, &bootstrapv1.KubeadmConfigTemplate{})
	for _, provider := range catalog.Providers {
		for _, made := range []schema.GroupVersionKind{provider.Cluster, provider.Pool} {
			if kind, err := catalog.New(schema.GroupKind{Group: made.Group, Kind: made.Kind + clusterv1.TemplateSuffix}); err == nil {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}
