package openstacksim

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"io"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/sandbox/sim"
)

// Running lists the servers that have power, oldest first.
func (c *Cloud) Running() (instances []sim.Instance) {
	c.read(func() {
		for _, server := range c.having("servers", "status", "ACTIVE") {
			region := server.Text("_region")
			if !c.state.Regions[region] {
				region = ""
			}
			instance := sim.Instance{
				ID: server.ID(), ProviderID: "openstack://" + region + "/" + server.ID(), Hostname: server.Text("name"),
				Zone: server.Text(zoneField), UserData: unpack(server.Child("_request").Text("user_data")),
			}
			instance.StartedAt, _ = time.Parse(time.RFC3339Nano, server.Text("_started"))
			if networks := server.Child("_request").Children("networks"); len(networks) > 0 {
				instance.Address = firstAddress(c.find("ports", networks[0].Text("port"))).Text("ip_address")
			}
			instances = append(instances, instance)
		}
	})
	return instances
}

// unpack reads user data as cloud-init would, and returns nothing if it could not.
func unpack(encoded string) []byte {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil
	}
	packed, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return data
	}
	if data, err = io.ReadAll(packed); err != nil {
		return nil
	}
	return data
}

// Backends lists the ids of the servers that traffic to a floating or fixed address reaches.
func (c *Cloud) Backends(host string, port int) (ids []string) {
	c.read(func() {
		fronts := c.portsWith(host, "")
		for _, address := range c.having("floatingips", "floating_ip_address", host) {
			fronts = c.having("ports", "id", address.Text("port_id"))
		}
		for _, front := range fronts {
			for _, back := range c.behind(front, port) {
				if server := c.find("servers", back.Text("device_id")); server["status"] == "ACTIVE" {
					ids = append(ids, server.ID())
				}
			}
		}
	})
	return ids
}

// portsWith finds the ports that have or may use an address, on one subnet or on any.
func (c *Cloud) portsWith(address, subnetID string) []Item {
	return c.where("ports", func(port Item) bool {
		return slices.ContainsFunc(slices.Concat(port.Children("fixed_ips"), port.Children("allowed_address_pairs")), func(ip Item) bool {
			return ip["ip_address"] == address && (subnetID == "" || ip["subnet_id"] == subnetID)
		})
	})
}

// behind follows a load balancer's port to its members' ports. Any other port leads to itself.
func (c *Cloud) behind(front Item, port int) []Item {
	balancer := c.find("loadbalancers", front.Text("_balancer"))
	if balancer == nil {
		return []Item{front}
	}
	var backs []Item
	for _, listener := range c.having("listeners", "_balancer", balancer.ID()) {
		if listener.number("protocol_port") != port {
			continue
		}
		for _, member := range c.having("members", "pool_id", listener.Text("default_pool_id")) {
			backs = append(backs, c.portsWith(member.Text("address"), cmp.Or(member.Text("subnet_id"), balancer.Text("vip_subnet_id")))...)
		}
	}
	return backs
}
