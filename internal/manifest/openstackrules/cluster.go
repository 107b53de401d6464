package openstackrules

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

const highestPort = 65535

var (
	apiServerPath = specPath.Child("apiServer")
	balancerPath  = apiServerPath.Child("managedLoadBalancer")
)

func checkCluster(cluster, old *infrav1.OpenStackCluster, found *rules.Findings) {
	spec := &cluster.Spec
	checkIdentity(specPath.Child("identityRef"), &spec.IdentityRef, found)
	checkTags(specPath.Child("tags"), spec.Tags, found)
	checkNetworks(spec, found)
	checkExternalNetwork(spec, found)
	checkEndpoint(spec, found)
	checkGroups(spec.ManagedSecurityGroups, found)
	if bastion, path := spec.Bastion, specPath.Child("bastion"); bastion != nil && ptr.Deref(bastion.Enabled, true) {
		checkAddress(path.Child("floatingIP"), bastion.FloatingIP, found)
		if bastion.FloatingIP != "" && bastion.FloatingIP == spec.APIServer.FloatingIP {
			found.Refuse(path.Child("floatingIP"), "is also the API server's; give the bastion another")
		}
		if bastion.Spec == nil {
			found.Refuse(path.Child("spec"), "is required; give the bastion a flavor and an image, or set enabled to false")
		} else {
			checkServer(path.Child("spec"), bastion.Spec, found)
			requireParts(path.Child("spec"), bastion.Spec, found)
		}
	}
	if old != nil {
		checkClusterChange(spec, old, found)
	}
}

func relateCluster(ctx context.Context, near rules.Neighbours, cluster *infrav1.OpenStackCluster) error {
	_, err := near.Need(ctx, specPath.Child("identityRef", "name"), "Secret", cluster.Spec.IdentityRef.Name, &corev1.Secret{})
	return err
}

func checkNetworks(spec *infrav1.ClusterSpec, found *rules.Findings) {
	checkReference(specPath.Child("network"), spec.Network, found)
	checkReference(specPath.Child("router"), spec.Router, found)
	checkSubnet(specPath.Child("primarySubnet"), spec.PrimarySubnet, found)
	checkEach(specPath.Child("subnets"), spec.Subnets, checkSubnet, found)

	path := specPath.Child("managedSubnets")
	checkEach(path, spec.ManagedSubnets, checkManagedSubnet, found)
	switch lent := spec.Network != nil || len(spec.Subnets) > 0; {
	case len(spec.ManagedSubnets) > 1:
		found.Refuse(path.Index(1), "a cluster has one managed subnet; remove the others")
	case len(spec.ManagedSubnets) == 1 && (lent || spec.PrimarySubnet != nil):
		found.Refuse(path, "makes a new network, so it cannot go with network, subnets or primarySubnet; keep one or the other")
	case len(spec.ManagedSubnets) == 0 && !lent:
		found.Refuse(path, "the cluster has no network; add a subnet here, such as [{cidr: 10.6.0.0/24}], or name an existing one in spec.network")
	case lent && spec.ManagedNetwork != infrav1.ManagedNetwork{}:
		found.Refuse(specPath.Child("managedNetwork"), "an existing network is never changed; remove the MTU and port security settings")
	}
	if mtu := spec.ManagedNetwork.MTU; mtu != nil && *mtu < 68 {
		found.Refuse(specPath.Child("managedNetwork", "mtu"), "%d is too small; write 68 or more, or leave it to the cloud", *mtu)
	}
}

func checkManagedSubnet(path *field.Path, subnet *infrav1.ManagedSubnet, found *rules.Findings) {
	for i, server := range subnet.DNSNameservers {
		if _, err := netip.ParseAddr(server); err != nil || slices.Index(subnet.DNSNameservers, server) < i {
			found.Refuse(path.Child("dnsNameservers").Index(i), "%q is not an address, or is repeated; list each name server's address once", server)
		}
	}
	prefix, _ := netip.ParsePrefix(subnet.CIDR)
	switch {
	case !prefix.Addr().Is4() || prefix.Bits() < 1 || prefix.Bits() > 29:
		found.Refuse(path.Child("cidr"), "%q is not an IPv4 range with room for a cluster; write it like 10.6.0.0/24", subnet.CIDR)
		return
	case prefix != prefix.Masked():
		found.Refuse(path.Child("cidr"), "%s does not start its range; write %s", prefix, prefix.Masked())
	}
	for i, pool := range subnet.AllocationPools {
		start, _ := netip.ParseAddr(pool.Start)
		end, _ := netip.ParseAddr(pool.End)
		if !prefix.Contains(start) || !prefix.Contains(end) || end.Less(start) {
			found.Refuse(path.Child("allocationPools").Index(i), "%q to %q is not a run of addresses in %s; correct start and end", pool.Start, pool.End, prefix)
		}
	}
}

func checkExternalNetwork(spec *infrav1.ClusterSpec, found *rules.Findings) {
	checkReference(specPath.Child("externalNetwork"), spec.ExternalNetwork, found)
	addressesPath := specPath.Child("managedRouter", "externalIPs")
	for i, address := range spec.ManagedRouter.ExternalIPs {
		checkAddress(addressesPath.Index(i).Child("fixedIP"), address.FixedIP, found)
		checkSubnet(addressesPath.Index(i).Child("subnet"), &address.Subnet, found)
	}
	enabled := ptr.Deref(spec.EnableExternalNetwork, true)
	if len(spec.ManagedRouter.ExternalIPs) > 0 && (!enabled || spec.Router != nil || len(spec.ManagedSubnets) == 0) {
		found.Refuse(addressesPath, "no router is made for this cluster; remove it")
	}
	if enabled {
		return
	}
	const advice = "needs the external network, which is turned off; remove it, or turn that on"
	if spec.ExternalNetwork != nil {
		found.Warn(specPath.Child("externalNetwork"), "has no effect: the external network is turned off")
	}
	if ptr.Deref(spec.APIServer.EnableFloatingIP, false) {
		found.Refuse(apiServerPath.Child("enableFloatingIP"), advice)
	}
	if spec.Bastion != nil && spec.Bastion.FloatingIP != "" {
		found.Refuse(specPath.Child("bastion", "floatingIP"), advice)
	}
}

func balancerOf(spec *infrav1.ClusterSpec) *infrav1.LoadBalancer {
	if balancer := spec.APIServer.ManagedLoadBalancer; balancer != nil && ptr.Deref(balancer.Enabled, true) {
		return balancer
	}
	return nil
}

func usesFloatingIP(spec *infrav1.ClusterSpec) bool {
	return ptr.Deref(spec.APIServer.EnableFloatingIP, ptr.Deref(spec.EnableExternalNetwork, true))
}

func apiPort(spec *infrav1.ClusterSpec) int32 {
	return cmp.Or(spec.ControlPlaneEndpoint.Port, ptr.Deref(spec.APIServer.Port, 0), 6443)
}

func checkEndpoint(spec *infrav1.ClusterSpec, found *rules.Findings) {
	server, balancer := spec.APIServer, balancerOf(spec)
	checkAddress(apiServerPath.Child("fixedIP"), server.FixedIP, found)
	checkAddress(apiServerPath.Child("floatingIP"), server.FloatingIP, found)
	switch port := ptr.Deref(server.Port, 0); {
	case port < 0 || port > highestPort:
		found.Refuse(apiServerPath.Child("port"), "%d is not a port; choose one from 1 to %d", port, highestPort)
	case port != 0 && port != apiPort(spec):
		found.Refuse(apiServerPath.Child("port"), "differs from spec.controlPlaneEndpoint.port, which is %d; make them the same", apiPort(spec))
	}
	switch floating := usesFloatingIP(spec); {
	case !floating && server.FloatingIP != "":
		found.Refuse(apiServerPath.Child("floatingIP"), "the API server's floating IP is turned off; remove this, or turn it on")
	case !floating && balancer == nil && server.FixedIP == "" && spec.ControlPlaneEndpoint.Host == "":
		found.Refuse(apiServerPath.Child("fixedIP"), "the API has no address; set this or spec.controlPlaneEndpoint, or turn on the load balancer or the floating IP")
	case floating && balancer == nil && server.FixedIP != "":
		found.Warn(apiServerPath.Child("fixedIP"), "has no effect: the endpoint is a floating IP; turn that off to use this address")
	}
	if balancer != nil {
		checkBalancer(balancer, apiPort(spec), found)
	} else if off := server.ManagedLoadBalancer; off != nil && len(off.AllowedCIDRs)+len(off.AdditionalPorts) > 0 {
		found.Warn(balancerPath, "is turned off, so its allowedCIDRs and additionalPorts have no effect")
	}
}

func checkBalancer(balancer *infrav1.LoadBalancer, apiPort int32, found *rules.Findings) {
	for i, port := range balancer.AdditionalPorts {
		switch path := balancerPath.Child("additionalPorts").Index(i); {
		case port < 1 || port > highestPort:
			found.Refuse(path, "%d is not a port; choose one from 1 to %d", port, highestPort)
		case port == apiPort:
			found.Refuse(path, "%d is the API port, which has a listener already; remove it", port)
		case slices.Index(balancer.AdditionalPorts, port) < i:
			found.Refuse(path, "%d is repeated; list each port once", port)
		}
	}
	for i, allowed := range balancer.AllowedCIDRs {
		checkRange(balancerPath.Child("allowedCIDRs").Index(i), allowed, false, found)
	}
	checkReference(balancerPath.Child("network"), balancer.Network, found)
	checkEach(balancerPath.Child("subnets"), balancer.Subnets, checkSubnet, found)
	if len(balancer.Subnets) > 1 {
		found.Refuse(balancerPath.Child("subnets").Index(1), "a load balancer has one address; keep one subnet")
	}
	if delay, timeout := cmp.Or(balancer.Monitor.Delay, 10), cmp.Or(balancer.Monitor.Timeout, 5); timeout > delay {
		found.Refuse(balancerPath.Child("monitor"), "the timeout of %d s is longer than the delay of %d s; shorten the one, or lengthen the other", timeout, delay)
	}
}

// checkClusterChange fixes each setting only once it has been used, so that a mistake can be mended until then.
func checkClusterChange(spec *infrav1.ClusterSpec, old *infrav1.OpenStackCluster, found *rules.Findings) {
	was, status := &old.Spec, &old.Status
	fixed := func(used bool, path *field.Path, value, before any) {
		if used {
			found.Fixed(path, value, before, "the cluster is built on it; set it back, or make a new cluster")
		}
	}
	cidrs := func(subnets []infrav1.ManagedSubnet) (all []string) {
		for _, subnet := range subnets {
			all = append(all, subnet.CIDR)
		}
		return all
	}
	network, router, external := status.Network.ID != "", status.Router.ID != "", status.ExternalNetwork.ID != ""
	fixed(network, specPath.Child("identityRef", "region"), spec.IdentityRef.Region, was.IdentityRef.Region)
	fixed(network, specPath.Child("network"), spec.Network, was.Network)
	fixed(network, specPath.Child("subnets"), spec.Subnets, was.Subnets)
	fixed(network, specPath.Child("primarySubnet"), spec.PrimarySubnet, was.PrimarySubnet)
	fixed(network, specPath.Child("managedNetwork"), spec.ManagedNetwork, was.ManagedNetwork)
	fixed(len(status.Network.Subnets) > 0, specPath.Child("managedSubnets"), cidrs(spec.ManagedSubnets), cidrs(was.ManagedSubnets))
	fixed(router && (was.Router != nil || len(was.ManagedSubnets) > 0), specPath.Child("router"), spec.Router, was.Router)
	fixed(router, specPath.Child("managedRouter"), spec.ManagedRouter, was.ManagedRouter)
	fixed(external, specPath.Child("enableExternalNetwork"), ptr.Deref(spec.EnableExternalNetwork, true), ptr.Deref(was.EnableExternalNetwork, true))
	if spec.ExternalNetwork == nil || spec.ExternalNetwork.ID != status.ExternalNetwork.ID {
		fixed(external, specPath.Child("externalNetwork"), spec.ExternalNetwork, was.ExternalNetwork)
	}
	if was.ManagedSecurityGroups != nil && status.WorkerSecurityGroup.ID != "" && spec.ManagedSecurityGroups == nil {
		found.Refuse(specPath.Child("managedSecurityGroups"), "cannot be removed, since machines depend on the groups; write {} to drop the extra rules")
	}

	balancer := status.APIServerManagedLoadBalancer.ID != ""
	endpoint := old.Provisioned() || status.APIServerManagedLoadBalancer.IP != ""
	fixed(endpoint && was.ControlPlaneEndpoint.Host != "", specPath.Child("controlPlaneEndpoint"), spec.ControlPlaneEndpoint, was.ControlPlaneEndpoint)
	fixed(endpoint, apiServerPath.Child("enableFloatingIP"), usesFloatingIP(spec), usesFloatingIP(was))
	fixed(endpoint && spec.APIServer.FloatingIP != was.ControlPlaneEndpoint.Host, apiServerPath.Child("floatingIP"), spec.APIServer.FloatingIP, was.APIServer.FloatingIP)
	fixed(endpoint || balancer, apiServerPath.Child("fixedIP"), spec.APIServer.FixedIP, was.APIServer.FixedIP)
	is, before := balancerOf(spec), balancerOf(was)
	fixed(endpoint || balancer, balancerPath.Child("enabled"), is != nil, before != nil)
	if is != nil && before != nil {
		fixed(balancer, balancerPath.Child("provider"), is.Provider, before.Provider)
		fixed(balancer, balancerPath.Child("flavor"), is.Flavor, before.Flavor)
		fixed(balancer, balancerPath.Child("availabilityZone"), is.AvailabilityZone, before.AvailabilityZone)
		fixed(balancer, balancerPath.Child("network"), is.Network, before.Network)
		fixed(balancer, balancerPath.Child("subnets"), is.Subnets, before.Subnets)
	}
}
