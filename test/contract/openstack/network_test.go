package openstack_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/fault"
)

var mark = cloud.Mark{Owner: "contract", Cluster: "default/lab"}.For("network")

func TestBothKindsOfLoginReachOneProject(t *testing.T) {
	onBoth(t, func(_ *testing.T, p *project) {
		p.equal("the application credential's project", p.logIn("rig-appcred").ProjectID(), p.ProjectID())
	})
}

func TestNeutronTakesAMarkAtCreationOnlyInTheDescription(t *testing.T) {
	onBoth(t, func(t *testing.T, p *project) {
		p.refused("a network with tags", try(p, cloud.Networks, cloud.Fields{"tags": mark.Tags()}), fault.Permanent)
		p.refused("a group with tags", try(p, cloud.SecurityGroups, cloud.Fields{"tags": mark.Tags()}), fault.Permanent)
		port := create(p, cloud.Ports, cloud.Fields{"network_id": p.subnet().NetworkID, "tags": mark.Tags(), "description": mark.Description()})
		port = get(p, cloud.Ports, port.ID)
		p.equal("tags of a new port", len(port.Tags), 0)
		p.equal("mark in the description", port.Mark(), mark)

		p.refused("a long tag", cloud.Ports.SetTags(t.Context(), p.Account, port.ID, []string{strings.Repeat("x", 256)}), fault.Permanent)
		p.ok(cloud.Ports.SetTags(t.Context(), p.Account, port.ID, mark.Tags()))
		p.ok(cloud.Ports.Update(t.Context(), p.Account, port.ID, cloud.Fields{"description": "mine"}))
		p.equal("mark in the tags", get(p, cloud.Ports, port.ID).Mark(), mark)
	})
}

func TestListsSpanPagesAndNamesRepeat(t *testing.T) {
	onBoth(t, func(t *testing.T, p *project) {
		const name = "a&b=c d"
		for count := 1; count <= 5; count++ {
			create(p, cloud.Networks, cloud.Fields{"name": name})
			create(p, cloud.ServerGroups, cloud.Fields{"name": name, "policies": []string{"soft-anti-affinity"}})
			p.equal("networks", len(must(cloud.Networks.List(t.Context(), p.Account, cloud.Query{"name": {name}}))(t)), count)
			p.equal("server groups", len(must(cloud.ServerGroups.List(t.Context(), p.Account, nil))(t)), count)
		}
		p.equal("flavors", len(must(cloud.Flavors.List(t.Context(), p.Account, nil))(t)), 2)
		_, err := cloud.Networks.List(t.Context(), p.Account, cloud.Query{"colour": {"red"}})
		p.refused("an unknown filter", err, fault.Permanent)
		p.equal("subnets of the external network", len(must(cloud.Subnets.List(t.Context(), p.Account, cloud.Query{"network_id": {p.external}}))(t)), 0)
	})
}

func TestRulesWithOneMeaningAreDuplicates(t *testing.T) {
	onBoth(t, func(t *testing.T, p *project) {
		group, peer := create(p, cloud.SecurityGroups, cloud.Fields{"name": "a"}), create(p, cloud.SecurityGroups, cloud.Fields{"name": "a"})
		meanings := func() (all []string) {
			for _, rule := range get(p, cloud.SecurityGroups, group.ID).Rules {
				all = append(all, rule.Meaning())
			}
			return slices.Sorted(slices.Values(all))
		}
		egress := []string{"IPv4 any to anywhere", "IPv6 any to anywhere"}
		p.equal("rules of a new group", meanings(), egress)

		rule := func(protocol string, low, high int32, prefix string) cloud.Rule {
			return cloud.Rule{Direction: "ingress", EtherType: "IPv4", Protocol: protocol, PortMin: &low, PortMax: &high, RemotePrefix: prefix}
		}
		p.ok(try(p, cloud.Rules, rule("tcp", 80, 80, "").Fields(group.ID, "first")))
		for _, same := range []cloud.Rule{rule("tcp", 80, 80, ""), rule("6", 80, 80, ""), rule("tcp", 80, 80, "0.0.0.0/0")} {
			p.refused(same.Meaning(), try(p, cloud.Rules, same.Fields(group.ID, "second")), fault.Exists)
		}
		batch := func(second cloud.Fields) int {
			return p.status(http.MethodPost, "network", "v2.0/security-group-rules", cloud.Fields{"security_group_rules": []cloud.Fields{rule("tcp", 81, 81, "").Fields(group.ID, ""), second}}, "")
		}
		p.equal("a batch with a duplicate", batch(rule("tcp", 80, 80, "").Fields(group.ID, "")), http.StatusConflict)
		p.equal("a batch for two groups", batch(rule("tcp", 82, 82, "").Fields(peer.ID, "")), http.StatusBadRequest)

		wide := rule("udp", 1, 65535, "")
		stored := must(cloud.Rules.Create(t.Context(), p.Account, wide.Fields(group.ID, "")))(t)
		p.equal("the whole range is read back as null", stored.PortMin == nil && stored.Meaning() == wide.Meaning(), true)

		p.ok(try(p, cloud.Rules, cloud.Rule{Direction: "ingress", EtherType: "IPv4", Protocol: "4", RemoteGroup: peer.ID}.Fields(group.ID, "")))
		destroy(p, cloud.SecurityGroups, peer.ID)
		p.equal("rules", meanings(), []string{egress[0], "IPv4 tcp 80 from anywhere", "IPv4 udp from anywhere", egress[1]})
	})
}

func TestFloatingIPsNeedARouteAndDeletesNeedAnOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, p *project) {
		ctx, subnet := t.Context(), p.subnet()
		group := create(p, cloud.SecurityGroups, cloud.Fields{})
		router := create(p, cloud.Routers, cloud.Fields{"external_gateway_info": cloud.Gateway{NetworkID: p.external}})
		p.equal("addresses of the gateway", len(get(p, cloud.Routers, router.ID).Gateway.FixedIPs), 1)
		port := create(p, cloud.Ports, cloud.Fields{"network_id": subnet.NetworkID, "security_groups": []string{group.ID}})
		address, second := create(p, cloud.FloatingIPs, cloud.Fields{"floating_network_id": p.external}), create(p, cloud.FloatingIPs, cloud.Fields{"floating_network_id": p.external})
		point := func(ip cloud.FloatingIP) error {
			return cloud.FloatingIPs.Update(ctx, p.Account, ip.ID, cloud.Fields{"port_id": port.ID})
		}

		p.refused("choosing an address", try(p, cloud.FloatingIPs, cloud.Fields{"floating_network_id": p.external, "floating_ip_address": "203.0.113.250"}), fault.Permanent)
		p.refused("a taken fixed IP", try(p, cloud.Ports, cloud.Fields{"network_id": subnet.NetworkID, "fixed_ips": port.FixedIPs}), fault.Permanent)
		p.refused("associating without a route", point(address), fault.NotFound)
		p.ok(p.AttachSubnet(ctx, router.ID, subnet.ID))
		p.equal("a second interface", p.status(http.MethodPut, "network", "v2.0/routers/"+router.ID+"/add_router_interface", cloud.Fields{"subnet_id": subnet.ID}, ""), http.StatusBadRequest)
		p.ok(p.AttachSubnet(ctx, router.ID, subnet.ID))
		p.ok(point(address))
		p.refused("a second floating IP", point(second), fault.Busy)

		p.refused("deleting a group in use", cloud.SecurityGroups.Delete(ctx, p.Account, group.ID), fault.Busy)
		p.refused("deleting a subnet with ports", cloud.Subnets.Delete(ctx, p.Account, subnet.ID), fault.Busy)
		p.refused("deleting a router with an interface", cloud.Routers.Delete(ctx, p.Account, router.ID), fault.Busy)
		p.refused("removing an interface that a floating IP needs", p.DetachSubnet(ctx, router.ID, subnet.ID), fault.Busy)

		destroy(p, cloud.Ports, port.ID)
		p.equal("port of the floating IP", get(p, cloud.FloatingIPs, address.ID).PortID, "")
		p.ok(p.DetachSubnet(ctx, router.ID, subnet.ID))
		p.ok(p.DetachSubnet(ctx, router.ID, subnet.ID))
	})
}
