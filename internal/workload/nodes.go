package workload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// nodeListLife lets the machines of a cluster share one read, while staying under any poll interval.
const nodeListLife = 400 * time.Millisecond

type nodeList struct {
	mu     sync.Mutex
	latest *nodeRead
}

type nodeRead struct {
	done    chan struct{}
	nodes   []corev1.Node
	err     error
	expires time.Time
}

// join returns the read to use, and whether the caller must make it.
func (l *nodeList) join() (*nodeRead, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if read := l.latest; read != nil {
		select {
		case <-read.done:
			if time.Now().Before(read.expires) {
				return read, false
			}
		default:
			return read, false
		}
	}
	l.latest = &nodeRead{done: make(chan struct{}), err: context.Canceled}
	return l.latest, true
}

func (l *nodeList) drop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest = nil
}

// Nodes lists the cluster's nodes. Callers share the result, and must not change it.
func (c *Cluster) Nodes(ctx context.Context) ([]corev1.Node, error) {
	for {
		read, ours := c.nodes.join()
		if ours {
			c.readNodes(ctx, read)
			return read.nodes, read.err
		}
		select {
		case <-read.done:
			if !errors.Is(read.err, context.Canceled) {
				return read.nodes, read.err
			}
		case <-time.After(patience):
			return nil, fmt.Errorf("list nodes: %w", unreachable(errSilent))
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *Cluster) readNodes(ctx context.Context, read *nodeRead) {
	defer close(read.done)
	list, err := c.api.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		read.err = fmt.Errorf("list nodes: %w", withoutURL(err))
		return
	}
	read.nodes, read.err, read.expires = list.Items, nil, time.Now().Add(nodeListLife)
}

// Node returns a copy of the named node, or nil if there is none.
func (c *Cluster) Node(ctx context.Context, name string) (*corev1.Node, error) {
	return c.findNode(ctx, func(node corev1.Node) bool { return node.Name == name })
}

// NodeByProviderID returns a copy of the node that runs on an instance, or nil if there is none.
func (c *Cluster) NodeByProviderID(ctx context.Context, providerID string) (*corev1.Node, error) {
	return c.findNode(ctx, func(node corev1.Node) bool { return providerID != "" && node.Spec.ProviderID == providerID })
}

func (c *Cluster) findNode(ctx context.Context, match func(corev1.Node) bool) (*corev1.Node, error) {
	nodes, err := c.Nodes(ctx)
	if i := slices.IndexFunc(nodes, match); i >= 0 {
		return nodes[i].DeepCopy(), nil
	}
	return nil, err
}

// PatchNode applies change to a copy of node and stores the difference, if there is one.
// A change to the taints fails with a conflict if the node has changed since it was read.
func (c *Cluster) PatchNode(ctx context.Context, node *corev1.Node, change func(*corev1.Node)) error {
	changed := node.DeepCopy()
	change(changed)
	patch, err := client.MergeFrom(node).Data(changed)
	if err != nil || string(patch) == "{}" {
		return err
	}
	if replacesTaints(patch) {
		if patch, err = client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{}).Data(changed); err != nil {
			return err
		}
	}
	defer c.nodes.drop()
	if _, err := c.api.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager}); err != nil {
		return fmt.Errorf("update node %s: %w", node.Name, withoutURL(err))
	}
	return nil
}

func replacesTaints(patch []byte) bool {
	var parsed struct{ Spec map[string]json.RawMessage }
	return json.Unmarshal(patch, &parsed) == nil && parsed.Spec["taints"] != nil
}

// DeleteNode deletes a node. One that is already gone is no error.
func (c *Cluster) DeleteNode(ctx context.Context, name string) error {
	defer c.nodes.drop()
	if err := c.api.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete node %s: %w", name, withoutURL(err))
	}
	return nil
}

// IsReady reports whether a node's Ready condition is True.
func IsReady(node *corev1.Node) bool { return readiness(node).Status == corev1.ConditionTrue }

// IsLost reports whether a node's kubelet has stopped reporting.
func IsLost(node *corev1.Node) bool { return readiness(node).Status == corev1.ConditionUnknown }

// AwaitsNetworkPlugin reports whether the kubelet gives the lack of a network plug-in as why its node is not ready.
func AwaitsNetworkPlugin(node *corev1.Node) bool {
	ready := readiness(node)
	// A kubelet with several complaints lists them in brackets.
	return ready.Status == corev1.ConditionFalse && !strings.HasPrefix(ready.Message, "[") &&
		(strings.Contains(ready.Message, "NetworkPluginNotReady") || strings.Contains(ready.Message, "NetworkReady=false"))
}

func readiness(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{}
}
