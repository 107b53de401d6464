package aws_test

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/test/moto"
)

func networkIsReadAsBuiltAndLeavesNothing(c *cloud) {
	s := c.site()
	c.must(c.api.EnableDNSHostnames(c.ctx, s.vpc))
	c.must(c.api.AssignPublicIPs(c.ctx, s.subnet, true))
	address := got(c.api.AllocateAddress(c.ctx, c.tags()))(c)
	nat := got(c.api.CreateNAT(c.ctx, s.subnet, address, c.tags()))(c)
	table := got(c.api.CreateRouteTable(c.ctx, s.vpc, c.tags()))(c)
	c.must(c.api.Associate(c.ctx, table, s.subnet, aws.RouteTable{}))
	for _, target := range []string{nat, s.gateway} {
		c.must(c.api.SetDefaultRoute(c.ctx, table, target))
		routes, _ := aws.ByID(c.survey().RouteTables, table)
		c.equal("default route", []any{routes.DefaultTarget, routes.Public, len(routes.Associations)}, []any{target, target == s.gateway, 1})
	}
	seen := c.survey()
	c.equal("VPC", seen.VPCs[0].CIDR, "10.0.0.0/16")
	c.equal("gateway's VPC", seen.Gateways[0].VPC, s.vpc)
	c.equal("subnet", []any{seen.Subnets[0].CIDR, seen.Subnets[0].Zone, seen.Subnets[0].AssignsPublicIPs}, []any{"10.0.0.0/24", moto.Region + "a", true})
	c.equal("NAT gateway", []any{seen.NATs[0].Phase, seen.NATs[0].Address, seen.NATs[0].PublicIPs}, []any{aws.Usable, address, []string{seen.Addresses[0].IP}})
	if left := c.leftovers(); len(left) < 7 {
		c.Errorf("before the delete, the cloud holds only %v", left)
	}

	for _, r := range []aws.Resource{
		{Kind: aws.KindRouteTable, ID: table}, {Kind: aws.KindNAT, ID: nat}, {Kind: aws.KindAddress, ID: address}, {Kind: aws.KindSecurityGroup, ID: s.group},
		{Kind: aws.KindSubnet, ID: s.subnet}, {Kind: aws.KindGateway, ID: s.gateway}, {Kind: aws.KindVPC, ID: s.vpc},
	} {
		c.must(c.fresh().Delete(c.ctx, r.Kind, r.ID))
	}
	c.equal("leftovers", strings.Join(c.leftovers(), ", "), "")
}

func tagsChangeInPlace(c *cloud) {
	const awkward = `a&b=<c> "d" *é`
	vpc := got(c.api.CreateVPC(c.ctx, "10.0.0.0/16", aws.Tags{aws.OwnerTag: c.owner, "old": "1", "kept": ""}))(c)
	c.must(c.api.Retag(c.ctx, aws.KindVPC, vpc, aws.TagChange{Set: aws.Tags{"new": awkward}, Remove: []string{"old"}}))
	c.equal("tags", c.survey().VPCs[0].Tags, aws.Tags{aws.OwnerTag: c.owner, "kept": "", "new": awkward})
}

func rulesConverge(c *cloud) {
	s := c.site()
	api, peers, tunnel := aws.NewRule("tcp", 6443, 6443, aws.Everywhere, "API"), aws.NewRule("tcp", 179, 179, s.group, "BGP"), aws.NewRule("4", 0, 0, s.group, "IP-in-IP")
	wantRules := func(want ...aws.Rule) {
		c.Helper()
		group, _ := aws.ByID(c.survey().SecurityGroups, s.group)
		if len(group.Rules) != len(want) || slices.ContainsFunc(want, func(r aws.Rule) bool { return !slices.Contains(group.Rules, r) }) {
			c.Errorf("rules = %v, want %v", group.Rules, want)
		}
	}
	c.must(c.api.Authorize(c.ctx, s.group, []aws.Rule{api}))
	c.must(c.api.Authorize(c.ctx, s.group, []aws.Rule{api, peers, tunnel}))
	wantRules(api, peers, tunnel)
	c.must(c.api.Revoke(c.ctx, s.group, []aws.Rule{api}))
	c.must(c.api.Revoke(c.ctx, s.group, []aws.Rule{api, tunnel}))
	wantRules(peers)
}

func groupsMatchByFilter(c *cloud) {
	s, elsewhere := c.site(), c.site()
	want := []string{c.group(s, "cni-a"), c.group(s, "cni-b"), c.group(s, "cni-c")}
	c.group(elsewhere, "cni-d")
	found := got(c.fresh().MatchGroups(c.ctx, aws.Now, s.vpc, []aws.Filter{{Name: "group-name", Values: []string{"cni-*"}}}))(c)
	c.equal("groups", slices.Sorted(slices.Values(found)), slices.Sorted(slices.Values(want)))
}

func refusalsAreClassified(c *cloud) {
	s := c.site()
	_, err := c.api.CreateSubnet(c.ctx, s.vpc, "10.0.0.0/25", moto.Region+"a", c.tags())
	c.refused("an overlapping subnet", err, fault.Exists)
	_, err = c.api.CreateSubnet(c.ctx, s.vpc, "10.9.0.0/24", moto.Region+"a", c.tags())
	c.refused("a subnet outside its VPC", err, fault.Permanent)
	_, err = c.api.CreateSecurityGroup(c.ctx, s.vpc, "nodes", "again", c.tags())
	c.refused("a second group of one name", err, fault.Exists)
	c.refused("deleting a VPC with contents", c.api.Delete(c.ctx, aws.KindVPC, s.vpc), fault.Busy)
	c.refused("deleting an unknown subnet", c.api.Delete(c.ctx, aws.KindSubnet, "subnet-0123456789abcdef0"), fault.NotFound)
}

// twice makes a create that carries a token, or is the same in every way, two times.
func (c *cloud) twice(create func(*aws.Account) (string, error)) {
	c.Helper()
	first := got(create(c.api))(c)
	c.equal("the second id", got(create(c.fresh()))(c), first)
}

func routeTableTokenIsHonoured(c *cloud) {
	s, tags := c.site(), c.tags()
	c.twice(func(api *aws.Account) (string, error) { return api.CreateRouteTable(c.ctx, s.vpc, tags) })
}

func natTokenIsHonoured(c *cloud) {
	s, tags, address := c.site(), c.tags(), got(c.api.AllocateAddress(c.ctx, c.tags()))(c)
	c.twice(func(api *aws.Account) (string, error) { return api.CreateNAT(c.ctx, s.subnet, address, tags) })
}

func subnetInUseStays(c *cloud) {
	s := c.site()
	c.launch(s)
	c.refused("deleting the subnet", c.api.Delete(c.ctx, aws.KindSubnet, s.subnet), fault.Busy)
}

func groupInUseStays(c *cloud) {
	s := c.site()
	c.launch(s)
	c.refused("deleting the group", c.api.Delete(c.ctx, aws.KindSecurityGroup, s.group), fault.Busy)
}

func addressInUseStays(c *cloud) {
	s, address := c.site(), got(c.api.AllocateAddress(c.ctx, c.tags()))(c)
	got(c.api.CreateNAT(c.ctx, s.subnet, address, c.tags()))(c)
	c.refused("releasing the address", c.api.Delete(c.ctx, aws.KindAddress, address), fault.Busy)
}
