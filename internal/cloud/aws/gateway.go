package aws

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// Gateway is an internet gateway. Its VPC is empty until it is attached.
type Gateway struct{ Resource }

var gateways = resourceSource(func(ctx context.Context, a *Account) ([]Gateway, error) {
	pages := ec2.NewDescribeInternetGatewaysPaginator(a.ec2, &ec2.DescribeInternetGatewaysInput{MaxResults: aws.Int32(pageSize)})
	return allPages(ctx, pages, func(page *ec2.DescribeInternetGatewaysOutput) []Gateway {
		return each(page.InternetGateways, gatewayFrom)
	})
})

func gatewayFrom(in ec2types.InternetGateway) Gateway {
	g := Gateway{Resource{Kind: KindGateway, ID: aws.ToString(in.InternetGatewayId), Tags: tagsFromEC2(in.Tags)}}
	for _, attachment := range in.Attachments {
		if attachment.State != ec2types.AttachmentStatusDetached {
			g.VPC = aws.ToString(attachment.VpcId)
		}
	}
	return g
}

// CreateGateway makes an internet gateway and returns its id.
func (a *Account) CreateGateway(ctx context.Context, tags Tags) (string, error) {
	out, err := a.ec2.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{
		TagSpecifications: tags.atCreation(ec2types.ResourceTypeInternetGateway),
	})
	if err != nil {
		return "", Plain(err)
	}
	id := aws.ToString(present(out.InternetGateway).InternetGatewayId)
	return gateways.in(a).created(Gateway{Resource{Kind: KindGateway, ID: id, Tags: tags}})
}

// AttachGateway attaches an internet gateway to a VPC.
func (a *Account) AttachGateway(ctx context.Context, id, vpc string) error {
	_, err := a.ec2.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{InternetGatewayId: &id, VpcId: &vpc})
	return gateways.in(a).wrote(err, id, attachedTo(vpc))
}

// DetachGateway takes an internet gateway off a VPC. It succeeds if the two are already apart.
func (a *Account) DetachGateway(ctx context.Context, id, vpc string) error {
	_, err := a.ec2.DetachInternetGateway(ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: &id, VpcId: &vpc})
	if fault.IsBusy(err) {
		return Plain(err)
	}
	return gateways.in(a).wrote(fault.Ignore(err, fault.NotFound), id, attachedTo(""))
}

func attachedTo(vpc string) func(Gateway) Gateway {
	return func(g Gateway) Gateway {
		g.VPC = vpc
		return g
	}
}

func (a *Account) deleteGateway(ctx context.Context, id string) error {
	gateway, _, err := gateways.in(a).get(ctx, Recent, id)
	if err != nil {
		return err
	}
	if gateway.VPC != "" {
		if err := a.DetachGateway(ctx, id, gateway.VPC); err != nil {
			return err
		}
	}
	_, err = a.ec2.DeleteInternetGateway(ctx, &ec2.DeleteInternetGatewayInput{InternetGatewayId: &id})
	return gateways.in(a).deleted(err, id)
}

// Address is an Elastic IP address. Its id is the allocation's.
type Address struct {
	Resource
	IP string
}

var addresses = func() *source[Address] {
	s := resourceSource(listAddresses)
	s.groups = func(address Address) []string { return append(address.lookupKeys(), address.IP) }
	return s
}()

func listAddresses(ctx context.Context, a *Account) ([]Address, error) {
	out, err := a.ec2.DescribeAddresses(ctx, &ec2.DescribeAddressesInput{})
	if err != nil {
		return nil, Plain(err)
	}
	return each(out.Addresses, func(in ec2types.Address) Address {
		return Address{
			Resource: Resource{Kind: KindAddress, ID: aws.ToString(in.AllocationId), Tags: tagsFromEC2(in.Tags)},
			IP:       aws.ToString(in.PublicIp),
		}
	}), nil
}

// AllocateAddress reserves a public address and returns its id.
func (a *Account) AllocateAddress(ctx context.Context, tags Tags) (string, error) {
	out, err := a.ec2.AllocateAddress(ctx, &ec2.AllocateAddressInput{
		Domain: ec2types.DomainTypeVpc, TagSpecifications: tags.atCreation(ec2types.ResourceTypeElasticIp),
	})
	if err != nil {
		return "", Plain(err)
	}
	return addresses.in(a).created(Address{
		Resource: Resource{Kind: KindAddress, ID: aws.ToString(out.AllocationId), Tags: tags}, IP: aws.ToString(out.PublicIp),
	})
}

// AddressIP returns the IP of an address, or "" if that is not known yet.
func (a *Account) AddressIP(ctx context.Context, id string) (string, error) {
	address, _, err := addresses.in(a).get(ctx, Recent, id)
	return address.IP, err
}

func (a *Account) releaseAddress(ctx context.Context, id string) error {
	_, err := a.ec2.ReleaseAddress(ctx, &ec2.ReleaseAddressInput{AllocationId: &id})
	return addresses.in(a).deleted(err, id)
}

// NAT is a NAT gateway. AWS goes on listing one for a while after it is Gone.
type NAT struct {
	Resource
	Subnet string
	// Address is the id of its Elastic IP address.
	Address   string
	PublicIPs []string
}

var nats = resourceSource(func(ctx context.Context, a *Account) ([]NAT, error) {
	pages := ec2.NewDescribeNatGatewaysPaginator(a.ec2, &ec2.DescribeNatGatewaysInput{MaxResults: aws.Int32(pageSize)})
	return allPages(ctx, pages, func(page *ec2.DescribeNatGatewaysOutput) []NAT { return each(page.NatGateways, natFrom) })
})

func natFrom(in ec2types.NatGateway) NAT {
	nat := NAT{Subnet: aws.ToString(in.SubnetId), Resource: Resource{
		Kind: KindNAT, ID: aws.ToString(in.NatGatewayId), VPC: aws.ToString(in.VpcId), Tags: tagsFromEC2(in.Tags),
		Phase: natPhase(in.State), Failure: aws.ToString(in.FailureMessage),
	}}
	for _, address := range in.NatGatewayAddresses {
		nat.PublicIPs = sorted(append(nat.PublicIPs, aws.ToString(address.PublicIp)))
		if nat.Address == "" {
			nat.Address = aws.ToString(address.AllocationId)
		}
	}
	return nat
}

func natPhase(state ec2types.NatGatewayState) Phase {
	switch state {
	case ec2types.NatGatewayStateAvailable:
		return Usable
	case ec2types.NatGatewayStateFailed:
		return Failed
	case ec2types.NatGatewayStateDeleting:
		return Leaving
	case ec2types.NatGatewayStateDeleted:
		return Gone
	default:
		return Starting
	}
}

// CreateNAT starts a NAT gateway and returns its id. The nonce in tags is the client token.
func (a *Account) CreateNAT(ctx context.Context, subnet, address string, tags Tags) (string, error) {
	out, err := a.ec2.CreateNatGateway(ctx, &ec2.CreateNatGatewayInput{
		SubnetId: &subnet, AllocationId: &address, ClientToken: optional(tags[NonceTag]),
		TagSpecifications: tags.atCreation(ec2types.ResourceTypeNatgateway),
	})
	if err != nil {
		return "", Plain(err)
	}
	nat := natFrom(present(out.NatGateway))
	nat.Subnet, nat.Address, nat.Tags = subnet, address, tags
	return nats.in(a).created(nat)
}

func (a *Account) deleteNAT(ctx context.Context, id string) error {
	_, err := a.ec2.DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: &id})
	return nats.in(a).wrote(err, id, func(nat NAT) NAT {
		switch nat.Phase {
		case Failed, Gone:
			nat.Phase = Gone // a failed gateway holds nothing, and may be listed as failed for an hour
		default:
			nat.Phase = Leaving
		}
		return nat
	})
}
