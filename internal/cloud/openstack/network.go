package openstack

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// Neutron's kinds.
var (
	Networks    = Kind[Network]{Noun: "network", service: neutron, path: "networks", one: "network", many: "networks"}
	Subnets     = Kind[Subnet]{Noun: "subnet", service: neutron, path: "subnets", one: "subnet", many: "subnets"}
	Routers     = Kind[Router]{Noun: "router", service: neutron, path: "routers", one: "router", many: "routers"}
	Ports       = Kind[Port]{Noun: "port", service: neutron, path: "ports", one: "port", many: "ports"}
	FloatingIPs = Kind[FloatingIP]{Noun: "floating IP", service: neutron, path: "floatingips", one: "floatingip", many: "floatingips"}
)

// Network is a Neutron network.
type Network struct {
	Meta
	External bool `json:"router:external"`
	// PortSecurity is nil on a cloud without the extension.
	PortSecurity *bool `json:"port_security_enabled"`
}

// Subnet is a range of addresses on a network.
type Subnet struct {
	Meta
	NetworkID       string         `json:"network_id"`
	CIDR            string         `json:"cidr"`
	IPVersion       int            `json:"ip_version"`
	DNSNameservers  []string       `json:"dns_nameservers"`
	AllocationPools []AddressRange `json:"allocation_pools"`
}

// AddressRange is a run of addresses, ends included.
type AddressRange struct {
	Start string `json:"start"`
	End   string `json:"end"`
}

// FixedIP is an address on a subnet. In a request, either part may be left out.
type FixedIP struct {
	SubnetID string `json:"subnet_id,omitempty"`
	Address  string `json:"ip_address,omitempty"`
}

// Router joins subnets to each other and to an external network.
type Router struct {
	Meta
	Gateway Gateway `json:"external_gateway_info"`
	Routes  []any   `json:"routes"`
}

// Gateway is a router's side on the external network.
type Gateway struct {
	NetworkID string    `json:"network_id"`
	FixedIPs  []FixedIP `json:"external_fixed_ips,omitempty"`
}

// Port is an interface on a network.
type Port struct {
	Meta
	NetworkID      string    `json:"network_id"`
	DeviceID       string    `json:"device_id"`
	DeviceOwner    string    `json:"device_owner"`
	FixedIPs       []FixedIP `json:"fixed_ips"`
	SecurityGroups []string  `json:"security_groups"`
	// PortSecurity is nil on a cloud without the extension.
	PortSecurity *bool `json:"port_security_enabled"`
}

// On reports whether the port has an address on a subnet.
func (p Port) On(subnetID string) bool {
	return slices.ContainsFunc(p.FixedIPs, func(ip FixedIP) bool { return ip.SubnetID == subnetID })
}

// IsRouterInterface reports whether the port joins its subnet to the router that DeviceID names.
func (p Port) IsRouterInterface() bool {
	return strings.HasPrefix(p.DeviceOwner, "network:router_interface") || p.DeviceOwner == "network:ha_router_replicated_interface"
}

// IsNeutrons reports whether the port is one that Neutron made for its own use, such as DHCP.
func (p Port) IsNeutrons() bool { return strings.HasPrefix(p.DeviceOwner, "network:") }

// FloatingIP is an external address that can be pointed at a port.
type FloatingIP struct {
	Meta
	Address string `json:"floating_ip_address"`
	PortID  string `json:"port_id"`
}

// AttachSubnet gives a router an interface on a subnet, unless it has one.
func (a *Account) AttachSubnet(ctx context.Context, routerID, subnetID string) error {
	return fault.Ignore(Routers.write(ctx, a, http.MethodPut, routerID, "/add_router_interface", Fields{"subnet_id": subnetID}), fault.Exists)
}

// DetachSubnet removes a router's interface on a subnet, if it has one.
func (a *Account) DetachSubnet(ctx context.Context, routerID, subnetID string) error {
	return fault.Ignore(Routers.write(ctx, a, http.MethodPut, routerID, "/remove_router_interface", Fields{"subnet_id": subnetID}), fault.NotFound)
}
