package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
)

// Image is a machine image.
type Image struct {
	ID, Name string
	// Architecture is "x86_64" or "arm64".
	Architecture string
	Windows      bool
	RootDevice   string
	RootSizeGiB  int32

	// created is in a form that sorts by time.
	created string
}

// ImageQuery picks available images by name.
type ImageQuery struct {
	// Owner is an account's number.
	Owner string
	// NamePattern may hold the wildcards * and ?.
	NamePattern  string
	Architecture string
}

var imageLookup = &lookup[Image]{}

// Image returns the image with an id. In its place may stand an SSM parameter that holds one, or OWNER/NAME.
func (a *Account) Image(ctx context.Context, id string) (_ Image, _ bool, err error) {
	if name, ok := strings.CutPrefix(id, awsv1.ImageParameterPrefix); ok {
		if id, err = a.parameter(ctx, name); err != nil {
			return Image{}, false, err
		}
	} else if owner, name, ok := strings.Cut(id, "/"); ok {
		return a.newestImage(ctx, id, &ec2.DescribeImagesInput{
			Owners: []string{owner}, Filters: []ec2types.Filter{{Name: new("name"), Values: []string{name}}, exactly("state", "available")},
		})
	}
	if id == "" {
		return Image{}, false, nil
	}
	return a.newestImage(ctx, id, &ec2.DescribeImagesInput{ImageIds: []string{id}})
}

// NewestImage returns the latest image that matches.
func (a *Account) NewestImage(ctx context.Context, query ImageQuery) (Image, bool, error) {
	return a.newestImage(ctx, fmt.Sprintf("%q", query), &ec2.DescribeImagesInput{
		Owners: []string{query.Owner},
		Filters: []ec2types.Filter{
			{Name: new("name"), Values: []string{query.NamePattern}},
			exactly("architecture", query.Architecture), exactly("state", "available"), exactly("virtualization-type", "hvm"),
		},
	})
}

func (a *Account) newestImage(ctx context.Context, key string, input *ec2.DescribeImagesInput) (Image, bool, error) {
	return imageLookup.in(a).find(ctx, key, func(image Image) bool { return image.ID != "" }, func() (Image, error) {
		images, err := allPages(ctx, ec2.NewDescribeImagesPaginator(a.ec2, input),
			func(page *ec2.DescribeImagesOutput) []Image { return each(page.Images, imageFrom) })
		if strings.HasPrefix(Code(err), "InvalidAMIID.") {
			return Image{}, nil // not found, malformed or withdrawn
		}
		if len(images) == 0 {
			return Image{}, err
		}
		return slices.MaxFunc(images, func(a, b Image) int {
			return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.ID, b.ID))
		}), nil
	})
}

func imageFrom(in ec2types.Image) Image {
	image := Image{
		ID: aws.ToString(in.ImageId), Name: aws.ToString(in.Name), Architecture: string(in.Architecture),
		Windows:    strings.EqualFold(string(in.Platform), "windows"),
		RootDevice: aws.ToString(in.RootDeviceName), created: aws.ToString(in.CreationDate),
	}
	for _, device := range in.BlockDeviceMappings {
		if device.Ebs != nil && aws.ToString(device.DeviceName) == image.RootDevice {
			image.RootSizeGiB = aws.ToInt32(device.Ebs.VolumeSize)
		}
	}
	return image
}
