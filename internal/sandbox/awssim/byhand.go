package awssim

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
)

// ByHand returns a configuration for someone else who works in the account. Their calls
// obey AWS's rules, but are not logged, hooked, throttled or delayed.
func (c *Cloud) ByHand(region string) aws.Config {
	return sdkConfig(region, func(_ context.Context, call Call) (any, error) { return c.execute(call, true) })
}

// EC2 returns a ByHand client.
func (c *Cloud) EC2(region string) *ec2.Client { return ec2.NewFromConfig(c.ByHand(region)) }

// ELB returns a ByHand client.
func (c *Cloud) ELB(region string) *elb.Client { return elb.NewFromConfig(c.ByHand(region)) }

// ELBv2 returns a ByHand client.
func (c *Cloud) ELBv2(region string) *elbv2.Client { return elbv2.NewFromConfig(c.ByHand(region)) }

// inRegionOf edits the region that holds a resource.
func (c *Cloud) inRegionOf(id string, edit func(*request) error) error {
	err := fmt.Errorf("the simulated account has no %s", id)
	c.update(func() bool {
		for name := range c.account.Regions {
			r := c.byHand(name)
			if _, missing := r.taggable(id); missing == nil {
				err = edit(r)
				return true
			}
		}
		return false
	})
	return err
}

// Terminate ends an instance at once.
func (c *Cloud) Terminate(instanceID string) error {
	return c.inRegionOf(instanceID, func(r *request) error {
		_, err := r.switchPower([]string{instanceID}, shuttingDown, terminated, pending, running, stopping, stopped)
		r.settleInstance(instanceID)
		return err
	})
}

// Stop powers a running instance off at once.
func (c *Cloud) Stop(instanceID string) error {
	return c.inRegionOf(instanceID, func(r *request) error {
		_, err := r.switchPower([]string{instanceID}, stopping, stopped, running)
		if err == nil {
			r.settleInstance(instanceID)
		}
		return err
	})
}

// AddSecurityGroup makes a stocked group in a VPC, and returns its id.
func (c *Cloud) AddSecurityGroup(vpcID, name string, tags map[string]string) (id string, err error) {
	err = c.inRegionOf(vpcID, func(r *request) error {
		group := r.addGroup(r.newID("sg"), vpcID, name, name, tags)
		group.Stocked, id = true, group.ID
		return nil
	})
	return id, err
}

// AddServiceBalancer does what a cluster's cloud controller does for a Service of type LoadBalancer. It makes a
// classic balancer in a subnet, with a group of its own that the cluster's tagged groups let in.
func (c *Cloud) AddServiceBalancer(cluster, service, subnetID string) error {
	return c.inRegionOf(subnetID, func(r *request) error {
		subnet, err := subnets.get(r.Subnets, &subnetID)
		if err != nil {
			return err
		}
		clusterTag, name := "kubernetes.io/cluster/"+cluster, "a"+r.unique(31)
		nodeGroups := r.Groups.where(func(g *SecurityGroup) bool { return g.VPC == subnet.VPC && g.Tags[clusterTag] != "" })
		group := r.addGroup(r.newID("sg"), subnet.VPC, "k8s-elb-"+name, "Security group for Kubernetes ELB "+name, map[string]string{clusterTag: "owned"})
		for _, nodes := range nodeGroups {
			fromBalancer := ec2types.IpPermission{IpProtocol: new("-1"), UserIdGroupPairs: []ec2types.UserIdGroupPair{{GroupId: &group.ID}}}
			if _, err := r.authorize(&nodes.ID, []ec2types.IpPermission{fromBalancer}, false); err != nil {
				return err
			}
		}
		_, err = createClassic(r, &elb.CreateLoadBalancerInput{
			LoadBalancerName: &name, Subnets: []string{subnetID}, SecurityGroups: []string{group.ID},
			Listeners: []elbtypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: 80, InstancePort: new(int32(30080))}},
			Tags:      []elbtypes.Tag{{Key: &clusterTag, Value: new("owned")}, {Key: new("kubernetes.io/service-name"), Value: &service}},
		})
		return err
	})
}
