package machine

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

func TestNodeGetsOnlyManagedLabelsAndLosesOnlyThose(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"node-role.kubernetes.io/theirs": ""}}}
	machine := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Name: "m", Labels: map[string]string{
		"node-role.kubernetes.io/worker": "", "team.node.cluster.x-k8s.io/name": "a", "pool": "x", "notnode.cluster.x-k8s.io/name": "b",
	}}}
	Decorate(node, machine, true)
	want := []string{clusterv1.InterruptibleLabel, "node-role.kubernetes.io/theirs", "node-role.kubernetes.io/worker", "team.node.cluster.x-k8s.io/name"}
	if got := slices.Sorted(maps.Keys(node.Labels)); !slices.Equal(got, want) || node.Annotations[clusterv1.MachineAnnotation] != "m" {
		t.Errorf("labels = %v, want %v; annotations = %v", got, want, node.Annotations)
	}
	machine.Labels = nil
	Decorate(node, machine, false)
	if got := slices.Sorted(maps.Keys(node.Labels)); !slices.Equal(got, want[1:2]) {
		t.Errorf("labels = %v, want %v", got, want[1:2])
	}
}

func TestTaintsFollowTheirPropagation(t *testing.T) {
	node := &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{clusterv1.NodeUninitializedTaint, {Key: "theirs", Effect: "NoSchedule"}}}}
	machine := &clusterv1.Machine{Spec: clusterv1.MachineSpec{Taints: []clusterv1.MachineTaint{
		{Key: "always", Effect: "NoSchedule", Propagation: "Always"}, {Key: "once", Effect: "NoSchedule", Propagation: "OnInitialization"},
	}}}
	expect := func(when string, want ...string) {
		t.Helper()
		Decorate(node, machine, false)
		var got []string
		for _, taint := range node.Spec.Taints {
			got = append(got, taint.Key)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: taints = %v, want %v", when, got, want)
		}
		settled := node.DeepCopy()
		if Decorate(node, machine, false); !reflect.DeepEqual(node, settled) {
			t.Errorf("%s: a second pass changed the node", when)
		}
	}
	expect("on joining", "theirs", "always", "once")
	node.Spec.Taints = node.Spec.Taints[:1]
	expect("after someone removes ours", "theirs", "always")
	machine.Spec.Taints = nil
	expect("after the machine drops them", "theirs")
}
