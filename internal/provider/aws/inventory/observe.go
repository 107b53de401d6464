package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/cloud/aws/eksfacts"
	"github.com/bulkhead/bulkhead/internal/fault"
)

const groupsAtOnce = 8

// reading is the outcome of one read. Its value means nothing if it failed.
type reading[T any] struct {
	value T
	err   error
}

func (r *reading[T]) take(read func() (T, error)) {
	r.err = fault.Catch(func() (err error) {
		r.value, err = read()
		return err
	})
}

// or returns what was read, or else the last good value.
func (r reading[T]) or(last T) T {
	if r.err != nil {
		return last
	}
	return r.value
}

// observation is everything that one poll learnt.
type observation struct {
	// unreachable is why nothing could be read, if so.
	unreachable error
	account     string

	scanning     reading[eksfacts.Scanning]
	repositories reading[[]inventoryv1.ECRRepository]

	cluster                    reading[inventoryv1.EKSCluster]
	flowLogs                   reading[*bool]
	addons, providers, fargate reading[[]string]
	groupNames                 reading[[]string]
	// groups follows the order of groupNames.
	groups []reading[inventoryv1.NodeGroup]
	nodes  reading[[]eksfacts.Node]
	// images holds each node group's image. A group that is not in it has no known image.
	images reading[map[string]inventoryv1.MachineImage]
}

func (p *poller) observe(ctx context.Context, config *inventoryv1.AWSAdapterConfig) *observation {
	reader, err := p.reader(ctx, config.Spec.Region)
	if err != nil {
		seen := &observation{unreachable: err}
		seen.cluster.err = err
		return seen
	}
	return p.observeWith(ctx, reader, config)
}

func (p *poller) observeWith(ctx context.Context, reader *eksfacts.Reader, config *inventoryv1.AWSAdapterConfig) *observation {
	name := config.Spec.Name
	seen := &observation{account: reader.Account().ID()}
	var apart, compute sync.WaitGroup
	start(&apart, &seen.scanning, func() (eksfacts.Scanning, error) { return reader.Scanning(ctx, p.accountAge) })
	start(&apart, &seen.repositories, func() ([]inventoryv1.ECRRepository, error) { return reader.Repositories(ctx, p.accountAge) })
	start(&apart, &seen.addons, func() ([]string, error) { return reader.Addons(ctx, name) })
	start(&apart, &seen.providers, func() ([]string, error) { return reader.IdentityProviders(ctx, name) })
	start(&apart, &seen.fargate, func() ([]string, error) { return reader.FargateProfiles(ctx, name) })
	start(&compute, &seen.nodes, func() ([]eksfacts.Node, error) { return reader.Nodes(ctx, p.nodeAge) })
	start(&compute, &seen.groupNames, func() ([]string, error) {
		names, err := reader.NodeGroupNames(ctx, name)
		seen.groups = describeGroups(ctx, reader, name, names)
		return names, err
	})

	seen.cluster.take(func() (inventoryv1.EKSCluster, error) { return reader.Cluster(ctx, name) })
	// A cluster never leaves its VPC, so the last poll's will do.
	vpc := vpcOf(seen.cluster.or(present(lastGood(config, seen.account).EKSCluster))).VPCID
	start(&apart, &seen.flowLogs, func() (*bool, error) {
		if vpc == "" {
			return nil, unreadFor(seen.cluster.err, "the cluster's VPC is unknown")
		}
		enabled, err := reader.HasFlowLogs(ctx, vpc)
		return &enabled, err
	})

	compute.Wait()
	seen.nodes.value = inCluster(seen.nodes.value, name, vpc)
	seen.images.take(func() (map[string]inventoryv1.MachineImage, error) { return p.observeImages(ctx, reader, name, seen) })
	apart.Wait()
	return seen
}

func start[T any](running *sync.WaitGroup, into *reading[T], read func() (T, error)) {
	running.Go(func() { into.take(read) })
}

// unreadFor is the error of a section that builds on another. Retrying helps if it helps that one.
func unreadFor(cause error, reason string) error {
	if cause == nil {
		return errors.New(reason)
	}
	return fmt.Errorf("%s: %w", reason, cause)
}

func describeGroups(ctx context.Context, reader *eksfacts.Reader, cluster string, names []string) []reading[inventoryv1.NodeGroup] {
	groups := make([]reading[inventoryv1.NodeGroup], len(names))
	var calls errgroup.Group
	calls.SetLimit(groupsAtOnce)
	for i, name := range names {
		calls.Go(func() error {
			groups[i].take(func() (inventoryv1.NodeGroup, error) { return reader.NodeGroup(ctx, cluster, name) })
			return nil
		})
	}
	_ = calls.Wait() // Each reading holds its own error.
	return groups
}

func inCluster(nodes []eksfacts.Node, cluster, vpc string) []eksfacts.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n eksfacts.Node) bool { return !n.In(cluster, vpc) })
}

// observeImages finds each group's image through its instances, which costs no call for each group.
func (p *poller) observeImages(ctx context.Context, reader *eksfacts.Reader, cluster string, seen *observation) (map[string]inventoryv1.MachineImage, error) {
	switch {
	case seen.groupNames.err != nil:
		return nil, unreadFor(seen.groupNames.err, "the node groups are unknown")
	case len(seen.groupNames.value) > 0 && seen.nodes.err != nil:
		return nil, unreadFor(seen.nodes.err, "the instances are unknown")
	}
	members := byGroup(seen.nodes.value)
	var candidates []eksfacts.Node
	var planned map[string][]eksfacts.Node
	for i, name := range seen.groupNames.value {
		nodes := members[name]
		if len(nodes) == 0 && seen.groups[i].value.Status != statusCreating {
			if planned == nil {
				next, err := reader.NextNodes(ctx, p.nodeAge)
				if err != nil {
					return nil, err
				}
				planned = byGroup(inCluster(next, cluster, ""))
			}
			nodes = planned[name]
		}
		candidates = append(candidates, nodes...)
	}
	ids := make([]string, len(candidates))
	for i, node := range candidates {
		ids[i] = node.Image
	}
	described, err := reader.Images(ctx, ids)
	return oldestImages(candidates, described), err
}

func byGroup(nodes []eksfacts.Node) map[string][]eksfacts.Node {
	groups := map[string][]eksfacts.Node{}
	for _, node := range nodes {
		if node.Image != "" {
			groups[node.NodeGroup()] = append(groups[node.NodeGroup()], node)
		}
	}
	return groups
}

// oldestImages picks for each group the image that a policy is likeliest to object to. One that
// EC2 no longer describes has no creation time, and so counts as the oldest.
func oldestImages(nodes []eksfacts.Node, described map[string]inventoryv1.MachineImage) map[string]inventoryv1.MachineImage {
	oldest := map[string]inventoryv1.MachineImage{}
	for _, node := range nodes {
		image := described[node.Image]
		image.ID, image.InstanceType = node.Image, node.Type
		other, found := oldest[node.NodeGroup()]
		if !found || cmp.Or(cmp.Compare(image.CreationTime, other.CreationTime), cmp.Compare(image.ID, other.ID), cmp.Compare(image.InstanceType, other.InstanceType)) < 0 {
			oldest[node.NodeGroup()] = image
		}
	}
	return oldest
}

// failure is a section that could not be read.
type failure struct {
	section string
	err     error
}

// failures lists the sections that could not be read, causes before their effects.
func (o *observation) failures() []failure {
	all := []failure{
		{"cluster", o.cluster.err}, {"nodeGroups", cmp.Or(o.groupNames.err, o.groupFailure())}, {"instances", o.nodes.err},
		{"images", o.images.err}, {"flowLogs", o.flowLogs.err}, {"addons", o.addons.err}, {"identityProviderConfigs", o.providers.err},
		{"fargateProfiles", o.fargate.err}, {"inspector", o.scanning.err}, {"ecrRepositories", o.repositories.err},
	}
	for i := range all {
		all[i].err = cmp.Or(all[i].err, o.unreachable)
	}
	return slices.DeleteFunc(all, func(f failure) bool { return f.err == nil })
}

// groupFailure names the first group that could not be described. One that was deleted since the list is no failure.
func (o *observation) groupFailure() error {
	for i, group := range o.groups {
		if group.err != nil && !fault.IsNotFound(group.err) {
			return fmt.Errorf("node group %s: %w", o.groupNames.value[i], group.err)
		}
	}
	return nil
}

// mayRecover says whether some failure is worth an early poll.
func (o *observation) mayRecover() bool {
	return slices.ContainsFunc(o.failures(), func(f failure) bool { return !fault.IsPermanent(f.err) })
}

func (o *observation) panicked() error {
	for _, f := range o.failures() {
		if fault.AsPanic(f.err) != nil {
			return f.err
		}
	}
	return nil
}
