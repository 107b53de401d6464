package openstack

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Estate is one region of a project.
type Estate struct{ Account *cloud.Account }

func (e Estate) survey(ctx context.Context, mark cloud.Mark) *observer {
	seen := &observer{account: e.Account.Sharing(0), holder: holder{mark: mark}}
	seen.readServers(ctx)
	seen.readNetworks(ctx)
	seen.readPorts(ctx)
	seen.readGuestPorts(ctx)
	if e.Account.Has(cloud.Octavia) {
		seen.readBalancers(ctx)
	}
	if e.Account.Has(cloud.Cinder) {
		seen.readVolumes(ctx)
	}
	return seen
}

// Owners implements contract.Estate.
func (e Estate) Owners(ctx context.Context) ([]contract.Orphan, error) {
	seen, byOwner := e.survey(ctx, cloud.Mark{}), map[string]contract.Orphan{}
	noteOwners(byOwner, networkKey, seen.networks)
	noteOwners(byOwner, subnetKey, seen.subnets)
	noteOwners(byOwner, routerKey, seen.routers)
	noteOwners(byOwner, groupKey, seen.groups)
	noteOwners(byOwner, addressKey, seen.addresses)
	noteOwners(byOwner, balancerKey, seen.balancers)
	noteOwners(byOwner, serverKey, seen.servers)
	noteOwners(byOwner, portKey, seen.ports)
	noteOwners(byOwner, volumeKey, seen.volumes)
	return slices.Collect(maps.Values(byOwner)), seen.err
}

func noteOwners[T cloud.Resource](byOwner map[string]contract.Orphan, kind plan.Key, items []T) {
	for _, item := range items {
		if mark := item.Common().Mark(); mark.Owner != "" {
			resources := append(byOwner[mark.Owner].Resources, contract.OrphanResource{Kind: string(kind), ID: idOf(item)})
			byOwner[mark.Owner] = contract.Orphan{Owner: mark.Owner, Cluster: mark.Cluster, Resources: resources}
		}
	}
}

// Clear implements contract.Estate.
func (e Estate) Clear(ctx context.Context, orphan contract.Orphan) (string, error) {
	seen := e.survey(ctx, cloud.Mark{Owner: orphan.Owner, Cluster: orphan.Cluster})
	p := &planner{holder: seen.holder, seen: seen.inventory}
	if p.removeAll(); seen.err != nil || p.idle() {
		return "", seen.err
	}
	journal, _ := plan.OpenJournal("", nil) // deletes enter nothing in it
	result, err := plan.Execute(ctx, e.Account, p.Plan, journal)
	return cmp.Or(result.Waiting(), "a last look"), errors.Join(append(p.faults, err)...)
}
