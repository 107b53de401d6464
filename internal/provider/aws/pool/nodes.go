package pool

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/scaling"
	"github.com/bulkhead/bulkhead/internal/workload"
)

// nodes is a pool's Nodes, by instance id. remote is nil for a cluster that has no API to ask.
type nodes struct {
	remote *workload.Cluster
	byID   map[string]*corev1.Node
	// drainLimit is zero for no limit.
	drainLimit time.Duration
}

func (r reconciler) readNodes(ctx context.Context, cluster *clusterv1.Cluster, pool *clusterv1.MachinePool) (n nodes, err error) {
	if pool != nil {
		n.drainLimit = time.Duration(ptr.Deref(pool.Spec.Template.Spec.Deletion.NodeDrainTimeoutSeconds, 0)) * time.Second
	}
	if cluster == nil || !cluster.DeletionTimestamp.IsZero() || !ptr.Deref(cluster.Status.Initialization.ControlPlaneInitialized, false) {
		return n, nil
	}
	if n.remote, err = r.workloads.For(ctx, cluster); err != nil {
		return n, err
	}
	all, err := n.remote.Nodes(ctx)
	n.byID = map[string]*corev1.Node{}
	for i, node := range all {
		n.byID[node.Spec.ProviderID[strings.LastIndex(node.Spec.ProviderID, "/")+1:]] = &all[i]
	}
	return n, err
}

// judge says of each member whether it serves. A Node counts once it has been ready for warmup.
func (n nodes) judge(members []scaling.Member, warmup time.Duration) {
	// While no Node is ready, one that lacks only a network plug-in is as good as any, and a roll has nothing to lose.
	anyReady := slices.ContainsFunc(members, func(m scaling.Member) bool { return n.byID[m.ID] != nil && workload.IsReady(n.byID[m.ID]) })
	for i, member := range members {
		node := n.byID[member.ID]
		if node == nil {
			members[i].Ready = n.remote == nil
			continue
		}
		_, members[i].Draining = node.Annotations[contract.RetiringAnnotation]
		members[i].Ready = (!anyReady && workload.AwaitsNetworkPlugin(node)) || slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue && (warmup == 0 || time.Since(c.LastTransitionTime.Time) >= warmup)
		})
	}
}

// drain returns a step that is pending until a member's Node, if it has one, has no pods left to evict.
func (n nodes) drain(member scaling.Member) step {
	return step{Key: plan.Key("instance/" + member.ID + "#drain"), Verb: plan.Wait, Run: func(ctx context.Context, _ *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
		node := n.byID[member.ID]
		if node == nil {
			return plan.Outcome{}, nil
		}
		since, err := time.Parse(time.RFC3339, node.Annotations[contract.RetiringAnnotation])
		if err != nil {
			since = time.Now()
			if err := n.remote.PatchNode(ctx, node, func(node *corev1.Node) {
				guard.SetAnnotation(node, contract.RetiringAnnotation, since.UTC().Format(time.RFC3339))
			}); client.IgnoreNotFound(err) != nil {
				return plan.Outcome{}, err
			}
		}
		if n.drainLimit > 0 && time.Since(since) > n.drainLimit {
			return plan.Outcome{}, nil
		}
		waiting, err := n.remote.Drain(ctx, node.Name)
		if waiting != "" {
			waiting = "Node " + node.Name + " still has " + waiting
		}
		return plan.Outcome{Pending: waiting}, err
	}}
}

func (n nodes) retire(member scaling.Member, shrink bool) []step {
	drain, terminate := n.drain(member), scaling.Terminate(member, shrink)
	terminate.Needs = []plan.Key{drain.Key}
	return []step{drain, terminate}
}

// planMoves plans the next steps of a shrink or a roll, and says what is still to come.
func (p *planner) planMoves(n nodes) (string, error) {
	members := p.members()
	warmup := int64(ptr.Deref(p.pool.Spec.Template.Spec.MinReadySeconds, 0))
	if asked := p.infra.Spec.RefreshPreferences; asked != nil {
		warmup = max(warmup, ptr.Deref(asked.InstanceWarmup, 0))
	}
	n.judge(members, time.Duration(warmup)*time.Second)
	if surplus := p.surplus(members); len(surplus) > 0 {
		for _, member := range surplus {
			p.Add(n.retire(member, true)...)
		}
		return fmt.Sprintf("removing %d instances", len(surplus)), nil
	}
	for i, member := range members {
		members[i].Outdated = member.Place == scaling.Detached || (member.Outdated && p.rolls() && p.userData != nil)
	}
	pace, err := p.pace()
	move := scaling.Roll(int(p.size()), members, pace)
	if err != nil || move.Left == 0 {
		return "", err
	}
	for _, member := range move.Detach {
		p.Add(scaling.Detach(p.group.Name, member, aws.Tags{detachedTag: "true"}))
	}
	for _, member := range move.Retire {
		p.Add(n.retire(member, false)...)
	}
	return fmt.Sprintf("%d instances are still to be replaced", move.Left), nil
}
