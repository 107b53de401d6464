package aws

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// VPC is a private network.
type VPC struct {
	Resource
	// CIDR is the primary range.
	CIDR string
}

var vpcs = resourceSource(func(ctx context.Context, a *Account) ([]VPC, error) {
	pages := ec2.NewDescribeVpcsPaginator(a.ec2, &ec2.DescribeVpcsInput{MaxResults: aws.Int32(pageSize)})
	return allPages(ctx, pages, func(page *ec2.DescribeVpcsOutput) []VPC { return each(page.Vpcs, vpcFrom) })
})

func vpcFrom(in ec2types.Vpc) VPC {
	id := aws.ToString(in.VpcId)
	return VPC{Resource: Resource{Kind: KindVPC, ID: id, VPC: id, Tags: tagsFromEC2(in.Tags)}, CIDR: aws.ToString(in.CidrBlock)}
}

// CreateVPC makes a VPC and returns its id.
func (a *Account) CreateVPC(ctx context.Context, cidr string, tags Tags) (string, error) {
	out, err := a.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: &cidr, TagSpecifications: tags.atCreation(ec2types.ResourceTypeVpc)})
	if err != nil {
		return "", Plain(err)
	}
	id := aws.ToString(present(out.Vpc).VpcId)
	return vpcs.in(a).created(VPC{Resource: Resource{Kind: KindVPC, ID: id, VPC: id, Tags: tags}, CIDR: cidr})
}

// EnableDNSHostnames gives a VPC's instances DNS names.
func (a *Account) EnableDNSHostnames(ctx context.Context, vpc string) error {
	_, err := a.ec2.ModifyVpcAttribute(ctx, &ec2.ModifyVpcAttributeInput{
		VpcId: &vpc, EnableDnsHostnames: &ec2types.AttributeBooleanValue{Value: new(true)},
	})
	return Plain(err)
}

func (a *Account) deleteVPC(ctx context.Context, id string) error {
	_, err := a.ec2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: &id})
	return vpcs.in(a).deleted(err, id)
}

// Subnet is one range of a VPC, in one zone.
type Subnet struct {
	Resource
	CIDR, Zone string
	// AssignsPublicIPs says that instances get a public address at launch.
	AssignsPublicIPs bool
}

var subnets = resourceSource(func(ctx context.Context, a *Account) ([]Subnet, error) {
	pages := ec2.NewDescribeSubnetsPaginator(a.ec2, &ec2.DescribeSubnetsInput{MaxResults: aws.Int32(pageSize)})
	return allPages(ctx, pages, func(page *ec2.DescribeSubnetsOutput) []Subnet { return each(page.Subnets, subnetFrom) })
})

func subnetFrom(in ec2types.Subnet) Subnet {
	return Subnet{
		Resource: Resource{Kind: KindSubnet, ID: aws.ToString(in.SubnetId), VPC: aws.ToString(in.VpcId), Tags: tagsFromEC2(in.Tags)},
		CIDR:     aws.ToString(in.CidrBlock), Zone: aws.ToString(in.AvailabilityZone),
		AssignsPublicIPs: aws.ToBool(in.MapPublicIpOnLaunch),
	}
}

// CreateSubnet makes a subnet and returns its id.
func (a *Account) CreateSubnet(ctx context.Context, vpc, cidr, zone string, tags Tags) (string, error) {
	out, err := a.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{
		VpcId: &vpc, CidrBlock: &cidr, AvailabilityZone: &zone, TagSpecifications: tags.atCreation(ec2types.ResourceTypeSubnet),
	})
	if err != nil {
		return "", Plain(err)
	}
	id := aws.ToString(present(out.Subnet).SubnetId)
	return subnets.in(a).created(Subnet{Resource: Resource{Kind: KindSubnet, ID: id, VPC: vpc, Tags: tags}, CIDR: cidr, Zone: zone})
}

// AssignPublicIPs sets whether a subnet's instances get a public address at launch.
func (a *Account) AssignPublicIPs(ctx context.Context, subnet string, assign bool) error {
	_, err := a.ec2.ModifySubnetAttribute(ctx, &ec2.ModifySubnetAttributeInput{
		SubnetId: &subnet, MapPublicIpOnLaunch: &ec2types.AttributeBooleanValue{Value: &assign},
	})
	return subnets.in(a).wrote(err, subnet, func(s Subnet) Subnet {
		s.AssignsPublicIPs = assign
		return s
	})
}

func (a *Account) deleteSubnet(ctx context.Context, id string) error {
	_, err := a.ec2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: &id})
	return subnets.in(a).deleted(err, id)
}

const everyZone = "*"

var zones = &source[string]{
	id:     func(name string) string { return name },
	groups: func(string) []string { return []string{everyZone} },
	list: func(ctx context.Context, a *Account) ([]string, error) {
		out, err := a.ec2.DescribeAvailabilityZones(ctx, &ec2.DescribeAvailabilityZonesInput{})
		if err != nil {
			return nil, Plain(err)
		}
		var names []string
		for _, zone := range out.AvailabilityZones {
			ordinary := zone.ZoneType == nil || *zone.ZoneType == "availability-zone"
			if ordinary && (zone.State == "" || zone.State == ec2types.AvailabilityZoneStateAvailable) {
				names = append(names, aws.ToString(zone.ZoneName))
			}
		}
		return names, nil
	},
}

// Zones returns the region's available zones in order, without Local and Wavelength Zones.
func (a *Account) Zones(ctx context.Context) ([]string, error) {
	return zones.in(a).group(ctx, Age(10*time.Minute), everyZone)
}
