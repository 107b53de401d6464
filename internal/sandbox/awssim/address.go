package awssim

import (
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(allocateAddress)
	handle(describeAddresses)
	handle(associateAddress)
	handle(disassociateAddress)
	handle(releaseAddress)
}

// Address is a simulated Elastic IP.
type Address struct {
	Resource
	IP string
	// Interface and Association are empty while it is unused.
	Interface, Association string
}

var addresses = kind[*Address]{noun: "allocation ID", notFound: "InvalidAllocationID.NotFound", filters: map[string]func(*request, *Address) []string{
	"allocation-id":        field(idOf[*Address]),
	"public-ip":            field(func(a *Address) string { return a.IP }),
	"network-interface-id": field(func(a *Address) string { return a.Interface }),
	"association-id":       field(func(a *Address) string { return a.Association }),
	"instance-id":          func(r *request, a *Address) []string { return []string{value(r.Interfaces[a.Interface]).Instance} },
	"domain":               always[*Address]("vpc"),
}}

// newPublicIP draws from 198.18.0.0/15, which is set aside for tests and leads nowhere.
func (r *request) newPublicIP() string {
	r.account.Sequence++
	n := r.account.Sequence
	return fmt.Sprintf("198.%d.%d.%d", 18+n>>16&1, n>>8&255, n&255)
}

func allocateAddress(r *request, in *ec2.AllocateAddressInput) (*ec2.AllocateAddressOutput, error) {
	tags, err := tagsAtCreation(in.TagSpecifications, ec2types.ResourceTypeElasticIp)
	if err != nil {
		return nil, err
	}
	if r.exceeds(QuotaAddresses, len(r.Addresses)+1) {
		return nil, refuse("AddressLimitExceeded", "The maximum number of addresses has been reached.")
	}
	address := r.Addresses.add(&Address{Resource: r.newResource(r.newID("eipalloc"), tags), IP: r.newPublicIP()})
	return &ec2.AllocateAddressOutput{AllocationId: new(address.ID), PublicIp: new(address.IP), Domain: ec2types.DomainTypeVpc}, nil
}

func describeAddresses(r *request, in *ec2.DescribeAddressesInput) (*ec2.DescribeAddressesOutput, error) {
	filters := in.Filters
	if len(in.PublicIps) > 0 {
		filters = append([]ec2types.Filter{{Name: new("public-ip"), Values: in.PublicIps}}, filters...)
	}
	found, err := addresses.listAll(r, r.Addresses, in.AllocationIds, filters)
	return &ec2.DescribeAddressesOutput{Addresses: each(found, func(a *Address) ec2types.Address {
		eni := value(r.Interfaces[a.Interface])
		return ec2types.Address{
			AllocationId: new(a.ID), PublicIp: new(a.IP), Domain: ec2types.DomainTypeVpc, AssociationId: text(a.Association),
			NetworkInterfaceId: text(a.Interface), InstanceId: text(eni.Instance), PrivateIpAddress: text(eni.PrivateIP), Tags: a.ec2Tags(),
		}
	})}, err
}

func (r *request) bindAddress(address *Address, eni *Interface) {
	r.unbindAddresses(eni)
	address.Interface, address.Association, eni.PublicIP = eni.ID, r.newID("eipassoc"), address.IP
}

func (r *request) unbindAddresses(eni *Interface) {
	for _, address := range r.Addresses {
		if address.Interface == eni.ID {
			address.Interface, address.Association, eni.PublicIP = "", "", ""
		}
	}
}

func associateAddress(r *request, in *ec2.AssociateAddressInput) (*ec2.AssociateAddressOutput, error) {
	address, err := addresses.get(r.Addresses, in.AllocationId)
	if err != nil {
		return nil, err
	}
	target := in.NetworkInterfaceId
	if in.InstanceId != nil {
		instance, err := instances.get(r.Instances, in.InstanceId)
		if err != nil {
			return nil, err
		}
		if instance.State != running && instance.State != stopped {
			return nil, refuse("InvalidInstanceID", "The instance '%s' is not in a valid state for this operation.", instance.ID)
		}
		target = &instance.Interfaces[0]
	}
	eni, err := interfaces.get(r.Interfaces, target)
	switch {
	case err != nil:
		return nil, err
	case !r.reachesInternet(eni.VPC):
		return nil, refuse("Gateway.NotAttached", "Network %s is not attached to any internet gateway", eni.VPC)
	case address.Interface != "" && address.Interface != eni.ID:
		return nil, refuse("Resource.AlreadyAssociated", "resource %s is already associated with associate-id %s", address.ID, address.Association)
	}
	r.bindAddress(address, eni)
	return &ec2.AssociateAddressOutput{AssociationId: new(address.Association)}, nil
}

func disassociateAddress(r *request, in *ec2.DisassociateAddressInput) (*ec2.DisassociateAddressOutput, error) {
	address, found := r.Addresses.first(func(a *Address) bool { return a.Association != "" && a.Association == value(in.AssociationId) })
	if !found {
		return nil, refuse("InvalidAssociationID.NotFound", "The association ID '%s' does not exist", value(in.AssociationId))
	}
	eni := r.Interfaces[address.Interface]
	if eni.Holder != "" {
		return nil, refuse("AuthFailure", "You do not have permission to access the specified resource.")
	}
	r.unbindAddresses(eni)
	return &ec2.DisassociateAddressOutput{}, nil
}

func releaseAddress(r *request, in *ec2.ReleaseAddressInput) (*ec2.ReleaseAddressOutput, error) {
	address, err := addresses.get(r.Addresses, in.AllocationId)
	if err != nil {
		return nil, err
	}
	if address.Interface != "" {
		return nil, refuse("InvalidIPAddress.InUse", "Address %s is in use.", address.IP)
	}
	delete(r.Addresses, address.ID)
	return &ec2.ReleaseAddressOutput{}, nil
}
