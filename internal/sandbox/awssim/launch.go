package awssim

import (
	"cmp"
	"encoding/base64"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() { handle(runInstances) }

const maxUserData = 16 << 10

func runInstances(r *request, in *ec2.RunInstancesInput) (*ec2.RunInstancesOutput, error) {
	instance, found, err := replayed(r, r.Instances, in.ClientToken, in)
	if err == nil && !found {
		instance, err = r.launch(in)
	}
	if err != nil {
		return nil, err
	}
	return &ec2.RunInstancesOutput{ReservationId: reservationID(instance), OwnerId: new(AccountID), Instances: []ec2types.Instance{r.renderInstance(instance)}}, nil
}

func (r *request) launch(in *ec2.RunInstancesInput) (*Instance, error) {
	instance, err := r.checkLaunch(in)
	if err != nil {
		return nil, err
	}
	links, err := r.checkLinks(in)
	if err != nil {
		return nil, err
	}
	home := links[0].subnet
	if zone := value(value(in.Placement).AvailabilityZone); zone != "" && zone != home.Zone {
		return nil, invalidValue("Value (%s) for parameter availabilityZone is invalid. Subnet '%s' is in the availability zone %s", zone, home.ID, home.Zone)
	}
	disks, err := checkVolumes(in.BlockDeviceMappings)
	if err != nil {
		return nil, err
	}
	taggable := []ec2types.ResourceType{ec2types.ResourceTypeInstance, ec2types.ResourceTypeVolume, ec2types.ResourceTypeNetworkInterface}
	if instance.Spot {
		taggable = append(taggable, ec2types.ResourceTypeSpotInstancesRequest)
	}
	tags := map[ec2types.ResourceType]map[string]string{}
	for _, resourceType := range taggable {
		if tags[resourceType], err = tagsAtCreation(in.TagSpecifications, resourceType, taggable...); err != nil {
			return nil, err
		}
	}

	instance.Resource = r.newResource(r.newID("i"), tags[ec2types.ResourceTypeInstance])
	instance.VPC, instance.Subnet, instance.Zone = home.VPC, home.ID, home.Zone
	for _, l := range links {
		instance.Interfaces = append(instance.Interfaces, r.attachLink(instance, l, tags[ec2types.ResourceTypeNetworkInterface]).ID)
	}
	for _, disk := range disks {
		disk.Resource, disk.Instance, disk.Zone = r.newResource(r.newID("vol"), tags[ec2types.ResourceTypeVolume]), instance.ID, home.Zone
		instance.Volumes = append(instance.Volumes, r.Volumes.add(disk).ID)
	}
	instance.Hostname = r.privateName(r.primary(instance).PrivateIP)
	if cmp.Or(string(value(in.PrivateDnsNameOptions).HostnameType), home.HostnameType) == string(ec2types.HostnameTypeResourceName) {
		instance.Hostname = instance.ID + "." + r.privateDomain()
	}
	r.rememberToken(in.ClientToken, in, instance.ID)
	r.schedule(r.delays.Boot, instanceSettles, instance.ID)
	return r.Instances.add(instance), nil
}

// checkLaunch returns the instance as far as it does not depend on the network.
func (r *request) checkLaunch(in *ec2.RunInstancesInput) (*Instance, error) {
	if value(in.MinCount) != 1 || value(in.MaxCount) != 1 || in.LaunchTemplate != nil {
		return nil, invalidValue("The sandbox launches one instance a call, without a launch template")
	}
	image, err := images.get(r.account.Images, in.ImageId)
	if err != nil {
		return nil, err
	}
	if err := checkType(in.InstanceType, image.Architecture); err != nil {
		return nil, err
	}
	profile := value(value(in.IamInstanceProfile).Name)
	if arn := value(in.IamInstanceProfile).Arn; arn != nil {
		profile = path.Base(*arn)
	}
	userData, err := base64.StdEncoding.DecodeString(value(in.UserData))
	switch {
	case err != nil:
		return nil, invalidValue("Invalid BASE64 encoding of user data.")
	case len(userData) > maxUserData:
		return nil, invalidValue("User data is limited to %d bytes", maxUserData)
	case in.KeyName != nil && r.account.KeyPairs[*in.KeyName] == nil:
		return nil, keyPairs.missing(*in.KeyName)
	case in.IamInstanceProfile != nil && r.account.Profiles[profile] == nil:
		return nil, invalidValue("Value (%s) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name", profile)
	case r.exceeds(QuotaInstances, len(r.Instances.where(func(i *Instance) bool { return i.State != terminated }))+1):
		return nil, refuse("VcpuLimitExceeded", "You have requested more vCPU capacity than your current vCPU limit allows for the instance bucket that the specified instance type belongs to.")
	}
	metadata, err := Metadata{Endpoint: "enabled", Tokens: "optional", IPv6: "disabled", Tags: "disabled", HopLimit: 1}.with(value(in.MetadataOptions))
	placement := value(in.Placement)
	return &Instance{
		State: pending, Type: string(in.InstanceType), Image: image.ID, Architecture: image.Architecture, KeyPair: value(in.KeyName), Profile: profile,
		ClientToken: value(in.ClientToken), Spot: value(in.InstanceMarketOptions).MarketType == ec2types.MarketTypeSpot, Metadata: metadata,
		Tenancy: cmp.Or(string(placement.Tenancy), "default"), PlacementGroup: value(placement.GroupName), UserData: userData,
	}, err
}

func checkType(name ec2types.InstanceType, architecture string) error {
	t, known := typeNamed(name)
	switch {
	case !known:
		return invalidValue("Invalid value '%s' for InstanceType.", name)
	case t.architecture != architecture:
		return invalidValue("The architecture '%s' of the specified instance type does not match the architecture '%s' of the specified AMI.", t.architecture, architecture)
	}
	return nil
}

// link is an interface that a launch asks for.
type link struct {
	spec     ec2types.InstanceNetworkInterfaceSpecification
	subnet   *Subnet
	existing *Interface
	public   bool
}

func (r *request) checkLinks(in *ec2.RunInstancesInput) ([]link, error) {
	specs := in.NetworkInterfaces
	switch {
	case len(specs) == 0:
		specs = []ec2types.InstanceNetworkInterfaceSpecification{{SubnetId: in.SubnetId, Groups: in.SecurityGroupIds}}
	case in.SubnetId != nil || len(in.SecurityGroupIds) > 0:
		return nil, refuse("InvalidParameterCombination", "Network interfaces and an instance-level subnet ID or security groups may not be specified on the same request")
	}
	var links []link
	for i, spec := range specs {
		l, err := r.checkLink(spec)
		switch {
		case err != nil:
			return nil, err
		case (value(spec.DeviceIndex) == 0) != (i == 0):
			return nil, invalidValue("Each network interface requires a unique device index, starting with 0.")
		case spec.AssociatePublicIpAddress != nil && (len(specs) > 1 || l.existing != nil):
			return nil, refuse("InvalidParameterCombination", "The associatePublicIPAddress parameter can only be specified for a single, new network interface.")
		}
		l.public = len(specs) == 1 && l.existing == nil && l.subnet.PublicAddresses
		assign(&l.public, spec.AssociatePublicIpAddress)
		links = append(links, l)
	}
	return links, nil
}

func (r *request) checkLink(spec ec2types.InstanceNetworkInterfaceSpecification) (link, error) {
	if spec.NetworkInterfaceId != nil {
		eni, err := interfaces.get(r.Interfaces, spec.NetworkInterfaceId)
		switch {
		case err != nil:
			return link{}, err
		case len(spec.Groups) > 0:
			return link{}, refuse("InvalidParameterCombination", "A network interface may not specify both a network interface ID and security groups")
		case eni.status() == ec2types.NetworkInterfaceStatusInUse:
			return link{}, refuse("InvalidNetworkInterface.InUse", "Interface: [%s] in use.", eni.ID)
		}
		return link{spec: spec, subnet: r.Subnets[eni.Subnet], existing: eni}, nil
	}
	if strings.TrimSpace(value(spec.SubnetId)) == "" {
		return link{}, refuse("VPCIdNotSpecified", "No default VPC for this user")
	}
	homes, err := r.subnetsWithRoom([]string{*spec.SubnetId})
	if err != nil {
		return link{}, err
	}
	return link{spec: spec, subnet: homes[0]}, r.checkGroups(homes[0].VPC, spec.Groups)
}

func (r *request) attachLink(instance *Instance, l link, tags map[string]string) *Interface {
	eni := l.existing
	if eni == nil {
		eni = r.addInterface(l.subnet, r.groupsOrDefault(l.subnet.VPC, l.spec.Groups), tags)
		eni.DeleteOnTermination = true
		assign(&eni.DeleteOnTermination, l.spec.DeleteOnTermination)
	}
	if l.public {
		eni.PublicIP = r.newPublicIP()
	}
	eni.Instance, eni.DeviceIndex = instance.ID, value(l.spec.DeviceIndex)
	return eni
}
