package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// State is one word for how an object is doing.
type State string

// The states.
const (
	Ready    State = "Ready"
	Waiting  State = "Waiting"
	Deleting State = "Deleting"
	Paused   State = "Paused"
	Retrying State = "Retrying"
	Stalled  State = "Stalled"
	Gone     State = "Deleted"
)

// Node is one line of a cluster's tree.
type Node struct {
	Name     string
	State    State
	Detail   string
	Children []Node
}

// Cause returns the root cause of the cluster's worst trouble, or nil.
func (c *Cluster) Cause() *Node {
	var cause *Node
	for _, obj := range c.Objects() {
		if node, troubled := troubleNode(obj); troubled && (cause == nil || (node.State == Stalled && cause.State != Stalled)) {
			cause = &node
		}
	}
	return cause
}

// Tree describes the cluster from the top down.
func (c *Cluster) Tree() Node {
	var children []Node
	if infrastructure := c.InfrastructureNode(); infrastructure != nil {
		children = append(children, *infrastructure)
	}
	for _, group := range c.Groups {
		children = append(children, c.groupNode(group))
	}
	for _, pool := range c.Pools {
		children = append(children, c.PoolNode(pool))
	}
	for _, member := range c.Loose {
		children = append(children, c.MemberNode(member))
	}
	root := c.overrule(c.Cluster, Node{State: stateOf(allReady(children) && (len(children) > 0 || (!c.Spec.Topology.IsDefined() && c.UID != "")))})
	if cause := c.Cause(); cause != nil && cause.Name != root.Name && root.State == cause.State {
		root.Detail = "see " + cause.Name
	}
	root.Children = children
	return root
}

// InfrastructureNode describes the provider's cluster object, and is nil if none is expected.
func (c *Cluster) InfrastructureNode() *Node {
	if ref := c.Spec.InfrastructureRef; c.Infrastructure == nil {
		if !ref.IsDefined() || !c.DeletionTimestamp.IsZero() {
			return nil
		}
		return &Node{Name: ref.Kind + "/" + ref.Name, State: Waiting, Detail: "it does not exist yet"}
	}
	node := Node{State: stateOf(isReady(c.Infrastructure)), Detail: unmet(c.Infrastructure, clusterv1.ReadyCondition)}
	if endpoint := c.Spec.ControlPlaneEndpoint; node.State == Ready && endpoint.IsValid() {
		node.Detail = endpoint.String()
	}
	return new(c.overrule(c.Infrastructure, node))
}

func (c *Cluster) groupNode(group Group) Node {
	var children []Node
	ready, outdated := 0, 0
	for _, member := range group.Members {
		child := c.MemberNode(member)
		children = append(children, child)
		if child.State == Ready {
			ready++
		}
		if meta.IsStatusConditionFalse(member.Status.Conditions, clusterv1.MachineUpToDateCondition) {
			outdated++
		}
	}
	node := Node{
		State:  stateOf(ready == group.Replicas() && ready == len(children) && outdated == 0),
		Detail: fmt.Sprintf("%d of %d ready", ready, group.Replicas()),
	}
	if outdated > 0 {
		node.Detail += fmt.Sprintf(", %d to replace", outdated)
	}
	why := ongoing(group.Object, clusterv1.RemediatingCondition, clusterv1.RollingOutCondition, clusterv1.ScalingUpCondition, clusterv1.ScalingDownCondition)
	if node.State != Ready && why != "" {
		node.Detail += "; " + why
	}
	node = c.overrule(group.Object, node)
	node.Children = children
	return node
}

// MemberNode describes one machine.
func (c *Cluster) MemberNode(m Member) Node {
	node := Node{State: Waiting}
	switch {
	case m.Infrastructure == nil:
		node.Detail = "waiting for " + m.Spec.InfrastructureRef.Kind + "/" + m.Spec.InfrastructureRef.Name
	case m.Spec.Bootstrap.DataSecretName == nil:
		node.Detail = cmp.Or(unmet(m.Machine, clusterv1.MachineBootstrapConfigReadyCondition), "waiting for bootstrap data")
	case !isReady(m.Infrastructure):
		node.Detail = cmp.Or(unmet(m.Infrastructure, clusterv1.ReadyCondition), "waiting for its instance")
	case !c.Spec.ControlPlaneRef.IsDefined() && !m.Status.NodeRef.IsDefined():
		node = Node{State: stateOf(m.Spec.ProviderID != ""), Detail: m.Spec.ProviderID}
	case !m.Status.NodeRef.IsDefined():
		node.Detail = "waiting for its Node to join"
	case m.AwaitsNetworkPlugin():
		node = Node{State: Ready, Detail: m.summary() + "; waiting for a network plug-in"}
	case !guard.IsTrue(m.Machine, clusterv1.MachineNodeReadyCondition):
		node.Detail = cmp.Or(unmet(m.Machine, clusterv1.MachineNodeReadyCondition), "its Node is not ready")
	default:
		node = Node{State: Ready, Detail: m.summary()}
	}
	node = c.overrule(m.Machine, node)
	for _, part := range []client.Object{m.Bootstrap, m.Infrastructure} {
		if trouble, troubled := troubleNode(part); troubled {
			node.State, node.Detail = trouble.State, trouble.Detail
		}
	}
	return node
}

func (m Member) summary() string {
	parts := []string{m.Spec.Version, m.Status.NodeRef.Name}
	if infrastructure, ok := m.Infrastructure.(contract.InfrastructureMachine); ok {
		parts = append(parts, infrastructure.Zone())
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// AwaitsNetworkPlugin reports whether the machine's Node lacks only a network plug-in.
func (m Member) AwaitsNetworkPlugin() bool {
	condition := meta.FindStatusCondition(m.Status.Conditions, clusterv1.MachineNodeReadyCondition)
	return condition != nil && condition.Status != metav1.ConditionTrue && condition.Reason == contract.NetworkPluginReason
}

// overrule names the node, and lets a pause, a fault or a delete replace what it says.
func (c *Cluster) overrule(obj client.Object, node Node) Node {
	if reason := guard.PauseReason(obj, c.Cluster); reason != "" {
		return Node{Name: Name(obj), State: Paused, Detail: reason}
	}
	if trouble, troubled := troubleNode(obj); troubled {
		return trouble
	}
	if !obj.GetDeletionTimestamp().IsZero() {
		node = Node{State: Deleting, Detail: ongoing(obj, clusterv1.DeletingCondition)}
		if _, isProviders := obj.(contract.InfrastructureCluster); isProviders {
			node.Detail = cmp.Or(node.Detail, unmet(obj, clusterv1.ReadyCondition))
		}
	}
	node.Name = Name(obj)
	return node
}

func troubleNode(obj client.Object) (Node, bool) {
	trouble := guard.Trouble(obj)
	if trouble == nil {
		return Node{}, false
	}
	node := Node{Name: Name(obj), State: Retrying, Detail: trouble.Message}
	if strings.HasSuffix(trouble.Type, guard.Stalled) {
		node.State = Stalled
	}
	return node, true
}

func stateOf(ready bool) State {
	if ready {
		return Ready
	}
	return Waiting
}

func allReady(nodes []Node) bool {
	return !slices.ContainsFunc(nodes, func(node Node) bool { return node.State != Ready })
}

func find(obj client.Object, conditionType string) metav1.Condition {
	if conditioned, ok := obj.(guard.Conditioned); ok {
		if condition := meta.FindStatusCondition(conditioned.GetConditions(), conditionType); condition != nil {
			return *condition
		}
	}
	return metav1.Condition{}
}

// isReady reports whether a provider has caught up with the object's present spec.
func isReady(obj client.Object) bool {
	ready := find(obj, clusterv1.ReadyCondition)
	return ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == obj.GetGeneration()
}

// unmet returns the message of a condition that is not true.
func unmet(obj client.Object, conditionType string) string {
	if condition := find(obj, conditionType); condition.Status != metav1.ConditionTrue {
		return condition.Message
	}
	return ""
}

// ongoing returns the first message among the conditions that are true.
func ongoing(obj client.Object, conditionTypes ...string) string {
	for _, conditionType := range conditionTypes {
		if condition := find(obj, conditionType); condition.Status == metav1.ConditionTrue && condition.Message != "" {
			return condition.Message
		}
	}
	return ""
}
