package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/guard"
)

var completeRolling = completeKind("machinedeployment", "kubeadmcontrolplane")

func (a *app) rolloutCommand() *cobra.Command {
	return parentCommand("rollout", "Restart, pause, resume or follow the replacement of a group's machines",
		a.rolloutEdit("restart", "Replace every machine of a group", preview.GoalReady, restart),
		a.rolloutEdit("pause", "Stop replacing a group's machines", preview.GoalNone, func(obj client.Object) error { return setPaused(obj, true) }),
		a.rolloutEdit("resume", "Go on replacing a group's machines", preview.GoalReady, func(obj client.Object) error { return setPaused(obj, false) }),
		a.rolloutStatusCommand(),
	)
}

func (a *app) rolloutEdit(verb, short string, goal preview.Goal, change func(client.Object) error) *cobra.Command {
	flags := editFlags{goal: string(goal)}
	cmd := &cobra.Command{
		Use:               verb + " KIND NAME",
		Short:             short,
		Example:           "  bulkhead rollout " + verb + " machinedeployment demo-workers",
		Args:              expect(1, 2),
		ValidArgsFunction: completeRolling,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.inStore(cmd.Context(), func(s *session) error {
				found, err := s.find(cmd.Context(), args)
				if err != nil {
					return err
				}
				return s.editObject(cmd.Context(), found[0], flags, change)
			})
		},
	}
	if flags.changeFlags.add(cmd); goal != preview.GoalNone {
		addGoal(cmd, &flags.goal)
	}
	return cmd
}

func notRolling(obj client.Object) error {
	return fmt.Errorf("a %s has no rollouts; name a machinedeployment or a kubeadmcontrolplane", inspect.Kind(obj))
}

func isPaused(obj client.Object) bool {
	deployment, isDeployment := obj.(*clusterv1.MachineDeployment)
	return guard.PauseReason(obj, nil) != "" || (isDeployment && deployment.Spec.Paused != nil && *deployment.Spec.Paused)
}

func restart(obj client.Object) error {
	if isPaused(obj) {
		return fmt.Errorf("%s is paused; use 'rollout resume' first", inspect.Name(obj))
	}
	now := metav1.Now().Rfc3339Copy()
	switch group := obj.(type) {
	case *clusterv1.MachineDeployment:
		group.Spec.Rollout.After = now
	case *controlplanev1.KubeadmControlPlane:
		group.Spec.Rollout.After = now
	default:
		return notRolling(obj)
	}
	return nil
}

func setPaused(obj client.Object, paused bool) error {
	switch group := obj.(type) {
	case *clusterv1.MachineDeployment:
		if group.Spec.Paused = nil; paused {
			group.Spec.Paused = &paused
		}
	case *controlplanev1.KubeadmControlPlane:
		if delete(group.Annotations, clusterv1.PausedAnnotation); paused {
			guard.SetAnnotation(group, clusterv1.PausedAnnotation, "true")
		}
	default:
		return notRolling(obj)
	}
	return nil
}

func (a *app) rolloutStatusCommand() *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:               "status KIND NAME",
		Short:             "Follow a group's rollout until it ends",
		Example:           "  bulkhead rollout status kubeadmcontrolplane demo-control-plane",
		Args:              expect(1, 2),
		ValidArgsFunction: completeRolling,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.inStore(cmd.Context(), func(s *session) error { return s.rolloutStatus(cmd.Context(), args, timeout) })
		},
	}
	addTimeout(cmd, &timeout)
	return cmd
}

func (s *session) rolloutStatus(ctx context.Context, args []string, timeout time.Duration) error {
	found, err := s.find(ctx, args)
	if err != nil {
		return err
	}
	group, name := found[0], inspect.Name(found[0])
	switch group.(type) {
	case *clusterv1.MachineDeployment, *controlplanev1.KubeadmControlPlane:
	default:
		return notRolling(group)
	}
	if isPaused(group) {
		s.out.Sayf("%s is paused.", name)
		return nil
	}
	cluster := group.GetLabels()[clusterv1.ClusterNameLabel]
	if cluster == "" {
		return fmt.Errorf("%s is not part of a cluster yet; apply its Cluster", name)
	}
	f := s.newFollower([]client.ObjectKey{{Namespace: group.GetNamespace(), Name: cluster}}, preview.GoalReady)
	planner := engine.OfflinePlanner()
	f.outstanding = func(ctx context.Context, store client.Reader, view *inspect.Cluster) (string, error) {
		return planner.UnsettledMachines(ctx, store, view.Only(name))
	}
	err = s.withCache(ctx, true, func(ctx context.Context, mgr manager.Manager) error { return f.follow(ctx, mgr.GetClient(), timeout) })
	if err == nil {
		s.out.Sayf("%s is rolled out.", name)
	}
	return err
}
