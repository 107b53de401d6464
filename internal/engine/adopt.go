package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/deployment"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Adopt reads the cloud, and changes the objects in future so that the controllers carry on where Cluster API's left off.
func (c *Clouds) Adopt(ctx context.Context, future *manifest.Set, cluster *clusterv1.Cluster, original contract.Originals) error {
	view, err := inspect.Load(ctx, future, Catalog(), cluster)
	if err != nil {
		return err
	}
	providers := c.providers()
	i := slices.IndexFunc(providers, func(p contract.Provider) bool { return p.Kinds().Cluster.Kind == cluster.Spec.InfrastructureRef.Kind })
	infrastructure, exists := view.Infrastructure.(contract.InfrastructureCluster)
	if i < 0 || !exists || !ptr.Deref(cluster.Status.Initialization.InfrastructureProvisioned, false) {
		return errors.New("its infrastructure is not built; let Cluster API finish, or delete it there")
	}
	if len(view.Pools) > 0 {
		return fmt.Errorf("its MachinePool/%s cannot be taken over without replacing its instances; move its workloads to a MachineDeployment first", view.Pools[0].Name)
	}
	handover := contract.Handover{Store: future, Cluster: cluster, Infrastructure: infrastructure, Original: original}
	// Every try must come to the same id.
	id := sha256.Sum256([]byte(view.Infrastructure.GetUID()))
	guard.SetAnnotation(view.Infrastructure, contract.OwnerAnnotation, hex.EncodeToString(id[:13]))
	for _, member := range view.Members() {
		machine, _ := member.Infrastructure.(contract.InfrastructureMachine)
		if machine == nil || machine.InstanceProviderID() == "" {
			return fmt.Errorf("its Machine/%s has no instance yet; let Cluster API finish, or delete the Machine there", member.Name)
		}
		handover.Machines = append(handover.Machines, machine)
	}
	if err := providers[i].Adopt(ctx, handover); err != nil {
		return err
	}
	future.Put(handover.Infrastructure)
	for _, machine := range handover.Machines {
		future.Put(machine)
	}
	for _, group := range view.Groups {
		workers, ok := group.Object.(*clusterv1.MachineDeployment)
		if !ok {
			continue
		}
		sets, err := deployment.RecordSettings(ctx, future, Catalog(), workers)
		if err != nil {
			return fmt.Errorf("%s: %w", inspect.Name(workers), err)
		}
		for _, set := range sets {
			future.Put(set)
		}
	}
	return nil
}

// Orphans returns what Bulkhead made in an estate and no object of the store owns.
func Orphans(ctx context.Context, estate contract.Estate, stored func(context.Context) (*manifest.Set, error)) ([]contract.Orphan, error) {
	// The cloud is read first, since an owner id is stored before anything carries it.
	owners, err := estate.Owners(ctx)
	if err != nil {
		return nil, err
	}
	objects, err := stored(ctx)
	if err != nil {
		return nil, err
	}
	known := map[string]bool{}
	for _, obj := range objects.Objects() {
		known[obj.GetAnnotations()[contract.OwnerAnnotation]] = true
	}
	slices.SortFunc(owners, func(a, b contract.Orphan) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Owner, b.Owner))
	})
	return slices.DeleteFunc(owners, func(o contract.Orphan) bool { return known[o.Owner] }), nil
}
