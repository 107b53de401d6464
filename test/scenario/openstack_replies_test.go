package scenario

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	openstackv1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/sandbox/openstacksim"
)

func removeEverywhere(value any, key string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			removeEverywhere(item, key)
		}
	case map[string]any:
		delete(value, key)
		for _, child := range value {
			removeEverywhere(child, key)
		}
	}
}

// omit takes a key out of the next replies to a call, and returns how many such calls have been made.
func (s stack) omit(call, key string, replies int64) *atomic.Int64 {
	made := &atomic.Int64{}
	s.OpenStack.Intercept(func(c openstacksim.Call) openstacksim.Verdict {
		if c.String() != call || made.Add(1) > replies {
			return openstacksim.Verdict{}
		}
		return openstacksim.Verdict{Edit: func(body openstacksim.Item) { removeEverywhere(map[string]any(body), key) }}
	})
	return made
}

func TestOpenStackOneReplyThatLacksAFieldChangesNothing(t *testing.T) {
	runStack(t, func(t *testing.T, s stack) {
		s.OpenStack.SetPageSize(1000)
		s.build("lab", stackWithVolume()...)
		for _, kind := range strings.Fields("networks subnets routers ports floatingips security-groups loadbalancers listeners pools healthmonitors servers") {
			keys := map[string]any{"security_group_rules": nil, "protocol": nil, "ip_address": nil}
			for _, item := range s.OpenStack.All(kind) {
				maps.Copy(keys, item)
			}
			for _, key := range slices.Sorted(maps.Keys(keys)) {
				writes, made := s.OpenStack.Writes(), s.omit("GET "+kind, key, 1)
				s.Advance(15 * time.Minute)
				if made.Load() < 2 {
					t.Fatalf("%s were not listed again", kind)
				}
				if extra := s.OpenStack.Writes() - writes; extra > 0 {
					t.Errorf("%d writes after a list of %s without %s", extra, kind, key)
				}
			}
		}
		s.RequireReady("lab")
	})
}

func TestOpenStackRuleStaysWhileListsLackPartOfIt(t *testing.T) {
	for _, key := range strings.Fields("direction ethertype protocol port_range_min port_range_max remote_group_id") {
		t.Run(key, func(t *testing.T) {
			runStack(t, func(t *testing.T, s stack) {
				s.build("lab", stackWithVolume()...)
				s.omit("GET security-groups", key, 20)
				s.Advance(30 * time.Minute)
				s.RequireReady("lab")
				if deletes := s.OpenStack.Calls()["DELETE security-group-rules"]; deletes > 0 {
					t.Errorf("%d rules were deleted", deletes)
				}
			})
		})
	}
}

func TestOpenStackCapacityWaitsForAWholeFlavor(t *testing.T) {
	for _, key := range []string{"vcpus", "ram"} {
		t.Run(key, func(t *testing.T) {
			runStack(t, func(t *testing.T, s stack) {
				published := func() (templates int) {
					for _, template := range guardtest.All(s.Driver, &openstackv1.OpenStackMachineTemplate{}) {
						if capacity := template.Status.Capacity; len(capacity) > 0 {
							if templates++; capacity.Cpu().IsZero() || capacity.Memory().IsZero() {
								t.Errorf("%s offers %v", template.Name, capacity)
							}
						}
					}
					return templates
				}
				s.omit("GET flavors", key, math.MaxInt64)
				s.build("lagoon", stackExample)
				published()
				s.OpenStack.Intercept(nil)
				if s.Advance(10 * time.Minute); published() == 0 {
					t.Error("no template has a capacity")
				}
			})
		})
	}
}

func TestOpenStackBastionThatIsUnlistedAndReadWithoutItsIDIsNotLeftBehind(t *testing.T) {
	const settings = stackFull + ", bastion: {enabled: %t, spec: {flavor: {filter: {name: small}}, image: {filter: {name: node}}}}"
	runStack(t, func(_ *testing.T, s stack) {
		s.build("lab", stackCluster(fmt.Sprintf(settings, true)))
		s.OpenStack.Hide("servers")
		s.omit("GET servers", "id", math.MaxInt64)
		s.Apply(stackCluster(fmt.Sprintf(settings, false)))
		s.Advance(10 * time.Minute)
		s.OpenStack.Intercept(nil)
		s.Advance(20 * time.Minute)
		s.wantCounts(map[string]int{"servers": 0})
	})
}
