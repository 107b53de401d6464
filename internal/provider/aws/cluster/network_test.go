package cluster_test

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

const (
	zoneA = `network:
  subnets:
  - {id: subnet-a-private, availabilityZone: us-east-1a, cidrBlock: 10.0.0.0/24}
  - {id: front, availabilityZone: us-east-1a, cidrBlock: 10.0.1.0/24, isPublic: true}
`
	privateB = "  - {id: back-b, availabilityZone: us-east-1b, cidrBlock: 10.0.2.0/24}\n"
	publicB  = "  - {id: front-b, availabilityZone: us-east-1b, cidrBlock: 10.0.3.0/24, isPublic: true}\n"
)

func (r *rig) subnetID(name string) string {
	r.t.Helper()
	for _, s := range r.cloud.Subnets() {
		if s.Tags["Name"] == name {
			return s.ID
		}
	}
	r.t.Fatalf("there is no subnet %s", name)
	return ""
}

// launch runs an instance as someone other than the AWSCluster controller.
func (r *rig) launch(subnet string, tags aws.Tags, groups ...string) string {
	r.t.Helper()
	r.cloud.AddImage(awssim.Image{ID: "ami-0123456789abcdef0", Name: "any"})
	instance, err := r.account().RunInstance(r.t.Context(), "launch", aws.Launch{
		Type: "t3.micro", ImageID: "ami-0123456789abcdef0", SubnetID: subnet, Groups: groups, Tags: tags,
	})
	r.must(nil, err)
	return instance.ID
}

// Failure kind 1.
func TestARegionAloneMakesACluster(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", "")
		b := r.cloud.ClassicBalancers()[0]
		equal(r, "listeners", b.Listeners, map[int32]awssim.ClassicListener{6443: {Protocol: "TCP", InstanceProtocol: "TCP", InstancePort: 6443}})
		equal(r, "probe", b.HealthTarget, "TCP:6443")
		equal(r, "idle timeout", b.IdleTimeout, 600)
		equal(r, "endpoint", c.Spec.ControlPlaneEndpoint, awsv1.APIEndpoint{Host: b.DNSName, Port: 6443})
		r.wantNoPlan(c)
		r.destroyAll(c)
	})
}

// Failure kind 1.
func TestEmptyPartsOfTheSpecMeanTheirDefaults(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", "bastion: {}\nnetwork: {vpc: {}, cni: {}, subnets: []}\ncontrolPlaneLoadBalancer: {healthCheck: {}}\n")
		equal(r, "subnets", len(r.cloud.Subnets()), 6)
		contains(r, "node rules", r.rules("c-node"), "tcp 179-179 c-node: bgp (calico)", false)
		r.wantNoPlan(c)
	})
}

func TestDefaultSubnetsFollowTheRangeLimitAndSchema(t *testing.T) {
	simulate(t, func(r *rig) {
		r.build("c", "network: {vpc: {cidrBlock: 172.16.0.0/20, availabilityZoneUsageLimit: 2, subnetSchema: PreferPublic}}")
		equal(r, "ranges", each(r.cloud.Subnets(), func(s awssim.Subnet) string { return s.Tags["Name"] + " " + s.CIDR.String() }), []string{
			"c-subnet-private-us-east-1a 172.16.0.0/23", "c-subnet-private-us-east-1b 172.16.2.0/23",
			"c-subnet-public-us-east-1a 172.16.4.0/22", "c-subnet-public-us-east-1b 172.16.8.0/22",
		})
	})
}

// Failure kind 14.
func TestChosenZonesStayWhenTheRegionChanges(t *testing.T) {
	for _, selection := range []string{"Ordered", "Random"} {
		simulate(t, func(r *rig) {
			c := r.build("c", "network: {vpc: {availabilityZoneUsageLimit: 2, availabilityZoneSelection: "+selection+"}}")
			before := r.layout()
			r.cloud.After(func(_ context.Context, _ awssim.Call, reply any) error {
				if out, ok := reply.(*ec2.DescribeAvailabilityZonesOutput); ok {
					out.AvailabilityZones = []ec2types.AvailabilityZone{{ZoneName: new("us-east-0a")}, {ZoneName: new("us-east-0b")}}
				}
				return nil
			})
			r.Edit(c, func() { delete(c.Annotations, "bulkhead.dev/record") })
			r.crash()
			r.Advance(resync)
			equal(r, "subnets", r.layout(), before)
			equal(r, "readiness", r.isReady(c), true)
		})
	}
}

func TestListedSubnetsCanBeAddedAndRemoved(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", nlb+zoneA+privateB)
		first := []string{
			"c-subnet-private-us-east-1a 10.0.0.0/24 us-east-1a public=false -> NAT in front",
			"front 10.0.1.0/24 us-east-1a public=true -> c-igw",
		}
		equal(r, "subnets", r.layout(), append(first, "back-b 10.0.2.0/24 us-east-1b public=false -> NAT in front"))
		equal(r, "failure domains", c.Status.FailureDomains, map[string]awsv1.FailureDomain{"us-east-1a": {ControlPlane: true}, "us-east-1b": {}})

		r.change(c, nlb+zoneA+privateB+publicB)
		contains(r, "subnets", r.layout(), "back-b 10.0.2.0/24 us-east-1b public=false -> NAT in front-b", true)
		equal(r, "balancer subnets", each(r.cloud.Balancers()[0].Subnets, r.nameOf), []string{"front", "front-b"})

		r.change(c, nlb+zoneA)
		equal(r, "subnets", r.layout(), first)
		equal(r, "addresses", len(r.cloud.Addresses()), 1)
		equal(r, "route tables", len(r.cloud.RouteTables()), 2)
		equal(r, "balancer rules", len(r.rules("c-apiserver-lb")), 2)
		r.destroyAll(c)
	})
}

func TestChangesThatWouldCutMachinesOffAreRefusedWhole(t *testing.T) {
	for name, test := range map[string]struct{ spec, words string }{
		"subnet in use": {zoneA, "still holds instance"},
		"new range":     {zoneA + "  - {id: back-b, availabilityZone: us-east-1b, cidrBlock: 10.0.9.0/24}\n", "AWS can change neither"},
		"new name":      {zoneA + "  - {id: other, availabilityZone: us-east-1b, cidrBlock: 10.0.2.0/24}\n", "keep the old id"},
		"made public":   {zoneA + "  - {id: back-b, availabilityZone: us-east-1b, cidrBlock: 10.0.2.0/24, isPublic: true}\n", "is private"},
		"balancer type": {nlb + zoneA + privateB, "the type cannot change"},
		"no balancer":   {"controlPlaneLoadBalancer: {loadBalancerType: disabled}\n" + zoneA + privateB, "the type cannot change"},
		"another VPC":   {lentNet, "cannot move"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				c := r.build("c", zoneA+privateB)
				r.cloud.Stock(r.draft("c", lentNet))
				r.launch(r.subnetID("back-b"), cluster.OwnerOf(c).Tags("machine", "node"))
				r.Advance(resync)
				r.cloud.ResetCalls()
				r.respec(c, "additionalTags: {a: b}\n"+test.spec)
				r.awaitTrouble(c, guard.Stalled, test.words)
				equal(r, "writes", len(r.cloud.Writes()), 0)
			})
		})
	}
}

func TestACopiedManifestMayNameTheClustersOwnVPC(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", zoneA)
		r.cloud.ResetCalls()
		r.change(c, zoneA+"  vpc: {id: "+c.Status.Network.VPCID+"}\n")
		equal(r, "writes", len(r.cloud.Writes()), 0)
		r.destroyAll(c)
	})
}

// Failure kind 3, for infrastructure.
func TestWhatIsDeletedByHandIsMadeAgain(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", nlb+zoneA)
		layout, census := r.layout(), r.census()
		r.Advance(resync)
		ctx := r.t.Context()
		r.must(r.ec2.DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: &r.cloud.NATGateways()[0].ID}))
		for _, table := range r.cloud.RouteTables() {
			if association := table.Subnets[r.subnetID("front")]; association != "" {
				r.must(r.ec2.DisassociateRouteTable(ctx, &ec2.DisassociateRouteTableInput{AssociationId: &association}))
				r.must(r.ec2.DeleteRouteTable(ctx, &ec2.DeleteRouteTableInput{RouteTableId: &table.ID}))
			}
		}
		r.Advance(resync)
		equal(r, "subnets", r.layout(), layout)
		equal(r, "counts", r.census(), census)
		r.wantNoPlan(c)
		r.destroyAll(c)
	})
}

func (r *rig) subnetTags() map[string]map[string]string {
	tags := map[string]map[string]string{}
	for _, s := range r.cloud.Subnets() {
		tags[s.ID] = s.Tags
	}
	return tags
}

// Failure kind 10.
func TestALentNetworkIsLeftAsItWasFound(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.submit("c", nlb+lentNet)
		r.must(r.ec2.CreateTags(r.t.Context(), &ec2.CreateTagsInput{
			Resources: []string{"subnet-0b"}, Tags: []ec2types.Tag{{Key: new("kubernetes.io/role/elb"), Value: new("")}},
		}))
		tags, census := r.subnetTags(), r.census()
		r.awaitReady(c)
		other := r.build("other", nlb+lentNet)
		equal(r, "subnet tag", r.subnetTags()["subnet-0a"]["kubernetes.io/cluster/c"], "shared")
		equal(r, "balancer subnets", r.cloud.Balancers()[0].Subnets, []string{"subnet-0b"})
		r.wantNoPlan(c)

		r.destroy(c)
		keys := slices.Collect(maps.Keys(r.subnetTags()["subnet-0a"]))
		contains(r, "tags", keys, "kubernetes.io/cluster/c", false)
		contains(r, "tags", keys, "kubernetes.io/role/internal-elb", true)
		r.wantNoPlan(other)

		r.destroyAll(other)
		equal(r, "tags", r.subnetTags(), tags)
		equal(r, "counts", r.census(), census)
	})
}

// Failure kind 14.
func TestTagsFollowTheSpecAndLeaveOthersAlone(t *testing.T) {
	for _, balancer := range []string{nlb, ""} {
		simulate(t, func(r *rig) {
			c := r.build("c", balancer+bastion+"additionalTags: {team: red, old: x}\nnetwork: {vpc: {availabilityZoneUsageLimit: 1, tags: {Name: mine, tier: core}}}")
			vpc := r.cloud.VPCs()[0]
			equal(r, "VPC tags", vpc.Tags["Name"]+" "+vpc.Tags["tier"], "mine core")
			r.must(r.ec2.CreateTags(r.t.Context(), &ec2.CreateTagsInput{Resources: []string{vpc.ID}, Tags: []ec2types.Tag{{Key: new("audit"), Value: new("yes")}}}))

			r.change(c, balancer+bastion+oneZone+"additionalTags: {team: blue, new: z}")
			for _, resource := range resources(r.cloud) {
				tags := resource.Tags
				equal(r, "tags of "+resource.ID, tags["team"]+","+tags["new"]+","+tags["old"]+","+tags["tier"], "blue,z,,")
			}
			vpc = r.cloud.VPCs()[0]
			equal(r, "VPC tags", vpc.Tags["Name"]+" "+vpc.Tags["audit"], "c-vpc yes")
		})
	}
}
