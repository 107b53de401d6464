package health

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/fault"
)

func TestVerdicts(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	ago := func(minutes int) metav1.Time { return metav1.NewTime(now.Add(-time.Duration(minutes) * time.Minute)) }
	type subject struct {
		checks   clusterv1.MachineHealthCheckChecks
		machine  clusterv1.Machine
		node     corev1.Node
		evidence evidence
	}
	nodeUnknown := func(s *subject, minutes int) {
		s.node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: ago(minutes)}}
	}
	condition := func(s *subject, conditionType string, status metav1.ConditionStatus, reason string, minutes int) {
		s.machine.Status.Conditions = append(s.machine.Status.Conditions, metav1.Condition{Type: conditionType, Status: status, Reason: reason, LastTransitionTime: ago(minutes)})
	}
	noNode := func(s *subject) { clear(s.evidence.nodes) }
	for _, c := range []struct {
		promise string
		arrange func(*subject)
		want    string
		dueIn   int
	}{
		{"a joined machine is healthy", func(*subject) {}, "healthy", 0},
		{"a node condition gets its time", func(s *subject) { nodeUnknown(s, 3) }, "doubtful", 2},
		{"and no more", func(s *subject) { nodeUnknown(s, 5) }, "UnhealthyNode", 0},
		{"a machine condition counts too", func(s *subject) { condition(s, "NodeReady", "Unknown", "NodeReadyUnknown", 9) }, "UnhealthyMachine", 0},
		{"unless it tells of an outage", func(s *subject) { condition(s, "NodeReady", "Unknown", "ConnectionDown", 9) }, "healthy", 0},
		{"a node must join in ten minutes", noNode, "NodeStartupTimeout", 0},
		{"counted from the instance's start", func(s *subject) { noNode(s); condition(s, "InfrastructureReady", "True", "Ready", 4) }, "doubtful", 6},
		{"or from the API server's return", func(s *subject) { noNode(s); s.evidence.joinableSince = ago(1).Time }, "doubtful", 9},
		{"or from Bulkhead's own start", func(s *subject) { noNode(s); s.evidence.runningSince = ago(2).Time }, "doubtful", 8},
		{"whatever the rules on NodeReady say", func(s *subject) {
			noNode(s)
			s.machine.CreationTimestamp = ago(7)
			condition(s, "NodeReady", "Unknown", "NodeDoesNotExist", 7)
		}, "doubtful", 3},
		{"zero turns that off", func(s *subject) { noNode(s); s.checks.NodeStartupTimeoutSeconds = new(int32(0)) }, "doubtful", 0},
		{"no node is expected without a control plane", func(s *subject) { s.evidence.nodes = nil }, "healthy", 0},
		{"a deleted node is final", func(s *subject) { noNode(s); condition(s, "NodeReady", "False", "NodeDeleted", 0) }, "NodeDeleted", 0},
		{"so is a lost instance", func(s *subject) { s.machine.Status.Phase = "Failed" }, "UnhealthyMachine", 0},
		{"and a user's word", func(s *subject) { s.machine.Annotations = map[string]string{clusterv1.RemediateMachineAnnotation: ""} }, "HasRemediateAnnotation", 0},
	} {
		s := &subject{}
		s.checks.UnhealthyNodeConditions = []clusterv1.UnhealthyNodeCondition{{Type: "Ready", Status: "Unknown", TimeoutSeconds: new(int32(300))}}
		s.checks.UnhealthyMachineConditions = []clusterv1.UnhealthyMachineCondition{{Type: "NodeReady", Status: "Unknown", TimeoutSeconds: new(int32(300))}}
		s.machine.CreationTimestamp, s.machine.Spec.ProviderID = ago(60), "id"
		s.evidence = evidence{nodes: map[string]*corev1.Node{"id": &s.node}, now: now}
		c.arrange(s)
		v := judge(s.checks, &s.machine, s.evidence)
		got, dueIn := v.reason, 0
		if v.isHealthy() {
			got = "healthy"
		} else if !v.isUnhealthy() {
			got = "doubtful"
		}
		if !v.due.IsZero() {
			dueIn = int(v.due.Sub(now).Minutes())
		}
		if got != c.want || dueIn != c.dueIn {
			t.Errorf("%s: %s, due in %d minutes; want %s, in %d", c.promise, got, dueIn, c.want, c.dueIn)
		}
	}
}

func TestLimitsOnUnhealthyMachines(t *testing.T) {
	for _, c := range []struct {
		limit, inRange string
		fewest, most   int
		refused        bool
	}{
		{most: 6},
		{limit: "2", most: 2},
		{limit: "40%", most: 2},
		{limit: "1", inRange: "[3-5]", fewest: 3, most: 5},
		{limit: "some", refused: true},
		{inRange: "[5-3]", refused: true},
	} {
		trigger := clusterv1.MachineHealthCheckRemediationTriggerIf{UnhealthyInRange: c.inRange}
		if c.limit != "" {
			trigger.UnhealthyLessThanOrEqualTo = new(intstr.Parse(c.limit))
		}
		if fewest, most, err := allowedRange(trigger, 6); fewest != c.fewest || most != c.most || fault.IsPermanent(err) != c.refused {
			t.Errorf("%+v: got %d to %d, %v", c, fewest, most, err)
		}
	}
}
