package openstack

import (
	"cmp"
	"net/netip"
	"slices"

	"k8s.io/utils/ptr"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
)

// This file says what a cluster's optional fields mean when they are absent.

func managesNetwork(spec *infrav1.ClusterSpec) bool { return len(spec.ManagedSubnets) > 0 }

func hasBalancer(spec *infrav1.ClusterSpec) bool {
	balancer := spec.APIServer.ManagedLoadBalancer
	return balancer != nil && ptr.Deref(balancer.Enabled, true)
}

func hasBastion(spec *infrav1.ClusterSpec) bool {
	return spec.Bastion != nil && spec.Bastion.Spec != nil && ptr.Deref(spec.Bastion.Enabled, true)
}

func wantsExternalNetwork(spec *infrav1.ClusterSpec) bool {
	return ptr.Deref(spec.EnableExternalNetwork, true)
}

func wantsFloatingIP(spec *infrav1.ClusterSpec) bool {
	return ptr.Deref(spec.APIServer.EnableFloatingIP, wantsExternalNetwork(spec))
}

func apiPort(spec *infrav1.ClusterSpec) int32 {
	return cmp.Or(spec.ControlPlaneEndpoint.Port, ptr.Deref(spec.APIServer.Port, 0), defaultAPIPort)
}

// apiPorts lists the API port, and then the load balancer's additional ones.
func apiPorts(spec *infrav1.ClusterSpec) []int32 {
	ports := []int32{apiPort(spec)}
	if hasBalancer(spec) {
		for _, port := range spec.APIServer.ManagedLoadBalancer.AdditionalPorts {
			if !slices.Contains(ports, port) {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

// endpointAddress is the endpoint's host, if that is an IP address.
func endpointAddress(spec *infrav1.ClusterSpec) string {
	if _, err := netip.ParseAddr(spec.ControlPlaneEndpoint.Host); err != nil {
		return ""
	}
	return spec.ControlPlaneEndpoint.Host
}

func portsOf(spec *infrav1.MachineSpec) []infrav1.Port {
	if len(spec.Ports) == 0 {
		return []infrav1.Port{{}}
	}
	return spec.Ports
}

func usesVolumes(spec *infrav1.MachineSpec) bool {
	return spec.RootVolume != nil || slices.ContainsFunc(spec.AdditionalBlockDevices, isVolume)
}

func isVolume(device infrav1.BlockDevice) bool { return device.Storage.Type != "Local" }

// asPrefix reads a range or a single address.
func asPrefix(text string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(text)
	return prefix.Masked(), err == nil
}

func within(cidr, address string) bool {
	prefix, _ := asPrefix(cidr)
	parsed, _ := netip.ParseAddr(address)
	return prefix.Contains(parsed)
}
