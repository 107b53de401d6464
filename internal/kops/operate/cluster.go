// Package operate acts on the scaling groups of a cluster that kops built. It keeps no state
// but what the cloud and the state store hold, so an interrupted command can simply be run again.
package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/kops/statestore"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/scaling"
	"github.com/bulkhead/bulkhead/internal/workload"
)

// The marks that kops itself uses, so that either program can finish the other's roll.
const (
	clusterTag            = "KubernetesCluster"
	detachedTag           = "kops.k8s.io/detached-from-asg"
	needsUpdateAnnotation = "kops.k8s.io/needs-update"
)

// Kubernetes is the part of a workload.Cluster that is used here.
type Kubernetes interface {
	API() kubernetes.Interface
	Nodes(context.Context) ([]corev1.Node, error)
	Drain(ctx context.Context, node string) (waitingFor string, err error)
	DeleteNode(ctx context.Context, node string) error
}

// Cluster is one cluster in a state store, with the ways to reach it.
type Cluster struct {
	*statestore.Cluster
	Store   *statestore.Store
	Account *aws.Account
	// Kubernetes is nil if only the cloud is to be used.
	Kubernetes Kubernetes
	// Say reports progress.
	Say func(format string, args ...any)
	// Poll is the time between two looks.
	Poll time.Duration
}

// Group is an instance group as the cloud and Kubernetes have it.
type Group struct {
	*statestore.Group
	// Scaling is nil if the group has no scaling group.
	Scaling  *aws.ScalingGroup
	Template aws.LaunchTemplate
	Members  []Member

	detached []aws.Instance
	// others holds every scaling group in the region.
	others []aws.ScalingGroup
}

// Member is one instance of a group.
type Member struct {
	scaling.Member
	// Instance is empty if EC2 does not list it yet.
	Instance aws.Instance
	// Node is nil for an instance that has none, which is normal.
	Node *corev1.Node
}

func (c *Cluster) scalingName(group *statestore.Group) string {
	infix := map[statestore.Role]string{statestore.ControlPlane: ".masters", statestore.APIServer: ".apiservers"}[group.Role()]
	return group.Name + infix + "." + c.Name
}

// Observe looks at groups, and returns them in the same order.
func (c *Cluster) Observe(ctx context.Context, groups ...*statestore.Group) ([]Group, error) {
	scalingGroups, groupsErr := c.Account.AllScalingGroups(ctx)
	instances, instancesErr := c.Account.InstancesTagged(ctx, clusterTag, c.Name)
	nodes, nodesErr := c.nodesByInstance(ctx)
	if err := cmp.Or(groupsErr, instancesErr, nodesErr); err != nil {
		return nil, err
	}
	observed := make([]Group, len(groups))
	for i, stored := range groups {
		group, name := &observed[i], c.scalingName(stored)
		group.Group, group.others = stored, scalingGroups
		// A name is not an identity: the tag must agree.
		if j := slices.IndexFunc(scalingGroups, func(g aws.ScalingGroup) bool { return g.Name == name && g.Tags[clusterTag] == c.Name }); j >= 0 {
			group.Scaling = &scalingGroups[j]
		}
		group.detached = slices.DeleteFunc(slices.Clone(instances), func(instance aws.Instance) bool { return instance.Tags[detachedTag] != name })
		if err := c.findMembers(ctx, group, instances, nodes); err != nil {
			return nil, fmt.Errorf("read group %s: %w", stored.Name, err)
		}
	}
	return observed, nil
}

func (c *Cluster) observeOne(ctx context.Context, group *statestore.Group) (Group, error) {
	observed, err := c.Observe(ctx, group)
	if err != nil {
		return Group{}, err
	}
	return observed[0], nil
}

func (c *Cluster) nodesByInstance(ctx context.Context) (map[string]*corev1.Node, error) {
	byInstance := map[string]*corev1.Node{}
	if c.Kubernetes == nil {
		return byInstance, nil
	}
	nodes, err := c.Kubernetes.Nodes(ctx)
	for i := range nodes {
		byInstance[path.Base(nodes[i].Spec.ProviderID)] = &nodes[i]
	}
	return byInstance, err
}

func (c *Cluster) findMembers(ctx context.Context, group *Group, instances []aws.Instance, nodes map[string]*corev1.Node) error {
	var cloud aws.ScalingGroup
	if group.Scaling != nil {
		cloud = *group.Scaling
	}
	warm, err := c.Account.WarmInstances(ctx, cloud)
	if err == nil && !cloud.Source.Template.IsZero() {
		group.Template, _, err = c.Account.LaunchTemplate(ctx, cloud.Source.Template)
	}
	if err != nil {
		return err
	}
	for _, found := range scaling.Members(cloud, warm, group.detached, scaling.LaunchedOtherwise(cloud.Source, group.Template)) {
		member := Member{Member: found, Node: nodes[found.ID]}
		if i := slices.IndexFunc(instances, func(instance aws.Instance) bool { return instance.ID == found.ID }); i >= 0 {
			member.Instance = instances[i]
		}
		member.Ready = c.Kubernetes == nil || group.Role() == statestore.Bastion
		if member.Node != nil {
			_, marked := member.Node.Annotations[needsUpdateAnnotation]
			member.Ready, member.Outdated = workload.IsReady(member.Node), member.Outdated || marked
		}
		group.Members = append(group.Members, member)
	}
	return nil
}

// Size is the group's desired size.
func (g Group) Size() int {
	if g.Scaling == nil {
		return 0
	}
	return int(g.Scaling.Size.Desired)
}

// Count returns how many members pass a test.
func (g Group) Count(test func(Member) bool) (n int) {
	for _, member := range g.Members {
		if test(member) {
			n++
		}
	}
	return n
}

// errStalled marks a wait that ran out of time.
var errStalled = errors.New("run the same command again to resume")

// until repeats a look while it names something to wait for. It gives up on a permanent error, or once it
// has waited for one and the same thing for longer than patience. A patience of zero has no end.
func (c *Cluster) until(ctx context.Context, patience time.Duration, look func(context.Context) (waitingFor string, err error)) error {
	said, since := "", time.Now()
	return wait.PollUntilContextCancel(ctx, c.Poll, true, func(ctx context.Context) (bool, error) {
		waiting, err := look(ctx)
		if fault.IsPermanent(err) || ctx.Err() != nil || (err == nil && waiting == "") {
			return true, cmp.Or(ctx.Err(), err)
		}
		if err != nil {
			waiting = err.Error()
		}
		if waiting != said {
			c.Say("Waiting: %s", waiting)
			// Errors that alternate with a wait are no progress.
			if said = waiting; err == nil {
				since = time.Now()
			}
		}
		if patience > 0 && time.Since(since) > patience {
			return false, fmt.Errorf("no progress for %s: %s; %w", patience, waiting, errStalled)
		}
		return false, nil
	})
}

// execute runs steps, none of which creates anything that would need a journal.
func (c *Cluster) execute(ctx context.Context, p plan.Plan[*aws.Account]) (waitingFor string, err error) {
	journal, _ := plan.OpenJournal("", nil) // an empty text cannot be damaged
	result, err := plan.Execute(ctx, c.Account, p, journal)
	return result.Waiting(), err
}
