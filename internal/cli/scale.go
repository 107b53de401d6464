package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/cli/ui"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// editFlags are the flags of the commands that edit one object.
type editFlags struct {
	changeFlags
	goal string
}

func (f *editFlags) add(cmd *cobra.Command) {
	f.changeFlags.add(cmd)
	addGoal(cmd, &f.goal)
}

func (a *app) scaleCommand() *cobra.Command {
	var flags editFlags
	var replicas int32
	cmd := &cobra.Command{
		Use:   "scale KIND NAME --replicas N",
		Short: "Set the number of machines in a group",
		Long: `Set the number of machines in a MachineDeployment, MachineSet, MachinePool, KubeadmControlPlane or InstanceGroup.

On a terminal it asks before removing machines.`,
		Example:           "  bulkhead scale machinedeployment demo-workers --replicas 5",
		Args:              expect(1, 2),
		ValidArgsFunction: completeKind("machinedeployment", "machineset", "machinepool", "kubeadmcontrolplane", "ig"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("replicas") || replicas < 0 {
				return errors.New("pass the number of machines, as in --replicas 3")
			}
			return a.inStore(cmd.Context(), func(s *session) error { return s.scale(cmd.Context(), args, replicas, flags) })
		},
	}
	cmd.Flags().Int32Var(&replicas, "replicas", 0, "number of machines")
	flags.add(cmd)
	a.addClusterFlag(cmd)
	return cmd
}

func (s *session) scale(ctx context.Context, args []string, replicas int32, flags editFlags) error {
	found, err := s.find(ctx, args)
	if err != nil {
		return err
	}
	group := found[0]
	if cluster := group.GetLabels()[kopsv1.MadeForLabel]; cluster != "" {
		return fmt.Errorf("%s is made from the kops manifests of cluster %s; scale its ig instead", inspect.Name(group), cluster)
	}
	// A class would undo a change to a group whose size the Cluster gives.
	if _, generated := group.GetLabels()[clusterv1.ClusterTopologyOwnedLabel]; generated {
		cluster := &clusterv1.Cluster{}
		if err := s.get(ctx, group.GetLabels()[clusterv1.ClusterNameLabel], cluster); err != nil {
			return err
		}
		if topologyReplicas(cluster, group) != nil {
			return s.editObject(ctx, cluster, flags, func(obj client.Object) error {
				edited, _ := obj.(*clusterv1.Cluster)
				*topologyReplicas(edited, group) = replicas
				return nil
			})
		}
	}
	return s.editObject(ctx, group, flags, func(obj client.Object) error { return setReplicas(obj, replicas) })
}

// topologyReplicas returns the size that a Cluster gives one of its groups, or nil.
func topologyReplicas(cluster *clusterv1.Cluster, group client.Object) *int32 {
	switch group.(type) {
	case *controlplanev1.KubeadmControlPlane:
		return cluster.Spec.Topology.ControlPlane.Replicas
	case *clusterv1.MachineDeployment:
		for _, workers := range cluster.Spec.Topology.Workers.MachineDeployments {
			if workers.Name == group.GetLabels()[clusterv1.ClusterTopologyMachineDeploymentNameLabel] {
				return workers.Replicas
			}
		}
	case *clusterv1.MachinePool:
		for _, workers := range cluster.Spec.Topology.Workers.MachinePools {
			if workers.Name == group.GetLabels()[clusterv1.ClusterTopologyMachinePoolNameLabel] {
				return workers.Replicas
			}
		}
	}
	return nil
}

func setReplicas(obj client.Object, replicas int32) error {
	switch group := obj.(type) {
	case *clusterv1.MachineDeployment:
		group.Spec.Replicas = &replicas
	case *controlplanev1.KubeadmControlPlane:
		group.Spec.Replicas = &replicas
	case *clusterv1.MachinePool:
		if contract.IsAutoscaled(group) {
			return fmt.Errorf("the annotation %s leaves the size of %s to its scaling group; change its minSize and maxSize instead", clusterv1.ReplicasManagedByAnnotation, inspect.Name(obj))
		}
		group.Spec.Replicas = &replicas
	case *kopsv1.InstanceGroup:
		group.Spec.MinSize, group.Spec.MaxSize = &replicas, &replicas
	case *clusterv1.MachineSet:
		if owner := group.Labels[clusterv1.MachineDeploymentNameLabel]; owner != "" {
			return fmt.Errorf("%s takes its size from MachineDeployment/%s; scale that instead", inspect.Name(obj), owner)
		}
		group.Spec.Replicas = &replicas
	default:
		return fmt.Errorf("a %s has no size; scale a machinedeployment, machineset, machinepool, kubeadmcontrolplane or ig", inspect.Kind(obj))
	}
	return nil
}

// editObject changes a stored object, with the checks, plan and wait of an apply.
func (s *session) editObject(ctx context.Context, before client.Object, flags editFlags, change func(client.Object) error) error {
	after, _ := before.DeepCopyObject().(client.Object)
	if err := change(after); err != nil {
		return err
	}
	p, err := s.planEdit(ctx, preview.Edit{Before: before, After: after})
	if err != nil {
		return err
	}
	s.out.Plan(p)
	// As with kubectl, a script's explicit command needs no second yes.
	if err := s.confirm(ctx, flags.yes || !destroys(p), "Go ahead?"); err != nil && !errors.Is(err, ui.ErrNoTerminal) {
		return err
	}
	if err := guard.Patch(ctx, guard.Env{Client: s.store, Live: s.store}, before, after); err != nil {
		return fmt.Errorf("change %s: %w", inspect.Name(before), err)
	}
	return s.converge(ctx, clustersOf(p), preview.Goal(flags.goal), flags.timeout)
}

func (s *session) planEdit(ctx context.Context, edit preview.Edit) (*preview.Plan, error) {
	stored, err := s.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	in := &input{}
	if in.add(s.namespace, inspect.Name(edit.After), manifest.Validate(edit.After, edit.Before)); in.failed() {
		return nil, s.report(in)
	}
	p, err := s.preview(ctx, stored, []preview.Edit{edit})
	if err != nil {
		return nil, err
	}
	in.addFindings(p)
	return p, s.report(in)
}

func destroys(p *preview.Plan) bool {
	return slices.ContainsFunc(p.Clusters, func(cluster preview.ClusterPlan) bool {
		return slices.ContainsFunc(cluster.Actions, func(action plan.Action) bool { return action.Verb == plan.Delete || action.Verb == plan.Replace })
	})
}
