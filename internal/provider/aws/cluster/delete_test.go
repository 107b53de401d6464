package cluster_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/apimachinery/pkg/api/meta"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

// Failure kinds 5, 6 and 19.
func TestAQuotaStallsWithoutPilingUpAndNeverBlocksDeletion(t *testing.T) {
	for _, quota := range []awssim.Quota{awssim.QuotaVPCs, awssim.QuotaAddresses, awssim.QuotaNATGateways, awssim.QuotaBalancers, awssim.QuotaInstances} {
		t.Run(string(quota), func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.cloud.SetQuota(quota, 0)
				c := r.submit("c", nlb+oneZone+bastion)
				r.awaitTrouble(c, guard.Stalled)
				r.Advance(5 * time.Minute)
				before := r.cloud.Leftovers()
				r.cloud.ResetCalls()
				r.Advance(time.Hour)
				equal(r, "resources", r.cloud.Leftovers(), before)
				if writes := r.cloud.Writes(); len(writes) > 10 {
					r.t.Errorf("an hour's retries made %d writes: %v", len(writes), writes)
				}
				r.destroyAll(c)
			})
		})
	}
}

// Failure kind 7.
func TestDeletionTakesWhatTheClusterLeftBehindAndWaitsQuietly(t *testing.T) {
	for name, network := range map[string]string{"managed": zoneA, "lent": lentNet} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.cloud.SetDelays(awssim.Realistic())
				c := r.build("c", nlb+network)
				private, public := c.Status.Network.Subnets[0].ResourceID, c.Status.Network.Subnets[1].ResourceID
				r.must(nil, r.cloud.AddServiceBalancer("c", "default/web", public))
				r.must(r.cloud.ELBv2(region).CreateTargetGroup(r.t.Context(), &elbv2.CreateTargetGroupInput{
					Name: new("k8s-default-web"), VpcId: &c.Status.Network.VPCID, Protocol: "TCP", Port: new(int32(30080)),
					Tags: []elbv2types.Tag{{Key: new("kubernetes.io/cluster/c"), Value: new("owned")}, {Key: new("kubernetes.io/service-name"), Value: new("default/web")}},
				}))
				r.launch(private, cluster.OwnerOf(c).Tags("stray", "node"), r.group("c-node").ID)

				r.Remove(c)
				var waited bool
				r.await(c, "deleted", func() bool {
					if !r.Refresh(c) {
						return true
					}
					if trouble := guard.Trouble(c); trouble != nil {
						r.t.Fatalf("waiting showed as trouble: %s", trouble.Message)
					}
					waited = waited || strings.Contains(meta.FindStatusCondition(c.Status.Conditions, "Ready").Message, "being deleted")
					return false
				})
				equal(r, "said what it waited for", waited, true)
				equal(r, "leftovers", r.cloud.Leftovers(), nil)
			})
		})
	}
}

// Failure kinds 7 and 10.
func TestForeignBlockersAreNamedAndLeft(t *testing.T) {
	for name, block := range map[string]func(r *rig, c *awsv1.AWSCluster) (id string, unblock func()){
		"instance": func(r *rig, _ *awsv1.AWSCluster) (string, func()) {
			id := r.launch(r.subnetID("front"), nil)
			return id, func() { r.must(nil, r.cloud.Terminate(id)) }
		},
		"endpoint": func(r *rig, c *awsv1.AWSCluster) (string, func()) {
			out, err := r.ec2.CreateVpcEndpoint(r.t.Context(), &ec2.CreateVpcEndpointInput{VpcId: &c.Status.Network.VPCID, ServiceName: new("com.amazonaws.us-east-1.s3")})
			r.must(nil, err)
			id := *out.VpcEndpoint.VpcEndpointId
			return id, func() {
				r.must(r.ec2.DeleteVpcEndpoints(r.t.Context(), &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{id}}))
			}
		},
		"group that refers to ours": func(r *rig, c *awsv1.AWSCluster) (string, func()) {
			id, err := r.cloud.AddSecurityGroup(c.Status.Network.VPCID, "database", nil)
			r.must(nil, err)
			r.allow("database", []ec2types.IpPermission{{IpProtocol: new("-1"), UserIdGroupPairs: []ec2types.UserIdGroupPair{{GroupId: new(r.group("c-node").ID)}}}})
			return id, func() {
				equal(r, "its rules", r.rules("database"), []string{"-1 -1--1 c-node: "})
				r.must(r.ec2.DeleteSecurityGroup(r.t.Context(), &ec2.DeleteSecurityGroupInput{GroupId: &id}))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				c := r.build("c", zoneA)
				id, unblock := block(r, c)
				r.Remove(c)
				r.awaitTrouble(c, guard.Stalled, id, "not this cluster's")
				r.Advance(resync)
				if !slices.ContainsFunc(append(r.cloud.Leftovers(), each(r.cloud.SecurityGroups(), func(g awssim.SecurityGroup) string { return g.ID })...),
					func(left string) bool { return strings.Contains(left, id) }) {
					r.t.Fatalf("%s was deleted", id)
				}
				equal(r, "billed resources", len(r.cloud.NATGateways())+len(r.cloud.Addresses())+r.census()["balancers"], 0)
				unblock()
				r.destroyAll(c)
			})
		})
	}
}

// Failure kind 10.
func TestOurNameOnAResourceIsNoProofOfOwnership(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", oneZone)
		out, err := r.ec2.AllocateAddress(r.t.Context(), &ec2.AllocateAddressInput{TagSpecifications: []ec2types.TagSpecification{{
			ResourceType: ec2types.ResourceTypeElasticIp,
			Tags: []ec2types.Tag{
				{Key: new("Name"), Value: new("c-eip-common")}, {Key: new("kubernetes.io/cluster/c"), Value: new("owned")},
				{Key: new("sigs.k8s.io/cluster-api-provider-aws/cluster/c"), Value: new("owned")},
			},
		}}})
		r.must(nil, err)
		r.destroy(c)
		equal(r, "leftovers", r.cloud.Leftovers(), []string{"address " + *out.AllocationId + " (c-eip-common)"})
	})
}

// Failure kind 8.
func TestDeletionNeedsNoValidSpecJournalOrCluster(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", nlb+oneZone+bastion)
		r.respec(c, "network: {vpc: {cidrBlock: nonsense}, subnets: [{id: ''}]}\ncontrolPlaneLoadBalancer: {loadBalancerType: alb}")
		r.Edit(c, func() {
			c.Annotations[plan.JournalAnnotation], c.Annotations["bulkhead.dev/record"] = "{", "["
			c.Status = awsv1.AWSClusterStatus{}
		})
		r.Remove(parent(c))
		r.crash()
		r.destroyAll(c)
	})
}

// Failure kind 8.
func TestDeletionWaitsForMachinesWhichNeedTheIdentity(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", oneZone)
		machine := &awsv1.AWSMachine{ObjectMeta: r.draft("c", "").ObjectMeta}
		r.Create(machine)
		before := r.cloud.Leftovers()
		r.Remove(c)
		r.Advance(time.Minute)
		equal(r, "resources", r.cloud.Leftovers(), before)
		r.Remove(machine)
		r.destroyAll(c)
	})
}

// Failure kind 6.
func TestAClusterThatNeverSignedInIsDeletedWithoutACall(t *testing.T) {
	simulate(t, func(r *rig) {
		r.cloud.FailAlways("*", "InvalidClientTokenId")
		c := r.submit("c", "")
		r.awaitTrouble(c, guard.Stalled, "InvalidClientTokenId")
		r.cloud.ResetCalls()
		r.destroy(c)
		equal(r, "calls", len(r.cloud.Calls()), 0)
	})
}
