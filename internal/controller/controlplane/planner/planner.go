package planner

import (
	"cmp"
	"fmt"
	"slices"
)

var allLost = Step{Verb: Stall, Why: "the cluster has lost its last control-plane machine, and a new one would start an empty cluster; " +
	"delete the Cluster and create it again, then restore your backup"}

// Next returns the step to take.
func Next(s State) Step {
	if !s.Initialized {
		return initialize(s)
	}
	if len(s.Machines) == 0 {
		return allLost
	}
	// A phase that cannot act gives way to later ones, which may remove its obstacle.
	step := Step{Verb: Rest}
	for _, phase := range []func(State) Step{seeOff, removeStranger, replaceDown, resize} {
		switch next := phase(s); {
		case next.Verb != Rest && next.Verb != Wait:
			return next
		case step.Verb == Rest:
			step = next
		}
	}
	return step
}

func waitf(format string, args ...any) Step {
	return Step{Verb: Wait, Why: fmt.Sprintf(format, args...)}
}

func irreplaceable(m Machine, bar string) Step {
	step := waitf("Machine %s cannot be replaced: %s", m.Name, bar)
	step.Troubled = m.Broken
	return step
}

// initialize gets a first machine up. Until then there is no data to protect.
func initialize(s State) Step {
	if len(s.Machines) == 0 {
		return Step{Verb: Create, Zone: emptiestZone(s), Why: "creating the first machine"}
	}
	first := s.Machines[0]
	switch {
	case len(s.Machines) > 1:
		return waitf("waiting for the cluster's API to answer")
	case first.Stage == Draining || first.Stage == Held:
		return Step{Verb: Release, Machine: first.Name, Why: "deleting Machine " + first.Name}
	case first.Stage == Released:
		return waitf("waiting for Machine %s to be deleted", first.Name)
	case first.repairable() || (first.Outdated && !first.Booting):
		return Step{Verb: Retire, Machine: first.Name, Why: "replacing Machine " + first.Name + ", which never started the cluster"}
	case first.Broken:
		return irreplaceable(first, first.RepairBar)
	}
	return waitf("waiting for Machine %s to start the cluster", first.Name)
}

// seeOff takes deleted machines out of etcd, and only then lets their instances end.
func seeOff(s State) Step {
	step := Step{Verb: Rest}
	leaving := s.machines(func(m Machine) bool { return !staying(m) })
	slices.SortStableFunc(leaving, func(a, b Machine) int { return first(!s.votes(a), !s.votes(b)) })
	for _, m := range leaving {
		next := seeOffOne(s, m)
		if next.Verb != Wait {
			return next
		}
		step = next
	}
	return step
}

func seeOffOne(s State, m Machine) Step {
	member := s.Etcd.MemberOn(m.Name)
	release := Step{Verb: Release, Machine: m.Name, Why: "deleting Machine " + m.Name}
	bar := s.leaveBar(m)
	switch {
	case m.Stage == Draining && !m.Lost:
		return waitf("waiting for Machine %s to drain", m.Name)
	case m.Stage == Released && (member == nil || bar != ""):
		return waitf("waiting for Machine %s to be deleted", m.Name)
	case bar != "" && m.Lost:
		return release // holding it saves nothing, and its member is removed later as a stranger
	case bar != "":
		return waitf("Machine %s cannot leave yet: %s", m.Name, bar)
	case member == nil:
		return release
	case member.Leader && member.Healthy:
		return Step{Verb: MoveLeader, Member: successor(s, m), Why: "moving etcd's leader off Machine " + m.Name}
	}
	return Step{Verb: RemoveMember, Member: member.ID, Why: "removing the etcd member of Machine " + m.Name}
}

// removeStranger removes a member whose machine went without us. One that answers is somebody's, and is left.
func removeStranger(s State) Step {
	unidentified := slices.ContainsFunc(s.Machines, func(m Machine) bool { return m.Booting && s.Etcd.MemberOn(m.Name) == nil })
	for _, member := range s.Etcd.Members {
		if member.Machine == "" && !member.Healthy && !unidentified && s.Etcd.HasQuorum() {
			return Step{Verb: RemoveMember, Member: member.ID, Why: fmt.Sprintf("removing etcd member %x, which has no machine", member.ID)}
		}
	}
	return Step{Verb: Rest}
}

// replaceDown retires a machine that does not work, and will not. Nothing can join before it has left.
func replaceDown(s State) Step {
	step := Step{Verb: Rest}
	for _, m := range s.machines(staying) {
		hopeless := m.Outdated && (m.Ailing || (!m.HasNode && !m.Booting))
		if !hopeless && (!m.Broken || (s.votes(m) && m.HasNode)) {
			continue
		}
		bar := s.leaveBar(m)
		if !hopeless {
			bar = cmp.Or(m.RepairBar, bar)
		}
		switch {
		case bar != "" && !slices.ContainsFunc(s.Machines, func(m Machine) bool { return !m.Lost }) && !s.Etcd.External:
			return allLost
		case bar != "":
			step = irreplaceable(m, bar)
		case !s.busy():
			return Step{Verb: Retire, Machine: m.Name, Why: "replacing Machine " + m.Name + ", which does not work"}
		}
	}
	return step
}

// busy reports whether a machine is on its way out. One that is Held is not: it waits for others to change.
func (s State) busy() bool {
	return slices.ContainsFunc(s.Machines, func(m Machine) bool { return m.Stage == Draining || m.Stage == Released })
}

// resize adds and retires machines that work, to reach the wanted number and settings.
func resize(s State) Step {
	kept := s.machines(staying)
	unwanted := slices.ContainsFunc(kept, Machine.unwanted)
	// Below three, there is no member to spare.
	surge := s.Surge || s.Replicas < 3
	switch {
	case s.busy():
		return Step{Verb: Rest}
	case len(kept) < s.Replicas, len(kept) == s.Replicas && unwanted && surge:
		return grow(s, kept)
	case len(kept) > s.Replicas, unwanted:
		return shrink(s)
	}
	if i := slices.IndexFunc(kept, func(m Machine) bool { return m.Broken }); i >= 0 {
		return irreplaceable(kept[i], kept[i].RepairBar)
	}
	return Step{Verb: Rest}
}

func grow(s State, kept []Machine) Step {
	if bar := s.changeBar(""); bar != "" {
		return waitf("waiting to add a machine: %s", bar)
	}
	step := Step{Verb: Create, Zone: emptiestZone(s), Why: "adding a machine"}
	if i := slices.IndexFunc(kept, Machine.repairable); i >= 0 && len(kept) == s.Replicas {
		step.Machine = kept[i].Name
	}
	return step
}

func shrink(s State) Step {
	m := nextToLeave(s)
	bar := s.leaveBar(m)
	// A machine that is down may go while others are too, or two of them would wait for each other.
	if s.votes(m) || slices.ContainsFunc(s.Machines, s.joining) {
		bar = cmp.Or(s.changeBar(m.Name), bar)
	}
	if bar != "" {
		return waitf("waiting to remove Machine %s: %s", m.Name, bar)
	}
	return Step{Verb: Retire, Machine: m.Name, Why: "removing Machine " + m.Name}
}
