package planner

import (
	"cmp"
	"slices"
)

// first orders what has a quality before what lacks it.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func (s State) inZone(zone string, match func(Machine) bool) int {
	return len(s.machines(func(m Machine) bool { return m.Zone == zone && staying(m) && match(m) }))
}

func anyMachine(Machine) bool { return true }

// emptiestZone looks first at the machines that will outlast a rollout, so that they end up spread.
func emptiestZone(s State) string {
	if len(s.Zones) == 0 {
		return ""
	}
	lasting := func(m Machine) bool { return !m.unwanted() }
	return slices.MinFunc(s.Zones, func(a, b string) int {
		return cmp.Or(cmp.Compare(s.inZone(a, lasting), s.inZone(b, lasting)), cmp.Compare(s.inZone(a, anyMachine), s.inZone(b, anyMachine)))
	})
}

// nextToLeave picks the machine that is least missed, and among equals the oldest.
func nextToLeave(s State) Machine {
	return slices.MinFunc(s.machines(staying), func(a, b Machine) int {
		return cmp.Or(
			first(a.repairable() && a.Unwell != "", b.repairable() && b.Unwell != ""),
			first(a.repairable(), b.repairable()),
			first(a.Marked, b.Marked),
			first(a.Outdated, b.Outdated),
			first(s.flaw(a) != "", s.flaw(b) != ""),
			first(!slices.Contains(s.Zones, a.Zone), !slices.Contains(s.Zones, b.Zone)),
			cmp.Compare(s.inZone(b.Zone, anyMachine), s.inZone(a.Zone, anyMachine)),
		)
	})
}

// successor picks the next leader: the member that will stay longest, so that a rollout holds few elections.
// The caller has made sure that there is another voter.
func successor(s State, leaving Machine) uint64 {
	var candidates []Member
	for _, member := range s.Etcd.Members {
		if member.Healthy && !member.Learner && member.Machine != leaving.Name {
			candidates = append(candidates, member)
		}
	}
	rank := func(member Member) int {
		i := slices.IndexFunc(s.Machines, func(m Machine) bool { return m.Name == member.Machine && staying(m) })
		if i >= 0 && !s.Machines[i].unwanted() {
			return i + len(s.Machines)
		}
		return i
	}
	return slices.MaxFunc(candidates, func(a, b Member) int { return cmp.Compare(rank(a), rank(b)) }).ID
}
