package machine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/manifest/awsrules"
)

// Where the Cluster API project publishes its images.
const (
	defaultImageFormat = "capa-ami-{{.BaseOS}}-?{{.K8sVersion}}-*"
	defaultImageOrg    = "819546954734"
	defaultImageBaseOS = "ubuntu-24.04"
)

// chooseImage returns the zero image only together with a problem or an error.
func chooseImage(ctx context.Context, account *aws.Account, s subject) (aws.Image, problems, error) {
	spec := s.infra.Spec
	if spec.AMI.ID == "" {
		return lookUpImage(ctx, account, s)
	}
	image, found, err := account.Image(ctx, spec.AMI.ID)
	if err != nil {
		return image, nil, fmt.Errorf("read image %s: %w", spec.AMI.ID, err)
	}
	if !found {
		return image, problems{problemf("ami.id", "this account sees no image %q in %s; name an image of that region, or remove ami.id to look one up", spec.AMI.ID, account.Region())}, nil
	}
	return image, nil, nil
}

func lookUpImage(ctx context.Context, account *aws.Account, s subject) (aws.Image, problems, error) {
	spec, shared := s.infra.Spec, s.cluster.Spec
	format := cmp.Or(spec.ImageLookupFormat, shared.ImageLookupFormat, defaultImageFormat)
	if s.machine.Spec.Version == "" && awsrules.NeedsVersion(format) {
		return aws.Image{}, problems{problemf("ami.id", "is unset, and the Machine has no version to look an image up by; set one of the two")}, nil
	}
	name, err := awsrules.ImageName(format, cmp.Or(spec.ImageLookupBaseOS, shared.ImageLookupBaseOS, defaultImageBaseOS), s.machine.Spec.Version)
	if err != nil {
		return aws.Image{}, problems{{field: "imageLookupFormat", message: err.Error(), inherited: spec.ImageLookupFormat == ""}}, nil
	}
	hardware, wrong, err := chooseType(ctx, account, spec.InstanceType)
	if err != nil || wrong != nil {
		return aws.Image{}, wrong, err
	}
	query := aws.ImageQuery{Owner: cmp.Or(spec.ImageLookupOrg, shared.ImageLookupOrg, defaultImageOrg), NamePattern: name, Architecture: hardware.Architecture()}
	image, found, err := account.NewestImage(ctx, query)
	if err != nil {
		return image, nil, fmt.Errorf("look up image %q: %w", name, err)
	}
	if !found {
		return image, problems{problemf("ami.id", "is unset, and account %q has no %s image named %q in %s; set ami.id, or choose a version that has an image",
			query.Owner, query.Architecture, name, account.Region())}, nil
	}
	return image, nil, nil
}

func chooseType(ctx context.Context, account *aws.Account, name string) (aws.InstanceType, problems, error) {
	hardware, found, err := account.InstanceType(ctx, name)
	if err != nil {
		return hardware, nil, fmt.Errorf("read instance type %q: %w", name, err)
	}
	if !found {
		return hardware, problems{problemf("instanceType", "%s has no instance type %q; `aws ec2 describe-instance-type-offerings` lists those it has", account.Region(), name)}, nil
	}
	return hardware, nil, nil
}
