package moto_test

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/bulkhead/bulkhead/test/moto"
)

func TestCallsAreCountedAndLeftoversNamed(t *testing.T) {
	server, ctx := moto.Start(t), t.Context()
	cfg, _ := server.Config(ctx)
	api := ec2.NewFromConfig(cfg)
	vpc, err := api.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})
	if err != nil {
		t.Fatal(err)
	}
	group, err := api.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: vpc.Vpc.VpcId, GroupName: new("a"), Description: new("a")})
	if err != nil {
		t.Fatal(err)
	}
	ipInIP := []ec2types.IpPermission{{IpProtocol: new("4"), IpRanges: []ec2types.IpRange{{CidrIp: new("10.0.0.0/16")}}}}
	if _, err := api.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: group.GroupId, IpPermissions: ipInIP}); err != nil {
		t.Errorf("a rule without ports: %v", err)
	}
	if _, err := api.DescribeImages(ctx, &ec2.DescribeImagesInput{ImageIds: []string{moto.Image}}); err != nil {
		t.Error(err)
	}
	if got, want := server.Leftovers(t), []string{"VPC " + *vpc.Vpc.VpcId, "security group " + *group.GroupId}; !slices.Equal(got, want) {
		t.Errorf("Leftovers = %v, want %v", got, want)
	}
	if got := server.Counts(); got.Reads != 1 || got.Writes != 3 || got.Actions["ec2:CreateVpc"] != 1 {
		t.Errorf("Counts = %+v, want 1 read and 3 writes", got)
	}
}
