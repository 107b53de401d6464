// Package deployment rolls a MachineDeployment's machines from one MachineSet to the next.
package deployment

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/controller/machineset"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

type deploymentPass = guard.Pass[*clusterv1.MachineDeployment]

type reconciler struct {
	env     guard.Env
	catalog contract.Catalog
}

// New returns the MachineDeployment controller.
func New(env guard.Env, catalog contract.Catalog) guard.Controller {
	r, empty := &reconciler{env: env, catalog: catalog}, &clusterv1.MachineDeployment{}
	templates := blueprint.WatchTemplates(env, catalog, empty, func(d *clusterv1.MachineDeployment) clusterv1.MachineSpec { return d.Spec.Template.Spec })
	return guard.Wrap(env, empty, guard.Reconciler[*clusterv1.MachineDeployment]{
		Name: "deployment", Finalizer: clusterv1.MachineDeploymentFinalizer, IgnoreStatus: true, Summarizes: true,
		Reconcile: r.reconcile, Finalize: r.finalize,
		Watches: append(templates, guard.OwnedBy(kind, &clusterv1.MachineSet{}), guard.On(&clusterv1.Machine{}, r.deploymentOf)),
	})
}

func (r *reconciler) deploymentOf(ctx context.Context, machine *clusterv1.Machine) []types.NamespacedName {
	owner, set := metav1.GetControllerOfNoCopy(machine), &clusterv1.MachineSet{}
	if owner == nil || owner.Kind != machineset.Kind || r.env.Client.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: owner.Name}, set) != nil {
		return nil
	}
	if owner = metav1.GetControllerOfNoCopy(set); owner == nil || owner.Kind != kind {
		return nil
	}
	return []types.NamespacedName{{Namespace: machine.Namespace, Name: owner.Name}}
}

func (r *reconciler) reconcile(ctx context.Context, pass *deploymentPass) error {
	deployment := pass.Object
	s, err := takeSurvey(ctx, r.env.Client, deployment)
	if err != nil {
		return err
	}
	obstacle := census.Join(pass, deployment.Spec.ClusterName)
	if obstacle != "" || !pass.Cluster.DeletionTimestamp.IsZero() {
		s.report(obstacle)
		return nil
	}
	if s.blueprint, err = blueprint.Resolve(ctx, r.env.Client, r.catalog, groupOf(deployment)); fault.IsPermanent(err) {
		obstacle = err.Error()
		census.Stall(pass, obstacle)
	} else if err != nil {
		return err
	}
	if after := deployment.Spec.Rollout.After; after.After(s.now) {
		pass.AgainAfter(after.Sub(s.now))
	}
	err = errors.Join(r.judgeMachines(ctx, s), r.resize(ctx, s))
	s.report(obstacle)
	return err
}

func (r *reconciler) judgeMachines(ctx context.Context, s *survey) error {
	if s.blueprint == nil {
		return nil
	}
	for _, set := range s.sets {
		outdated := s.outdated(set)
		for _, machine := range s.machines[set.Name] {
			if err := guard.Edit(ctx, r.env, machine, func(machine *clusterv1.Machine) {
				census.Require(machine, clusterv1.MachineUpToDateCondition, clusterv1.UpToDateReason, outdated)
			}); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reconciler) resize(ctx context.Context, s *survey) error {
	var current *clusterv1.MachineSet
	if !s.isHeld() {
		if current = s.current(); current == nil {
			current = s.newSet()
			s.sets = append(s.sets, current)
		}
	}
	sizes := s.sizes(current)
	// The current set goes last, so that a crash in between leaves the old ones closed or smaller.
	for _, set := range s.sets {
		if set == current || !set.DeletionTimestamp.IsZero() {
			continue
		}
		var err error
		if current != nil && isSpent(set, s.machines[set.Name]) {
			err = r.env.Client.Delete(ctx, set)
		} else if current != nil {
			err = r.store(ctx, s, set, sizes[set.Name], s.updateOld)
		} else {
			err = r.store(ctx, s, set, sizes[set.Name], func(*clusterv1.MachineSet) {})
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if current == nil {
		return nil
	}
	if err := r.store(ctx, s, current, sizes[current.Name], s.updateCurrent); err != nil {
		return err
	}
	guard.SetAnnotation(s.deployment, clusterv1.RevisionAnnotation, current.Annotations[clusterv1.RevisionAnnotation])
	return nil
}

func isSpent(set *clusterv1.MachineSet, machines []*clusterv1.Machine) bool {
	return len(machines) == 0 && ptr.Deref(set.Spec.Replicas, 1) == 0
}

// store creates or patches a set.
func (r *reconciler) store(ctx context.Context, s *survey, set *clusterv1.MachineSet, size int32, update func(*clusterv1.MachineSet)) error {
	before := set.DeepCopy()
	update(set)
	s.updateDeletion(set)
	set.Spec.Replicas = &size
	err := controllerutil.SetControllerReference(s.deployment, set, r.catalog.Scheme)
	if err == nil && set.ResourceVersion == "" {
		err = r.env.Client.Create(ctx, set)
	} else if err == nil {
		err = guard.Patch(ctx, r.env, before, set)
	}
	if apierrors.IsInvalid(err) {
		return fault.Permanentf("the store refused MachineSet/%s: %w; correct the deployment's spec.template", set.Name, err)
	} else if err != nil {
		return fmt.Errorf("store MachineSet/%s: %w", set.Name, err)
	}
	return nil
}

func (r *reconciler) finalize(ctx context.Context, pass *deploymentPass) (bool, error) {
	s, err := takeSurvey(ctx, r.env.Client, pass.Object)
	if err != nil {
		return false, err
	}
	var errs []error
	for _, set := range s.sets {
		errs = append(errs, client.IgnoreNotFound(guard.Edit(ctx, r.env, set, s.updateDeletion)))
		if set.DeletionTimestamp.IsZero() {
			errs = append(errs, client.IgnoreNotFound(r.env.Client.Delete(ctx, set)))
		}
	}
	s.report("")
	pass.AgainAfter(r.env.Resync)
	return len(s.sets) == 0, errors.Join(errs...)
}
