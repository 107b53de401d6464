package openstack

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// balancerPlanner plans changes to one load balancer. Octavia takes one at a time, so each step waits for the last.
type balancerPlanner struct {
	*clusterPlanner
	want     *infrav1.LoadBalancer
	balancer handle
	last     plan.Key
	allowed  []string
}

func (c *clusterPlanner) planBalancer() cloud.LoadBalancer {
	b := balancerPlanner{clusterPlanner: c, want: c.spec.APIServer.ManagedLoadBalancer, last: balancerKey}
	b.allowed = b.allowedCIDRs()
	subnet := c.site.subnets[0]
	var balancer cloud.LoadBalancer
	balancer, b.balancer = ensure(c.planner, c.seen.balancers, wanted[cloud.LoadBalancer]{
		kind: cloud.LoadBalancers, key: balancerKey, name: c.names.balancer(), needs: keysOf(subnet), building: "Octavia is building it",
		diff:   settings("provider", b.want.Provider, "flavor", b.want.Flavor, "address", b.address()),
		fields: func(in plan.Inputs) cloud.Fields { return b.fields(subnet.in(in)) },
	})
	c.status.APIServerManagedLoadBalancer = infrav1.LoadBalancerStatus{
		ResourceStatus: statusOf(balancer.Meta), InternalIP: balancer.Address, AllowedCIDRs: b.allowed,
		LoadBalancerNetwork: c.status.Network,
	}
	if len(c.around.balancerSubnets) > 0 {
		c.status.APIServerManagedLoadBalancer.LoadBalancerNetwork = networkStatus(c.around.balancerNetwork, c.around.balancerSubnets)
	}
	switch {
	case balancer.Failed():
		c.report(fault.Permanentf("load balancer %s is in ERROR; have it failed over, or delete it and a new one will take its address", balancer.ID))
		return balancer
	case balancer.Pending():
		c.await(balancerKey, "it is "+balancer.State)
	}
	b.planChildren(balancer)
	return balancer
}

// address is the one asked for, or the one that a lost load balancer had as the endpoint.
func (b *balancerPlanner) address() string {
	cidr := b.site.cidrs[0]
	if len(b.around.balancerSubnets) > 0 {
		cidr = b.around.balancerSubnets[0].CIDR
	}
	if endpoint := endpointAddress(b.spec); b.spec.APIServer.FixedIP == "" && within(cidr, endpoint) {
		return endpoint
	}
	return b.spec.APIServer.FixedIP
}

func (b *balancerPlanner) fields(subnetID string) cloud.Fields {
	if len(b.around.balancerSubnets) > 0 {
		subnetID = b.around.balancerSubnets[0].ID
	}
	fields := cloud.Fields{"vip_subnet_id": subnetID, "tags": b.tagsFor(balancerKey)}
	cloud.Set(fields, "vip_address", b.address())
	cloud.Set(fields, "provider", b.want.Provider)
	cloud.Set(fields, "flavor_id", b.around.balancerFlavor)
	cloud.Set(fields, "availability_zone", b.want.AvailabilityZone)
	return fields
}

func (b *balancerPlanner) tagsFor(key plan.Key) []string {
	return distinct(b.mark.For(string(key)).Tags(), b.spec.Tags)
}

// allowedCIDRs adds every address that the cluster's own traffic may come from.
func (b *balancerPlanner) allowedCIDRs() []string {
	if len(b.want.AllowedCIDRs) == 0 {
		return nil
	}
	var allowed []string
	for _, text := range slices.Concat(b.want.AllowedCIDRs, b.site.cidrs, b.status.Router.IPs, []string{b.status.Bastion.FloatingIP}) {
		if prefix, ok := asPrefix(text); ok && prefix.Addr().Is4() {
			allowed = append(allowed, prefix.String())
		}
	}
	return distinct(allowed)
}

func (b *balancerPlanner) queue(steps ...step) {
	for _, s := range steps {
		s.Needs, b.last = append(s.Needs, b.last), s.Key
		b.Add(thenWait(s, "Octavia is applying the change"))
	}
}

func (b *balancerPlanner) planChildren(balancer cloud.LoadBalancer) {
	link := cloud.Link{ID: balancer.ID}
	listeners := where(b.seen.listeners, func(l cloud.Listener) bool { return slices.Contains(l.LoadBalancers, link) })
	pools := where(b.seen.pools, func(p cloud.Pool) bool { return slices.Contains(p.LoadBalancers, link) })

	served := b.backends
	var kept []string
	for _, port := range apiPorts(b.spec) {
		listener, _ := first(listeners, func(l cloud.Listener) bool { return l.Port == port })
		pool, _ := first(pools, func(p cloud.Pool) bool { return p.ID == listener.PoolID })
		kept = append(kept, listener.ID, pool.ID)
		b.planListener(port, listener)
		b.planPool(port, listener, pool)
		served = where(served, func(server backend) bool {
			return slices.ContainsFunc(b.seen.members[pool.ID], func(m cloud.Member) bool { return m.Address == server.address })
		})
	}
	b.status.APIServerBackends = each(served, func(server backend) string { return server.name })

	// A pool outlives its listener, so it goes first. It takes its members and monitor along.
	for _, pool := range pools {
		if b.owns(pool.Meta) && !slices.Contains(kept, pool.ID) {
			b.queue(deleteStep(cloud.Pools, b.freeKey(pool.Meta), pool, nil))
		}
	}
	for _, listener := range listeners {
		if b.owns(listener.Meta) && !slices.Contains(kept, listener.ID) {
			b.queue(deleteStep(cloud.Listeners, b.freeKey(listener.Meta), listener, nil))
		}
	}
	if balancer.ID != "" {
		b.queue(retag(b.planner, cloud.LoadBalancers, balancerKey, balancer, b.tagsFor(balancerKey))...)
	}
}

// addChild needs no journal: Octavia refuses a second listener on a port, pool on a listener, or monitor on a pool.
func addChild[T any](b *balancerPlanner, kind cloud.Kind[T], key plan.Key, port int32, fields cloud.Fields, diff []plan.Change) {
	fields["name"] = b.names.listener(port)
	b.queue(change(key, plan.Create, diff, nil, func(ctx context.Context, account *cloud.Account, _ plan.Inputs) error {
		_, err := kind.Create(ctx, account, fields)
		return err
	}))
}

func (b *balancerPlanner) marked(key plan.Key, fields cloud.Fields) cloud.Fields {
	fields["description"], fields["tags"] = b.mark.For(string(key)).Description(), b.tagsFor(key)
	return fields
}

func (b *balancerPlanner) reportIfFailed(key plan.Key, id string, state cloud.Provisioning) {
	if state.Failed() {
		b.report(fault.Permanentf("%s (%s) is in ERROR; delete it, and it will be made again", key, id))
	}
}

func (b *balancerPlanner) planListener(port int32, listener cloud.Listener) {
	key := subKey("listener", port)
	b.reportIfFailed(key, listener.ID, listener.Provisioning)
	diff := changed("allowedCIDRs", distinct(listener.AllowedCIDRs), b.allowed)
	switch {
	case listener.ID == "":
		fields := cloud.Fields{"loadbalancer_id": b.balancer.id, "protocol": "TCP", "protocol_port": port}
		if len(b.allowed) > 0 {
			fields["allowed_cidrs"] = b.allowed
		}
		addChild(b, cloud.Listeners, key, port, b.marked(key, fields), diff)
	case len(diff) > 0:
		b.queue(update(key, cloud.Listeners, listener.ID, diff, cloud.Fields{"allowed_cidrs": append([]string{}, b.allowed...)}))
	}
}

func (b *balancerPlanner) planPool(port int32, listener cloud.Listener, pool cloud.Pool) {
	key := subKey("pool", port)
	b.reportIfFailed(key, pool.ID, pool.Provisioning)
	if pool.ID == "" {
		algorithm := "ROUND_ROBIN"
		if balancer, _ := first(b.seen.balancers, func(l cloud.LoadBalancer) bool { return l.ID == b.balancer.id }); balancer.Provider == "ovn" {
			algorithm = "SOURCE_IP_PORT" // the only one that it has
		}
		addChild(b, cloud.Pools, key, port, b.marked(key, cloud.Fields{"listener_id": listener.ID, "protocol": "TCP", "lb_algorithm": algorithm}), nil)
	}
	b.planMonitor(port, pool)
	b.planMembers(port, pool)
}

func (b *balancerPlanner) planMonitor(port int32, pool cloud.Pool) {
	key := subKey("monitor", port)
	have, found := first(b.seen.monitors, func(m cloud.Monitor) bool { return m.ID == pool.MonitorID })
	b.reportIfFailed(key, have.ID, have.Provisioning)
	fields := cloud.Fields{}
	var diff []plan.Change
	setting := func(name string, from, to int32) {
		fields[name] = to
		diff = append(diff, changed(name, []string{fmt.Sprint(from)}, []string{fmt.Sprint(to)})...)
	}
	setting("delay", have.Delay, cmp.Or(b.want.Monitor.Delay, 10))
	setting("timeout", have.Timeout, cmp.Or(b.want.Monitor.Timeout, 5))
	setting("max_retries", have.MaxRetries, cmp.Or(b.want.Monitor.MaxRetries, 5))
	setting("max_retries_down", have.MaxRetriesDown, cmp.Or(b.want.Monitor.MaxRetriesDown, 3))
	switch {
	case !found:
		fields["pool_id"], fields["type"] = pool.ID, "TCP"
		addChild(b, cloud.Monitors, key, port, fields, nil)
	case len(diff) > 0:
		b.queue(update(key, cloud.Monitors, have.ID, diff, fields))
	}
}

func (b *balancerPlanner) planMembers(port int32, pool cloud.Pool) {
	want := each(b.backends, func(server backend) cloud.Member {
		member := cloud.Member{Name: b.names.listener(port) + "-" + server.name, Address: server.address, Port: port}
		// Octavia joins a member's network only if it is told the subnet.
		if i := slices.IndexFunc(b.site.cidrs, func(cidr string) bool { return within(cidr, server.address) }); i >= 0 {
			member.SubnetID = b.site.subnets[i].id
		}
		return member
	})
	describe := func(m cloud.Member) string { return fmt.Sprint(cmp.Or(m.Address, "(new machines)"), ":", m.Port) }
	if diff := changed("members", distinct(each(b.seen.members[pool.ID], describe)), distinct(each(want, describe))); len(diff) > 0 {
		b.queue(change(subKey("members", port), plan.Update, diff, nil, func(ctx context.Context, account *cloud.Account, _ plan.Inputs) error {
			return account.SetMembers(ctx, pool.ID, want)
		}))
	}
}
