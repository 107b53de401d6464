package aws_test

import (
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
)

var health = aws.HealthCheck{Protocol: "TCP", Port: "6443", Interval: 10, Timeout: 5, Healthy: 5, Unhealthy: 3}

func (c *cloud) balancerIn(s site, kind aws.Kind) aws.Balancer {
	return aws.Balancer{
		Resource: aws.Resource{Kind: kind, VPC: s.vpc, Tags: c.tags()}, Name: c.owner,
		Subnets: []string{s.subnet}, SecurityGroups: []string{s.group}, Listeners: map[int32]int32{6443: 6443},
	}
}

func (c *cloud) targetGroupIn(s site) aws.TargetGroup {
	return aws.TargetGroup{Resource: aws.Resource{Kind: aws.KindTargetGroup, VPC: s.vpc, Tags: c.tags()}, Name: c.owner, Port: 6443, Health: health}
}

func (c *cloud) wantBalancer(want aws.Balancer) aws.Balancer {
	c.Helper()
	b := c.survey().Balancers[0]
	c.equal("balancer",
		[]any{b.Kind, b.Phase, b.VPC, b.Tags, b.Subnets, b.SecurityGroups, b.Internal, b.DNSName != ""},
		[]any{want.Kind, aws.Usable, want.VPC, want.Tags, want.Subnets, want.SecurityGroups, false, true})
	return b
}

func (c *cloud) joinAndLeave(s site, pool aws.Pool) {
	c.Helper()
	id := c.launch(s).ID
	for range 2 {
		c.must(c.api.Register(c.ctx, pool, id))
	}
	c.equal("the pool", got(c.fresh().Registered(c.ctx, aws.Now, pool))(c), []string{id})
	for range 2 {
		c.must(c.api.Deregister(c.ctx, pool, id))
	}
	c.equal("the pool's size", len(got(c.fresh().Registered(c.ctx, aws.Now, pool))(c)), 0)
}

func networkBalancerForwardsToItsPool(c *cloud) {
	s := c.site()
	want := c.balancerIn(s, aws.KindBalancer)
	balancer, group := got(c.api.CreateBalancer(c.ctx, want))(c), got(c.api.CreateTargetGroup(c.ctx, c.targetGroupIn(s)))(c)
	c.must(c.api.Forward(c.ctx, balancer, 6443, group, c.tags()))
	c.must(c.api.SetCrossZone(c.ctx, balancer, true))
	c.must(c.api.SetTargetAttributes(c.ctx, group, map[string]string{"preserve_client_ip.enabled": "false"}))
	c.wantBalancer(want)
	seen := c.survey().TargetGroups[0]
	c.equal("target group", []any{seen.Port, seen.Health, seen.Balancers}, []any{int32(6443), health, []string{balancer}})
	c.joinAndLeave(s, aws.Pool{TargetGroup: group})

	c.refused("deleting a target group in use", c.api.Delete(c.ctx, aws.KindTargetGroup, group), fault.Busy)
	c.must(c.api.StopForwarding(c.ctx, balancer, group))
	c.must(c.api.Delete(c.ctx, aws.KindTargetGroup, group))
	c.must(c.api.Delete(c.ctx, aws.KindBalancer, balancer))
	left := c.survey()
	c.equal("balancers and target groups left", len(left.Balancers)+len(left.TargetGroups), 0)
}

func classicBalancerForwardsToItsPool(c *cloud) {
	s := c.site()
	want := c.balancerIn(s, aws.KindClassicBalancer)
	name := got(c.api.CreateBalancer(c.ctx, want))(c)
	c.must(c.api.SetClassicHealthCheck(c.ctx, name, health))
	c.must(c.api.SetClassicAttributes(c.ctx, name, true, 600))
	c.must(c.api.SetClassicListener(c.ctx, c.survey().Balancers[0], 8132, 8133))
	seen := c.wantBalancer(want)
	c.equal("listeners and health check", []any{seen.Listeners, seen.Health}, []any{map[int32]int32{6443: 6443, 8132: 8133}, health})
	c.joinAndLeave(s, aws.Pool{Classic: name})

	c.must(c.api.Delete(c.ctx, aws.KindClassicBalancer, name))
	c.equal("balancers left", len(c.survey().Balancers), 0)
}

func repeatedBalancerIsTheSame(c *cloud) {
	want := c.balancerIn(c.site(), aws.KindBalancer)
	c.twice(func(api *aws.Account) (string, error) { return api.CreateBalancer(c.ctx, want) })
}

func repeatedTargetGroupIsTheSame(c *cloud) {
	want := c.targetGroupIn(c.site())
	c.twice(func(api *aws.Account) (string, error) { return api.CreateTargetGroup(c.ctx, want) })
}
