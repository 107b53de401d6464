package scaling

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// Pace is how far a roll may take a group above its size, and how far below.
type Pace struct{ Surge, Unavailable int }

// PaceOf turns counts or percentages of size into a pace. Surge rounds up and unavailability down.
// Nil means a surge of one, and no unavailability unless there is no surge.
func PaceOf(size int, surge, unavailable *intstr.IntOrString) (Pace, error) {
	up, err := intstr.GetScaledValueFromIntOrPercent(cmp.Or(surge, new(intstr.FromInt32(1))), size, true)
	if err != nil || up < 0 {
		return Pace{}, fmt.Errorf("maxSurge is %q; use a count such as 1, or a percentage such as 25%%", surge)
	}
	down, err := intstr.GetScaledValueFromIntOrPercent(cmp.Or(unavailable, new(intstr.FromInt32(0))), size, false)
	if err != nil || down < 0 {
		return Pace{}, fmt.Errorf("maxUnavailable is %q; use a count such as 1, or a percentage such as 25%%", unavailable)
	}
	if up == 0 && down == 0 {
		down = 1 // or nothing could ever move
	}
	return Pace{Surge: up, Unavailable: down}, nil
}

// Move is what can be done to a group now.
type Move struct {
	// Discard holds outdated warm instances, to terminate at once.
	Discard []Member
	// Detach holds instances to take out of the group and leave running, which makes the group launch their replacements.
	// That is how a roll surges without touching the group's size, which an autoscaler may own.
	Detach []Member
	// Retire holds instances to drain and then terminate, those already draining included.
	Retire []Member
	// Left counts the instances that are still to go, those above included. The roll is over when there are none.
	Left int
}

// Roll returns the next move in replacing the outdated members of a group whose desired size is size.
// The caller must know the state of the Nodes: a member that is not Ready is among the first to go.
func Roll(size int, members []Member, pace Pace) Move {
	var move Move
	var old []Member
	// spare is how many may go. Old members that do not serve count here, and go first, so that they cannot block a roll.
	spare, detached := -max(size-pace.Unavailable, 0), 0
	for _, m := range members {
		if m.Place == Detached {
			detached++
		}
		switch {
		case m.Place == Leaving || m.Place == Standby:
		case m.Place == Warm && m.Outdated:
			move.Discard = append(move.Discard, m)
		case m.Draining:
			move.Retire = append(move.Retire, m)
		case m.Outdated:
			old = append(old, m)
			spare++
		case m.Serves():
			spare++
		}
	}
	move.Left = len(move.Discard) + len(move.Retire) + len(old)
	if len(move.Discard) > 0 {
		return move // a replacement would come out of the warm pool, as outdated as what it replaces
	}
	slices.SortFunc(old, firstToGo)
	going := min(max(spare, 0), len(old))
	move.Retire = append(move.Retire, old[:going]...)
	for _, m := range old[going:] {
		if m.Place == InService && detached+len(move.Detach) < min(pace.Surge, size) {
			move.Detach = append(move.Detach, m)
		}
	}
	return move
}

// Surplus picks the members to retire so that size of them are left in the group, spread over its zones.
func Surplus(size int, members []Member) []Member {
	staying := slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return !m.Counts() })
	perZone := map[string]int{}
	for _, m := range staying {
		perZone[m.Zone]++
	}
	var surplus []Member
	for len(staying) > max(size, 0) {
		next := slices.MinFunc(staying, func(a, b Member) int {
			return cmp.Or(prefer(a.Draining, b.Draining), prefer(!a.Ready, !b.Ready), prefer(a.Outdated, b.Outdated),
				cmp.Compare(perZone[b.Zone], perZone[a.Zone]), cmp.Compare(a.ID, b.ID))
		})
		surplus, staying = append(surplus, next), slices.DeleteFunc(staying, func(m Member) bool { return m.ID == next.ID })
		perZone[next.Zone]--
	}
	return surplus
}

func firstToGo(a, b Member) int {
	return cmp.Or(prefer(!a.Serves(), !b.Serves()), prefer(a.Place == Detached, b.Place == Detached), cmp.Compare(a.ID, b.ID))
}

// prefer sorts true first.
func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
