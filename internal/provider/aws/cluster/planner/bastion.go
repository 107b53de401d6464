package planner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// BastionType returns the instance type of a cluster's bastion.
func BastionType(spec awsv1.AWSClusterSpec) string {
	return cmp.Or(spec.Bastion.InstanceType, "t3.micro")
}

// KeyPair returns the name of the bastion's key pair, or "" for none.
func KeyPair(spec awsv1.AWSClusterSpec) string {
	if spec.SSHKeyName == nil {
		return "default"
	}
	return *spec.SSHKeyName
}

// NeedsBastionParts reports whether Build needs them, which is when it has a bastion to launch.
func NeedsBastionParts(s Situation) bool {
	have := bastionOf(s, holdingsOf(s))
	return s.Spec.Bastion.IsEnabled() && (have.ID == "" || have.Ended() || outdatedBastion(s.Spec, have) != nil)
}

// BastionInFlux reports whether the bastion is starting or ending.
func BastionInFlux(s Situation) bool {
	have, exists := holdingsOf(s).of(bastionKey)
	return exists && (have.Phase == aws.Starting || have.Phase == aws.Leaving)
}

func bastionOf(s Situation, held holdings) aws.Instance {
	own, _ := held.of(bastionKey)
	if i := slices.IndexFunc(s.Instances, func(i aws.Instance) bool { return i.ID == own.ID }); i >= 0 {
		return s.Instances[i]
	}
	return aws.Instance{}
}

// outdatedBastion returns why a bastion must be replaced, or nil. A newer default image is no reason.
func outdatedBastion(spec awsv1.AWSClusterSpec, have aws.Instance) *plan.Change {
	for _, change := range []plan.Change{
		{Field: "instance type", From: have.Type, To: BastionType(spec)},
		{Field: "image", From: cmp.Or(have.Tags[imageTag], have.ImageID), To: cmp.Or(spec.Bastion.AMI, have.Tags[imageTag], have.ImageID)},
		{Field: "key pair", From: cmp.Or(have.KeyName, have.Tags[keyPairTag]), To: cmp.Or(KeyPair(spec), noKeyPair)},
	} {
		if differs(change.From, change.To) {
			return &change
		}
	}
	return nil
}

// keyPairTag tells a bastion without a key pair from a reply that leaves the pair out.
const (
	keyPairTag = "bulkhead.dev/key-pair"
	noKeyPair  = "(none)"
)

// imageTag holds the name or parameter that a bastion's image was found by, which may since have come to mean another.
const imageTag = "bulkhead.dev/image"

func (b *builder) bastion() {
	if !b.Spec.Bastion.IsEnabled() {
		return
	}
	path := specPath.Child("bastion")
	i := slices.IndexFunc(b.subnets, func(s subnet) bool { return s.public })
	if i < 0 {
		b.refuse(path.Child("enabled"), "a bastion needs a public subnet, and the cluster has none; add one, or turn the bastion off")
		return
	}
	home, have := b.subnets[i], bastionOf(b.Situation, b.held)
	outdated := outdatedBastion(b.Spec, have)
	if NeedsBastionParts(b.Situation) {
		b.checkBastionParts()
	} else if managesVPC(b.Situation, b.held) {
		outdated = b.displaced(have.SubnetID, home)
	}
	group := b.groupFor(awsv1.SecurityGroupBastion)
	launch := aws.Launch{
		Type: BastionType(b.Spec), ImageID: b.Bastion.Image, KeyName: KeyPair(b.Spec), PublicIP: new(true),
		Metadata: aws.MetadataOptions{Tokens: "required"},
	}
	tags := aws.Tags{keyPairTag: cmp.Or(launch.KeyName, noKeyPair)}
	if image := b.Spec.Bastion.AMI; strings.ContainsAny(image, "/:") {
		tags[imageTag] = image
	}
	id := b.ensure(wish{
		key: bastionKey, name: b.Owner.Name + "-bastion", role: "bastion", outdated: outdated,
		required: tags, needs: usable(home.key(), group),
		diff: []plan.Change{{Field: "instance type", To: launch.Type}, {Field: "image", To: launch.ImageID}, {Field: "subnet", To: home.name}},
		create: func(ctx context.Context, a *aws.Account, in plan.Inputs, tags aws.Tags) (string, error) {
			launch.SubnetID, launch.Groups, launch.Tags = in.ID(home.key()), []string{in.ID(group)}, tags
			instance, err := a.RunInstance(ctx, in.Nonce, launch)
			return instance.ID, err
		},
	})
	if id == "" {
		return
	}
	b.out.Bastion = &awsv1.Instance{
		ID: id, State: have.State, Type: have.Type, ImageID: have.ImageID, SubnetID: have.SubnetID,
		AvailabilityZone: have.Zone, PrivateIP: have.PrivateIP, PublicIP: have.PublicIP,
	}
	if want := []string{cmp.Or(b.id(group), string(group))}; have.InterfaceID != "" && !slices.Equal(have.Groups, want) {
		b.update(bastionKey, "groups", usable(bastionKey, group), listChange("security groups", have.Groups, want), func(ctx context.Context, a *aws.Account, in plan.Inputs) error {
			return a.SetInstanceGroups(ctx, have, []string{in.ID(group)})
		})
	}
}

func (b *builder) checkBastionParts() {
	path := specPath.Child("bastion")
	switch {
	case !b.Bastion.HasType:
		b.refuse(path.Child("instanceType"), "the region has no instance type %q; choose another", BastionType(b.Spec))
	case b.Bastion.Image == "" && b.Spec.Bastion.AMI != "":
		b.refuse(path.Child("ami"), "the account sees no image %q in this region; correct the id, or remove it to use Ubuntu", b.Spec.Bastion.AMI)
	case b.Bastion.Image == "":
		b.refuse(path.Child("ami"), "the region has no Ubuntu 24.04 image for the bastion; give the id of an image")
	}
	if name := KeyPair(b.Spec); name != "" && !b.Bastion.HasKeyPair {
		b.refuse(specPath.Child("sshKeyName"), "the region has no key pair %q for the bastion; create it, name another, or set the field to \"\"", name)
	}
}
