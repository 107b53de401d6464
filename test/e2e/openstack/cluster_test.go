package openstack_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
)

func extraPorts(r *rig, ports string) string {
	text, err := os.ReadFile("../../scenario/testdata/openstack-extra-ports.yaml")
	r.ok(err)
	return strings.Replace(string(text), "[8132, 9345]", ports, 1)
}

// checkPorts insists that each port, and no other, has a listener, pool, monitor, member and one TCP rule.
func checkPorts(r *rig, ports ...int32) {
	r.t.Helper()
	address := named(r, cloud.Ports, "first-0").FixedIPs[0].Address
	var open []string
	for _, port := range ports {
		name := fmt.Sprint("k8s-clusterapi-cluster-default-lab-kubeapi-", port)
		listener, pool := named(r, cloud.Listeners, name), named(r, cloud.Pools, name)
		r.equal("port and pool of "+name, []any{listener.Port, listener.PoolID}, []any{port, pool.ID})
		r.equal("monitor of "+name, pool.MonitorID, named(r, cloud.Monitors, name).ID)
		members := list(r, cloud.Members(pool.ID))
		r.equal("members of "+name, len(members) == 1 && members[0].Address == address && members[0].Port == port, true)
		open = append(open, fmt.Sprintf("IPv4 tcp %d from anywhere", port))
	}
	r.equal("listeners, pools and monitors", []int{len(list(r, cloud.Listeners)), len(list(r, cloud.Pools)), len(list(r, cloud.Monitors))}, slices.Repeat([]int{len(ports)}, 3))
	var rules []string
	for _, rule := range named(r, cloud.SecurityGroups, "k8s-cluster-default-lab-secgroup-controlplane").Rules {
		if rule.Direction == "ingress" && rule.RemoteGroup == "" {
			rules = append(rules, rule.Meaning())
		}
	}
	r.equal("open rules of the control plane", slices.Sorted(slices.Values(rules)), slices.Sorted(slices.Values(open)))
}

func TestExtraPortsAndThreeServersSurviveKillsAndLeaveNothing(t *testing.T) {
	r := newRig(t)
	manifest := func(entry, ports string) string {
		return r.write(entry, extraPorts(r, ports),
			machine("first", controlPlane, "configDrive: true, serverMetadata: [{key: team, value: lab}]"),
			machine("second", "", "rootVolume: {sizeGiB: 1}"),
			machine("third", "", "tags: [edge]"))
	}
	path := manifest("rig", "[8132, 9345]")
	apply := []string{"apply", "--yes", "--timeout", "20m", "-f", path}
	r.during(apply, "the first network", func() bool { return len(list(r, cloud.Networks)) > 0 })
	r.during(apply, "the load balancer", func() bool { return len(list(r, cloud.LoadBalancers)) > 0 })
	r.during(apply, "the first volume", func() bool { return len(list(r, cloud.Volumes)) > 0 })
	r.during(apply, "the third server", func() bool { return len(list(r, cloud.Servers)) > 2 })
	r.apply(path)

	r.equal("networks, subnets, routers, floating IPs, load balancers, volumes and servers", []int{
		len(list(r, cloud.Networks)), len(list(r, cloud.Subnets)), len(list(r, cloud.Routers)), len(list(r, cloud.FloatingIPs)),
		len(list(r, cloud.LoadBalancers)), len(list(r, cloud.Volumes)), len(list(r, cloud.Servers)),
	}, []int{1, 1, 1, 1, 1, 1, 3})
	r.equal("groups, with the default one", len(list(r, cloud.SecurityGroups)), 3)
	for _, name := range []string{"first", "second", "third"} {
		server := named(r, cloud.Servers, name)
		r.equal("state and port of "+name, []string{server.Status, named(r, cloud.Ports, name+"-0").DeviceID}, []string{"ACTIVE", server.ID})
	}
	r.equal("the root volume", named(r, cloud.Volumes, "second-root").Status, "in-use")
	r.equal("metadata", named(r, cloud.Servers, "first").Metadata["team"], "lab")
	r.equal("port of the floating IP", list(r, cloud.FloatingIPs)[0].PortID, list(r, cloud.LoadBalancers)[0].PortID)
	checkPorts(r, 6443, 8132, 9345)

	r.apply(manifest("rig", "[8132, 9345, 443]"))
	checkPorts(r, 6443, 8132, 9345, 443)
	r.apply(manifest("rig-appcred", "[9345]"))
	checkPorts(r, 6443, 9345)
	r.apply(manifest("rig-appcred", "[]"))
	checkPorts(r, 6443)

	r.during([]string{"delete", "--yes", "-f", path}, "the last server's end", func() bool { return len(list(r, cloud.Servers)) == 0 })
	r.run("delete", "cluster", "lab", "--yes", "--timeout", "20m")
}

func cluster(settings string) string {
	return `apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: lab}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackCluster, name: lab}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackCluster
metadata: {name: lab}
spec: {identityRef: {name: cloud, cloudName: demo}, ` + settings + "}"
}

func lend[T cloud.Resource](r *rig, kind cloud.Kind[T], fields cloud.Fields) T {
	item, err := kind.Create(r.t.Context(), r.user, fields)
	r.ok(err)
	r.t.Cleanup(func() {
		_, found, err := kind.Get(context.Background(), r.user, item.Common().ID)
		r.equal("the lent "+kind.Noun+" remains", found, true)
		r.ok(errors.Join(err, kind.Delete(context.Background(), r.user, item.Common().ID)))
	})
	return item
}

func TestSettingsChangeInPlaceOnALentNetwork(t *testing.T) {
	r := newRig(t)
	external, err := cloud.Networks.List(t.Context(), r.user, cloud.Query{"name": {"public"}})
	r.ok(err)
	network := lend(r, cloud.Networks, cloud.Fields{"name": "lent"})
	subnet := lend(r, cloud.Subnets, cloud.Fields{"network_id": network.ID, "cidr": "10.7.0.0/24", "ip_version": 4})
	router := lend(r, cloud.Routers, cloud.Fields{"external_gateway_info": cloud.Gateway{NetworkID: external[0].ID}})
	r.ok(r.user.AttachSubnet(t.Context(), router.ID, subnet.ID))
	t.Cleanup(func() { r.ok(r.user.DetachSubnet(context.Background(), router.ID, subnet.ID)) })
	address := lend(r, cloud.FloatingIPs, cloud.Fields{"floating_network_id": external[0].ID})
	group := lend(r, cloud.SecurityGroups, cloud.Fields{"name": "extra"})

	manifest := func(balancer, rest, server string) string {
		return r.write("rig", cluster(`network: {filter: {name: lent}}, externalNetwork: {filter: {name: public}},
  managedSecurityGroups: {clusterNodesSecurityGroupRules: [
    {name: ipip, direction: ingress, protocol: "4", remoteManagedGroups: [worker, bastion]},
    {name: ping, direction: ingress, protocol: icmp, portRangeMin: 8, remoteIPPrefix: 192.0.2.7},
    {name: wide, direction: ingress, protocol: udp, portRangeMin: 1, portRangeMax: 65535, remoteIPPrefix: 10.0.0.0/8}]},
  apiServer: {floatingIP: `+address.Address+`, managedLoadBalancer: {`+balancer+`}}, `+rest),
			machine("first", controlPlane, `ports: [{description: mine, nameSuffix: main, allowedAddressPairs: [{ipAddress: 10.7.0.250}]}, {disablePortSecurity: true}],
  additionalBlockDevices: [{name: etcd, sizeGiB: 1, storage: {type: Volume, volume: {availabilityZone: {from: Machine}}}}], `+server))
	}
	r.apply(manifest("allowedCIDRs: [192.0.2.0/24]", "tags: [one], bastion: {spec: {flavor: {filter: {name: small}}, image: {filter: {tags: [node-image]}}}}", "securityGroups: [{filter: {name: extra}}]"))
	bastion := named(r, cloud.Ports, "default-lab-bastion-0")
	allowed := []string{"192.0.2.0/24", "10.7.0.0/24", list(r, cloud.Routers)[0].Gateway.FixedIPs[0].Address + "/32"}
	for _, ip := range list(r, cloud.FloatingIPs) {
		if ip.PortID == bastion.ID {
			allowed = append(allowed, ip.Address+"/32")
		}
	}
	r.equal("allowed ranges", slices.Sorted(slices.Values(list(r, cloud.Listeners)[0].AllowedCIDRs)), slices.Sorted(slices.Values(allowed)))
	r.equal("ranges, with the bastion's", len(allowed), 4)
	port, server := named(r, cloud.Ports, "first-main"), named(r, cloud.Servers, "first")
	r.equal("the port", []any{port.Description, slices.Contains(port.SecurityGroups, group.ID), len(port.SecurityGroups)}, []any{"mine", true, 2})
	r.equal("the extra volume", named(r, cloud.Volumes, "first-etcd").Status, "in-use")

	r.apply(manifest("allowedCIDRs: [], monitor: {delay: 20}", "tags: [two], bastion: {enabled: false}", "securityGroups: [], tags: [three]"))
	r.equal("servers", describe(r, cloud.Servers), []string{"server first " + server.ID})
	r.equal("tags", slices.Sorted(slices.Values(named(r, cloud.Servers, "first").Tags)), []string{"three", "two"})
	r.equal("groups of the port", len(named(r, cloud.Ports, "first-main").SecurityGroups), 1)
	r.equal("allowed ranges, delay and floating IPs", []int{len(list(r, cloud.Listeners)[0].AllowedCIDRs), int(list(r, cloud.Monitors)[0].Delay), len(list(r, cloud.FloatingIPs))}, []int{0, 20, 1})

	r.run("delete", "cluster", "lab", "--yes", "--timeout", "20m")
}

// The rig has one host, so the second server of a hard anti-affinity group finds none.
func TestSchedulingFaultsShowOnTheClusterAndRetriesAddNothing(t *testing.T) {
	r := newRig(t)
	lend(r, cloud.ServerGroups, cloud.Fields{"name": "apart", "policies": []string{"anti-affinity"}})
	const apart = "serverGroup: {filter: {name: apart}}"
	base := []string{cluster("managedSubnets: [{cidr: 10.8.0.0/24, dnsNameservers: [192.0.2.53]}]"), machine("first", controlPlane, apart)}
	r.apply(r.write("rig", base...))
	r.equal("port of the floating IP", list(r, cloud.FloatingIPs)[0].PortID, named(r, cloud.Ports, "first-0").ID)

	output, err := r.try("apply", "--yes", "--timeout", "3m", "-f", r.write("rig", append(base, machine("second", "", apart+", rootVolume: {sizeGiB: 1}"))...))
	r.equal("apply fails with Nova's words", err != nil && strings.Contains(output, "No valid host"), true)
	r.equal("describe has Nova's words", strings.Contains(r.run("describe", "cluster", "lab"), "No valid host"), true)

	port, volume, failed := named(r, cloud.Ports, "second-0"), named(r, cloud.Volumes, "second-root"), map[string]bool{}
	r.during([]string{"serve"}, "the second failed try", func() bool {
		for _, server := range list(r, cloud.Servers) {
			if server.Status == "ERROR" {
				failed[server.ID] = true
			}
		}
		return len(failed) > 1
	})
	r.equal("port and volume", []string{named(r, cloud.Ports, "second-0").ID, named(r, cloud.Volumes, "second-root").ID}, []string{port.ID, volume.ID})

	r.run("delete", "cluster", "lab", "--yes", "--timeout", "20m")
}
