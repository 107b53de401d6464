package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const (
	// workers is generous because passes mostly wait, and slow ones must not queue the rest.
	workers        = 64
	cacheSyncLimit = 10 * time.Minute
)

// NewManager returns a manager with a cache of the store, and no controllers yet.
func NewManager(config *rest.Config) (manager.Manager, error) {
	return manager.New(config, manager.Options{
		Scheme:   manifest.Scheme(),
		Logger:   errorsOnly(),
		Metrics:  metrics.Options{BindAddress: "0"},
		Cache:    cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		NewCache: newIndexedCache,
		Client: client.Options{
			FieldOwner: "bulkhead-controllers",
			Cache:      &client.CacheOptions{EnableReadYourWritesConsistency: new(true)},
		},
	})
}

// Register adds controllers to a manager, which may be running already.
func Register(mgr manager.Manager, controllers []guard.Controller) error {
	for _, c := range controllers {
		managed, err := controller.New(c.Name, mgr, controller.Options{
			MaxConcurrentReconciles: workers,
			CacheSyncTimeout:        cacheSyncLimit,
			SkipNameValidation:      new(true),
			LogConstructor: func(request *reconcile.Request) logr.Logger {
				if request == nil {
					return errorsOnly().WithValues("controller", c.Name)
				}
				return log.Log.WithValues("controller", c.Name, "object", request.String())
			},
			Reconciler: reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
				return reconcile.Result{RequeueAfter: c.Reconcile(ctx, request.NamespacedName)}, nil
			}),
		})
		if err != nil {
			return fmt.Errorf("start the %s controller: %w", c.Name, err)
		}
		for _, watch := range c.Watches {
			if err := managed.Watch(source.Kind(mgr.GetCache(), watch.Kind, enqueueAffected(watch))); err != nil {
				return fmt.Errorf("start the %s controller: %w", c.Name, err)
			}
		}
	}
	return nil
}

// errorsOnly drops the library's account of starting and stopping each part.
func errorsOnly() logr.Logger { return log.Log.V(1) }

func enqueueAffected(watch guard.Watch) handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	enqueue := func(ctx context.Context, q queue, before, after client.Object) {
		// This runs on an informer's goroutine, where a panic would end the process.
		err := fault.Catch(func() error {
			for _, key := range watch.Affected(ctx, before, after) {
				q.Add(reconcile.Request{NamespacedName: key})
			}
			return nil
		})
		if recovered := fault.AsPanic(err); recovered != nil {
			log.FromContext(ctx).Error(err, "Recovered a panic", "stack", string(recovered.Stack))
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { enqueue(ctx, q, nil, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { enqueue(ctx, q, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { enqueue(ctx, q, e.Object, nil) },
	}
}
