package planner_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/controller/controlplane/planner"
)

var seeds = flag.Uint64("seeds", 2000, "how many random histories to run")

var errQuorumLost = errors.New("etcd lost its quorum")

type decider func(planner.State) planner.Step

// tick lets the planner or the world move, in any order.
func (m *model) tick(next decider) (err error) {
	if events := m.events(); len(events) > 0 && m.random.IntN(2) == 0 {
		events[m.random.IntN(len(events))]()
	} else {
		err = m.take(next(m.state()))
	}
	if !m.quorate() {
		return errQuorumLost
	}
	return err
}

// run disturbs a healthy cluster for a while, and then leaves it in peace with settings that work.
func (m *model) run(next decider) error {
	for range 200 {
		if m.random.IntN(6) == 0 {
			m.disturb()
		}
		if err := m.tick(next); err != nil {
			return err
		}
	}
	m.blind = false
	if m.settings%badEvery == 0 {
		m.settings++
	}
	m.logf("peace (replicas %d, settings %d, surge %t)", m.replicas, m.settings, m.surge)
	for range 2000 {
		if step := next(m.state()); len(m.events()) == 0 && (step.Verb == planner.Rest || step.Verb == planner.Wait) {
			return m.settled(step)
		}
		if err := m.tick(next); err != nil {
			return err
		}
	}
	return errors.New("it never came to rest")
}

func (m *model) settled(last planner.Step) error {
	unfit := slices.ContainsFunc(m.servers, func(s *server) bool {
		return !m.serves(s) || s.flagged || s.settings != m.settings || s.stage != planner.Staying
	})
	if last.Verb != planner.Rest || unfit || len(m.servers) != m.replicas || len(m.members) != m.replicas {
		return fmt.Errorf("it stopped short at %q: %+v", last.Why, m.state())
	}
	return nil
}

// Failure kind 17: etcd quorum lost.
func TestNoStepCostsQuorumAndEveryHistorySettles(t *testing.T) {
	taken := map[planner.Verb]int{}
	counting := func(s planner.State) planner.Step {
		step := planner.Next(s)
		taken[step.Verb]++
		return step
	}
	for seed := range *seeds {
		m := newModel(seed)
		if err := m.run(counting); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, strings.Join(m.history[max(0, len(m.history)-40):], "\n"))
		}
	}
	for _, verb := range []planner.Verb{planner.Create, planner.Retire, planner.MoveLeader, planner.RemoveMember, planner.Release} {
		if taken[verb] == 0 {
			t.Errorf("no history made the planner %s", verb)
		}
	}
	t.Logf("steps taken: %v", taken)
}

// The histories above prove something only if they catch a planner without its guard.
func TestHistoriesCatchAPlannerThatIgnoresEtcdsHealth(t *testing.T) {
	trusting := func(s planner.State) planner.Step {
		careful := planner.Next(s)
		for i, member := range s.Etcd.Members {
			s.Etcd.Members[i].Healthy = !member.Learner
		}
		if step := planner.Next(s); step.Verb == planner.RemoveMember {
			return step
		}
		return careful
	}
	for seed := range uint64(2000) {
		if errors.Is(newModel(seed).run(trusting), errQuorumLost) {
			return
		}
	}
	t.Error("no history lost its quorum")
}
