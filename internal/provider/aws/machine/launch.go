package machine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/manifest/awsrules"
	"github.com/bulkhead/bulkhead/internal/plan"
)

const defaultKeyName = "default"

// ec2Words holds the spec's values that EC2 spells differently.
var ec2Words = map[string]string{
	"Spot": "spot", "CapacityBlock": "capacity-block",
	"None": "none", "Open": "open", "CapacityReservationsOnly": "capacity-reservations-only",
	"Disabled": "disabled", "AMDEncryptedVirtualizationNestedPaging": "enabled",
}

// choices is what a spec's references come to in the cloud.
type choices struct {
	image  aws.Image
	subnet awsv1.SubnetStatus
	groups groupChoice
	// wrong holds every reason why the launch cannot work.
	wrong problems
}

func choose(ctx context.Context, account *aws.Account, s subject) (choices, error) {
	chosen, err := chooseParts(ctx, account, s)
	if err != nil {
		return chosen, err
	}
	subnet, wrong, err := chooseSubnet(ctx, account, s)
	chosen.subnet, chosen.wrong = subnet, append(chosen.wrong, wrong...)
	return chosen, err
}

// chooseParts chooses all but the subnet.
func chooseParts(ctx context.Context, account *aws.Account, s subject) (choices, error) {
	image, wrongImage, err := chooseImage(ctx, account, s)
	if err != nil {
		return choices{}, err
	}
	if root := s.infra.Spec.RootVolume; root != nil && root.Size < int64(image.RootSizeGiB) {
		wrongImage = append(wrongImage, problemf("rootVolume.size", "%d GiB cannot hold image %s; use at least %d", root.Size, image.ID, image.RootSizeGiB))
	} else if root != nil && image.ID != "" && image.RootDevice == "" {
		wrongImage = append(wrongImage, problemf("rootVolume", "image %s names no root device; remove this field, or use another image", image.ID))
	}
	groups, err := chooseGroups(ctx, account, s, nil)
	return choices{image: image, groups: groups, wrong: slices.Concat(wrongImage, groups.invalid)}, err
}

// keyName returns the key pair to use, which is empty for none.
func (s subject) keyName() string {
	return *cmp.Or(s.infra.Spec.SSHKeyName, s.cluster.Spec.SSHKeyName, new(defaultKeyName))
}

// planLaunch stores the secrets, if any are still to be stored, and then runs the instance.
func planLaunch(s subject, chosen choices, data delivery) steps {
	var p steps
	if data.stash != nil && !s.hasStored(*data.stash) {
		p.Add(storeUserData(*data.stash, data.parts, s.tags()))
	}
	launch := launchOf(s, chosen)
	launch.UserData = data.userData
	p.Add(step{
		Key: instanceKey, Verb: plan.Create, Needs: []plan.Key{userDataKey}, Diff: describeLaunch(launch, chosen),
		// It is not Repeatable, since not every EC2 lookalike honours client tokens.
		Find: func(ctx context.Context, account *aws.Account, in plan.Inputs) (string, bool, error) {
			listed, err := account.Instances(ctx, aws.Fresh, in.Nonce)
			if seen := sortOut(s, listed); seen.instance != nil {
				return seen.instance.ID, true, nil
			}
			return "", false, err
		},
		Run: func(ctx context.Context, account *aws.Account, in plan.Inputs) (plan.Outcome, error) {
			instance, err := account.RunInstance(ctx, in.Nonce, launch)
			return plan.Outcome{ID: instance.ID}, err
		},
	})
	return p
}

func launchOf(s subject, chosen choices) aws.Launch {
	spec, metadata := s.infra.Spec, awsrules.MetadataOptions(s.infra.Spec)
	launch := aws.Launch{
		Type: spec.InstanceType, ImageID: chosen.image.ID, KeyName: s.keyName(), Profile: spec.IAMInstanceProfile, Tags: s.tags(),
		SubnetID: chosen.subnet.ResourceID, Groups: chosen.groups.ids, PublicIP: spec.PublicIP,
		Metadata: aws.MetadataOptions{Endpoint: metadata.HTTPEndpoint, Tokens: metadata.HTTPTokens, HopLimit: int32(metadata.HTTPPutResponseHopLimit)},
		Market:   ec2Words[spec.MarketType], ReservationID: spec.CapacityReservationID, ReservationPreference: ec2Words[spec.CapacityReservationPreference],
		Tenancy: spec.Tenancy, HostID: spec.HostID, PlacementGroup: spec.PlacementGroupName, PlacementPartition: int32(spec.PlacementGroupPartition),
		AMDSEVSNP: ec2Words[spec.CPUOptions.ConfidentialCompute], NestedVirtualization: spec.CPUOptions.NestedVirtualization,
	}
	if !s.namesSubnet() {
		launch.PublicIP = new(s.wantsPublicIP())
	}
	if spec.NetworkInterfaceType == "efa" {
		launch.InterfaceType = spec.NetworkInterfaceType
	}
	if spec.Tenancy == "host" {
		launch.HostAffinity = spec.HostAffinity
	}
	if spec.SpotMarketOptions != nil {
		launch.Market, launch.MaxPrice = ec2Words["Spot"], spec.SpotMarketOptions.MaxPrice
	}
	if name := spec.PrivateDNSName; name != nil {
		launch.Hostname = aws.HostnameOptions{Type: name.HostnameType, ARecord: name.EnableResourceNameDNSARecord}
	}
	if spec.RootVolume != nil {
		launch.Volumes = append(launch.Volumes, volumeOf(chosen.image.RootDevice, *spec.RootVolume))
	}
	for _, volume := range spec.NonRootVolumes {
		launch.Volumes = append(launch.Volumes, volumeOf(volume.DeviceName, volume))
	}
	return launch
}

func volumeOf(device string, spec awsv1.Volume) aws.Volume {
	volume := aws.Volume{
		Device: device, Type: spec.Type, KMSKey: spec.EncryptionKey, Encrypted: spec.Encrypted,
		SizeGiB: int32(spec.Size), IOPS: int32(spec.IOPS), Throughput: int32(spec.Throughput),
	}
	if spec.EncryptionKey != "" {
		volume.Encrypted = new(true)
	}
	return volume
}

func describeLaunch(launch aws.Launch, chosen choices) []plan.Change {
	return slices.DeleteFunc([]plan.Change{
		{Field: "type", To: launch.Type},
		{Field: "image", To: launch.ImageID},
		{Field: "zone", To: chosen.subnet.AvailabilityZone},
		{Field: "market", To: launch.Market},
		{Field: "security groups", To: strings.Join(launch.Groups, ", ")},
	}, func(c plan.Change) bool { return c.To == "" })
}
