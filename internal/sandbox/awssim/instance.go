package awssim

import (
	"encoding/base64"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(describeInstances)
	handle(describeInstanceAttribute)
	handle(modifyInstanceAttribute)
	handle(modifyMetadataOptions)
}

// Instance is a simulated EC2 instance.
type Instance struct {
	Resource
	State                     ec2types.InstanceStateName
	StateReason               string `json:",omitempty"`
	Type, Image, Architecture string
	VPC, Subnet, Zone         string
	Hostname                  string
	KeyPair, Profile          string
	ClientToken               string
	Spot                      bool
	Tenancy, PlacementGroup   string
	Metadata                  Metadata
	// Interfaces starts with the primary one.
	Interfaces []string
	Volumes    []string
	// UserData is what it was launched with, and BootData what cloud-init made of that.
	UserData, BootData []byte
	Started            time.Time `json:",omitzero"`

	// Groups, PrivateIP and PublicIP are those of the primary interface. They are only set in listings.
	Groups              []string `json:"-"`
	PrivateIP, PublicIP string   `json:"-"`
}

// Metadata is how an instance's metadata service is set up.
type Metadata struct {
	Endpoint, Tokens, IPv6, Tags string
	HopLimit                     int32
}

func (r *region) primary(i *Instance) Interface {
	if len(i.Interfaces) == 0 {
		return Interface{}
	}
	return value(r.Interfaces[i.Interfaces[0]])
}

var instances = kind[*Instance]{noun: "instance ID", notFound: "InvalidInstanceID.NotFound", filters: map[string]func(*request, *Instance) []string{
	"instance-id":         field(idOf[*Instance]),
	"instance-state-name": field(func(i *Instance) string { return string(i.State) }),
	"instance-type":       field(func(i *Instance) string { return i.Type }),
	"image-id":            field(func(i *Instance) string { return i.Image }),
	"client-token":        field(func(i *Instance) string { return i.ClientToken }),
	"availability-zone":   field(func(i *Instance) string { return i.Zone }),
	"vpc-id":              func(r *request, i *Instance) []string { return []string{r.primary(i).VPC} },
	"subnet-id":           func(r *request, i *Instance) []string { return []string{r.primary(i).Subnet} },
	"private-ip-address":  func(r *request, i *Instance) []string { return []string{r.primary(i).PrivateIP} },
	"instance.group-id":   func(r *request, i *Instance) []string { return r.primary(i).Groups },
}}

// renderInstance leaves out the network of a terminated instance, as EC2 does.
func (r *request) renderInstance(i *Instance) ec2types.Instance {
	primary := r.primary(i)
	out := ec2types.Instance{
		InstanceId: new(i.ID), State: renderState(i.State), InstanceType: ec2types.InstanceType(i.Type), ImageId: new(i.Image),
		Architecture: ec2types.ArchitectureValues(i.Architecture), KeyName: text(i.KeyPair), ClientToken: new(i.ClientToken), LaunchTime: new(i.Created),
		Placement: &ec2types.Placement{AvailabilityZone: new(i.Zone), Tenancy: ec2types.Tenancy(i.Tenancy), GroupName: new(i.PlacementGroup)},
		VpcId:     text(primary.VPC), SubnetId: text(primary.Subnet), SecurityGroups: r.groupIdentifiers(primary.Groups),
		PrivateIpAddress: text(primary.PrivateIP), PrivateDnsName: new(""),
		PublicIpAddress: text(primary.PublicIP), PublicDnsName: new(r.publicName(primary.PublicIP)),
		RootDeviceName: new(rootDevice), RootDeviceType: ec2types.DeviceTypeEbs, MetadataOptions: i.Metadata.render(),
		NetworkInterfaces: each(i.Interfaces, r.renderAttachedInterface), BlockDeviceMappings: each(i.Volumes, r.renderAttachedVolume),
		Tags: i.ec2Tags(),
	}
	if i.State != terminated {
		out.PrivateDnsName = new(i.Hostname)
	}
	if i.Profile != "" {
		out.IamInstanceProfile = &ec2types.IamInstanceProfile{Arn: new(iamARN("instance-profile", "/", i.Profile))}
	}
	if i.Spot {
		out.InstanceLifecycle, out.SpotInstanceRequestId = ec2types.InstanceLifecycleTypeSpot, new("sir-"+digest(i.ID)[:8])
	}
	if i.StateReason != "" {
		out.StateReason = &ec2types.StateReason{Code: new(i.StateReason), Message: new(i.StateReason)}
	}
	return out
}

func (r *request) renderAttachedInterface(id string) ec2types.InstanceNetworkInterface {
	eni := r.Interfaces[id]
	whole := r.renderInterface(eni)
	out := ec2types.InstanceNetworkInterface{
		NetworkInterfaceId: whole.NetworkInterfaceId, VpcId: whole.VpcId, SubnetId: whole.SubnetId, Status: whole.Status, Groups: whole.Groups,
		PrivateIpAddress: whole.PrivateIpAddress, PrivateDnsName: whole.PrivateDnsName, InterfaceType: new(eni.Type),
		Attachment: &ec2types.InstanceNetworkInterfaceAttachment{
			AttachmentId: eni.attachmentID(), DeviceIndex: new(eni.DeviceIndex), DeleteOnTermination: new(eni.DeleteOnTermination), Status: ec2types.AttachmentStatusAttached,
		},
	}
	if public := whole.Association; public != nil {
		out.Association = &ec2types.InstanceNetworkInterfaceAssociation{PublicIp: public.PublicIp, PublicDnsName: public.PublicDnsName}
	}
	return out
}

func (m Metadata) render() *ec2types.InstanceMetadataOptionsResponse {
	return &ec2types.InstanceMetadataOptionsResponse{
		State: ec2types.InstanceMetadataOptionsStateApplied, HttpPutResponseHopLimit: &m.HopLimit,
		HttpEndpoint: ec2types.InstanceMetadataEndpointState(m.Endpoint), HttpTokens: ec2types.HttpTokensState(m.Tokens),
		HttpProtocolIpv6: ec2types.InstanceMetadataProtocolState(m.IPv6), InstanceMetadataTags: ec2types.InstanceMetadataTagsState(m.Tags),
	}
}

// with lays the options that a request sets over the current ones.
func (m Metadata) with(given ec2types.InstanceMetadataOptionsRequest) (Metadata, error) {
	assign(&m.Endpoint, text(string(given.HttpEndpoint)))
	assign(&m.Tokens, text(string(given.HttpTokens)))
	assign(&m.IPv6, text(string(given.HttpProtocolIpv6)))
	assign(&m.Tags, text(string(given.InstanceMetadataTags)))
	assign(&m.HopLimit, given.HttpPutResponseHopLimit)
	if m.HopLimit < 1 || m.HopLimit > 64 {
		return m, invalidValue("A value of '%d' is not valid for http-put-response-hop-limit. Specify a value from 1 to 64.", m.HopLimit)
	}
	return m, nil
}

func reservationID(i *Instance) *string { return new("r-0" + digest(i.ID)[:16]) }

func describeInstances(r *request, in *ec2.DescribeInstancesInput) (*ec2.DescribeInstancesOutput, error) {
	found, next, err := instances.list(r, r.Instances, query{in.InstanceIds, in.Filters, in.MaxResults, in.NextToken})
	return &ec2.DescribeInstancesOutput{NextToken: next, Reservations: each(found, func(i *Instance) ec2types.Reservation {
		return ec2types.Reservation{ReservationId: reservationID(i), OwnerId: new(AccountID), Instances: []ec2types.Instance{r.renderInstance(i)}}
	})}, err
}

func describeInstanceAttribute(r *request, in *ec2.DescribeInstanceAttributeInput) (*ec2.DescribeInstanceAttributeOutput, error) {
	found, err := instances.listAll(r, r.Instances, []string{value(in.InstanceId)}, nil)
	if err != nil {
		return nil, err
	}
	if in.Attribute != ec2types.InstanceAttributeNameUserData {
		return nil, invalidValue("The sandbox does not simulate the attribute '%s'", in.Attribute)
	}
	return &ec2.DescribeInstanceAttributeOutput{
		InstanceId: new(found[0].ID), UserData: &ec2types.AttributeValue{Value: text(base64.StdEncoding.EncodeToString(found[0].UserData))},
	}, nil
}

func (r *request) liveInstance(id *string) (*Instance, error) {
	instance, err := instances.get(r.Instances, id)
	if err == nil && (instance.State == shuttingDown || instance.State == terminated) {
		return nil, wrongState(instance)
	}
	return instance, err
}

func modifyInstanceAttribute(r *request, in *ec2.ModifyInstanceAttributeInput) (*ec2.ModifyInstanceAttributeOutput, error) {
	instance, err := r.liveInstance(in.InstanceId)
	switch {
	case err != nil:
		return nil, err
	case in.InstanceType == nil && len(instance.Interfaces) > 1:
		return nil, refuse("InvalidInstanceID", "There are multiple interfaces attached to instance '%s'. Please specify an interface ID for the operation instead.", instance.ID)
	case in.InstanceType == nil:
		return &ec2.ModifyInstanceAttributeOutput{}, r.setGroups(r.Interfaces[instance.Interfaces[0]], in.Groups)
	case instance.State != stopped:
		return nil, wrongState(instance)
	}
	if err := checkType(ec2types.InstanceType(value(in.InstanceType.Value)), instance.Architecture); err != nil {
		return nil, err
	}
	instance.Type = *in.InstanceType.Value
	return &ec2.ModifyInstanceAttributeOutput{}, nil
}

func modifyMetadataOptions(r *request, in *ec2.ModifyInstanceMetadataOptionsInput) (*ec2.ModifyInstanceMetadataOptionsOutput, error) {
	instance, err := r.liveInstance(in.InstanceId)
	if err != nil {
		return nil, err
	}
	options, err := instance.Metadata.with(ec2types.InstanceMetadataOptionsRequest{
		HttpEndpoint: in.HttpEndpoint, HttpTokens: in.HttpTokens, HttpProtocolIpv6: in.HttpProtocolIpv6,
		InstanceMetadataTags: in.InstanceMetadataTags, HttpPutResponseHopLimit: in.HttpPutResponseHopLimit,
	})
	if err != nil {
		return nil, err
	}
	instance.Metadata = options
	return &ec2.ModifyInstanceMetadataOptionsOutput{InstanceId: new(instance.ID), InstanceMetadataOptions: options.render()}, nil
}
