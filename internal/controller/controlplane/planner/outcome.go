package planner

import (
	"fmt"
	"slices"
)

// Outcome returns the machines that are left once every step has been taken and has gone well.
// Those that do not exist yet are named prefix-1, prefix-2 and so on.
func Outcome(s State, prefix string) []Machine {
	s.Initialized, s.Etcd = true, Etcd{External: true}
	s.Machines = s.machines(staying)
	for i := range s.Machines {
		m := &s.Machines[i]
		m.HasNode, m.Booting, m.Ailing, m.Unwell = true, false, false, ""
	}
	for created := 0; ; {
		step := Step{Verb: Create, Zone: emptiestZone(s)}
		if len(s.Machines) > 0 {
			step = Next(s)
		}
		switch step.Verb {
		case Create:
			created++
			s.Machines = append(s.Machines, Machine{Name: fmt.Sprintf("%s-%d", prefix, created), Zone: step.Zone, HasNode: true})
		case Retire:
			s.Machines = slices.DeleteFunc(s.Machines, func(m Machine) bool { return m.Name == step.Machine })
		default:
			return s.Machines
		}
	}
}
