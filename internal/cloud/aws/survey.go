package aws

import (
	"context"
	"slices"
)

// Survey is the part of an account that concerns one cluster. Every list is in order of id.
type Survey struct {
	VPCs           []VPC
	Subnets        []Subnet
	Gateways       []Gateway
	Addresses      []Address
	NATs           []NAT
	RouteTables    []RouteTable
	SecurityGroups []SecurityGroup
	Balancers      []Balancer
	TargetGroups   []TargetGroup
}

// Survey returns the resources that have any of the keys as their id, VPC, owner or balancer
// name, and everything in the VPCs among them. Kinds with a resource in flux are read afresh.
func (a *Account) Survey(ctx context.Context, age Age, keys ...string) (Survey, error) {
	r := &surveyor{age: age, keys: slices.Clone(keys)}
	s := Survey{VPCs: surveyed(ctx, r, vpcs.in(a))}
	for _, vpc := range s.VPCs {
		r.keys = append(r.keys, vpc.ID)
	}
	s.Subnets = surveyed(ctx, r, subnets.in(a))
	s.Gateways = surveyed(ctx, r, gateways.in(a))
	s.Addresses = surveyed(ctx, r, addresses.in(a))
	s.NATs = surveyed(ctx, r, nats.in(a))
	s.RouteTables = surveyed(ctx, r, routeTables.in(a))
	s.SecurityGroups = surveyed(ctx, r, securityGroups.in(a))
	s.Balancers = append(surveyed(ctx, r, networkBalancers.in(a)), surveyed(ctx, r, classicBalancers.in(a))...)
	s.TargetGroups = surveyed(ctx, r, targetGroups.in(a))
	return s, r.err
}

// Resources returns everything in the survey.
func (s Survey) Resources() []Resource {
	return slices.Concat(
		resourcesOf(s.VPCs), resourcesOf(s.Subnets), resourcesOf(s.Gateways), resourcesOf(s.Addresses), resourcesOf(s.NATs),
		resourcesOf(s.RouteTables), resourcesOf(s.SecurityGroups), resourcesOf(s.Balancers), resourcesOf(s.TargetGroups),
	)
}

// ByID returns the resource that has the id, or a zero value.
func ByID[T any, P embedder[T]](items []T, id string) (item T, found bool) {
	for i := range items {
		if P(&items[i]).resource().ID == id {
			return items[i], true
		}
	}
	return item, false
}

// surveyor stops reading at the first error.
type surveyor struct {
	age  Age
	keys []string
	err  error
}

func surveyed[T any, P embedder[T]](ctx context.Context, r *surveyor, v *view[T]) []T {
	if r.err != nil {
		return nil
	}
	items, err := v.group(ctx, r.age, r.keys...)
	inFlux := func(item T) bool {
		phase := P(&item).resource().Phase
		return phase == Starting || phase == Leaving
	}
	if r.age > Fresh && slices.ContainsFunc(items, inFlux) {
		items, err = v.group(ctx, Fresh, r.keys...)
	}
	r.err = err
	return items
}
