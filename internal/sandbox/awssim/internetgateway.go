package awssim

import (
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(createInternetGateway)
	handle(describeInternetGateways)
	handle(attachInternetGateway)
	handle(detachInternetGateway)
	handle(deleteInternetGateway)
}

// InternetGateway is a simulated internet gateway.
type InternetGateway struct {
	Resource
	// VPC is empty while it is detached.
	VPC string
}

var internetGateways = kind[*InternetGateway]{
	noun: "internetGateway ID", notFound: "InvalidInternetGatewayID.NotFound",
	filters: map[string]func(*request, *InternetGateway) []string{
		"internet-gateway-id": field(idOf[*InternetGateway]),
		"attachment.vpc-id":   field(func(g *InternetGateway) string { return g.VPC }),
	},
}

func (g *InternetGateway) render() ec2types.InternetGateway {
	out := ec2types.InternetGateway{InternetGatewayId: new(g.ID), OwnerId: new(AccountID), Tags: g.ec2Tags()}
	if g.VPC != "" {
		// EC2 says "available" here, which the SDK's list of values lacks.
		out.Attachments = []ec2types.InternetGatewayAttachment{{VpcId: new(g.VPC), State: "available"}}
	}
	return out
}

func (r *request) reachesInternet(vpc string) bool {
	return r.InternetGateways.has(func(g *InternetGateway) bool { return g.VPC == vpc })
}

func createInternetGateway(r *request, in *ec2.CreateInternetGatewayInput) (*ec2.CreateInternetGatewayOutput, error) {
	tags, err := tagsAtCreation(in.TagSpecifications, ec2types.ResourceTypeInternetGateway)
	if err != nil {
		return nil, err
	}
	gateway := r.InternetGateways.add(&InternetGateway{Resource: r.newResource(r.newID("igw"), tags)})
	return &ec2.CreateInternetGatewayOutput{InternetGateway: new(gateway.render())}, nil
}

func describeInternetGateways(r *request, in *ec2.DescribeInternetGatewaysInput) (*ec2.DescribeInternetGatewaysOutput, error) {
	found, next, err := internetGateways.list(r, r.InternetGateways, query{in.InternetGatewayIds, in.Filters, in.MaxResults, in.NextToken})
	return &ec2.DescribeInternetGatewaysOutput{InternetGateways: each(found, (*InternetGateway).render), NextToken: next}, err
}

func attachInternetGateway(r *request, in *ec2.AttachInternetGatewayInput) (*ec2.AttachInternetGatewayOutput, error) {
	gateway, err := internetGateways.get(r.InternetGateways, in.InternetGatewayId)
	if err != nil {
		return nil, err
	}
	vpc, err := vpcs.get(r.VPCs, in.VpcId)
	switch {
	case err != nil:
		return nil, err
	case gateway.VPC != "":
		return nil, refuse("Resource.AlreadyAssociated", "resource %s is already attached to network %s", gateway.ID, gateway.VPC)
	case r.reachesInternet(vpc.ID):
		return nil, invalidValue("Network %s already has an internet gateway attached", vpc.ID)
	}
	gateway.VPC = vpc.ID
	return &ec2.AttachInternetGatewayOutput{}, nil
}

func detachInternetGateway(r *request, in *ec2.DetachInternetGatewayInput) (*ec2.DetachInternetGatewayOutput, error) {
	gateway, err := internetGateways.get(r.InternetGateways, in.InternetGatewayId)
	switch {
	case err != nil:
		return nil, err
	case gateway.VPC == "" || gateway.VPC != value(in.VpcId):
		return nil, refuse("Gateway.NotAttached", "resource %s is not attached to network %s", gateway.ID, value(in.VpcId))
	case r.Interfaces.has(func(eni *Interface) bool { return eni.VPC == gateway.VPC && eni.PublicIP != "" }):
		return nil, refuse("DependencyViolation", "Network %s has some mapped public address(es). Please unmap those public address(es) before detaching the gateway.", gateway.VPC)
	}
	gateway.VPC = ""
	return &ec2.DetachInternetGatewayOutput{}, nil
}

func deleteInternetGateway(r *request, in *ec2.DeleteInternetGatewayInput) (*ec2.DeleteInternetGatewayOutput, error) {
	gateway, err := internetGateways.get(r.InternetGateways, in.InternetGatewayId)
	if err != nil {
		return nil, err
	}
	if gateway.VPC != "" {
		return nil, hasDependencies("internetGateway", gateway.ID)
	}
	delete(r.InternetGateways, gateway.ID)
	return &ec2.DeleteInternetGatewayOutput{}, nil
}
