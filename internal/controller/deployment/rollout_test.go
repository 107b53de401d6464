package deployment

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// poolOf reads machines as a for available, u for unavailable, m for marked and l for leaving.
func poolOf(size int, machines string) *pool {
	p := &pool{size: size}
	for _, machine := range machines {
		if machine == 'l' {
			p.leaving++
		} else {
			p.live = append(p.live, member{available: machine != 'u', marked: machine == 'm'})
		}
	}
	return p
}

func TestOneStepOfARollout(t *testing.T) {
	roll := func(l limits) func([]*pool) {
		return func(pools []*pool) { rollingUpdate(pools[:len(pools)-1], pools[len(pools)-1], l) }
	}
	waitForDeletes := func(desired int) func([]*pool) {
		return func(pools []*pool) { onDelete(pools[:len(pools)-1], pools[len(pools)-1], desired) }
	}
	hold := func(l limits) func([]*pool) { return func(pools []*pool) { holdRollout(pools, l) } }
	surge := limits{desired: 3, surge: 1}
	for _, c := range []struct {
		promise string
		step    func([]*pool)
		pools   []*pool
		want    []int
	}{
		{"a first set gets its whole size at once", roll(surge), []*pool{poolOf(0, "")}, []int{3}},
		{"a surge comes before any loss", roll(surge), []*pool{poolOf(3, "aaa"), poolOf(0, "")}, []int{3, 1}},
		{"an old machine goes once a new one is available", roll(surge), []*pool{poolOf(3, "aaa"), poolOf(1, "a")}, []int{2, 1}},
		{"a draining machine still takes up room", roll(surge), []*pool{poolOf(2, "laa"), poolOf(1, "a")}, []int{2, 1}},
		{"a set that has yet to shrink may still be growing", roll(surge), []*pool{{size: 2, live: poolOf(2, "aa").live, resizing: true}, poolOf(1, "a")}, []int{2, 1}},
		{"a bad template does not take over an ailing group", roll(surge), []*pool{poolOf(3, "uua"), poolOf(1, "u")}, []int{3, 1}},
		{"a fix replaces the bad machine first", roll(surge), []*pool{poolOf(3, "aaa"), poolOf(1, "u"), poolOf(0, "")}, []int{3, 0, 0}},
		{"without a surge, a machine goes first", roll(limits{desired: 3, unavailable: 1}), []*pool{poolOf(3, "aaa"), poolOf(0, "")}, []int{2, 0}},
		{"zero is a size", roll(limits{surge: 1}), []*pool{poolOf(2, "aa"), poolOf(1, "u")}, []int{0, 0}},
		{"an autoscaler's cut takes the machine it marked", roll(limits{desired: 2, surge: 1}), []*pool{poolOf(2, "aa"), poolOf(2, "um")}, []int{1, 2}},
		{"a marked machine of the new set goes before the old ones", roll(limits{desired: 2, surge: 1}), []*pool{poolOf(2, "aa"), poolOf(2, "mu")}, []int{2, 1}},
		{"OnDelete replaces nothing by itself", waitForDeletes(2), []*pool{poolOf(2, "aa"), poolOf(0, "")}, []int{2, 0}},
		{"OnDelete waits for a deleted machine to be gone", waitForDeletes(2), []*pool{poolOf(2, "la"), poolOf(0, "")}, []int{1, 0}},
		{"OnDelete then gives its place to the new set", waitForDeletes(2), []*pool{poolOf(1, "a"), poolOf(0, "")}, []int{1, 1}},
		{"OnDelete shrinks old sets first", waitForDeletes(2), []*pool{poolOf(2, "aa"), poolOf(1, "a")}, []int{1, 1}},
		{"a pause keeps a surge that is under way", hold(surge), []*pool{poolOf(3, "aaa"), poolOf(1, "a")}, []int{3, 1}},
		{"a paused deployment still grows", hold(limits{desired: 4, surge: 1}), []*pool{poolOf(2, "aa")}, []int{4}},
		{"a paused deployment still shrinks", hold(limits{desired: 1, surge: 1}), []*pool{poolOf(3, "aaa")}, []int{1}},
		{"a paused deployment shrinks to nothing", hold(limits{surge: 1}), []*pool{poolOf(2, "aa"), poolOf(1, "a")}, []int{0, 0}},
	} {
		c.step(c.pools)
		var got []int
		for _, p := range c.pools {
			got = append(got, p.size)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: sizes = %v, want %v", c.promise, got, c.want)
		}
	}
}

// Unset field: a deployment with no strategy surges by one.
func TestLimitsAlwaysLetARolloutMove(t *testing.T) {
	for _, c := range []struct {
		surge, unavailable string
		want               limits
	}{
		{"", "", limits{10, 1, 0}},
		{"25%", "25%", limits{10, 3, 2}},
		{"0", "5%", limits{10, 0, 1}},
		{"0", "50", limits{10, 0, 10}},
		{"many", "-1", limits{10, 1, 0}},
	} {
		deployment := &clusterv1.MachineDeployment{}
		if c.surge != "" {
			strategy := &deployment.Spec.Rollout.Strategy.RollingUpdate
			strategy.MaxSurge, strategy.MaxUnavailable = new(intstr.Parse(c.surge)), new(intstr.Parse(c.unavailable))
		}
		if got := limitsOf(deployment, 10); got != c.want {
			t.Errorf("surge %q, unavailable %q: limits = %+v, want %+v", c.surge, c.unavailable, got, c.want)
		}
	}
}

// fleet is a deployment whose sets and machines act in any order. The current set is last.
type fleet struct {
	pools  []*pool
	limits limits
}

func (f *fleet) machines() int {
	return sum(f.pools, func(p *pool) int { return len(p.live) + p.leaving })
}

func (f *fleet) plan() { rollingUpdate(f.pools[:len(f.pools)-1], f.pools[len(f.pools)-1], f.limits) }

func (p *pool) converge() {
	p.leaving += len(p.live) - len(p.kept())
	p.live = slices.Clone(p.kept())
	for len(p.live)+p.leaving < p.size {
		p.live = slices.Insert(p.live, 0, member{})
	}
}

// setAvailable changes one machine, and keeps those that are not available in front.
func (p *pool) setAvailable(available bool) {
	if i := slices.Index(p.live, member{available: !available}); i >= 0 {
		p.live = slices.Delete(p.live, i, i+1)
		at := 0
		if available {
			at = len(p.live)
		}
		p.live = slices.Insert(p.live, at, member{available: available})
	}
}

func TestRolloutsKeepTheirBoundsAndFinish(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		l := limits{desired: random.IntN(9), surge: random.IntN(4), unavailable: random.IntN(3)}
		if l.surge == 0 {
			l.unavailable++
		}
		f := &fleet{pools: []*pool{{}}, limits: l}
		for range 300 {
			if problem := f.act(random); problem != "" {
				t.Fatalf("seed %d, %+v: %s", seed, f.limits, problem)
			}
		}
		for range 60 {
			f.plan()
			for _, p := range f.pools {
				p.converge()
				p.leaving = 0
			}
			// Only the newest template is known to work.
			f.pools[len(f.pools)-1].setAvailable(true)
		}
		if current := f.pools[len(f.pools)-1]; current.available() != f.limits.desired || f.machines() != f.limits.desired {
			t.Fatalf("seed %d, %+v: ended with %d machines, of which %d are new and available", seed, f.limits, f.machines(), current.available())
		}
	}
}

func (f *fleet) act(random *rand.Rand) (problem string) {
	i := random.IntN(len(f.pools))
	switch p, roll := f.pools[i], random.IntN(100); {
	case roll < 30:
		available, footprint := sum(f.pools, (*pool).available), sum(f.pools, (*pool).footprint)
		f.plan()
		if now := sum(f.pools, (*pool).footprint); now > max(footprint, f.limits.desired+f.limits.surge) {
			return fmt.Sprintf("a step made room for %d machines, up from %d", now, footprint)
		}
		if now := sum(f.pools, (*pool).available); now < min(available, f.limits.desired-f.limits.unavailable) {
			return fmt.Sprintf("a step left %d machines available, down from %d", now, available)
		}
	case roll < 55:
		p.converge()
	case roll < 75:
		p.setAvailable(true)
	case roll < 88:
		p.leaving = max(p.leaving-1, 0)
	case roll < 92:
		p.setAvailable(false)
	case roll < 94 && len(p.live) > 0: // a user deletes a machine
		p.live, p.leaving = p.live[:len(p.live)-1], p.leaving+1
	case roll < 96: // an edit
		f.pools = append(f.pools, &pool{})
	case roll < 98: // a revert
		f.pools = append(slices.Delete(f.pools, i, i+1), p)
	default:
		f.limits.desired = random.IntN(9)
	}
	return ""
}
