// Package guard is the one wrapper that every reconcile runs in. It keeps a fault on the object
// that caused it: it sets deadlines, recovers panics, backs off, honours pauses, holds
// finalizers, reports trouble in conditions, and writes the object back only if it changed.
package guard

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Env is what all controllers share.
type Env struct {
	// Client reads from a cache that has seen this process's own writes. That holds for
	// typed objects only, so reach other kinds through the scheme, never as unstructured.
	Client client.Client
	// Live reads from the store itself.
	Live client.Reader
	// Poll is how soon to look again at something outside the store that is changing.
	Poll time.Duration
	// Resync is how soon to look again at cloud resources that are at rest.
	Resync time.Duration
	// OnPanic, if set, hears of each recovered panic.
	OnPanic func(error)
	// Admit, if set, checks a spec that no controller has accepted yet, for a store whose admission can be down.
	Admit func(obj client.Object, isNew bool) error
	// OnPass, if set, hears how each pass ended.
	OnPass func(Outcome)
}

// Outcome is the end of one pass. Before and After are nil if the object is gone.
type Outcome struct {
	Controller    string
	Key           types.NamespacedName
	Before, After client.Object
	Err           error
}

// Reconciler is the logic for one kind. T is a pointer to an API type.
type Reconciler[T client.Object] struct {
	Name string
	// Finalizer, if set, is stored before the first Reconcile and removed once Finalize is done.
	Finalizer string
	// Reconcile moves the object toward its spec. Changes that it makes to
	// the pass's object are stored afterwards, even if it fails.
	Reconcile func(context.Context, *Pass[T]) error
	// Finalize runs instead of Reconcile while the object is being deleted.
	// Until it is done it is called again, after Env.Poll unless it asks otherwise.
	Finalize func(context.Context, *Pass[T]) (done bool, err error)
	// Watches lists the other kinds to react to. An object's own Cluster is watched already.
	Watches []Watch
	// IgnoreStatus skips changes to the object's own status. Set it if nobody else writes that.
	IgnoreStatus bool
	// Summarizes marks a kind whose status follows that of many others. After it has changed, further
	// changes of status gather for half of Env.Poll, and then cost one write. Edits do not wait.
	Summarizes bool
	// Facet marks a second controller of a kind. It prefixes the types of its
	// Stalled and Retrying conditions, and leaves Paused to the first.
	Facet string
}

// Controller is a guarded reconciler, ready for a manager or a simulation to drive.
type Controller struct {
	Name string
	// Kind is an empty object of the kind that is reconciled.
	Kind client.Object
	// Watches includes the watch on Kind itself.
	Watches []Watch
	// Reconcile runs one pass and returns how soon to run the next, or zero to wait for an event.
	Reconcile func(context.Context, types.NamespacedName) time.Duration
}

// Wrap puts r in the guard. kind is an empty object of r's kind.
func Wrap[T client.Object](env Env, kind T, r Reconciler[T]) Controller {
	g := &guarded[T]{env: env, kind: kind, reconciler: r, holds: newHolds()}
	watches := []Watch{watchSelf(kind, r.IgnoreStatus)}
	for _, watch := range append(watchOwnCluster(env.Client, kind), r.Watches...) {
		watches = append(watches, g.holds.wakeOn(watch))
	}
	return Controller{Name: r.Name, Kind: kind, Watches: watches, Reconcile: g.reconcile}
}

// clone is DeepCopyObject without the loss of type.
func clone[T runtime.Object](obj T) T {
	return obj.DeepCopyObject().(T) //nolint:forcetypeassert // A deep copy has its original's type.
}
