package deployment

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// pool is one set, as far as sizing it goes.
type pool struct {
	size int
	// live has the machines that nobody has asked to delete, with the set's first choice to delete in front.
	live    []member
	leaving int
	// resizing says that the set has yet to act on its size, and so may still be making machines for a larger one.
	resizing bool
}

type member struct{ available, marked bool }

// kept returns the machines that outlast the pool's size.
func (p *pool) kept() []member { return p.live[max(len(p.live)-p.size, 0):] }

// footprint is the most machines that the pool can have until it is resized.
func (p *pool) footprint() int { return max(p.size, len(p.live)+p.leaving) }

func (p *pool) available() int {
	count := 0
	for _, m := range p.kept() {
		if m.available {
			count++
		}
	}
	return count
}

// next returns what shrinking by one removes. A place that has no machine yet goes first, as the zero member.
func (p *pool) next() member {
	if p.size == 0 || p.size > len(p.live) {
		return member{}
	}
	return p.kept()[0]
}

func sum(pools []*pool, measure func(*pool) int) int {
	total := 0
	for _, p := range pools {
		total += measure(p)
	}
	return total
}

func size(p *pool) int { return p.size }

// limits are a deployment's size and how far a rollout may stray from it.
type limits struct{ desired, surge, unavailable int }

func isOnDelete(deployment *clusterv1.MachineDeployment) bool {
	return deployment.Spec.Rollout.Strategy.Type == clusterv1.OnDeleteMachineDeploymentStrategyType
}

func limitsOf(deployment *clusterv1.MachineDeployment, desired int32) limits {
	l := limits{desired: int(desired)}
	if isOnDelete(deployment) {
		return l
	}
	scaled := func(value *intstr.IntOrString, fallback int, roundUp bool) int {
		count, err := intstr.GetScaledValueFromIntOrPercent(value, l.desired, roundUp)
		if err != nil {
			return fallback
		}
		return max(count, 0)
	}
	strategy := deployment.Spec.Rollout.Strategy.RollingUpdate
	l.surge, l.unavailable = scaled(strategy.MaxSurge, 1, true), scaled(strategy.MaxUnavailable, 0, false)
	if l.surge == 0 && l.unavailable == 0 {
		l.unavailable = 1 // or nothing could move
	}
	l.unavailable = min(l.unavailable, l.desired)
	return l
}

// rollingUpdate takes one step from the old pools, oldest first, toward the current one.
func rollingUpdate(old []*pool, current *pool, l limits) {
	all := append(slices.Clone(old), current)
	dropMarked(all, sum(all, size)-l.desired-l.surge)
	current.size = min(current.size, l.desired)
	if !slices.ContainsFunc(old, func(p *pool) bool { return p.resizing }) {
		room := l.desired + l.surge - sum(old, (*pool).footprint)
		current.size = max(current.size, min(room, l.desired))
	}

	floor := l.desired - l.unavailable
	spare := sum(all, (*pool).available) - floor
	// Old places go only as new machines prove themselves, so that a bad template cannot take over a group that is ailing.
	budget := sum(old, size) + current.available() - floor
	for _, p := range old {
		for ; budget > 0 && p.size > 0 && !p.next().available; budget-- {
			p.size--
		}
	}
	for _, p := range old {
		for ; budget > 0 && p.size > 0 && (spare > 0 || !p.next().available); budget-- {
			if p.next().available {
				spare--
			}
			p.size--
		}
	}
}

// onDelete gives the current pool each place that an old machine has left.
func onDelete(old []*pool, current *pool, desired int) {
	for _, p := range old {
		p.size = min(p.size, len(p.live))
	}
	shrink(append(slices.Clone(old), current), desired)
	current.size = max(current.size, desired-sum(old, (*pool).footprint))
}

// holdRollout only follows the deployment's size. pools are oldest first.
func holdRollout(pools []*pool, l limits) {
	if len(pools) == 0 {
		return
	}
	ceiling := l.desired
	if inUse := sum(pools, func(p *pool) int { return min(p.size, 1) }); inUse > 1 && l.desired > 0 {
		ceiling += l.surge
	}
	shrink(pools, ceiling)
	pools[len(pools)-1].size += max(l.desired-sum(pools, size), 0)
}

// shrink brings pools down to a total: marked machines first, then what is not available, then the oldest.
func shrink(pools []*pool, total int) {
	dropMarked(pools, sum(pools, size)-total)
	excess := sum(pools, size) - total
	for _, evenAvailable := range []bool{false, true} {
		for _, p := range pools {
			for ; excess > 0 && p.size > 0 && (evenAvailable || !p.next().available); excess-- {
				p.size--
			}
		}
	}
}

// dropMarked takes a cut in size from the pools with the machines that were marked
// for it. An autoscaler marks the node it has emptied, and then lowers the size.
func dropMarked(pools []*pool, excess int) {
	for _, p := range pools {
		for ; excess > 0 && p.next().marked; excess-- {
			p.size--
		}
	}
}
