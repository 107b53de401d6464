package openstack

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"k8s.io/utils/ptr"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// planPorts makes a server's ports ahead of it, and afterwards keeps their groups and tags as the spec has them.
func (p *planner) planPorts(want serverRequest, serverTags []string, launching bool, view *serverView) {
	for i, spec := range portsOf(want.spec) {
		key, parts := want.key(subKey(portKey, i)), want.parts.ports[i]
		if !launching && len(held(p.holder, key, p.seen.ports)) == 0 {
			if view.server.Status == "ACTIVE" {
				p.report(fault.Permanentf("%s of server %s has been deleted; replace the server", key, want.name))
			}
			continue
		}
		groups := each(parts.groups, func(id string) handle { return handle{id: id} })
		if len(spec.SecurityGroups) == 0 && want.group != (handle{}) {
			groups = append(groups, want.group)
		}
		tags := distinct(serverTags, spec.Tags)
		p.applying.Tags, p.applying.Groups = distinct(p.applying.Tags, tags), distinct(p.applying.Groups, parts.groups)

		port, made := ensure(p, p.seen.ports, wanted[cloud.Port]{
			kind: cloud.Ports, key: key, name: want.name + "-" + cmp.Or(spec.NameSuffix, strconv.Itoa(i)), tags: tags,
			needs:  slices.Concat(want.after, keysOf(want.site.network, want.group), keysOf(want.site.subnets...)),
			fields: func(in plan.Inputs) cloud.Fields { return portFields(spec, parts, want.site, groups, in) },
		})
		view.portHandles = append(view.portHandles, made)
		if port.ID == "" {
			continue
		}
		view.ports = append(view.ports, port)
		p.planPortGroups(key, port, groups)
		if spec.Description != "" && spec.Description != port.Description {
			// Until its tags are on, the description is the port's only mark.
			describe := update(subKey(key, "description"), cloud.Ports, port.ID, settings("description", spec.Description), cloud.Fields{"description": spec.Description})
			describe.Needs = []plan.Key{subKey(key, "tags")}
			p.Add(describe)
		}
	}
}

func idsOf(handles []handle, in plan.Inputs) []string {
	return distinct(each(handles, func(h handle) string { return h.in(in) }))
}

// planPortGroups leaves the groups that others attached, such as the cloud controller's.
func (p *planner) planPortGroups(key plan.Key, port cloud.Port, groups []handle) {
	have, ours := distinct(port.SecurityGroups), p.before.Groups
	want := converge(have, each(groups, func(h handle) string { return cmp.Or(h.id, string(h.key)) }), ours)
	if !ptr.Deref(port.PortSecurity, true) || slices.Equal(have, want) {
		return
	}
	p.Add(change(subKey(key, "groups"), plan.Update, changed("securityGroups", have, want), keysOf(groups...),
		func(ctx context.Context, account *cloud.Account, in plan.Inputs) error {
			return cloud.Ports.Update(ctx, account, port.ID, cloud.Fields{"security_groups": append([]string{}, converge(have, idsOf(groups, in), ours)...)})
		}))
}

func portFields(spec infrav1.Port, parts portParts, home site, groups []handle, in plan.Inputs) cloud.Fields {
	fields := cloud.Fields{}
	for _, extra := range spec.ValueSpecs {
		fields[extra.Key] = extra.Value
	}
	addresses, insecure := parts.addresses, parts.insecure
	fields["network_id"] = parts.networkID
	if parts.networkID == "" {
		fields["network_id"], insecure = home.network.in(in), home.insecure
		if len(addresses) == 0 {
			addresses = each(home.subnets, func(subnet handle) cloud.FixedIP { return cloud.FixedIP{SubnetID: subnet.in(in)} })
		}
	}
	if len(addresses) > 0 {
		fields["fixed_ips"] = addresses
	}
	if len(groups) > 0 && ptr.Deref(spec.EnablePortSecurity, !insecure) {
		fields["security_groups"] = idsOf(groups, in)
	}
	if len(spec.AllowedAddressPairs) > 0 {
		fields["allowed_address_pairs"] = each(spec.AllowedAddressPairs, func(pair infrav1.AddressPair) cloud.Fields {
			allowed := cloud.Fields{"ip_address": pair.IPAddress}
			cloud.Set(allowed, "mac_address", pair.MACAddress)
			return allowed
		})
	}
	profile := cloud.Fields{}
	cloud.Set(profile, "trusted", spec.Profile.TrustedVF)
	if spec.Profile.OVSHWOffload {
		profile["capabilities"] = []string{"switchdev"}
	}
	if len(profile) > 0 {
		fields["binding:profile"] = profile
	}
	cloud.Set(fields, "port_security_enabled", spec.EnablePortSecurity)
	cloud.Set(fields, "admin_state_up", spec.AdminStateUp)
	cloud.Set(fields, "mac_address", spec.MACAddress)
	cloud.Set(fields, "binding:host_id", spec.HostID)
	cloud.Set(fields, "binding:vnic_type", spec.VNICType)
	cloud.Set(fields, "propagate_uplink_status", spec.PropagateUplinkStatus)
	return fields
}
