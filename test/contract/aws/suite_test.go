// Package aws_test holds what the AWS boundary may expect of a cloud. The same cases run on the sandbox,
// which shares the product's assumptions, and on moto, which other people wrote.
package aws_test

import (
	"context"
	"crypto/rand"
	"reflect"
	"runtime"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
	"github.com/bulkhead/bulkhead/test/moto"
)

var cases = []func(*cloud){
	networkIsReadAsBuiltAndLeavesNothing, tagsChangeInPlace, rulesConverge, groupsMatchByFilter, refusalsAreClassified,
	routeTableTokenIsHonoured, natTokenIsHonoured, subnetInUseStays, groupInUseStays, addressInUseStays,
	instanceIsReadAsLaunched, instanceCanBeTerminatedTwice, instanceGroupsChangeInPlace, launchTokenIsHonoured, unknownImageIsRefused, oversizedUserDataIsRefused,
	interfaceGoesWithItsInstance, lookUpsTellPresentFromAbsent, secretCanBeStoredAndDeletedTwice,
	networkBalancerForwardsToItsPool, classicBalancerForwardsToItsPool, repeatedBalancerIsTheSame, repeatedTargetGroupIsTheSame,
}

// motoGaps names the cases where moto differs from AWS's documented behaviour.
var motoGaps = map[string]string{
	"instanceCanBeTerminatedTwice": "the second call misses the interface",
	"routeTableTokenIsHonoured":    "a repeated client token makes a second table",
	"natTokenIsHonoured":           "a repeated client token is refused for its address",
	"launchTokenIsHonoured":        "a repeated client token makes a second instance",
	"repeatedBalancerIsTheSame":    "a repeated create does not return the first balancer",
	"repeatedTargetGroupIsTheSame": "a repeated create is refused as a duplicate",
	"subnetInUseStays":             "it deletes a subnet that is in use",
	"groupInUseStays":              "it deletes a group that is in use",
	"addressInUseStays":            "it releases an address that is in use",
	"unknownImageIsRefused":        "it launches any image id",
	"oversizedUserDataIsRefused":   "it has no limit on user data",
	"interfaceGoesWithItsInstance": "it keeps the interface of a terminated instance",
}

func TestSandbox(t *testing.T) {
	run(t, nil, func(t *testing.T) *cloud {
		sandbox := awssim.New()
		sandbox.SetDelays(awssim.Delays{})
		sandbox.SetPageSize(2)
		sandbox.AddImage(awssim.Image{ID: moto.Image})
		return newCloud(t, sandbox.Config, sandbox.ByHand(moto.Region), sandbox.Leftovers)
	})
}

func TestMoto(t *testing.T) {
	server := moto.Start(t)
	run(t, motoGaps, func(t *testing.T) *cloud {
		server.MarkStocked(t)
		return newCloud(t, server.Config, server.ByHand(), func() []string { return server.Leftovers(t) })
	})
}

func run(t *testing.T, gaps map[string]string, open func(*testing.T) *cloud) {
	for _, check := range cases {
		name := runtime.FuncForPC(reflect.ValueOf(check).Pointer()).Name()
		name = name[strings.LastIndex(name, ".")+1:]
		t.Run(name, func(t *testing.T) {
			if gap := gaps[name]; gap != "" {
				t.Skip("moto differs from AWS: " + gap)
			}
			check(open(t))
		})
	}
}

// cloud is one case's use of an account.
type cloud struct {
	*testing.T
	ctx context.Context
	// api makes the changes.
	api       *aws.Account
	load      func(context.Context) (sdk.Config, error)
	byHand    sdk.Config
	leftovers func() []string
	// owner is in the tags of all that the case makes, and in names that must be unique.
	owner string
}

func newCloud(t *testing.T, load func(context.Context) (sdk.Config, error), byHand sdk.Config, leftovers func() []string) *cloud {
	c := &cloud{T: t, ctx: t.Context(), load: load, byHand: byHand, leftovers: leftovers, owner: strings.ToLower(rand.Text())}
	c.api = c.fresh()
	return c
}

// fresh connects anew. Reads must use it, since an account lays its own writes over what the cloud says.
func (c *cloud) fresh() *aws.Account {
	return got(aws.NewConnector(c.load).Connect(c.ctx, aws.Identity{}, moto.Region))(c)
}

func (c *cloud) survey() aws.Survey {
	c.Helper()
	return got(c.fresh().Survey(c.ctx, aws.Now, c.owner))(c)
}

func (c *cloud) tags() aws.Tags { return aws.Tags{aws.OwnerTag: c.owner, aws.NonceTag: rand.Text()} }

func (c *cloud) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// got unwraps a result: got(call())(c).
func got[T any](value T, err error) func(*cloud) T {
	return func(c *cloud) T {
		c.Helper()
		c.must(err)
		return value
	}
}

func (c *cloud) equal(what string, got, want any) {
	c.Helper()
	if !reflect.DeepEqual(got, want) {
		c.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func (c *cloud) refused(what string, err error, class fault.Class) {
	c.Helper()
	if !fault.Has(err, class) || !fault.IsRefused(err) {
		c.Errorf("%s: error %v, want a refusal of class %v", what, err, class)
	}
}

// site is a VPC on the internet, with a subnet and a group.
type site struct{ vpc, gateway, subnet, group string }

func (c *cloud) site() (s site) {
	c.Helper()
	s.vpc = got(c.api.CreateVPC(c.ctx, "10.0.0.0/16", c.tags()))(c)
	s.gateway = got(c.api.CreateGateway(c.ctx, c.tags()))(c)
	c.must(c.api.AttachGateway(c.ctx, s.gateway, s.vpc))
	s.subnet = got(c.api.CreateSubnet(c.ctx, s.vpc, "10.0.0.0/24", moto.Region+"a", c.tags()))(c)
	s.group = c.group(s, "nodes")
	return s
}

func (c *cloud) group(s site, name string) string {
	c.Helper()
	return got(c.api.CreateSecurityGroup(c.ctx, s.vpc, name, "for a test", c.tags()))(c)
}

func (c *cloud) launchIn(s site) aws.Launch {
	return aws.Launch{Type: "t3.large", ImageID: moto.Image, SubnetID: s.subnet, Groups: []string{s.group}, Tags: c.tags(), UserData: []byte("#cloud-config\n")}
}

func (c *cloud) launch(s site) aws.Instance {
	c.Helper()
	return got(c.api.RunInstance(c.ctx, rand.Text(), c.launchIn(s)))(c)
}

func (c *cloud) instances() []aws.Instance {
	c.Helper()
	return got(c.fresh().Instances(c.ctx, aws.Now, c.owner))(c)
}
