package operate

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead/bulkhead/internal/kops/statestore"
	"github.com/bulkhead/bulkhead/internal/provider/aws/scaling"
)

// Validation is a cluster's health. Its JSON form is that of kops.
type Validation struct {
	Failures []Failure    `json:"failures,omitempty"`
	Nodes    []NodeStatus `json:"nodes,omitempty"`
}

// Failure is one reason why a cluster is not healthy.
type Failure struct {
	Kind    string `json:"type"`
	Name    string `json:"name"`
	Message string `json:"message"`
}

// NodeStatus says whether one node is ready.
type NodeStatus struct {
	Name     string `json:"name"`
	Zone     string `json:"zone,omitempty"`
	Role     string `json:"role"`
	Hostname string `json:"hostname,omitempty"`
	Status   string `json:"status"`
}

func (v *Validation) fail(kind, name, format string, args ...any) {
	v.Failures = append(v.Failures, Failure{kind, name, fmt.Sprintf(format, args...)})
}

// Validate checks that each group has its size, each instance a ready Node, and each critical pod is ready.
func (c *Cluster) Validate(ctx context.Context, stored []*statestore.Group) (Validation, error) {
	var v Validation
	groups, err := c.Observe(ctx, stored...)
	if err != nil {
		return v, err
	}
	for _, group := range groups {
		v.addGroup(group)
	}
	for options := (metav1.ListOptions{Limit: 500}); ; {
		pods, err := c.Kubernetes.API().CoreV1().Pods("").List(ctx, options)
		if err != nil {
			return v, fmt.Errorf("list pods: %w", err)
		}
		for _, pod := range pods.Items {
			v.addPod(pod)
		}
		if options.Continue = pods.Continue; options.Continue == "" {
			return v, nil
		}
	}
}

func (v *Validation) addGroup(group Group) {
	if group.Scaling == nil {
		v.fail("InstanceGroup", group.Name, "InstanceGroup %q has no scaling group", group.Name)
	} else if n := group.Count(func(m Member) bool { return m.Counts() }); n < group.Size() {
		v.fail("InstanceGroup", group.Name, "InstanceGroup %q has %d of its %d instances", group.Name, n, group.Size())
	}
	for _, member := range group.Members {
		if member.Node == nil {
			if member.Counts() && group.Role() != statestore.Bastion {
				v.fail("Machine", member.ID, "machine %q has no Node yet", member.ID)
			}
			continue
		}
		node := NodeStatus{Name: member.Node.Name, Zone: member.Zone, Role: group.Role().Lower(), Hostname: member.Node.Labels[corev1.LabelHostname], Status: "True"}
		if !member.Ready {
			node.Status = "False"
			if member.Place != scaling.Leaving {
				v.fail("Node", node.Name, "node %q of group %q is not ready", node.Name, group.Name)
			}
		}
		v.Nodes = append(v.Nodes, node)
	}
}

func (v *Validation) addPod(pod corev1.Pod) {
	class := pod.Spec.PriorityClassName
	if (class != "system-cluster-critical" && class != "system-node-critical") || pod.Status.Phase == corev1.PodSucceeded {
		return
	}
	var unready []string
	for _, container := range pod.Status.ContainerStatuses {
		if !container.Ready {
			unready = append(unready, container.Name)
		}
	}
	if name := pod.Namespace + "/" + pod.Name; pod.Status.Phase != corev1.PodRunning {
		v.fail("Pod", name, "%s pod %q is %s", class, pod.Name, strings.ToLower(string(pod.Status.Phase)))
	} else if len(unready) > 0 {
		v.fail("Pod", name, "%s pod %q is not ready (%s)", class, pod.Name, strings.Join(unready, ","))
	}
}
