// Package machineset keeps each MachineSet at its size, and replaces its failed machines.
package machineset

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// createsPerPass lets a large set notice an edit, or a delete, while it grows.
const createsPerPass = 25

type setPass = guard.Pass[*clusterv1.MachineSet]

type reconciler struct {
	env     guard.Env
	catalog contract.Catalog
}

// state is what one pass knows.
type state struct {
	machines []*clusterv1.Machine
	// deployment is nil for a set that stands alone.
	deployment *clusterv1.MachineDeployment
	// blueprint is nil if the templates cannot be used.
	blueprint *blueprint.Blueprint
	obstacle  obstacle
}

// New returns the MachineSet controller.
func New(env guard.Env, catalog contract.Catalog) guard.Controller {
	r := &reconciler{env: env, catalog: catalog}
	return guard.Wrap(env, &clusterv1.MachineSet{}, guard.Reconciler[*clusterv1.MachineSet]{
		Name: "machineset", Finalizer: clusterv1.MachineSetFinalizer, IgnoreStatus: true, Summarizes: true,
		Reconcile: r.reconcile, Finalize: r.finalize, Watches: r.watches(),
	})
}

func (r *reconciler) reconcile(ctx context.Context, pass *setPass) error {
	set := pass.Object
	bySet, err := Machines(ctx, r.env.Client, set)
	if err != nil {
		return err
	}
	s := &state{machines: bySet[set.Name]}
	if s.obstacle.message = census.Join(pass, set.Spec.ClusterName); s.obstacle.message == "" && pass.Cluster.DeletionTimestamp.IsZero() {
		if err = r.observe(ctx, pass, s); err == nil {
			err = r.converge(ctx, pass, s)
		}
	}
	report(set, s, Desired(set, set.Spec.Replicas))
	return err
}

func (r *reconciler) observe(ctx context.Context, pass *setPass, s *state) error {
	set := pass.Object
	if owner := metav1.GetControllerOf(set); owner != nil && owner.Kind == "MachineDeployment" {
		deployment := &clusterv1.MachineDeployment{}
		if err := r.env.Client.Get(ctx, client.ObjectKey{Namespace: set.Namespace, Name: owner.Name}, deployment); err == nil {
			s.deployment = deployment
		} else if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	var err error
	if s.blueprint, err = blueprint.Resolve(ctx, r.env.Client, r.catalog, Group(set)); fault.IsPermanent(err) {
		s.obstacle = obstacle{message: err.Error()}
		if s.deployment == nil { // A deployment reports its own templates, and may have moved on from these.
			census.Stall(pass, err.Error())
		}
		return nil
	} else if err != nil {
		return err
	}
	controlPlane, err := r.controlPlaneOf(ctx, pass.Cluster)
	s.obstacle = preflight(set, pass.Cluster, controlPlane)
	return err
}

func (r *reconciler) controlPlaneOf(ctx context.Context, cluster *clusterv1.Cluster) (*controlplanev1.KubeadmControlPlane, error) {
	if !cluster.Spec.ControlPlaneRef.IsDefined() {
		return nil, nil
	}
	controlPlane := &controlplanev1.KubeadmControlPlane{}
	if err := r.env.Client.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Spec.ControlPlaneRef.Name}, controlPlane); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return controlPlane, nil
}

func (r *reconciler) converge(ctx context.Context, pass *setPass, s *state) error {
	set := pass.Object
	desired := Desired(set, set.Spec.Replicas)
	surplus, _ := Surplus(s.machines, set.Spec.Deletion.Order, desired)
	// An unhealthy machine is worth more than none, unless a newer set is there to take its place.
	blocked := s.obstacle.message
	if isSuperseded(set, s.deployment) {
		blocked = ""
	}
	removeErr := errors.Join(r.delete(ctx, surplus), r.remediate(ctx, pass, s, blocked))
	// A fault in making machines that exist would be repeated in any more.
	if err := r.sync(ctx, set, s); err != nil {
		return errors.Join(removeErr, err)
	}
	// Machines on their way out still count, so that the cloud never holds more than was asked for.
	return errors.Join(removeErr, r.grow(ctx, pass, s, int(desired)-len(s.machines)))
}

func isSuperseded(set *clusterv1.MachineSet, deployment *clusterv1.MachineDeployment) bool {
	return deployment != nil && Revision(set) < Revision(deployment)
}

func (r *reconciler) sync(ctx context.Context, set *clusterv1.MachineSet, s *state) error {
	group := Group(set)
	var first error
	for _, machine := range s.machines {
		if census.Annotated(machine, clusterv1.PausedAnnotation) {
			continue
		}
		if err := client.IgnoreNotFound(r.syncMachine(ctx, group, s, machine)); first == nil {
			first = err
		}
	}
	return first
}

func (r *reconciler) syncMachine(ctx context.Context, group blueprint.Group, s *state, machine *clusterv1.Machine) error {
	before := machine.DeepCopy()
	if err := controllerutil.SetControllerReference(group.Owner, machine, r.catalog.Scheme); err != nil {
		return err
	}
	group.Update(machine)
	// A deployment judges its own machines, against its newest templates.
	if s.deployment == nil && s.blueprint != nil {
		census.Require(machine, clusterv1.MachineUpToDateCondition, clusterv1.UpToDateReason, blueprint.Describe(s.blueprint.Changes(machine)))
	}
	if err := guard.Patch(ctx, r.env, before, machine); err != nil || s.blueprint == nil {
		return err
	}
	return s.blueprint.Sync(ctx, r.env, machine)
}

func (r *reconciler) grow(ctx context.Context, pass *setPass, s *state, missing int) error {
	set := pass.Object
	if missing <= 0 {
		return nil
	}
	if closed := WhyClosed(set, s.blueprint); closed != "" {
		s.obstacle = obstacle{message: closed}
	}
	if s.obstacle.needsEdit && !isSuperseded(set, s.deployment) {
		census.Stall(pass, s.obstacle.message)
	}
	if s.obstacle.message != "" {
		return nil
	}
	// Each new Machine is an event, which brings the pass that makes the rest.
	for range min(missing, createsPerPass) {
		machine, err := s.blueprint.Create(ctx, r.env, nil)
		if machine != nil {
			s.machines = append(s.machines, machine)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// WhyClosed says why a set may make no more machines, whatever the state of its cluster. b is the set's own blueprint, or nil.
func WhyClosed(set *clusterv1.MachineSet, b *blueprint.Blueprint) string {
	if census.Annotated(set, clusterv1.DisableMachineCreateAnnotation) {
		return "the set makes no machines while it has the annotation " + clusterv1.DisableMachineCreateAnnotation
	}
	if recorded, ok := blueprint.Recorded(set); ok && metav1.GetControllerOf(set) != nil && b != nil {
		if changes := b.ChangesSince(recorded); len(changes) > 0 {
			return fmt.Sprintf("the templates have changed (%s), so new machines come only with a rollout", blueprint.Describe(changes))
		}
	}
	return ""
}

// delete marks the machines in memory too, so that the rest of the pass sees them leaving.
func (r *reconciler) delete(ctx context.Context, machines []*clusterv1.Machine) error {
	for _, machine := range machines {
		if err := client.IgnoreNotFound(r.env.Client.Delete(ctx, machine.DeepCopy())); err != nil {
			return fmt.Errorf("delete Machine/%s: %w", machine.Name, err)
		}
		machine.DeletionTimestamp = new(metav1.Now())
	}
	return nil
}

func (r *reconciler) finalize(ctx context.Context, pass *setPass) (bool, error) {
	set := pass.Object
	bySet, err := Machines(ctx, r.env.Client, set)
	if err != nil {
		return false, err
	}
	s := &state{machines: bySet[set.Name]}
	// Timeouts are still passed on, as they are the way out of a drain that is stuck.
	err = errors.Join(r.delete(ctx, census.Where(s.machines, census.IsLive)), r.sync(ctx, set, s))
	report(set, s, 0)
	pass.AgainAfter(r.env.Resync)
	return len(s.machines) == 0, err
}

func report(set *clusterv1.MachineSet, s *state, desired int32) {
	count, status := census.Of(s.machines), &set.Status
	status.ObservedGeneration = set.Generation
	status.Selector = SelectorText(set.Spec.Selector)
	status.Replicas, status.ReadyReplicas, status.AvailableReplicas = &count.Replicas, &count.Ready, &count.Available
	status.UpToDateReplicas, status.Versions = &count.UpToDate, count.Versions
	census.SetGroup(set, s.machines, desired, s.obstacle.message)
}
