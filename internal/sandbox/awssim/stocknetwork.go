package awssim

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
)

const (
	anywhere          = "0.0.0.0/0"
	stockedSubnetBits = 24
)

// stockNetwork builds the existing VPC that a cluster names, unless it is one that someone really made.
func (s *stocker) stockNetwork(spec *awsv1.AWSClusterSpec) {
	id := spec.Network.VPC.ID
	if lacks(s, s.VPCs, id) {
		cidr, err := netip.ParsePrefix(spec.Network.VPC.CidrBlock)
		if err != nil || !cidr.Addr().Is4() {
			cidr = netip.MustParsePrefix("10.0.0.0/16")
		}
		vpc := s.addVPC(id, cidr.Masked(), nil)
		vpc.Stocked, vpc.DNSHostnames = true, true
		s.InternetGateways.add(&InternetGateway{Resource: s.stockedHere(cmp.Or(spec.Network.VPC.InternetGatewayID, s.newID("igw"))), VPC: id})
	}
	vpc := s.VPCs[id]
	if vpc == nil {
		return
	}
	s.vpc = id
	if vpc.Stocked {
		for _, subnet := range s.expectedSubnets(spec) {
			if !subnet.Create {
				s.stockSubnet(vpc, subnet)
			}
			if lacks(s, s.NATGateways, subnet.Egress) {
				s.NATGateways.add(&NATGateway{Resource: s.stockedHere(subnet.Egress), VPC: id, State: ec2types.NatGatewayStateAvailable})
			}
		}
	}
}

func (s *stocker) stockedHere(id string) Resource {
	resource := s.stocked(id)
	resource.Region = s.Name
	return resource
}

// expectedSubnets fills in what a manifest leaves to the cloud: which subnets are public, and their zones.
func (s *stocker) expectedSubnets(spec *awsv1.AWSClusterSpec) []awsv1.SubnetSpec {
	listed := slices.Clone(spec.Network.Subnets)
	if len(listed) == 0 && !s.Subnets.has(func(subnet *Subnet) bool { return subnet.VPC == s.vpc }) {
		for range 2 * len(s.Zones) {
			listed = append(listed, awsv1.SubnetSpec{ID: s.newID("subnet")})
		}
	}
	balancer := value(spec.ControlPlaneLoadBalancer)
	needsPublic := balancer.Scheme != "internal" || value(spec.Bastion.Enabled)
	for _, id := range balancer.Subnets {
		if !slices.ContainsFunc(listed, func(subnet awsv1.SubnetSpec) bool { return subnet.ID == id || subnet.ResourceID == id }) {
			listed = append(listed, awsv1.SubnetSpec{ID: id})
		}
	}
	for i := range listed {
		subnet := &listed[i]
		subnet.ID = cmp.Or(subnet.ResourceID, subnet.ID)
		subnet.IsPublic = subnet.IsPublic || strings.Contains(subnet.ID, "public") || balancer.Scheme != "internal" && slices.Contains(balancer.Subnets, subnet.ID)
	}
	alternate := needsPublic && !slices.ContainsFunc(listed, func(subnet awsv1.SubnetSpec) bool { return subnet.IsPublic })
	placed := map[bool]int{}
	for i := range listed {
		subnet := &listed[i]
		subnet.IsPublic = subnet.IsPublic || alternate && i%2 == 1
		subnet.AvailabilityZone = cmp.Or(subnet.AvailabilityZone, s.Zones[placed[subnet.IsPublic]%len(s.Zones)])
		placed[subnet.IsPublic]++
	}
	return listed
}

func (s *stocker) stockSubnet(vpc *VPC, spec awsv1.SubnetSpec) {
	if !lacks(s, s.Subnets, spec.ID) {
		return
	}
	cidr, err := networkRange(&spec.CidrBlock, "")
	if err != nil {
		// Count down, out of the way of the ranges that manifests tend to name.
		size := 1 << (32 - stockedSubnetBits)
		for at := 1<<(32-vpc.CIDRs[0].Bits()) - size; ; at -= size {
			if cidr = netip.PrefixFrom(offset(vpc.CIDRs[0].Addr(), at), stockedSubnetBits); !s.rangeTaken(vpc.ID, cidr) {
				break
			}
		}
	}
	s.Subnets.add(&Subnet{Resource: s.stockedHere(spec.ID), VPC: vpc.ID, Zone: spec.AvailabilityZone, CIDR: cidr, PublicAddresses: spec.IsPublic, HostnameType: "ip-name"})
	routes := s.RouteTables.add(&RouteTable{Resource: s.stockedHere(s.newID("rtb")), VPC: vpc.ID, Subnets: map[string]string{spec.ID: s.newID("rtbassoc")}})
	if gateway, found := s.InternetGateways.first(func(g *InternetGateway) bool { return g.VPC == vpc.ID }); found && spec.IsPublic {
		put(&routes.Routes, anywhere, gateway.ID)
	}
}
