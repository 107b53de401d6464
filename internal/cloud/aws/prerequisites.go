package aws

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// InstanceType is the hardware behind a type's name.
type InstanceType struct {
	Name string
	// Architectures holds "x86_64", "arm64" and the like.
	Architectures []string
	CPUs          int64
	MemoryMiB     int64
	NvidiaGPUs    int64
}

// Architecture returns the architecture to look up images for.
func (t InstanceType) Architecture() string {
	if slices.Contains(t.Architectures, "arm64") {
		return "arm64"
	}
	return "x86_64"
}

// Filter is an EC2 filter as a user wrote it, so its values may hold wildcards.
type Filter struct {
	Name   string
	Values []string
}

// SubnetMatch is a subnet that filters picked.
type SubnetMatch struct {
	ID, Zone string
	// AssignsPublicIP says that instances get a public address unless they decline it.
	AssignsPublicIP bool
}

var (
	typeLookup    = &lookup[InstanceType]{}
	keyPairLookup = &lookup[bool]{}
	profileLookup = &lookup[bool]{}
	groupLookup   = &lookup[[]string]{}
	subnetLookup  = &lookup[[]SubnetMatch]{}
)

// InstanceType returns the named type, if the region has it.
func (a *Account) InstanceType(ctx context.Context, name string) (InstanceType, bool, error) {
	if name == "" {
		return InstanceType{}, false, nil
	}
	return typeLookup.in(a).find(ctx, name, func(t InstanceType) bool { return t.Name != "" }, func() (InstanceType, error) {
		out, err := a.ec2.DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []ec2types.InstanceType{ec2types.InstanceType(name)}})
		switch code := Code(err); {
		case code == "InvalidInstanceType" || code == "InvalidInstanceType.NotFound":
			return InstanceType{}, nil
		case err != nil || len(out.InstanceTypes) == 0:
			return InstanceType{}, Plain(err)
		}
		return instanceTypeFrom(name, out.InstanceTypes[0]), nil
	})
}

func instanceTypeFrom(name string, in ec2types.InstanceTypeInfo) InstanceType {
	t := InstanceType{Name: name}
	if in.ProcessorInfo != nil {
		t.Architectures = each(in.ProcessorInfo.SupportedArchitectures, func(a ec2types.ArchitectureType) string { return string(a) })
	}
	if in.VCpuInfo != nil {
		t.CPUs = int64(aws.ToInt32(in.VCpuInfo.DefaultVCpus))
	}
	if in.MemoryInfo != nil {
		t.MemoryMiB = aws.ToInt64(in.MemoryInfo.SizeInMiB)
	}
	if in.GpuInfo != nil {
		for _, gpu := range in.GpuInfo.Gpus {
			if aws.ToString(gpu.Manufacturer) == "NVIDIA" {
				t.NvidiaGPUs += int64(aws.ToInt32(gpu.Count))
			}
		}
	}
	return t
}

// HasKeyPair reports whether the region has the named key pair.
func (a *Account) HasKeyPair(ctx context.Context, name string) (bool, error) {
	_, found, err := keyPairLookup.in(a).find(ctx, name, func(has bool) bool { return has }, func() (bool, error) {
		out, err := a.ec2.DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{KeyNames: []string{name}})
		return err == nil && len(out.KeyPairs) > 0, fault.Ignore(Plain(err), fault.NotFound)
	})
	return found, err
}

// HasInstanceProfile reports whether the account has the named instance profile.
func (a *Account) HasInstanceProfile(ctx context.Context, name string) (bool, error) {
	_, found, err := profileLookup.in(a).find(ctx, name, func(has bool) bool { return has }, func() (bool, error) {
		_, exists, err := a.ProfileRoles(ctx, name)
		return exists, err
	})
	return found, err
}

// MatchGroups returns the ids of a VPC's security groups that match every filter, in order.
func (a *Account) MatchGroups(ctx context.Context, age Age, vpcID string, filters []Filter) ([]string, error) {
	return groupLookup.in(a).get(ctx, age, fmt.Sprintf("%q %q", vpcID, filters), func() ([]string, error) {
		input := &ec2.DescribeSecurityGroupsInput{Filters: withinVPC(vpcID, filters), MaxResults: aws.Int32(pageSize)}
		ids, err := allPages(ctx, ec2.NewDescribeSecurityGroupsPaginator(a.ec2, input), func(page *ec2.DescribeSecurityGroupsOutput) (ids []string) {
			for _, group := range page.SecurityGroups {
				if aws.ToString(group.VpcId) == vpcID {
					ids = append(ids, aws.ToString(group.GroupId))
				}
			}
			return ids
		})
		return sorted(ids), err
	})
}

// MatchSubnets returns a VPC's subnets that match every filter.
func (a *Account) MatchSubnets(ctx context.Context, age Age, vpcID string, filters []Filter) ([]SubnetMatch, error) {
	return subnetLookup.in(a).get(ctx, age, fmt.Sprintf("%q %q", vpcID, filters), func() ([]SubnetMatch, error) {
		input := &ec2.DescribeSubnetsInput{Filters: withinVPC(vpcID, filters), MaxResults: aws.Int32(pageSize)}
		return allPages(ctx, ec2.NewDescribeSubnetsPaginator(a.ec2, input), func(page *ec2.DescribeSubnetsOutput) (matches []SubnetMatch) {
			for _, subnet := range page.Subnets {
				if aws.ToString(subnet.VpcId) == vpcID && subnet.SubnetId != nil {
					matches = append(matches, SubnetMatch{
						ID: *subnet.SubnetId, Zone: aws.ToString(subnet.AvailabilityZone), AssignsPublicIP: aws.ToBool(subnet.MapPublicIpOnLaunch),
					})
				}
			}
			return matches
		})
	})
}

// withinVPC adds a filter on the VPC, unless the user has one: EC2 does not say
// how two filters of one name combine. Callers check each result's VPC either way.
// For a VPC that is still to be made, the call at least tells whether the filters are valid.
func withinVPC(vpcID string, filters []Filter) []ec2types.Filter {
	converted := each(filters, func(f Filter) ec2types.Filter { return ec2types.Filter{Name: &f.Name, Values: f.Values} })
	if vpcID == "" || slices.ContainsFunc(filters, func(f Filter) bool { return f.Name == "vpc-id" }) {
		return converted
	}
	return append(converted, exactly("vpc-id", vpcID))
}

// ExactFilter returns a filter that matches one value as it is, without wildcards.
func ExactFilter(name, value string) Filter {
	return Filter{Name: name, Values: exactly(name, value).Values}
}
