// Package planner decides the next step of a control plane from what it looks like now.
// It has no memory, clock or client, so a restart between any two steps changes nothing.
package planner

import "slices"

// State is a control plane as it is wanted, and as it is.
type State struct {
	Replicas int
	// Surge says that a replacement joins before the machine that it replaces leaves.
	Surge bool
	// Initialized says that the cluster's API has answered, now or in the past.
	Initialized bool
	Zones       []string
	// Machines are in order of age, oldest first.
	Machines []Machine
	Etcd     Etcd
}

// Machine is one control-plane machine.
type Machine struct {
	Name, Zone string
	HasNode    bool
	// Booting says that its instance started so recently that it may yet join.
	Booting bool
	// Unwell says what is wrong with its control-plane components, and is empty if nothing is.
	Unwell string
	// Ailing says that it has been unwell for too long to blame a passing fault.
	Ailing bool

	Outdated bool
	// Marked says that the user wants it to be the next to go.
	Marked bool
	// Broken says that it failed a health check, or is Lost.
	Broken bool
	// Lost says that its instance is gone for good.
	Lost bool
	// RepairBar says why it may not be replaced for being Broken, and is empty if it may.
	RepairBar string

	Stage Stage
}

// Stage is how far a machine is on its way out.
type Stage int

const (
	// Staying is a machine that is not being deleted.
	Staying Stage = iota
	// Draining is a deleted machine whose pods, or other hooks, are not done.
	Draining
	// Held is a deleted machine that waits only for Release.
	Held
	// Released is a deleted machine whose instance may end at any moment.
	Released
)

// Etcd is what etcd says of itself.
type Etcd struct {
	// External says that etcd does not run on the machines, and is not ours to manage.
	External bool
	// Unknown says why etcd could not be asked, and is empty if it answered.
	Unknown string
	Members []Member
	Alarms  []string
}

// Member is one etcd member.
type Member struct {
	ID   uint64
	Name string
	// Machine is the machine that it runs on, or empty if it is on none.
	Machine                  string
	Healthy, Learner, Leader bool
}

// Verb is a kind of step.
type Verb string

// The steps.
const (
	Rest Verb = "rest"
	// Wait is for something that should come by itself.
	Wait Verb = "wait"
	// Stall is for something that only a person can mend.
	Stall  Verb = "stall"
	Create Verb = "create"
	// Retire deletes a Machine. Its instance stays until Release.
	Retire       Verb = "retire"
	MoveLeader   Verb = "move leader"
	RemoveMember Verb = "remove member"
	Release      Verb = "release"
)

// Step is the one thing to do next.
type Step struct {
	Verb Verb
	// Machine is the one to Retire or Release. For Create it is the broken one being replaced, if any.
	Machine string
	// Zone is where to Create.
	Zone string
	// Member is the one to remove, or to hand the lead to.
	Member uint64
	// Why explains the step to the user.
	Why string
	// Troubled marks a Wait that leaves a broken machine in place, which may never end without a person.
	Troubled bool
}

// MemberOn returns the member that runs on a machine, or nil.
func (e Etcd) MemberOn(machine string) *Member {
	if i := slices.IndexFunc(e.Members, func(m Member) bool { return m.Machine == machine }); i >= 0 {
		return &e.Members[i]
	}
	return nil
}

func (s State) machines(match func(Machine) bool) []Machine {
	return slices.DeleteFunc(slices.Clone(s.Machines), func(m Machine) bool { return !match(m) })
}

func staying(m Machine) bool { return m.Stage == Staying }

func (m Machine) repairable() bool { return m.Broken && m.RepairBar == "" }

func (m Machine) unwanted() bool { return m.Outdated || m.repairable() }
