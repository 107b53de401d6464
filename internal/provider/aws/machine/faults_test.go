package machine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

var errLost = errors.New("connection lost")

func (r *rig) tagByHand(id string, tags aws.Tags) {
	input := &ec2.CreateTagsInput{Resources: []string{id}}
	for key, value := range tags {
		input.Tags = append(input.Tags, ec2types.Tag{Key: &key, Value: &value})
	}
	_, err := r.cloud.EC2(region).CreateTags(r.t.Context(), input)
	r.must(err)
}

// ignoreClientTokens makes the cloud launch again when a token is repeated, so that only the journal prevents a twin.
func (r *rig) ignoreClientTokens() {
	r.cloud.Before(func(_ context.Context, call awssim.Call) error {
		if input, ok := call.Input.(*ec2.RunInstancesInput); ok {
			input.ClientToken = nil
		}
		return nil
	})
}

// faults holds the ways to break the n-th write. hit says whether this is that one.
var faults = map[string]struct {
	writes int
	arm    func(r *rig, hit func() bool)
}{
	"lost reply": {13, func(r *rig, hit func() bool) {
		r.cloud.After(func(_ context.Context, call awssim.Call, _ any) error {
			if call.IsWrite() && hit() {
				return errLost
			}
			return nil
		})
	}},
	"crash after a call": {13, func(r *rig, hit func() bool) {
		r.cloud.After(func(_ context.Context, call awssim.Call, _ any) error {
			if call.IsWrite() && hit() {
				r.Crash()
				return errLost
			}
			return nil
		})
	}},
	"server error": {13, func(r *rig, hit func() bool) {
		r.cloud.Before(func(_ context.Context, call awssim.Call) error {
			if call.IsWrite() && hit() {
				return awssim.Error("InternalError", "An internal error has occurred.")
			}
			return nil
		})
	}},
	"crash before a store write": {16, func(r *rig, hit func() bool) {
		r.AroundWrite = func(obj client.Object, write func() error) error {
			if _, ok := obj.(*awsv1.AWSMachine); ok && hit() {
				r.Crash()
			}
			return write()
		}
	}},
}

// Failure kinds 2, 4, 5 and 6: one fault at each write of a control-plane machine's life, while reads lag.
func TestNoFaultDuplicatesOrLeaks(t *testing.T) {
	for name, f := range faults {
		for n := range int64(f.writes) {
			for _, deleteAtOnce := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s %d delete at once %t", name, n+1, deleteAtOnce), func(t *testing.T) {
					run(t, func(t *testing.T, r *rig) {
						var count, launches atomic.Int64
						r.cloud.After(func(_ context.Context, call awssim.Call, _ any) error {
							if call.Is("RunInstances") && launches.Add(1) > 1 {
								t.Error("a second instance was launched")
							}
							if call.Is("CreateSecret") && len(r.cloud.Secrets()) > 3 {
								t.Error("secrets pile up")
							}
							return nil
						})
						f.arm(r, func() bool { return count.Add(1) == n+1 })
						liveThroughFault(t, r, func() bool { return deleteAtOnce && count.Load() > n })
						if count.Load() <= n {
							t.Errorf("the fault never came: there were %d writes", count.Load())
						}
					})
				})
			}
		}
	}
}

func liveThroughFault(t *testing.T, r *rig, cutShort func() bool) {
	extra := r.addGroup("extra")
	r.setBootData(largeBootData())
	r.ignoreClientTokens()
	r.cloud.DelayReads(20 * time.Second)
	m := r.add("member", controlPlane)
	defer r.expectCleanDelete(m)
	reach := func(done func() bool) bool {
		r.Until(func() bool {
			ready := r.condition(m, "Ready")
			return cutShort() || (ready.Status == "True" && ready.ObservedGeneration == m.infra.Generation && done())
		})
		return !cutShort()
	}
	if !reach(func() bool { return true }) {
		return
	}
	if got := r.instance(m); !bytes.Equal(got.BootData, largeBootData()) || len(r.cloud.Backends(r.cluster.Endpoint().Host, 6443)) != 1 {
		t.Errorf("it booted with %d bytes, or is not behind the balancer", len(got.BootData))
	}
	r.join(m)
	r.Edit(m.infra, func() {
		m.infra.Spec.AdditionalSecurityGroups = []awsv1.AWSResourceReference{{ID: extra}}
		m.infra.Spec.AdditionalTags = map[string]string{"team": "web"}
	})
	if !reach(func() bool { return len(r.cloud.Secrets()) == 0 }) {
		return
	}
	if got := r.instance(m); len(got.Groups) != 4 || got.Tags["team"] != "web" || r.cloud.Volumes()[0].Tags["team"] != "web" {
		t.Errorf("groups %v, tags %v", got.Groups, got.Tags)
	}
}

// Failure kind 4.
func TestLostLaunchUnderTheLongestLagEndsInOneInstance(t *testing.T) {
	for name, honoursTokens := range map[string]bool{"with client tokens": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, r *rig) {
				if !honoursTokens {
					r.ignoreClientTokens()
				}
				r.cloud.DelayReads(plan.MaxReadLag)
				r.cloud.DropReplyOnce("RunInstances")
				m := r.add("worker")
				most := 0
				r.Until(func() bool {
					most = max(most, len(r.cloud.Instances()))
					return r.Refresh(m.infra) && m.infra.Provisioned()
				})
				if (most == 1) != honoursTokens {
					t.Errorf("there were up to %d instances", most)
				}
				r.Settle()
				r.expectReady(m)
				r.instance(m)
				r.expectCleanDelete(m)
			})
		})
	}
}

// Failure kinds 4 and 6.
func TestInstanceThatReadsDoNotShowYetIsNeitherRelaunchedNorLeaked(t *testing.T) {
	for _, lost := range []bool{false, true} {
		t.Run(fmt.Sprint("reply lost ", lost), func(t *testing.T) {
			run(t, func(t *testing.T, r *rig) {
				r.cloud.DelayReads(plan.MaxReadLag - time.Second)
				if lost {
					r.cloud.DropReplyOnce("RunInstances")
				}
				m := r.add("worker")
				r.Advance(time.Second)
				r.Crash()
				r.Advance(2 * time.Minute)
				if r.Refresh(m.infra); len(r.cloud.Instances()) != 1 || m.infra.Lost() != "" {
					t.Errorf("%d instances, lost: %q", len(r.cloud.Instances()), m.infra.Lost())
				}
				r.expectCleanDelete(m)
			})
		})
	}
}

func (r *rig) hideInstances() (show func()) {
	return r.cloud.After(func(_ context.Context, _ awssim.Call, reply any) error {
		if list, ok := reply.(*ec2.DescribeInstancesOutput); ok {
			list.Reservations = nil
		}
		return nil
	})
}

// Failure kinds 3 and 4.
func TestInstanceIsLostOnlyOnProofAndNeverRelaunched(t *testing.T) {
	for name, c := range map[string]struct {
		act  func(*rig, pair)
		lost string
	}{
		"terminated": {lost: "was terminated", act: func(r *rig, m pair) { r.must(r.cloud.Terminate(m.infra.Spec.InstanceID)) }},
		"purged while nothing watched": {lost: "no longer exists", act: func(r *rig, m pair) {
			r.must(r.cloud.Terminate(m.infra.Spec.InstanceID))
			r.hideInstances()
		}},
		"missed by reads for a moment": {act: func(r *rig, m pair) {
			show := r.hideInstances()
			r.Until(func() bool { return r.condition(m, "Ready").Reason == "InstanceNotFound" })
			r.Advance(25 * time.Second)
			show()
		}},
		"unreadable for an hour": {act: func(r *rig, _ pair) {
			heal := r.cloud.FailAlways("DescribeInstances", "Unavailable")
			r.Advance(time.Hour)
			heal()
		}},
		"stripped of its tags": {act: func(r *rig, m pair) {
			_, err := r.cloud.EC2(region).DeleteTags(r.t.Context(), &ec2.DeleteTagsInput{
				Resources: []string{m.infra.Spec.InstanceID}, Tags: []ec2types.Tag{{Key: new(aws.OwnerTag)}, {Key: new(aws.MachineTag)}, {Key: new(aws.NonceTag)}},
			})
			r.must(err)
		}},
		"stripped of its journal and ids": {act: func(r *rig, m pair) {
			r.Edit(m.infra, func() {
				delete(m.infra.Annotations, plan.JournalAnnotation)
				m.infra.Spec.InstanceID, m.infra.Spec.ProviderID = "", ""
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, r *rig) {
				m := r.launch("worker")
				c.act(r, m)
				r.Settle()
				if c.lost == "" {
					r.expectReady(m)
					r.instance(m)
				} else if ready := r.condition(m, "Ready"); !strings.Contains(m.infra.Lost(), c.lost) || ready.Message != m.infra.Lost() || len(r.cloud.Secrets()) > 0 {
					t.Errorf("lost: %q, ready: %+v, secrets: %d", m.infra.Lost(), ready, len(r.cloud.Secrets()))
				}
				if launches := len(r.cloud.Calls("RunInstances")); launches != 1 {
					t.Errorf("%d launches", launches)
				}
				r.expectCleanDelete(m)
			})
		})
	}
}

func TestStoppedInstanceIsNotReadyButNotLost(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		m := r.launch("worker")
		r.must(r.cloud.Stop(m.infra.Spec.InstanceID))
		r.Settle()
		if ready := r.condition(m, "Ready"); ready.Reason != "InstanceStopped" || m.infra.Lost() != "" {
			t.Errorf("ready: %+v, lost: %q", ready, m.infra.Lost())
		}
		r.expectCleanDelete(m)
	})
}

// Failure kinds 2, 5 and 19.
func TestRefusedLaunchShowsTheCloudsWordsBacksOffAndRecovers(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		m := r.add("worker", func(m pair) { m.infra.Spec.SSHKeyName = new("missing") })
		r.Advance(time.Hour)
		r.expectTrouble(m, "Stalled", "InvalidKeyPair.NotFound", "'missing' does not exist")
		if launches, secrets := len(r.cloud.Calls("RunInstances")), len(r.cloud.Calls("CreateSecret")); launches > 12 || secrets != 1 {
			t.Errorf("%d launches and %d secrets in an hour", launches, secrets)
		}
		renewed := []byte("#cloud-config\n# renewed\n")
		r.setBootData(renewed)
		r.Edit(m.infra, func() { m.infra.Spec.SSHKeyName = nil })
		r.Advance(10 * time.Second)
		r.expectReady(m)
		if got := r.instance(m).BootData; !bytes.Equal(got, renewed) || len(r.cloud.Secrets()) != 1 {
			t.Errorf("it booted with %q, and there are %d secrets", got, len(r.cloud.Secrets()))
		}
	})
}

// Failure kind 19.
func TestShortageIsRetriedUntilItPasses(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		heal := r.cloud.FailAlways("RunInstances", "InsufficientInstanceCapacity")
		m := r.add("worker")
		r.Advance(10 * time.Minute)
		r.expectTrouble(m, "Retrying", "InsufficientInstanceCapacity")
		heal()
		r.Advance(2 * time.Minute)
		r.expectReady(m)
	})
}

// Failure kinds 6 and 8.
func TestDeleteWorksFromEveryPartialStateWithoutItsInputs(t *testing.T) {
	for name, prepare := range map[string]func(*rig, pair){
		"never owned":      func(_ *rig, m pair) { m.infra.OwnerReferences = nil },
		"wrong image":      func(_ *rig, m pair) { m.infra.Spec.AMI.ID = "ami-missing" },
		"refused launch":   func(r *rig, _ pair) { r.cloud.FailAlways("RunInstances", "VcpuLimitExceeded") },
		"unanswered calls": func(r *rig, _ pair) { r.cloud.FailAlways("RunInstances", "InternalError") },
		"no right to secrets": func(r *rig, _ pair) {
			r.cloud.FailAlways("CreateSecret", "AccessDeniedException")
			r.cloud.FailAlways("DeleteSecret", "AccessDeniedException")
		},
		"quota hit between secrets": func(r *rig, _ pair) {
			r.cloud.Before(func(_ context.Context, call awssim.Call) error {
				if call.Is("CreateSecret") && len(r.cloud.Secrets()) > 0 {
					return awssim.Error("LimitExceededException", "Too many secrets.")
				}
				return nil
			})
		},
		"no right to deregister": func(r *rig, _ pair) { r.cloud.FailAlways("DeregisterTargets", "AccessDenied") },
		"running":                func(*rig, pair) {},
	} {
		for _, damaged := range []string{"nothing", plan.JournalAnnotation, "bulkhead.dev/user-data"} {
			if damaged != "nothing" && name != "running" {
				continue
			}
			t.Run(name+", damaged "+damaged, func(t *testing.T) {
				run(t, func(_ *testing.T, r *rig) {
					r.setBootData(largeBootData())
					m := r.add("member", controlPlane, func(m pair) { prepare(r, m) })
					r.Advance(time.Minute)
					r.Remove(r.boot, m.machine)
					r.Edit(m.infra, func() {
						m.infra.Spec = awsv1.AWSMachineSpec{AdditionalSecurityGroups: []awsv1.AWSResourceReference{{}}}
						if damaged != "nothing" {
							m.infra.Annotations[damaged] = "{"
						}
					})
					r.Crash()
					r.expectCleanDelete(m)
				})
			})
		}
	}
}

// Failure kinds 10 and 11.
func TestInstancesOfOthersAreNeverTouched(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		ours, sibling := r.launch("ours"), r.launch("sibling")
		launched := r.instance(ours)
		byHand := func(tags aws.Tags) string {
			out, err := r.cloud.EC2(region).RunInstances(t.Context(), &ec2.RunInstancesInput{
				MinCount: new(int32(1)), MaxCount: new(int32(1)), ImageId: new(image), InstanceType: "t3.medium", SubnetId: &launched.Subnet,
			})
			r.must(err)
			r.tagByHand(*out.Instances[0].InstanceId, tags)
			return *out.Instances[0].InstanceId
		}
		stranger := byHand(aws.Tags{"Name": "database"})
		kept := []string{
			stranger, sibling.infra.Spec.InstanceID, byHand(launched.Tags),
			byHand(aws.Tags(launched.Tags).With(aws.Tags{aws.OwnerTag: "another-cluster-of-this-name"})),
		}
		for i, id := range kept[:2] {
			claimant := r.add(fmt.Sprint("claimant-", i), func(m pair) { m.infra.Spec.ProviderID = "aws:///us-east-1a/" + id })
			r.Settle()
			r.expectTrouble(claimant, "Stalled", "does not adopt instances")
			r.Remove(claimant.infra)
			r.Until(func() bool { return !r.Refresh(claimant.infra) })
		}
		r.Remove(ours.infra)
		r.Settle()
		var left []string
		for _, instance := range r.cloud.Instances() {
			left = append(left, instance.ID)
		}
		if !sameSet(left, kept) || r.Refresh(ours.infra) {
			t.Errorf("instances = %v, want %v", left, kept)
		}
	})
}

func TestNameOfADeletedMachineCanBeUsedAgain(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		old := r.launch("worker")
		r.Remove(old.infra, old.machine)
		r.Until(func() bool { return !r.Refresh(old.infra) })
		r.instance(r.launch("worker"))
	})
}

// Failure kind 1, for replies: any part of an instance's description may be absent for a while.
func TestMissingPartsOfAReplyDoNoHarm(t *testing.T) {
	for _, name := range []string{"InstanceId", "State", "Placement", "NetworkInterfaces", "BlockDeviceMappings", "Tags", "ClientToken", "LaunchTime", "PrivateIpAddress"} {
		t.Run(name, func(t *testing.T) {
			run(t, func(_ *testing.T, r *rig) {
				strip := func(instances []ec2types.Instance) {
					for i := range instances {
						reflect.ValueOf(&instances[i]).Elem().FieldByName(name).SetZero()
					}
				}
				restore := r.cloud.After(func(_ context.Context, _ awssim.Call, reply any) error {
					switch reply := reply.(type) {
					case *ec2.RunInstancesOutput:
						strip(reply.Instances)
					case *ec2.DescribeInstancesOutput:
						for _, reservation := range reply.Reservations {
							strip(reservation.Instances)
						}
					}
					return nil
				})
				m := r.add("worker")
				r.Advance(2 * time.Minute)
				restore()
				r.Settle()
				r.expectReady(m)
				r.expectGroups(m)
				r.expectCleanDelete(m)
			})
		})
	}
}
