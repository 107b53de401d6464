package machine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/workload"
)

// lostNodeGrace bounds the drain of a node whose kubelet has stopped reporting. No pod there can finish.
const lostNodeGrace = 2 * time.Minute

const defaultNodeDeletionSeconds = 10

// hasNodeToTend reports whether the machine may have a Node in a cluster that will outlive it.
func (d *departure) hasNodeToTend(ctx context.Context) (bool, error) {
	cluster := d.pass.Cluster
	if d.machine.Spec.ProviderID == "" || cluster == nil || !cluster.DeletionTimestamp.IsZero() || !cluster.Spec.ControlPlaneRef.IsDefined() {
		return false, nil
	}
	machines, err := guard.List(ctx, d.env.Client, d.catalog.Scheme, &clusterv1.Machine{}, guard.Members(cluster.Namespace, cluster.Name), client.UnsafeDisableDeepCopy)
	return slices.ContainsFunc(machines, func(machine *clusterv1.Machine) bool {
		return census.IsControlPlane(machine) && census.IsLive(machine) && !census.IsLost(machine)
	}), err
}

// nodeWait is a step that waits for something on the machine's Node.
type nodeWait struct {
	started, next metav1.Time
	skip          string
	timeout       *int32
	timeoutField  string
	check         func(*workload.Cluster, *corev1.Node) (waitingFor string, err error)
}

func (d *departure) await(ctx context.Context, w nodeWait) (string, error) {
	timeout := seconds(w.timeout)
	if !w.next.IsZero() || census.Annotated(d.machine, w.skip) || hasInstanceGone(d.machine) || (timeout > 0 && time.Since(w.started.Time) >= timeout) {
		return "", nil
	}
	if tend, err := d.hasNodeToTend(ctx); err != nil || !tend {
		return "", err
	}
	waitingFor := ""
	cluster, node, err := d.findNode(ctx, d.pass)
	if node != nil {
		waitingFor, err = w.check(cluster, node)
	}
	switch {
	case err == nil:
	case node == nil && !d.machine.Status.NodeRef.IsDefined():
		return "", nil // It was never seen to join.
	case workload.IsUnreachable(err):
		waitingFor = fmt.Sprintf("%s; to go on without it, set spec.deletion.%s", unreachableMessage, w.timeoutField)
	default:
		return "", fmt.Errorf("empty its Node: %w", err)
	}
	if waitingFor != "" {
		d.pass.Poll()
	}
	return waitingFor, nil
}

func (d *departure) drain(ctx context.Context) (string, error) {
	begin(&d.progress.NodeDrainStartTime)
	return d.await(ctx, nodeWait{
		started: d.progress.NodeDrainStartTime, next: d.progress.WaitForNodeVolumeDetachStartTime, skip: clusterv1.ExcludeNodeDrainingAnnotation,
		timeout: d.machine.Spec.Deletion.NodeDrainTimeoutSeconds, timeoutField: "nodeDrainTimeoutSeconds",
		check: func(cluster *workload.Cluster, node *corev1.Node) (string, error) {
			if time.Since(d.progress.NodeDrainStartTime.Time) >= lostNodeGrace && lostFor(node) >= lostNodeGrace {
				return "", nil
			}
			pods, err := cluster.Drain(ctx, node.Name)
			if err != nil || pods == "" {
				return "", err
			}
			return "draining Node/" + node.Name + ", waiting for " + pods, nil
		},
	})
}

func lostFor(node *corev1.Node) time.Duration {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && workload.IsLost(node) {
			return time.Since(condition.LastTransitionTime.Time)
		}
	}
	return 0
}

func (d *departure) awaitVolumes(ctx context.Context) (string, error) {
	begin(&d.progress.WaitForNodeVolumeDetachStartTime)
	return d.await(ctx, nodeWait{
		started: d.progress.WaitForNodeVolumeDetachStartTime, next: d.progress.WaitForPreTerminateHookStartTime, skip: clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation,
		timeout: d.machine.Spec.Deletion.NodeVolumeDetachTimeoutSeconds, timeoutField: "nodeVolumeDetachTimeoutSeconds",
		check: func(cluster *workload.Cluster, node *corev1.Node) (string, error) {
			// Only a kubelet can unmount them. Ending the instance frees them instead.
			if workload.IsLost(node) {
				return "", nil
			}
			volumes, err := cluster.AttachedVolumes(ctx, node.Name)
			if err != nil || len(volumes) == 0 {
				return "", err
			}
			return "waiting for volumes to detach: " + strings.Join(volumes, ", "), nil
		},
	})
}

// deleteNode comes last, or the kubelet would register again. The instance is gone by now, so a Node left behind costs little.
func (d *departure) deleteNode(ctx context.Context) (string, error) {
	if tend, err := d.hasNodeToTend(ctx); err != nil || !tend {
		return "", err
	}
	cluster, node, err := d.findNode(ctx, d.pass)
	if node != nil {
		err = cluster.DeleteNode(ctx, node.Name)
	}
	if err == nil {
		return "", nil
	}
	// The time of this condition's last transition counts the tries.
	if census.Condition(d.machine, clusterv1.MachineNodeReadyCondition).Reason != clusterv1.MachineDeletingDeletingNodeReason {
		guard.RemoveCondition(d.machine, clusterv1.MachineNodeReadyCondition)
		guard.SetCondition(d.machine, clusterv1.MachineNodeReadyCondition, false, clusterv1.MachineDeletingDeletingNodeReason, "")
	}
	timeout := time.Duration(ptr.Deref(d.machine.Spec.Deletion.NodeDeletionTimeoutSeconds, defaultNodeDeletionSeconds)) * time.Second
	if timeout > 0 && time.Since(census.Condition(d.machine, clusterv1.MachineNodeReadyCondition).LastTransitionTime.Time) >= timeout {
		return "", nil
	}
	d.pass.Poll()
	if workload.IsUnreachable(err) {
		return "cannot delete its Node: " + unreachableMessage, nil
	}
	return "", fmt.Errorf("delete its Node: %w", err)
}
