package planner

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
)

const commonRole = "common"

var attachmentKey = aspect(gatewayKey, "attachment")

func (b *builder) cloudTag() aws.Tags { return aws.Tags{aws.CloudTag(b.Owner.Name): aws.Owned} }

// managedNetwork plans a VPC of the cluster's own, with its subnets and their way to the internet.
func (b *builder) managedNetwork() {
	spec := b.Spec.Network.VPC
	path := networkPath.Child("vpc", "cidrBlock")
	held, exists := b.held.of(vpcKey)
	have, _ := aws.ByID(b.Cloud.VPCs, held.ID)
	cidr, ok := parseRange(cmp.Or(spec.CidrBlock, have.CIDR, defaultVPCRange))
	if !ok {
		b.refuse(path, "%q is not an IPv4 range; write one like %s", spec.CidrBlock, defaultVPCRange)
		return
	}
	if b.vpcCIDR = cidr.String(); differs(have.CIDR, b.vpcCIDR) {
		b.refuse(path, "the VPC's range is %s, and AWS cannot change it; put that back", have.CIDR)
		return
	}
	if !exists && b.Journal[vpcKey].Nonce == "" && b.Provisioned {
		b.refuseMove("")
	}
	if len(b.Spec.Network.Subnets) == 0 {
		b.subnets = b.defaultSubnets(cidr)
	} else {
		b.subnets = b.listedSubnets(cidr)
	}
	if len(b.out.Problems) > 0 {
		return
	}
	b.checkLayout()
	b.vpc()
	for _, s := range b.subnets {
		b.subnet(s)
	}
	b.routes()
}

// refuseMove refuses a spec whose VPC is not the one that the cluster has been built in.
func (b *builder) refuseMove(vpc string) {
	for _, h := range b.held {
		if h.chosen && (h.Kind == aws.KindVPC || h.Kind == aws.KindSecurityGroup) && differs(h.VPC, vpc) {
			b.refuse(networkPath.Child("vpc", "id"), "the cluster is built in %s and cannot move; put the field back as it was", h.VPC)
			return
		}
	}
}

func (b *builder) vpc() {
	b.ensure(wish{
		key: vpcKey, name: b.Owner.Name + "-vpc", role: commonRole, custom: b.Spec.Network.VPC.Tags,
		diff: []plan.Change{{Field: "range", To: b.vpcCIDR}},
		create: func(ctx context.Context, a *aws.Account, _ plan.Inputs, tags aws.Tags) (string, error) {
			return a.CreateVPC(ctx, b.vpcCIDR, tags)
		},
	})
	b.set(vpcKey, plan.Change{Field: "DNS host names", To: "true"}, func(ctx context.Context, a *aws.Account, in plan.Inputs) error {
		return a.EnableDNSHostnames(ctx, in.ID(vpcKey))
	})
}

func (b *builder) subnet(s subnet) {
	id := b.ensure(wish{
		key: s.key(), name: s.title, role: s.role(), needs: usable(vpcKey),
		required: b.cloudTag().With(aws.Tags{s.balancerTag(): "1"}), custom: s.tags,
		diff: []plan.Change{{Field: "range", To: s.cidr}, {Field: "zone", To: s.zone}},
		create: func(ctx context.Context, a *aws.Account, in plan.Inputs, tags aws.Tags) (string, error) {
			return a.CreateSubnet(ctx, in.ID(vpcKey), s.cidr, s.zone, tags)
		},
	})
	have, _ := aws.ByID(b.Cloud.Subnets, id)
	if was := have.Tags[aws.RoleTag]; differs(was, s.role()) && (was == "public" || was == "private") {
		b.refuse(networkPath.Child("subnets"), "subnet %q is %s, and changing that would cut its machines off; add a subnet under a new id", s.name, was)
	}
	if have.AssignsPublicIPs != s.public {
		change := plan.Change{Field: "public addresses at launch", To: strconv.FormatBool(s.public)}
		b.update(s.key(), "addressing", nil, change, func(ctx context.Context, a *aws.Account, in plan.Inputs) error {
			return a.AssignPublicIPs(ctx, in.ID(s.key()), s.public)
		})
	}
}

// routes sends public subnets to the internet gateway, and private ones to a NAT gateway, in their own zone if it can have one.
func (b *builder) routes() {
	public := slices.DeleteFunc(slices.Clone(b.subnets), func(s subnet) bool { return !s.public })
	if len(public) == 0 {
		b.warn(networkPath.Child("subnets"), "no subnet is public, so machines will have no route to the internet; add one with isPublic: true if they need it")
	} else {
		b.gateway()
	}
	for _, s := range b.subnets {
		var exit plan.Key
		switch {
		case s.public:
			exit = gatewayKey
		case slices.ContainsFunc(public, func(p subnet) bool { return p.zone == s.zone }):
			exit = b.nat(s.zone, public)
		case len(public) > 0:
			exit = b.nat(slices.MinFunc(public, func(x, y subnet) int { return cmp.Compare(x.zone, y.zone) }).zone, public)
		}
		b.routeTable(s, exit)
	}
}

func (b *builder) gateway() {
	id := b.ensure(wish{
		// Waiting for the VPC keeps a cluster that is over its VPC quota from using up other quotas.
		key: gatewayKey, name: b.Owner.Name + "-igw", role: commonRole, needs: usable(vpcKey),
		create: func(ctx context.Context, a *aws.Account, _ plan.Inputs, tags aws.Tags) (string, error) {
			return a.CreateGateway(ctx, tags)
		},
	})
	if have, _ := aws.ByID(b.Cloud.Gateways, id); have.VPC == "" || have.VPC != b.id(vpcKey) {
		change := plan.Change{Field: "attached to", From: have.VPC, To: string(vpcKey)}
		b.update(gatewayKey, "attachment", usable(vpcKey), change, func(ctx context.Context, a *aws.Account, in plan.Inputs) error {
			return a.AttachGateway(ctx, in.ID(gatewayKey), in.ID(vpcKey))
		})
	}
}

// nat plans a zone's NAT gateway and its address, unless that is done already, and returns the gateway's key.
func (b *builder) nat(zone string, public []subnet) plan.Key {
	key, addressKey := keyOf(aws.KindNAT, zone), keyOf(aws.KindAddress, zone)
	if b.wanted[key] {
		return key
	}
	address, _ := aws.ByID(b.Cloud.Addresses, b.ensure(wish{
		key: addressKey, name: b.Owner.Name + "-eip-common", role: commonRole, needs: usable(vpcKey),
		create: func(ctx context.Context, a *aws.Account, _ plan.Inputs, tags aws.Tags) (string, error) {
			return a.AllocateAddress(ctx, tags)
		},
	}))
	if address.IP == "" {
		b.natSources = append(b.natSources, source{key: addressKey})
	} else {
		b.natAddress(address.IP)
	}

	home := public[slices.IndexFunc(public, func(s subnet) bool { return s.zone == zone })]
	held, _ := b.held.of(key)
	have, _ := aws.ByID(b.Cloud.NATs, held.ID)
	b.ensure(wish{
		key: key, name: b.Owner.Name + "-nat", role: commonRole, needs: append(usable(home.key(), addressKey), attachmentKey),
		diff: []plan.Change{{Field: "subnet", To: home.name}}, outdated: b.displaced(have.Subnet, home),
		create: func(ctx context.Context, a *aws.Account, in plan.Inputs, tags aws.Tags) (string, error) {
			return a.CreateNAT(ctx, in.ID(home.key()), in.ID(addressKey), tags)
		},
	})
	return key
}

func (b *builder) natAddress(ip string) {
	b.natSources = append(b.natSources, source{literal: ip + "/32"})
	b.out.Network.NatGatewaysIPs = distinct(append(b.out.Network.NatGatewaysIPs, ip))
}

// displaced returns the move to home of something whose own subnet is leaving the spec, or nil.
func (b *builder) displaced(from string, home subnet) *plan.Change {
	leaving := slices.ContainsFunc(b.held, func(h holding) bool { return h.chosen && h.ID == from && !b.wanted[h.key] })
	if !leaving {
		return nil
	}
	return &plan.Change{Field: "subnet", From: from, To: home.name}
}

// routeTable plans a subnet's own table. exit is what its default route leads to, if it has one.
func (b *builder) routeTable(s subnet, exit plan.Key) {
	key := keyOf(aws.KindRouteTable, s.name)
	have, _ := aws.ByID(b.Cloud.RouteTables, b.ensure(wish{
		key: key, name: b.Owner.Name + "-rt-" + s.role() + "-" + s.zone, role: commonRole, required: b.cloudTag(), needs: usable(vpcKey),
		create: func(ctx context.Context, a *aws.Account, in plan.Inputs, tags aws.Tags) (string, error) {
			return a.CreateRouteTable(ctx, in.ID(vpcKey), tags)
		},
	}))
	if exit != "" && (have.DefaultTarget == "" || have.DefaultTarget != b.id(exit)) {
		change := plan.Change{Field: "route " + aws.Everywhere, From: have.DefaultTarget, To: string(exit)}
		b.update(key, "route", append(usable(exit), attachmentKey), change, func(ctx context.Context, a *aws.Account, in plan.Inputs) error {
			return a.SetDefaultRoute(ctx, in.ID(key), in.ID(exit))
		})
	}
	if _, associated := have.Associations[b.id(s.key())]; !associated {
		current, _ := b.associatedTable(b.id(s.key()))
		b.update(key, "association", usable(s.key()), plan.Change{Field: "subnet", To: s.name}, func(ctx context.Context, a *aws.Account, in plan.Inputs) error {
			return a.Associate(ctx, in.ID(key), in.ID(s.key()), current)
		})
	}
}

func (b *builder) associatedTable(subnet string) (aws.RouteTable, bool) {
	for _, table := range b.Cloud.RouteTables {
		if _, ok := table.Associations[subnet]; ok {
			return table, true
		}
	}
	return aws.RouteTable{}, false
}
