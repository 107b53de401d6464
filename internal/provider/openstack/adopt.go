package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Adopt goes by the ids that Cluster API keeps in status, since names prove nothing.
func (o openStack) Adopt(ctx context.Context, handover contract.Handover) error {
	infra, ok := handover.Infrastructure.(*infrav1.OpenStackCluster)
	if !ok {
		return fmt.Errorf("the OpenStack provider cannot adopt a %T", handover.Infrastructure)
	}
	account, err := connect(ctx, o.connector, handover.Store, infra, infra.Spec.IdentityRef)
	if err != nil {
		return err
	}
	ids, err := inheritedByCluster(ctx, account, infra, handover)
	if err != nil {
		return err
	}
	inherit(infra, account, ids)
	c, err := surveyCluster(ctx, account, infra, handover.Cluster.Name, nil)
	if err != nil {
		return fmt.Errorf("OpenStackCluster/%s: %w", infra.Name, err)
	}
	infra.Status = c.status
	infra.Status.Initialization.Provisioned = true
	for _, obj := range handover.Machines {
		if machine, ok := obj.(*infrav1.OpenStackMachine); ok {
			if err := o.adoptMachine(ctx, handover, member{infra, &clusterv1.Machine{ObjectMeta: machine.ObjectMeta}, machine, specPath}); err != nil {
				return fmt.Errorf("OpenStackMachine/%s: %w", machine.Name, err)
			}
		}
	}
	return nil
}

func inherit(obj client.Object, account *cloud.Account, ids map[plan.Key]string) {
	guard.SetAnnotation(obj, projectAnnotation, placeOf(account))
	guard.SetAnnotation(obj, plan.JournalAnnotation, plan.Inherit(ids, guard.CreatedAt(obj)))
}

// inheritedByServer reads an OpenStackServer, or else the status in which older releases kept the same.
func inheritedByServer(prefix, serverID string, holders ...map[string]any) map[plan.Key]string {
	ids := map[plan.Key]string{plan.Key(prefix) + serverKey: serverID}
	for _, holder := range holders {
		for i := 0; ; i++ {
			id := jsonform.Text(holder, fmt.Sprintf("resources.ports[%d].id", i))
			if id == "" {
				break
			}
			ids[plan.Key(prefix)+subKey(portKey, i)] = id
		}
	}
	return ids
}

func inheritedByCluster(ctx context.Context, account *cloud.Account, infra *infrav1.OpenStackCluster, handover contract.Handover) (map[plan.Key]string, error) {
	spec, status := &infra.Spec, jsonform.Map(handover.Original(Kinds().Cluster.Kind, infra.Name), "status")
	was := func(path string) string { return jsonform.Text(status, path) }
	ids := map[plan.Key]string{}
	if managesNetwork(spec) {
		ids[networkKey], ids[subnetKey] = was("network.id"), was("network.subnets[0].id")
		ids[routerKey] = because(spec.Router == nil, was("router.id"))
	}
	if spec.ManagedSecurityGroups != nil {
		ids[subKey(groupKey, controlPlaneRole)] = was("controlPlaneSecurityGroup.id")
		ids[subKey(groupKey, workerRole)] = was("workerSecurityGroup.id")
		ids[subKey(groupKey, bastionRole)] = was("bastionSecurityGroup.id")
	}
	seen := newObserver(account, infra, clusterMark(infra))
	seen.readNetworks(ctx)
	// An address that the spec names is the user's.
	addressID := func(named, address string) string {
		found, _ := first(seen.addresses, func(ip cloud.FloatingIP) bool { return named == "" && ip.Address == address })
		return found.ID
	}
	if wantsFloatingIP(spec) {
		ids[apiAddressKey] = addressID(spec.APIServer.FloatingIP, endpointAddress(spec))
	}
	if hasBastion(spec) {
		server := jsonform.Map(handover.Original("OpenStackServer", handover.Cluster.Name+"-bastion"), "status")
		maps.Copy(ids, inheritedByServer(bastionKeys(spec.Bastion), was("bastion.id"), jsonform.Map(status, "bastion"), server))
		ids[subKey(addressKey, bastionRole)] = addressID(spec.Bastion.FloatingIP, was("bastion.floatingIP"))
	}
	if hasBalancer(spec) {
		ids[balancerKey] = cmp.Or(was("apiServerManagedLoadBalancer.id"), was("apiServerLoadBalancer.id"))
		seen.readListeners(ctx)
		for _, listener := range seen.listeners {
			if slices.Contains(listener.LoadBalancers, cloud.Link{ID: ids[balancerKey]}) && slices.Contains(apiPorts(spec), listener.Port) {
				ids[subKey("listener", listener.Port)], ids[subKey("pool", listener.Port)] = listener.ID, listener.PoolID
			}
		}
	}
	return ids, seen.err
}

func (o openStack) adoptMachine(ctx context.Context, handover contract.Handover, m member) error {
	machine := m.machine
	account, err := connect(ctx, o.connector, handover.Store, machine, m.identity())
	if err != nil {
		return err
	}
	id := machine.Spec.ProviderID[strings.LastIndex(machine.Spec.ProviderID, "/")+1:]
	statusOfKind := func(kind string) map[string]any { return jsonform.Map(handover.Original(kind, machine.Name), "status") }
	inherit(machine, account, inheritedByServer("", id, statusOfKind(Kinds().Machine.Kind), statusOfKind("OpenStackServer")))
	p, err := surveyMachine(ctx, account, m, nil)
	switch {
	case err != nil:
		return err
	case p.missing:
		return fmt.Errorf("its server %s is gone; let Cluster API replace its Machine first", id)
	}
	p.record(m)
	return errors.Join(p.faults...)
}
