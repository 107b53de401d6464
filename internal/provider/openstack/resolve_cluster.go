package openstack

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
)

// surroundings is what a cluster uses but does not own. Whatever it has no use for is empty.
type surroundings struct {
	external        cloud.Network
	routerAddresses []cloud.FixedIP
	network         cloud.Network
	// subnets starts with the primary one.
	subnets []cloud.Subnet
	// routers holds the one that the spec names, or those found on a lent network.
	routers         []cloud.Router
	balancerNetwork cloud.Network
	balancerSubnets []cloud.Subnet
	balancerFlavor  string
	zones           []string
	bastion         serverParts
}

// pinned prefers the id that a filter first led to, so that a namesake made later changes nothing.
func pinned(ref *infrav1.Reference, id string) *infrav1.Reference {
	if id != "" {
		return &infrav1.Reference{ID: id}
	}
	return ref
}

func (r *resolver) surroundings(ctx context.Context, infra *infrav1.OpenStackCluster, seen *observer) surroundings {
	spec, status := &infra.Spec, &infra.Status
	around := surroundings{zones: r.zones(ctx)}
	if wantsExternalNetwork(spec) {
		id := status.ExternalNetwork.ID
		if own := held(seen.holder, routerKey, seen.routers); id == "" && len(own) > 0 {
			id = own[0].Gateway.NetworkID
		}
		around.external = r.externalNetwork(ctx, pinned(spec.ExternalNetwork, id), wantsFloatingIP(spec))
	}
	if !managesNetwork(spec) {
		around.network, around.subnets = r.lentNetwork(ctx, specPath, spec.Network, spec.Subnets, status.Network)
		if len(status.Network.Subnets) == 0 {
			around.subnets = r.primaryFirst(ctx, spec.PrimarySubnet, around.subnets)
		}
	}
	if spec.Router != nil {
		around.routers = []cloud.Router{byReference(ctx, r, cloud.Routers, specPath.Child("router"), *pinned(spec.Router, status.Router.ID))}
	} else if around.network.ID != "" {
		around.routers = r.routersOn(ctx, around.network.ID)
	}
	for i, address := range spec.ManagedRouter.ExternalIPs {
		// Only an administrator sees an external network's subnets, so an id is taken on trust.
		id := address.Subnet.ID
		if id == "" {
			id = r.subnet(ctx, specPath.Child("managedRouter", "externalIPs").Index(i).Child("subnet"), address.Subnet, around.external.ID).ID
		}
		around.routerAddresses = append(around.routerAddresses, cloud.FixedIP{SubnetID: id, Address: address.FixedIP})
	}
	if hasBalancer(spec) {
		r.balancerParts(ctx, infra, len(held(seen.holder, balancerKey, seen.balancers)) > 0, &around)
	}
	if !infra.Provisioned() {
		for i, zone := range spec.ControlPlaneAvailabilityZones {
			r.checkZone(specPath.Child("controlPlaneAvailabilityZones").Index(i), zone, around.zones)
		}
	}
	return around
}

func (r *resolver) checkZone(path *field.Path, zone string, zones []string) {
	// What follows a colon names a host, which only Nova can check.
	if name, _, _ := strings.Cut(zone, ":"); name != "" && !slices.Contains(zones, name) {
		r.refuse(path, "the cloud has no availability zone %q; choose from %q", name, zones)
	}
}

func (r *resolver) externalNetwork(ctx context.Context, ref *infrav1.Reference, needed bool) cloud.Network {
	path := specPath.Child("externalNetwork")
	if ref != nil {
		network := byReference(ctx, r, cloud.Networks, path, *ref, "router:external", "true")
		if network.ID != "" && !network.External {
			r.refuse(path, "network %s is not external; name one that is", label(network.Meta))
		}
		return network
	}
	switch found := search(ctx, r, cloud.Networks, cloud.Query{"router:external": {"true"}}); {
	case len(found) == 1:
		return found[0]
	case len(found) > 1:
		r.refuse(path, "the cloud has %d external networks: %s; name one here", len(found), sample(found))
	case needed:
		r.refuse(path, "the cloud has no external network for a floating IP; turn off the API server's floating IP")
	}
	return cloud.Network{}
}

// lentNetwork resolves a network and its subnets, of which either implies the other.
func (r *resolver) lentNetwork(ctx context.Context, path *field.Path, ref *infrav1.Reference, refs []infrav1.SubnetReference, last infrav1.NetworkStatus) (cloud.Network, []cloud.Subnet) {
	if len(last.Subnets) > 0 {
		refs = each(last.Subnets, func(subnet infrav1.SubnetStatus) infrav1.SubnetReference {
			return infrav1.SubnetReference{ID: subnet.ID}
		})
	}
	var network cloud.Network
	if ref = pinned(ref, last.ID); ref != nil {
		if network = byReference(ctx, r, cloud.Networks, path.Child("network"), *ref); network.ID == "" {
			return network, nil
		}
	}
	var subnets []cloud.Subnet
	for i, subnetRef := range refs {
		subnet := r.subnet(ctx, path.Child("subnets").Index(i), subnetRef, network.ID)
		if subnet.IPVersion == 6 {
			r.refuse(path.Child("subnets").Index(i), "subnet %s is IPv6, which is not supported yet; name an IPv4 subnet", label(subnet.Meta))
		}
		if subnets = append(subnets, subnet); network.ID == "" && subnet.ID != "" {
			network = byID(ctx, r, cloud.Networks, path.Child("subnets").Index(i), subnet.NetworkID)
		}
	}
	if len(refs) == 0 {
		if network.ID != "" {
			subnets = search(ctx, r, cloud.Subnets, cloud.Query{"network_id": {network.ID}, "ip_version": {"4"}})
			slices.SortStableFunc(subnets, func(a, b cloud.Subnet) int { return cmp.Compare(a.CreatedAt, b.CreatedAt) })
		}
		if len(subnets) == 0 {
			r.refuse(path.Child("network"), "there is no IPv4 subnet to use; name a network that has one")
		}
	}
	return network, subnets
}

func (r *resolver) primaryFirst(ctx context.Context, ref *infrav1.SubnetReference, subnets []cloud.Subnet) []cloud.Subnet {
	if ref == nil || len(subnets) == 0 {
		return subnets
	}
	primary := r.subnet(ctx, specPath.Child("primarySubnet"), *ref, subnets[0].NetworkID)
	others := where(subnets, func(subnet cloud.Subnet) bool { return subnet.ID != primary.ID })
	if primary.ID != "" && len(others) == len(subnets) {
		r.refuse(specPath.Child("primarySubnet"), "subnet %s is not among the cluster's; add it to spec.subnets", label(primary.Meta))
	}
	return append([]cloud.Subnet{primary}, others...)
}

// routersOn finds the routers through which a lent network's servers reach a floating IP.
func (r *resolver) routersOn(ctx context.Context, networkID string) []cloud.Router {
	interfaces := where(search(ctx, r, cloud.Ports, cloud.Query{"network_id": {networkID}}), cloud.Port.IsRouterInterface)
	var routers []cloud.Router
	for _, id := range distinct(each(interfaces, func(port cloud.Port) string { return port.DeviceID })) {
		if router, visible := fetch(ctx, r, cloud.Routers, id); visible {
			routers = append(routers, router)
		}
	}
	return routers
}

func (r *resolver) balancerParts(ctx context.Context, infra *infrav1.OpenStackCluster, exists bool, around *surroundings) {
	want, path := infra.Spec.APIServer.ManagedLoadBalancer, specPath.Child("apiServer", "managedLoadBalancer")
	if !r.account.Has(cloud.Octavia) {
		r.refuse(path, "the cloud has no Octavia in this region; turn off the load balancer")
		return
	}
	if want.Network != nil || len(want.Subnets) > 0 {
		last := infra.Status.APIServerManagedLoadBalancer.LoadBalancerNetwork
		around.balancerNetwork, around.balancerSubnets = r.lentNetwork(ctx, path, want.Network, want.Subnets, last)
	}
	if want.Flavor != "" && !exists {
		matches := named(search(ctx, r, cloud.BalancerFlavors, nil), want.Flavor)
		around.balancerFlavor = only(r, cloud.BalancerFlavors, path.Child("flavor"), want.Flavor, matches).ID
	}
}
