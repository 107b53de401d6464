package planner_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/bulkhead/bulkhead/internal/controller/controlplane/planner"
)

// model is a cluster that knows the truth about itself, and shares no arithmetic with the planner.
type model struct {
	random   *rand.Rand
	replicas int
	surge    bool
	// settings counts edits. A machine made from a multiple of badEvery never joins.
	settings, previous int
	servers            []*server
	members            []*server // a member outlives its server if nobody removes it
	leader             *server
	blind              bool
	made               int
	history            []string
}

const badEvery = 5

type server struct {
	id                        uint64
	name, zone                string
	settings                  int
	launched, node, old       bool
	learner, everJoined       bool
	down, lost, sick, flagged bool
	marked, gone              bool
	stage                     planner.Stage
}

var zones = []string{"a", "b", "c"}

func newModel(seed uint64) *model {
	m := &model{random: rand.New(rand.NewPCG(seed, 0)), surge: true, settings: 1, previous: 1}
	m.replicas = m.oddCount()
	for i := range m.replicas {
		s := m.add(zones[i%len(zones)])
		s.launched, s.node, s.old, s.everJoined = true, true, true, true
		m.members = append(m.members, s)
	}
	m.leader = m.members[0]
	return m
}

func (m *model) oddCount() int { return 1 + 2*m.random.IntN(3) }

func (m *model) add(zone string) *server {
	m.made++
	s := &server{id: uint64(m.made), name: fmt.Sprint("m", m.made), zone: zone, settings: m.settings}
	m.servers = append(m.servers, s)
	return s
}

func (m *model) logf(format string, args ...any) {
	m.history = append(m.history, fmt.Sprintf(format, args...))
}

func (m *model) isMember(s *server) bool { return slices.Contains(m.members, s) }

func (m *model) quorate() bool {
	margin := 0
	for _, s := range m.members {
		switch {
		case s.learner:
		case s.down:
			margin--
		default:
			margin++
		}
	}
	return margin > 0
}

// outlives reports whether etcd would stand the loss of victim, besides that of every server that is already doomed.
func (m *model) outlives(victim *server) bool {
	margin := 0
	for _, s := range m.members {
		switch {
		case s.learner && s.stage != planner.Released:
		case s.down || s == victim || s.stage == planner.Released:
			margin--
		default:
			margin++
		}
	}
	for _, s := range m.servers {
		if s.stage == planner.Released && s.launched && !s.everJoined {
			margin--
		}
	}
	return margin > 0
}

func (m *model) state() planner.State {
	state := planner.State{Replicas: m.replicas, Surge: m.surge, Initialized: true, Zones: zones}
	for _, s := range m.servers {
		machine := planner.Machine{
			Name: s.name, Zone: s.zone, HasNode: s.node, Booting: s.launched && !s.old && !s.lost,
			Outdated: s.settings != m.settings, Marked: s.marked, Broken: s.flagged || s.lost, Lost: s.lost, Stage: s.stage,
		}
		if !m.serves(s) || m.blind {
			machine.Unwell = "not ready"
		}
		state.Machines = append(state.Machines, machine)
	}
	if m.blind {
		state.Etcd.Unknown = "no answer"
		return state
	}
	for _, s := range m.members {
		member := planner.Member{ID: s.id, Name: s.name, Learner: s.learner, Leader: s == m.leader, Healthy: !s.down && !s.learner && m.quorate()}
		if !s.gone {
			member.Machine = s.name
		}
		state.Etcd.Members = append(state.Etcd.Members, member)
	}
	return state
}

func (m *model) serves(s *server) bool {
	return s.node && !s.down && !s.sick && m.isMember(s) && !s.learner
}

func (m *model) find(match func(*server) bool) *server {
	all := slices.Concat(m.servers, m.members)
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i]
	}
	return nil
}

// take carries out a step, and returns the rule that it broke.
func (m *model) take(step planner.Step) error {
	named := m.find(func(s *server) bool { return s.name == step.Machine })
	member := m.find(func(s *server) bool { return s.id == step.Member })
	catchingUp := m.find(func(s *server) bool {
		return s.learner && m.isMember(s) && !s.down && !s.flagged && s.stage != planner.Released
	})
	if step.Verb != planner.Wait && step.Verb != planner.Rest {
		m.logf("planner: %s", step.Why)
	}
	switch step.Verb {
	case planner.Create:
		if s := m.find(func(s *server) bool { return !m.isMember(s) || s.learner || s.down }); s != nil {
			return fmt.Errorf("added a machine while %s was not a working member", s.name)
		}
		m.add(step.Zone)
	case planner.Retire:
		named.stage = planner.Draining
	case planner.MoveLeader:
		if member.down || member.learner || member == m.leader {
			return errors.New("handed the lead to a member that cannot take it")
		}
		m.leader = member
	case planner.RemoveMember:
		switch {
		case member == m.leader:
			return errors.New("removed the leader")
		case catchingUp != nil && !member.down && !member.learner:
			return fmt.Errorf("removed a working member before %s had caught up", catchingUp.name)
		}
		m.members = slices.DeleteFunc(m.members, func(s *server) bool { return s == member })
	case planner.Release:
		if m.isMember(named) && !named.lost {
			return errors.New("let an instance end before its member was removed")
		}
		named.stage = planner.Released
	case planner.Stall:
		return errors.New("stalled")
	}
	return nil
}

// events lists what can happen next without anyone's help.
func (m *model) events() (events []func()) {
	on := func(possible bool, s *server, what string, happen func()) {
		if possible {
			events = append(events, func() { m.logf("%s %s", s.name, what); happen(); m.elect() })
		}
	}
	admits := !slices.ContainsFunc(m.members, func(s *server) bool { return s.down || s.learner })
	for _, s := range m.servers {
		boots := s.launched && !s.down && !s.old && s.settings%badEvery != 0
		joins := boots && !s.everJoined && admits
		promoted := boots && s.learner && m.isMember(s) && m.quorate()
		on(!s.launched && s.stage == planner.Staying, s, "launches", func() { s.launched = true })
		on(boots && !s.node, s, "registers its node", func() { s.node = true })
		on(joins, s, "becomes a learner", func() { s.learner, s.everJoined, m.members = true, true, append(m.members, s) })
		on(promoted, s, "becomes a voter", func() { s.learner = false })
		on(s.launched && !s.old && !joins && !promoted && (s.node || !boots), s, "outgrows its grace", func() { s.old = true })
		on(s.old && !s.flagged && !m.serves(s) && s.stage == planner.Staying, s, "fails its health check", func() { s.flagged = true })
		on(s.stage == planner.Draining, s, "is drained", func() { s.stage = planner.Held })
		on(s.stage == planner.Released, s, "ends", func() { m.end(s) })
	}
	return events
}

func (m *model) end(s *server) {
	s.down, s.gone = true, true
	m.servers = slices.DeleteFunc(m.servers, func(other *server) bool { return other == s })
}

func (m *model) elect() {
	if i := slices.IndexFunc(m.members, func(s *server) bool { return !s.down && !s.learner }); m.leader.down && i >= 0 {
		m.leader = m.members[i]
	}
}

// disturb does what users and clouds do. It spares etcd's quorum, so that any loss of it is the planner's.
func (m *model) disturb() {
	s := m.servers[m.random.IntN(len(m.servers))]
	expendable := s.launched && m.outlives(s) &&
		m.find(func(other *server) bool { return other != s && m.serves(other) && other.stage != planner.Released }) != nil
	options := []struct {
		what     string
		possible bool
		happen   func()
	}{
		{"edit", true, func() { m.previous, m.settings = m.settings, max(m.settings, m.previous)+1 }},
		{"revert", true, func() { m.previous, m.settings = m.settings, m.previous }},
		{"scale", true, func() { m.replicas = m.oddCount() }},
		{"change maxSurge", true, func() { m.surge = !m.surge }},
		{"cut or mend the network", true, func() { m.blind = !m.blind }},
		{"mark " + s.name, true, func() { s.marked = true }},
		{"delete " + s.name, s.stage == planner.Staying, func() { s.stage = planner.Draining }},
		{"flag " + s.name, s.node, func() { s.flagged = true }},
		{"sicken " + s.name, expendable, func() { s.sick = true }},
		{"halt " + s.name, expendable, func() { s.down = true }},
		{"terminate " + s.name, expendable, func() { s.down, s.lost = true, true }},
		{"remove the finalizer of " + s.name, expendable, func() { m.end(s) }},
		{"revive " + s.name, s.down && !s.lost && s.old, func() { s.down = false }},
	}
	if option := options[m.random.IntN(len(options))]; option.possible {
		option.happen()
		m.elect()
		m.logf("user: %s (replicas %d, settings %d, surge %t, blind %t)", option.what, m.replicas, m.settings, m.surge, m.blind)
	}
}
