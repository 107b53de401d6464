package kops

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/kops/operate"
	"github.com/bulkhead/bulkhead/internal/kops/statestore"
	"github.com/bulkhead/bulkhead/test/moto"
)

const state = "testdata/state"

func connect(ctx context.Context, server *moto.Server) (*operate.Cluster, error) {
	connector, cluster := aws.NewConnector(server.Config), &operate.Cluster{Say: func(string, ...any) {}, Poll: 10 * time.Millisecond}
	var err error
	if cluster.Store, err = statestore.Open(ctx, "s3://"+Bucket, connector); err != nil {
		return nil, err
	}
	if cluster.Cluster, err = cluster.Store.Cluster(ctx, Cluster); err == nil {
		cluster.Account, err = connector.Connect(ctx, aws.Identity{}, Region)
	}
	return cluster, err
}

func deleteGroup(ctx context.Context, server *moto.Server, name string, nodes operate.Kubernetes) error {
	cluster, err := connect(ctx, server)
	if err != nil {
		return err
	}
	cluster.Kubernetes = nodes
	deletion, err := cluster.PlanDeletion(ctx, name)
	if err != nil {
		return err
	}
	return cluster.Delete(ctx, deletion, time.Minute)
}

func TestDeleteGroupInterruptedAfterEachCall(t *testing.T) {
	server := moto.Start(t)
	account := Open(t, server)
	account.Build(state)
	var remaining atomic.Int64
	var interrupt atomic.Pointer[context.CancelFunc]
	server.After(func(moto.Call, *moto.Reply) bool {
		last := remaining.Add(-1) == 0
		if last {
			(*interrupt.Load())()
		}
		return !last
	})
	for name, size := range map[string]int32{"blue": 4, "green": 2} {
		want := slices.DeleteFunc(account.Contents(), func(line string) bool { return strings.Contains(line, name) })
		want[len(want)-1] = map[string]string{"blue": "instances 3", "green": "instances 5"}[name]
		for calls, finished := int64(1), false; !finished; calls++ {
			ctx, cancel := context.WithCancel(t.Context())
			interrupt.Store(&cancel)
			remaining.Store(calls)
			err := deleteGroup(ctx, server, name, nil)
			finished = ctx.Err() == nil
			remaining.Store(-1)
			if cancel(); !finished {
				// Once the stored object has gone, there is nothing left to name.
				if err = deleteGroup(t.Context(), server, name, nil); err != nil && strings.Contains(err.Error(), "not found") {
					err = nil
				}
			}
			if diff := cmp.Diff(want, account.Contents()); err != nil || diff != "" {
				t.Fatalf("%s, interrupted after call %d: %v\n%s", name, calls, err, diff)
			}
			account.Upload(state)
			account.AddGroup(name, size, name == "green")
		}
	}
}

// cluster gives each instance a ready Node, with a pod that takes two tries to evict.
type cluster struct {
	Account
	drains map[string]int
	// removed holds the Nodes that were deleted.
	removed []string
}

func (c *cluster) API() kubernetes.Interface { return nil }

func (c *cluster) running() (ids []string) {
	reply, err := c.EC2.DescribeInstances(c.t.Context(), &ec2.DescribeInstancesInput{})
	c.must(nil, err)
	for _, reservation := range reply.Reservations {
		for _, instance := range reservation.Instances {
			if instance.State.Name == "running" {
				ids = append(ids, *instance.InstanceId)
			}
		}
	}
	return ids
}

func (c *cluster) Nodes(context.Context) (nodes []corev1.Node, _ error) {
	for _, id := range c.running() {
		nodes = append(nodes, corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: id}, Spec: corev1.NodeSpec{ProviderID: "aws:///us-west-2a/" + id},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		})
	}
	return nodes, nil
}

func (c *cluster) Drain(_ context.Context, node string) (string, error) {
	if !slices.Contains(c.running(), node) {
		c.t.Errorf("%s was terminated before it was drained", node)
	}
	if c.drains[node]++; c.drains[node] == 1 {
		return "a pod", nil
	}
	return "", nil
}

func (c *cluster) DeleteNode(_ context.Context, node string) error {
	if c.removed = append(c.removed, node); c.drains[node] < 2 || slices.Contains(c.running(), node) {
		c.t.Errorf("Node %s was deleted before it was drained and terminated", node)
	}
	return nil
}

func TestRollAndDeleteDrainFirst(t *testing.T) {
	server := moto.Start(t)
	nodes := &cluster{Account: Open(t, server), drains: map[string]int{}}
	nodes.Build(state)
	c, err := connect(t.Context(), server)
	nodes.must(nil, err)
	c.Kubernetes = nodes
	green, err := c.Store.Group(t.Context(), c.Cluster, "green")
	nodes.must(nil, err)
	before, err := c.Observe(t.Context(), green)
	nodes.must(nil, err)
	nodes.must(nil, c.Roll(t.Context(), before, operate.RollOptions{Force: true, Patience: time.Minute}))
	if want := []string{before[0].Members[0].ID, before[0].Members[1].ID}; !slices.Equal(slices.Sorted(slices.Values(nodes.removed)), want) || len(nodes.running()) != 7 {
		t.Fatalf("the roll removed %v, want %v, and left %d of 7 instances", nodes.removed, want, len(nodes.running()))
	}
	nodes.must(nil, deleteGroup(t.Context(), server, "blue", nodes))
	if len(nodes.removed) != 6 || len(nodes.drains) != 6 {
		t.Errorf("%d nodes were drained and %d removed, want 6", len(nodes.drains), len(nodes.removed))
	}
}
