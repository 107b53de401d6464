package preview

import (
	"context"
	"fmt"

	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/controlplane"
	"github.com/bulkhead/bulkhead/internal/controller/deployment"
	"github.com/bulkhead/bulkhead/internal/controller/machineset"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// forecast says what becomes of each of the cluster's machines.
func (p Planner) forecast(ctx context.Context, store client.Reader, view *inspect.Cluster) (contract.Forecast, error) {
	going := !view.DeletionTimestamp.IsZero()
	all := contract.Forecast{Machines: asTheyAre(view.Loose, "", going)}
	for _, group := range view.Groups {
		name := inspect.Name(group.Object)
		if reason := guard.PauseReason(group.Object, view.Cluster); reason != "" && !going {
			all.Machines = append(all.Machines, asTheyAre(group.Members, name, false)...)
			all.Notes = append(all.Notes, plan.Finding{Object: name, Message: "its machines stay as they are while " + reason})
			continue
		}
		if going || !group.Object.GetDeletionTimestamp().IsZero() {
			all.Machines = append(all.Machines, asTheyAre(group.Members, name, true)...)
			continue
		}
		forecast, err := p.forecastGroup(ctx, store, group.Object)
		if err != nil {
			return all, fmt.Errorf("%s: %w", name, err)
		}
		all.Machines = append(all.Machines, forecast.Machines...)
		all.Notes = append(all.Notes, forecast.Notes...)
	}
	return all, nil
}

func (p Planner) forecastGroup(ctx context.Context, store client.Reader, group client.Object) (contract.Forecast, error) {
	switch typed := group.(type) {
	case *controlplanev1.KubeadmControlPlane:
		return controlplane.Forecast(ctx, store, p.Catalog, typed)
	case *clusterv1.MachineDeployment:
		return deployment.Forecast(ctx, store, p.Catalog, typed)
	case *clusterv1.MachineSet:
		return machineset.Forecast(ctx, store, p.Catalog, typed)
	}
	return contract.Forecast{}, nil
}

// asTheyAre plans machines that no group is about to change.
func asTheyAre(members []inspect.Member, group string, going bool) []contract.PlannedMachine {
	var machines []contract.PlannedMachine
	for _, member := range members {
		ref := member.Spec.InfrastructureRef
		planned := contract.PlannedMachine{
			Machine: member.Machine, Infrastructure: member.Infrastructure,
			Source: ref.Kind + "/" + ref.Name, SourcePath: "spec", Group: group,
		}
		switch {
		case going || !member.DeletionTimestamp.IsZero():
			planned.Fate = contract.Leaves
		case member.UID == "":
			planned.Fate = contract.Arrives
		}
		machines = append(machines, planned)
	}
	return machines
}

func plannedPools(view *inspect.Cluster) (pools []contract.PlannedPool) {
	for _, pool := range view.Pools {
		if pool.Infrastructure != nil && guard.PauseReason(pool.Infrastructure, view.Cluster) == "" {
			going := view.DeletionTimestamp != nil || pool.DeletionTimestamp != nil || pool.Infrastructure.GetDeletionTimestamp() != nil
			pools = append(pools, contract.PlannedPool{Leaves: going, Pool: pool.MachinePool, Infrastructure: pool.Infrastructure, Digest: pool.Digest()})
		}
	}
	return pools
}
