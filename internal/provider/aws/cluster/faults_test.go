package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

// writeCase is one kind of write, with a spec that needs it and what a run of that spec without faults builds.
type writeCase struct {
	action, spec string
	deleting     bool
	census       map[string]int
}

// everyWrite finds the kinds of write by running clusters, so that a new one is covered at once.
func everyWrite(t *testing.T) []writeCase {
	var cases []writeCase
	for _, spec := range []string{nlb + oneZone + bastion, oneZone, lentNet} {
		simulate(t, func(r *rig) {
			c := r.build("c", spec)
			census, built := r.census(), len(r.cloud.Writes())
			r.destroyAll(c)
			for i, call := range r.cloud.Writes() {
				next := writeCase{action: call.Service + ":" + call.Action, spec: spec, deleting: i >= built, census: census}
				if !slices.ContainsFunc(cases, func(old writeCase) bool { return old.action == next.action }) {
					cases = append(cases, next)
				}
			}
		})
	}
	return cases
}

// loseReply drops the answer to the first call of an action, and may crash the process there. It returns whether it has.
func (r *rig) loseReply(action string, crash bool) func() bool {
	var struck atomic.Bool
	r.cloud.After(func(_ context.Context, call awssim.Call, _ any) error {
		if !call.Is(action) || !struck.CompareAndSwap(false, true) {
			return nil
		}
		if crash {
			r.crash()
		}
		return errors.New("connection reset")
	})
	return struck.Load
}

// Failure kinds 4 and 5. The longest lag outlasts the journal's patience, so twins are made and must be removed.
func TestALostReplyOrACrashAtAnyWriteLeavesOneOfEach(t *testing.T) {
	for _, write := range everyWrite(t) {
		for _, fault := range []struct {
			crash bool
			lag   time.Duration
		}{{false, 0}, {true, 20 * time.Second}, {true, 100 * time.Second}} {
			t.Run(fmt.Sprintf("%s crash=%t lag=%s", write.action, fault.crash, fault.lag), func(t *testing.T) {
				t.Parallel()
				simulate(t, func(r *rig) {
					r.cloud.DelayReads(fault.lag)
					struck := r.loseReply(write.action, fault.crash)
					c := r.build("c", write.spec)
					if fault.lag > plan.Patience && !write.deleting {
						r.Advance(plan.MaxReadLag)
					}
					equal(r, "counts", r.census(), write.census)
					r.destroyAll(c)
					equal(r, "the fault struck", struck(), true)
				})
			})
		}
	}
}

// Failure kinds 4 and 6.
func TestDeletionRightAfterACrashAtAnyWriteLeavesNothing(t *testing.T) {
	for _, write := range everyWrite(t) {
		if write.deleting {
			continue
		}
		t.Run(write.action, func(t *testing.T) {
			t.Parallel()
			simulate(t, func(r *rig) {
				r.cloud.DelayReads(100 * time.Second)
				struck := r.loseReply(write.action, true)
				c := r.submit("c", write.spec)
				r.Until(struck)
				r.destroyAll(c)
			})
		})
	}
}

// Failure kind 4. The first address is still hidden when the second has been made and the cluster is deleted.
func TestDeletionWaitsForAHiddenTwin(t *testing.T) {
	simulate(t, func(r *rig) {
		r.cloud.Before(func(_ context.Context, call awssim.Call) error {
			if call.Is("AllocateAddress") && len(r.cloud.Addresses()) == 0 {
				r.cloud.DelayReads(4 * time.Minute)
			}
			return nil
		})
		r.loseReply("AllocateAddress", false)
		c := r.submit("c", oneZone)
		r.Until(func() bool { return len(r.cloud.Addresses()) == 2 })
		r.destroyAll(c)
	})
}

// Failure kind 4.
func TestALostJournalDuplicatesNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", nlb+bastion)
		before := r.cloud.Leftovers()
		r.Edit(c, func() {
			delete(c.Annotations, plan.JournalAnnotation)
			c.Status = awsv1.AWSClusterStatus{}
		})
		r.crash()
		r.awaitReady(c)
		equal(r, "resources", r.cloud.Leftovers(), before)
	})
}

// Failure kinds 2 and 19.
func TestAnyFailingCallShowsInAWSsWordsAndClears(t *testing.T) {
	var calls []string
	simulate(t, func(r *rig) {
		r.build("c", nlb+oneZone+bastion)
		calls = each(r.cloud.Calls(), func(call awssim.Call) string { return call.Service + ":" + call.Action })
	})
	slices.Sort(calls)
	for i, action := range slices.Compact(calls) {
		code, condition := "UnauthorizedOperation", guard.Stalled
		if i%2 == 0 {
			code, condition = "InternalError", guard.Retrying
		}
		t.Run(action+" "+code, func(t *testing.T) {
			t.Parallel()
			simulate(t, func(r *rig) {
				heal := r.cloud.FailAlways(action, code)
				c := r.submit("c", nlb+oneZone+bastion)
				_, name, _ := strings.Cut(action, ":")
				r.awaitTrouble(c, condition, name+": "+code)
				equal(r, "readiness", r.isReady(c), false)
				heal()
				r.awaitReady(c)
				equal(r, "trouble", guard.Trouble(c), nil)
				r.destroyAll(c)
			})
		})
	}
}

// Failure kinds 5 and 19.
func TestAFailedNATGatewayIsReportedAndReplacedOnItsAddress(t *testing.T) {
	simulate(t, func(r *rig) {
		r.cloud.After(func(_ context.Context, _ awssim.Call, reply any) error {
			if out, ok := reply.(*ec2.DescribeNatGatewaysOutput); ok && len(out.NatGateways) > 0 && out.NatGateways[0].State == ec2types.NatGatewayStateAvailable {
				out.NatGateways[0].State, out.NatGateways[0].FailureMessage = ec2types.NatGatewayStateFailed, new("Subnet has insufficient free addresses")
			}
			return nil
		})
		c := r.submit("c", oneZone)
		r.awaitTrouble(c, guard.Stalled, "Subnet has insufficient free addresses")
		r.awaitReady(c)
		equal(r, "gateways and addresses", fmt.Sprint(len(r.cloud.NATGateways()), len(r.cloud.Addresses())), "1 1")
		r.destroyAll(c)
	})
}

func TestOneItemPagesHideNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		r.cloud.SetPageSize(1)
		first, second := r.build("first", nlb), r.build("second", nlb)
		r.wantNoPlan(first)
		r.destroy(first)
		r.crash()
		r.destroyAll(second)
	})
}

// Failure kinds 12 and 14.
func TestAFleetStaysUnderTheLimitsAndRestsOnAFewSharedReads(t *testing.T) {
	restingReads := func(size int) (reads int) {
		simulate(t, func(r *rig) {
			var fleet []*awsv1.AWSCluster
			for i := range size {
				fleet = append(fleet, r.submit(fmt.Sprint("c", i), nlb))
			}
			for _, c := range fleet {
				r.awaitReady(c)
			}
			equal(r, "failed calls", r.cloud.Counts().Failed, 0)

			stored := r.Writes()
			r.crash()
			r.cloud.ResetCalls()
			r.Advance(time.Minute)
			reads = r.cloud.Counts().Reads
			r.Advance(time.Hour)
			equal(r, "cloud writes at rest", r.cloud.Counts().Writes, 0)
			equal(r, "store writes at rest", r.Writes(), stored)
			if total := r.cloud.Counts().Reads; total > 13*reads {
				r.t.Errorf("a restart took %d reads, and with twelve resyncs %d", reads, total)
			}
		})
		return reads
	}
	// Twenty clusters' route tables fill a second page.
	if one, twenty := restingReads(1), restingReads(20); twenty > one+1 || one > 15 {
		t.Errorf("a restart takes %d reads for one cluster and %d for twenty, want the same few", one, twenty)
	}
}
