package openstack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// machinesPrefix starts the keys of machines' resources in their cluster's plan.
const machinesPrefix = "machine/"

// The descriptions that Kubernetes' cloud controller gives to what it makes for a Service.
const (
	serviceBalancer = "Kubernetes external service "
	serviceAddress  = "Floating IP for Kubernetes external service "
)

// removal plans the deletion of resources in dependency order. It looks at no spec.
type removal struct {
	*planner
	doomed func(cloud.Meta) bool
}

// removeAll plans to delete everything that the holder owns.
func (p *planner) removeAll() { removal{p, p.owns}.planAll() }

func (p *planner) removeTwins() {
	removal{p, func(item cloud.Meta) bool { return slices.Contains(p.twins, item.ID) }}.planAll()
}

// removeKeys plans to delete the holder's own resources under some keys, and returns the keys of those steps.
func (p *planner) removeKeys(unwanted func(plan.Key) bool) []plan.Key {
	start := len(p.Steps)
	removal{p, func(item cloud.Meta) bool { return p.owns(item) && unwanted(p.keyOf(item)) }}.planAll()
	for _, key := range slices.Sorted(maps.Keys(p.recorded)) {
		// A finished Delete clears the journal's entry, so that the key can be used again without a wait.
		if unwanted(key) && p.Known[key] == "" && p.recorded[key].ID != "" {
			p.Add(change(key, plan.Delete, nil, nil, func(context.Context, *cloud.Account, plan.Inputs) error { return nil }))
		}
	}
	return each(p.Steps[start:], func(s step) plan.Key { return s.Key })
}

func (p *planner) keyOf(item cloud.Meta) plan.Key {
	for key := range p.recorded {
		if p.is(key, item) {
			return key
		}
	}
	switch mark := item.Mark(); {
	case mark.Owner == "":
		return plan.Key("service/" + item.ID)
	case mark.Machine != p.mark.Machine:
		return plan.Key(machinesPrefix + mark.Machine + "/" + mark.Resource)
	default:
		return plan.Key(mark.Resource)
	}
}

// freeKey returns a resource's key, with its id added if another resource has that key.
func (p *planner) freeKey(item cloud.Meta) plan.Key {
	key := p.keyOf(item)
	taken := slices.ContainsFunc(p.Steps, func(s step) bool { return s.Key == key })
	if keeper := cmp.Or(p.Known[key], p.recorded[key].ID, item.ID); taken || keeper != item.ID {
		key = subKey(key, item.ID)
	}
	p.Know(key, item.ID)
	return key
}

func deleteStep[T cloud.Resource](kind cloud.Kind[T], key plan.Key, item T, needs []plan.Key) step {
	diff := []plan.Change{{Field: kind.Noun, From: label(item.Common())}}
	return change(key, plan.Delete, diff, needs, func(ctx context.Context, account *cloud.Account, _ plan.Inputs) error {
		return kind.Delete(ctx, account, idOf(item))
	})
}

func label(item cloud.Meta) string {
	if item.Name == "" {
		return item.ID
	}
	return fmt.Sprintf("%s (%s)", cloud.CloudText(item.Name), item.ID)
}

func doomedOf[T cloud.Resource](r removal, seen []T) []T {
	return where(seen, func(item T) bool { return r.doomed(item.Common()) })
}

// remove plans the deletion of items. busy is for a kind that goes slowly: it says why
// an item cannot be deleted now, if it cannot, and dependants wait until the item is gone.
func remove[T cloud.Resource](r removal, kind cloud.Kind[T], items []T, needs []plan.Key, busy func(T) string) []plan.Key {
	return each(items, func(item T) plan.Key {
		s := deleteStep(kind, r.freeKey(item.Common()), item, needs)
		switch {
		case busy == nil:
		case busy(item) != "":
			s.Run = plan.Await[*cloud.Account](s.Key, busy(item)).Run
		default:
			s = thenWait(s, "it is being deleted")
		}
		r.Add(s)
		return s.Key
	})
}

func because(holds bool, reason string) string {
	if holds {
		return reason
	}
	return ""
}

func (r removal) planAll() {
	// A Service's load balancer counts as the cluster's only on a network that is the cluster's alone.
	networks := each(doomedOf(r, r.seen.networks), idOf)
	balancers := where(r.seen.balancers, func(b cloud.LoadBalancer) bool {
		return r.doomed(b.Meta) || (slices.Contains(networks, b.NetworkID) && strings.HasPrefix(b.Description, serviceBalancer))
	})
	frontPorts := distinct(each(balancers, func(b cloud.LoadBalancer) string { return b.PortID }))
	// These go first: once its load balancer is gone, nothing ties a Service's floating IP to us.
	addresses := remove(r, cloud.FloatingIPs, where(r.seen.addresses, func(ip cloud.FloatingIP) bool {
		return r.doomed(ip.Meta) || (slices.Contains(frontPorts, ip.PortID) && strings.HasPrefix(ip.Description, serviceAddress))
	}), nil, nil)
	fronts := remove(r, cloud.LoadBalancers, balancers, addresses, func(b cloud.LoadBalancer) string { return because(b.Pending(), "it is "+b.State) })

	servers := remove(r, cloud.Servers, doomedOf(r, r.seen.servers), nil, func(s cloud.Server) string { return because(s.Task == "deleting", "it is being deleted") })
	remove(r, cloud.Volumes, doomedOf(r, r.seen.volumes), servers, func(v cloud.Volume) string { return because(v.Status == "deleting", "it is being deleted") })
	users := slices.Concat(addresses, fronts, remove(r, cloud.Ports, doomedOf(r, r.seen.ports), servers, nil))

	// A load balancer has ports that cannot be told from a stranger's, so judgement waits until it is gone.
	strangers := where(r.seen.ports, func(port cloud.Port) bool { return len(balancers) == 0 && !r.doomed(port.Meta) && !port.IsNeutrons() })
	remove(r, cloud.SecurityGroups, where(doomedOf(r, r.seen.groups), func(group cloud.SecurityGroup) bool {
		return unblocked(r, group.Meta, where(strangers, func(port cloud.Port) bool { return slices.Contains(port.SecurityGroups, group.ID) }), describePort)
	}), users, nil)
	r.planNetworks(strangers, users)
}

func (r removal) planNetworks(strangers []cloud.Port, users []plan.Key) {
	subnets := doomedOf(r, r.seen.subnets)
	onOurs := func(port cloud.Port) bool { return slices.ContainsFunc(each(subnets, idOf), port.On) }
	interfaces := where(r.seen.ports, cloud.Port.IsRouterInterface)
	for _, network := range doomedOf(r, r.seen.networks) {
		// Deleting a network would take a stranger's subnet along, and detaching the router would cut off a stranger's server.
		guests := where(r.seen.subnets, func(s cloud.Subnet) bool { return s.NetworkID == network.ID && !r.doomed(s.Meta) })
		if !unblocked(r, network.Meta, where(strangers, func(port cloud.Port) bool { return port.NetworkID == network.ID }), describePort) ||
			!unblocked(r, network.Meta, guests, func(s cloud.Subnet) string { return "subnet " + label(s.Meta) }) {
			return
		}
	}
	routers := where(doomedOf(r, r.seen.routers), func(router cloud.Router) bool {
		return unblocked(r, router.Meta, where(interfaces, func(port cloud.Port) bool { return port.DeviceID == router.ID && !onOurs(port) }), describePort)
	})
	detached := users
	for _, subnet := range subnets {
		for _, routerID := range distinct(each(where(interfaces, func(port cloud.Port) bool { return port.On(subnet.ID) }), func(port cloud.Port) string { return port.DeviceID })) {
			router, ours := first(routers, func(router cloud.Router) bool { return router.ID == routerID })
			key := subKey(subKey(interfaceKey, routerID), subnet.CIDR)
			r.Add(change(key, plan.Delete, nil, users, detach(routerID, subnet.ID, ours && len(router.Routes) > 0)))
			detached = append(slices.Clone(detached), key)
		}
	}
	remove(r, cloud.Routers, routers, detached, nil)
	remove(r, cloud.Networks, doomedOf(r, r.seen.networks), slices.Concat(detached, remove(r, cloud.Subnets, subnets, detached, nil)), nil)
}

// detach can first clear the routes to pods that the cloud controller left, which would hold the interface.
func detach(routerID, subnetID string, clearRoutes bool) action {
	return func(ctx context.Context, account *cloud.Account, _ plan.Inputs) error {
		if clearRoutes {
			if err := cloud.Routers.Update(ctx, account, routerID, cloud.Fields{"routes": []any{}}); err != nil {
				return err
			}
		}
		return account.DetachSubnet(ctx, routerID, subnetID)
	}
}

// unblocked reports whether nothing of a stranger's holds a resource, and otherwise names what does.
func unblocked[T any](r removal, item cloud.Meta, blockers []T, describe func(T) string) bool {
	if len(blockers) > 0 {
		r.report(fmt.Errorf("%s cannot be deleted while it is used by %s, which Bulkhead did not make; remove that", label(item), strings.Join(each(blockers, describe), ", ")))
	}
	return len(blockers) == 0
}

func describePort(port cloud.Port) string {
	if port.DeviceID == "" {
		return "port " + label(port.Meta)
	}
	return fmt.Sprintf("port %s of %s", label(port.Meta), cloud.CloudText(port.DeviceOwner+" "+port.DeviceID))
}
