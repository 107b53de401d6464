package cluster_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

func tcpRule(from, to int32, cidr, description string) []ec2types.IpPermission {
	return []ec2types.IpPermission{{IpProtocol: new("tcp"), FromPort: &from, ToPort: &to, IpRanges: []ec2types.IpRange{{CidrIp: &cidr, Description: &description}}}}
}

func (r *rig) allow(group string, rule []ec2types.IpPermission) {
	r.t.Helper()
	r.must(r.ec2.AuthorizeSecurityGroupIngress(r.t.Context(), &ec2.AuthorizeSecurityGroupIngressInput{GroupId: new(r.group(group).ID), IpPermissions: rule}))
}

func (r *rig) revoke(group string, rule []ec2types.IpPermission) {
	r.t.Helper()
	r.must(r.ec2.RevokeSecurityGroupIngress(r.t.Context(), &ec2.RevokeSecurityGroupIngressInput{GroupId: new(r.group(group).ID), IpPermissions: rule}))
}

// Failure kind 18.
func TestRulesChangedByHandAreRestored(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", nlb+oneZone)
		node, balancer := r.rules("c-node"), r.rules("c-apiserver-lb")
		r.revoke("c-node", tcpRule(30000, 32767, anyOrigin, "Node Port Services"))
		r.allow("c-node", tcpRule(30000, 32767, anyOrigin, "put back by hand"))
		r.allow("c-node", tcpRule(22, 22, anyOrigin, "debugging"))
		r.revoke("c-apiserver-lb", tcpRule(6443, 6443, anyOrigin, "Kubernetes API"))
		r.must(nil, r.cloud.AddServiceBalancer("c", "default/web", r.subnetID("c-subnet-public-us-east-1a")))
		r.allow("c-lb", tcpRule(31000, 31000, anyOrigin, "kubernetes.io/rule/nlb/client=web"))
		controllers := r.rules("c-lb")
		equal(r, "plan", actions(r.preview(c)), []string{"update security-group/node", "update security-group/apiserver-lb"})

		r.Advance(resync)
		equal(r, "node rules", r.rules("c-node"), node)
		equal(r, "balancer rules", r.rules("c-apiserver-lb"), balancer)
		equal(r, "the cloud controller's rules", r.rules("c-lb"), controllers)
	})
}

// Failure kind 18.
func TestRulesFollowTheSpecBothWays(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", nlb+oneZone)
		before := slices.Concat(r.rules("c-node"), r.rules("c-controlplane"), r.rules("c-apiserver-lb"))
		r.change(c, `
controlPlaneLoadBalancer:
  loadBalancerType: nlb
  ingressRules: [{description: office, protocol: tcp, fromPort: 6443, toPort: 6443, cidrBlocks: [192.0.2.7/24]}]
network:
  vpc: {availabilityZoneUsageLimit: 1}
  nodePortIngressRuleCidrBlocks: [10.0.0.0/8, 10.0.0.0/8]
  cni: {cniIngressRules: [{description: vxlan, protocol: "17", fromPort: 8472, toPort: 8472}]}
  additionalNodeIngressRules:
  - {description: all, protocol: "-1", fromPort: 0, toPort: 65535, sourceSecurityGroupRoles: [controlplane]}
  - {description: ping, protocol: icmp, fromPort: -1, toPort: -1, natGatewaysIPsSource: true}
  additionalControlPlaneIngressRules: [{description: peers, protocol: tcp, fromPort: 9345, toPort: 9345}]
`)
		nat := r.cloud.Addresses()[0].IP + "/32"
		equal(r, "node rules", r.rules("c-node"), []string{
			"tcp 30000-32767 10.0.0.0/8: Node Port Services", "tcp 10250-10250 c-controlplane: Kubelet API", "tcp 10250-10250 c-node: Kubelet API",
			"udp 8472-8472 c-controlplane: vxlan", "udp 8472-8472 c-node: vxlan", "-1 -1--1 c-controlplane: all", "icmp -1--1 " + nat + ": ping",
		})
		equal(r, "balancer rules", r.rules("c-apiserver-lb"), []string{"tcp 6443-6443 192.0.2.0/24: office", "tcp 6443-6443 " + nat + ": Kubernetes API"})
		contains(r, "control-plane rules", r.rules("c-controlplane"), "tcp 9345-9345 c-controlplane: peers", true)

		r.change(c, nlb+oneZone)
		equal(r, "rules", slices.Concat(r.rules("c-node"), r.rules("c-controlplane"), r.rules("c-apiserver-lb")), before)
	})
}

// Failure kind 18: someone makes half of a change between our read and our write.
func TestAlreadyThereAndAlreadyGoneAreSuccess(t *testing.T) {
	simulate(t, func(r *rig) {
		const spec = "network: {vpc: {availabilityZoneUsageLimit: 1}, nodePortIngressRuleCidrBlocks: [%s]}"
		c := r.build("c", fmt.Sprintf(spec, "10.1.0.0/16, 10.2.0.0/16"))
		r.allow("c-node", tcpRule(30000, 32767, "10.3.0.0/16", "Node Port Services"))
		r.revoke("c-node", tcpRule(30000, 32767, "10.1.0.0/16", "Node Port Services"))
		r.respec(c, fmt.Sprintf(spec, "10.3.0.0/16, 10.4.0.0/16"))
		r.await(c, "ready or troubled", func() bool { return r.isReady(c) || guard.Trouble(c) != nil })
		equal(r, "trouble", guard.Trouble(c), nil)
		if !slices.ContainsFunc(r.cloud.Writes(), func(call awssim.Call) bool { return call.Err != nil }) {
			r.t.Error("the controller saw the change first, so the race was not tested")
		}
		for cidr, want := range map[string]bool{"10.1.0.0/16": false, "10.2.0.0/16": false, "10.3.0.0/16": true, "10.4.0.0/16": true} {
			contains(r, "node rules", r.rules("c-node"), "tcp 30000-32767 "+cidr+": Node Port Services", want)
		}
	})
}

// Failure kind 18.
func TestAReadThatMissesASourceRevokesNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", nlb+oneZone)
		r.Advance(resync)
		r.cloud.ResetCalls()
		missed := false
		r.cloud.After(func(_ context.Context, _ awssim.Call, reply any) error {
			if out, ok := reply.(*ec2.DescribeAddressesOutput); ok && !missed {
				out.Addresses, missed = nil, true
			}
			return nil
		})
		r.Advance(resync)
		equal(r, "outcome", fmt.Sprint(missed, r.isReady(c)), "true true")
		equal(r, "revocations and new addresses", len(r.cloud.Calls("RevokeSecurityGroupIngress", "AllocateAddress")), 0)
	})
}

// Failure kind 10.
func TestAnOverrideIsUsedButNeverChanged(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", oneZone)
		id, err := r.cloud.AddSecurityGroup(c.Status.Network.VPCID, "theirs", nil)
		r.must(nil, err)
		r.allow("theirs", tcpRule(80, 80, anyOrigin, "web"))
		before := r.group("theirs")

		r.change(c, "network: {vpc: {availabilityZoneUsageLimit: 1}, securityGroupOverrides: {node: "+id+"}}")
		equal(r, "status", c.Status.Network.SecurityGroups[awsv1.SecurityGroupNode], awsv1.SecurityGroup{ID: id, Name: "theirs"})
		contains(r, "control-plane rules", r.rules("c-controlplane"), "tcp 6443-6443 theirs: Kubernetes API", true)
		contains(r, "groups", each(r.cloud.SecurityGroups(), func(g awssim.SecurityGroup) string { return g.Name }), "c-node", false)

		r.cloud.FailAlways("DeleteVpc", "DependencyViolation") // the simulator would drop the group with the VPC
		r.Remove(c)
		r.awaitTrouble(c, guard.Stalled, id)
		equal(r, "the lent group", r.group("theirs"), before)
	})
}

func TestBastionComesIsReplacedAndGoes(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", oneZone)
		census := r.census()
		r.change(c, oneZone+"sshKeyName: ''\nbastion: {enabled: true, allowedCIDRBlocks: [192.0.2.0/24]}")
		first := r.cloud.Instances()[0]
		equal(r, "bastion", fmt.Sprint(first.Type, " ", r.nameOf(first.Subnet), each(first.Groups, r.nameOf)), "t3.micro c-subnet-public-us-east-1a[c-bastion]")
		equal(r, "status", c.Status.Bastion.PublicIP != "" && c.Status.Bastion.PublicIP == first.PublicIP, true)
		equal(r, "bastion rules", r.rules("c-bastion"), []string{"tcp 22-22 192.0.2.0/24: SSH"})
		contains(r, "node rules", r.rules("c-node"), "tcp 22-22 c-bastion: SSH", true)

		r.respec(c, oneZone+"sshKeyName: ''\nbastion: {enabled: true, disableIngressRules: true, instanceType: t3.small}")
		equal(r, "plan", actions(r.preview(c)), []string{"replace instance/bastion", "update security-group/bastion"})
		r.awaitReady(c)
		equal(r, "instances", each(r.cloud.Instances(), func(i awssim.Instance) string { return i.Type }), []string{"t3.small"})
		equal(r, "bastion rules", r.rules("c-bastion"), nil)

		r.must(nil, r.cloud.Terminate(c.Status.Bastion.ID))
		r.Advance(resync)
		equal(r, "instances", len(r.cloud.Instances()), 1)

		r.change(c, oneZone)
		equal(r, "counts", r.census(), census)
		equal(r, "status", c.Status.Bastion, nil)
	})
}
