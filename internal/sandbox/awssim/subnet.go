package awssim

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(describeZones)
	handle(createSubnet)
	handle(describeSubnets)
	handle(modifySubnetAttribute)
	handle(deleteSubnet)
}

type zone struct{ Resource }

var zones = kind[*zone]{noun: "zone", notFound: "InvalidParameterValue", filters: map[string]func(*request, *zone) []string{
	"zone-name":     field(idOf[*zone]),
	"region-name":   field(func(z *zone) string { return z.Region }),
	"state":         always[*zone]("available"),
	"zone-type":     always[*zone]("availability-zone"),
	"opt-in-status": always[*zone]("opt-in-not-required"),
}}

func (r *region) zoneID(name string) string {
	return fmt.Sprintf("%s-az%d", r.Name, slices.Index(r.Zones, name)+1)
}

func describeZones(r *request, in *ec2.DescribeAvailabilityZonesInput) (*ec2.DescribeAvailabilityZonesOutput, error) {
	var all table[*zone]
	for i, name := range r.Zones {
		all.add(&zone{Resource{ID: name, Region: r.Name, Sequence: i + 1}})
	}
	found, err := zones.listAll(r, all, in.ZoneNames, in.Filters)
	return &ec2.DescribeAvailabilityZonesOutput{AvailabilityZones: each(found, func(z *zone) ec2types.AvailabilityZone {
		return ec2types.AvailabilityZone{
			ZoneName: new(z.ID), ZoneId: new(r.zoneID(z.ID)), ZoneType: new("availability-zone"), RegionName: new(r.Name),
			State: ec2types.AvailabilityZoneStateAvailable, OptInStatus: ec2types.AvailabilityZoneOptInStatusOptInNotRequired,
		}
	})}, err
}

// Subnet is a simulated subnet.
type Subnet struct {
	Resource
	VPC  string
	Zone string
	CIDR netip.Prefix
	// PublicAddresses is true if instances get a public address at launch.
	PublicAddresses bool
	HostnameType    string
	// Issued counts the addresses handed out so far.
	Issued int
}

var subnets = kind[*Subnet]{noun: "subnet ID", notFound: "InvalidSubnetID.NotFound", filters: map[string]func(*request, *Subnet) []string{
	"subnet-id":               field(idOf[*Subnet]),
	"vpc-id":                  field(func(s *Subnet) string { return s.VPC }),
	"availability-zone":       field(func(s *Subnet) string { return s.Zone }),
	"availabilityZone":        field(func(s *Subnet) string { return s.Zone }),
	"availability-zone-id":    func(r *request, s *Subnet) []string { return []string{r.zoneID(s.Zone)} },
	"cidr-block":              field(func(s *Subnet) string { return s.CIDR.String() }),
	"map-public-ip-on-launch": field(func(s *Subnet) string { return strconv.FormatBool(s.PublicAddresses) }),
	"state":                   always[*Subnet]("available"),
	"default-for-az":          always[*Subnet]("false"),
	"owner-id":                always[*Subnet](AccountID),
}}

// capacity leaves out the first four addresses and the last, which AWS keeps.
func (s *Subnet) capacity() int { return 1<<(32-s.CIDR.Bits()) - 5 }

func (s *Subnet) nextAddress() string {
	address := offset(s.CIDR.Addr(), 4+s.Issued%s.capacity())
	s.Issued++
	return address.String()
}

func offset(start netip.Addr, by int) netip.Addr {
	raw := start.As4()
	binary.BigEndian.PutUint32(raw[:], binary.BigEndian.Uint32(raw[:])+uint32(by))
	return netip.AddrFrom4(raw)
}

func (r *request) freeAddresses(s *Subnet) int {
	free := s.capacity()
	for _, eni := range r.Interfaces {
		if eni.Subnet == s.ID {
			free--
		}
	}
	return free
}

func (r *request) renderSubnet(s *Subnet) ec2types.Subnet {
	return ec2types.Subnet{
		SubnetId: new(s.ID), SubnetArn: new(r.arn("ec2", "subnet/"+s.ID)), VpcId: new(s.VPC), CidrBlock: new(s.CIDR.String()),
		AvailabilityZone: new(s.Zone), AvailabilityZoneId: new(r.zoneID(s.Zone)), State: ec2types.SubnetStateAvailable,
		MapPublicIpOnLaunch: new(s.PublicAddresses), AvailableIpAddressCount: new(int32(r.freeAddresses(s))),
		PrivateDnsNameOptionsOnLaunch: &ec2types.PrivateDnsNameOptionsOnLaunch{HostnameType: ec2types.HostnameType(s.HostnameType)},
		DefaultForAz:                  new(false), OwnerId: new(AccountID), Tags: s.ec2Tags(),
	}
}

func createSubnet(r *request, in *ec2.CreateSubnetInput) (*ec2.CreateSubnetOutput, error) {
	vpc, err := vpcs.get(r.VPCs, in.VpcId)
	if err != nil {
		return nil, err
	}
	cidr, err := networkRange(in.CidrBlock, "InvalidSubnet.Range")
	if err != nil {
		return nil, err
	}
	zone := r.Zones[0]
	assign(&zone, in.AvailabilityZone)
	switch {
	case !slices.Contains(r.Zones, zone):
		return nil, invalidValue("Value (%s) for parameter availabilityZone is invalid. Subnets can currently only be created in the following availability zones: %v.", zone, r.Zones)
	case !slices.ContainsFunc(vpc.CIDRs, func(outer netip.Prefix) bool { return within(outer, cidr) }):
		return nil, refuse("InvalidSubnet.Range", "The CIDR '%s' is invalid.", cidr)
	case r.rangeTaken(vpc.ID, cidr):
		return nil, refuse("InvalidSubnet.Conflict", "The CIDR '%s' conflicts with another subnet", cidr)
	}
	tags, err := tagsAtCreation(in.TagSpecifications, ec2types.ResourceTypeSubnet)
	if err != nil {
		return nil, err
	}
	subnet := r.Subnets.add(&Subnet{Resource: r.newResource(r.newID("subnet"), tags), VPC: vpc.ID, Zone: zone, CIDR: cidr, HostnameType: "ip-name"})
	return &ec2.CreateSubnetOutput{Subnet: new(r.renderSubnet(subnet))}, nil
}

func (r *request) rangeTaken(vpc string, cidr netip.Prefix) bool {
	return r.Subnets.has(func(s *Subnet) bool { return s.VPC == vpc && s.CIDR.Overlaps(cidr) })
}

func describeSubnets(r *request, in *ec2.DescribeSubnetsInput) (*ec2.DescribeSubnetsOutput, error) {
	found, next, err := subnets.list(r, r.Subnets, query{in.SubnetIds, in.Filters, in.MaxResults, in.NextToken})
	return &ec2.DescribeSubnetsOutput{Subnets: each(found, r.renderSubnet), NextToken: next}, err
}

func modifySubnetAttribute(r *request, in *ec2.ModifySubnetAttributeInput) (*ec2.ModifySubnetAttributeOutput, error) {
	subnet, err := subnets.get(r.Subnets, in.SubnetId)
	switch {
	case err != nil:
		return nil, err
	case (in.MapPublicIpOnLaunch == nil) == (in.PrivateDnsHostnameTypeOnLaunch == ""):
		return nil, refuse("InvalidParameterCombination", "Exactly one of the simulated attributes can be modified at a time")
	case in.MapPublicIpOnLaunch != nil:
		subnet.PublicAddresses = value(in.MapPublicIpOnLaunch.Value)
	default:
		subnet.HostnameType = string(in.PrivateDnsHostnameTypeOnLaunch)
	}
	return &ec2.ModifySubnetAttributeOutput{}, nil
}

func deleteSubnet(r *request, in *ec2.DeleteSubnetInput) (*ec2.DeleteSubnetOutput, error) {
	subnet, err := subnets.get(r.Subnets, in.SubnetId)
	if err != nil {
		return nil, err
	}
	if r.Interfaces.has(func(eni *Interface) bool { return eni.Subnet == subnet.ID }) {
		return nil, hasDependencies("subnet", subnet.ID)
	}
	for _, routes := range r.RouteTables {
		delete(routes.Subnets, subnet.ID)
	}
	delete(r.Subnets, subnet.ID)
	return &ec2.DeleteSubnetOutput{}, nil
}
