package awssim

import (
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(createNATGateway)
	handle(describeNATGateways)
	handle(deleteNATGateway)
}

// NATGateway is a simulated public NAT gateway.
type NATGateway struct {
	Resource
	VPC, Subnet, Address, Interface string
	State                           ec2types.NatGatewayState
	FailureCode, FailureMessage     string `json:",omitempty"`
}

var natGateways = kind[*NATGateway]{noun: "NAT gateway", notFound: "NatGatewayNotFound", filters: map[string]func(*request, *NATGateway) []string{
	"nat-gateway-id": field(idOf[*NATGateway]),
	"vpc-id":         field(func(g *NATGateway) string { return g.VPC }),
	"subnet-id":      field(func(g *NATGateway) string { return g.Subnet }),
	"state":          field(func(g *NATGateway) string { return string(g.State) }),
}}

func (g *NATGateway) exists() bool {
	return g.State != ec2types.NatGatewayStateDeleted && g.State != ec2types.NatGatewayStateFailed
}

func (r *request) renderNATGateway(g *NATGateway) ec2types.NatGateway {
	eni := value(r.Interfaces[g.Interface])
	address := ec2types.NatGatewayAddress{AllocationId: new(g.Address), IsPrimary: new(true)}
	if g.State != ec2types.NatGatewayStatePending {
		address.NetworkInterfaceId, address.PublicIp, address.PrivateIp = text(eni.ID), text(eni.PublicIP), text(eni.PrivateIP)
	}
	return ec2types.NatGateway{
		NatGatewayId: new(g.ID), VpcId: new(g.VPC), SubnetId: new(g.Subnet), State: g.State, CreateTime: new(g.Created),
		ConnectivityType: ec2types.ConnectivityTypePublic, NatGatewayAddresses: []ec2types.NatGatewayAddress{address},
		FailureCode: text(g.FailureCode), FailureMessage: text(g.FailureMessage), Tags: g.ec2Tags(),
	}
}

func createNATGateway(r *request, in *ec2.CreateNatGatewayInput) (*ec2.CreateNatGatewayOutput, error) {
	gateway, found, err := replayed(r, r.NATGateways, in.ClientToken, in)
	if err == nil && !found {
		gateway, err = r.addNATGateway(in)
	}
	if err != nil {
		return nil, err
	}
	return &ec2.CreateNatGatewayOutput{NatGateway: new(r.renderNATGateway(gateway)), ClientToken: text(value(in.ClientToken))}, nil
}

func (r *request) addNATGateway(in *ec2.CreateNatGatewayInput) (*NATGateway, error) {
	subnet, err := subnets.get(r.Subnets, in.SubnetId)
	if err != nil {
		return nil, err
	}
	address, err := addresses.get(r.Addresses, in.AllocationId)
	if err != nil {
		return nil, err
	}
	tags, err := tagsAtCreation(in.TagSpecifications, ec2types.ResourceTypeNatgateway)
	if err != nil {
		return nil, err
	}
	if r.exceeds(QuotaNATGateways, len(r.NATGateways.where((*NATGateway).exists))+1) {
		return nil, refuse("NatGatewayLimitExceeded", "Performing this operation would exceed the limit of NAT gateways")
	}
	gateway := r.NATGateways.add(&NATGateway{
		Resource: r.newResource(r.newID("nat"), tags), VPC: subnet.VPC, Subnet: subnet.ID, Address: address.ID, State: ec2types.NatGatewayStatePending,
	})
	// EC2 accepts these requests, and lets the gateway fail later.
	switch {
	case address.Interface != "":
		gateway.FailureCode, gateway.FailureMessage = "Resource.AlreadyAssociated", "Elastic IP address ["+address.ID+"] is already associated"
	case !r.reachesInternet(subnet.VPC):
		gateway.FailureCode, gateway.FailureMessage = "Gateway.NotAttached", "Network "+subnet.VPC+" has no Internet gateway attached"
	case r.freeAddresses(subnet) == 0:
		gateway.FailureCode, gateway.FailureMessage = "InsufficientFreeAddressesInSubnet", "Subnet has insufficient free addresses to create this NAT gateway"
	default:
		eni := r.addInterface(subnet, nil, nil)
		eni.Type, eni.Holder, eni.Description = "nat_gateway", gateway.ID, "Interface for NAT Gateway "+gateway.ID
		gateway.Interface = eni.ID
		r.bindAddress(address, eni)
	}
	r.rememberToken(in.ClientToken, in, gateway.ID)
	r.schedule(r.delays.NATGateway, natSettles, gateway.ID)
	return gateway, nil
}

func (r *request) settleNATGateway(id string) {
	gateway := r.NATGateways[id]
	switch {
	case gateway == nil:
		return
	case gateway.State == ec2types.NatGatewayStateDeleting:
		gateway.State = ec2types.NatGatewayStateDeleted
	case gateway.FailureCode != "":
		gateway.State = ec2types.NatGatewayStateFailed
	default:
		gateway.State = ec2types.NatGatewayStateAvailable
		return
	}
	r.removeInterface(gateway.Interface)
	r.schedule(tombstoneLife, natExpires, id)
}

func describeNATGateways(r *request, in *ec2.DescribeNatGatewaysInput) (*ec2.DescribeNatGatewaysOutput, error) {
	found, next, err := natGateways.list(r, r.NATGateways, query{in.NatGatewayIds, in.Filter, in.MaxResults, in.NextToken})
	return &ec2.DescribeNatGatewaysOutput{NatGateways: each(found, r.renderNATGateway), NextToken: next}, err
}

func deleteNATGateway(r *request, in *ec2.DeleteNatGatewayInput) (*ec2.DeleteNatGatewayOutput, error) {
	gateway, err := natGateways.get(r.NATGateways, in.NatGatewayId)
	if err != nil {
		return nil, err
	}
	if gateway.State != ec2types.NatGatewayStateDeleting && gateway.State != ec2types.NatGatewayStateDeleted {
		gateway.State = ec2types.NatGatewayStateDeleting
		r.schedule(r.delays.NATGateway, natSettles, gateway.ID)
	}
	return &ec2.DeleteNatGatewayOutput{NatGatewayId: new(gateway.ID)}, nil
}
