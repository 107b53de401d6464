package awssim

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(describeImages)
	handle(describeKeyPairs)
	handle(describeInstanceTypes)
}

const (
	rootDevice   = "/dev/sda1"
	imageSizeGiB = 8
)

type image struct {
	Resource
	Name, Owner, Architecture string
	Deprecated                time.Time `json:",omitzero"`
}

var images = kind[*image]{noun: "image id", notFound: "InvalidAMIID.NotFound", filters: map[string]func(*request, *image) []string{
	"image-id":            field(idOf[*image]),
	"name":                field(func(i *image) string { return i.Name }),
	"owner-id":            field(func(i *image) string { return i.Owner }),
	"architecture":        field(func(i *image) string { return i.Architecture }),
	"state":               always[*image]("available"),
	"virtualization-type": always[*image]("hvm"),
	"root-device-type":    always[*image]("ebs"),
}}

func imageTime(t time.Time) *string {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Format("2006-01-02T15:04:05.000Z"))
}

func (i *image) render() ec2types.Image {
	return ec2types.Image{
		ImageId: new(i.ID), Name: new(i.Name), OwnerId: new(i.Owner), Architecture: ec2types.ArchitectureValues(i.Architecture),
		State: ec2types.ImageStateAvailable, CreationDate: imageTime(i.Created), DeprecationTime: imageTime(i.Deprecated), Public: new(true),
		ImageLocation: new(i.Owner + "/" + i.Name), ImageType: ec2types.ImageTypeValuesMachine, PlatformDetails: new("Linux/UNIX"),
		RootDeviceName: new(rootDevice), RootDeviceType: ec2types.DeviceTypeEbs, VirtualizationType: ec2types.VirtualizationTypeHvm,
		BlockDeviceMappings: []ec2types.BlockDeviceMapping{{
			DeviceName: new(rootDevice), Ebs: &ec2types.EbsBlockDevice{VolumeSize: new(int32(imageSizeGiB)), DeleteOnTermination: new(true)},
		}},
	}
}

func describeImages(r *request, in *ec2.DescribeImagesInput) (*ec2.DescribeImagesOutput, error) {
	q := query{in.ImageIds, slices.Clone(in.Filters), in.MaxResults, in.NextToken}
	if len(in.Owners) > 0 {
		q.filters = append(q.filters, ec2types.Filter{Name: new("owner-id"), Values: in.Owners})
	}
	// A deprecated image of another account only shows to those who name it or ask for such images.
	listed := func(i *image) bool {
		return i.Deprecated.IsZero() || i.Deprecated.After(r.now) || i.Owner == AccountID || len(q.ids) > 0 || value(in.IncludeDeprecated)
	}
	found, next, err := images.list(r, r.account.Images.subset(listed), q)
	if err == nil && len(found) == 0 && q.token == nil && r.account.ImageLookups {
		r.publishImageFor(q.filters)
		found, next, err = images.list(r, r.account.Images.subset(listed), q)
	}
	return &ec2.DescribeImagesOutput{Images: each(found, (*image).render), NextToken: next}, err
}

// publishImageFor stocks the image that a search by owner and name is after.
func (r *request) publishImageFor(filters []ec2types.Filter) {
	wanted := map[string]string{"architecture": "x86_64"}
	for _, filter := range filters {
		wanted[value(filter.Name)] = filter.Values[0]
	}
	if wanted["name"] == "" || wanted["owner-id"] == "" {
		return
	}
	name := rewritePattern(wanted["name"], "1", "v", func(s string) string { return s })
	id := "ami-0" + digest(name, wanted["owner-id"], wanted["architecture"])[:16]
	if r.account.Images[id] == nil {
		r.addImage(id, name, wanted["owner-id"], wanted["architecture"])
		r.changed = true
	}
}

func (r *request) addImage(id, name, owner, architecture string) *image {
	return r.account.Images.add(&image{Resource: r.stocked(id), Name: name, Owner: owner, Architecture: architecture})
}

// stocked is a resource that has always been there, in every region.
func (r *request) stocked(id string) Resource {
	resource := r.newResource(id, nil)
	resource.Region, resource.Visible, resource.Stocked = "", time.Time{}, true
	return resource
}

type keyPair struct{ Resource }

var keyPairs = kind[*keyPair]{noun: "key pair", notFound: "InvalidKeyPair.NotFound", filters: map[string]func(*request, *keyPair) []string{
	"key-name": field(idOf[*keyPair]),
}}

func describeKeyPairs(r *request, in *ec2.DescribeKeyPairsInput) (*ec2.DescribeKeyPairsOutput, error) {
	found, err := keyPairs.listAll(r, r.account.KeyPairs, in.KeyNames, in.Filters)
	return &ec2.DescribeKeyPairsOutput{KeyPairs: each(found, func(k *keyPair) ec2types.KeyPairInfo {
		return ec2types.KeyPairInfo{KeyName: new(k.ID), KeyPairId: new("key-0" + digest(k.ID)[:16])}
	})}, err
}

type instanceType struct {
	Resource
	architecture string
	cpus         int32
	memoryMiB    int64
}

var instanceTypes = kind[*instanceType]{filters: map[string]func(*request, *instanceType) []string{
	"instance-type": field(idOf[*instanceType]),
}}

var (
	// knownTypes is every type that the SDK has heard of.
	knownTypes = ec2types.InstanceType("").Values()
	graviton   = regexp.MustCompile(`^(a1|[a-z]+\dg[a-z]*)\.`)
	sizeCPUs   = map[string]int32{"xlarge": 4, "2xlarge": 8, "3xlarge": 12, "4xlarge": 16, "6xlarge": 24, "8xlarge": 32, "9xlarge": 36, "12xlarge": 48, "16xlarge": 64, "24xlarge": 96}
	smallSizes = map[string]int64{"nano": 512, "micro": 1024, "small": 2048, "medium": 4096}
)

func architectureOf(typeName string) string {
	if graviton.MatchString(typeName) {
		return "arm64"
	}
	return "x86_64"
}

// typeNamed estimates a type's size from its name.
func typeNamed(name ec2types.InstanceType) (*instanceType, bool) {
	position := slices.Index(knownTypes, name)
	if position < 0 {
		return nil, false
	}
	_, size, _ := strings.Cut(string(name), ".")
	t := &instanceType{Resource: Resource{ID: string(name), Sequence: position + 1}, architecture: architectureOf(string(name)), cpus: max(2, sizeCPUs[size])}
	switch {
	case smallSizes[size] > 0:
		t.memoryMiB = smallSizes[size]
	case name[0] == 'c':
		t.memoryMiB = int64(t.cpus) * 2048
	case name[0] == 'r':
		t.memoryMiB = int64(t.cpus) * 8192
	default:
		t.memoryMiB = int64(t.cpus) * 4096
	}
	return t, true
}

func describeInstanceTypes(r *request, in *ec2.DescribeInstanceTypesInput) (*ec2.DescribeInstanceTypesOutput, error) {
	names := in.InstanceTypes
	if len(names) == 0 {
		names = knownTypes
	}
	var named table[*instanceType]
	for _, name := range names {
		t, known := typeNamed(name)
		if !known {
			return nil, refuse("InvalidInstanceType", "The following supplied instance types do not exist: [%s]", name)
		}
		named.add(t)
	}
	found, next, err := instanceTypes.list(r, named, query{nil, in.Filters, in.MaxResults, in.NextToken})
	return &ec2.DescribeInstanceTypesOutput{NextToken: next, InstanceTypes: each(found, func(t *instanceType) ec2types.InstanceTypeInfo {
		return ec2types.InstanceTypeInfo{
			InstanceType:  ec2types.InstanceType(t.ID),
			ProcessorInfo: &ec2types.ProcessorInfo{SupportedArchitectures: []ec2types.ArchitectureType{ec2types.ArchitectureType(t.architecture)}},
			VCpuInfo:      &ec2types.VCpuInfo{DefaultVCpus: &t.cpus}, MemoryInfo: &ec2types.MemoryInfo{SizeInMiB: &t.memoryMiB},
		}
	})}, err
}
