package topology

import (
	"cmp"
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/classrules"
)

func (in inventory) pool(name string) *clusterv1.MachinePool {
	for _, obj := range in {
		if pool, ok := obj.(*clusterv1.MachinePool); ok && pool.Labels[clusterv1.ClusterTopologyMachinePoolNameLabel] == name {
			return pool
		}
	}
	return nil
}

// addPool adds the pool at an index of the topology, with its infrastructure and its KubeadmConfig.
func (e *expander) addPool(ctx context.Context, index int, when turn) (err error) {
	asked := &e.cluster.Spec.Topology.Workers.MachinePools[index]
	classIndex := classrules.PoolClassIndex(e.class, asked.Class)
	class := &e.class.Spec.Workers.MachinePools[classIndex]
	bootstrapUse, infrastructureUse := classrules.PoolUses(e.class, classIndex)

	var name string
	stored := e.stored.pool(asked.Name)
	if stored != nil {
		name = stored.Name
	} else if name, err = e.newName(ctx, class.Naming.Template, asked.Name); err != nil {
		return err
	}
	bootstrapRef, infrastructureRef := madeRef(bootstrapUse, name), madeRef(infrastructureUse, name)
	identity := clusterv1.ObjectMeta{Labels: map[string]string{clusterv1.ClusterTopologyMachinePoolNameLabel: asked.Name}}
	metadata := e.ownMetadata(class.Metadata, asked.Metadata, identity)
	delete(metadata.Annotations, clusterv1.ClusterTopologyHoldUpgradeSequenceAnnotation)
	delete(metadata.Annotations, clusterv1.ClusterTopologyDeferUpgradeAnnotation)
	variables, err := e.variablesFor(e.variables.Pools[index], fields{"machinePool": fields{
		"name": name, "topologyName": asked.Name, "class": asked.Class,
		"version": e.cluster.Spec.Topology.Version, "replicas": asked.Replicas, "metadata": metadata,
		"bootstrap": fields{"configRef": fields{"name": name}}, "infrastructureRef": fields{"name": name},
	}})
	if err != nil {
		return err
	}
	bootstrap, err := e.build(ctx, bootstrapUse, variables, bootstrapRef)
	if err != nil {
		return err
	}
	infrastructure, err := e.build(ctx, infrastructureUse, variables, infrastructureRef)
	if err != nil {
		return err
	}

	pool := &clusterv1.MachinePool{Spec: clusterv1.MachinePoolSpec{
		ClusterName: e.cluster.Name, Replicas: asked.Replicas, FailureDomains: listOr(asked.FailureDomains, class.FailureDomains),
		Template: clusterv1.MachineTemplateSpec{ObjectMeta: metadata, Spec: clusterv1.MachineSpec{
			ClusterName: e.cluster.Name, Version: e.cluster.Spec.Topology.Version,
			Bootstrap: clusterv1.Bootstrap{ConfigRef: bootstrapRef}, InfrastructureRef: infrastructureRef,
			MinReadySeconds: cmp.Or(asked.MinReadySeconds, class.MinReadySeconds), Taints: listOr(asked.Taints, class.Taints),
			Deletion: clusterv1.MachineDeletionSpec{
				NodeDrainTimeoutSeconds:        cmp.Or(asked.Deletion.NodeDrainTimeoutSeconds, class.Deletion.NodeDrainTimeoutSeconds),
				NodeVolumeDetachTimeoutSeconds: cmp.Or(asked.Deletion.NodeVolumeDetachTimeoutSeconds, class.Deletion.NodeVolumeDetachTimeoutSeconds),
				NodeDeletionTimeoutSeconds:     cmp.Or(asked.Deletion.NodeDeletionTimeoutSeconds, class.Deletion.NodeDeletionTimeoutSeconds),
			},
		}},
	}}
	e.mark(pool, name, metadata)
	made := &part{object: pool}
	e.parts = append(e.parts, made)
	// The infrastructure is what rolls, so that is what waits while the three change.
	rolled := e.stored.find(infrastructureRef.Kind, name)
	for _, p := range []*part{bootstrap, infrastructure, made} {
		e.mark(p.object, name, identity)
		p.path, p.turn, p.group = topologyPath.Child("workers", "machinePools").Index(index), when, rolled
	}
	return nil
}
