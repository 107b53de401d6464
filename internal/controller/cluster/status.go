package cluster

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/controller/machineset"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// report fills in the cluster's status. While it is being deleted, the reason and message say what for it waits.
func report(cluster *clusterv1.Cluster, m *members, deletingReason, deletingMessage string) {
	cluster.Status.ObservedGeneration = cluster.Generation
	cluster.Status.SetTypedPhase(phaseOf(cluster))
	guard.SetCondition(cluster, clusterv1.DeletingCondition, deletingReason != "", cmp.Or(deletingReason, clusterv1.NotDeletingReason), deletingMessage)

	reportInfrastructure(cluster, m)
	reportControlPlane(cluster, m)
	reportWorkers(cluster, m)
	census.SetRemediating(cluster, m.machines)
	groups := slices.Concat(m.controlPlaneObjects(), objects(m.deployments), objects(uncontrolled(m.sets)))
	for _, activity := range []string{clusterv1.RollingOutCondition, clusterv1.ScalingUpCondition, clusterv1.ScalingDownCondition} {
		census.Flag(cluster, activity, firstWith(groups, activity, metav1.ConditionTrue))
	}
	census.Require(cluster, clusterv1.AvailableCondition, clusterv1.AvailableReason, cmp.Or(deletingMessage, whyUnavailable(cluster, m.gates)))
}

// phaseOf never gives Failed: every fault can be mended, and shows in the conditions until it is.
func phaseOf(cluster *clusterv1.Cluster) clusterv1.ClusterPhase {
	switch {
	case !cluster.DeletionTimestamp.IsZero():
		return clusterv1.ClusterPhaseDeleting
	case ptr.Deref(cluster.Status.Initialization.InfrastructureProvisioned, false):
		return clusterv1.ClusterPhaseProvisioned
	case cluster.Spec.InfrastructureRef.IsDefined():
		return clusterv1.ClusterPhaseProvisioning
	default:
		return clusterv1.ClusterPhasePending
	}
}

func uncontrolled[T client.Object](all []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(obj T) bool { return metav1.GetControllerOfNoCopy(obj) != nil })
}

// firstWith names the first object whose condition has a status, with its message.
func firstWith(all []client.Object, conditionType string, status metav1.ConditionStatus) string {
	for _, obj := range all {
		if conditioned, ok := obj.(guard.Conditioned); ok {
			if condition := census.Condition(conditioned, conditionType); condition.Status == status {
				return nameOf(obj) + ": " + cmp.Or(condition.Message, condition.Reason)
			}
		}
	}
	return ""
}

// mirror shows a condition of a referenced object on the cluster.
func mirror(cluster *clusterv1.Cluster, conditionType string, ref clusterv1.ContractVersionedObjectReference, found []client.Object, source string) {
	switch {
	case !ref.IsDefined():
		guard.SetCondition(cluster, conditionType, false, clusterv1.ObjectDoesNotExistReason, "waiting for the cluster's class to be applied")
	case len(found) == 0:
		guard.SetCondition(cluster, conditionType, false, clusterv1.ObjectDoesNotExistReason, "waiting for "+ref.Kind+"/"+ref.Name+" to be applied")
	case firstWith(found, source, metav1.ConditionTrue) != "":
		census.Require(cluster, conditionType, source, "")
	default:
		census.Require(cluster, conditionType, source, cmp.Or(firstWith(found, source, metav1.ConditionFalse), "waiting for "+nameOf(found[0])))
	}
}

func reportInfrastructure(cluster *clusterv1.Cluster, m *members) {
	if !cluster.Spec.InfrastructureRef.IsDefined() && !cluster.Spec.Topology.IsDefined() {
		census.Require(cluster, clusterv1.InfrastructureReadyCondition, clusterv1.ReadyReason, "")
		return
	}
	mirror(cluster, clusterv1.InfrastructureReadyCondition, cluster.Spec.InfrastructureRef, m.infrastructureObjects(), clusterv1.ReadyCondition)
}

func reportControlPlane(cluster *clusterv1.Cluster, m *members) {
	uninitialized := "waiting for the first control plane machine"
	if ptr.Deref(cluster.Status.Initialization.ControlPlaneInitialized, false) {
		uninitialized = ""
	}
	if !cluster.Spec.ControlPlaneRef.IsDefined() && !cluster.Spec.Topology.IsDefined() {
		census.Require(cluster, clusterv1.ClusterControlPlaneInitializedCondition, clusterv1.ClusterControlPlaneInitializedReason, "the cluster has no control plane")
		guard.RemoveCondition(cluster, clusterv1.ClusterControlPlaneAvailableCondition)
		return
	}
	census.Require(cluster, clusterv1.ClusterControlPlaneInitializedCondition, clusterv1.ClusterControlPlaneInitializedReason, uninitialized)
	mirror(cluster, clusterv1.ClusterControlPlaneAvailableCondition, cluster.Spec.ControlPlaneRef, m.controlPlaneObjects(), clusterv1.AvailableCondition)

	machines := census.Where(m.machines, census.IsControlPlane)
	census.SetReady(cluster, clusterv1.ClusterControlPlaneMachinesReadyCondition, machines)
	census.SetUpToDate(cluster, clusterv1.ClusterControlPlaneMachinesUpToDateCondition, machines)
	count, desired := census.Of(machines), int32(0)
	if m.controlPlane != nil {
		desired = ptr.Deref(m.controlPlane.Spec.Replicas, 1)
	}
	status := ptr.Deref(cluster.Status.ControlPlane, clusterv1.ClusterControlPlaneStatus{})
	status.DesiredReplicas, status.Replicas, status.ReadyReplicas = &desired, &count.Replicas, &count.Ready
	status.AvailableReplicas, status.UpToDateReplicas, status.Versions = &count.Available, &count.UpToDate, count.Versions
	cluster.Status.ControlPlane = &status
	if uninitialized == "" {
		reportConnection(cluster, m.machines)
	}
}

// reportConnection goes by what the machines last found, so that this controller never waits on a workload cluster.
func reportConnection(cluster *clusterv1.Cluster, machines []*clusterv1.Machine) {
	for _, machine := range census.Where(machines, census.IsLive) {
		if node := census.Condition(machine, clusterv1.MachineNodeReadyCondition); node.Reason == clusterv1.ConnectionDownReason {
			guard.SetCondition(cluster, clusterv1.ClusterRemoteConnectionProbeCondition, false, clusterv1.ClusterRemoteConnectionProbeFailedReason, node.Message)
			return
		}
	}
	guard.SetCondition(cluster, clusterv1.ClusterRemoteConnectionProbeCondition, true, clusterv1.ClusterRemoteConnectionProbeSucceededReason, "")
}

func reportWorkers(cluster *clusterv1.Cluster, m *members) {
	workers := m.workers()
	census.SetReady(cluster, clusterv1.ClusterWorkerMachinesReadyCondition, workers)
	census.SetUpToDate(cluster, clusterv1.ClusterWorkerMachinesUpToDateCondition, workers)

	count, desired, unavailable := census.Of(workers), int32(len(uncontrolled(workers))), ""
	for _, deployment := range m.deployments {
		desired += machineset.Desired(deployment, deployment.Spec.Replicas)
		if why := census.Unmet(deployment, clusterv1.AvailableCondition, ""); why != "" && unavailable == "" {
			unavailable = nameOf(deployment) + ": " + why
		}
	}
	for _, set := range uncontrolled(m.sets) {
		desired += machineset.Desired(set, set.Spec.Replicas)
	}
	status := ptr.Deref(cluster.Status.Workers, clusterv1.WorkersStatus{})
	status.DesiredReplicas, status.Replicas, status.ReadyReplicas = &desired, &count.Replicas, &count.Ready
	status.AvailableReplicas, status.UpToDateReplicas, status.Versions = &count.Available, &count.UpToDate, count.Versions
	cluster.Status.Workers = &status
	if len(m.deployments) == 0 {
		guard.SetCondition(cluster, clusterv1.ClusterWorkersAvailableCondition, true, clusterv1.ClusterWorkersAvailableNoWorkersReason, "")
	} else {
		census.Require(cluster, clusterv1.ClusterWorkersAvailableCondition, clusterv1.AvailableReason, unavailable)
	}
}

func whyUnavailable(cluster *clusterv1.Cluster, gates []clusterv1.ClusterAvailabilityGate) string {
	for _, part := range []string{
		clusterv1.InfrastructureReadyCondition, clusterv1.ClusterRemoteConnectionProbeCondition,
		clusterv1.ClusterControlPlaneAvailableCondition, clusterv1.ClusterWorkersAvailableCondition,
	} {
		if condition := census.Condition(cluster, part); condition.Status == metav1.ConditionFalse {
			return cmp.Or(condition.Message, part+" is False")
		}
	}
	for _, gate := range gates {
		if why := census.Unmet(cluster, gate.ConditionType, gate.Polarity); why != "" {
			return why
		}
	}
	return ""
}
