package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bulkhead/bulkhead/internal/admission"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/kube"
	"github.com/bulkhead/bulkhead/internal/kube/webhook"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const upkeepPeriod = time.Minute

// replicate serves as one replica on a Kubernetes cluster: it always answers
// webhooks, and runs each set of controllers while it holds that set's lease.
func (s *session) replicate(ctx context.Context, options serveOptions, ready func()) error {
	definitions := manifest.CRDs()
	var names []string
	for _, definition := range definitions {
		names = append(names, definition.Name)
	}
	certificates, err := webhook.NewCertificates(s.config, s.store, definitions)
	if err != nil {
		return err
	}
	upkeep := func(ctx context.Context) error {
		if err := kube.CheckAlone(ctx, s.store, names); err != nil || options.webhookAddress == "" {
			return err
		}
		return certificates.Upkeep(ctx)
	}
	if err := upkeep(ctx); err != nil {
		return err
	}
	stop, err := listen("--webhook-address", options.webhookAddress, webhook.Handler(s.store), certificates.TLS())
	if err != nil {
		return err
	}
	defer stop()
	ready()
	log.Log.Info("Serving", "controllers", options.controllers, "shard", options.shard)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return wait.PollUntilContextCancel(ctx, upkeepPeriod, false, func(ctx context.Context) (bool, error) {
			if err := upkeep(ctx); errors.Is(err, kube.ErrOccupied) {
				return false, err
			} else if err != nil && ctx.Err() == nil {
				log.Log.Info("Upkeep failed, and will be tried again", "cause", err.Error())
			}
			return false, nil
		})
	})
	// A lost lease ends the process at once. Waiting for the controllers would let their calls in flight go on.
	ended := make(chan error, len(options.controllers)+1)
	clouds := engine.RealClouds()
	for _, set := range options.controllers {
		lease := kube.LeaseName(set, options.shard)
		group.Go(func() error {
			return kube.Lead(ctx, s.config, lease, options.leaseDuration, func(ctx context.Context) error {
				log.Log.Info("Leading", "lease", lease)
				context.AfterFunc(ctx, func() {
					if cause := context.Cause(ctx); errors.Is(cause, kube.ErrLeaseLost) {
						ended <- fmt.Errorf("%s: %w", lease, cause)
					}
				})
				return s.runShard(ctx, options.shard, func(env guard.Env) []guard.Controller {
					if set == inventoryControllers {
						return clouds.Inventory(env, options.inventoryPeriod)
					}
					return clouds.Controllers(env)
				})
			})
		})
	}
	go func() { ended <- group.Wait() }()
	return <-ended
}

// runShard starts from an empty cache, since one filled while standing by could trail the last leader's writes.
func (s *session) runShard(ctx context.Context, shard string, controllers func(guard.Env) []guard.Controller) error {
	mgr, err := engine.NewManager(s.config)
	if err != nil {
		return err
	}
	env := s.env(mgr)
	env.Admit = admission.Recheck
	if err := engine.Register(mgr, engine.InShard(env, shard, controllers(env))); err != nil {
		return err
	}
	if err := mgr.Start(ctx); err != nil {
		return fmt.Errorf("run the controllers: %w", err)
	}
	return nil
}
