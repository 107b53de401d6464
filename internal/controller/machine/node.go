package machine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/workload"
)

const (
	// restInterval is how often a Node is read when nothing is expected of it.
	restInterval = 30 * time.Second
	// eagerness is how long a Node that is not ready is polled, before its state counts as rest.
	eagerness = 15 * time.Minute

	unreachableMessage = "the cluster's API server cannot be reached"
)

// followNode reads the machine's Node into its status, and gives the Node what the machine has for it.
func (r *reconciler) followNode(ctx context.Context, pass *machinePass, infrastructure contract.InfrastructureMachine) error {
	machine := pass.Object
	switch {
	case !pass.Cluster.Spec.ControlPlaneRef.IsDefined():
		return nil
	case hasInstanceGone(machine):
		setNodeConditions(machine, metav1.ConditionFalse, clusterv1.MachineNodeNotReadyReason, "its instance is gone")
		return nil
	case machine.Spec.ProviderID == "" || !ptr.Deref(machine.Status.Initialization.InfrastructureProvisioned, false):
		setNodeConditions(machine, metav1.ConditionUnknown, clusterv1.MachineNodeInspectionFailedReason, "waiting for its instance")
		return nil
	}
	cluster, node, err := r.findNode(ctx, pass)
	switch {
	case workload.IsUnreachable(err) && !ptr.Deref(pass.Cluster.Status.Initialization.ControlPlaneInitialized, false):
		setNodeConditions(machine, metav1.ConditionUnknown, clusterv1.MachineNodeInspectionFailedReason, "waiting for the cluster's API server to start")
	case workload.IsUnreachable(err):
		setNodeConditions(machine, metav1.ConditionUnknown, clusterv1.ConnectionDownReason, unreachableMessage)
	case err != nil:
		return fmt.Errorf("read its Node: %w", err)
	default:
		observeNode(machine, node)
	}
	pass.AgainAfter(restInterval)
	if ready := census.Condition(machine, clusterv1.MachineNodeReadyCondition); ready.Status != metav1.ConditionTrue && time.Since(ready.LastTransitionTime.Time) < eagerness {
		pass.Poll()
	}
	if node == nil {
		return nil
	}
	interruptible := isInterruptible(infrastructure)
	err = cluster.PatchNode(ctx, node, func(node *corev1.Node) { Decorate(node, machine, interruptible) })
	if client.IgnoreNotFound(err) != nil && !workload.IsUnreachable(err) {
		return fmt.Errorf("update Node/%s: %w", node.Name, err)
	}
	return nil
}

// findNode goes by provider id alone, because a cloud may give a gone instance's host name to a new one.
func (r *reconciler) findNode(ctx context.Context, pass *machinePass) (*workload.Cluster, *corev1.Node, error) {
	cluster, err := r.workloads.For(ctx, pass.Cluster)
	if err != nil {
		return nil, nil, err
	}
	node, err := cluster.NodeByProviderID(ctx, pass.Object.Spec.ProviderID)
	return cluster, node, err
}

func setNodeConditions(machine *clusterv1.Machine, status metav1.ConditionStatus, reason, message string) {
	guard.SetConditionStatus(machine, clusterv1.MachineNodeReadyCondition, status, reason, message)
	guard.SetConditionStatus(machine, clusterv1.MachineNodeHealthyCondition, status, reason, message)
}

func observeNode(machine *clusterv1.Machine, node *corev1.Node) {
	if node == nil {
		if name := machine.Status.NodeRef.Name; name != "" {
			setNodeConditions(machine, metav1.ConditionFalse, clusterv1.MachineNodeDeletedReason, "Node/"+name+" was deleted")
		} else {
			setNodeConditions(machine, metav1.ConditionUnknown, clusterv1.MachineNodeDoesNotExistReason, "waiting for a Node with the provider id "+machine.Spec.ProviderID+" to join")
		}
		return
	}
	machine.Status.NodeRef.Name = node.Name
	machine.Status.NodeInfo = node.Status.NodeInfo.DeepCopy()
	conditions := map[corev1.NodeConditionType]corev1.NodeCondition{}
	for _, condition := range node.Status.Conditions {
		conditions[condition.Type] = condition
	}
	switch name := "Node/" + node.Name; {
	case workload.IsReady(node):
		guard.SetCondition(machine, clusterv1.MachineNodeReadyCondition, true, clusterv1.MachineNodeReadyReason, "")
		for _, pressure := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
			if conditions[pressure].Status == corev1.ConditionTrue {
				guard.SetCondition(machine, clusterv1.MachineNodeHealthyCondition, false, clusterv1.MachineNodeNotHealthyReason, name+" has "+string(pressure))
				return
			}
		}
		guard.SetCondition(machine, clusterv1.MachineNodeHealthyCondition, true, clusterv1.MachineNodeHealthyReason, "")
	case workload.IsLost(node):
		setNodeConditions(machine, metav1.ConditionUnknown, clusterv1.MachineNodeReadyUnknownReason, name+" has stopped reporting")
	case workload.AwaitsNetworkPlugin(node):
		setNodeConditions(machine, metav1.ConditionFalse, contract.NetworkPluginReason, name+" is waiting for a network plug-in")
	default:
		// The kubelet's message is left out, as it may hold a duration that changes with every report.
		setNodeConditions(machine, metav1.ConditionFalse, clusterv1.MachineNodeNotReadyReason, name+" is not ready ("+cmp.Or(conditions[corev1.NodeReady].Reason, "no report yet")+")")
	}
}
