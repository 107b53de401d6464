package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
)

func (b *builder) roles() []awsv1.SecurityGroupRole {
	roles := []awsv1.SecurityGroupRole{awsv1.SecurityGroupAPIServerLB, awsv1.SecurityGroupLB, awsv1.SecurityGroupControlPlane, awsv1.SecurityGroupNode}
	if b.Spec.Bastion.IsEnabled() {
		roles = append(roles, awsv1.SecurityGroupBastion)
	}
	return roles
}

// securityGroups plans all groups before any rules, since rules refer to each other's groups.
func (b *builder) securityGroups() {
	b.out.Network.SecurityGroups = map[awsv1.SecurityGroupRole]awsv1.SecurityGroup{}
	var managed []awsv1.SecurityGroupRole
	for _, role := range b.roles() {
		id := b.Spec.Network.SecurityGroupOverrides[role]
		if own, _ := b.held.of(groupKey(role)); id == "" || id == own.ID || id == b.Journal[groupKey(role)].ID {
			managed = append(managed, role)
			b.securityGroup(role)
			continue
		}
		// A lent group is used as it is: its rules and tags are its owner's business.
		lent := b.lentGroup(networkPath.Child("securityGroupOverrides").Key(string(role)), id)
		b.out.Plan.Know(b.groupFor(role), id)
		b.out.Network.SecurityGroups[role] = awsv1.SecurityGroup{ID: id, Name: lent.Name}
	}
	for _, role := range managed {
		b.convergeRules(role)
	}
}

func (b *builder) lentGroup(path *field.Path, id string) aws.SecurityGroup {
	group, found := aws.ByID(b.Cloud.SecurityGroups, id)
	if !found || differs(group.VPC, b.id(vpcKey)) {
		b.refuse(path, "the cluster's VPC has no security group %q; give the id of one that is in it", id)
	}
	return group
}

func (b *builder) securityGroup(role awsv1.SecurityGroupRole) {
	title := b.Owner.Name + "-" + string(role)
	name := title
	if strings.HasPrefix(name, "sg-") {
		name = "@" + name // EC2 keeps that prefix for ids
	}
	w := wish{
		key: groupKey(role), name: title, role: string(role), needs: usable(vpcKey), diff: []plan.Change{{Field: "name", To: name}},
		create: func(ctx context.Context, a *aws.Account, in plan.Inputs, tags aws.Tags) (string, error) {
			return a.CreateSecurityGroup(ctx, in.ID(vpcKey), name, fmt.Sprintf("Kubernetes cluster %s: %s", b.Owner.Name, role), tags)
		},
	}
	if role == awsv1.SecurityGroupLB {
		// The cloud controller needs exactly one of a node's groups to have this tag.
		w.required = b.cloudTag()
	}
	b.out.Network.SecurityGroups[role] = awsv1.SecurityGroup{ID: b.ensure(w), Name: name}
	for _, other := range b.Cloud.SecurityGroups {
		if other.VPC == b.id(vpcKey) && strings.EqualFold(other.Name, name) && !b.held.has(other.Resource) {
			b.refuse(networkPath.Child("vpc", "id"), "%s already has a security group named %s (%s), which is not this cluster's; rename the cluster, or use another VPC",
				other.VPC, name, other.ID)
		}
	}
}

// ruleChange is the difference between a group's rules and those that it should have.
type ruleChange struct {
	add              []opening
	describe, revoke []aws.Rule
}

func (b *builder) convergeRules(role awsv1.SecurityGroupRole) {
	key := groupKey(role)
	group, _ := aws.ByID(b.Cloud.SecurityGroups, b.id(key))
	ours := func(r aws.Rule) bool {
		return role != awsv1.SecurityGroupLB || strings.HasPrefix(r.Description, nlbDescription)
	}
	change := compareRules(group.Rules, b.rulesFor(role), ours)
	needs := b.exists(key)
	for _, o := range change.add {
		if o.awaits == "" {
			continue
		}
		needs = append(needs, usable(o.awaits)...)
		if b.Journal[o.awaits].Nonce != "" {
			// The source may exist unseen, and a rule that looks foreign may be the one for it.
			change.revoke = slices.DeleteFunc(change.revoke, func(r aws.Rule) bool {
				r.Source = o.Source
				return r.SameTraffic(o.Rule)
			})
		}
	}
	if diff := change.diff(); len(diff) > 0 {
		b.out.Plan.Add(updateStep(aspect(key, "rules"), needs, diff, func(ctx context.Context, a *aws.Account, in plan.Inputs) error {
			return change.apply(ctx, a, in, in.ID(key))
		}))
	}
}

func compareRules(have []aws.Rule, want []opening, ours func(aws.Rule) bool) ruleChange {
	var change ruleChange
	var wanted []aws.Rule
	for _, o := range want {
		if slices.ContainsFunc(wanted, o.SameTraffic) {
			continue
		}
		wanted = append(wanted, o.Rule)
		if i := slices.IndexFunc(have, o.SameTraffic); i < 0 {
			change.add = append(change.add, o)
		} else if have[i] != o.Rule && ours(have[i]) {
			change.describe = append(change.describe, o.Rule)
		}
	}
	for _, rule := range have {
		if ours(rule) && !slices.ContainsFunc(wanted, rule.SameTraffic) {
			change.revoke = append(change.revoke, rule)
		}
	}
	return change
}

func (c ruleChange) diff() []plan.Change {
	var diff []plan.Change
	for _, o := range c.add {
		diff = append(diff, plan.Change{Field: "rule", To: o.String()})
	}
	for _, rule := range c.describe {
		diff = append(diff, plan.Change{Field: "description of " + rule.String(), To: rule.Description})
	}
	for _, rule := range c.revoke {
		diff = append(diff, plan.Change{Field: "rule", From: rule.String()})
	}
	return diff
}

// apply adds before it revokes, so that narrowing a range drops no connection. It revokes even if
// adding failed, so that one bad rule cannot keep another open, and a full group makes room.
func (c ruleChange) apply(ctx context.Context, a *aws.Account, in plan.Inputs, group string) error {
	var rules []aws.Rule
	for _, o := range c.add {
		if o.awaits != "" {
			o.Source = in.ID(o.awaits)
		}
		if KindOf(o.awaits) == aws.KindAddress {
			ip, err := a.AddressIP(ctx, o.Source)
			if err != nil {
				return err
			} else if ip == "" {
				continue // the next plan adds it
			}
			o.Source = ip + "/32"
		}
		if !slices.ContainsFunc(rules, o.SameTraffic) {
			rules = append(rules, o.Rule)
		}
	}
	return errors.Join(a.Authorize(ctx, group, rules), a.Revoke(ctx, group, c.revoke), a.DescribeRules(ctx, group, c.describe))
}
