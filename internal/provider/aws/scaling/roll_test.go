package scaling_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/provider/aws/scaling"
)

func ids(members []scaling.Member) (found []string) {
	for _, m := range members {
		found = append(found, m.ID)
	}
	return found
}

func count(members []scaling.Member, match func(scaling.Member) bool) (n int) {
	for _, m := range members {
		if match(m) {
			n++
		}
	}
	return n
}

// Launches, joins and drains finish in a random order, and the planner is asked again after each.
func TestRollEndsWithoutLeavingItsBounds(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		size := random.IntN(7)
		pace, err := scaling.PaceOf(size, new(intstr.FromInt(random.IntN(3))), new(intstr.FromInt(random.IntN(3))))
		if err != nil {
			t.Fatal(err)
		}
		var members []scaling.Member
		for i := range size {
			members = append(members, scaling.Member{ID: fmt.Sprint("old-", i), Place: scaling.InService, Outdated: true, Ready: random.IntN(5) > 0})
		}
		for turn := 0; ; turn++ {
			move, before := scaling.Roll(size, members, pace), count(members, scaling.Member.Serves)
			if move.Left == 0 {
				break
			} else if turn > 2000 {
				t.Fatalf("seed %d: stuck at %+v with pace %+v", seed, members, pace)
			}
			for i, m := range members {
				if slices.Contains(ids(move.Detach), m.ID) {
					members[i].Place = scaling.Detached
				}
				members[i].Draining = slices.Contains(ids(move.Retire), m.ID)
			}
			if serving := count(members, scaling.Member.Serves); serving < min(before, size-pace.Unavailable) {
				t.Fatalf("seed %d: %d of %d serve, with pace %+v", seed, serving, size, pace)
			}
			if i := random.IntN(len(members) + 1); i == len(members) && count(members, scaling.Member.Counts) < size {
				members = append(members, scaling.Member{ID: fmt.Sprint("new-", turn)})
			} else if i < len(members) && members[i].Draining {
				members = slices.Delete(members, i, i+1)
			} else if i < len(members) && !members[i].Outdated {
				members[i].Place, members[i].Ready = scaling.InService, true
			}
			if len(members) > size+pace.Surge {
				t.Fatalf("seed %d: %d instances for a size of %d, with pace %+v", seed, len(members), size, pace)
			}
		}
		if left := count(members, func(m scaling.Member) bool { return m.Outdated }); left > 0 {
			t.Fatalf("seed %d: the roll ended with %d outdated instances", seed, left)
		}
	}
}

func TestRollCountsOnlyServingInstances(t *testing.T) {
	instance := func(id, state string) aws.ScalingInstance { return aws.ScalingInstance{ID: id, State: state} }
	for name, c := range map[string]struct {
		size                    int
		listed, warm            []aws.ScalingInstance
		discard, detach, retire []string
	}{
		"a group at zero does not surge":   {warm: []aws.ScalingInstance{instance("old-warm", "Warmed:Stopped")}, discard: []string{"old-warm"}},
		"an empty group has nothing to do": {},
		"warm instances go before any that serves": {
			size: 1, listed: []aws.ScalingInstance{instance("old", "InService")},
			warm: []aws.ScalingInstance{instance("old-warm", "Warmed:Running")}, discard: []string{"old-warm"},
		},
		"warm, standby and leaving instances replace nobody": {
			size:   1,
			listed: []aws.ScalingInstance{instance("old", "InService"), instance("a", "Standby"), instance("b", "Terminating:Wait")},
			warm:   []aws.ScalingInstance{instance("c", "Warmed:Running")}, detach: []string{"old"},
		},
		"a serving replacement frees its forerunner": {
			size: 1, listed: []aws.ScalingInstance{instance("old", "Detaching"), instance("new", "InService")}, retire: []string{"old"},
		},
	} {
		members := scaling.Members(aws.ScalingGroup{Instances: c.listed}, c.warm, nil, func(i aws.ScalingInstance) bool { return i.ID[0] == 'o' })
		for i := range members {
			members[i].Ready = true
		}
		move := scaling.Roll(c.size, members, scaling.Pace{Surge: 1})
		if diff := cmp.Diff([][]string{c.discard, c.detach, c.retire}, [][]string{ids(move.Discard), ids(move.Detach), ids(move.Retire)}); diff != "" {
			t.Errorf("%s: discard, detach, retire (-want +got):\n%s", name, diff)
		}
	}
}

func TestSurplusSparesServingInstancesAndKeepsZonesEven(t *testing.T) {
	member := func(id, zone string, ready bool) scaling.Member {
		return scaling.Member{ID: id, Zone: zone, Place: scaling.InService, Ready: ready}
	}
	members := []scaling.Member{member("1", "a", true), member("2", "b", true), member("3", "b", true), member("4", "c", false), {ID: "5", Place: scaling.Warm}}
	if got := ids(scaling.Surplus(2, members)); !slices.Equal(got, []string{"4", "2"}) {
		t.Errorf("surplus = %v, want the unready one, then one of zone b", got)
	}
}

func TestOutdatedFollowsTheLaunchSourceOfAnyShape(t *testing.T) {
	template := aws.LaunchTemplate{ID: "lt-1", Name: "green", Default: 1, Latest: 2}
	from := func(version, instanceType string) aws.ScalingInstance {
		return aws.ScalingInstance{Type: instanceType, Template: aws.TemplateRef{ID: "lt-1", Version: version}}
	}
	latest := aws.TemplateRef{Name: "green", Version: "$Latest"}
	mixed := aws.LaunchSource{Template: latest, Mixed: &aws.MixedPolicy{Types: []string{"m5.large"}}}
	for i, c := range []struct {
		source   aws.LaunchSource
		instance aws.ScalingInstance
		outdated bool
	}{
		{aws.LaunchSource{Configuration: "blue-2"}, aws.ScalingInstance{Configuration: "blue-2"}, false},
		{aws.LaunchSource{Configuration: "blue-2"}, aws.ScalingInstance{}, true},
		{aws.LaunchSource{Template: latest}, aws.ScalingInstance{Configuration: "blue-2"}, true},
		{aws.LaunchSource{Template: latest}, from("2", ""), false},
		{aws.LaunchSource{Template: latest}, from("1", ""), true},
		{aws.LaunchSource{Template: aws.TemplateRef{ID: "lt-1"}}, from("1", ""), false},
		{mixed, from("2", "m5.large"), false},
		{mixed, from("2", "c5.large"), true},
	} {
		if got := scaling.LaunchedOtherwise(c.source, template)(c.instance); got != c.outdated {
			t.Errorf("case %d: outdated = %t for %+v", i, got, c.instance)
		}
	}
}

func TestTeardownDeletesTheSourceThatTheGroupHasUnlessItIsShared(t *testing.T) {
	template := aws.LaunchSource{Template: aws.TemplateRef{ID: "lt-1", Name: "green"}}
	for name, c := range map[string]struct {
		source, others aws.LaunchSource
		want           []string
	}{
		"configuration": {source: aws.LaunchSource{Configuration: "blue"}, want: []string{"scaling-group/g", "launch-configuration/blue"}},
		"template":      {source: template, want: []string{"scaling-group/g", "launch-template/green"}},
		"shared":        {source: template, others: template, want: []string{"scaling-group/g"}},
		"none":          {want: []string{"scaling-group/g"}},
	} {
		group := aws.ScalingGroup{Name: "g", Source: c.source}
		remains := scaling.Remains{Group: &group}.WithSource(group.Source, []aws.ScalingGroup{group, {Name: "other", Source: c.others}})
		var got []string
		for _, action := range scaling.Teardown(remains).Actions("") {
			got = append(got, string(action.Resource))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: deletes %v, want %v", name, got, c.want)
		}
	}
}
