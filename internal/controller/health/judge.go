package health

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// verdict is what a check makes of one machine. The zero value is healthy.
type verdict struct {
	// reason and message are set for a machine that is unhealthy.
	reason, message string
	// doubtful marks one that is neither: it is starting, or a timeout is running.
	doubtful bool
	// due is when that timeout ends, or zero if there is none.
	due time.Time
}

func (v verdict) isUnhealthy() bool { return v.reason != "" }
func (v verdict) isHealthy() bool   { return !v.isUnhealthy() && !v.doubtful }

// evidence is what machines are judged on.
type evidence struct {
	// nodes are by provider id. The map is nil for a cluster with no control plane, where machines have none.
	nodes map[string]*corev1.Node
	// joinableSince is when the API server last began to answer, or before it ever has, when its endpoint was ready.
	joinableSince time.Time
	// runningSince is when this process started. A machine's launch may have been waiting for that.
	runningSince time.Time
	now          time.Time
}

func judge(checks clusterv1.MachineHealthCheckChecks, machine *clusterv1.Machine, e evidence) verdict {
	node := e.nodes[machine.Spec.ProviderID]
	switch {
	case census.Annotated(machine, clusterv1.RemediateMachineAnnotation):
		return verdict{reason: clusterv1.MachineHealthCheckHasRemediateAnnotationReason, message: "it has the annotation " + clusterv1.RemediateMachineAnnotation}
	case census.IsLost(machine):
		return verdict{reason: clusterv1.MachineHealthCheckUnhealthyMachineReason, message: "its instance is gone"}
	case e.nodes != nil && node == nil && census.Condition(machine, clusterv1.MachineNodeReadyCondition).Reason == clusterv1.MachineNodeDeletedReason:
		return verdict{reason: clusterv1.MachineHealthCheckNodeDeletedReason, message: "its Node was deleted"}
	}
	var v verdict
	limit := func(since time.Time, timeout time.Duration, reason, state string) {
		switch due := since.Add(timeout); {
		case v.isUnhealthy():
		case !due.After(e.now):
			v = verdict{reason: reason, message: fmt.Sprintf("%s for %s", state, timeout)}
		case v.due.IsZero() || due.Before(v.due):
			v = verdict{doubtful: true, due: due}
		}
	}
	if e.nodes != nil && node == nil {
		v.doubtful = true
		timeout := seconds(new(ptr.Deref(checks.NodeStartupTimeoutSeconds, clusterv1.DefaultNodeStartupTimeoutSeconds)))
		if timeout > 0 && !machine.Status.NodeRef.IsDefined() {
			limit(startOf(machine, e), timeout, clusterv1.MachineHealthCheckNodeStartupTimeoutReason, "no Node has joined")
		}
	}
	for _, rule := range checks.UnhealthyNodeConditions {
		for _, condition := range ptr.Deref(node, corev1.Node{}).Status.Conditions {
			if condition.Type == rule.Type && condition.Status == rule.Status {
				limit(condition.LastTransitionTime.Time, seconds(rule.TimeoutSeconds), clusterv1.MachineHealthCheckUnhealthyNodeReason,
					fmt.Sprintf("the Node's condition %s has been %s", rule.Type, rule.Status))
			}
		}
	}
	// Until a machine has seen the API server come back, its conditions tell of the outage and not of itself.
	if census.Condition(machine, clusterv1.MachineNodeReadyCondition).Reason == clusterv1.ConnectionDownReason {
		return v
	}
	for _, rule := range checks.UnhealthyMachineConditions {
		// A Node that has yet to join is judged by the start-up timeout alone.
		if node == nil && (rule.Type == clusterv1.MachineNodeReadyCondition || rule.Type == clusterv1.MachineNodeHealthyCondition) {
			continue
		}
		if condition := census.Condition(machine, rule.Type); condition.Status == rule.Status {
			limit(latest(condition.LastTransitionTime.Time, e.joinableSince), seconds(rule.TimeoutSeconds), clusterv1.MachineHealthCheckUnhealthyMachineReason,
				fmt.Sprintf("its condition %s has been %s", rule.Type, rule.Status))
		}
	}
	return v
}

// startOf returns when a machine's Node could first have joined.
func startOf(machine *clusterv1.Machine, e evidence) time.Time {
	start := latest(machine.CreationTimestamp.Time, latest(e.joinableSince, e.runningSince))
	if instance := census.Condition(machine, clusterv1.InfrastructureReadyCondition); instance.Status == metav1.ConditionTrue {
		return latest(start, instance.LastTransitionTime.Time)
	}
	return start
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func seconds(count *int32) time.Duration { return time.Duration(ptr.Deref(count, 0)) * time.Second }

// allowedRange returns how few and how many of a check's machines may be other than healthy, for it to replace any.
func allowedRange(trigger clusterv1.MachineHealthCheckRemediationTriggerIf, total int) (fewest, most int, err error) {
	path := field.NewPath("spec", "remediation", "triggerIf")
	if text := trigger.UnhealthyInRange; text != "" {
		if _, err := fmt.Sscanf(text, "[%d-%d]", &fewest, &most); err != nil || fewest > most {
			return 0, 0, fault.Invalid(path.Child("unhealthyInRange"), "%q is not a range; write it as [1-3], with the smaller number first", text)
		}
		return fewest, most, nil
	}
	if trigger.UnhealthyLessThanOrEqualTo == nil {
		return 0, total, nil
	}
	if most, err = intstr.GetScaledValueFromIntOrPercent(trigger.UnhealthyLessThanOrEqualTo, total, false); err != nil {
		return 0, 0, fault.Invalid(path.Child("unhealthyLessThanOrEqualTo"), "%q is not a limit; write a number, or a percentage such as 40%%", trigger.UnhealthyLessThanOrEqualTo)
	}
	return 0, most, nil
}
