package openstacksim

import (
	"net/http"
	"net/netip"
	"slices"
)

func (c *Cloud) createRouter(fields Item, _ request) (Item, *refusal) {
	if refused := c.connectGateway(fields); refused != nil {
		return nil, refused
	}
	return c.add("routers", fields.withDefaults(Item{"external_gateway_info": nil, "routes": []any{}})), nil
}

func (c *Cloud) connectGateway(fields Item) *refusal {
	gateway := fields.Child("external_gateway_info")
	if gateway == nil {
		return nil
	}
	if c.find("networks", gateway.Text("network_id"))["router:external"] != true {
		return badRequest("Bad router request: Network %s is not an external network.", gateway.Text("network_id"))
	}
	if gateway["external_fixed_ips"] == nil {
		gateway.set("external_fixed_ips", []Item{{}})
	}
	for _, ip := range gateway.Children("external_fixed_ips") {
		if ip["ip_address"] == nil {
			ip["ip_address"] = c.freeExternalAddress()
		}
	}
	return nil
}

// freeExternalAddress draws on the range that is set aside for benchmarks, which no real host has.
func (c *Cloud) freeExternalAddress() string {
	c.state.Serial++
	return netip.AddrFrom4([4]byte{198, 18, byte(c.state.Serial / 250), byte(c.state.Serial%250 + 1)}).String()
}

func (c *Cloud) interfaces(routerID, subnetID string) []Item {
	return slices.DeleteFunc(c.portsOn(subnetID), func(port Item) bool { return port["device_id"] != routerID })
}

func (c *Cloud) attachSubnet(router Item, r request) (Item, *refusal) {
	subnet := c.find("subnets", r.body.Text("subnet_id"))
	switch {
	case subnet == nil:
		return nil, notFound("Subnet", r.body.Text("subnet_id"))
	case len(c.interfaces(router.ID(), subnet.ID())) > 0:
		return nil, badRequest("Bad router request: Router already has a port on subnet %s.", subnet.ID())
	}
	port, refused := c.addPort(Item{
		"network_id": subnet["network_id"], "device_id": router.ID(), "device_owner": routerInterface,
		"fixed_ips": []Item{{"subnet_id": subnet.ID(), "ip_address": subnet["gateway_ip"]}},
	})
	return Item{"port_id": port.ID()}, refused
}

func (c *Cloud) detachSubnet(router Item, r request) (Item, *refusal) {
	subnetID := r.body.Text("subnet_id")
	ports := c.interfaces(router.ID(), subnetID)
	floats := func(port Item) bool { return len(c.having("floatingips", "port_id", port.ID())) > 0 }
	switch {
	case len(ports) == 0:
		return nil, refuse(http.StatusNotFound, "RouterInterfaceNotFoundForSubnet", "Router %s has no interface on subnet %s", router.ID(), subnetID)
	case slices.ContainsFunc(c.portsOn(subnetID), floats):
		return nil, conflict("RouterInterfaceInUseByFloatingIP", "Router interface for subnet %s cannot be deleted, as it is required by one or more floating IPs.", subnetID)
	case len(router.list("routes")) > 0:
		return nil, conflict("RouterInterfaceInUseByRoute", "Router interface for subnet %s cannot be deleted, as it is required by one or more routes.", subnetID)
	}
	c.drop("ports", ports...)
	return Item{"subnet_id": subnetID}, nil
}

func (c *Cloud) createFloatingIP(fields Item, _ request) (Item, *refusal) {
	switch {
	case fields["floating_ip_address"] != nil:
		return nil, refuse(http.StatusForbidden, "PolicyNotAuthorized", "(rule:create_floatingip and rule:create_floatingip:floating_ip_address) is disallowed by policy")
	case c.find("networks", fields.Text("floating_network_id"))["router:external"] != true:
		return nil, notFound("External network", fields.Text("floating_network_id"))
	}
	if refused := c.checkAssociation(fields, fields); refused != nil {
		return nil, refused
	}
	return c.add("floatingips", fields.withDefaults(Item{"floating_ip_address": c.freeExternalAddress(), "port_id": nil})), nil
}

func (c *Cloud) checkAssociation(address, changes Item) *refusal {
	if changes["port_id"] == nil {
		return nil
	}
	port := c.find("ports", changes.Text("port_id"))
	if port == nil {
		return notFound("Port", changes.Text("port_id"))
	}
	if slices.ContainsFunc(c.having("floatingips", "port_id", port.ID()), func(other Item) bool { return other.ID() != address.ID() }) {
		return conflict("FloatingIPPortAlreadyAssociated", "Cannot associate floating IP with port %s, as that fixed IP already has a floating IP.", port.ID())
	}
	subnetID := firstAddress(port).Text("subnet_id")
	for _, router := range c.all("routers") {
		if router.Child("external_gateway_info").Text("network_id") == address.Text("floating_network_id") && len(c.interfaces(router.ID(), subnetID)) > 0 {
			return nil
		}
	}
	return refuse(http.StatusNotFound, "ExternalGatewayForFloatingIPNotFound", "External network %s is not reachable from subnet %s.", address.Text("floating_network_id"), subnetID)
}
