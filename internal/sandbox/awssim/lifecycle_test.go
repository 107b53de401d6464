package awssim_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

const cloudConfig = "#cloud-config\nruncmd: [true]\n"

func gzipped(text string) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return packed.Bytes()
}

func TestInstanceBootsWithItsUserDataHoweverItIsKept(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		subnet, packed := r.subnet(r.vpc()), gzipped(cloudConfig)
		for n, chunk := range slices.Collect(slices.Chunk(packed, 20)) {
			name := fmt.Sprintf("aws.cluster.x-k8s.io/abc-1-%d", n)
			ok(secretsmanager.NewFromConfig(r.config).CreateSecret(r.ctx, &secretsmanager.CreateSecretInput{Name: &name, SecretBinary: chunk}))
		}
		r.launch(subnet, []byte(cloudConfig))
		r.launch(subnet, packed)
		r.launch(subnet, []byte("#!/bin/sh\nfetch 'aws.cluster.x-k8s.io/abc-1'\n"))
		r.launch(subnet, []byte("#!/bin/sh\nfetch 'aws.cluster.x-k8s.io/missing'\n"))
		want(t, "running while pending", len(r.Running()), 0)
		pass(awssim.Brisk().Boot)
		for i, userData := range []string{cloudConfig, cloudConfig, cloudConfig, ""} {
			want(t, fmt.Sprint("user data ", i), string(r.Running()[i].UserData), userData)
		}
	})
}

func TestBalancerReachesRunningTargetsAndItsInterfaceOutlivesIt(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.SetDelays(awssim.Realistic())
		api, vpc := elbv2.NewFromConfig(r.config), r.vpc()
		subnet, port := r.subnet(vpc), new(int32(6443))
		input := &elbv2.CreateLoadBalancerInput{Name: new("api"), Type: "network", Subnets: []string{*subnet}}
		want(t, "public, without a gateway", code(api.CreateLoadBalancer(r.ctx, input)), "InvalidSubnet")
		input.Scheme = "internal"
		balancer := ok(api.CreateLoadBalancer(r.ctx, input)).LoadBalancers[0]
		group := ok(api.CreateTargetGroup(r.ctx, &elbv2.CreateTargetGroupInput{Name: new("api"), VpcId: vpc, Protocol: "TCP", Port: port})).TargetGroups[0].TargetGroupArn
		ok(api.CreateListener(r.ctx, &elbv2.CreateListenerInput{
			LoadBalancerArn: balancer.LoadBalancerArn, Protocol: "TCP", Port: port, DefaultActions: []elbv2types.Action{{Type: "forward", TargetGroupArn: group}},
		}))
		id := r.launch(subnet, nil)
		register := &elbv2.RegisterTargetsInput{TargetGroupArn: group, Targets: []elbv2types.TargetDescription{{Id: &id}}}
		want(t, "registering a pending instance", code(api.RegisterTargets(r.ctx, register)), "InvalidTarget")
		pass(time.Minute)
		ok(api.RegisterTargets(r.ctx, register))
		backends := func(port int) string { return strings.Join(r.Backends(*balancer.DNSName, port), " ") }
		want(t, "while provisioning", backends(6443), "")
		pass(2 * time.Minute)
		want(t, "once active", backends(6443), id)
		want(t, "on another port", backends(443), "")
		want(t, "terminate", r.Terminate(id), nil)
		want(t, "without the instance", backends(6443), "")

		ok(api.DeleteLoadBalancer(r.ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: balancer.LoadBalancerArn}))
		want(t, "subnet at once", code(r.api.DeleteSubnet(r.ctx, &ec2.DeleteSubnetInput{SubnetId: subnet})), "DependencyViolation")
		pass(time.Minute)
		want(t, "subnet later", code(r.api.DeleteSubnet(r.ctx, &ec2.DeleteSubnetInput{SubnetId: subnet})), "success")
	})
}

func TestNATGatewayWithoutInternetFailsLater(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		address := ok(r.api.AllocateAddress(r.ctx, nil)).AllocationId
		made := ok(r.api.CreateNatGateway(r.ctx, &ec2.CreateNatGatewayInput{SubnetId: r.subnet(r.vpc()), AllocationId: address})).NatGateway
		want(t, "at first", made.State, "pending")
		pass(time.Second)
		seen := ok(r.api.DescribeNatGateways(r.ctx, nil)).NatGateways[0]
		want(t, "later", fmt.Sprint(seen.State, " ", *seen.FailureCode), "failed Gateway.NotAttached")
		pass(2 * time.Hour)
		want(t, "listed after hours", len(ok(r.api.DescribeNatGateways(r.ctx, nil)).NatGateways), 0)
	})
}

func TestRestoredCloudCarriesOn(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		var saved []byte
		r.OnChange(func() { saved = ok(r.Snapshot()) })
		input := r.launchInput(r.subnet(r.vpc()), []byte(cloudConfig))
		input.ClientToken = new("once")
		id := *ok(r.api.RunInstances(r.ctx, input)).Instances[0].InstanceId

		next := awssim.New()
		want(t, "restore", next.Restore(saved), nil)
		want(t, "id for the same token", *ok(next.EC2(region).RunInstances(r.ctx, input)).Instances[0].InstanceId, id)
		pass(time.Second)
		want(t, "user data", string(next.Running()[0].UserData), cloudConfig)
		for _, damaged := range []string{`{"Version":99}`, string(saved[:len(saved)/2])} {
			want(t, "a damaged snapshot is refused", next.Restore([]byte(damaged)) != nil, true)
			want(t, "instances afterwards", len(next.Instances()), 1)
		}
	})
}
