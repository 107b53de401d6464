package awssim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
)

func cluster(network awsv1.NetworkSpec) *awsv1.AWSCluster {
	return &awsv1.AWSCluster{Spec: awsv1.AWSClusterSpec{Region: region, Network: network}}
}

func TestWhatIsNotStockedIsRejected(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.SetThrottling(false)
		r.Withhold("ami-withheld")
		r.Stock(machine(awsv1.AWSMachineSpec{AMI: awsv1.AMIReference{ID: "ami-withheld"}, SSHKeyName: new("ops")}))
		subnet := r.subnet(r.vpc())
		for name, c := range map[string]struct {
			change func(*ec2.RunInstancesInput)
			code   string
		}{
			"stocked key":  {func(in *ec2.RunInstancesInput) { in.KeyName = new("ops") }, "success"},
			"key":          {func(in *ec2.RunInstancesInput) { in.KeyName = new("other") }, "InvalidKeyPair.NotFound"},
			"image":        {func(in *ec2.RunInstancesInput) { in.ImageId = new("ami-withheld") }, "InvalidAMIID.NotFound"},
			"profile":      {func(in *ec2.RunInstancesInput) { in.IamInstanceProfile.Name = new("other") }, "InvalidParameterValue"},
			"type":         {func(in *ec2.RunInstancesInput) { in.InstanceType = "t3.huge" }, "InvalidParameterValue"},
			"architecture": {func(in *ec2.RunInstancesInput) { in.InstanceType = "m7g.large" }, "InvalidParameterValue"},
			"group":        {func(in *ec2.RunInstancesInput) { in.SecurityGroupIds = []string{"sg-other"} }, "InvalidGroup.NotFound"},
		} {
			input := r.launchInput(subnet, nil)
			c.change(input)
			want(t, name, code(r.api.RunInstances(r.ctx, input)), c.code)
		}
		want(t, "instances, interfaces and volumes", fmt.Sprint(len(r.Instances()), len(r.Interfaces()), len(r.Volumes())), "1 1 1")
	})
}

func TestImageLookUpsSucceedOnceAMachineNeedsOne(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		search := func() []ec2types.Image {
			return ok(r.api.DescribeImages(r.ctx, &ec2.DescribeImagesInput{Owners: []string{"111"}, Filters: filter("name", "os-?1.34.0-*")})).Images
		}
		want(t, "images before", len(search()), 0)
		r.Stock(machine(awsv1.AWSMachineSpec{}))
		first := search()[0]
		want(t, "name", *first.Name, "os-v1.34.0-1")
		want(t, "the same again", *search()[0].ImageId, *first.ImageId)
	})
}

func TestExistingNetworkIsStockedOnceAndIsNoLeftover(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		changes := 0
		r.OnChange(func() { changes++ })
		for range 2 {
			r.Stock(
				cluster(awsv1.NetworkSpec{VPC: awsv1.VPCSpec{ID: "vpc-lent"}, Subnets: []awsv1.SubnetSpec{
					{ID: "subnet-a"}, {ID: "subnet-b"}, {ID: "name", ResourceID: "subnet-c", AvailabilityZone: "us-east-1f"},
				}}),
				machine(awsv1.AWSMachineSpec{AdditionalSecurityGroups: []awsv1.AWSResourceReference{{ID: "sg-lent"}}}))
		}
		var subnets []string
		for _, s := range r.Subnets() {
			subnets = append(subnets, fmt.Sprintf("%s %s %t", s.ID, s.Zone, s.PublicAddresses))
		}
		want(t, "subnets", strings.Join(subnets, ", "), "subnet-a us-east-1a false, subnet-b us-east-1a true, subnet-c us-east-1f false")
		want(t, "the group's VPC", r.SecurityGroups()[0].VPC, "vpc-lent")
		want(t, "changes", changes, 1)
		want(t, "leftovers", strings.Join(r.Leftovers(), ", "), "")
	})
}

func TestManagedNetworkIsNotStockedAndTakesItsGroupsAlong(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.Stock(cluster(awsv1.NetworkSpec{Subnets: []awsv1.SubnetSpec{{ID: "subnet-only-a-name"}}}),
			machine(awsv1.AWSMachineSpec{AdditionalSecurityGroups: []awsv1.AWSResourceReference{{ID: "sg-lent"}}}))
		want(t, "VPCs and subnets", len(r.VPCs())+len(r.Subnets()), 0)
		vpc := r.vpc()
		want(t, "the group's VPC", r.SecurityGroups()[0].VPC, *vpc)
		want(t, "leftovers", strings.Join(r.Leftovers(), ", "), "VPC "+*vpc)
		want(t, "delete", code(r.api.DeleteVpc(r.ctx, &ec2.DeleteVpcInput{VpcId: vpc})), "success")
	})
}
