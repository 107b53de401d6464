package nodesim

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const noPluginMessage = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady " +
	"message:Network plugin returns error: cni plugin not initialized"

// networkPlugin matches the JSON of a DaemonSet that would give pods a network.
var networkPlugin = regexp.MustCompile(`\bcni\b|calico|cilium|flannel|antrea|kindnet|weave-net|kube-router`)

func (c *cluster) hasNodeOf(s *server) bool {
	node, found := get[corev1.Node](&c.Store, nodes, "", s.Node)
	return found && node.Spec.ProviderID == s.ProviderID
}

// refreshNode does the work of a server's kubelet, or of the node controller once the kubelet is silent.
func (c *cluster) refreshNode(s *server) {
	if !c.hasNodeOf(s) {
		return
	}
	node, _ := get[corev1.Node](&c.Store, nodes, "", s.Node)
	for _, condition := range []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"},
	} {
		if !s.kubeletRuns() {
			condition.Status, condition.Reason, condition.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status."
		} else if condition.Type == corev1.NodeReady && !c.PodNetwork {
			condition.Status, condition.Reason, condition.Message = corev1.ConditionFalse, "KubeletNotReady", noPluginMessage
		}
		setCondition(node, condition)
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnreachable })
	if !s.kubeletRuns() {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule})
	}
	c.Store.put(nodes, node)
	for _, pod := range c.podsOn(s.Node) {
		c.refreshPod(s, pod)
	}
}

func (c *cluster) refreshPod(s *server, pod *corev1.Pod) {
	if s.kubeletRuns() && pod.DeletionTimestamp != nil {
		c.Store.remove(pods, pod.Namespace, pod.Name)
		return
	}
	needsMember := slices.Contains([]string{"etcd", "kube-apiserver"}, pod.Labels["component"]) && !c.Etcd.External
	ready := corev1.ConditionTrue
	if !s.kubeletRuns() || needsMember && c.Etcd.memberOn(s.ID) == nil {
		ready = corev1.ConditionFalse
	}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}
	c.Store.put(pods, pod)
}

func (c *cluster) podsOn(node string) []*corev1.Pod {
	return slices.DeleteFunc(list[corev1.Pod](&c.Store, pods, ""), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != node })
}

func setCondition(node *corev1.Node, condition corev1.NodeCondition) {
	condition.LastTransitionTime = metav1.Now()
	for i, old := range node.Status.Conditions {
		if old.Type == condition.Type {
			if old.Status == condition.Status {
				condition.LastTransitionTime = old.LastTransitionTime
			}
			node.Status.Conditions[i] = condition
			return
		}
	}
	node.Status.Conditions = append(node.Status.Conditions, condition)
}

func isLost(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionUnknown
	})
}

// noteDaemonSet makes nodes ready if the DaemonSet is their first network plug-in.
func (n *Nodes) noteDaemonSet(c *cluster, daemonSet []byte) {
	if c.PodNetwork || !networkPlugin.Match(daemonSet) {
		return
	}
	c.PodNetwork = true
	for _, s := range n.state.Servers {
		if n.state.Clusters[s.Cluster] == c {
			c.refreshNode(s)
		}
	}
}
