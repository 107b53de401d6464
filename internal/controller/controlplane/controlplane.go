// Package controlplane runs KubeadmControlPlanes. Each pass observes the machines
// and etcd, asks the planner for one step, takes it, and reports.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/clusterkeys"
	"github.com/bulkhead/bulkhead/internal/controller/controlplane/planner"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/kubeadm"
	"github.com/bulkhead/bulkhead/internal/workload"
)

const (
	kind = "KubeadmControlPlane"
	// initializedAnnotation repeats a fact of the status, which a restore or a move may drop.
	// Forgetting it would start a second, empty cluster behind the same address.
	initializedAnnotation = "bulkhead.dev/initialized"
	// restingCheck is how often a control plane with nothing to do has its health read.
	restingCheck = time.Minute
	longestWait  = 15 * time.Second
)

type (
	controlPlane = controlplanev1.KubeadmControlPlane
	pass         = guard.Pass[*controlPlane]
)

type reconciler struct {
	env      guard.Env
	catalog  contract.Catalog
	clusters *workload.Clusters
}

// New returns the KubeadmControlPlane controller.
func New(env guard.Env, catalog contract.Catalog, clusters *workload.Clusters) guard.Controller {
	r := reconciler{env: env, catalog: catalog, clusters: clusters}
	return guard.Wrap(env, &controlPlane{}, guard.Reconciler[*controlPlane]{
		Name: "kubeadmcontrolplane", Finalizer: controlplanev1.KubeadmControlPlaneFinalizer,
		Reconcile: r.reconcile, Finalize: r.finalize, Watches: r.watches(), IgnoreStatus: true,
	})
}

func (r reconciler) reconcile(ctx context.Context, p *pass) error {
	if p.Cluster == nil {
		guard.SetCondition(p.Object, clusterv1.AvailableCondition, false, clusterv1.NotAvailableReason, "waiting for a Cluster to name it in spec.controlPlaneRef")
		return nil
	}
	v, err := load(ctx, r.env.Client, r.catalog, p.Object, p.Cluster)
	if err != nil {
		return err
	}
	if !p.Cluster.DeletionTimestamp.IsZero() {
		return r.releaseAll(ctx, v)
	}
	// With a fault in the spec, templates or keys, machines can still be seen off, but none is added or retired.
	v.obstacle = errors.Join(v.obstacle, r.ensureKeys(ctx, v), r.sync(ctx, v))

	step := planner.Step{Verb: planner.Wait, Why: "waiting for the cluster's infrastructure and API endpoint"}
	if v.hasEndpoint() {
		r.observe(ctx, v)
		if err := recordInitialized(ctx, p, v); err != nil {
			return err
		}
		step = planner.Next(v.state(time.Now()))
		err = r.take(ctx, p, v, step)
		p.AgainAfter(r.pause(v, step))
	}
	return errors.Join(v.obstacle, err, r.report(ctx, v, step))
}

func (r reconciler) ensureKeys(ctx context.Context, v *view) error {
	store := clusterkeys.Store{Env: r.env, Cluster: v.cluster, Config: v.clusterConfiguration()}
	read := store.Read
	if !v.initialized && len(v.machines) == 0 && v.obstacle == nil {
		read = store.Ensure
	} else if !v.initialized && len(v.machines) == 0 {
		return nil
	}
	keys, err := read(ctx)
	if err != nil {
		guard.SetCondition(v.object, controlplanev1.KubeadmControlPlaneCertificatesAvailableCondition, false, clusterv1.NotAvailableReason, err.Error())
		return err
	}
	guard.SetCondition(v.object, controlplanev1.KubeadmControlPlaneCertificatesAvailableCondition, true, clusterv1.AvailableReason, "")
	if !v.hasEndpoint() {
		return nil
	}
	return store.EnsureKubeconfig(ctx, keys[kubeadm.ClusterCA])
}

// sync makes the changes that need no new machine.
func (r reconciler) sync(ctx context.Context, v *view) error {
	var errs []error
	for _, m := range v.machines {
		errs = append(errs, r.editMachine(ctx, m.Machine, func(machine *clusterv1.Machine) {
			v.group.Update(machine)
			if machine.DeletionTimestamp.IsZero() {
				setHook(machine)
			}
		}))
		if v.blueprint != nil {
			errs = append(errs, v.blueprint.Sync(ctx, r.env, m.Machine))
		}
	}
	return errors.Join(errs...)
}

func recordInitialized(ctx context.Context, p *pass, v *view) error {
	if !v.initialized {
		return nil
	}
	guard.SetAnnotation(p.Object, initializedAnnotation, "true")
	if ptr.Deref(p.Object.Status.Initialization.ControlPlaneInitialized, false) {
		return nil
	}
	p.Object.Status.Initialization.ControlPlaneInitialized = new(true)
	if err := p.Save(ctx); err != nil {
		return fmt.Errorf("record that the cluster has started: %w", err)
	}
	return nil
}

// pause is how long to leave the control plane alone. The longer nothing has happened, the less often it looks.
func (r reconciler) pause(v *view, step planner.Step) time.Duration {
	switch {
	case step.Verb == planner.Wait || (step.Verb == planner.Rest && !v.allWell()):
		return max(r.env.Poll, min(time.Since(v.lastEvent())/30, longestWait))
	case step.Verb == planner.Rest || step.Verb == planner.Stall:
		return restingCheck
	}
	return r.env.Poll
}
