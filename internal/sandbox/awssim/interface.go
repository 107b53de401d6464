package awssim

import (
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(createInterface)
	handle(describeInterfaces)
	handle(modifyInterfaceAttribute)
	handle(deleteInterface)
}

// Interface is a simulated network interface.
type Interface struct {
	Resource
	VPC, Subnet, Zone   string
	Type, Description   string
	PrivateIP, PublicIP string
	Groups              []string
	// Instance is the instance that it is attached to, if any.
	Instance            string
	DeviceIndex         int32
	DeleteOnTermination bool
	// Holder is the balancer, NAT gateway or endpoint for which AWS manages it, if any.
	Holder string
}

var interfaces = kind[*Interface]{noun: "networkInterface ID", notFound: "InvalidNetworkInterfaceID.NotFound", filters: map[string]func(*request, *Interface) []string{
	"network-interface-id":   field(idOf[*Interface]),
	"vpc-id":                 field(func(i *Interface) string { return i.VPC }),
	"subnet-id":              field(func(i *Interface) string { return i.Subnet }),
	"availability-zone":      field(func(i *Interface) string { return i.Zone }),
	"description":            field(func(i *Interface) string { return i.Description }),
	"interface-type":         field(func(i *Interface) string { return i.Type }),
	"private-ip-address":     field(func(i *Interface) string { return i.PrivateIP }),
	"attachment.instance-id": field(func(i *Interface) string { return i.Instance }),
	"status":                 field(func(i *Interface) string { return string(i.status()) }),
	"requester-managed":      field(func(i *Interface) string { return strconv.FormatBool(i.Holder != "") }),
	"group-id":               func(_ *request, i *Interface) []string { return i.Groups },
}}

func (i *Interface) status() ec2types.NetworkInterfaceStatus {
	if i.Instance == "" && i.Holder == "" {
		return ec2types.NetworkInterfaceStatusAvailable
	}
	return ec2types.NetworkInterfaceStatusInUse
}

func (i *Interface) attachmentID() *string { return new("eni-attach-0" + digest(i.ID)[:16]) }

func (r *region) privateName(ip string) string {
	return "ip-" + strings.ReplaceAll(ip, ".", "-") + "." + r.privateDomain()
}

// publicName is empty for an interface without a public address. Like every name here, it resolves nowhere.
func (r *region) publicName(ip string) string {
	if ip == "" {
		return ""
	}
	return "ec2-" + strings.ReplaceAll(ip, ".", "-") + "." + r.Name + ".compute." + publicDomain
}

const publicDomain = "sandbox.invalid"

func (r *request) renderInterface(i *Interface) ec2types.NetworkInterface {
	out := ec2types.NetworkInterface{
		NetworkInterfaceId: new(i.ID), VpcId: new(i.VPC), SubnetId: new(i.Subnet), AvailabilityZone: new(i.Zone), OwnerId: new(AccountID),
		InterfaceType: ec2types.NetworkInterfaceType(i.Type), Description: new(i.Description), Status: i.status(), RequesterManaged: new(i.Holder != ""),
		PrivateIpAddress: new(i.PrivateIP), PrivateDnsName: new(r.privateName(i.PrivateIP)), Groups: r.groupIdentifiers(i.Groups), TagSet: i.ec2Tags(),
	}
	if i.status() == ec2types.NetworkInterfaceStatusInUse {
		out.Attachment = &ec2types.NetworkInterfaceAttachment{
			AttachmentId: i.attachmentID(), InstanceId: text(i.Instance), DeviceIndex: new(i.DeviceIndex),
			DeleteOnTermination: new(i.DeleteOnTermination), Status: ec2types.AttachmentStatusAttached,
		}
	}
	if i.PublicIP != "" {
		out.Association = &ec2types.NetworkInterfaceAssociation{PublicIp: new(i.PublicIP), PublicDnsName: new(r.publicName(i.PublicIP))}
	}
	return out
}

// subnetsWithRoom finds subnets that can each take another interface.
func (r *request) subnetsWithRoom(ids []string) ([]*Subnet, error) {
	var found []*Subnet
	for _, id := range ids {
		subnet, err := subnets.get(r.Subnets, &id)
		if err != nil {
			return nil, err
		}
		if r.freeAddresses(subnet) <= 0 {
			return nil, refuse("InsufficientFreeAddressesInSubnet", "There are not enough free addresses in subnet '%s' to satisfy the request.", id)
		}
		found = append(found, subnet)
	}
	return found, nil
}

// addInterface needs a subnet with room. Addresses are handed out in a ring, so a replaced
// instance does not inherit its predecessor's host name at once.
func (r *request) addInterface(subnet *Subnet, groups []string, tags map[string]string) *Interface {
	taken := map[string]bool{}
	for _, other := range r.Interfaces {
		if other.Subnet == subnet.ID {
			taken[other.PrivateIP] = true
		}
	}
	ip := subnet.nextAddress()
	for taken[ip] && len(taken) < subnet.capacity() {
		ip = subnet.nextAddress()
	}
	return r.Interfaces.add(&Interface{
		Resource: r.newResource(r.newID("eni"), tags), VPC: subnet.VPC, Subnet: subnet.ID, Zone: subnet.Zone,
		Type: "interface", PrivateIP: ip, Groups: union(nil, groups...),
	})
}

func (r *request) removeInterface(id string) {
	if eni := r.Interfaces[id]; eni != nil {
		r.unbindAddresses(eni)
		delete(r.Interfaces, id)
	}
}

func (r *request) heldBy(holder string) []*Interface {
	return r.Interfaces.where(func(i *Interface) bool { return i.Holder == holder })
}

// releaseInterfaces lets a deleted holder's interfaces go, after a while.
func (r *request) releaseInterfaces(holder string) {
	for _, eni := range r.heldBy(holder) {
		r.schedule(r.delays.Interface, interfaceExpires, eni.ID)
	}
}

func createInterface(r *request, in *ec2.CreateNetworkInterfaceInput) (*ec2.CreateNetworkInterfaceOutput, error) {
	eni, found, err := replayed(r, r.Interfaces, in.ClientToken, in)
	if err != nil {
		return nil, err
	}
	if !found {
		homes, err := r.subnetsWithRoom([]string{value(in.SubnetId)})
		if err != nil {
			return nil, err
		}
		if err := r.checkGroups(homes[0].VPC, in.Groups); err != nil {
			return nil, err
		}
		tags, err := tagsAtCreation(in.TagSpecifications, ec2types.ResourceTypeNetworkInterface)
		if err != nil {
			return nil, err
		}
		eni = r.addInterface(homes[0], r.groupsOrDefault(homes[0].VPC, in.Groups), tags)
		eni.Description = value(in.Description)
		r.rememberToken(in.ClientToken, in, eni.ID)
	}
	return &ec2.CreateNetworkInterfaceOutput{NetworkInterface: new(r.renderInterface(eni))}, nil
}

func describeInterfaces(r *request, in *ec2.DescribeNetworkInterfacesInput) (*ec2.DescribeNetworkInterfacesOutput, error) {
	found, next, err := interfaces.list(r, r.Interfaces, query{in.NetworkInterfaceIds, in.Filters, in.MaxResults, in.NextToken})
	return &ec2.DescribeNetworkInterfacesOutput{NetworkInterfaces: each(found, r.renderInterface), NextToken: next}, err
}

func (r *request) setGroups(eni *Interface, groups []string) error {
	if slices.Contains(groups, "") || len(groups) == 0 {
		return refuse("InvalidParameterCombination", "No attributes specified, or none that the sandbox simulates.")
	}
	if err := r.checkGroups(eni.VPC, groups); err != nil {
		return err
	}
	eni.Groups = union(nil, groups...)
	return nil
}

func modifyInterfaceAttribute(r *request, in *ec2.ModifyNetworkInterfaceAttributeInput) (*ec2.ModifyNetworkInterfaceAttributeOutput, error) {
	eni, err := interfaces.get(r.Interfaces, in.NetworkInterfaceId)
	if err != nil {
		return nil, err
	}
	if eni.Holder != "" {
		return nil, refuse("AuthFailure", "You do not have permission to access the specified resource.")
	}
	return &ec2.ModifyNetworkInterfaceAttributeOutput{}, r.setGroups(eni, in.Groups)
}

func deleteInterface(r *request, in *ec2.DeleteNetworkInterfaceInput) (*ec2.DeleteNetworkInterfaceOutput, error) {
	eni, err := interfaces.get(r.Interfaces, in.NetworkInterfaceId)
	if err != nil {
		return nil, err
	}
	if eni.status() == ec2types.NetworkInterfaceStatusInUse {
		return nil, refuse("InvalidNetworkInterface.InUse", "Network interface '%s' is currently in use.", eni.ID)
	}
	r.removeInterface(eni.ID)
	return &ec2.DeleteNetworkInterfaceOutput{}, nil
}
