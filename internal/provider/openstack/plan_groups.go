package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// rule is a wanted rule. Its RemoteGroup is the name of a role, or the id of a group that is not ours.
type rule struct {
	cloud.Rule
	description string
}

// openEgress is also what Neutron gives every new group.
func openEgress() []rule {
	return []rule{
		{cloud.Rule{Direction: "egress", EtherType: "IPv4"}, "All outbound traffic"},
		{cloud.Rule{Direction: "egress", EtherType: "IPv6"}, "All outbound traffic"},
	}
}

func (c *clusterPlanner) planGroups() {
	if c.spec.ManagedSecurityGroups == nil {
		return
	}
	roles := []string{controlPlaneRole, workerRole}
	if hasBastion(c.spec) {
		roles = append(roles, bastionRole)
	}
	c.groups = map[string]handle{}
	seen := map[string]cloud.SecurityGroup{}
	for _, role := range roles {
		seen[role], c.groups[role] = ensure(c.planner, c.seen.groups, wanted[cloud.SecurityGroup]{
			kind: cloud.SecurityGroups, key: subKey(groupKey, role), name: c.names.group(role), tags: c.spec.Tags,
			fields: func(plan.Inputs) cloud.Fields { return cloud.Fields{} },
		})
	}
	for _, role := range roles {
		c.planRules(role, seen[role], c.rulesFor(role))
	}
	c.status.ControlPlaneSecurityGroup = infrav1.ResourceStatus{ID: seen[controlPlaneRole].ID, Name: seen[controlPlaneRole].Name}
	c.status.WorkerSecurityGroup = infrav1.ResourceStatus{ID: seen[workerRole].ID, Name: seen[workerRole].Name}
	c.status.BastionSecurityGroup = infrav1.ResourceStatus{ID: seen[bastionRole].ID, Name: seen[bastionRole].Name}
}

func ingress(description, protocol string, low, high int32, sources ...string) []rule {
	return each(sources, func(source string) rule {
		allowed := cloud.Rule{Direction: "ingress", EtherType: "IPv4", Protocol: protocol}
		if low != 0 {
			allowed.PortMin, allowed.PortMax = &low, &high
		}
		if _, isRange := asPrefix(source); isRange {
			allowed.RemotePrefix = source
		} else {
			allowed.RemoteGroup = source
		}
		return rule{allowed, description}
	})
}

func (c *clusterPlanner) rulesFor(role string) []rule {
	const anywhere = ""
	managed, nodes := c.spec.ManagedSecurityGroups, []string{controlPlaneRole, workerRole}
	all := openEgress()
	var extra []infrav1.SecurityGroupRule
	switch role {
	case bastionRole:
		return append(all, ingress("SSH", "tcp", 22, 22, anywhere)...)
	case controlPlaneRole:
		all = append(all, ingress("Kubernetes API", "tcp", defaultAPIPort, defaultAPIPort, anywhere)...)
		for _, port := range apiPorts(c.spec) {
			all = append(all, ingress("API endpoint", "tcp", port, port, anywhere)...)
		}
		all = append(all, ingress("etcd", "tcp", 2379, 2380, controlPlaneRole)...)
		extra = managed.ControlPlaneNodesSecurityGroupRules
	case workerRole:
		for _, protocol := range []string{"tcp", "udp"} {
			all = append(all, ingress("Node ports", protocol, 30000, 32767, slices.Concat(nodes, c.site.cidrs)...)...)
		}
		extra = managed.WorkerNodesSecurityGroupRules
	}
	all = append(all, ingress("Kubelet API", "tcp", 10250, 10250, nodes...)...)
	if hasBastion(c.spec) {
		all = append(all, ingress("SSH", "tcp", 22, 22, bastionRole)...)
	}
	if managed.AllowAllInClusterTraffic {
		all = append(all, ingress("All traffic within the cluster", "", 0, 0, nodes...)...)
	}
	for _, declared := range slices.Concat(managed.ClusterNodesSecurityGroupRules, extra) {
		all = append(all, c.expand(declared)...)
	}
	return all
}

func (c *clusterPlanner) expand(declared infrav1.SecurityGroupRule) []rule {
	base := rule{cloud.Rule{
		Direction: declared.Direction, EtherType: cmp.Or(declared.EtherType, "IPv4"), Protocol: declared.Protocol,
		PortMin: declared.PortRangeMin, PortMax: declared.PortRangeMax, RemoteGroup: declared.RemoteGroupID,
	}, cmp.Or(declared.Description, declared.Name)}
	if prefix, ok := asPrefix(declared.RemoteIPPrefix); ok {
		base.RemotePrefix = prefix.String()
		if prefix.Addr().Is6() {
			base.EtherType = "IPv6"
		}
	}
	if len(declared.RemoteManagedGroups) == 0 {
		return []rule{base}
	}
	present := where(declared.RemoteManagedGroups, func(role string) bool { return c.groups[role] != handle{} })
	return each(present, func(role string) rule {
		base.RemoteGroup = role
		return base
	})
}

// meaning names our own groups by role, so that rules compare the same before and after those exist.
func (c *clusterPlanner) meaning(r cloud.Rule) string {
	for role, group := range c.groups {
		if group.id != "" && group.id == r.RemoteGroup {
			r.RemoteGroup = role
		}
	}
	return r.Meaning()
}

func (c *clusterPlanner) planRules(role string, group cloud.SecurityGroup, want []rule) {
	have, verb := group.Rules, plan.Update
	if group.ID == "" {
		have, verb = each(openEgress(), func(r rule) cloud.StoredRule { return cloud.StoredRule{Rule: r.Rule} }), plan.Create
	}
	var diff []plan.Change
	var add []rule
	present := each(have, func(r cloud.StoredRule) string { return c.meaning(r.Rule) })
	for _, r := range want {
		if meaning := c.meaning(r.Rule); !slices.Contains(present, meaning) {
			add, present, diff = append(add, r), append(present, meaning), append(diff, plan.Change{Field: "rule", To: meaning})
		}
	}
	declared := each(want, func(r rule) string { return c.meaning(r.Rule) })
	remove := where(have, func(r cloud.StoredRule) bool { return !slices.Contains(declared, c.meaning(r.Rule)) })
	for _, r := range remove {
		diff = append(diff, plan.Change{Field: "rule", From: c.meaning(r.Rule)})
	}
	if len(diff) > 0 {
		needs := keysOf(slices.Collect(maps.Values(c.groups))...)
		c.Add(change(subKey(c.groups[role].key, "rules"), verb, diff, needs, setRules(c.groups, role, add, remove)))
	}
}

// setRules adds before it removes, so that no traffic is cut in between. It sends
// each rule alone, since one duplicate would fail a batch.
func setRules(groups map[string]handle, role string, add []rule, remove []cloud.StoredRule) action {
	return func(ctx context.Context, account *cloud.Account, in plan.Inputs) error {
		var errs []error
		for _, r := range add {
			meaning := r.Meaning()
			r.RemoteGroup = cmp.Or(groups[r.RemoteGroup].in(in), r.RemoteGroup)
			_, err := cloud.Rules.Create(ctx, account, r.Fields(groups[role].in(in), r.description))
			if fault.Ignore(err, fault.Exists) == nil {
				continue
			}
			errs = append(errs, fmt.Errorf("add %s: %w", meaning, err))
			if !fault.IsRefused(err) {
				return errors.Join(errs...)
			}
		}
		for _, r := range remove {
			errs = append(errs, removeRule(ctx, account, r))
		}
		return errors.Join(errs...)
	}
}

// removeRule reads the rule once more, since a declared one looks undeclared in a list that lacks its port or protocol.
func removeRule(ctx context.Context, account *cloud.Account, listed cloud.StoredRule) error {
	stored, found, err := cloud.Rules.Get(ctx, account.Sharing(0), listed.ID)
	if !found || stored.Meaning() != listed.Meaning() {
		return err
	}
	return cloud.Rules.Delete(ctx, account, listed.ID)
}
