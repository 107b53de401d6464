package translate

import (
	"cmp"
	"encoding/json"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
)

var (
	graviton    = regexp.MustCompile(`^(a1|[a-z]+\d+g[a-z]*)\.`)
	otherSystem = regexp.MustCompile(`(?i)flatcar|amzn|al2023|amazon-linux|rhel|rocky|centos|bottlerocket`)
	// imageOwners are the names that kops knows accounts by.
	imageOwners = map[string]string{"ubuntu": "099720109477", "debian": "136693071363", "debian11": "136693071363", "debian12": "136693071363"}
)

func sizes(group *kopsv1.InstanceGroup) (least, most int32) {
	usual := int32(1)
	if group.Spec.Role == kopsv1.RoleNode {
		usual = 2
	}
	least = ptr.Deref(group.Spec.MinSize, min(usual, ptr.Deref(group.Spec.MaxSize, usual)))
	return least, ptr.Deref(group.Spec.MaxSize, max(usual, least))
}

// machineTypes returns at least one.
func machineTypes(group *kopsv1.InstanceGroup) []string {
	types := strings.FieldsFunc(group.Spec.MachineType, func(r rune) bool { return r == ',' || r == ' ' })
	if len(types) == 0 && group.Spec.MixedInstancesPolicy != nil {
		types = group.Spec.MixedInstancesPolicy.Instances
	}
	if len(types) == 0 && group.Spec.Role == kopsv1.RoleBastion {
		return []string{"t3.micro"}
	} else if len(types) == 0 {
		return []string{"t3.medium"}
	}
	return types
}

// differences names the fields in which two specs differ.
func differences(a, b kopsv1.InstanceGroupSpec) (names []string) {
	for field := range reflect.TypeOf(a).Fields() {
		if !reflect.DeepEqual(reflect.ValueOf(a).FieldByIndex(field.Index).Interface(), reflect.ValueOf(b).FieldByIndex(field.Index).Interface()) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}

func (t *translator) image(group *kopsv1.InstanceGroup) string {
	image, found := group.Spec.Image, t.Findings[group]
	if image == "" {
		architecture := "amd64"
		if graviton.MatchString(machineTypes(group)[0]) {
			architecture = "arm64"
		}
		image = "ssm:/aws/service/canonical/ubuntu/server/24.04/stable/current/" + architecture + "/hvm/ebs-gp3/ami-id"
	}
	if otherSystem.MatchString(image) && group.Spec.Role != kopsv1.RoleBastion {
		found.Refuse(specPath.Child("image"), "machines are set up with apt and cloud-init; use an Ubuntu or Debian image")
	}
	if parameter, ok := strings.CutPrefix(image, "ssm:"); ok {
		return awsv1.ImageParameterPrefix + parameter
	}
	switch owner, name, hasOwner := strings.Cut(image, "/"); {
	case strings.HasPrefix(image, "ami-"):
		return image
	case !hasOwner:
		return "self/" + image
	case owner == "ubuntu" && strings.HasPrefix(name, "images/"):
		return imageOwners[owner] + "/" + image // Ubuntu's names start with the owner's.
	default:
		return cmp.Or(imageOwners[owner], owner) + "/" + name
	}
}

// instance returns what a machine and a launch template have in common.
func (t *translator) instance(group *kopsv1.InstanceGroup, subnets []awsv1.SubnetSpec) awsv1.AWSMachineSpec {
	spec, rootSize := group.Spec, int64(128)
	if spec.Role != kopsv1.RoleNode {
		rootSize = 64
	}
	instance := awsv1.AWSMachineSpec{
		InstanceType: machineTypes(group)[0], AMI: awsv1.AMIReference{ID: t.image(group)}, IAMInstanceProfile: t.profile(group),
		SSHKeyName: new(t.spec.SSHKeyName), AdditionalTags: spec.CloudLabels, Tenancy: spec.Tenancy,
		PublicIP: new(len(subnets) > 0 && subnets[0].IsPublic && ptr.Deref(spec.AssociatePublicIP, true)),
		InstanceMetadataOptions: &awsv1.InstanceMetadataOptions{
			HTTPTokens: cmp.Or(spec.InstanceMetadata.HTTPTokens, "required"), HTTPPutResponseHopLimit: cmp.Or(spec.InstanceMetadata.HTTPPutResponseHopLimit, 1),
		},
		RootVolume: &awsv1.Volume{
			Size: cmp.Or(spec.RootVolumeSize, rootSize), Type: cmp.Or(spec.RootVolumeType, "gp3"), IOPS: spec.RootVolumeIOPS, Throughput: spec.RootVolumeThroughput,
			Encrypted: cmp.Or(spec.RootVolumeEncryption, new(true)), EncryptionKey: spec.RootVolumeEncryptionKey,
		},
	}
	for _, id := range spec.AdditionalSecurityGroups {
		instance.AdditionalSecurityGroups = append(instance.AdditionalSecurityGroups, awsv1.AWSResourceReference{ID: id})
	}
	for _, volume := range spec.Volumes {
		instance.NonRootVolumes = append(instance.NonRootVolumes, awsv1.Volume{
			DeviceName: volume.Device, Size: volume.Size, Type: cmp.Or(volume.Type, "gp3"), IOPS: volume.IOPS, Throughput: volume.Throughput,
			Encrypted: cmp.Or(volume.Encrypted, new(true)), EncryptionKey: volume.Key,
		})
	}
	if spec.MaxPrice != nil {
		instance.SpotMarketOptions = &awsv1.SpotMarketOptions{MaxPrice: *spec.MaxPrice}
	}
	return instance
}

// profile returns the group's own instance profile, or has the cluster make one for its role.
func (t *translator) profile(group *kopsv1.InstanceGroup) string {
	if group.Spec.IAM.Profile != "" {
		return path.Base(group.Spec.IAM.Profile)
	}
	role, keys := "node", []string{"node"}
	if group.Spec.Role != kopsv1.RoleNode {
		role, keys = "control-plane", []string{"control-plane", "master"}
	}
	name := fit(awsv1.OwnProfilePrefix+role+"."+t.source.Namespace+"."+t.source.Name, 64)
	if t.infra.Spec.MakesProfile(name) {
		return name
	}
	profile := awsv1.InstanceProfile{Name: name, Role: role, PullImages: t.spec.IAM.AllowContainerRegistry, PermissionsBoundary: t.spec.IAM.PermissionsBoundary}
	var statements []json.RawMessage
	for _, key := range keys {
		profile.PolicyARNs = append(profile.PolicyARNs, t.spec.ExternalPolicies[key]...)
		var more []json.RawMessage
		if text := t.spec.AdditionalPolicies[key]; text != "" && json.Unmarshal([]byte(text), &more) != nil {
			t.found.Refuse(specPath.Child("additionalPolicies").Key(key), "is not a JSON list of statements; correct it")
		}
		statements = append(statements, more...)
	}
	if len(statements) > 0 {
		document, _ := json.Marshal(map[string]any{"Version": "2012-10-17", "Statement": statements}) // each was just parsed
		profile.AdditionalPolicy = string(document)
	}
	t.infra.Spec.InstanceProfiles = append(t.infra.Spec.InstanceProfiles, profile)
	return name
}

func (t *translator) checkPolicyRoles() {
	for name, keys := range map[string][]string{"additionalPolicies": sortedKeys(t.spec.AdditionalPolicies), "externalPolicies": sortedKeys(t.spec.ExternalPolicies)} {
		for _, key := range keys {
			if !slices.Contains([]string{"node", "master", "control-plane"}, key) {
				t.found.Refuse(specPath.Child(name).Key(key), "only nodes and the control plane have roles; use the key node or master")
			}
		}
	}
}
