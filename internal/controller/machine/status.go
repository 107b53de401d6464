package machine

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// instanceLostReason is the reason of InfrastructureReady once the instance is gone for good.
const instanceLostReason = "InstanceLost"

func nameOf(ref clusterv1.ContractVersionedObjectReference) string { return ref.Kind + "/" + ref.Name }

// whyNotReady prefers a part's trouble to what it is waiting for.
func whyNotReady(ref clusterv1.ContractVersionedObjectReference, part guard.Conditioned) string {
	message := census.Condition(part, clusterv1.ReadyCondition).Message
	if trouble := guard.Trouble(part); trouble != nil {
		message = trouble.Message
	}
	if message == "" {
		return "waiting for " + nameOf(ref)
	}
	return nameOf(ref) + ": " + message
}

func observeBootstrap(machine *clusterv1.Machine, config *bootstrapv1.KubeadmConfig) {
	const conditionType = clusterv1.BootstrapConfigReadyCondition
	source := &machine.Spec.Bootstrap
	if source.DataSecretName == nil && config != nil && ptr.Deref(config.Status.Initialization.DataSecretCreated, false) && config.Status.DataSecretName != "" {
		source.DataSecretName = new(config.Status.DataSecretName)
	}
	switch {
	case source.DataSecretName != nil:
		machine.Status.Initialization.BootstrapDataSecretCreated = new(true)
		reason := clusterv1.MachineBootstrapDataSecretProvidedReason
		if source.ConfigRef.IsDefined() {
			reason = clusterv1.ReadyReason
		}
		guard.SetCondition(machine, conditionType, true, reason, "")
	case !source.ConfigRef.IsDefined():
		guard.SetCondition(machine, conditionType, false, clusterv1.ObjectDoesNotExistReason, "it has nothing to boot from; set spec.bootstrap.configRef or spec.bootstrap.dataSecretName")
	case config == nil:
		guard.SetCondition(machine, conditionType, false, clusterv1.ObjectDoesNotExistReason, "waiting for "+nameOf(source.ConfigRef)+" to exist")
	default:
		guard.SetCondition(machine, conditionType, false, clusterv1.NotReadyReason, whyNotReady(source.ConfigRef, config))
	}
}

func observeInfrastructure(machine *clusterv1.Machine, infrastructure contract.InfrastructureMachine) {
	const conditionType = clusterv1.InfrastructureReadyCondition
	ref := machine.Spec.InfrastructureRef
	switch {
	case infrastructure == nil && blueprint.Launched(machine):
		guard.SetCondition(machine, conditionType, false, clusterv1.ObjectDeletedReason, nameOf(ref)+" was deleted")
		return
	case infrastructure == nil:
		guard.SetCondition(machine, conditionType, false, clusterv1.ObjectDoesNotExistReason, "waiting for "+nameOf(ref)+" to exist")
		return
	case infrastructure.Lost() != "":
		guard.SetCondition(machine, conditionType, false, instanceLostReason, nameOf(ref)+": "+infrastructure.Lost())
	case infrastructure.Provisioned() && guard.IsTrue(infrastructure, clusterv1.ReadyCondition):
		guard.SetCondition(machine, conditionType, true, clusterv1.ReadyReason, "")
	default:
		guard.SetCondition(machine, conditionType, false, clusterv1.NotReadyReason, whyNotReady(ref, infrastructure))
	}
	machine.Spec.ProviderID = cmp.Or(infrastructure.InstanceProviderID(), machine.Spec.ProviderID)
	if infrastructure.Provisioned() {
		machine.Status.Initialization.InfrastructureProvisioned = new(true)
		machine.Status.Addresses = infrastructure.MachineAddresses()
		machine.Status.FailureDomain = cmp.Or(infrastructure.Zone(), machine.Spec.FailureDomain)
	}
}

// hasInstanceGone reports whether the last look found the instance gone for good.
func hasInstanceGone(machine *clusterv1.Machine) bool {
	reason := census.Condition(machine, clusterv1.InfrastructureReadyCondition).Reason
	return reason == instanceLostReason || reason == clusterv1.ObjectDeletedReason
}

func phaseOf(machine *clusterv1.Machine) clusterv1.MachinePhase {
	provisioned := ptr.Deref(machine.Status.Initialization.InfrastructureProvisioned, false)
	expectsNode := meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineNodeReadyCondition) != nil
	switch {
	case census.IsLeaving(machine):
		return clusterv1.MachinePhaseDeleting
	case hasInstanceGone(machine):
		return clusterv1.MachinePhaseFailed
	case provisioned && (machine.Status.NodeRef.IsDefined() || !expectsNode):
		return clusterv1.MachinePhaseRunning
	case provisioned:
		return clusterv1.MachinePhaseProvisioned
	case machine.Spec.Bootstrap.DataSecretName != nil:
		return clusterv1.MachinePhaseProvisioning
	default:
		return clusterv1.MachinePhasePending
	}
}

// summarize sets the phase, Ready and Available from the other conditions. obstacle is a reason
// not to be ready that they do not show. It returns how soon time alone makes the machine available.
func summarize(machine *clusterv1.Machine, obstacle string, now time.Time) time.Duration {
	machine.Status.ObservedGeneration = machine.Generation
	if phase := phaseOf(machine); machine.Status.Phase != string(phase) {
		machine.Status.SetTypedPhase(phase)
		machine.Status.LastUpdated = metav1.NewTime(now).Rfc3339Copy()
	}
	if census.IsLive(machine) {
		census.Flag(machine, clusterv1.DeletingCondition, "")
	}
	unready := cmp.Or(obstacle, firstUnmet(machine))
	census.Require(machine, clusterv1.ReadyCondition, clusterv1.ReadyReason, unready)

	minReady := seconds(machine.Spec.MinReadySeconds)
	wait := census.Condition(machine, clusterv1.ReadyCondition).LastTransitionTime.Add(minReady).Sub(now)
	switch {
	case unready != "":
		guard.SetCondition(machine, clusterv1.AvailableCondition, false, clusterv1.NotReadyReason, unready)
	case minReady > 0 && wait > 0 && !guard.IsTrue(machine, clusterv1.AvailableCondition):
		guard.SetCondition(machine, clusterv1.AvailableCondition, false, clusterv1.MachineWaitingForMinReadySecondsReason, fmt.Sprintf("waiting until it has been ready for %s", minReady))
		return wait
	default:
		guard.SetCondition(machine, clusterv1.AvailableCondition, true, clusterv1.AvailableReason, "")
	}
	return 0
}

func firstUnmet(machine *clusterv1.Machine) string {
	gates := []clusterv1.MachineReadinessGate{{ConditionType: clusterv1.BootstrapConfigReadyCondition}, {ConditionType: clusterv1.InfrastructureReadyCondition}}
	for _, optional := range []string{clusterv1.MachineNodeHealthyCondition, clusterv1.MachineHealthCheckSucceededCondition} {
		if meta.FindStatusCondition(machine.Status.Conditions, optional) != nil {
			gates = append(gates, clusterv1.MachineReadinessGate{ConditionType: optional})
		}
	}
	for _, gate := range append(gates, machine.Spec.ReadinessGates...) {
		if why := census.Unmet(machine, gate.ConditionType, gate.Polarity); why != "" {
			return why
		}
	}
	return ""
}

func seconds(count *int32) time.Duration { return time.Duration(ptr.Deref(count, 0)) * time.Second }
