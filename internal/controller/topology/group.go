package topology

import (
	"cmp"
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/classrules"
)

// addGroup adds the deployment at an index of the topology, with its templates and health check.
func (e *expander) addGroup(ctx context.Context, index int, when turn) (err error) {
	asked := &e.cluster.Spec.Topology.Workers.MachineDeployments[index]
	classIndex := classrules.GroupClassIndex(e.class, asked.Class)
	class := &e.class.Spec.Workers.MachineDeployments[classIndex]
	bootstrapUse, machinesUse := classrules.GroupUses(e.class, classIndex)

	var name, bootstrapName, machinesName string
	stored := e.stored.deployment(asked.Name)
	if stored != nil {
		name = stored.Name
		bootstrapName = e.keptName(stored.Spec.Template.Spec.Bootstrap.ConfigRef, name)
		machinesName = e.keptName(stored.Spec.Template.Spec.InfrastructureRef, name)
	} else if name, err = e.newName(ctx, class.Naming.Template, asked.Name); err != nil {
		return err
	}
	bootstrapRef, machinesRef := copyRef(bootstrapUse, cmp.Or(bootstrapName, name)), copyRef(machinesUse, cmp.Or(machinesName, name))

	identity := clusterv1.ObjectMeta{Labels: map[string]string{clusterv1.ClusterTopologyMachineDeploymentNameLabel: asked.Name}}
	metadata := e.ownMetadata(class.Metadata, asked.Metadata, identity)
	delete(metadata.Annotations, clusterv1.ClusterTopologyHoldUpgradeSequenceAnnotation)
	delete(metadata.Annotations, clusterv1.ClusterTopologyDeferUpgradeAnnotation)
	variables, err := e.variablesFor(e.variables.Groups[index], fields{"machineDeployment": fields{
		"name": name, "topologyName": asked.Name, "class": asked.Class,
		"version": e.cluster.Spec.Topology.Version, "replicas": asked.Replicas, "metadata": metadata,
		"bootstrap": fields{"configRef": fields{"name": bootstrapRef.Name}}, "infrastructureRef": fields{"name": machinesRef.Name},
	}})
	if err != nil {
		return err
	}
	bootstrap, err := e.build(ctx, bootstrapUse, variables, bootstrapRef)
	if err != nil {
		return err
	}
	machines, err := e.build(ctx, machinesUse, variables, machinesRef)
	if err != nil {
		return err
	}

	deployment := &clusterv1.MachineDeployment{Spec: deploymentSpec(class, asked)}
	e.mark(deployment, name, metadata)
	spec, machine := &deployment.Spec, &deployment.Spec.Template.Spec
	spec.ClusterName, machine.ClusterName, machine.Version = e.cluster.Name, e.cluster.Name, e.cluster.Spec.Topology.Version
	spec.Selector.MatchLabels, spec.Template.ObjectMeta = e.ownMetadata(identity).Labels, metadata
	machine.Bootstrap.ConfigRef, machine.InfrastructureRef = bootstrapRef, machinesRef
	made := &part{object: deployment}
	e.parts = append(e.parts, made)
	for _, p := range []*part{bootstrap, machines, made} {
		e.mark(p.object, p.object.GetName(), identity)
		if p.path, p.turn = topologyPath.Child("workers", "machineDeployments").Index(index), when; stored != nil {
			p.group = stored
		}
	}
	e.addHealthCheck(made, groupHealth(class, asked), identity.Labels)
	return nil
}

// deploymentSpec lays the topology's settings over the class's.
func deploymentSpec(class *clusterv1.MachineDeploymentClass, asked *clusterv1.MachineDeploymentTopology) clusterv1.MachineDeploymentSpec {
	type rollingUpdate = clusterv1.MachineDeploymentRolloutStrategyRollingUpdate
	own, inherited := asked.Rollout.Strategy, class.Rollout.Strategy
	return clusterv1.MachineDeploymentSpec{
		Replicas: asked.Replicas,
		Rollout: clusterv1.MachineDeploymentRolloutSpec{
			After: asked.Rollout.After,
			Strategy: cmp.Or(
				clusterv1.MachineDeploymentRolloutStrategy{Type: own.Type, RollingUpdate: rollingUpdate(own.RollingUpdate)},
				clusterv1.MachineDeploymentRolloutStrategy{Type: inherited.Type, RollingUpdate: rollingUpdate(inherited.RollingUpdate)}),
		},
		Remediation: clusterv1.MachineDeploymentRemediationSpec{
			MaxInFlight: cmp.Or(asked.HealthCheck.Remediation.MaxInFlight, class.HealthCheck.Remediation.MaxInFlight),
		},
		Deletion: clusterv1.MachineDeploymentDeletionSpec{Order: cmp.Or(asked.Deletion.Order, class.Deletion.Order)},
		Template: clusterv1.MachineTemplateSpec{Spec: clusterv1.MachineSpec{
			FailureDomain:   cmp.Or(asked.FailureDomain, class.FailureDomain),
			MinReadySeconds: cmp.Or(asked.MinReadySeconds, class.MinReadySeconds),
			ReadinessGates:  listOr(asked.ReadinessGates, class.ReadinessGates),
			Taints:          listOr(asked.Taints, class.Taints),
			Deletion: clusterv1.MachineDeletionSpec{
				NodeDrainTimeoutSeconds:        cmp.Or(asked.Deletion.NodeDrainTimeoutSeconds, class.Deletion.NodeDrainTimeoutSeconds),
				NodeVolumeDetachTimeoutSeconds: cmp.Or(asked.Deletion.NodeVolumeDetachTimeoutSeconds, class.Deletion.NodeVolumeDetachTimeoutSeconds),
				NodeDeletionTimeoutSeconds:     cmp.Or(asked.Deletion.NodeDeletionTimeoutSeconds, class.Deletion.NodeDeletionTimeoutSeconds),
			},
		}},
	}
}
