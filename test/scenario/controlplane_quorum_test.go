package scenario

import (
	"slices"
	"testing"
	"time"

	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/guard"
)

// The tests in this file are of failure kind 17: etcd quorum lost.

func TestControlPlaneShrinksToTheMachineThatWasNotMarked(t *testing.T) {
	runBuiltPlane(t, 3, func(t *testing.T, p plane) {
		machines := p.machines()
		for _, machine := range []*clusterv1.Machine{machines[0], machines[2]} {
			p.Edit(machine, func() { machine.Annotations[clusterv1.DeleteMachineAnnotation] = "" })
		}
		p.change(func(spec *planeSpec) { spec.Replicas = new(int32(1)) })
		p.settleAt(1)
		p.wantIncidents(0)
		if got := p.machines()[0].Name; got != machines[1].Name {
			t.Errorf("%s is left, want %s", got, machines[1].Name)
		}
	})
}

func TestNoMemberLeavesBeforeItsReplacementHasCaughtUp(t *testing.T) {
	runBuiltPlane(t, 3, func(t *testing.T, p plane) {
		old := p.members()
		p.Nodes.SetBootDelay(5 * time.Minute)
		p.change(func(spec *planeSpec) { spec.Version = "v1.34.3" })
		p.Until(func() bool { return len(p.members()) == 4 })
		p.Advance(4 * time.Minute)
		p.wantMessage(clusterv1.RollingOutCondition, "Machine "+p.machines()[3].Name)
		if got := p.members(); len(got) != 4 || !slices.Equal(got[:3], old) {
			t.Errorf("the members are %v while the new one is a learner", got)
		}
		p.Nodes.SetBootDelay(time.Second)
		p.settleAt(3)
		p.wantIncidents(0)
	})
}

func TestRolloutTrustsEtcdAndNotTheNodes(t *testing.T) {
	for name, fault := range map[string]struct {
		set     func(p plane, node string, on bool) error
		message string
	}{
		"a member is down": {func(p plane, node string, on bool) error { return p.Nodes.BreakEtcd(node, on) }, "waiting to add a machine"},
		"an alarm is raised": {func(p plane, node string, on bool) error {
			if on {
				return p.Nodes.SetAlarms(node, "NOSPACE")
			}
			return p.Nodes.SetAlarms(node)
		}, "NOSPACE"},
	} {
		t.Run(name, func(t *testing.T) {
			runBuiltPlane(t, 3, func(_ *testing.T, p plane) {
				node := p.members()[2]
				p.must(fault.set(p, node, true))
				p.change(func(spec *planeSpec) { spec.Version = "v1.34.3" })
				p.Advance(5 * time.Minute)
				p.wantLaunched(3)
				p.wantMessage(clusterv1.RollingOutCondition, fault.message)
				p.must(fault.set(p, node, false))
				p.settleAt(3)
				p.wantIncidents(0)
			})
		})
	}
}

func TestDeletedMachineIsHeldWhileEtcdNeedsIt(t *testing.T) {
	runBuiltPlane(t, 3, func(t *testing.T, p plane) {
		needed, down := p.machines()[0], p.machines()[2].Status.NodeRef.Name
		p.must(p.Nodes.BreakEtcd(down, true))
		p.Remove(needed)
		p.Settle()
		if !p.Refresh(needed) || len(p.members()) != 3 {
			t.Fatalf("it went, and left the members %v", p.members())
		}
		p.wantMessage(clusterv1.ScalingDownCondition, "etcd would lose its quorum")
		p.must(p.Nodes.BreakEtcd(down, false))
		p.settleAt(3)
		p.wantLaunched(4)
		p.wantIncidents(0)
	})
}

func TestDeletingEveryControlPlaneMachineKeepsTheCluster(t *testing.T) {
	runBuiltPlane(t, 3, func(_ *testing.T, p plane) {
		for _, machine := range p.machines() {
			p.Remove(machine)
		}
		p.settleAt(3)
		p.wantLaunched(6)
		p.wantIncidents(0)
	})
}

// Also failure kind 3: resource vanished.
func TestVanishedControlPlaneInstanceIsReplacedOnce(t *testing.T) {
	runBuiltPlane(t, 3, func(t *testing.T, p plane) {
		lost := p.machines()[0]
		p.terminate(lost)
		p.Until(func() bool { return !p.Refresh(lost) })
		p.settleAt(3)
		p.wantLaunched(4)
		p.wantIncidents(1)
		p.wantSpread()
		if got := p.object().Status.LastRemediation.Machine; got != lost.Name {
			t.Errorf("the last remediation is of %q", got)
		}
	})
}

func TestUnhealthyMachinesAreRepairedOnlyWhileQuorumAllows(t *testing.T) {
	runBuiltPlane(t, 3, func(t *testing.T, p plane) {
		p.checkHealth()
		nodes := p.members()
		p.must(p.Nodes.HaltKubelet(nodes[1], true))
		p.must(p.Nodes.HaltKubelet(nodes[2], true))
		p.Settle()
		p.wantMessage(clusterv1.RemediatingCondition, "no quorum")
		p.wantCause("cannot be replaced: etcd has no quorum")
		if !slices.Equal(p.members(), nodes) {
			t.Fatalf("the members are now %v", p.members())
		}
		p.must(p.Nodes.HaltKubelet(nodes[1], false))
		p.settleAt(3)
		if slices.Contains(p.members(), nodes[2]) {
			t.Error("the halted node is still a member")
		}
		p.wantIncidents(0)
	})
}

func TestFirstMachineThatNeverStartsIsReplacedUpToTheRetryLimit(t *testing.T) {
	runPlane(t, 1, func(t *testing.T, p plane) {
		p.Nodes.SetBootDelay(24 * time.Hour)
		p.change(func(spec *planeSpec) { spec.Remediation.MaxRetry = new(int32(1)) })
		p.checkHealth()
		p.Advance(30 * time.Minute)
		p.wantLaunched(3)
		p.wantMessage(clusterv1.RemediatingCondition, "maxRetry")

		p.Nodes.SetBootDelay(time.Minute)
		p.Remove(p.machines()[0])
		p.settleAt(1)
		if _, repairing := p.object().Annotations[controlplanev1.RemediationInProgressAnnotation]; repairing {
			t.Error("a repair is still on record as in progress")
		}
	})
}

func TestRolloutThatCannotLaunchIsTakenBackByARevert(t *testing.T) {
	runBuiltPlane(t, 3, func(t *testing.T, p plane) {
		before := p.members()
		heal := p.AWS.FailAlways("RunInstances", "InvalidParameterValue")
		p.change(func(spec *planeSpec) { spec.KubeadmConfigSpec.PreKubeadmCommands = []string{"true"} })
		p.Settle()
		p.wantMessage(clusterv1.RollingOutCondition, "has not joined")
		p.change(func(spec *planeSpec) { spec.KubeadmConfigSpec.PreKubeadmCommands = nil })
		p.settleAt(3)
		heal()
		if !slices.Equal(p.members(), before) {
			t.Errorf("the members were %v, and are %v", before, p.members())
		}
	})
}

func TestClusterThatLostItsOnlyMachineIsNotStartedAfresh(t *testing.T) {
	runBuiltPlane(t, 1, func(_ *testing.T, p plane) {
		only := p.machines()[0]
		p.terminate(only)
		p.Until(func() bool { return p.Refresh(only) && only.Status.GetTypedPhase() == clusterv1.MachinePhaseFailed })
		p.Settle()
		p.wantCause("lost its last control-plane machine")
		p.Remove(only)
		p.Settle()
		p.wantMessage(guard.Stalled, "lost its last control-plane machine")
		p.wantLaunched(1)
		p.Delete(p.name)
		p.Until(func() bool { return !p.Exists(p.name) })
	})
}
