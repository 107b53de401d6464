package controlplane

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/controller/controlplane/planner"
)

const (
	hook = controlplanev1.PreTerminateHookCleanupAnnotation
	// joinedAnnotation marks a machine that has been a voter, and so will never join etcd again.
	joinedAnnotation = "bulkhead.dev/joined-etcd"
	// grace is how long a machine has to join, or to get well, before it is taken not to.
	grace = 10 * time.Minute
)

// state puts the view in the planner's terms.
func (v *view) state(now time.Time) planner.State {
	state := planner.State{Replicas: v.replicas(), Surge: v.maxSurge() != "0", Initialized: v.initialized, Etcd: v.etcd}
	for _, zone := range v.cluster.Status.FailureDomains {
		if ptr.Deref(zone.ControlPlane, false) {
			state.Zones = append(state.Zones, zone.Name)
		}
	}
	slices.Sort(state.Zones)
	for _, m := range v.machines {
		_, marked := m.Annotations[clusterv1.DeleteMachineAnnotation]
		state.Machines = append(state.Machines, planner.Machine{
			Name: m.Name, Zone: m.Spec.FailureDomain, HasNode: m.Status.NodeRef.IsDefined(),
			Booting: m.booting(now), Unwell: m.unwell(), Ailing: m.ailing(now),
			Outdated: v.outdated(m, now) != "", Marked: marked,
			Broken: m.broken(), Lost: m.lost(), RepairBar: v.repairBar(m, now), Stage: m.stage(),
		})
	}
	return state
}

func (m *machine) lost() bool { return m.Status.GetTypedPhase() == clusterv1.MachinePhaseFailed }

func (m *machine) broken() bool {
	return m.lost() || (meta.IsStatusConditionFalse(m.Status.Conditions, clusterv1.MachineHealthCheckSucceededCondition) &&
		meta.IsStatusConditionFalse(m.Status.Conditions, clusterv1.MachineOwnerRemediatedCondition))
}

func (m *machine) booting(now time.Time) bool {
	started := m.CreationTimestamp.Time
	if ready := meta.FindStatusCondition(m.Status.Conditions, clusterv1.InfrastructureReadyCondition); ready != nil && ready.Status == metav1.ConditionTrue {
		started = ready.LastTransitionTime.Time
	}
	return blueprint.Launched(m.Machine) && !m.lost() && m.Annotations[joinedAnnotation] == "" && now.Sub(started) < grace
}

// unwell leaves etcd's member to the planner, which hears of it from etcd.
func (m *machine) unwell() string {
	for _, condition := range m.health {
		if condition.Status != metav1.ConditionTrue && condition.Type != etcdMemberCondition {
			return condition.Message
		}
	}
	return ""
}

func (m *machine) ailing(now time.Time) bool {
	return slices.ContainsFunc(m.health, func(current metav1.Condition) bool {
		stored := meta.FindStatusCondition(m.Status.Conditions, current.Type)
		return current.Status == metav1.ConditionFalse && stored != nil && stored.Status == metav1.ConditionFalse && now.Sub(stored.LastTransitionTime.Time) >= grace
	})
}

func (m *machine) stage() planner.Stage {
	_, hooked := m.Annotations[hook]
	deleting := meta.FindStatusCondition(m.Status.Conditions, clusterv1.DeletingCondition)
	switch {
	case m.DeletionTimestamp.IsZero():
		return planner.Staying
	case !hooked:
		return planner.Released
	case deleting == nil || deleting.Reason != clusterv1.MachineDeletingWaitingForPreTerminateHookReason:
		return planner.Draining
	}
	// Other hooks go first, since they may need the node, whose kubelet loses its API server with the member.
	for name := range m.Annotations {
		if name != hook && strings.HasPrefix(name, clusterv1.PreTerminateDeleteHookAnnotationPrefix) {
			return planner.Draining
		}
	}
	return planner.Held
}

func setHook(m *clusterv1.Machine) { metav1.SetMetaDataAnnotation(&m.ObjectMeta, hook, "") }

func removeHook(m *clusterv1.Machine) { delete(m.Annotations, hook) }
