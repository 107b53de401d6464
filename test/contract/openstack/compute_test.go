package openstack_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/fault"
)

func TestLoadBalancersTakeOneChangeAtATime(t *testing.T) {
	onBoth(t, func(t *testing.T, p *project) {
		ctx, subnet := t.Context(), p.subnet()
		balancer := create(p, cloud.LoadBalancers, cloud.Fields{"vip_subnet_id": subnet.ID, "tags": mark.Tags()})
		p.equal("the reply has the address, port and mark", balancer.Address != "" && balancer.PortID != "" && balancer.Mark() == mark, true)
		idle := func() {
			await(p, cloud.LoadBalancers, balancer.ID, func(b cloud.LoadBalancer) bool { return b.State == "ACTIVE" })
		}
		listener := cloud.Fields{"loadbalancer_id": balancer.ID, "protocol": "TCP", "protocol_port": 6443}

		p.refused("a listener while it is built", try(p, cloud.Listeners, listener), fault.Busy)
		p.refused("a delete while it is built", cloud.LoadBalancers.Delete(ctx, p.Account, balancer.ID), fault.Busy)
		idle()
		ports := must(cloud.Ports.List(ctx, p.Account, cloud.Query{"network_id": {subnet.NetworkID}}))(t)
		p.equal("a second port of Nova's", slices.ContainsFunc(ports, func(port cloud.Port) bool { return port.DeviceOwner == "compute:nova" }), true)

		pool := cloud.Fields{"listener_id": must(cloud.Listeners.Create(ctx, p.Account, listener))(t).ID, "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"}
		idle()
		p.refused("a second listener on the port", try(p, cloud.Listeners, listener), fault.Exists)
		poolID := must(cloud.Pools.Create(ctx, p.Account, pool))(t).ID
		idle()
		p.refused("a second pool", try(p, cloud.Pools, pool), fault.Exists)
		monitor := cloud.Fields{"pool_id": poolID, "type": "TCP", "delay": 10, "timeout": 5, "max_retries": 5}
		p.ok(try(p, cloud.Monitors, monitor))
		idle()
		p.refused("a second monitor", try(p, cloud.Monitors, monitor), fault.Exists)

		members := []cloud.Member{{Address: "10.9.0.101", Port: 6443}, {Address: "10.9.0.102", Port: 6443}, {Address: "10.9.0.103", Port: 6443}}
		for _, count := range []int{3, 1, 0} {
			p.ok(p.SetMembers(ctx, poolID, members[:count]))
			idle()
			p.equal("members", len(must(cloud.Members(poolID).List(ctx, p.Account, nil))(t)), count)
		}

		p.equal("a delete without cascade", p.status(http.MethodDelete, "load-balancer", "v2/lbaas/loadbalancers/"+balancer.ID, nil, ""), http.StatusBadRequest)
		p.ok(cloud.LoadBalancers.Delete(ctx, p.Account, balancer.ID))
		p.refused("a second delete", cloud.LoadBalancers.Delete(ctx, p.Account, balancer.ID), fault.Busy)
	})
}

func TestPortsAndVolumesOutliveTheirServer(t *testing.T) {
	onBoth(t, func(t *testing.T, p *project) {
		ctx := t.Context()
		image := must(cloud.Images.List(ctx, p.Account, cloud.Query{"name": {"eq:node-image"}}))(t)[0]
		port := create(p, cloud.Ports, cloud.Fields{"network_id": p.subnet().NetworkID})
		volume := create(p, cloud.Volumes, cloud.Fields{"size": 1, "imageRef": image.ID, "metadata": mark.Metadata()})
		available := func() {
			await(p, cloud.Volumes, volume.ID, func(v cloud.Volume) bool { return v.Status == "available" })
		}
		available()
		p.equal("the volume's mark", get(p, cloud.Volumes, volume.ID).Mark(), mark)

		flavor := must(cloud.Flavors.List(ctx, p.Account, nil))(t)[0]
		request := func(extra cloud.Fields) cloud.Fields {
			fields := cloud.Fields{"name": "k-10", "flavorRef": flavor.ID, "imageRef": image.ID, "networks": []cloud.Fields{{"port": port.ID}}}
			maps.Copy(fields, extra)
			return fields
		}
		for what, extra := range map[string]cloud.Fields{
			"a tag with a slash":          {"tags": []string{"a/b"}},
			"a long tag":                  {"tags": []string{strings.Repeat("x", 61)}},
			"a metadata key with a slash": {"metadata": cloud.Fields{"a/b": "c"}},
			"too much user data":          {"user_data": strings.Repeat("A", cloud.MaxUserData+1)},
			"an unknown key pair":         {"key_name": "nobody"},
		} {
			p.refused(what, try(p, cloud.Servers, request(extra)), fault.Permanent)
		}

		fromVolume := request(cloud.Fields{"metadata": mark.Metadata(), "tags": []string{"a"}, "key_name": "rig", "block_device_mapping_v2": []cloud.Fields{
			{"uuid": volume.ID, "source_type": "volume", "destination_type": "volume", "boot_index": 0, "delete_on_termination": false},
		}})
		delete(fromVolume, "imageRef")
		server := create(p, cloud.Servers, fromVolume)
		p.equal("name and status in the reply", server.Name+server.Status, "")
		p.refused("tags while it is built", cloud.Servers.SetTags(ctx, p.Account, server.ID, []string{"b"}), fault.Busy)
		server = await(p, cloud.Servers, server.ID, func(s cloud.Server) bool { return s.Status != "BUILD" })
		p.equal("the server", []any{server.Status, server.Zone, server.LaunchedAt != "", server.Mark(), server.Tags}, []any{"ACTIVE", "nova", true, mark, []string{"a"}})
		p.equal("servers named like k-1", len(must(cloud.Servers.List(ctx, p.Account, cloud.Query{"name": {"k-1"}}))(t)), 1)
		p.refused("a port in use", try(p, cloud.Servers, request(nil)), fault.Busy)
		p.refused("deleting a volume in use", cloud.Volumes.Delete(ctx, p.Account, volume.ID), fault.Busy)

		destroy(p, cloud.Servers, server.ID)
		await(p, cloud.Ports, port.ID, func(port cloud.Port) bool { return port.DeviceID == "" })
		available()
	})
}

func TestMicroversionsChangeWhatNovaTakes(t *testing.T) {
	onBoth(t, func(_ *testing.T, p *project) {
		group := cloud.Fields{"server_group": cloud.Fields{"name": "g", "policies": []string{"soft-affinity"}}}
		p.equal("a soft policy at 2.1", p.status(http.MethodPost, "compute", "os-server-groups", group, ""), http.StatusBadRequest)
		p.equal("policies at 2.64", p.status(http.MethodPost, "compute", "os-server-groups", group, "2.64"), http.StatusBadRequest)
		p.equal("a list at 2.94", p.status(http.MethodGet, "compute", "os-server-groups", nil, "2.94"), http.StatusNotAcceptable)
	})
}

func TestWhatIsNotThereIsNotFound(t *testing.T) {
	onBoth(t, func(t *testing.T, p *project) {
		const id = "00000000-0000-4000-8000-00000000dead"
		absent := func(what string, found bool, err error) {
			p.ok(err)
			p.equal("found "+what, found, false)
		}
		_, found, err := cloud.Images.Get(t.Context(), p.Account, id)
		absent("an image", found, err)
		_, found, err = cloud.KeyPairs.Get(t.Context(), p.Account, "no such key?")
		absent("a key pair", found, err)
		_, found, err = cloud.Flavors.Get(t.Context(), p.Account, id)
		absent("a flavor", found, err)
	})
}
