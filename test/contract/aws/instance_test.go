package aws_test

import (
	"crypto/rand"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/test/moto"
)

func instanceIsReadAsLaunched(c *cloud) {
	s := c.site()
	launched := c.launch(s)
	c.equal("state at launch", launched.State, aws.InstancePending)
	i := c.instances()[0]
	c.equal("instance",
		[]any{i.ID, i.State, i.Type, i.ImageID, i.Zone, i.VPCID, i.SubnetID, i.Groups, len(i.VolumeIDs), strings.HasPrefix(i.PrivateIP, "10.0.0.")},
		[]any{launched.ID, aws.InstanceRunning, "t3.large", moto.Image, moto.Region + "a", s.vpc, s.subnet, []string{s.group}, 1, true})
	c.must(c.api.TerminateInstance(c.ctx, i.ID))
	c.equal("state at the end", c.instances()[0].State, aws.InstanceTerminated)
	c.refused("terminating an unknown instance", c.api.TerminateInstance(c.ctx, "i-0123456789abcdef0"), fault.NotFound)
}

func instanceCanBeTerminatedTwice(c *cloud) {
	launched := c.launch(c.site())
	c.must(c.api.TerminateInstance(c.ctx, launched.ID))
	c.must(c.api.TerminateInstance(c.ctx, launched.ID))
}

func instanceGroupsChangeInPlace(c *cloud) {
	s := c.site()
	c.launch(s)
	for _, want := range [][]string{{s.group, c.group(s, "extra")}, {s.group}} {
		c.must(c.api.SetInstanceGroups(c.ctx, c.instances()[0], want))
		c.equal("groups", c.instances()[0].Groups, slices.Sorted(slices.Values(want)))
	}
}

func launchTokenIsHonoured(c *cloud) {
	launch, nonce := c.launchIn(c.site()), rand.Text()
	c.twice(func(api *aws.Account) (string, error) {
		instance, err := api.RunInstance(c.ctx, nonce, launch)
		return instance.ID, err
	})
}

func unknownImageIsRefused(c *cloud) {
	launch := c.launchIn(c.site())
	launch.ImageID = "ami-0123456789abcdef0"
	_, err := c.api.RunInstance(c.ctx, rand.Text(), launch)
	c.refused("the launch", err, fault.Permanent)
}

func oversizedUserDataIsRefused(c *cloud) {
	launch := c.launchIn(c.site())
	launch.UserData = make([]byte, aws.MaxUserData)
	got(c.api.RunInstance(c.ctx, rand.Text(), launch))(c)
	launch.UserData = append(launch.UserData, 0)
	_, err := c.api.RunInstance(c.ctx, rand.Text(), launch)
	c.refused("the launch", err, fault.Permanent)
}

func interfaceGoesWithItsInstance(c *cloud) {
	s := c.site()
	instance := c.launch(s)
	c.equal("interfaces while it runs", len(got(c.fresh().Interfaces(c.ctx, s.vpc))(c)), 1)
	c.must(c.api.TerminateInstance(c.ctx, instance.ID))
	c.equal("interfaces afterwards", len(got(c.fresh().Interfaces(c.ctx, s.vpc))(c)), 0)
}

func lookUpsTellPresentFromAbsent(c *cloud) {
	got(iam.NewFromConfig(c.byHand).CreateInstanceProfile(c.ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: &c.owner}))(c)
	c.equal("a profile", got(c.api.HasInstanceProfile(c.ctx, c.owner))(c), true)
	c.equal("an unknown profile", got(c.api.HasInstanceProfile(c.ctx, "unknown"))(c), false)
	c.equal("an unknown key pair", got(c.api.HasKeyPair(c.ctx, "unknown"))(c), false)
	c.equal("the first zone", got(c.api.Zones(c.ctx))(c)[0], moto.Region+"a")
	for id, want := range map[string]bool{moto.Image: true, "ami-0123456789abcdef0": false} {
		image, found, err := c.api.Image(c.ctx, id)
		c.must(err)
		c.equal("image "+id, []bool{found, image.RootDevice != ""}, []bool{want, want})
	}
	for name, want := range map[string]aws.InstanceType{
		"t3.large":  {Name: "t3.large", Architectures: []string{"x86_64"}, CPUs: 2, MemoryMiB: 8192},
		"c6g.large": {Name: "c6g.large", Architectures: []string{"arm64"}, CPUs: 2, MemoryMiB: 4096},
		"t3.huge":   {},
	} {
		instanceType, _, err := c.api.InstanceType(c.ctx, name)
		c.must(err)
		c.equal("type "+name, instanceType, want)
	}
}

func secretCanBeStoredAndDeletedTwice(c *cloud) {
	name, value := "aws.cluster.x-k8s.io/"+c.owner+"-0", []byte{0x1f, 0x8b, 0, 0xff}
	for range 2 {
		c.must(c.api.CreateSecret(c.ctx, name, value, c.tags()))
	}
	stored := got(secretsmanager.NewFromConfig(c.byHand).GetSecretValue(c.ctx, &secretsmanager.GetSecretValueInput{SecretId: &name}))(c)
	c.equal("the value", stored.SecretBinary, value)
	for range 2 {
		c.must(c.api.DeleteSecret(c.ctx, name))
	}
	c.equal("leftovers", strings.Join(c.leftovers(), ", "), "")
}
