package aws

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// templatePageSize is the most templates or versions that one call takes.
const templatePageSize = 200

// LaunchTemplate is an EC2 launch template.
type LaunchTemplate struct {
	ID, Name        string
	Default, Latest int64
	Tags            Tags
}

// Resolve returns the number that a reference's version stands for, or zero if it is malformed.
func (t LaunchTemplate) Resolve(version string) int64 {
	switch version {
	case "$Latest":
		return t.Latest
	case "$Default", "":
		return t.Default
	}
	number, _ := strconv.ParseInt(version, 10, 64)
	return number
}

// TemplateVersion is one version of a launch template. Its user data is left out, as it holds secrets.
type TemplateVersion struct {
	Number                     int64
	Description, ImageID, Type string
}

// TemplateData is what a version of a launch template holds. The group chooses the subnet.
type TemplateData struct {
	Launch
	DetailedMonitoring, Enclave bool
}

var ownedLaunchTemplates = &source[LaunchTemplate]{
	list: func(ctx context.Context, a *Account) ([]LaunchTemplate, error) {
		return a.describeLaunchTemplates(ctx, &ec2.DescribeLaunchTemplatesInput{
			Filters: []ec2types.Filter{exactly("tag-key", OwnerTag)}, MaxResults: aws.Int32(templatePageSize),
		})
	},
	id:     func(t LaunchTemplate) string { return t.ID },
	groups: func(t LaunchTemplate) []string { return []string{t.Tags[OwnerTag], t.Tags[PoolTag], anyOwner} },
}

// LaunchTemplates returns the templates whose id, OwnerTag or PoolTag is among keys. It sees only templates that have an OwnerTag.
func (a *Account) LaunchTemplates(ctx context.Context, age Age, keys ...string) ([]LaunchTemplate, error) {
	return ownedLaunchTemplates.in(a).group(ctx, age, keys...)
}

// LaunchTemplate reads one template by itself, by its id or else its name, whatever its tags.
func (a *Account) LaunchTemplate(ctx context.Context, ref TemplateRef) (LaunchTemplate, bool, error) {
	input := &ec2.DescribeLaunchTemplatesInput{LaunchTemplateIds: []string{ref.ID}}
	if ref.IsZero() {
		return LaunchTemplate{}, false, nil
	} else if ref.ID == "" {
		input = &ec2.DescribeLaunchTemplatesInput{LaunchTemplateNames: []string{ref.Name}}
	}
	found, err := a.describeLaunchTemplates(ctx, input)
	if err != nil || len(found) == 0 {
		return LaunchTemplate{}, false, fault.Ignore(err, fault.NotFound)
	}
	return found[0], true, nil
}

func (a *Account) describeLaunchTemplates(ctx context.Context, input *ec2.DescribeLaunchTemplatesInput) ([]LaunchTemplate, error) {
	return allPages(ctx, ec2.NewDescribeLaunchTemplatesPaginator(a.ec2, input), func(page *ec2.DescribeLaunchTemplatesOutput) []LaunchTemplate {
		return each(page.LaunchTemplates, launchTemplateFrom)
	})
}

func launchTemplateFrom(in ec2types.LaunchTemplate) LaunchTemplate {
	return LaunchTemplate{
		ID: aws.ToString(in.LaunchTemplateId), Name: aws.ToString(in.LaunchTemplateName),
		Default: aws.ToInt64(in.DefaultVersionNumber), Latest: aws.ToInt64(in.LatestVersionNumber), Tags: tagsFromEC2(in.Tags),
	}
}

type versionsKey struct{ template string }

func (a *Account) versionsOf(id string) *view[TemplateVersion] {
	s := &source[TemplateVersion]{
		id:     func(v TemplateVersion) string { return strconv.FormatInt(v.Number, 10) },
		groups: func(TemplateVersion) []string { return []string{id} },
		list: func(ctx context.Context, a *Account) ([]TemplateVersion, error) {
			input := &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &id, MaxResults: aws.Int32(templatePageSize)}
			return allPages(ctx, ec2.NewDescribeLaunchTemplateVersionsPaginator(a.ec2, input), func(page *ec2.DescribeLaunchTemplateVersionsOutput) []TemplateVersion {
				return each(page.LaunchTemplateVersions, templateVersionFrom)
			})
		},
	}
	return s.under(a, versionsKey{id})
}

// TemplateVersions returns a template's versions, oldest first.
func (a *Account) TemplateVersions(ctx context.Context, age Age, id string) ([]TemplateVersion, error) {
	versions, err := a.versionsOf(id).group(ctx, age, id)
	slices.SortFunc(versions, func(a, b TemplateVersion) int { return cmp.Compare(a.Number, b.Number) })
	return versions, err
}

func templateVersionFrom(in ec2types.LaunchTemplateVersion) TemplateVersion {
	data := present(in.LaunchTemplateData)
	return TemplateVersion{
		Number: aws.ToInt64(in.VersionNumber), Description: aws.ToString(in.VersionDescription),
		ImageID: aws.ToString(data.ImageId), Type: string(data.InstanceType),
	}
}

// CreateLaunchTemplate makes a template with its first version. The error is Exists if the name is taken.
func (a *Account) CreateLaunchTemplate(ctx context.Context, name string, tags Tags, description string, data TemplateData) (string, error) {
	out, err := a.ec2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name, VersionDescription: &description, LaunchTemplateData: data.request(),
		TagSpecifications: tags.atCreation(ec2types.ResourceTypeLaunchTemplate),
	})
	if err != nil {
		return "", ownedLaunchTemplates.in(a).wrote(err, "", nil)
	}
	made := launchTemplateFrom(present(out.LaunchTemplate))
	made.Tags = tags
	if made.ID != "" {
		a.versionsOf(made.ID).put(TemplateVersion{Number: 1, Description: description, ImageID: data.ImageID, Type: data.Type})
	}
	return ownedLaunchTemplates.in(a).created(made)
}

// AddTemplateVersion gives a template a version that holds data alone. Calls with one token make one version.
func (a *Account) AddTemplateVersion(ctx context.Context, id, token, description string, data TemplateData) (int64, error) {
	return a.addVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: &id, ClientToken: &token, VersionDescription: &description, LaunchTemplateData: data.request(),
	})
}

// RetypeTemplate gives a template a copy of a version with another instance type. All else, user data included, stays.
func (a *Account) RetypeTemplate(ctx context.Context, id string, from int64, instanceType string) (int64, error) {
	return a.addVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: &id, SourceVersion: new(strconv.FormatInt(from, 10)),
		LaunchTemplateData: &ec2types.RequestLaunchTemplateData{InstanceType: ec2types.InstanceType(instanceType)},
	})
}

func (a *Account) addVersion(ctx context.Context, input *ec2.CreateLaunchTemplateVersionInput) (int64, error) {
	id := *input.LaunchTemplateId
	out, err := a.ec2.CreateLaunchTemplateVersion(ctx, input)
	if err != nil {
		return 0, a.versionsOf(id).wrote(err, "", nil)
	}
	made := templateVersionFrom(present(out.LaunchTemplateVersion))
	if made.Number == 0 {
		return 0, errNoID
	}
	a.versionsOf(id).put(made)
	ownedLaunchTemplates.in(a).edit(id, func(t LaunchTemplate) LaunchTemplate {
		t.Latest = max(t.Latest, made.Number)
		return t
	})
	return made.Number, nil
}

// SetDefaultVersion makes a version the template's default.
func (a *Account) SetDefaultVersion(ctx context.Context, id string, number int64) error {
	_, err := a.ec2.ModifyLaunchTemplate(ctx, &ec2.ModifyLaunchTemplateInput{LaunchTemplateId: &id, DefaultVersion: new(strconv.FormatInt(number, 10))})
	return ownedLaunchTemplates.in(a).wrote(err, id, func(t LaunchTemplate) LaunchTemplate {
		t.Default = number
		return t
	})
}

// DeleteTemplateVersions deletes versions, which must not include the default. Those already gone are no error.
func (a *Account) DeleteTemplateVersions(ctx context.Context, id string, numbers []int64) error {
	versions := a.versionsOf(id)
	return inBatches(each(numbers, func(n int64) string { return strconv.FormatInt(n, 10) }), templatePageSize, func(batch []string) error {
		out, err := a.ec2.DeleteLaunchTemplateVersions(ctx, &ec2.DeleteLaunchTemplateVersionsInput{LaunchTemplateId: &id, Versions: batch})
		if err != nil {
			return versions.wrote(err, "", nil)
		}
		for _, kept := range out.UnsuccessfullyDeletedLaunchTemplateVersions {
			if why := present(kept.ResponseError); why.Code != ec2types.LaunchTemplateErrorCodeLaunchTemplateVersionDoesNotExist {
				versions.expire()
				return fmt.Errorf("version %d stays: %s: %s", aws.ToInt64(kept.VersionNumber), why.Code, aws.ToString(why.Message))
			}
		}
		for _, number := range batch {
			versions.remove(number)
		}
		return nil
	})
}

// RetagLaunchTemplate changes a template's own tags.
func (a *Account) RetagLaunchTemplate(ctx context.Context, id string, change TagChange) error {
	return ownedLaunchTemplates.in(a).wrote(a.retagEC2(ctx, change, id), id, func(t LaunchTemplate) LaunchTemplate {
		t.Tags = change.applyTo(t.Tags)
		return t
	})
}

// DeleteLaunchTemplate deletes a template by its id or else its name, even if a group uses it. The error is NotFound if it is gone.
func (a *Account) DeleteLaunchTemplate(ctx context.Context, ref TemplateRef) error {
	input := &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: optional(ref.ID)}
	if ref.ID == "" {
		input.LaunchTemplateName = &ref.Name
	}
	_, err := a.ec2.DeleteLaunchTemplate(ctx, input)
	if err != nil || ref.ID == "" {
		ownedLaunchTemplates.in(a).expire()
		return Plain(err)
	}
	a.views.Delete(versionsKey{ref.ID})
	return ownedLaunchTemplates.in(a).deleted(nil, ref.ID)
}

// request follows Launch.input, as EC2 has a second set of types for the same settings.
func (d TemplateData) request() *ec2types.RequestLaunchTemplateData {
	data := &ec2types.RequestLaunchTemplateData{
		InstanceType: ec2types.InstanceType(d.Type), ImageId: &d.ImageID, KeyName: optional(d.KeyName),
		UserData:            optional(base64.StdEncoding.EncodeToString(d.UserData)),
		BlockDeviceMappings: each(d.Volumes, Volume.templateMapping),
		MetadataOptions: &ec2types.LaunchTemplateInstanceMetadataOptionsRequest{
			HttpEndpoint: ec2types.LaunchTemplateInstanceMetadataEndpointState(d.Metadata.Endpoint),
			HttpTokens:   ec2types.LaunchTemplateHttpTokensState(d.Metadata.Tokens), HttpPutResponseHopLimit: optional(d.Metadata.HopLimit),
			InstanceMetadataTags: ec2types.LaunchTemplateInstanceMetadataTagsStateDisabled,
		},
		PrivateDnsNameOptions: optional(ec2types.LaunchTemplatePrivateDnsNameOptionsRequest{
			HostnameType: ec2types.HostnameType(d.Hostname.Type), EnableResourceNameDnsARecord: d.Hostname.ARecord,
		}),
		Placement: optional(ec2types.LaunchTemplatePlacementRequest{Tenancy: ec2types.Tenancy(d.Tenancy)}),
		CapacityReservationSpecification: optional(ec2types.LaunchTemplateCapacityReservationSpecificationRequest{
			CapacityReservationPreference: ec2types.CapacityReservationPreference(d.ReservationPreference),
			CapacityReservationTarget:     optional(ec2types.CapacityReservationTarget{CapacityReservationId: optional(d.ReservationID)}),
		}),
		IamInstanceProfile: optional(ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: optional(d.Profile)}),
		Monitoring:         &ec2types.LaunchTemplatesMonitoringRequest{Enabled: &d.DetailedMonitoring},
		EnclaveOptions:     optional(ec2types.LaunchTemplateEnclaveOptionsRequest{Enabled: optional(d.Enclave)}),
		InstanceMarketOptions: optional(ec2types.LaunchTemplateInstanceMarketOptionsRequest{
			MarketType:  ec2types.MarketType(d.Market),
			SpotOptions: optional(ec2types.LaunchTemplateSpotMarketOptionsRequest{MaxPrice: optional(d.MaxPrice)}),
		}),
	}
	if d.PublicIP == nil {
		data.SecurityGroupIds = sorted(d.Groups)
	} else {
		data.NetworkInterfaces = []ec2types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest{{
			DeviceIndex: aws.Int32(0), Groups: sorted(d.Groups), DeleteOnTermination: new(true), AssociatePublicIpAddress: d.PublicIP,
		}}
	}
	for _, tagged := range d.Tags.atCreation(ec2types.ResourceTypeInstance, ec2types.ResourceTypeVolume, ec2types.ResourceTypeNetworkInterface) {
		data.TagSpecifications = append(data.TagSpecifications, ec2types.LaunchTemplateTagSpecificationRequest{ResourceType: tagged.ResourceType, Tags: tagged.Tags})
	}
	return data
}

func (v Volume) templateMapping() ec2types.LaunchTemplateBlockDeviceMappingRequest {
	return ec2types.LaunchTemplateBlockDeviceMappingRequest{DeviceName: &v.Device, Ebs: &ec2types.LaunchTemplateEbsBlockDeviceRequest{
		DeleteOnTermination: new(true), VolumeSize: optional(v.SizeGiB), VolumeType: ec2types.VolumeType(v.Type),
		Iops: optional(v.IOPS), Throughput: optional(v.Throughput), Encrypted: v.Encrypted, KmsKeyId: optional(v.KMSKey),
	}}
}
