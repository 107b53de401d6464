package cluster_test

import (
	"fmt"
	"testing"
	"time"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

func (r *rig) frontend() awssim.Frontend {
	if classic := r.cloud.ClassicBalancers(); len(classic) > 0 {
		return classic[0].Frontend
	}
	return r.cloud.Balancers()[0].Frontend
}

func (r *rig) ports() []string {
	return each(r.cloud.Listeners(), func(l awssim.Listener) string { return fmt.Sprint(l.Port) })
}

func TestInternalBalancersStandInPrivateSubnets(t *testing.T) {
	for _, kind := range []string{"nlb", "classic"} {
		simulate(t, func(r *rig) {
			c := r.build("c", oneZone+"controlPlaneLoadBalancer: {scheme: internal, name: inner, loadBalancerType: "+kind+"}")
			b := r.frontend()
			equal(r, "balancer", fmt.Sprint(b.Name, " ", b.Scheme, each(b.Subnets, r.nameOf)), "inner internal[c-subnet-private-us-east-1a]")
			contains(r, "rules", r.rules("c-apiserver-lb"), "tcp 6443-6443 10.0.0.0/16: Kubernetes API", true)
			r.wantNoPlan(c)
			r.destroyAll(c)
		})
	}
}

func TestBalancerSettingsChangeInPlace(t *testing.T) {
	for _, kind := range []string{"nlb", "classic"} {
		simulate(t, func(r *rig) {
			c := r.build("c", zoneA+publicB+"controlPlaneLoadBalancer: {loadBalancerType: "+kind+"}")
			extra, err := r.cloud.AddSecurityGroup(c.Status.Network.VPCID, "extra", map[string]string{"Name": "extra"})
			r.must(nil, err)
			id := r.frontend().ID
			r.Advance(5 * time.Second)
			r.change(c, zoneA+publicB+`controlPlaneLoadBalancer:
  loadBalancerType: `+kind+`
  crossZoneLoadBalancing: true
  subnets: [front-b]
  additionalSecurityGroups: [`+extra+`]
  healthCheckProtocol: HTTPS
  healthCheck: {intervalSeconds: 30, thresholdCount: 2}`)
			b := r.frontend()
			equal(r, "balancer", b.ID, id)
			equal(r, "subnets and groups", each(append(b.Subnets, b.Groups...), r.nameOf), []string{"front-b", "c-apiserver-lb", "extra"})
			if kind == "classic" {
				classic := r.cloud.ClassicBalancers()[0]
				equal(r, "settings", fmt.Sprint(classic.CrossZone, classic.HealthTarget, classic.Health.Interval, classic.Health.Healthy), "trueHTTPS:6443/readyz30 2")
				return
			}
			equal(r, "cross-zone", r.cloud.Balancers()[0].Attributes["load_balancing.cross_zone.enabled"], "true")
			equal(r, "health check", r.cloud.TargetGroups()[0].Health, awssim.HealthCheck{Protocol: "HTTPS", Port: "6443", Path: "/readyz", Interval: 30, Timeout: 5, Healthy: 2, Unhealthy: 3})
		})
	}
}

func TestEachListenerHasOneTargetGroupAndOneRule(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", nlb+oneZone)
		for _, test := range []struct {
			listeners string
			ports     []string
		}{
			{"{port: 8132}, {port: 9345, healthCheck: {protocol: HTTP}}", []string{"6443", "8132", "9345"}},
			{"{port: 9345}", []string{"6443", "9345"}},
			{"", []string{"6443"}},
		} {
			r.change(c, oneZone+"controlPlaneLoadBalancer: {loadBalancerType: nlb, additionalListeners: ["+test.listeners+"]}")
			equal(r, "listeners", r.ports(), test.ports)
			equal(r, "target groups", each(r.cloud.TargetGroups(), func(g awssim.TargetGroup) string { return fmt.Sprint(g.Port) }), test.ports)
			equal(r, "rules", len(r.rules("c-lb")), len(test.ports))
			equal(r, "target groups in status", len(c.Status.Network.APIServerELB.TargetGroups), len(test.ports))
		}
	})
}

func TestAListenerDeletedByHandComesBack(t *testing.T) {
	simulate(t, func(r *rig) {
		r.build("c", nlb+oneZone)
		r.must(r.cloud.ELBv2(region).DeleteListener(r.t.Context(), &elbv2.DeleteListenerInput{ListenerArn: &r.cloud.Listeners()[0].ID}))
		r.Advance(resync)
		equal(r, "listeners", r.ports(), []string{"6443"})
	})
}

// Failure kind 19.
func TestALostBalancerIsReportedBecauseItsNameIsLostToo(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", nlb+oneZone)
		endpoint := c.Spec.ControlPlaneEndpoint
		r.must(r.cloud.ELBv2(region).DeleteLoadBalancer(r.t.Context(), &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: new(r.frontend().ID)}))
		r.awaitTrouble(c, guard.Stalled, "spec.controlPlaneEndpoint.host", endpoint.Host)
		equal(r, "endpoint", c.Spec.ControlPlaneEndpoint, endpoint)
		r.destroyAll(c)
	})
}

func TestADisabledBalancerLeavesTheEndpointToTheUser(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", oneZone+"controlPlaneLoadBalancer: {loadBalancerType: disabled}\ncontrolPlaneEndpoint: {host: api.example.com, port: 443}")
		equal(r, "balancers", r.census()["balancers"], 0)
		equal(r, "endpoint", c.Spec.ControlPlaneEndpoint, awsv1.APIEndpoint{Host: "api.example.com", Port: 443})
		equal(r, "failure domains", c.Status.FailureDomains, map[string]awsv1.FailureDomain{"us-east-1a": {ControlPlane: true}})
	})
}

// Failure kind 11.
func TestOneNameInTwoNamespacesStaysApart(t *testing.T) {
	for _, balancer := range []string{nlb, ""} {
		simulate(t, func(r *rig) {
			kept := r.build("one/c", balancer+oneZone)
			r.must(nil, r.cloud.AddServiceBalancer("c", "default/web", r.subnetID("c-subnet-public-us-east-1a")))
			before := r.cloud.Leftovers()
			other := r.build("two/c", balancer+oneZone)
			equal(r, "VPCs", len(r.cloud.VPCs()), 2)
			r.destroy(other)
			equal(r, "resources", r.cloud.Leftovers(), before)
			r.wantNoPlan(kept)
		})
	}
}

// Failure kind 11.
func TestANamesakeInOneVPCIsRefusedAndDeletesNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		kept := r.build("one/c", lentNet)
		r.must(nil, r.cloud.AddServiceBalancer("c", "default/web", "subnet-0b"))
		before, tags := r.cloud.Leftovers(), r.subnetTags()
		other := r.submit("two/c", lentNet)
		r.awaitTrouble(other, guard.Stalled, "already has a security group named c-node")
		r.destroy(other)
		equal(r, "resources", r.cloud.Leftovers(), before)
		equal(r, "tags", r.subnetTags(), tags)
		r.destroyAll(kept)
	})
}

// Failure kind 11. With lagging reads the second cluster cannot see that the name is taken.
func TestATakenBalancerNameIsRefusedNotAdopted(t *testing.T) {
	for _, kind := range []string{"nlb", "classic"} {
		for _, lag := range []time.Duration{0, 2 * time.Minute} {
			simulate(t, func(r *rig) {
				spec := oneZone + "controlPlaneLoadBalancer: {name: api, loadBalancerType: " + kind + "}"
				r.cloud.DelayReads(lag)
				first := r.submit("first", spec)
				r.Until(func() bool { return r.census()["balancers"] == 1 })
				r.crash()
				second := r.submit("second", spec)
				r.awaitTrouble(second, guard.Stalled, "spec.controlPlaneLoadBalancer.name", "default/first")
				r.destroy(second)
				r.awaitReady(first)
				equal(r, "owner", r.frontend().Tags["bulkhead.dev/cluster"], "default/first")
				r.destroyAll(first)
			})
		}
	}
}
