package awssim

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(describeVolumes)
	handle(deleteVolume)
}

// Volume is a simulated EBS volume, made at an instance's launch.
type Volume struct {
	Resource
	Zone, Type, Device        string
	SizeGiB, IOPS, Throughput int32
	Encrypted                 bool
	Key                       string
	// Instance is empty once the volume has outlived it.
	Instance            string
	DeleteOnTermination bool
}

var volumes = kind[*Volume]{noun: "volume", notFound: "InvalidVolume.NotFound", filters: map[string]func(*request, *Volume) []string{
	"volume-id":              field(idOf[*Volume]),
	"attachment.instance-id": field(func(v *Volume) string { return v.Instance }),
	"status":                 field(func(v *Volume) string { return string(v.state()) }),
}}

func (v *Volume) state() ec2types.VolumeState {
	if v.Instance == "" {
		return ec2types.VolumeStateAvailable
	}
	return ec2types.VolumeStateInUse
}

// checkVolumes returns the volumes of a launch, the image's root volume among them.
func checkVolumes(mappings []ec2types.BlockDeviceMapping) ([]*Volume, error) {
	if !slices.ContainsFunc(mappings, func(m ec2types.BlockDeviceMapping) bool { return value(m.DeviceName) == rootDevice }) {
		mappings = append([]ec2types.BlockDeviceMapping{{DeviceName: new(rootDevice)}}, mappings...)
	}
	var disks []*Volume
	for _, mapping := range mappings {
		ebs := value(mapping.Ebs)
		disk := &Volume{
			Device: value(mapping.DeviceName), Type: cmp.Or(string(ebs.VolumeType), "gp2"), SizeGiB: value(ebs.VolumeSize), IOPS: value(ebs.Iops),
			Throughput: value(ebs.Throughput), Encrypted: value(ebs.Encrypted), Key: value(ebs.KmsKeyId), DeleteOnTermination: true,
		}
		assign(&disk.DeleteOnTermination, ebs.DeleteOnTermination)
		if disk.Device == rootDevice {
			disk.SizeGiB = cmp.Or(disk.SizeGiB, imageSizeGiB)
		}
		switch {
		case disk.Device == "" || slices.ContainsFunc(disks, func(other *Volume) bool { return other.Device == disk.Device }):
			return nil, refuse("InvalidBlockDeviceMapping", "The device name '%s' is empty or used in more than one block-device mapping", disk.Device)
		case disk.SizeGiB <= 0:
			return nil, missingParameter("size or snapshotId")
		case disk.Device == rootDevice && disk.SizeGiB < imageSizeGiB:
			return nil, refuse("InvalidBlockDeviceMapping", "Volume of size %dGB is smaller than the image's snapshot, expect size >= %dGB", disk.SizeGiB, imageSizeGiB)
		case disk.Key != "" && !disk.Encrypted:
			return nil, refuse("InvalidParameterDependency", "The parameter KmsKeyId requires the parameter Encrypted to be set.")
		case ebs.Iops != nil && !slices.Contains([]string{"gp3", "io1", "io2"}, disk.Type), ebs.Throughput != nil && disk.Type != "gp3":
			return nil, refuse("InvalidParameterCombination", "The parameter iops or throughput is not supported for %s volumes.", disk.Type)
		}
		disks = append(disks, disk)
	}
	return disks, nil
}

func (r *request) renderAttachedVolume(id string) ec2types.InstanceBlockDeviceMapping {
	v := r.Volumes[id]
	return ec2types.InstanceBlockDeviceMapping{DeviceName: new(v.Device), Ebs: &ec2types.EbsInstanceBlockDevice{
		VolumeId: &id, Status: ec2types.AttachmentStatusAttached, DeleteOnTermination: new(v.DeleteOnTermination),
	}}
}

func describeVolumes(r *request, in *ec2.DescribeVolumesInput) (*ec2.DescribeVolumesOutput, error) {
	found, next, err := volumes.list(r, r.Volumes, query{in.VolumeIds, in.Filters, in.MaxResults, in.NextToken})
	return &ec2.DescribeVolumesOutput{NextToken: next, Volumes: each(found, func(v *Volume) ec2types.Volume {
		out := ec2types.Volume{
			VolumeId: new(v.ID), AvailabilityZone: new(v.Zone), VolumeType: ec2types.VolumeType(v.Type), Size: new(v.SizeGiB), State: v.state(),
			Iops: new(v.IOPS), Throughput: new(v.Throughput), Encrypted: new(v.Encrypted), KmsKeyId: text(v.Key), Tags: v.ec2Tags(),
		}
		if v.Instance != "" {
			out.Attachments = []ec2types.VolumeAttachment{{
				VolumeId: new(v.ID), InstanceId: new(v.Instance), Device: new(v.Device), State: ec2types.VolumeAttachmentStateAttached,
			}}
		}
		return out
	})}, err
}

func deleteVolume(r *request, in *ec2.DeleteVolumeInput) (*ec2.DeleteVolumeOutput, error) {
	volume, err := volumes.get(r.Volumes, in.VolumeId)
	if err != nil {
		return nil, err
	}
	if volume.Instance != "" {
		return nil, refuse("VolumeInUse", "Volume %s is currently attached to %s", volume.ID, volume.Instance)
	}
	delete(r.Volumes, volume.ID)
	return &ec2.DeleteVolumeOutput{}, nil
}
