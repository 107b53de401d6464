package operate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/kops/statestore"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/scaling"
)

// RollOptions says which instances to replace, and how patiently.
type RollOptions struct {
	// Force replaces up-to-date instances too.
	Force bool
	// Patience is how long one drain, or the wait for one replacement, may stand still.
	Patience time.Duration
	// Interval is the least time between two terminations, by role.
	Interval map[statestore.Role]time.Duration
}

// NeedsUpdate reports whether a roll would replace the member.
func (m Member) NeedsUpdate() bool {
	return m.Outdated && m.Place != scaling.Leaving && m.Place != scaling.Standby
}

// Roll replaces outdated instances, one group after another, and workers last.
func (c *Cluster) Roll(ctx context.Context, groups []Group, options RollOptions) error {
	groups = slices.Clone(groups)
	slices.SortStableFunc(groups, func(a, b Group) int {
		return cmp.Compare(slices.Index(statestore.Roles, a.Role()), slices.Index(statestore.Roles, b.Role()))
	})
	for _, group := range groups {
		if group.Scaling == nil || (!options.Force && group.Count(Member.NeedsUpdate) == 0) {
			continue
		}
		if !*cmp.Or(group.Spec.RollingUpdate.DrainAndTerminate, c.Spec.RollingUpdate.DrainAndTerminate, new(true)) {
			c.Say("Skipping %s: its rollingUpdate.drainAndTerminate is false.", group.Name)
			continue
		}
		r := roll{Cluster: c, stored: group.Group, options: options, forced: sets.New[string](), retiring: sets.New[string](), ended: sets.New[string]()}
		for _, member := range group.Members {
			if options.Force {
				r.forced.Insert(member.ID)
			}
		}
		c.Say("Rolling %s.", group.Name)
		if err := c.until(ctx, options.Patience, r.advance); err != nil {
			return fmt.Errorf("roll group %s: %w", group.Name, err)
		}
	}
	return nil
}

type roll struct {
	*Cluster
	stored  *statestore.Group
	options RollOptions
	// ended holds the instances that were terminated, which a lagging list may still show in service.
	forced, retiring, ended sets.Set[string]
	lastEnd                 time.Time
}

func (r *roll) pace(size int) (scaling.Pace, error) {
	own, shared := r.stored.Spec.RollingUpdate, r.Spec.RollingUpdate
	surge := cmp.Or(own.MaxSurge, shared.MaxSurge)
	if r.stored.Role() == statestore.ControlPlane {
		surge = new(intstr.FromInt32(0)) // its etcd volumes fit one instance
	}
	return scaling.PaceOf(size, surge, cmp.Or(own.MaxUnavailable, shared.MaxUnavailable))
}

func (r *roll) advance(ctx context.Context) (waitingFor string, err error) {
	group, err := r.observeOne(ctx, r.stored)
	if err != nil || group.Scaling == nil {
		return "", err
	}
	pace, err := r.pace(group.Size())
	if err != nil {
		return "", err
	}
	var members []scaling.Member
	byID, serving := map[string]Member{}, 0
	for _, member := range group.Members {
		member.Outdated, member.Draining = member.Outdated || r.forced.Has(member.ID), r.retiring.Has(member.ID)
		if r.ended.Has(member.ID) {
			member.Place = scaling.Leaving
		}
		if member.Serves() {
			serving++
		}
		members, byID[member.ID] = append(members, member.Member), member
	}
	move := scaling.Roll(group.Size(), members, pace)
	status := fmt.Sprintf("%s has %d of %d serving, and %d left to replace", group.Name, serving, group.Size(), move.Left)
	if move.Left == 0 && serving >= group.Size() {
		return "", nil
	}
	if waiting, err := r.awaitOtherControlPlanes(ctx); waiting != "" || err != nil {
		return waiting, err
	}
	var steps plan.Plan[*aws.Account]
	for _, member := range move.Discard {
		steps.Add(scaling.Terminate(member, false))
	}
	for _, member := range move.Detach {
		steps.Add(scaling.Detach(group.Scaling.Name, member, aws.Tags{detachedTag: group.Scaling.Name, clusterTag: r.Name}))
	}
	if _, err := r.execute(ctx, steps); err != nil {
		return "", err
	}
	for _, member := range move.Retire {
		if waiting, err := r.retire(ctx, byID[member.ID]); waiting != "" || err != nil {
			return waiting, err
		}
	}
	return status, nil
}

// awaitOtherControlPlanes keeps a roll from taking a second etcd member down.
func (r *roll) awaitOtherControlPlanes(ctx context.Context) (string, error) {
	if r.stored.Role() != statestore.ControlPlane {
		return "", nil
	}
	stored, err := r.Store.Groups(ctx, r.Cluster.Cluster)
	if err != nil {
		return "", err
	}
	others, err := r.Observe(ctx, slices.DeleteFunc(stored, func(g *statestore.Group) bool {
		return g.Role() != statestore.ControlPlane || g.Name == r.stored.Name
	})...)
	for _, other := range others {
		if other.Count(func(m Member) bool { return m.Serves() }) < other.Size() {
			return "control-plane group " + other.Name + " is not ready, and etcd may not survive losing another member", nil
		}
	}
	return "", err
}

func (r *roll) retire(ctx context.Context, member Member) (waitingFor string, err error) {
	if time.Since(r.lastEnd) < r.options.Interval[r.stored.Role()] {
		return "", nil
	}
	r.retiring.Insert(member.ID)
	if waiting, err := r.drain(ctx, []Member{member}); waiting != "" || err != nil {
		return waiting, err
	}
	if waiting, err := r.execute(ctx, plan.Plan[*aws.Account]{Steps: []scaling.Step{scaling.Terminate(member.Member, false)}}); waiting != "" || err != nil {
		return waiting, err
	}
	r.Say("Terminated %s.", member.ID)
	r.ended.Insert(member.ID)
	r.lastEnd = time.Now()
	r.forgetNode(ctx, member)
	return "", nil
}
