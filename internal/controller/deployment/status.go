package deployment

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/controller/machineset"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// report fills in the deployment's status. obstacle says why it can make no machine, if it knows.
func (s *survey) report(obstacle string) {
	deployment, machines, desired := s.deployment, s.allMachines(), s.desired()
	count, status := census.Of(machines), &deployment.Status
	status.ObservedGeneration = deployment.Generation
	status.Selector = machineset.SelectorText(selectorOf(deployment))
	status.Replicas, status.ReadyReplicas, status.AvailableReplicas = &count.Replicas, &count.Ready, &count.Available
	status.UpToDateReplicas, status.Versions = &count.UpToDate, count.Versions
	switch {
	case count.Replicas < desired:
		status.SetTypedPhase(clusterv1.MachineDeploymentPhaseScalingUp)
	case count.Replicas > desired:
		status.SetTypedPhase(clusterv1.MachineDeploymentPhaseScalingDown)
	default:
		status.SetTypedPhase(clusterv1.MachineDeploymentPhaseRunning)
	}

	obstacle = cmp.Or(obstacle, s.obstacleOfSets())
	census.SetGroup(deployment, machines, desired, obstacle)
	unready := census.Explain(census.Where(machines, func(machine *clusterv1.Machine) bool {
		return census.IsLive(machine) && !census.IsAvailable(machine)
	}), clusterv1.AvailableCondition)
	waiting := cmp.Or(unready, obstacle, census.Explain(census.Where(machines, census.IsLeaving), clusterv1.DeletingCondition))
	census.Flag(deployment, clusterv1.RollingOutCondition, s.describeRollout(machines, waiting))

	shortfall := ""
	if !deployment.DeletionTimestamp.IsZero() {
		shortfall = "it is being deleted"
	} else if int(count.Available) < int(desired)-s.limits().unavailable {
		shortfall = because(fmt.Sprintf("%d of %s available", count.Available, blueprint.Machines(int(desired))), waiting)
	}
	census.Require(deployment, clusterv1.AvailableCondition, clusterv1.AvailableReason, shortfall)
}

func (s *survey) obstacleOfSets() string {
	if len(s.sets) == 0 && ptr.Deref(s.deployment.Spec.Paused, false) {
		return "spec.paused is set"
	}
	if len(s.sets) == 0 || !guard.IsTrue(s.sets[len(s.sets)-1], clusterv1.ScalingUpCondition) {
		return ""
	}
	return census.Condition(s.sets[len(s.sets)-1], clusterv1.ScalingUpCondition).Message
}

func (s *survey) describeRollout(machines []*clusterv1.Machine, waiting string) string {
	outdated := census.Where(machines, func(machine *clusterv1.Machine) bool {
		return meta.IsStatusConditionFalse(machine.Status.Conditions, clusterv1.MachineUpToDateCondition)
	})
	switch {
	case len(outdated) == 0:
		return ""
	case ptr.Deref(s.deployment.Spec.Paused, false):
		waiting = "spec.paused is set"
	case isOnDelete(s.deployment):
		waiting = "the strategy is OnDelete, so each waits until you delete it"
	}
	cause := census.Condition(outdated[0], clusterv1.MachineUpToDateCondition).Message
	return because(fmt.Sprintf("%s left to replace for %s", blueprint.Machines(len(outdated)), cause), waiting)
}

func because(fact, cause string) string {
	if cause == "" {
		return fact
	}
	return fact + "; " + cause
}
