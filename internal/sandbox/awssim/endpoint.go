package awssim

import (
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(createEndpoint)
	handle(describeEndpoints)
	handle(deleteEndpoints)
}

// endpoint is a VPC endpoint. It routes nothing: it is here as something that another tool leaves in the way.
type endpoint struct {
	Resource
	VPC, Service string
}

var endpoints = kind[*endpoint]{noun: "Vpc Endpoint Id", notFound: "InvalidVpcEndpointId.NotFound", filters: map[string]func(*request, *endpoint) []string{
	"vpc-endpoint-id": field(idOf[*endpoint]),
	"vpc-id":          field(func(e *endpoint) string { return e.VPC }),
	"service-name":    field(func(e *endpoint) string { return e.Service }),
}}

func (e *endpoint) render() ec2types.VpcEndpoint {
	return ec2types.VpcEndpoint{VpcEndpointId: new(e.ID), VpcId: new(e.VPC), ServiceName: new(e.Service), State: "available", Tags: e.ec2Tags()}
}

func createEndpoint(r *request, in *ec2.CreateVpcEndpointInput) (*ec2.CreateVpcEndpointOutput, error) {
	vpc, err := vpcs.get(r.VPCs, in.VpcId)
	if err != nil {
		return nil, err
	}
	tags, err := tagsAtCreation(in.TagSpecifications, ec2types.ResourceTypeVpcEndpoint)
	if err != nil {
		return nil, err
	}
	homes, err := r.subnetsWithRoom(in.SubnetIds)
	if err != nil {
		return nil, err
	}
	if err := r.checkGroups(vpc.ID, in.SecurityGroupIds); err != nil {
		return nil, err
	}
	created := r.Endpoints.add(&endpoint{Resource: r.newResource(r.newID("vpce"), tags), VPC: vpc.ID, Service: value(in.ServiceName)})
	for _, subnet := range homes {
		eni := r.addInterface(subnet, in.SecurityGroupIds, nil)
		eni.Type, eni.Holder, eni.Description = "vpc_endpoint", created.ID, "VPC Endpoint Interface "+created.ID
	}
	return &ec2.CreateVpcEndpointOutput{VpcEndpoint: new(created.render())}, nil
}

func describeEndpoints(r *request, in *ec2.DescribeVpcEndpointsInput) (*ec2.DescribeVpcEndpointsOutput, error) {
	found, next, err := endpoints.list(r, r.Endpoints, query{in.VpcEndpointIds, in.Filters, in.MaxResults, in.NextToken})
	return &ec2.DescribeVpcEndpointsOutput{VpcEndpoints: each(found, (*endpoint).render), NextToken: next}, err
}

func deleteEndpoints(r *request, in *ec2.DeleteVpcEndpointsInput) (*ec2.DeleteVpcEndpointsOutput, error) {
	for _, id := range in.VpcEndpointIds {
		if _, err := endpoints.get(r.Endpoints, &id); err != nil {
			return nil, err
		}
	}
	for _, id := range in.VpcEndpointIds {
		r.releaseInterfaces(id)
		delete(r.Endpoints, id)
	}
	return &ec2.DeleteVpcEndpointsOutput{}, nil
}
