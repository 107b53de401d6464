package aws

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// Dependant is a network interface or a VPC endpoint. It keeps what it uses from being deleted.
type Dependant struct {
	ID, VPC, Description string
	Tags                 Tags
	Endpoint             bool
	// Uses holds the ids of its subnet and security groups.
	Uses []string
	// Instance is the instance that an interface is attached to, if any.
	Instance string
	// Lingers marks the interface of a load balancer or a NAT gateway, which goes some time after them.
	Lingers  bool
	Detached bool
	Public   bool
}

func dependantSource(list func(context.Context, *Account) ([]Dependant, error)) *source[Dependant] {
	return &source[Dependant]{
		list:   list,
		id:     func(d Dependant) string { return d.ID },
		groups: func(d Dependant) []string { return []string{d.VPC} },
	}
}

var interfaces = dependantSource(func(ctx context.Context, a *Account) ([]Dependant, error) {
	pages := ec2.NewDescribeNetworkInterfacesPaginator(a.ec2, &ec2.DescribeNetworkInterfacesInput{MaxResults: aws.Int32(pageSize)})
	return allPages(ctx, pages, func(page *ec2.DescribeNetworkInterfacesOutput) []Dependant {
		return each(page.NetworkInterfaces, dependantFrom)
	})
})

func dependantFrom(in ec2types.NetworkInterface) Dependant {
	description := aws.ToString(in.Description)
	groups := each(in.Groups, func(g ec2types.GroupIdentifier) string { return aws.ToString(g.GroupId) })
	return Dependant{
		ID: aws.ToString(in.NetworkInterfaceId), VPC: aws.ToString(in.VpcId), Description: description, Tags: tagsFromEC2(in.TagSet),
		Uses:     sorted(append(groups, aws.ToString(in.SubnetId))),
		Instance: aws.ToString(present(in.Attachment).InstanceId),
		Lingers: strings.HasPrefix(description, "ELB ") || strings.HasPrefix(description, "Interface for NAT Gateway") ||
			in.InterfaceType == "nat_gateway" || in.InterfaceType == ec2types.NetworkInterfaceTypeNetworkLoadBalancer,
		Detached: in.Status == ec2types.NetworkInterfaceStatusAvailable,
		Public:   present(in.Association).PublicIp != nil,
	}
}

var endpoints = dependantSource(func(ctx context.Context, a *Account) ([]Dependant, error) {
	pages := ec2.NewDescribeVpcEndpointsPaginator(a.ec2, &ec2.DescribeVpcEndpointsInput{MaxResults: aws.Int32(pageSize)})
	return allPages(ctx, pages, func(page *ec2.DescribeVpcEndpointsOutput) []Dependant {
		var live []Dependant
		for _, in := range page.VpcEndpoints {
			if !strings.HasPrefix(strings.ToLower(string(in.State)), "delet") {
				live = append(live, Dependant{
					ID: aws.ToString(in.VpcEndpointId), VPC: aws.ToString(in.VpcId), Description: aws.ToString(in.ServiceName), Endpoint: true,
				})
			}
		}
		return live
	})
})

// Interfaces returns the network interfaces in a VPC.
func (a *Account) Interfaces(ctx context.Context, vpc string) ([]Dependant, error) {
	return interfaces.in(a).group(ctx, Fresh, vpc)
}

// Endpoints returns the endpoints in a VPC.
func (a *Account) Endpoints(ctx context.Context, vpc string) ([]Dependant, error) {
	return endpoints.in(a).group(ctx, Fresh, vpc)
}

// DeleteInterface removes a detached network interface. It succeeds if that is already gone.
func (a *Account) DeleteInterface(ctx context.Context, id string) error {
	_, err := a.ec2.DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: &id})
	return interfaces.in(a).deleted(fault.Ignore(err, fault.NotFound), id)
}
