package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/metrics"
	"github.com/bulkhead/bulkhead/internal/provider/aws/inventory"
	"github.com/bulkhead/bulkhead/internal/server/statedir"
)

const clusterControllers, inventoryControllers = "clusters", "inventory"

var controllerSets = []string{clusterControllers, inventoryControllers}

type serveOptions struct {
	controllers     []string
	inventoryPeriod time.Duration

	metricsAddress, healthAddress string

	// These are for a Kubernetes store.
	shard, webhookAddress string
	leaseDuration         time.Duration
}

func (o serveOptions) check(onKubernetes bool) error {
	if len(o.controllers) == 0 || slices.ContainsFunc(o.controllers, func(name string) bool { return !slices.Contains(controllerSets, name) }) {
		return fmt.Errorf("--controllers takes %s, %s, or both with a comma", clusterControllers, inventoryControllers)
	}
	if o.inventoryPeriod <= 0 {
		return errors.New("--inventory-period must be above zero, as in 10m")
	}
	switch {
	case !onKubernetes && o.shard+o.webhookAddress != "":
		return errors.New("--shard and --webhook-address are for a Kubernetes store; pass --kubeconfig too")
	case o.leaseDuration < 3*time.Second:
		return errors.New("--lease-duration must be at least 3s")
	case o.shard != "":
		return engine.CheckShard(o.shard)
	}
	return nil
}

func (a *app) serveCommand() *cobra.Command {
	var options serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the controllers until stopped, and serve the store to kubectl",
		Long: `Run the controllers until stopped, so that clusters are repaired and their certificates renewed.

It writes a kubeconfig into the state folder, for kubectl and GitOps tools. Other commands work beside it.
On a Kubernetes store it is one of several replicas, and runs controllers while it holds their lease.`,
		Example: `  bulkhead serve --state-dir state &
  kubectl --kubeconfig state/kubeconfig get clusters`,
		Args: expect(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := options.check(a.onKubernetes()); err != nil {
				return err
			}
			err := a.inStore(cmd.Context(), func(s *session) error { return s.serve(cmd.Context(), options) })
			if cmd.Context().Err() != nil {
				return nil // a signal is how a server is meant to end
			}
			return err
		},
	}
	cmd.Flags().StringSliceVar(&options.controllers, "controllers", controllerSets, "which to run: clusters, inventory, or both")
	cmd.Flags().StringVar(&options.metricsAddress, "metrics-address", "", "serve Prometheus metrics at this HOST:PORT")
	cmd.Flags().StringVar(&options.healthAddress, "health-address", "", "serve /healthz and /readyz at this HOST:PORT")
	cmd.Flags().StringVar(&options.webhookAddress, "webhook-address", "", "answer the Kubernetes store's webhooks at this HOST:PORT")
	cmd.Flags().StringVar(&options.shard, "shard", "", "run the clusters whose label "+engine.ShardLabel+" has this value, and not those without one")
	cmd.Flags().DurationVar(&options.leaseDuration, "lease-duration", 15*time.Second, "how long after a leader's death another replica takes over")
	cmd.Flags().BoolVar(&a.inCluster, "in-cluster", false, "use the cluster that this pod runs in as the store")
	addChoice(cmd, &a.logFormat, "log-format", "", "form of the log", "text", "json")
	cmd.Flags().DurationVar(&options.inventoryPeriod, "inventory-period", inventory.DefaultPeriod, "how often each AWSAdapterConfig is polled")
	return cmd
}

func (s *session) serve(ctx context.Context, options serveOptions) error {
	var ready atomic.Bool
	stopProbes, err := listen("--health-address", options.healthAddress, probes(&ready), nil)
	if err != nil {
		return err
	}
	defer stopProbes()
	stopMetrics, err := listen("--metrics-address", options.metricsAddress, metrics.Handler(), nil)
	if err != nil {
		return err
	}
	defer stopMetrics()
	observer, err := engine.NewObserver(ctx, s.config, !s.embedded())
	if err != nil {
		return err
	}
	s.onPass = observer.Observe
	go shrinkWhenQuiet(ctx)
	if s.verbosity < 1 {
		s.controllerLog.attach(s.notices)
	}
	if s.embedded() {
		return s.serveFolder(ctx, options, func() { ready.Store(true) })
	}
	return s.replicate(ctx, options, func() { ready.Store(true) })
}

func (s *session) serveFolder(ctx context.Context, options serveOptions, ready func()) error {
	// Other commands take the role for an instant, to learn whether it is filled.
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	release, err := s.awaitRole(brief, statedir.Serve)
	if err != nil {
		return err
	}
	if release == nil {
		return fmt.Errorf("another 'bulkhead serve' is using %s; stop it, or pass another --state-dir", s.dir)
	}
	defer release()

	s.announceSandbox()
	drive := slices.Contains(options.controllers, clusterControllers)
	if drive {
		stopRepairing, err := s.awaitRole(ctx, statedir.Repair)
		if stopRepairing == nil {
			return err
		}
		defer stopRepairing()
	}
	return s.withCache(ctx, drive, func(ctx context.Context, mgr manager.Manager) error {
		if slices.Contains(options.controllers, inventoryControllers) {
			// The inventory only reads, so in the sandbox a copy of the cloud will do.
			clouds, err := s.clouds(false)
			if err != nil {
				return err
			}
			if err := engine.Register(mgr, clouds.Inventory(s.env(mgr), options.inventoryPeriod)); err != nil {
				return err
			}
		}
		path, err := s.connection.WriteKubeconfig()
		if err != nil {
			return err
		}
		ready()
		s.out.Sayf("Serving. For kubectl:\n  export KUBECONFIG=%s", shellQuote(path))
		<-ctx.Done()
		return nil
	})
}
