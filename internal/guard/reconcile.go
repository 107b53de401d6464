package guard

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bulkhead/bulkhead/internal/fault"
)

const (
	passDeadline = 2 * time.Minute
	saveDeadline = 15 * time.Second
	// conflictPause lets the cache catch up with whoever else wrote.
	conflictPause = 100 * time.Millisecond
)

type guarded[T client.Object] struct {
	env        Env
	kind       T
	reconciler Reconciler[T]
	holds      *holds
}

func (g *guarded[T]) reconcile(ctx context.Context, key types.NamespacedName) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, passDeadline)
	defer cancel()
	obj := clone(g.kind)
	if err := g.env.Client.Get(ctx, key, obj); apierrors.IsNotFound(err) {
		g.holds.clear(key)
		g.announce(Outcome{Key: key})
		return 0
	} else if err != nil {
		return g.env.Poll
	}
	cluster, err := clusterOf(ctx, g.env.Client, obj)
	if err != nil {
		return g.env.Poll
	}
	if wait := max(g.holds.remaining(key, obj), heldFor(cluster)); wait > 0 {
		return wait
	}

	pass := &Pass[T]{Object: obj, Cluster: cluster, env: g.env, stored: clone(obj)}
	before := pass.stored
	err = fault.Catch(func() error { return g.run(ctx, pass) })
	interrupted := errors.Is(ctx.Err(), context.Canceled)
	if !interrupted && !isRace(err) {
		setTrouble(obj, g.reconciler.Facet, err, pass.inherited)
	}
	err = errors.Join(err, fault.Catch(func() error { return finish(ctx, pass) }))
	if !interrupted && !isRace(err) {
		g.announce(Outcome{Key: key, Before: before, After: obj, Err: err})
	}

	switch {
	case err == nil:
		g.holds.clear(key)
		if g.reconciler.Summarizes && obj.GetResourceVersion() != before.GetResourceVersion() {
			g.holds.gather(key, obj, g.env.Poll/2)
		}
		return pass.again
	case interrupted:
		return 0
	case isRace(err):
		return conflictPause
	}
	g.logFailure(ctx, err)
	return g.holds.extend(key, obj, fault.IsPermanent(err))
}

func (g *guarded[T]) announce(outcome Outcome) {
	if outcome.Controller = g.reconciler.Name; g.env.OnPass != nil {
		g.env.OnPass(outcome)
	}
}

// isRace reports whether the pass only lost a race with another writer, which is no trouble.
func isRace(err error) bool { return apierrors.IsConflict(err) && !fault.IsPermanent(err) }

func (g *guarded[T]) run(ctx context.Context, pass *Pass[T]) error {
	obj, r := pass.Object, g.reconciler
	reason := PauseReason(obj, pass.Cluster)
	if r.Facet == "" {
		setPaused(obj, reason)
	}
	if reason != "" {
		return nil
	}
	if !obj.GetDeletionTimestamp().IsZero() {
		return g.finalize(ctx, pass)
	}
	refusal := g.admit(pass)
	if r.Finalizer != "" && controllerutil.AddFinalizer(obj, r.Finalizer) {
		if err := pass.SaveSpec(ctx); err != nil {
			return err
		}
	}
	if refusal != nil {
		return refusal
	}
	return r.Reconcile(ctx, pass)
}

func (g *guarded[T]) finalize(ctx context.Context, pass *Pass[T]) error {
	r := g.reconciler
	if r.Finalize == nil || !controllerutil.ContainsFinalizer(pass.Object, r.Finalizer) {
		return nil
	}
	done, err := r.Finalize(ctx, pass)
	switch {
	case err != nil:
	case done:
		controllerutil.RemoveFinalizer(pass.Object, r.Finalizer)
	case pass.again == 0:
		pass.Poll()
	}
	return err
}

// finish stores what the pass learnt, even if its deadline has passed or the process is stopping.
func finish[T client.Object](ctx context.Context, pass *Pass[T]) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveDeadline)
	defer cancel()
	return client.IgnoreNotFound(pass.Save(ctx))
}

func (g *guarded[T]) logFailure(ctx context.Context, err error) {
	recovered := fault.AsPanic(err)
	if recovered == nil {
		log.FromContext(ctx).Info("Reconcile failed", "cause", err.Error(), "permanent", fault.IsPermanent(err))
		return
	}
	log.FromContext(ctx).Error(err, "Recovered a panic", "stack", string(recovered.Stack))
	if g.env.OnPanic != nil {
		g.env.OnPanic(err)
	}
}

func clusterOf(ctx context.Context, reader client.Reader, obj client.Object) (*clusterv1.Cluster, error) {
	if cluster, ok := obj.(*clusterv1.Cluster); ok {
		return cluster, nil
	}
	key, ok := clusterKey(obj)
	if !ok {
		return nil, nil
	}
	cluster := &clusterv1.Cluster{}
	if err := reader.Get(ctx, key, cluster); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return cluster, nil
}

func clusterKey(obj client.Object) (types.NamespacedName, bool) {
	name := obj.GetLabels()[clusterv1.ClusterNameLabel]
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: name}, name != "" && obj.GetNamespace() != ""
}

// PauseReason says why obj is not reconciled, and is empty if it is. cluster may be nil.
func PauseReason(obj client.Object, cluster *clusterv1.Cluster) string {
	if _, ok := obj.GetAnnotations()[clusterv1.PausedAnnotation]; ok {
		return "it has the annotation " + clusterv1.PausedAnnotation
	}
	if cluster != nil && cluster.Annotations[TransitAnnotation] != "" {
		return "Cluster " + cluster.Name + " is between stores, until 'bulkhead move' or 'bulkhead restore' is run to its end"
	}
	if cluster != nil && cluster.Spec.Paused != nil && *cluster.Spec.Paused {
		return "Cluster " + cluster.Name + " has spec.paused set"
	}
	return ""
}
