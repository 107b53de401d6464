package openstacksim

import (
	"cmp"
	"net/http"
	"net/netip"
	"strings"
	"time"
)

func balancerKinds() map[string]collection {
	touch := func(c *Cloud, child, _ Item) *refusal { return c.beginChange(child.Text("_balancer")) }
	return map[string]collection{
		"balancer-flavors": {service: "load-balancer", one: "flavor", many: "flavors"},
		"loadbalancers": {
			service: "load-balancer", one: "loadbalancer", many: "loadbalancers",
			creatable: "name description tags vip_subnet_id vip_address provider flavor_id availability_zone", updatable: "name description tags",
			create: (*Cloud).createBalancer, remove: (*Cloud).removeBalancer, finish: (*Cloud).finishBalancer,
			update: func(c *Cloud, balancer, _ Item) *refusal { return c.beginChange(balancer.ID()) },
		},
		"listeners": {
			service: "load-balancer", one: "listener", many: "listeners",
			creatable: "name description tags loadbalancer_id protocol protocol_port allowed_cidrs", updatable: "name description tags allowed_cidrs",
			create: (*Cloud).createListener, update: touch,
			remove: func(c *Cloud, listener Item, _ request) *refusal { return touch(c, listener, nil) },
		},
		"pools": {
			service: "load-balancer", one: "pool", many: "pools",
			creatable: "name description tags listener_id protocol lb_algorithm", updatable: "name description tags",
			create: (*Cloud).createPool, update: touch, remove: (*Cloud).removePool,
			actions: map[string]func(*Cloud, Item, request) (Item, *refusal){"members": (*Cloud).serveMembers},
		},
		"healthmonitors": {
			service: "load-balancer", one: "healthmonitor", many: "healthmonitors",
			creatable: "name tags pool_id type delay timeout max_retries max_retries_down", updatable: "name tags delay timeout max_retries max_retries_down",
			create: (*Cloud).createMonitor, update: touch,
			remove: func(c *Cloud, monitor Item, _ request) *refusal {
				refused := touch(c, monitor, nil)
				if refused == nil {
					c.find("pools", monitor.Text("pool_id"))["healthmonitor_id"] = nil
				}
				return refused
			},
		},
	}
}

func (c *Cloud) createBalancer(fields Item, _ request) (Item, *refusal) {
	subnet := c.find("subnets", fields.Text("vip_subnet_id"))
	if subnet == nil {
		return nil, badRequest("Validation failure: Subnet %s not found.", fields.Text("vip_subnet_id"))
	}
	front, refused := c.addPort(Item{
		"network_id": subnet["network_id"], "device_owner": "Octavia", "fixed_ips": []Item{{"subnet_id": subnet.ID(), "ip_address": fields["vip_address"]}},
	})
	if refused != nil {
		return nil, refused
	}
	balancer := c.add("loadbalancers", fields.withDefaults(Item{
		"vip_port_id": front.ID(), "vip_network_id": subnet["network_id"], "vip_address": firstAddress(front)["ip_address"],
		"provider": "amphora", "provisioning_status": "PENDING_CREATE", "operating_status": "OFFLINE",
	}))
	front["name"], front["device_id"], front["_balancer"] = "octavia-lb-"+balancer.ID(), "lb-"+balancer.ID(), balancer.ID()
	_, full := c.addPort(Item{"network_id": subnet["network_id"], "device_owner": "compute:nova", "device_id": "amphora", "project_id": otherProject, "_balancer": balancer.ID()})
	balancer["_fails"] = c.faults.balancersFail || full != nil
	later(balancer, buildTime)
	return balancer, nil
}

func (c *Cloud) mutable(id string) *refusal {
	switch balancer := c.find("loadbalancers", id); {
	case balancer == nil:
		return notFound("Load Balancer", id)
	case balancer["provisioning_status"] != "ACTIVE":
		return conflict("", "Load Balancer %s is immutable and cannot be updated.", id)
	}
	return nil
}

func (c *Cloud) beginChange(id string) *refusal {
	refused := c.mutable(id)
	if refused == nil {
		balancer := c.find("loadbalancers", id)
		balancer["provisioning_status"] = "PENDING_UPDATE"
		later(balancer, changeTime)
	}
	return refused
}

func (c *Cloud) removeBalancer(balancer Item, r request) *refusal {
	switch state := balancer.Text("provisioning_status"); {
	case strings.HasPrefix(state, "PENDING"):
		return conflict("", "Invalid state %s of loadbalancer resource %s", state, balancer.ID())
	case r.url.Query().Get("cascade") != "true" && len(c.having("listeners", "_balancer", balancer.ID()))+len(c.having("pools", "_balancer", balancer.ID())) > 0:
		return badRequest("Validation failure: Cannot delete Load Balancer %s with children", balancer.ID())
	}
	balancer["provisioning_status"] = "PENDING_DELETE"
	later(balancer, buildTime)
	return nil
}

func (c *Cloud) finishBalancer(balancer Item, _ time.Time) {
	switch {
	case balancer["provisioning_status"] == "PENDING_DELETE":
		for _, kind := range []string{"members", "healthmonitors", "pools", "listeners"} {
			c.drop(kind, c.having(kind, "_balancer", balancer.ID())...)
		}
		c.dropPorts(c.having("ports", "_balancer", balancer.ID())...)
		c.drop("loadbalancers", balancer)
	case balancer["_fails"] == true:
		balancer["provisioning_status"] = "ERROR"
	default:
		balancer["provisioning_status"] = "ACTIVE"
	}
}

// addChild refuses a busy load balancer before a duplicate, as Octavia does.
func (c *Cloud) addChild(kind, balancerID string, fields Item, duplicate *refusal) (Item, *refusal) {
	if refused := cmp.Or(c.mutable(balancerID), duplicate); refused != nil {
		return nil, refused
	}
	child := fields.withDefaults(Item{"_balancer": balancerID, "loadbalancers": []Item{{"id": balancerID}}, "provisioning_status": "ACTIVE"})
	return c.add(kind, child), c.beginChange(balancerID)
}

func (c *Cloud) createListener(fields Item, _ request) (Item, *refusal) {
	var duplicate *refusal
	for _, other := range c.having("listeners", "_balancer", fields.Text("loadbalancer_id")) {
		if other["protocol_port"] == fields["protocol_port"] {
			duplicate = conflict("", "Another listener on this load balancer is already using protocol TCP and protocol_port %s.", fields.Text("protocol_port"))
		}
	}
	return c.addChild("listeners", fields.Text("loadbalancer_id"), fields, duplicate)
}

func (c *Cloud) createPool(fields Item, _ request) (Item, *refusal) {
	listener := c.find("listeners", fields.Text("listener_id"))
	var duplicate *refusal
	switch {
	case listener == nil:
		return nil, notFound("Listener", fields.Text("listener_id"))
	case c.find("loadbalancers", listener.Text("_balancer"))["provider"] == "ovn" && fields["lb_algorithm"] != "SOURCE_IP_PORT":
		return nil, refuse(http.StatusNotImplemented, "", "Provider 'ovn' does not support the %s algorithm.", fields.Text("lb_algorithm"))
	case listener["default_pool_id"] != nil:
		duplicate = conflict("", "This listener already has a default pool")
	}
	pool, refused := c.addChild("pools", listener.Text("_balancer"), fields, duplicate)
	if refused == nil {
		listener["default_pool_id"] = pool.ID()
	}
	return pool, refused
}

func (c *Cloud) removePool(pool Item, _ request) *refusal {
	if refused := c.beginChange(pool.Text("_balancer")); refused != nil {
		return refused
	}
	c.drop("members", c.having("members", "pool_id", pool.ID())...)
	c.drop("healthmonitors", c.having("healthmonitors", "pool_id", pool.ID())...)
	for _, listener := range c.having("listeners", "default_pool_id", pool.ID()) {
		listener["default_pool_id"] = nil
	}
	return nil
}

func (c *Cloud) createMonitor(fields Item, _ request) (Item, *refusal) {
	pool := c.find("pools", fields.Text("pool_id"))
	var duplicate *refusal
	switch {
	case pool == nil:
		return nil, notFound("Pool", fields.Text("pool_id"))
	case pool["healthmonitor_id"] != nil:
		duplicate = conflict("", "This pool already has a health monitor")
	}
	monitor, refused := c.addChild("healthmonitors", pool.Text("_balancer"), fields, duplicate)
	if refused == nil {
		pool["healthmonitor_id"] = monitor.ID()
	}
	return monitor, refused
}

func (c *Cloud) serveMembers(pool Item, r request) (Item, *refusal) {
	members := c.having("members", "pool_id", pool.ID())
	if r.Method == http.MethodGet {
		return c.list(collection{service: "load-balancer", many: "members"}, r, members)
	}
	wanted := map[string]bool{}
	for _, member := range r.body.Children("members") {
		place := member.Text("address") + ":" + member.Text("protocol_port")
		if _, err := netip.ParseAddrPort(place); err != nil {
			return nil, badRequest("Invalid input for field/attribute address. Value: '%s'.", place)
		} else if wanted[place] {
			return nil, conflict("", "Another member on this pool is already using %s", place)
		}
		wanted[place] = true
	}
	if refused := c.beginChange(pool.Text("_balancer")); refused != nil {
		return nil, refused
	}
	c.drop("members", members...)
	for _, member := range r.body.Children("members") {
		c.add("members", member.withDefaults(Item{"pool_id": pool.ID(), "_balancer": pool["_balancer"]}))
	}
	return nil, nil
}
