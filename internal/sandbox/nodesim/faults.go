package nodesim

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// onServer changes the joined server that has the given instance id, provider id or node name.
func (n *Nodes) onServer(name string, change func(*cluster, *server) error) error {
	n.catchUp()
	err := fmt.Errorf("no node is known as %s", name)
	n.locked(func() bool {
		if s := n.serverNamed(name); s != nil && n.state.Clusters[s.Cluster] != nil {
			err = change(n.state.Clusters[s.Cluster], s)
		}
		return err == nil
	})
	return err
}

func (n *Nodes) serverNamed(name string) *server {
	for _, s := range n.state.Servers {
		if name != "" && (s.ID == name || s.ProviderID == name || s.Node == name) {
			return s
		}
	}
	return nil
}

// HaltKubelet stops or restarts the kubelet of a node, named by its instance id, provider id or
// name, as in the methods below. Its static pods keep running, but cannot be reached.
func (n *Nodes) HaltKubelet(node string, halted bool) error {
	return n.onServer(node, func(c *cluster, s *server) error {
		s.Halted = halted
		c.refreshNode(s)
		return nil
	})
}

// SetCondition sets a condition of a node, until its kubelet next stops or starts.
func (n *Nodes) SetCondition(node string, conditionType corev1.NodeConditionType, status corev1.ConditionStatus) error {
	return n.onServer(node, func(c *cluster, s *server) error {
		stored, found := get[corev1.Node](&c.Store, nodes, "", s.Node)
		if !found {
			return fmt.Errorf("node %s has been deleted", s.Node)
		}
		setCondition(stored, corev1.NodeCondition{Type: conditionType, Status: status, Reason: "Simulated"})
		c.Store.put(nodes, stored)
		return nil
	})
}

// BreakEtcd stops or restarts the etcd member on a node, and leaves the node Ready.
func (n *Nodes) BreakEtcd(node string, broken bool) error {
	return n.onMember(node, func(m *member) { m.Broken = broken })
}

// SetAlarms replaces the alarms, such as NOSPACE, of the etcd member on a node.
func (n *Nodes) SetAlarms(node string, alarms ...string) error {
	return n.onMember(node, func(m *member) { m.Alarms = alarms })
}

func (n *Nodes) onMember(node string, change func(*member)) error {
	return n.onServer(node, func(c *cluster, s *server) error {
		m := c.Etcd.memberOn(s.ID)
		if m == nil {
			return fmt.Errorf("node %s has no etcd member", s.Node)
		}
		change(m)
		n.elect(c, s.ID)
		return nil
	})
}

// AddPod runs a pod on a node, in the namespace "default".
func (n *Nodes) AddPod(node, name string, labels map[string]string) error {
	return n.onServer(node, func(c *cluster, s *server) error {
		pod := &corev1.Pod{Spec: running("main", name), Status: corev1.PodStatus{Phase: corev1.PodRunning}}
		pod.Namespace, pod.Name, pod.Labels, pod.Spec.NodeName = metav1.NamespaceDefault, name, labels, s.Node
		c.refreshPod(s, pod)
		return nil
	})
}

// SetBudget creates or changes a disruption budget for the pods with these labels, in the namespace "default".
func (n *Nodes) SetBudget(clusterName, name string, labels map[string]string, disruptionsAllowed int32) error {
	return n.onCluster(clusterName, func(c *cluster) (bool, error) {
		c.Store.put(budgets, &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}},
			Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: disruptionsAllowed},
		})
		return true, nil
	})
}

// DropTraffic makes calls from outside to the named cluster hang until their deadline, or ends that.
func (n *Nodes) DropTraffic(clusterName string, dropped bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dropped[clusterName] = dropped
}
