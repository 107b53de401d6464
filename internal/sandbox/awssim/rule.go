package awssim

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(func(r *request, in *ec2.AuthorizeSecurityGroupIngressInput) (*ec2.AuthorizeSecurityGroupIngressOutput, error) {
		given := in.IpPermissions
		if in.CidrIp != nil {
			given = []ec2types.IpPermission{{IpProtocol: in.IpProtocol, FromPort: in.FromPort, ToPort: in.ToPort, IpRanges: []ec2types.IpRange{{CidrIp: in.CidrIp}}}}
		}
		added, err := r.authorize(in.GroupId, given, false)
		return &ec2.AuthorizeSecurityGroupIngressOutput{Return: new(true), SecurityGroupRules: added}, err
	})
	handle(func(r *request, in *ec2.AuthorizeSecurityGroupEgressInput) (*ec2.AuthorizeSecurityGroupEgressOutput, error) {
		added, err := r.authorize(in.GroupId, in.IpPermissions, true)
		return &ec2.AuthorizeSecurityGroupEgressOutput{Return: new(true), SecurityGroupRules: added}, err
	})
	handle(func(r *request, in *ec2.RevokeSecurityGroupIngressInput) (*ec2.RevokeSecurityGroupIngressOutput, error) {
		return &ec2.RevokeSecurityGroupIngressOutput{Return: new(true)}, r.revoke(in.GroupId, in.IpPermissions, in.SecurityGroupRuleIds, false)
	})
	handle(func(r *request, in *ec2.RevokeSecurityGroupEgressInput) (*ec2.RevokeSecurityGroupEgressOutput, error) {
		return &ec2.RevokeSecurityGroupEgressOutput{Return: new(true)}, r.revoke(in.GroupId, in.IpPermissions, in.SecurityGroupRuleIds, true)
	})
	handle(updateRuleDescriptions)
	handle(describeRules)
}

// Rule is one rule of a security group, with one peer: a CIDR, a Group or a PrefixList.
type Rule struct {
	ID       string
	Egress   bool `json:",omitempty"`
	Protocol string
	// FromPort and ToPort are -1 for a protocol without ports.
	FromPort, ToPort        int32
	CIDR, Group, PrefixList string `json:",omitempty"`
	Description             string `json:",omitempty"`
}

// sameAs is EC2's idea of a duplicate, which ignores the description.
func (rule Rule) sameAs(other Rule) bool {
	rule.ID, rule.Description = other.ID, other.Description
	return rule == other
}

func (rule Rule) hasPorts() bool {
	return slices.Contains([]string{"tcp", "udp", "icmp", "icmpv6"}, rule.Protocol)
}

var protocolNames = map[string]string{"6": "tcp", "17": "udp", "1": "icmp", "58": "icmpv6", "all": "-1"}

func ruleWithoutPeer(p ec2types.IpPermission, egress bool) (Rule, error) {
	protocol := strings.ToLower(value(p.IpProtocol))
	rule := Rule{Egress: egress, Protocol: cmp.Or(protocolNames[protocol], protocol), FromPort: -1, ToPort: -1}
	if !rule.hasPorts() {
		if number, err := strconv.Atoi(rule.Protocol); err != nil || number < -1 || number > 255 {
			return rule, invalidValue("Invalid value '%s' for IP protocol. Unknown protocol.", protocol)
		}
		return rule, nil
	}
	assign(&rule.FromPort, p.FromPort)
	assign(&rule.ToPort, p.ToPort)
	if !strings.HasPrefix(rule.Protocol, "icmp") && (rule.FromPort < 0 || rule.FromPort > rule.ToPort || rule.ToPort > 65535) {
		return rule, invalidValue("Invalid value for portRange. Must specify both from and to ports with TCP/UDP, in order, from 0 to 65535.")
	}
	return rule, nil
}

// splitPermissions gives one rule for each peer.
func splitPermissions(given []ec2types.IpPermission, egress bool) ([]Rule, error) {
	var rules []Rule
	for _, p := range given {
		shared, err := ruleWithoutPeer(p, egress)
		if err != nil {
			return nil, err
		}
		add := func(cidr, group, prefixList, description *string) {
			rule := shared
			rule.CIDR, rule.Group, rule.PrefixList, rule.Description = value(cidr), value(group), value(prefixList), value(description)
			rules = append(rules, rule)
		}
		for _, peer := range p.IpRanges {
			add(peer.CidrIp, nil, nil, peer.Description)
		}
		for _, peer := range p.Ipv6Ranges {
			add(peer.CidrIpv6, nil, nil, peer.Description)
		}
		for _, peer := range p.UserIdGroupPairs {
			add(nil, peer.GroupId, nil, peer.Description)
		}
		for _, peer := range p.PrefixListIds {
			add(nil, nil, peer.PrefixListId, peer.Description)
		}
	}
	for i, rule := range rules {
		if !groupText.MatchString(rule.Description) {
			return nil, invalidValue("Invalid rule description. Valid descriptions have at most 255 plain characters.")
		}
		if rule.Group == "" && rule.PrefixList == "" {
			cidr, err := netip.ParsePrefix(rule.CIDR)
			if err != nil {
				return nil, invalidValue("CIDR block %s is malformed", rule.CIDR)
			}
			rules[i].CIDR = cidr.Masked().String()
		}
	}
	return rules, nil
}

// permissions groups rules by protocol and ports, as DescribeSecurityGroups does.
func permissions(rules []Rule) []ec2types.IpPermission {
	var out []ec2types.IpPermission
	index := map[Rule]int{}
	for _, rule := range rules {
		key := Rule{Protocol: rule.Protocol, FromPort: rule.FromPort, ToPort: rule.ToPort}
		if _, seen := index[key]; !seen {
			index[key] = len(out)
			out = append(out, ec2types.IpPermission{IpProtocol: &rule.Protocol})
		}
		p, description := &out[index[key]], text(rule.Description)
		if rule.hasPorts() {
			p.FromPort, p.ToPort = &rule.FromPort, &rule.ToPort
		}
		switch {
		case rule.Group != "":
			p.UserIdGroupPairs = append(p.UserIdGroupPairs, ec2types.UserIdGroupPair{GroupId: &rule.Group, UserId: new(AccountID), Description: description})
		case rule.PrefixList != "":
			p.PrefixListIds = append(p.PrefixListIds, ec2types.PrefixListId{PrefixListId: &rule.PrefixList, Description: description})
		case strings.Contains(rule.CIDR, ":"):
			p.Ipv6Ranges = append(p.Ipv6Ranges, ec2types.Ipv6Range{CidrIpv6: &rule.CIDR, Description: description})
		default:
			p.IpRanges = append(p.IpRanges, ec2types.IpRange{CidrIp: &rule.CIDR, Description: description})
		}
	}
	return out
}

func (rule Rule) render(group string) ec2types.SecurityGroupRule {
	out := ec2types.SecurityGroupRule{
		SecurityGroupRuleId: &rule.ID, GroupId: &group, GroupOwnerId: new(AccountID), IsEgress: &rule.Egress, IpProtocol: &rule.Protocol,
		FromPort: &rule.FromPort, ToPort: &rule.ToPort, PrefixListId: text(rule.PrefixList), Description: text(rule.Description),
	}
	switch {
	case rule.Group != "":
		out.ReferencedGroupInfo = &ec2types.ReferencedSecurityGroup{GroupId: &rule.Group, UserId: new(AccountID)}
	case strings.Contains(rule.CIDR, ":"):
		out.CidrIpv6 = &rule.CIDR
	default:
		out.CidrIpv4 = text(rule.CIDR)
	}
	return out
}

func (r *request) groupAndRules(id *string, given []ec2types.IpPermission, egress bool) (*SecurityGroup, []Rule, error) {
	group, err := securityGroups.get(r.Groups, id)
	if err != nil {
		return nil, nil, err
	}
	rules, err := splitPermissions(given, egress)
	return group, rules, err
}

func (r *request) authorize(id *string, given []ec2types.IpPermission, egress bool) ([]ec2types.SecurityGroupRule, error) {
	group, rules, err := r.groupAndRules(id, given, egress)
	if err != nil {
		return nil, err
	}
	if len(rules) == 0 {
		return nil, missingParameter("ipPermissions")
	}
	for i, rule := range rules {
		switch {
		case rule.Group != "" && value(r.Groups[rule.Group]).VPC != group.VPC:
			return nil, securityGroups.missing(rule.Group)
		case slices.ContainsFunc(rules[:i], rule.sameAs):
			return nil, invalidValue("The same permission must not appear multiple times")
		case slices.ContainsFunc(group.Rules, rule.sameAs):
			return nil, refuse("InvalidPermission.Duplicate", "the specified rule \"peer: %s, %s, from port: %d, to port: %d, ALLOW\" already exists",
				cmp.Or(rule.CIDR, rule.Group, rule.PrefixList), rule.Protocol, rule.FromPort, rule.ToPort)
		}
	}
	if r.exceeds(QuotaRulesPerGroup, len(group.rules(egress))+len(rules)) {
		return nil, refuse("RulesPerSecurityGroupLimitExceeded", "The maximum number of rules per security group has been reached.")
	}
	return each(rules, func(rule Rule) ec2types.SecurityGroupRule {
		rule.ID = r.newID("sgr")
		group.Rules = append(group.Rules, rule)
		return rule.render(group.ID)
	}), nil
}

// locate gives the position of each rule, named by its content or by its id.
func (g *SecurityGroup) locate(rules []Rule, ids []string) ([]int, error) {
	var positions []int
	for _, rule := range rules {
		at := slices.IndexFunc(g.Rules, rule.sameAs)
		if at < 0 {
			return nil, refuse("InvalidPermission.NotFound", "The specified rule does not exist in this security group.")
		}
		positions = append(positions, at)
	}
	for _, id := range ids {
		at := slices.IndexFunc(g.Rules, func(rule Rule) bool { return rule.ID == id })
		if at < 0 {
			return nil, refuse("InvalidSecurityGroupRuleId.NotFound", "The security group rule ID '%s' does not exist", id)
		}
		positions = append(positions, at)
	}
	if len(positions) == 0 {
		return nil, missingParameter("ipPermissions")
	}
	return positions, nil
}

func (r *request) revoke(id *string, given []ec2types.IpPermission, ruleIDs []string, egress bool) error {
	group, rules, err := r.groupAndRules(id, given, egress)
	if err != nil {
		return err
	}
	positions, err := group.locate(rules, ruleIDs)
	if err != nil {
		return err
	}
	group.Rules = without(group.Rules, each(positions, func(at int) Rule { return group.Rules[at] })...)
	return nil
}

func updateRuleDescriptions(r *request, in *ec2.UpdateSecurityGroupRuleDescriptionsIngressInput) (*ec2.UpdateSecurityGroupRuleDescriptionsIngressOutput, error) {
	group, rules, err := r.groupAndRules(in.GroupId, in.IpPermissions, false)
	if err != nil {
		return nil, err
	}
	descriptions := each(rules, func(rule Rule) string { return rule.Description })
	var ids []string
	for _, byID := range in.SecurityGroupRuleDescriptions {
		ids, descriptions = append(ids, value(byID.SecurityGroupRuleId)), append(descriptions, value(byID.Description))
	}
	positions, err := group.locate(rules, ids)
	for i, at := range positions {
		group.Rules[at].Description = descriptions[i]
	}
	return &ec2.UpdateSecurityGroupRuleDescriptionsIngressOutput{Return: new(true)}, err
}

// listedRule is a rule as a resource of its own.
type listedRule struct {
	Resource
	rule  Rule
	group string
}

var listedRules = kind[*listedRule]{
	noun: "security group rule ID", notFound: "InvalidSecurityGroupRuleId.NotFound",
	filters: map[string]func(*request, *listedRule) []string{
		"security-group-rule-id": field(idOf[*listedRule]),
		"group-id":               field(func(l *listedRule) string { return l.group }),
	},
}

func describeRules(r *request, in *ec2.DescribeSecurityGroupRulesInput) (*ec2.DescribeSecurityGroupRulesOutput, error) {
	var all table[*listedRule]
	for _, group := range r.Groups.all() {
		for _, rule := range group.Rules {
			all.add(&listedRule{Resource{ID: rule.ID, Sequence: len(all) + 1, Visible: group.Visible}, rule, group.ID})
		}
	}
	found, next, err := listedRules.list(r, all, query{in.SecurityGroupRuleIds, in.Filters, in.MaxResults, in.NextToken})
	return &ec2.DescribeSecurityGroupRulesOutput{
		SecurityGroupRules: each(found, func(l *listedRule) ec2types.SecurityGroupRule { return l.rule.render(l.group) }), NextToken: next,
	}, err
}
