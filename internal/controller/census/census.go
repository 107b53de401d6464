// Package census counts a group's machines and sums them up in conditions.
package census

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// Count is a group's replica counters. Replicas includes the machines that are being deleted.
type Count struct {
	Replicas, Ready, Available, UpToDate int32
	Versions                             []clusterv1.StatusVersion
}

// Of counts machines.
func Of(machines []*clusterv1.Machine) Count {
	count := Count{
		Replicas:  int32(len(machines)),
		Ready:     int32(len(Where(machines, holds(clusterv1.ReadyCondition)))),
		Available: int32(len(Where(machines, IsAvailable))),
		UpToDate:  int32(len(Where(machines, holds(clusterv1.MachineUpToDateCondition)))),
	}
	byVersion := map[string]int32{}
	for _, machine := range machines {
		if version := machine.Spec.Version; version != "" {
			byVersion[version]++
		}
	}
	for _, version := range slices.Sorted(maps.Keys(byVersion)) {
		count.Versions = append(count.Versions, clusterv1.StatusVersion{Version: version, Replicas: byVersion[version]})
	}
	return count
}

func holds(conditionType string) func(*clusterv1.Machine) bool {
	return func(machine *clusterv1.Machine) bool { return IsLive(machine) && guard.IsTrue(machine, conditionType) }
}

// Where returns the machines that match, in a new slice.
func Where(machines []*clusterv1.Machine, match func(*clusterv1.Machine) bool) []*clusterv1.Machine {
	return slices.DeleteFunc(slices.Clone(machines), func(machine *clusterv1.Machine) bool { return !match(machine) })
}

// IsLive reports whether nobody has asked to delete the machine.
func IsLive(machine *clusterv1.Machine) bool { return machine.DeletionTimestamp.IsZero() }

// IsLeaving is the opposite of IsLive.
func IsLeaving(machine *clusterv1.Machine) bool { return !IsLive(machine) }

// IsAvailable reports whether the machine serves, and is not on its way out.
func IsAvailable(machine *clusterv1.Machine) bool {
	return holds(clusterv1.AvailableCondition)(machine)
}

// IsLost reports whether the machine's instance is gone for good.
func IsLost(machine *clusterv1.Machine) bool {
	return machine.Status.GetTypedPhase() == clusterv1.MachinePhaseFailed
}

// IsCondemned reports whether a health check has asked the machine's owner to replace it.
func IsCondemned(machine *clusterv1.Machine) bool {
	return meta.IsStatusConditionFalse(machine.Status.Conditions, clusterv1.MachineHealthCheckSucceededCondition) &&
		meta.IsStatusConditionFalse(machine.Status.Conditions, clusterv1.MachineOwnerRemediatedCondition)
}

// WaitsForNetwork reports whether the machine's Node lacks only a network plug-in.
func WaitsForNetwork(machine *clusterv1.Machine) bool {
	return IsLive(machine) && Condition(machine, clusterv1.MachineNodeReadyCondition).Reason == contract.NetworkPluginReason
}

// Condition returns one of obj's conditions, which is empty if it is not there.
func Condition(obj guard.Conditioned, conditionType string) metav1.Condition {
	if found := meta.FindStatusCondition(obj.GetConditions(), conditionType); found != nil {
		return *found
	}
	return metav1.Condition{}
}

// Annotated reports whether obj has the annotation, with any value.
func Annotated(obj metav1.Object, key string) bool {
	_, found := obj.GetAnnotations()[key]
	return found
}

// ControlledBy reports whether the named owner controls obj. It goes by name, as a restore changes every UID.
func ControlledBy(obj metav1.Object, kind, name string) bool {
	owner := metav1.GetControllerOfNoCopy(obj)
	return owner != nil && owner.Kind == kind && owner.Name == name
}

// Explain names the first of some machines, with the message of one of its conditions.
func Explain(machines []*clusterv1.Machine, conditionType string) string {
	if len(machines) == 0 {
		return ""
	}
	text := "Machine/" + machines[0].Name
	if len(machines) > 1 {
		text += fmt.Sprintf(" (and %d more)", len(machines)-1)
	}
	if message := Condition(machines[0], conditionType).Message; message != "" {
		text += ": " + message
	}
	return text
}

// IsControlPlane reports whether the machine is a member of a control plane.
func IsControlPlane(machine *clusterv1.Machine) bool {
	_, labelled := machine.Labels[clusterv1.MachineControlPlaneLabel]
	return labelled
}
