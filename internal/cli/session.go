package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/sandbox"
	"github.com/bulkhead/bulkhead/internal/server"
	"github.com/bulkhead/bulkhead/internal/server/statedir"
)

const (
	cloudPoll, sandboxPoll = 2 * time.Second, 100 * time.Millisecond
	resync                 = 5 * time.Minute
	claimInterval          = 250 * time.Millisecond
)

// session is one command's use of a store.
type session struct {
	*app
	// dir is empty if the store is a Kubernetes cluster, and led then says whether a replica is at work there.
	dir statedir.Dir
	led bool
	// These are nil until connect. Only a state folder has a connection.
	connection *server.Connection
	config     *rest.Config
	store      client.Client
	// onPass is set by serve.
	onPass func(guard.Outcome)
}

// inSession runs a command with the store connected. If no store exists
// yet, it is left unconnected: only storing something makes one.
func (a *app) inSession(ctx context.Context, run func(*session) error) error {
	s := &session{app: a}
	defer s.close()
	if err := s.open(ctx); err != nil {
		return err
	}
	return run(s)
}

func (s *session) open(ctx context.Context) (err error) {
	if s.onKubernetes() {
		config, err := s.clusterConfig()
		if err != nil {
			return err
		}
		return s.useCluster(ctx, config)
	}
	if s.dir, err = s.app.dir(); err != nil || !s.dir.Exists() {
		return err
	}
	return s.connect(ctx)
}

func (s *session) close() {
	if s.connection != nil {
		s.connection.Close()
	}
}

// inStore is inSession for a command that is about stored objects.
func (a *app) inStore(ctx context.Context, run func(*session) error) error {
	return a.inSession(ctx, func(s *session) error {
		if err := s.connect(ctx); err != nil {
			return err
		}
		return run(s)
	})
}

func (s *session) connect(ctx context.Context) (err error) {
	if s.store != nil {
		return nil
	}
	if s.connection, err = server.Connect(ctx, s.dir, server.Options{CheckDelete: engine.CheckDelete}); err != nil {
		return err
	}
	s.config = s.connection.Config()
	s.store, err = client.New(s.config, client.Options{Scheme: manifest.Scheme()})
	return err
}

func (s *session) snapshot(ctx context.Context) (*manifest.Set, error) {
	if s.store == nil {
		return manifest.NewSet(), nil
	}
	return preview.Snapshot(ctx, s.store, engine.Catalog())
}

// clouds returns the real clouds, or a copy of the sandbox whose changes are saved only if lasting is set.
func (a *app) clouds(lasting bool) (*engine.Clouds, error) {
	if !a.sandbox {
		return engine.RealClouds(), nil
	}
	dir, err := a.dir()
	if err != nil {
		return nil, err
	}
	simulation := sandbox.New()
	if err := simulation.Load(string(dir)); err != nil {
		return nil, fmt.Errorf("%w; remove %s to start the sandbox afresh", err, filepath.Clean(string(dir)))
	}
	if lasting {
		simulation.SaveWith(dir.Write, func(err error) { a.notices.Sayf("Warning: the sandbox was not saved: %v", err) })
	}
	simulation.AWS.StopLogging()
	// Nobody should wait in the sandbox for a turn under AWS's request limits.
	clouds := engine.SimulatedClouds(simulation)
	simulation.AWS.SetThrottling(false)
	clouds.AWS.LiftBudgets()
	return clouds, nil
}

func (a *app) announceSandbox() {
	if a.sandbox {
		a.notices.Sayf("Sandbox: the cloud and its nodes are simulated, and nothing real is created.")
	}
}

func (a *app) poll() time.Duration {
	if a.sandbox {
		return sandboxPoll
	}
	return cloudPoll
}

func (s *session) env(mgr manager.Manager) guard.Env {
	return guard.Env{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Poll: s.poll(), Resync: resync, OnPass: s.onPass}
}

// withCache keeps a cache of the store for as long as body runs. With drive set, it also
// runs the cluster controllers whenever no other process does. On Kubernetes, only replicas run them.
func (s *session) withCache(ctx context.Context, drive bool, body func(context.Context, manager.Manager) error) error {
	mgr, err := engine.NewManager(s.config)
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	group, running := errgroup.WithContext(running)
	// The role is given up only once the manager, and so every pass, has ended.
	var release func()
	defer func() {
		if release != nil {
			release()
		}
	}()
	group.Go(func() error { return mgr.Start(running) })
	if drive && s.embedded() {
		s.logToFile(s.dir)
		group.Go(func() (err error) {
			if release, err = s.awaitRole(running, statedir.Controllers); release == nil {
				return err
			}
			return s.startControllers(running, mgr)
		})
	}
	bodyErr := running.Err()
	if mgr.GetCache().WaitForCacheSync(running) {
		bodyErr = body(running, mgr)
	}
	stop()
	if err := group.Wait(); err != nil && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("run the controllers: %w", err)
	}
	return errors.Join(bodyErr, ctx.Err())
}

// awaitRole returns a nil release if ctx ends first.
func (s *session) awaitRole(ctx context.Context, role statedir.Role) (release func(), err error) {
	_ = wait.PollUntilContextCancel(ctx, claimInterval, true, func(context.Context) (bool, error) {
		release, err = s.dir.Claim(role)
		return release != nil || err != nil, nil
	})
	return release, err
}

func (s *session) startControllers(ctx context.Context, mgr manager.Manager) error {
	clouds, err := s.clouds(true)
	if err != nil {
		return err
	}
	err = engine.Register(mgr, clouds.Controllers(s.env(mgr)))
	if err == nil && clouds.Tend != nil {
		err = mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { clouds.Tend(ctx); return nil }))
	}
	// A manager that is stopping takes no more controllers, and needs none.
	if ctx.Err() == nil {
		return err
	}
	return nil
}
