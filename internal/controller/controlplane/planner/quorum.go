package planner

import (
	"fmt"
	"slices"
	"strings"
)

// Votes counts the voting members, and those of them that are healthy.
func (e Etcd) Votes() (healthy, voters int) {
	for _, member := range e.Members {
		if !member.Learner {
			voters++
			if member.Healthy {
				healthy++
			}
		}
	}
	return healthy, voters
}

// HasQuorum reports whether etcd is known to be able to take writes.
func (e Etcd) HasQuorum() bool { return e.Unknown == "" && majority(e.Votes()) }

func majority(healthy, voters int) bool { return healthy > voters/2 }

// votes reports whether the machine counts toward the cluster's survival.
func (s State) votes(m Machine) bool {
	if s.Etcd.External {
		return m.HasNode && m.Unwell == ""
	}
	member := s.Etcd.MemberOn(m.Name)
	return member != nil && member.Healthy && !member.Learner
}

// joining reports whether the machine may be about to change etcd's membership by itself.
func (s State) joining(m Machine) bool {
	if s.Etcd.External {
		return m.Booting && !m.HasNode
	}
	member := s.Etcd.MemberOn(m.Name)
	return m.Booting && (member == nil || member.Learner)
}

// quorumBar says why etcd cannot spare the machine's member, and is empty if it can.
func (s State) quorumBar(m Machine) string {
	if s.Etcd.External {
		return ""
	}
	if s.Etcd.Unknown != "" {
		return "etcd cannot be asked: " + s.Etcd.Unknown
	}
	healthy, voters := s.Etcd.Votes()
	switch {
	case !majority(healthy, voters):
		return fmt.Sprintf("etcd has no quorum: %d of %d members are healthy", healthy, voters)
	case s.votes(m) && !majority(healthy-1, voters-1):
		return fmt.Sprintf("etcd would lose its quorum: %d of the %d other members are healthy", healthy-1, voters-1)
	case s.joining(m) && !majority(healthy, voters+1):
		// It could become a voter between our last look and the end of its instance.
		return "it may be joining etcd, which could not outlive losing it half way"
	}
	return ""
}

// leaveBar says why the machine cannot leave now, and is empty if it can.
func (s State) leaveBar(m Machine) string {
	if bar := s.quorumBar(m); bar != "" {
		return bar
	}
	others := s.machines(func(other Machine) bool { return other.Name != m.Name })
	if !m.Lost && !slices.ContainsFunc(others, func(other Machine) bool { return other.Unwell == "" && other.Stage != Released }) {
		return "no other machine serves the API"
	}
	// etcd admits nobody while a voter is down, so a member that is down never waits for a join.
	for _, other := range others {
		switch {
		case !s.votes(m):
		case other.Stage == Released && !other.Lost:
			// Its instance could yet join, and then end.
			return "Machine " + other.Name + " is still being deleted"
		case s.joining(other):
			return "Machine " + other.Name + " is still joining"
		}
	}
	return ""
}

// changeBar says why the control plane is not steady enough for a change that could as well
// wait, and is empty if it is. The machine named leaving is not judged.
func (s State) changeBar(leaving string) string {
	if !s.Etcd.External && s.Etcd.Unknown != "" {
		return "etcd cannot be asked: " + s.Etcd.Unknown
	}
	if len(s.Etcd.Alarms) > 0 {
		return "etcd has raised an alarm (" + strings.Join(s.Etcd.Alarms, ", ") + "); mend its cause, then run etcdctl alarm disarm"
	}
	for _, m := range s.Machines {
		if flaw := s.flaw(m); flaw != "" && m.Name != leaving {
			return "Machine " + m.Name + " " + flaw
		}
	}
	if stranger := s.Etcd.MemberOn(""); stranger != nil {
		return fmt.Sprintf("etcd member %x (%q) is on none of the machines; stop it, or remove it with etcdctl", stranger.ID, stranger.Name)
	}
	return ""
}

func (s State) flaw(m Machine) string {
	member := s.Etcd.MemberOn(m.Name)
	switch {
	case !m.HasNode:
		return "has not joined"
	case m.Unwell != "" && !m.Broken && staying(m):
		return "is not healthy: " + m.Unwell
	case s.Etcd.External:
		return ""
	case member == nil:
		return "has no etcd member"
	case member.Learner:
		return "has an etcd member that is still catching up"
	case !member.Healthy:
		return "has an etcd member that is not healthy"
	}
	return ""
}
