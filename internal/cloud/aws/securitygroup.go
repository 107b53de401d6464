package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// SecurityGroup is a firewall. Its egress rules are never read or changed.
type SecurityGroup struct {
	Resource
	Name  string
	Rules []Rule
}

// Rule lets one source in. Build it with NewRule, so that equal meanings compare equal.
type Rule struct {
	Protocol         string
	FromPort, ToPort int32
	// Source is an IPv4 or IPv6 range, or the id of a security group or a prefix list.
	Source      string
	Description string
}

var protocolNames = map[string]string{"6": "tcp", "17": "udp", "1": "icmp", "58": "icmpv6", "all": "-1"}

// NewRule returns a rule in the form that EC2 reports it.
func NewRule(protocol string, fromPort, toPort int32, source, description string) Rule {
	protocol = strings.ToLower(protocol)
	rule := Rule{Protocol: cmp.Or(protocolNames[protocol], protocol), Source: source, Description: description}
	if rule.hasPorts() {
		rule.FromPort, rule.ToPort = fromPort, toPort
	}
	return rule
}

func (r Rule) hasPorts() bool {
	return r.Protocol == "tcp" || r.Protocol == "udp" || r.Protocol == "icmp" || r.Protocol == "icmpv6"
}

// SameTraffic reports whether EC2 counts two rules as one, which it does whatever their descriptions.
func (r Rule) SameTraffic(other Rule) bool {
	r.Description = other.Description
	return r == other
}

// String describes the traffic that the rule lets in.
func (r Rule) String() string {
	traffic := fmt.Sprintf("%s %d-%d", r.Protocol, r.FromPort, r.ToPort)
	switch {
	case r.Protocol == "-1":
		traffic = "all traffic"
	case !r.hasPorts():
		traffic = "protocol " + r.Protocol
	case r.FromPort == r.ToPort:
		traffic = fmt.Sprintf("%s %d", r.Protocol, r.FromPort)
	}
	return traffic + " from " + r.Source
}

var securityGroups = resourceSource(func(ctx context.Context, a *Account) ([]SecurityGroup, error) {
	pages := ec2.NewDescribeSecurityGroupsPaginator(a.ec2, &ec2.DescribeSecurityGroupsInput{MaxResults: aws.Int32(pageSize)})
	return allPages(ctx, pages, func(page *ec2.DescribeSecurityGroupsOutput) []SecurityGroup {
		return each(page.SecurityGroups, securityGroupFrom)
	})
})

func securityGroupFrom(in ec2types.SecurityGroup) SecurityGroup {
	var rules []Rule
	for _, permission := range in.IpPermissions {
		add := func(source, description *string) {
			if source != nil && permission.IpProtocol != nil {
				rules = append(rules, NewRule(*permission.IpProtocol, aws.ToInt32(permission.FromPort), aws.ToInt32(permission.ToPort), *source, aws.ToString(description)))
			}
		}
		for _, source := range permission.IpRanges {
			add(source.CidrIp, source.Description)
		}
		for _, source := range permission.Ipv6Ranges {
			add(source.CidrIpv6, source.Description)
		}
		for _, source := range permission.UserIdGroupPairs {
			add(source.GroupId, source.Description)
		}
		for _, source := range permission.PrefixListIds {
			add(source.PrefixListId, source.Description)
		}
	}
	return SecurityGroup{
		Resource: Resource{Kind: KindSecurityGroup, ID: aws.ToString(in.GroupId), VPC: aws.ToString(in.VpcId), Tags: tagsFromEC2(in.Tags)},
		Name:     aws.ToString(in.GroupName), Rules: inOrder(rules),
	}
}

func inOrder(rules []Rule) []Rule {
	if len(rules) == 0 {
		return nil
	}
	slices.SortFunc(rules, func(a, b Rule) int {
		return cmp.Or(cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.FromPort, b.FromPort), cmp.Compare(a.ToPort, b.ToPort), cmp.Compare(a.Source, b.Source))
	})
	return rules
}

// permissions puts rules with the same protocol and ports together.
func permissions(rules []Rule) []ec2types.IpPermission {
	var all []ec2types.IpPermission
	var previous Rule
	for _, r := range inOrder(slices.Clone(rules)) {
		if ports := (Rule{Protocol: r.Protocol, FromPort: r.FromPort, ToPort: r.ToPort}); len(all) == 0 || ports != previous {
			previous = ports
			all = append(all, ec2types.IpPermission{IpProtocol: &r.Protocol})
		}
		p := &all[len(all)-1]
		if r.hasPorts() {
			p.FromPort, p.ToPort = &r.FromPort, &r.ToPort
		}
		description := optional(r.Description)
		switch {
		case strings.HasPrefix(r.Source, "sg-"):
			p.UserIdGroupPairs = append(p.UserIdGroupPairs, ec2types.UserIdGroupPair{GroupId: &r.Source, Description: description})
		case strings.HasPrefix(r.Source, "pl-"):
			p.PrefixListIds = append(p.PrefixListIds, ec2types.PrefixListId{PrefixListId: &r.Source, Description: description})
		case strings.Contains(r.Source, ":"):
			p.Ipv6Ranges = append(p.Ipv6Ranges, ec2types.Ipv6Range{CidrIpv6: &r.Source, Description: description})
		default:
			p.IpRanges = append(p.IpRanges, ec2types.IpRange{CidrIp: &r.Source, Description: description})
		}
	}
	return all
}

// CreateSecurityGroup makes a group with no ingress rules and returns its id.
func (a *Account) CreateSecurityGroup(ctx context.Context, vpc, name, description string, tags Tags) (string, error) {
	out, err := a.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		VpcId: &vpc, GroupName: &name, Description: &description, TagSpecifications: tags.atCreation(ec2types.ResourceTypeSecurityGroup),
	})
	if err != nil {
		return "", Plain(err)
	}
	return securityGroups.in(a).created(SecurityGroup{
		Resource: Resource{Kind: KindSecurityGroup, ID: aws.ToString(out.GroupId), VPC: vpc, Tags: tags}, Name: name,
	})
}

// Authorize adds ingress rules. One that is already there counts as added.
func (a *Account) Authorize(ctx context.Context, group string, rules []Rule) error {
	err := allOrEach(rules, "InvalidPermission.Duplicate", func(rules []Rule) error {
		_, err := a.ec2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &group, IpPermissions: permissions(rules)})
		return err
	})
	return securityGroups.in(a).wrote(err, group, func(g SecurityGroup) SecurityGroup {
		g.Rules = slices.Clone(g.Rules)
		for _, rule := range rules {
			if !slices.ContainsFunc(g.Rules, rule.SameTraffic) {
				g.Rules = append(g.Rules, rule)
			}
		}
		g.Rules = inOrder(g.Rules)
		return g
	})
}

// Revoke removes ingress rules. One that is already gone counts as removed.
func (a *Account) Revoke(ctx context.Context, group string, rules []Rule) error {
	err := allOrEach(rules, "InvalidPermission.NotFound", func(rules []Rule) error {
		_, err := a.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, IpPermissions: permissions(rules)})
		return err
	})
	return securityGroups.in(a).wrote(err, group, func(g SecurityGroup) SecurityGroup {
		g.Rules = inOrder(slices.DeleteFunc(slices.Clone(g.Rules), func(r Rule) bool { return slices.ContainsFunc(rules, r.SameTraffic) }))
		return g
	})
}

// allOrEach sends rules in one call. EC2 refuses a whole call if any
// rule needs no change, so on the harmless code it sends them singly.
func allOrEach(rules []Rule, harmless string, send func([]Rule) error) error {
	if len(rules) == 0 {
		return nil
	}
	if err := send(rules); Code(err) != harmless {
		return err
	}
	var errs []error
	for _, rule := range rules {
		if err := send([]Rule{rule}); Code(err) != harmless {
			errs = append(errs, Plain(err))
		}
	}
	return errors.Join(errs...)
}

// DescribeRules gives existing ingress rules new descriptions, without a gap in their effect.
func (a *Account) DescribeRules(ctx context.Context, group string, rules []Rule) error {
	if len(rules) == 0 {
		return nil
	}
	_, err := a.ec2.UpdateSecurityGroupRuleDescriptionsIngress(ctx, &ec2.UpdateSecurityGroupRuleDescriptionsIngressInput{
		GroupId: &group, IpPermissions: permissions(rules),
	})
	return securityGroups.in(a).wrote(fault.Ignore(err, fault.NotFound), group, func(g SecurityGroup) SecurityGroup {
		g.Rules = each(g.Rules, func(r Rule) Rule {
			if i := slices.IndexFunc(rules, r.SameTraffic); i >= 0 {
				return rules[i]
			}
			return r
		})
		return g
	})
}

func (a *Account) deleteSecurityGroup(ctx context.Context, id string) error {
	_, err := a.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id})
	return securityGroups.in(a).deleted(err, id)
}
