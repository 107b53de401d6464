package census

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/guard"
)

// Require sets a condition that is True unless something is amiss. Its reason is
// the word given, with "Not" in front if amiss says what is wrong.
func Require(obj guard.Conditioned, conditionType, word, amiss string) {
	if amiss != "" {
		word = "Not" + word
	}
	guard.SetCondition(obj, conditionType, amiss == "", word, amiss)
}

// Flag sets a condition, such as ScalingUp, that is True only while there is a message.
func Flag(obj guard.Conditioned, conditionType, message string) {
	reason := conditionType
	if message == "" {
		reason = "Not" + reason
	}
	guard.SetCondition(obj, conditionType, message != "", reason, message)
}

// SetReady sums up the machines' Ready conditions.
func SetReady(obj guard.Conditioned, conditionType string, machines []*clusterv1.Machine) {
	setAll(obj, conditionType, clusterv1.ReadyCondition, machines)
}

// SetUpToDate sums up the machines' UpToDate conditions.
func SetUpToDate(obj guard.Conditioned, conditionType string, machines []*clusterv1.Machine) {
	setAll(obj, conditionType, clusterv1.MachineUpToDateCondition, machines)
}

func setAll(obj guard.Conditioned, conditionType, source string, machines []*clusterv1.Machine) {
	if len(machines) == 0 {
		guard.SetCondition(obj, conditionType, true, clusterv1.NoReplicasReason, "")
		return
	}
	lacking := Where(machines, func(machine *clusterv1.Machine) bool { return !guard.IsTrue(machine, source) })
	Require(obj, conditionType, source, Explain(lacking, source))
}

// SetRemediating says which machines are being replaced for their health.
func SetRemediating(obj guard.Conditioned, machines []*clusterv1.Machine) {
	Flag(obj, clusterv1.RemediatingCondition, Explain(Where(machines, IsCondemned), clusterv1.MachineHealthCheckSucceededCondition))
}

// SetGroup sets the conditions that sets and deployments share. obstacle says why no machine can be made, if so.
func SetGroup(obj guard.Conditioned, machines []*clusterv1.Machine, desired int32, obstacle string) {
	SetReady(obj, clusterv1.MachinesReadyCondition, machines)
	SetUpToDate(obj, clusterv1.MachinesUpToDateCondition, machines)
	SetRemediating(obj, machines)

	var up, down, deleting string
	leaving := Explain(Where(machines, IsLeaving), clusterv1.DeletingCondition)
	switch current := int32(len(machines)); {
	case current < desired:
		up = cmp.Or(obstacle, fmt.Sprintf("scaling up from %d to %d", current, desired))
	case current > desired:
		down = cmp.Or(leaving, fmt.Sprintf("scaling down from %d to %d", current, desired))
	}
	if !obj.GetDeletionTimestamp().IsZero() {
		deleting = cmp.Or(leaving, "deleting its machines")
	}
	Flag(obj, clusterv1.ScalingUpCondition, up)
	Flag(obj, clusterv1.ScalingDownCondition, down)
	Flag(obj, clusterv1.DeletingCondition, deleting)
}

// Stall marks the pass's object as needing a person. Unlike a returned error it starts no back-off,
// so it suits a fault whose cure is watched, on an object that has other work to go on with.
func Stall[T client.Object](pass *guard.Pass[T], message string) {
	pass.Inherit("", metav1.Condition{Type: guard.Stalled, Reason: "PermanentError", Message: message})
}

// Join labels the pass's object as a member of the named Cluster. It returns what
// there is to wait for, which is nothing once the pass has that Cluster.
func Join[T client.Object](pass *guard.Pass[T], cluster string) (waiting string) {
	if pass.Cluster != nil && pass.Cluster.Name == cluster {
		return ""
	}
	SetLabel(pass.Object, clusterv1.ClusterNameLabel, cluster)
	return "waiting for Cluster/" + cluster + ", which does not exist"
}

// SetLabel sets one label.
func SetLabel(obj metav1.Object, key, value string) {
	labels := obj.GetLabels()
	if labels == nil {
		labels = map[string]string{}
	}
	labels[key] = value
	obj.SetLabels(labels)
}

// Unmet says why a gate is shut, or nothing if it is open.
func Unmet(obj guard.Conditioned, conditionType string, polarity clusterv1.ConditionPolarity) string {
	wanted := metav1.ConditionTrue
	if polarity == clusterv1.NegativePolarityCondition {
		wanted = metav1.ConditionFalse
	}
	condition := Condition(obj, conditionType)
	if condition.Status == wanted {
		return ""
	}
	return cmp.Or(condition.Message, fmt.Sprintf("waiting for the condition %s to be %s", conditionType, wanted))
}
