package openstacksim

import (
	"cmp"
	"slices"
	"strings"
)

func firewallKinds() map[string]collection {
	return map[string]collection{
		"security-groups": {
			service: "network", one: "security_group", many: "security_groups", creatable: "name description", updatable: "name description",
			create: func(c *Cloud, fields Item, _ request) (Item, *refusal) { return c.addGroup(fields), nil },
			remove: (*Cloud).removeGroup,
			show: func(c *Cloud, view Item) {
				view["security_group_rules"] = c.having("security-group-rules", "security_group_id", view.ID())
			},
		},
		"security-group-rules": {
			service: "network", one: "security_group_rule", many: "security_group_rules",
			creatable: "description security_group_id direction ethertype protocol port_range_min port_range_max remote_group_id remote_ip_prefix",
			create:    (*Cloud).createRule,
		},
	}
}

func (c *Cloud) addGroup(fields Item) Item {
	group := c.add("security-groups", fields)
	for _, family := range []string{"IPv4", "IPv6"} {
		c.add("security-group-rules", Item{"security_group_id": group.ID(), "direction": "egress", "ethertype": family})
	}
	return group
}

func (c *Cloud) removeGroup(group Item, _ request) *refusal {
	if len(c.where("ports", func(port Item) bool { return slices.Contains(port.Texts("security_groups"), group.ID()) })) > 0 {
		return conflict("SecurityGroupInUse", "Security Group %s in use.", group.ID())
	}
	c.drop("security-group-rules", c.where("security-group-rules", func(rule Item) bool {
		return rule["security_group_id"] == group.ID() || rule["remote_group_id"] == group.ID()
	})...)
	return nil
}

func (c *Cloud) createRule(rule Item, _ request) (Item, *refusal) {
	for _, name := range []string{"security_group_id", "remote_group_id"} {
		if id := rule.Text(name); (id != "" || name == "security_group_id") && c.find("security-groups", id) == nil {
			return nil, notFound("Security group", id)
		}
	}
	switch {
	case rule["remote_group_id"] != nil && rule["remote_ip_prefix"] != nil:
		return nil, badRequest("Only remote_ip_prefix or remote_group_id may be provided.")
	case rule["port_range_min"] != nil && rule["protocol"] == nil:
		return nil, badRequest("Must also specify protocol if port range is given.")
	case rule.number("port_range_min") == 1 && rule.number("port_range_max") == 65535:
		rule["port_range_min"], rule["port_range_max"] = nil, nil
	}
	rule = rule.withDefaults(Item{"ethertype": "IPv4"})
	for _, other := range c.having("security-group-rules", "security_group_id", rule.Text("security_group_id")) {
		if ruleIdentity(other) == ruleIdentity(rule) {
			return nil, conflict("SecurityGroupRuleExists", "Security group rule already exists. Rule id is %s.", other.ID())
		}
	}
	return c.add("security-group-rules", rule), nil
}

// createRules makes all of a batch, or none.
func (c *Cloud) createRules(batch []Item, r request) (Item, *refusal) {
	var made []Item
	for _, fields := range batch {
		if fields["security_group_id"] != batch[0]["security_group_id"] {
			return nil, badRequest("Only allowed to update rules for one security profile at a time")
		}
	}
	for _, fields := range batch {
		rule, refused := c.createRule(fields, r)
		if refused != nil {
			c.drop("security-group-rules", made...)
			return nil, refused
		}
		made = append(made, rule)
	}
	return Item{"security_group_rules": made}, nil
}

func ruleIdentity(rule Item) [7]string {
	numbers := map[string]string{"icmp": "1", "ipip": "4", "tcp": "6", "udp": "17"}
	prefix := rule.Text("remote_ip_prefix")
	if strings.HasSuffix(prefix, "/0") {
		prefix = ""
	}
	return [...]string{
		rule.Text("direction"), rule.Text("ethertype"), cmp.Or(numbers[strings.ToLower(rule.Text("protocol"))], rule.Text("protocol")),
		rule.Text("port_range_min"), rule.Text("port_range_max"), rule.Text("remote_group_id"), prefix,
	}
}
