package moto

import (
	"context"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
)

// MarkStocked makes Leftovers leave out whatever exists now. Start does so for moto's default VPC.
func (s *Server) MarkStocked(t testing.TB) {
	t.Helper()
	s.baseline = s.inventory(t)
}

// Leftovers names what exists in Region and did not at MarkStocked, such as "subnet subnet-0a1b".
// It leaves out network interfaces, which moto never deletes with their instance or gateway, and IAM.
func (s *Server) Leftovers(t testing.TB) []string {
	t.Helper()
	return slices.DeleteFunc(s.inventory(t), func(name string) bool { return slices.Contains(s.baseline, name) })
}

type inventory struct {
	t     testing.TB
	names []string
}

func (i *inventory) add(noun string, id *string) {
	i.names = append(i.names, noun+" "+aws.ToString(id))
}

// read makes a list call without parameters.
func read[In, Out, Options any](i *inventory, list func(context.Context, *In, ...func(*Options)) (*Out, error)) *Out {
	i.t.Helper()
	out, err := list(context.Background(), new(In))
	if err != nil {
		i.t.Fatalf("list moto's resources: %v", err)
	}
	return out
}

// inventory reads first pages only, which is enough to show that something is left.
func (s *Server) inventory(t testing.TB) []string {
	t.Helper()
	i := &inventory{t: t}
	i.addNetwork(ec2.NewFromConfig(s.ByHand()))
	i.addInstances(ec2.NewFromConfig(s.ByHand()))
	balancing := elbv2.NewFromConfig(s.ByHand())
	for _, b := range read(i, balancing.DescribeLoadBalancers).LoadBalancers {
		i.add("load balancer", b.LoadBalancerArn)
	}
	for _, g := range read(i, balancing.DescribeTargetGroups).TargetGroups {
		i.add("target group", g.TargetGroupArn)
	}
	for _, b := range read(i, elb.NewFromConfig(s.ByHand()).DescribeLoadBalancers).LoadBalancerDescriptions {
		i.add("classic load balancer", b.LoadBalancerName)
	}
	for _, secret := range read(i, secretsmanager.NewFromConfig(s.ByHand()).ListSecrets).SecretList {
		i.add("secret", secret.Name)
	}
	return i.names
}

func (i *inventory) addNetwork(api *ec2.Client) {
	for _, vpc := range read(i, api.DescribeVpcs).Vpcs {
		i.add("VPC", vpc.VpcId)
	}
	for _, subnet := range read(i, api.DescribeSubnets).Subnets {
		i.add("subnet", subnet.SubnetId)
	}
	for _, gateway := range read(i, api.DescribeInternetGateways).InternetGateways {
		i.add("internet gateway", gateway.InternetGatewayId)
	}
	for _, address := range read(i, api.DescribeAddresses).Addresses {
		i.add("address", address.AllocationId)
	}
	for _, gateway := range read(i, api.DescribeNatGateways).NatGateways {
		if gateway.State != ec2types.NatGatewayStateDeleted {
			i.add("NAT gateway", gateway.NatGatewayId)
		}
	}
	for _, table := range read(i, api.DescribeRouteTables).RouteTables {
		if !slices.ContainsFunc(table.Associations, func(a ec2types.RouteTableAssociation) bool { return aws.ToBool(a.Main) }) {
			i.add("route table", table.RouteTableId)
		}
	}
	for _, group := range read(i, api.DescribeSecurityGroups).SecurityGroups {
		if aws.ToString(group.GroupName) != "default" {
			i.add("security group", group.GroupId)
		}
	}
}

func (i *inventory) addInstances(api *ec2.Client) {
	for pages := ec2.NewDescribeInstancesPaginator(api, &ec2.DescribeInstancesInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(context.Background())
		if err != nil {
			i.t.Fatalf("list moto's instances: %v", err)
		}
		for _, reservation := range page.Reservations {
			for _, instance := range reservation.Instances {
				if instance.State.Name != ec2types.InstanceStateNameTerminated {
					i.add("instance", instance.InstanceId)
				}
			}
		}
	}
	for _, volume := range read(i, api.DescribeVolumes).Volumes {
		// An instance stands for its volumes, and a volume that outlives it is detached. The exception is moto's own:
		// it gives an instance from a launch template a second root volume, and leaves that attached for ever.
		if len(volume.Attachments) == 0 {
			i.add("volume", volume.VolumeId)
		}
	}
}
