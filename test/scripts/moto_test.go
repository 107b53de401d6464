package scripts

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bulkhead/bulkhead/test/kops"
	"github.com/bulkhead/bulkhead/test/moto"
	"github.com/bulkhead/bulkhead/test/tools"
)

func init() { commands["moto"] = motoCommand }

// motoServers holds each script's emulator.
var motoServers sync.Map

// motoCommand works on the script's emulated account:
//
//	moto start                   run moto, and point the AWS variables at it
//	moto group VAR NAME          make a security group in the cluster's VPC, and set VAR to its id
//	moto ungroup ID              delete one
//	moto instances PATTERN       wait until the running instances, as "ID NAME GROUP,GROUP" lines, match
//	moto kops build|contents     make the cluster that kops built, or print what is left of it
//	moto leftovers               print what exists that did not at the start
func motoCommand(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "start" {
		server := moto.Start(testOf(ts))
		motoServers.Store(ts, server)
		for _, setting := range server.Env() {
			name, value, _ := strings.Cut(setting, "=")
			ts.Setenv(name, value)
		}
		return
	}
	server := motoOf(ts)
	api, ctx := ec2.NewFromConfig(server.ByHand()), context.Background()
	switch args[0] {
	case "group":
		vpcs, err := api.DescribeVpcs(ctx, &ec2.DescribeVpcsInput{Filters: []ec2types.Filter{{Name: new("tag-key"), Values: []string{"bulkhead.dev/owner"}}}})
		ts.Check(err)
		group, err := api.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: vpcs.Vpcs[0].VpcId, GroupName: &args[2], Description: &args[2]})
		ts.Check(err)
		ts.Setenv(args[1], *group.GroupId)
	case "ungroup":
		_, err := api.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &args[1]})
		ts.Check(err)
	case "instances":
		pattern, listing := regexp.MustCompile("(?m)"+args[1]), ""
		defer func() { fmt.Fprint(ts.Stdout(), listing) }()
		await(ts, args[1], func() bool {
			listing = runningInstances(ts, api)
			return pattern.MatchString(listing)
		})
	case "kops":
		if account := kops.Open(testOf(ts), server); args[1] == "build" {
			account.Build(filepath.Join(tools.Root(), "test/kops/testdata/state"))
		} else {
			fmt.Fprintln(ts.Stdout(), strings.Join(account.Contents(), "\n"))
		}
	case "leftovers":
		fmt.Fprint(ts.Stdout(), strings.Join(server.Leftovers(testOf(ts)), "\n"))
	default:
		ts.Fatalf("unknown moto command %s", args[0])
	}
}

func motoOf(ts *testscript.TestScript) *moto.Server {
	server, started := motoServers.Load(ts)
	if !started {
		ts.Fatalf("run 'moto start' first")
	}
	return server.(*moto.Server)
}

func runningInstances(ts *testscript.TestScript, api *ec2.Client) string {
	reply, err := api.DescribeInstances(context.Background(), &ec2.DescribeInstancesInput{
		Filters: []ec2types.Filter{{Name: new("instance-state-name"), Values: []string{"running"}}},
	})
	ts.Check(err)
	var lines []string
	for _, reservation := range reply.Reservations {
		for _, instance := range reservation.Instances {
			var groups []string
			for _, group := range instance.NetworkInterfaces[0].Groups {
				groups = append(groups, aws.ToString(group.GroupName))
			}
			slices.Sort(groups)
			name := instance.Tags[slices.IndexFunc(instance.Tags, func(tag ec2types.Tag) bool { return *tag.Key == "Name" })].Value
			lines = append(lines, fmt.Sprintf("%s %s %s\n", *instance.InstanceId, *name, strings.Join(groups, ",")))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
