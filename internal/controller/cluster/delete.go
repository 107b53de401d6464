package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// stage is a set of objects that go together, and only when the stages before are empty.
type stage struct {
	reason  string
	objects []client.Object
}

// stages lists the members in the order that they go. Within a stage, what makes machines comes before them.
func (m *members) stages() []stage {
	const controlPlane = clusterv1.ClusterDeletingWaitingForControlPlaneDeletionReason
	const infrastructure = clusterv1.ClusterDeletingWaitingForInfrastructureDeletionReason
	return []stage{
		{clusterv1.ClusterDeletingWaitingForWorkersDeletionReason, slices.Concat(objects(m.healthChecks), objects(m.deployments), objects(m.sets), objects(m.pools), objects(m.workers()))},
		{controlPlane, m.controlPlaneObjects()},
		// What is left has lost its owner.
		{controlPlane, objects(m.machines)},
		{infrastructure, m.parts},
		{infrastructure, m.infrastructureObjects()},
	}
}

func (r *reconciler) finalize(ctx context.Context, pass *clusterPass) (bool, error) {
	cluster := pass.Object
	m, err := r.readMembers(ctx, cluster)
	if err != nil {
		return false, err
	}
	inheritTrouble(pass, m)
	// Members are watched, so this is only a safety net.
	pass.AgainAfter(r.env.Resync)
	// Admission refuses such a delete, but a store may be without it.
	if census.Annotated(cluster, contract.ProtectionAnnotation) {
		message := "it has the annotation " + contract.ProtectionAnnotation + "; remove that to let the delete go on"
		census.Stall(pass, message)
		report(cluster, m, clusterv1.DeletingReason, message)
		return false, nil
	}
	for _, s := range m.stages() {
		if len(s.objects) > 0 {
			report(cluster, m, s.reason, waitingFor(s.objects))
			return false, r.delete(ctx, s.objects)
		}
	}
	belongings, err := r.belongings(ctx, cluster)
	if err != nil {
		return false, err
	}
	report(cluster, m, clusterv1.DeletionCompletedReason, "deleting its Secrets and templates")
	r.workloads.Forget(client.ObjectKeyFromObject(cluster))
	return true, r.delete(ctx, belongings)
}

// waitingFor names the last object, which is the nearest to the cloud.
func waitingFor(all []client.Object) string {
	last := all[len(all)-1]
	message := "waiting for " + nameOf(last)
	if len(all) > 1 {
		message += fmt.Sprintf(" and %d more", len(all)-1)
	}
	message += " to be deleted"
	conditioned, ok := last.(guard.Conditioned)
	if !ok || last.GetDeletionTimestamp().IsZero() {
		return message
	}
	if guard.IsTrue(conditioned, clusterv1.PausedCondition) {
		return message + ": it is paused, as " + census.Condition(conditioned, clusterv1.PausedCondition).Message
	}
	for _, conditionType := range []string{clusterv1.DeletingCondition, clusterv1.ReadyCondition} {
		if detail := census.Condition(conditioned, conditionType).Message; detail != "" {
			return message + ": " + detail
		}
	}
	return message
}

func (r *reconciler) delete(ctx context.Context, all []client.Object) error {
	var errs []error
	for _, obj := range all {
		if obj.GetDeletionTimestamp().IsZero() {
			own, _ := obj.DeepCopyObject().(client.Object)
			if err := client.IgnoreNotFound(r.env.Client.Delete(ctx, own)); err != nil {
				errs = append(errs, fmt.Errorf("delete %s: %w", nameOf(obj), err))
			}
		}
	}
	return errors.Join(errs...)
}

// belongings are the objects that were made for the cluster and have no owner besides. What the user applied has no owner at all.
func (r *reconciler) belongings(ctx context.Context, cluster *clusterv1.Cluster) ([]client.Object, error) {
	kinds := append(r.catalog.MachineTemplateKinds(), &bootstrapv1.KubeadmConfigTemplate{}, &corev1.Secret{})
	var found []client.Object
	for _, kind := range kinds {
		all, err := guard.List(ctx, r.env.Client, r.catalog.Scheme, kind, client.InNamespace(cluster.Namespace), client.UnsafeDisableDeepCopy)
		if err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(all, func(obj client.Object) bool { return !belongsTo(obj, cluster) })...)
	}
	return found, nil
}

func belongsTo(obj client.Object, cluster *clusterv1.Cluster) bool {
	labelled := obj.GetLabels()[clusterv1.ClusterNameLabel] == cluster.Name
	foreign := func(owner metav1.OwnerReference) bool {
		switch owner.Kind {
		case clusterv1.ClusterKind:
			return owner.Name != cluster.Name
		case "KubeadmControlPlane", "KubeadmConfig", "Machine", "MachineSet", "MachineDeployment":
			return !labelled
		default:
			return true
		}
	}
	return len(obj.GetOwnerReferences()) > 0 && !slices.ContainsFunc(obj.GetOwnerReferences(), foreign)
}
