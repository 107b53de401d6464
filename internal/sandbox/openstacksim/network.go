package openstacksim

import (
	"net/http"
	"net/netip"
	"slices"
)

const routerInterface = "network:router_interface"

func networkKinds() map[string]collection {
	return map[string]collection{
		"networks": {
			service: "network", one: "network", many: "networks",
			creatable: "name description mtu port_security_enabled admin_state_up", updatable: "name description",
			create: func(c *Cloud, fields Item, _ request) (Item, *refusal) { return c.addNetwork(fields), nil },
			remove: (*Cloud).removeNetwork,
		},
		"subnets": {
			service: "network", one: "subnet", many: "subnets",
			creatable: "name description network_id cidr ip_version dns_nameservers allocation_pools", updatable: "name description dns_nameservers allocation_pools",
			create: (*Cloud).createSubnet,
			remove: func(c *Cloud, subnet Item, _ request) *refusal {
				if len(c.portsOn(subnet.ID())) > 0 {
					return conflict("SubnetInUse", "Unable to complete operation on subnet %s: One or more ports have an IP allocation from this subnet.", subnet.ID())
				}
				return nil
			},
		},
		"ports": {
			service: "network", one: "port", many: "ports",
			creatable: "name description network_id fixed_ips security_groups tags port_security_enabled admin_state_up mac_address " +
				"allowed_address_pairs binding:profile binding:host_id binding:vnic_type propagate_uplink_status dns_name qos_policy_id",
			updatable: "name description security_groups",
			create: func(c *Cloud, fields Item, _ request) (Item, *refusal) {
				delete(fields, "tags")
				return c.addPort(fields)
			},
			update: func(c *Cloud, port, changes Item) *refusal {
				return c.checkGroups(port, changes.Texts("security_groups"))
			},
			remove: func(c *Cloud, port Item, _ request) *refusal {
				if port["device_owner"] == routerInterface {
					return conflict("ServicePortInUse", "Port %s cannot be deleted directly via the port API: has device owner %s.", port.ID(), routerInterface)
				}
				c.dropPorts(port)
				return nil
			},
		},
		"routers": {
			service: "network", one: "router", many: "routers",
			creatable: "name description external_gateway_info", updatable: "name description external_gateway_info routes",
			create: (*Cloud).createRouter,
			update: func(c *Cloud, _, changes Item) *refusal { return c.connectGateway(changes) },
			remove: func(c *Cloud, router Item, _ request) *refusal {
				if len(c.having("ports", "device_id", router.ID())) > 0 {
					return conflict("RouterInUse", "Router %s still has ports", router.ID())
				}
				return nil
			},
			actions: map[string]func(*Cloud, Item, request) (Item, *refusal){
				"add_router_interface": (*Cloud).attachSubnet, "remove_router_interface": (*Cloud).detachSubnet,
			},
		},
		"floatingips": {
			service: "network", one: "floatingip", many: "floatingips",
			creatable: "description floating_network_id floating_ip_address port_id", updatable: "description port_id",
			create: (*Cloud).createFloatingIP, update: (*Cloud).checkAssociation,
		},
	}
}

func (c *Cloud) addNetwork(fields Item) Item {
	return c.add("networks", fields.withDefaults(Item{"router:external": false, "port_security_enabled": true, "status": "ACTIVE"}))
}

func (c *Cloud) removeNetwork(network Item, _ request) *refusal {
	if len(c.having("ports", "network_id", network.ID())) > 0 {
		return conflict("NetworkInUse", "Unable to complete operation on network %s. There are one or more ports still in use on the network.", network.ID())
	}
	c.drop("subnets", c.having("subnets", "network_id", network.ID())...)
	return nil
}

func (c *Cloud) createSubnet(fields Item, _ request) (Item, *refusal) {
	prefix, err := netip.ParsePrefix(fields.Text("cidr"))
	switch {
	case err != nil:
		return nil, badRequest("Invalid input for cidr. Reason: '%s' is not a valid IP subnet.", fields.Text("cidr"))
	case c.find("networks", fields.Text("network_id")) == nil:
		return nil, notFound("Network", fields.Text("network_id"))
	}
	for _, other := range c.having("subnets", "network_id", fields.Text("network_id")) {
		if rangeOf(other).Overlaps(prefix) {
			return nil, badRequest("Invalid input for operation: Requested subnet with cidr: %s overlaps with another subnet.", prefix)
		}
	}
	return c.add("subnets", fields.withDefaults(Item{"ip_version": 4, "gateway_ip": prefix.Addr().Next().String(), "dns_nameservers": []any{}})), nil
}

func rangeOf(subnet Item) netip.Prefix {
	prefix, _ := netip.ParsePrefix(subnet.Text("cidr"))
	return prefix
}

func firstAddress(port Item) Item {
	if addresses := port.Children("fixed_ips"); len(addresses) > 0 {
		return addresses[0]
	}
	return nil
}

func (c *Cloud) portsOn(subnetID string) []Item {
	return c.where("ports", func(port Item) bool {
		return slices.ContainsFunc(port.Children("fixed_ips"), func(ip Item) bool { return ip["subnet_id"] == subnetID })
	})
}

func (c *Cloud) addPort(fields Item) (Item, *refusal) {
	network := c.find("networks", fields.Text("network_id"))
	if network == nil {
		return nil, notFound("Network", fields.Text("network_id"))
	}
	port := fields.withDefaults(Item{
		"port_security_enabled": network["port_security_enabled"], "security_groups": []any{},
		"fixed_ips": []Item{{}}, "device_id": "", "device_owner": "", "status": "DOWN",
	})
	if refused := c.checkGroups(port, port.Texts("security_groups")); refused != nil {
		return nil, refused
	}
	for _, ip := range port.Children("fixed_ips") {
		if refused := c.allocate(network.ID(), ip); refused != nil {
			return nil, refused
		}
	}
	return c.add("ports", port), nil
}

// allocate fills in whichever of subnet and address a request leaves open.
func (c *Cloud) allocate(networkID string, ip Item) *refusal {
	wanted, _ := netip.ParseAddr(ip.Text("ip_address"))
	subnets := slices.DeleteFunc(c.having("subnets", "network_id", networkID), func(subnet Item) bool {
		return (ip["subnet_id"] != nil && ip["subnet_id"] != subnet.ID()) || (wanted.IsValid() && !rangeOf(subnet).Contains(wanted))
	})
	if len(subnets) == 0 {
		return badRequest("Invalid input for operation: no subnet of network %s suits the fixed IP.", networkID)
	}
	subnet, taken := subnets[0], map[string]bool{}
	for _, port := range c.portsOn(subnet.ID()) {
		for _, used := range port.Children("fixed_ips") {
			taken[used.Text("ip_address")] = true
		}
	}
	if taken[wanted.String()] {
		return conflict("IpAddressAlreadyAllocated", "IP address %s already allocated in subnet %s", wanted, subnet.ID())
	}
	if !wanted.IsValid() {
		wanted = rangeOf(subnet).Addr().Next().Next()
		if pools := subnet.Children("allocation_pools"); len(pools) > 0 {
			wanted, _ = netip.ParseAddr(pools[0].Text("start"))
		}
		for taken[wanted.String()] {
			wanted = wanted.Next()
		}
		if !rangeOf(subnet).Contains(wanted.Next()) {
			return conflict("IpAddressGenerationFailure", "No more IP addresses available on network %s.", networkID)
		}
	}
	ip["subnet_id"], ip["ip_address"] = subnet.ID(), wanted.String()
	return nil
}

func (c *Cloud) checkGroups(port Item, groups []string) *refusal {
	if len(groups) > 0 && port["port_security_enabled"] == false {
		return refuse(http.StatusBadRequest, "PortSecurityAndIPRequiredForSecurityGroups", "Port security must be enabled and port must have an IP address in order to use security groups.")
	}
	for _, id := range groups {
		if c.find("security-groups", id) == nil {
			return notFound("Security group", id)
		}
	}
	return nil
}

// dropPorts leaves their floating IPs behind, pointing at nothing.
func (c *Cloud) dropPorts(ports ...Item) {
	for _, port := range ports {
		for _, address := range c.having("floatingips", "port_id", port.ID()) {
			address["port_id"] = nil
		}
	}
	c.drop("ports", ports...)
}
