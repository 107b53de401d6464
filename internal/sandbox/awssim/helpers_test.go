package awssim_test

import (
	"context"
	"encoding/base64"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

const region = "us-east-1"

// rig is a cloud on a fake clock, with the client that a product would have.
type rig struct {
	*awssim.Cloud
	t      *testing.T
	ctx    context.Context
	config aws.Config
	api    *ec2.Client
}

func simulate(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		cloud := awssim.New()
		config, _ := cloud.Config(t.Context())
		test(t, &rig{Cloud: cloud, t: t, ctx: t.Context(), config: config, api: ec2.NewFromConfig(config)})
	})
}

// pass moves the fake clock.
func pass(d time.Duration) { <-time.After(d) }

// ok unwraps the result of a call that only prepares a test.
func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func code[T any](_ T, err error) string {
	if refusal, is := errors.AsType[smithy.APIError](err); is {
		return refusal.ErrorCode()
	} else if err != nil {
		return err.Error()
	}
	return "success"
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func machine(spec awsv1.AWSMachineSpec) *awsv1.AWSMachine { return &awsv1.AWSMachine{Spec: spec} }

func (r *rig) vpc() *string {
	return ok(r.api.CreateVpc(r.ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})).Vpc.VpcId
}

func (r *rig) subnet(vpc *string) *string {
	return ok(r.api.CreateSubnet(r.ctx, &ec2.CreateSubnetInput{VpcId: vpc, CidrBlock: new("10.0.0.0/24")})).Subnet.SubnetId
}

func (r *rig) launchInput(subnet *string, userData []byte) *ec2.RunInstancesInput {
	r.Stock(machine(awsv1.AWSMachineSpec{AMI: awsv1.AMIReference{ID: "ami-1"}, IAMInstanceProfile: "nodes"}))
	return &ec2.RunInstancesInput{
		MinCount: new(int32(1)), MaxCount: new(int32(1)), ImageId: new("ami-1"), InstanceType: "t3.large", SubnetId: subnet,
		IamInstanceProfile: &ec2types.IamInstanceProfileSpecification{Name: new("nodes")}, UserData: new(base64.StdEncoding.EncodeToString(userData)),
	}
}

func (r *rig) launch(subnet *string, userData []byte) string {
	return *ok(r.api.RunInstances(r.ctx, r.launchInput(subnet, userData))).Instances[0].InstanceId
}

func filter(name string, values ...string) []ec2types.Filter {
	return []ec2types.Filter{{Name: &name, Values: values}}
}
