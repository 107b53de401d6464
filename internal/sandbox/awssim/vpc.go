package awssim

import (
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(createVPC)
	handle(describeVPCs)
	handle(deleteVPC)
	handle(modifyVPCAttribute)
	handle(describeVPCAttribute)
	handle(associateVPCRange)
	handle(disassociateVPCRange)
	handle(describeDHCPOptions)
}

// VPC is a simulated VPC.
type VPC struct {
	Resource
	// CIDRs starts with the primary range.
	CIDRs        []netip.Prefix
	DNSSupport   bool
	DNSHostnames bool
	FlowLogs     bool `json:",omitempty"`
}

var vpcs = kind[*VPC]{noun: "vpc ID", notFound: "InvalidVpcID.NotFound", filters: map[string]func(*request, *VPC) []string{
	"vpc-id":     field(idOf[*VPC]),
	"cidr":       field(func(v *VPC) string { return v.CIDRs[0].String() }),
	"cidr-block": field(func(v *VPC) string { return v.CIDRs[0].String() }),
	"state":      always[*VPC]("available"),
	"is-default": always[*VPC]("false"),
	"owner-id":   always[*VPC](AccountID),
}}

const dhcpOptionsID = "dopt-0d4c9a17e52b86f30"

func (v *VPC) render() ec2types.Vpc {
	return ec2types.Vpc{
		VpcId: new(v.ID), CidrBlock: new(v.CIDRs[0].String()), State: ec2types.VpcStateAvailable, OwnerId: new(AccountID),
		IsDefault: new(false), DhcpOptionsId: new(dhcpOptionsID), InstanceTenancy: ec2types.TenancyDefault,
		CidrBlockAssociationSet: each(v.CIDRs, v.association), Tags: v.ec2Tags(),
	}
}

func (v *VPC) association(cidr netip.Prefix) ec2types.VpcCidrBlockAssociation {
	return ec2types.VpcCidrBlockAssociation{
		AssociationId: new("vpc-cidr-assoc-0" + digest(v.ID, cidr)[:16]), CidrBlock: new(cidr.String()),
		CidrBlockState: &ec2types.VpcCidrBlockState{State: ec2types.VpcCidrBlockStateCodeAssociated},
	}
}

func within(outer, inner netip.Prefix) bool {
	return outer.Contains(inner.Addr()) && inner.Bits() >= outer.Bits()
}

// networkRange reads the range of a VPC or a subnet.
func networkRange(cidr *string, rangeCode string) (netip.Prefix, error) {
	parsed, err := netip.ParsePrefix(value(cidr))
	if err != nil || !parsed.Addr().Is4() {
		return parsed, invalidValue("Value (%s) for parameter cidrBlock is invalid. This is not a valid CIDR block.", value(cidr))
	}
	if parsed.Bits() < 16 || parsed.Bits() > 28 {
		return parsed, refuse(rangeCode, "The CIDR '%s' is invalid.", parsed)
	}
	return parsed.Masked(), nil
}

func createVPC(r *request, in *ec2.CreateVpcInput) (*ec2.CreateVpcOutput, error) {
	cidr, err := networkRange(in.CidrBlock, "InvalidVpc.Range")
	if err != nil {
		return nil, err
	}
	tags, err := tagsAtCreation(in.TagSpecifications, ec2types.ResourceTypeVpc)
	if err != nil {
		return nil, err
	}
	if r.exceeds(QuotaVPCs, len(r.VPCs)+1) {
		return nil, refuse("VpcLimitExceeded", "The maximum number of VPCs has been reached.")
	}
	created := r.addVPC(r.newID("vpc"), cidr, tags).render()
	created.State = ec2types.VpcStatePending
	return &ec2.CreateVpcOutput{Vpc: &created}, nil
}

// addVPC makes a VPC that takes in the stocked groups which were waiting for one.
func (r *request) addVPC(id string, cidr netip.Prefix, tags map[string]string) *VPC {
	for _, waiting := range r.Groups.where(func(g *SecurityGroup) bool { return g.VPC == "" }) {
		waiting.VPC = id
	}
	return r.newVPC(id, cidr, tags)
}

func (r *request) newVPC(id string, cidr netip.Prefix, tags map[string]string) *VPC {
	vpc := r.VPCs.add(&VPC{Resource: r.newResource(id, tags), CIDRs: []netip.Prefix{cidr}, DNSSupport: true})
	r.RouteTables.add(&RouteTable{Resource: r.newResource(r.newID("rtb"), nil), VPC: id, Main: true})
	group := r.addGroup(r.newID("sg"), id, defaultGroupName, "default VPC security group", nil)
	group.Rules = append(group.Rules, Rule{ID: r.newID("sgr"), Protocol: "-1", FromPort: -1, ToPort: -1, Group: group.ID})
	return vpc
}

func describeVPCs(r *request, in *ec2.DescribeVpcsInput) (*ec2.DescribeVpcsOutput, error) {
	found, next, err := vpcs.list(r, r.VPCs, query{in.VpcIds, in.Filters, in.MaxResults, in.NextToken})
	return &ec2.DescribeVpcsOutput{Vpcs: each(found, (*VPC).render), NextToken: next}, err
}

func deleteVPC(r *request, in *ec2.DeleteVpcInput) (*ec2.DeleteVpcOutput, error) {
	vpc, err := vpcs.get(r.VPCs, in.VpcId)
	if err != nil {
		return nil, err
	}
	// A stocked group goes with its VPC: nobody in a sandbox could delete it by hand.
	if r.Subnets.has(func(s *Subnet) bool { return s.VPC == vpc.ID }) ||
		r.InternetGateways.has(func(g *InternetGateway) bool { return g.VPC == vpc.ID }) ||
		r.RouteTables.has(func(t *RouteTable) bool { return t.VPC == vpc.ID && !t.Main }) ||
		r.Endpoints.has(func(e *endpoint) bool { return e.VPC == vpc.ID }) ||
		r.Groups.has(func(g *SecurityGroup) bool { return g.VPC == vpc.ID && g.Name != defaultGroupName && !g.Stocked }) {
		return nil, hasDependencies("vpc", vpc.ID)
	}
	r.RouteTables.drop(func(t *RouteTable) bool { return t.VPC == vpc.ID })
	r.Groups.drop(func(g *SecurityGroup) bool { return g.VPC == vpc.ID })
	delete(r.VPCs, vpc.ID)
	return &ec2.DeleteVpcOutput{}, nil
}

func modifyVPCAttribute(r *request, in *ec2.ModifyVpcAttributeInput) (*ec2.ModifyVpcAttributeOutput, error) {
	vpc, err := vpcs.get(r.VPCs, in.VpcId)
	switch {
	case err != nil:
		return nil, err
	case (in.EnableDnsHostnames == nil) == (in.EnableDnsSupport == nil):
		return nil, refuse("InvalidParameterCombination", "Exactly one attribute can be modified at a time")
	case in.EnableDnsHostnames != nil:
		vpc.DNSHostnames = value(in.EnableDnsHostnames.Value)
	default:
		vpc.DNSSupport = value(in.EnableDnsSupport.Value)
	}
	return &ec2.ModifyVpcAttributeOutput{}, nil
}

func describeVPCAttribute(r *request, in *ec2.DescribeVpcAttributeInput) (*ec2.DescribeVpcAttributeOutput, error) {
	found, err := vpcs.listAll(r, r.VPCs, []string{value(in.VpcId)}, nil)
	if err != nil {
		return nil, err
	}
	out := &ec2.DescribeVpcAttributeOutput{VpcId: new(found[0].ID)}
	switch in.Attribute {
	case ec2types.VpcAttributeNameEnableDnsHostnames:
		out.EnableDnsHostnames = &ec2types.AttributeBooleanValue{Value: new(found[0].DNSHostnames)}
	case ec2types.VpcAttributeNameEnableDnsSupport:
		out.EnableDnsSupport = &ec2types.AttributeBooleanValue{Value: new(found[0].DNSSupport)}
	default:
		return nil, invalidValue("The sandbox does not simulate the attribute '%s'", in.Attribute)
	}
	return out, nil
}

func associateVPCRange(r *request, in *ec2.AssociateVpcCidrBlockInput) (*ec2.AssociateVpcCidrBlockOutput, error) {
	vpc, err := vpcs.get(r.VPCs, in.VpcId)
	if err != nil {
		return nil, err
	}
	cidr, err := networkRange(in.CidrBlock, "InvalidVpc.Range")
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(vpc.CIDRs, cidr.Overlaps) {
		return nil, refuse("CidrConflict", "The CIDR '%s' conflicts with another range of the VPC", cidr)
	}
	vpc.CIDRs = append(vpc.CIDRs, cidr)
	return &ec2.AssociateVpcCidrBlockOutput{VpcId: new(vpc.ID), CidrBlockAssociation: new(vpc.association(cidr))}, nil
}

func disassociateVPCRange(r *request, in *ec2.DisassociateVpcCidrBlockInput) (*ec2.DisassociateVpcCidrBlockOutput, error) {
	for _, vpc := range r.VPCs {
		for _, cidr := range vpc.CIDRs[1:] {
			if *vpc.association(cidr).AssociationId != value(in.AssociationId) {
				continue
			}
			if r.Subnets.has(func(s *Subnet) bool { return s.VPC == vpc.ID && within(cidr, s.CIDR) }) {
				return nil, refuse("InvalidCidrBlock.InUse", "The vpc %s currently has a subnet within CIDR block %s", vpc.ID, cidr)
			}
			vpc.CIDRs = without(vpc.CIDRs, cidr)
			return &ec2.DisassociateVpcCidrBlockOutput{VpcId: new(vpc.ID)}, nil
		}
	}
	return nil, refuse("InvalidVpcCidrBlockAssociationID.NotFound", "The association '%s' does not exist", value(in.AssociationId))
}

func (r *region) privateDomain() string {
	if r.Name == "us-east-1" {
		return "ec2.internal"
	}
	return r.Name + ".compute.internal"
}

func describeDHCPOptions(r *request, in *ec2.DescribeDhcpOptionsInput) (*ec2.DescribeDhcpOptionsOutput, error) {
	if unknown := without(in.DhcpOptionsIds, dhcpOptionsID); len(unknown) > 0 {
		return nil, refuse("InvalidDhcpOptionID.NotFound", "The dhcpOption ID '%s' does not exist", unknown[0])
	}
	return &ec2.DescribeDhcpOptionsOutput{DhcpOptions: []ec2types.DhcpOptions{{
		DhcpOptionsId: new(dhcpOptionsID),
		DhcpConfigurations: []ec2types.DhcpConfiguration{
			{Key: new("domain-name"), Values: []ec2types.AttributeValue{{Value: new(r.privateDomain())}}},
		},
	}}}, nil
}
