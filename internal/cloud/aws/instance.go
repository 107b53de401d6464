package aws

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// MachineTag holds the "namespace/name" of the AWSMachine that an instance is for.
const MachineTag = "MachineName"

// The states of an instance that callers act on.
const (
	InstancePending      = "pending"
	InstanceRunning      = "running"
	InstanceStopped      = "stopped"
	InstanceShuttingDown = "shutting-down"
	InstanceTerminated   = "terminated"
)

// Instance is an EC2 instance. Any field but ID is empty if AWS left it out.
type Instance struct {
	ID, State string
	// StateReason is AWS's explanation of a stop or a termination.
	StateReason            string
	Type, ImageID, KeyName string
	ClientToken            string
	LaunchedAt             time.Time
	Spot                   bool

	Zone, VPCID, SubnetID string
	PrivateIP, PrivateDNS string
	PublicIP, PublicDNS   string
	// InterfaceID is the primary interface, and Groups are its security groups, in order.
	InterfaceID string
	Groups      []string
	// VolumeIDs are the volumes that go with the instance, which leaves out those of a storage driver.
	VolumeIDs []string
	Tags      Tags
}

// Ended reports whether the instance is terminated, or on its way there.
func (i Instance) Ended() bool {
	return i.State == InstanceShuttingDown || i.State == InstanceTerminated
}

var ownedInstances = &source[Instance]{
	list: func(ctx context.Context, a *Account) ([]Instance, error) {
		return a.describeInstances(ctx, &ec2.DescribeInstancesInput{
			Filters: []ec2types.Filter{exactly("tag-key", OwnerTag)}, MaxResults: aws.Int32(pageSize),
		})
	},
	id: func(i Instance) string { return i.ID },
	groups: func(i Instance) []string {
		return []string{i.Tags[OwnerTag], i.Tags[NonceTag], i.Tags[MachineTag], i.Tags[PoolTag], anyOwner}
	},
}

// Instances returns the instances whose id, OwnerTag, NonceTag, MachineTag or PoolTag is among keys,
// lately terminated ones included. It sees only instances that have an OwnerTag.
func (a *Account) Instances(ctx context.Context, age Age, keys ...string) ([]Instance, error) {
	return ownedInstances.in(a).group(ctx, age, keys...)
}

// InstancesInVPC reads the instances in a VPC, whoever owns them. The read is not shared.
func (a *Account) InstancesInVPC(ctx context.Context, vpcID string) ([]Instance, error) {
	if vpcID == "" {
		return nil, nil
	}
	return a.describeInstances(ctx, &ec2.DescribeInstancesInput{
		Filters: []ec2types.Filter{exactly("vpc-id", vpcID)}, MaxResults: aws.Int32(pageSize),
	})
}

// InstancesTagged reads the instances that have a tag, whoever owns them. The read is not shared.
func (a *Account) InstancesTagged(ctx context.Context, key, value string) ([]Instance, error) {
	return a.describeInstances(ctx, &ec2.DescribeInstancesInput{
		Filters: []ec2types.Filter{exactly("tag:"+key, value)}, MaxResults: aws.Int32(pageSize),
	})
}

// Instance reads one instance by itself, whatever its tags. A new one may not be found yet.
func (a *Account) Instance(ctx context.Context, id string) (Instance, bool, error) {
	if id == "" {
		return Instance{}, false, nil
	}
	found, err := a.describeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{id}})
	if err != nil || len(found) == 0 || found[0].ID != id {
		return Instance{}, false, fault.Ignore(err, fault.NotFound)
	}
	return found[0], true, nil
}

// TerminateInstance starts to terminate an instance. The error is NotFound for one that is gone, or too new to be known.
func (a *Account) TerminateInstance(ctx context.Context, id string) error {
	if _, err := a.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{id}}); err != nil {
		return Plain(err)
	}
	ownedInstances.in(a).edit(id, func(i Instance) Instance {
		if !i.Ended() {
			i.State = InstanceShuttingDown
		}
		return i
	})
	return nil
}

// SetInstanceGroups replaces the security groups of an instance's primary interface.
func (a *Account) SetInstanceGroups(ctx context.Context, instance Instance, groups []string) error {
	groups = sorted(groups)
	input := &ec2.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: &instance.InterfaceID, Groups: groups}
	if _, err := a.ec2.ModifyNetworkInterfaceAttribute(ctx, input); err != nil {
		ownedInstances.in(a).expire()
		return Plain(err)
	}
	ownedInstances.in(a).edit(instance.ID, func(i Instance) Instance {
		i.Groups = groups
		return i
	})
	return nil
}

// RetagInstance changes the tags of an instance, its primary interface and its own volumes.
func (a *Account) RetagInstance(ctx context.Context, instance Instance, change TagChange) error {
	// Only the instance's tags are read back, so it goes last: if it has the change, so have the others.
	if parts := sorted(append([]string{instance.InterfaceID}, instance.VolumeIDs...)); len(parts) > 0 {
		if err := a.retagEC2(ctx, change, parts...); err != nil {
			return err
		}
	}
	if err := a.retagEC2(ctx, change, instance.ID); err != nil {
		ownedInstances.in(a).expire()
		return err
	}
	if instance.Tags[OwnerTag] == "" && instance.State != "" {
		ownedInstances.in(a).put(instance) // no list of ours has shown it
	}
	ownedInstances.in(a).edit(instance.ID, func(i Instance) Instance {
		i.Tags = change.applyTo(i.Tags)
		return i
	})
	return nil
}

func (a *Account) describeInstances(ctx context.Context, input *ec2.DescribeInstancesInput) ([]Instance, error) {
	return allPages(ctx, ec2.NewDescribeInstancesPaginator(a.ec2, input), func(page *ec2.DescribeInstancesOutput) []Instance {
		var found []Instance
		for _, reservation := range page.Reservations {
			found = append(found, each(reservation.Instances, instanceFrom)...)
		}
		return found
	})
}

func instanceFrom(in ec2types.Instance) Instance {
	i := Instance{
		ID: aws.ToString(in.InstanceId), Type: string(in.InstanceType), ImageID: aws.ToString(in.ImageId),
		KeyName: aws.ToString(in.KeyName), ClientToken: aws.ToString(in.ClientToken), LaunchedAt: aws.ToTime(in.LaunchTime),
		Spot:  in.InstanceLifecycle == ec2types.InstanceLifecycleTypeSpot,
		VPCID: aws.ToString(in.VpcId), SubnetID: aws.ToString(in.SubnetId),
		PrivateIP: aws.ToString(in.PrivateIpAddress), PrivateDNS: aws.ToString(in.PrivateDnsName),
		PublicIP: aws.ToString(in.PublicIpAddress), PublicDNS: aws.ToString(in.PublicDnsName),
		Tags: tagsFromEC2(in.Tags),
	}
	if in.State != nil {
		i.State = string(in.State.Name)
	}
	if in.StateReason != nil {
		i.StateReason = aws.ToString(in.StateReason.Message)
	}
	if in.Placement != nil {
		i.Zone = aws.ToString(in.Placement.AvailabilityZone)
	}
	for _, nic := range in.NetworkInterfaces {
		if at := nic.Attachment; at != nil && at.DeviceIndex != nil && *at.DeviceIndex == 0 && aws.ToInt32(at.NetworkCardIndex) == 0 {
			i.InterfaceID = aws.ToString(nic.NetworkInterfaceId)
			i.Groups = sorted(each(nic.Groups, func(g ec2types.GroupIdentifier) string { return aws.ToString(g.GroupId) }))
		}
	}
	for _, device := range in.BlockDeviceMappings {
		if device.Ebs != nil && aws.ToBool(device.Ebs.DeleteOnTermination) {
			i.VolumeIDs = append(i.VolumeIDs, aws.ToString(device.Ebs.VolumeId))
		}
	}
	i.VolumeIDs = sorted(i.VolumeIDs)
	return i
}
