package machine_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
)

// groupElsewhere makes a group in a VPC that is not the cluster's.
func (r *rig) groupElsewhere(name string) string {
	vpc, err := r.cloud.EC2(region).CreateVpc(r.t.Context(), &ec2.CreateVpcInput{CidrBlock: new("172.16.0.0/16")})
	r.must(err)
	id, err := r.cloud.AddSecurityGroup(*vpc.Vpc.VpcId, name, nil)
	r.must(err)
	return id
}

func TestExtraGroupsAreThereFromTheLaunch(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		audit, cni := r.addGroup("audit"), r.addGroup("cni-a")
		m := r.add("worker", func(m pair) {
			m.infra.Spec.AdditionalSecurityGroups = []awsv1.AWSResourceReference{{ID: audit}, byFilter("group-name", "cni-*", "audit")}
		})
		r.cloud.FailAlways("ModifyNetworkInterfaceAttribute", "UnauthorizedOperation")
		r.Settle()
		r.expectReady(m)
		r.expectGroups(m, audit, cni)
	})
}

func TestExtraGroupsChangeInPlaceByIDByFilterAndOnRemoval(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		audit, cniA, cniB := r.addGroup("audit"), r.addGroup("cni-a"), r.addGroup("cni-b")
		r.groupElsewhere("cni-c")
		m := r.launch("worker")

		r.setGroups(m, awsv1.AWSResourceReference{ID: audit})
		r.expectGroups(m, audit)
		r.setGroups(m, byFilter("group-name", "cni-*"))
		r.expectGroups(m, cniA, cniB)
		r.setGroups(m, awsv1.AWSResourceReference{ID: r.groupsOf("node")[0]})
		r.expectGroups(m)
		r.setGroups(m)
		r.expectGroups(m)
		r.expectReady(m)
		if launches := len(r.cloud.Calls("RunInstances")); launches != 1 {
			t.Errorf("%d launches", launches)
		}
	})
}

func TestFilterThatMatchesNothingIsReportedWhileTheRestApplies(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		audit := r.addGroup("audit")
		r.groupElsewhere("cni-elsewhere")
		refs := []awsv1.AWSResourceReference{byFilter("group-name", "cni-*"), {ID: audit}}
		running, fresh := r.launch("running"), r.add("fresh", func(m pair) { m.infra.Spec.AdditionalSecurityGroups = refs })
		r.setGroups(running, refs...)
		for _, m := range []pair{running, fresh} {
			r.expectGroups(m, audit)
			r.expectTrouble(m, `spec.additionalSecurityGroups[0].filters: "group-name" = ["cni-*"] matches no security group`)
			if groups, ready := r.condition(m, "SecurityGroupsReady"), r.condition(m, "Ready"); groups.Reason != "FilterMatchesNothing" || ready.Status != metav1.ConditionTrue {
				t.Errorf("conditions = %+v", m.infra.Status.Conditions)
			}
		}
		cni := r.addGroup("cni-late")
		r.Settle()
		r.expectGroups(running, audit, cni)
		r.expectReady(running)
	})
}

func TestEntryThatCannotBeAttachedStallsOnlyItself(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		audit := r.addGroup("audit")
		m := r.launch("worker")
		for trouble, ref := range map[string]awsv1.AWSResourceReference{
			"additionalSecurityGroups[0]: names no security group":          {},
			"additionalSecurityGroups[0].id: there is no security group":    {ID: r.groupElsewhere("foreign")},
			`additionalSecurityGroups[0].id: there is no security group "*`: {ID: "*"},
			"use the filter names of EC2's DescribeSecurityGroups":          byFilter("colour", "red"),
		} {
			r.setGroups(m, ref, awsv1.AWSResourceReference{ID: audit})
			r.expectTrouble(m, "Stalled", trouble)
			r.expectGroups(m, audit)
			r.setGroups(m)
			r.expectReady(m)
		}
	})
}

func TestOverrideReplacesOneOfTheClustersGroupsButNeverWithNothing(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		own := r.addGroup("own-nodes")
		m := r.launch("worker", func(m pair) { m.infra.Spec.SecurityGroupOverrides = map[awsv1.SecurityGroupRole]string{"node": own} })
		r.Edit(m.infra, func() { m.infra.Spec.SecurityGroupOverrides["node"] = "sg-0000000000000dead" })
		r.Settle()
		r.expectTrouble(m, "spec.securityGroupOverrides[node]")
		if got, want := r.instance(m).Groups, append(r.groupsOf("lb"), own); !sameSet(got, want) {
			t.Errorf("groups = %v, want %v", got, want)
		}
	})
}

// Failure kind 18.
func TestGroupsChangedByHandArePutBack(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		m := r.launch("worker")
		_, err := r.cloud.EC2(region).ModifyNetworkInterfaceAttribute(t.Context(), &ec2.ModifyNetworkInterfaceAttributeInput{
			NetworkInterfaceId: &r.instance(m).Interfaces[0], Groups: []string{r.addGroup("stray")},
		})
		r.must(err)
		r.Settle()
		r.expectGroups(m)
	})
}

// Failure kinds 2 and 19.
func TestFailingLookupDetachesNothingAndHoldsNothingElseUp(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		cni := r.addGroup("cni-a")
		m := r.launch("worker", func(m pair) {
			m.infra.Spec.AdditionalSecurityGroups = []awsv1.AWSResourceReference{byFilter("group-name", "cni-*")}
		})
		heal := r.cloud.FailAlways("DescribeSecurityGroups", "Unavailable")
		r.Advance(2 * time.Minute)
		r.join(m)
		r.Advance(2 * time.Minute)
		r.expectTrouble(m, "Retrying", "Unavailable")
		r.expectGroups(m, cni)
		if ready := r.condition(m, "Ready"); ready.Status != metav1.ConditionTrue || len(r.cloud.Secrets()) > 0 {
			t.Errorf("ready: %+v, with %d secrets left", ready, len(r.cloud.Secrets()))
		}
		heal()
		r.Settle()
		r.expectReady(m)
	})
}
