package openstacksim

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
)

// Stock adds whatever the objects name and the cloud lacks: regions, zones, flavors, images, key pairs,
// networks and so on. A second call with the same objects changes nothing.
func (c *Cloud) Stock(objects ...client.Object) {
	grew := false
	c.read(func() {
		extent := func() string { return fmt.Sprint(c.state.Serial, c.state.Zones, c.state.Regions) }
		if before := extent(); !c.faults.stockClosed {
			c.stockAll(objects)
			grew = extent() != before
		}
	})
	if grew {
		c.write(func() {})
	}
}

func (c *Cloud) stockAll(objects []client.Object) {
	for _, obj := range objects {
		if cluster, ok := obj.(*infrav1.OpenStackCluster); ok {
			c.stockCluster(&cluster.Spec)
		}
	}
	// Machines come second, since their ports may name a cluster's network.
	for _, obj := range objects {
		switch obj := obj.(type) {
		case *corev1.Secret:
			c.stockRegions(cmp.Or(obj.StringData["clouds.yaml"], string(obj.Data["clouds.yaml"])))
		case *infrav1.OpenStackMachine:
			c.stockServer(&obj.Spec)
		case *infrav1.OpenStackMachineTemplate:
			c.stockServer(&obj.Spec.Template.Spec)
		case *clusterv1.Machine:
			c.stockZones(obj.Spec.InfrastructureRef, obj.Spec.FailureDomain)
		case *clusterv1.MachineSet:
			c.stockZones(obj.Spec.Template.Spec.InfrastructureRef, obj.Spec.Template.Spec.FailureDomain)
		case *clusterv1.MachineDeployment:
			c.stockZones(obj.Spec.Template.Spec.InfrastructureRef, obj.Spec.Template.Spec.FailureDomain)
		}
	}
}

func (c *Cloud) stockRegions(cloudsYAML string) {
	var file struct {
		Clouds map[string]struct {
			Region string `json:"region_name"`
		} `json:"clouds"`
	}
	// The provider reports a file that cannot be read.
	_ = yaml.Unmarshal([]byte(cloudsYAML), &file)
	for _, entry := range file.Clouds {
		if _, known := c.state.Regions[entry.Region]; !known && entry.Region != "" {
			c.state.Regions[entry.Region] = false
		}
	}
}

func (c *Cloud) stockZones(machine clusterv1.ContractVersionedObjectReference, zones ...string) {
	for _, zone := range zones {
		zone, _, _ = strings.Cut(zone, ":")
		if (machine.Kind == "" || strings.HasPrefix(machine.Kind, "OpenStack")) && zone != "" && !slices.Contains(c.state.Zones, zone) {
			c.state.Zones = append(c.state.Zones, zone)
		}
	}
}

// stock returns the first item that has the wanted fields, after adding one with those and the defaults if there is none.
func (c *Cloud) stock(kind string, want, defaults Item) Item {
	want = want.copied()
	maps.DeleteFunc(want, func(_ string, value any) bool { return value == nil || value == "" })
	for _, item := range c.all(kind) {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(want)), func(name string) bool {
			return !matches(collection{}, item, name, []string{cmp.Or(strings.Join(want.Texts(name), ","), want.Text(name))})
		}) {
			return item
		}
	}
	defaults["_stocked"] = true
	return c.add(kind, want.withDefaults(defaults))
}

func wantedBy(id string, filter infrav1.Filter) Item {
	return Item{"id": id, "name": filter.Name, "description": filter.Description, "tags": slices.Concat(filter.Tags, filter.TagsAny)}
}

func (c *Cloud) stockCluster(spec *infrav1.ClusterSpec) {
	none := clusterv1.ContractVersionedObjectReference{}
	c.stockZones(none, spec.ControlPlaneAvailabilityZones...)
	if region := spec.IdentityRef.Region; region != "" {
		c.state.Regions[region] = true
	}
	ref := ptr.Deref(spec.ExternalNetwork, infrav1.Reference{})
	want := wantedBy(ref.ID, ref.Filter)
	want["router:external"] = true
	external := c.stock("networks", want, Item{"name": "public", "project_id": otherProject})

	router := func() Item {
		ref := ptr.Deref(spec.Router, infrav1.Reference{Filter: infrav1.Filter{Name: "sandbox-" + external.ID()}})
		router := c.stock("routers", wantedBy(ref.ID, ref.Filter), Item{"external_gateway_info": Item{"network_id": external.ID()}})
		c.connectGateway(router)
		return router
	}
	if spec.Router != nil {
		router()
	}
	subnets := c.stockNetwork(spec.Network, spec.Subnets)
	if spec.PrimarySubnet != nil && len(subnets) > 0 {
		subnets = append(subnets, c.stockNetwork(&infrav1.Reference{ID: subnets[0].Text("network_id")}, []infrav1.SubnetReference{*spec.PrimarySubnet})...)
	}
	if balancer := spec.APIServer.ManagedLoadBalancer; balancer != nil {
		subnets = append(subnets, c.stockNetwork(balancer.Network, balancer.Subnets)...)
		if balancer.Flavor != "" {
			c.stock("balancer-flavors", Item{"name": balancer.Flavor}, Item{})
		}
	}
	for _, subnet := range subnets {
		if subnet["_stocked"] == true {
			c.stock("ports", Item{"device_owner": routerInterface, "name": "to-" + subnet.ID()}, Item{
				"network_id": subnet["network_id"], "device_id": router().ID(), "fixed_ips": []Item{{"subnet_id": subnet.ID(), "ip_address": subnet["gateway_ip"]}},
			})
		}
	}
	addresses := []string{spec.APIServer.FloatingIP}
	if _, err := netip.ParseAddr(spec.ControlPlaneEndpoint.Host); err == nil && ptr.Deref(spec.APIServer.EnableFloatingIP, ptr.Deref(spec.EnableExternalNetwork, true)) {
		addresses[0] = cmp.Or(addresses[0], spec.ControlPlaneEndpoint.Host)
	}
	if bastion := spec.Bastion; bastion != nil && bastion.Spec != nil {
		c.stockZones(none, bastion.AvailabilityZone)
		c.stockServer(bastion.Spec)
		addresses = append(addresses, bastion.FloatingIP)
	}
	for _, address := range addresses {
		if address != "" {
			c.stock("floatingips", Item{"floating_ip_address": address}, Item{"floating_network_id": external.ID()})
		}
	}
	if groups := spec.ManagedSecurityGroups; groups != nil {
		for _, rule := range slices.Concat(groups.ClusterNodesSecurityGroupRules, groups.ControlPlaneNodesSecurityGroupRules, groups.WorkerNodesSecurityGroupRules) {
			if rule.RemoteGroupID != "" {
				c.stockGroups([]infrav1.Reference{{ID: rule.RemoteGroupID}})
			}
		}
	}
}

// stockNetwork returns the subnets that the references lead to.
func (c *Cloud) stockNetwork(ref *infrav1.Reference, refs []infrav1.SubnetReference) (subnets []Item) {
	var networkID string
	if ref != nil {
		if strings.HasPrefix(ref.Filter.Name, "k8s-clusterapi-cluster-") {
			return nil // a cluster will make it
		}
		networkID = c.stock("networks", wantedBy(ref.ID, ref.Filter), Item{"router:external": false, "port_security_enabled": true}).ID()
		if len(refs) == 0 {
			refs = []infrav1.SubnetReference{{}}
		}
	}
	for _, ref := range refs {
		want := wantedBy(ref.ID, ref.Filter.Filter)
		want["network_id"], want["cidr"], want["gateway_ip"] = networkID, ref.Filter.CIDR, ref.Filter.GatewayIP
		subnet := c.stock("subnets", want, Item{"ip_version": 4, "cidr": fmt.Sprintf("10.%d.0.0/16", 100+len(c.all("subnets"))%150)})
		if subnet["network_id"] == nil {
			subnet["network_id"] = c.stock("networks", Item{"name": "network-of-" + subnet.ID()}, Item{"router:external": false, "port_security_enabled": true}).ID()
		}
		subnet["gateway_ip"] = cmp.Or(subnet.Text("gateway_ip"), rangeOf(subnet).Addr().Next().String())
		networkID, subnets = subnet.Text("network_id"), append(subnets, subnet)
	}
	return subnets
}

func (c *Cloud) stockGroups(refs []infrav1.Reference) {
	for _, ref := range refs {
		c.stock("security-groups", wantedBy(ref.ID, ref.Filter), Item{})
	}
}

func (c *Cloud) stockServer(spec *infrav1.MachineSpec) {
	if spec.IdentityRef != nil && spec.IdentityRef.Region != "" {
		c.state.Regions[spec.IdentityRef.Region] = true
	}
	c.stock("flavors", Item{"id": spec.Flavor.ID, "name": spec.Flavor.Filter.Name}, Item{"vcpus": 2, "ram": 4096, "disk": 20})
	if image := spec.Image; image.ImageRef == nil {
		c.stock("images", Item{"id": image.ID, "name": image.Filter.Name, "tags": image.Filter.Tags}, Item{"status": "active", "min_disk": 0})
	}
	if spec.SSHKeyName != "" {
		c.stock("os-keypairs", Item{"id": spec.SSHKeyName, "name": spec.SSHKeyName}, Item{})
	}
	if group := spec.ServerGroup; group != nil {
		c.stock("os-server-groups", Item{"id": group.ID, "name": group.Filter.Name}, Item{})
	}
	volumeTypes := []string{ptr.Deref(spec.RootVolume, infrav1.RootVolume{}).Type}
	for _, device := range spec.AdditionalBlockDevices {
		volumeTypes = append(volumeTypes, device.Storage.Volume.Type)
	}
	for _, name := range volumeTypes {
		c.stock("types", Item{"name": name}, Item{"name": "__DEFAULT__"})
	}
	c.stockGroups(spec.SecurityGroups)
	for _, port := range spec.Ports {
		var subnets []infrav1.SubnetReference
		for _, fixed := range port.FixedIPs {
			if fixed.Subnet != nil && !strings.HasPrefix(fixed.Subnet.Filter.Name, "k8s-clusterapi-cluster-") {
				subnets = append(subnets, *fixed.Subnet)
			}
		}
		c.stockNetwork(port.Network, subnets)
		c.stockGroups(port.SecurityGroups)
	}
}
