package openstack

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/plan"
)

func (c *clusterPlanner) planNetwork() {
	network, subnets := c.around.network, c.around.subnets
	if managesNetwork(c.spec) {
		network, c.site.network = ensure(c.planner, c.seen.networks, wanted[cloud.Network]{
			kind: cloud.Networks, key: networkKey, name: c.names.network(), tags: c.spec.Tags,
			fields: func(plan.Inputs) cloud.Fields {
				fields := cloud.Fields{}
				cloud.Set(fields, "mtu", c.spec.ManagedNetwork.MTU)
				cloud.Set(fields, "port_security_enabled", c.spec.ManagedNetwork.EnablePortSecurity)
				return fields
			},
		})
		subnets = []cloud.Subnet{c.planSubnet(c.spec.ManagedSubnets[0])}
	} else {
		c.site.network = handle{id: network.ID}
		for _, subnet := range subnets {
			c.site.subnets, c.site.cidrs = append(c.site.subnets, handle{id: subnet.ID}), append(c.site.cidrs, subnet.CIDR)
		}
	}
	c.site.insecure = !ptr.Deref(cmp.Or(network.PortSecurity, c.spec.ManagedNetwork.EnablePortSecurity), true)
	c.status.Network = networkStatus(network, subnets)
}

func (c *clusterPlanner) planSubnet(want infrav1.ManagedSubnet) cloud.Subnet {
	pools := each(want.AllocationPools, func(pool infrav1.AllocationPool) cloud.AddressRange { return cloud.AddressRange(pool) })
	adjustable := cloud.Fields{"dns_nameservers": append([]string{}, want.DNSNameservers...)}
	if len(pools) > 0 {
		adjustable["allocation_pools"] = pools
	}
	network := c.site.network
	subnet, made := ensure(c.planner, c.seen.subnets, wanted[cloud.Subnet]{
		kind: cloud.Subnets, key: subnetKey, name: c.names.network(), tags: c.spec.Tags,
		needs: keysOf(network), diff: settings("cidr", want.CIDR),
		fields: func(in plan.Inputs) cloud.Fields {
			fields := cloud.Fields{"network_id": network.in(in), "cidr": want.CIDR, "ip_version": 4}
			maps.Copy(fields, adjustable)
			return fields
		},
	})
	c.site.subnets, c.site.cidrs = []handle{made}, []string{want.CIDR}

	diff := changed("dnsNameservers", subnet.DNSNameservers, want.DNSNameservers)
	if len(pools) > 0 {
		describe := func(pool cloud.AddressRange) string { return pool.Start + "-" + pool.End }
		diff = append(diff, changed("allocationPools", distinct(each(subnet.AllocationPools, describe)), distinct(each(pools, describe)))...)
	}
	if subnet.ID != "" && len(diff) > 0 {
		c.Add(update(subnetKey, cloud.Subnets, subnet.ID, diff, adjustable))
	}
	return subnet
}

// planRouter joins a managed subnet to our own router, or to a lent one. A lent network's routing is left alone.
func (c *clusterPlanner) planRouter() {
	routers := c.around.routers
	if managesNetwork(c.spec) && len(routers) == 0 && c.around.external.ID != "" {
		routers = []cloud.Router{c.planOwnRouter()}
	}
	if len(routers) == 0 {
		return
	}
	c.status.Router.ResourceStatus = statusOf(routers[0].Meta)
	for _, router := range routers {
		c.status.Router.IPs = distinct(c.status.Router.IPs, each(router.Gateway.FixedIPs, func(ip cloud.FixedIP) string { return ip.Address }))
	}
	if !managesNetwork(c.spec) {
		return
	}
	router, subnet := handle{routerKey, routers[0].ID}, c.site.subnets[0]
	if !slices.ContainsFunc(c.seen.ports, func(p cloud.Port) bool { return p.IsRouterInterface() && p.DeviceID == router.id && p.On(subnet.id) }) {
		c.Add(change(interfaceKey, plan.Create, nil, keysOf(router, subnet), func(ctx context.Context, account *cloud.Account, in plan.Inputs) error {
			return account.AttachSubnet(ctx, router.in(in), subnet.in(in))
		}))
	}
}

func (c *clusterPlanner) planOwnRouter() cloud.Router {
	gateway := cloud.Gateway{NetworkID: c.around.external.ID, FixedIPs: c.around.routerAddresses}
	diff := settings("externalNetwork", c.around.external.Name)
	router, _ := ensure(c.planner, c.seen.routers, wanted[cloud.Router]{
		kind: cloud.Routers, key: routerKey, name: c.names.network(), tags: c.spec.Tags, diff: diff,
		fields: func(plan.Inputs) cloud.Fields { return cloud.Fields{"external_gateway_info": gateway} },
	})
	if router.ID != "" && router.Gateway.NetworkID != gateway.NetworkID {
		c.Add(update(subKey(routerKey, "gateway"), cloud.Routers, router.ID, diff, cloud.Fields{"external_gateway_info": gateway}))
	}
	return router
}

func networkStatus(network cloud.Network, subnets []cloud.Subnet) infrav1.NetworkStatus {
	status := infrav1.NetworkStatus{ResourceStatus: statusOf(network.Meta)}
	for _, subnet := range subnets {
		if subnet.ID != "" {
			status.Subnets = append(status.Subnets, infrav1.SubnetStatus{ResourceStatus: statusOf(subnet.Meta), CIDR: subnet.CIDR})
		}
	}
	return status
}
