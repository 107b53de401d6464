package aws

import (
	"context"
	"encoding/base64"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// MaxUserData is the most bytes of user data that EC2 takes.
const MaxUserData = 16 << 10

// Launch describes one instance to run. Zero values leave the choice to EC2. Strings hold EC2's own words.
type Launch struct {
	Type, ImageID, KeyName string
	// Profile is the name of an instance profile.
	Profile  string
	UserData []byte
	// Tags go on the instance, its volumes and its interface.
	Tags Tags

	SubnetID      string
	Groups        []string
	PublicIP      *bool
	InterfaceType string
	Hostname      HostnameOptions

	Volumes  []Volume
	Metadata MetadataOptions
	// Market is "spot", "capacity-block" or empty. MaxPrice is for spot.
	Market, MaxPrice                     string
	ReservationID, ReservationPreference string
	Tenancy, HostID, HostAffinity        string
	PlacementGroup                       string
	PlacementPartition                   int32
	// AMDSEVSNP and NestedVirtualization are "enabled", "disabled" or empty.
	AMDSEVSNP, NestedVirtualization string
}

// Volume is an EBS volume that is made and deleted with its instance.
type Volume struct {
	Device, Type, KMSKey      string
	SizeGiB, IOPS, Throughput int32
	Encrypted                 *bool
}

// MetadataOptions configures an instance's metadata service.
type MetadataOptions struct {
	Endpoint, Tokens string
	HopLimit         int32
}

// HostnameOptions configures an instance's private name.
type HostnameOptions struct {
	Type    string
	ARecord *bool
}

// RunInstance launches one instance. The nonce becomes its client token and its NonceTag.
func (a *Account) RunInstance(ctx context.Context, nonce string, launch Launch) (Instance, error) {
	launch.Tags = launch.Tags.With(Tags{NonceTag: nonce})
	input := launch.input()
	input.ClientToken = &nonce
	out, err := a.ec2.RunInstances(ctx, input)
	if Code(err) == "IdempotentParameterMismatch" {
		// An earlier call with this nonce made an instance, which lists will show.
		return Instance{}, fault.Mark(Plain(err), 0)
	} else if err != nil {
		return Instance{}, Plain(err)
	}
	if len(out.Instances) == 0 || aws.ToString(out.Instances[0].InstanceId) == "" {
		return Instance{}, errNoID
	}
	instance := instanceFrom(out.Instances[0])
	instance.Tags = launch.Tags.With(instance.Tags)
	ownedInstances.in(a).put(instance)
	return instance, nil
}

func (l Launch) input() *ec2.RunInstancesInput {
	input := &ec2.RunInstancesInput{
		MinCount: aws.Int32(1), MaxCount: aws.Int32(1),
		InstanceType: ec2types.InstanceType(l.Type), ImageId: &l.ImageID, KeyName: optional(l.KeyName),
		UserData: optional(base64.StdEncoding.EncodeToString(l.UserData)),
		NetworkInterfaces: []ec2types.InstanceNetworkInterfaceSpecification{{
			DeviceIndex: aws.Int32(0), SubnetId: &l.SubnetID, Groups: sorted(l.Groups), DeleteOnTermination: new(true),
			AssociatePublicIpAddress: l.PublicIP, InterfaceType: optional(l.InterfaceType),
		}},
		BlockDeviceMappings: each(l.Volumes, Volume.mapping),
		TagSpecifications:   l.Tags.atCreation(ec2types.ResourceTypeInstance, ec2types.ResourceTypeVolume, ec2types.ResourceTypeNetworkInterface),
		MetadataOptions: new(ec2types.InstanceMetadataOptionsRequest{
			HttpEndpoint: ec2types.InstanceMetadataEndpointState(l.Metadata.Endpoint),
			HttpTokens:   ec2types.HttpTokensState(l.Metadata.Tokens), HttpPutResponseHopLimit: optional(l.Metadata.HopLimit),
			// An account's default may turn this on, and then EC2 refuses our tag keys for their slashes.
			InstanceMetadataTags: ec2types.InstanceMetadataTagsStateDisabled,
		}),
		PrivateDnsNameOptions: optional(ec2types.PrivateDnsNameOptionsRequest{
			HostnameType: ec2types.HostnameType(l.Hostname.Type), EnableResourceNameDnsARecord: l.Hostname.ARecord,
		}),
		Placement: optional(ec2types.Placement{
			Tenancy: ec2types.Tenancy(l.Tenancy), HostId: optional(l.HostID), Affinity: optional(l.HostAffinity),
			GroupName: optional(l.PlacementGroup), PartitionNumber: optional(l.PlacementPartition),
		}),
		CpuOptions: optional(ec2types.CpuOptionsRequest{
			AmdSevSnp:            ec2types.AmdSevSnpSpecification(l.AMDSEVSNP),
			NestedVirtualization: ec2types.NestedVirtualizationSpecification(l.NestedVirtualization),
		}),
		CapacityReservationSpecification: optional(ec2types.CapacityReservationSpecification{
			CapacityReservationPreference: ec2types.CapacityReservationPreference(l.ReservationPreference),
			CapacityReservationTarget:     optional(ec2types.CapacityReservationTarget{CapacityReservationId: optional(l.ReservationID)}),
		}),
		IamInstanceProfile:    optional(ec2types.IamInstanceProfileSpecification{Name: optional(l.Profile)}),
		InstanceMarketOptions: optional(ec2types.InstanceMarketOptionsRequest{MarketType: ec2types.MarketType(l.Market)}),
	}
	if l.Market == string(ec2types.MarketTypeSpot) {
		// A persistent request would launch a second instance behind our back.
		input.InstanceMarketOptions.SpotOptions = &ec2types.SpotMarketOptions{
			SpotInstanceType: ec2types.SpotInstanceTypeOneTime, MaxPrice: optional(l.MaxPrice),
			InstanceInterruptionBehavior: ec2types.InstanceInterruptionBehaviorTerminate,
		}
	}
	return input
}

func (v Volume) mapping() ec2types.BlockDeviceMapping {
	return ec2types.BlockDeviceMapping{DeviceName: &v.Device, Ebs: &ec2types.EbsBlockDevice{
		DeleteOnTermination: new(true), VolumeSize: optional(v.SizeGiB), VolumeType: ec2types.VolumeType(v.Type),
		Iops: optional(v.IOPS), Throughput: optional(v.Throughput), Encrypted: v.Encrypted, KmsKeyId: optional(v.KMSKey),
	}}
}
