package topology

import (
	"cmp"
	"context"

	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest/classrules"
	"github.com/bulkhead/bulkhead/internal/template/patching"
)

// settleRef fills in one of the Cluster's references. One that is set stays, whatever the class would now call it.
func (e *expander) settleRef(ctx context.Context, ref *clusterv1.ContractVersionedObjectReference, use classrules.Use, naming string) error {
	if !ref.IsDefined() {
		name, err := e.newName(ctx, naming, "")
		*ref = madeRef(use, name)
		return err
	}
	if wanted := madeRef(use, ref.Name); wanted != *ref {
		return fault.Invalid(use.Path, "makes a %s, but the cluster has a %s; use a class of the same kinds, or make a new Cluster", wanted.Kind, ref.Kind)
	}
	return nil
}

func (e *expander) build(ctx context.Context, use classrules.Use, variables patching.Variables, ref clusterv1.ContractVersionedObjectReference) (*part, error) {
	source, err := e.patch(ctx, use, variables)
	if err != nil {
		return nil, err
	}
	p, err := e.fromTemplate(source, ref)
	e.parts = append(e.parts, p)
	return p, err
}

func (e *expander) addInfrastructure(ctx context.Context) error {
	use, ref := classrules.InfrastructureUse(e.class), &e.cluster.Spec.InfrastructureRef
	if err := e.settleRef(ctx, ref, use, e.class.Spec.Infrastructure.Naming.Template); err != nil {
		return err
	}
	variables, err := e.variablesFor(nil, fields{})
	if err != nil {
		return err
	}
	_, err = e.build(ctx, use, variables, *ref)
	return err
}

func (e *expander) addControlPlane(ctx context.Context) error {
	class, asked, ref := &e.class.Spec.ControlPlane, &e.cluster.Spec.Topology.ControlPlane, &e.cluster.Spec.ControlPlaneRef
	use, machinesUse := classrules.ControlPlaneUses(e.class)
	if err := e.settleRef(ctx, ref, use, class.Naming.Template); err != nil {
		return err
	}
	stored, machinesRef := e.stored.controlPlane(e.cluster), copyRef(machinesUse, ref.Name)
	if stored != nil {
		machinesRef.Name = e.keptName(stored.Spec.MachineTemplate.Spec.InfrastructureRef, ref.Name)
	}
	metadata := e.ownMetadata(class.Metadata, asked.Metadata)
	variables, err := e.variablesFor(e.variables.ControlPlane, fields{"controlPlane": fields{
		"name": ref.Name, "version": e.cluster.Spec.Topology.Version, "replicas": asked.Replicas, "metadata": metadata,
		"machineTemplate": fields{"infrastructureRef": fields{"name": machinesRef.Name}},
	}})
	if err != nil {
		return err
	}
	machines, err := e.build(ctx, machinesUse, variables, machinesRef)
	if err != nil {
		return err
	}
	made, err := e.build(ctx, use, variables, *ref)
	if err != nil {
		return err
	}
	controlPlane, ok := made.object.(*controlplanev1.KubeadmControlPlane)
	if !ok {
		return fault.Invalid(use.Path, "%s is not supported; use a KubeadmControlPlaneTemplate", use.Ref.Kind)
	}
	e.mark(controlPlane, ref.Name, metadata)
	controlPlane.Spec.Version = e.cluster.Spec.Topology.Version
	controlPlane.Spec.MachineTemplate.ObjectMeta = e.ownMetadata(controlPlane.Spec.MachineTemplate.ObjectMeta, metadata)
	controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef = machinesRef
	shapeControlPlane(&controlPlane.Spec, class, asked)
	for _, p := range []*part{machines, made} {
		if p.path = topologyPath.Child("controlPlane"); stored != nil {
			p.group = stored
		}
	}
	e.addHealthCheck(made, controlPlaneHealth(class, asked), map[string]string{clusterv1.MachineControlPlaneLabel: ""})
	return nil
}

// keptName returns the name of a group's template if the class made it, and otherwise the name for a new one.
func (e *expander) keptName(current clusterv1.ContractVersionedObjectReference, fresh string) string {
	if e.stored.find(current.Kind, current.Name) != nil {
		return current.Name
	}
	return fresh
}

// shapeControlPlane lays the topology's settings over the class's, and both over the template's.
func shapeControlPlane(spec *controlplanev1.KubeadmControlPlaneSpec, class *clusterv1.ControlPlaneClass, asked *clusterv1.ControlPlaneTopology) {
	spec.Replicas = asked.Replicas
	spec.Rollout.After = cmp.Or(asked.Rollout.After, spec.Rollout.After)
	machine := &spec.MachineTemplate.Spec
	machine.ReadinessGates = listOr(asked.ReadinessGates, class.ReadinessGates)
	machine.Taints = listOr(asked.Taints, class.Taints, machine.Taints)
	deletion := &machine.Deletion
	deletion.NodeDrainTimeoutSeconds = cmp.Or(asked.Deletion.NodeDrainTimeoutSeconds, class.Deletion.NodeDrainTimeoutSeconds, deletion.NodeDrainTimeoutSeconds)
	deletion.NodeVolumeDetachTimeoutSeconds = cmp.Or(
		asked.Deletion.NodeVolumeDetachTimeoutSeconds, class.Deletion.NodeVolumeDetachTimeoutSeconds, deletion.NodeVolumeDetachTimeoutSeconds)
	deletion.NodeDeletionTimeoutSeconds = cmp.Or(asked.Deletion.NodeDeletionTimeoutSeconds, class.Deletion.NodeDeletionTimeoutSeconds, deletion.NodeDeletionTimeoutSeconds)
}
