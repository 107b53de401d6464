package openstack

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"
)

// Neutron's firewall kinds.
var (
	SecurityGroups = Kind[SecurityGroup]{Noun: "security group", service: neutron, path: "security-groups", one: "security_group", many: "security_groups"}
	Rules          = Kind[StoredRule]{Noun: "rule", service: neutron, path: "security-group-rules", one: "security_group_rule", many: "security_group_rules"}
)

// SecurityGroup is a set of rules for ports.
type SecurityGroup struct {
	Meta
	Rules []StoredRule `json:"security_group_rules"`
}

// StoredRule is a rule that exists.
type StoredRule struct {
	Meta
	Rule
}

// Rule is the traffic that a rule lets through. Empty fields match anything.
type Rule struct {
	Direction string `json:"direction"`
	EtherType string `json:"ethertype"`
	Protocol  string `json:"protocol"`
	// PortMin and PortMax hold the type and code for ICMP, where zero is a value.
	PortMin            *int32 `json:"port_range_min"`
	PortMax            *int32 `json:"port_range_max"`
	RemoteGroup        string `json:"remote_group_id"`
	RemoteAddressGroup string `json:"remote_address_group_id"`
	RemotePrefix       string `json:"remote_ip_prefix"`
}

var protocolNames = map[string]string{
	"any": "", "0": "", "1": "icmp", "2": "igmp", "4": "ipip", "6": "tcp", "8": "egp", "17": "udp", "33": "dccp",
	"41": "ipv6-encap", "43": "ipv6-route", "44": "ipv6-frag", "46": "rsvp", "47": "gre", "50": "esp", "51": "ah",
	"58": "ipv6-icmp", "icmpv6": "ipv6-icmp", "59": "ipv6-nonxt", "60": "ipv6-opts", "89": "ospf", "112": "vrrp",
	"113": "pgm", "132": "sctp", "136": "udplite",
}

// Meaning describes the rule, in the same words for all rules that Neutron counts as duplicates.
func (r Rule) Meaning() string {
	protocol := strings.ToLower(r.Protocol)
	if name, ok := protocolNames[protocol]; ok {
		protocol = name
	}
	if protocol == "icmp" && r.EtherType == "IPv6" {
		protocol = "ipv6-icmp"
	}
	remote := "anywhere"
	if prefix, err := netip.ParsePrefix(r.RemotePrefix); err == nil && prefix.Bits() > 0 {
		remote = prefix.Masked().String()
	}
	side := "from"
	if r.Direction == "egress" {
		side = "to"
	}
	return fmt.Sprintf("%s %s%s %s %s", r.EtherType, cmp.Or(protocol, "any"), r.ports(), side, cmp.Or(r.RemoteGroup, r.RemoteAddressGroup, remote))
}

func (r Rule) ports() string {
	switch {
	case r.PortMin == nil || (r.PortMax != nil && *r.PortMin == 1 && *r.PortMax == 65535):
		return ""
	case r.PortMax == nil || *r.PortMax == *r.PortMin:
		return fmt.Sprintf(" %d", *r.PortMin)
	default:
		return fmt.Sprintf(" %d-%d", *r.PortMin, *r.PortMax)
	}
}

// Fields returns the request that adds the rule to a group.
func (r Rule) Fields(groupID, description string) Fields {
	fields := Fields{"security_group_id": groupID, "direction": r.Direction, "ethertype": r.EtherType, "description": description}
	if !strings.EqualFold(r.Protocol, "any") {
		Set(fields, "protocol", r.Protocol)
	}
	Set(fields, "port_range_min", r.PortMin)
	Set(fields, "port_range_max", r.PortMax)
	Set(fields, "remote_group_id", r.RemoteGroup)
	Set(fields, "remote_ip_prefix", r.RemotePrefix)
	return fields
}
