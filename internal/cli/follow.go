package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/cli/ui"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

const (
	lookInterval = 200 * time.Millisecond
	// lingering lets controllers finish what follows from the last step, such as removing used user data.
	lingering = 600 * time.Millisecond
)

// standing is how one cluster is doing. view is nil once the cluster is gone.
type standing struct {
	key         client.ObjectKey
	view        *inspect.Cluster
	outstanding string
	// stall is a fault that needs a person, and stalledAt when it was first seen.
	stall     string
	stalledAt time.Time
}

// follower shows clusters' progress until each is done or stalled.
type follower struct {
	*session
	clusters []*standing
	// outstanding names what one cluster still waits for.
	outstanding func(context.Context, client.Reader, *inspect.Cluster) (string, error)
	// others, if set, does the same for whatever is awaited besides the clusters.
	others func(context.Context, client.Reader) (string, error)
}

func (s *session) newFollower(clusters []client.ObjectKey, goal preview.Goal) *follower {
	planner := engine.OfflinePlanner()
	f := &follower{session: s, outstanding: func(ctx context.Context, store client.Reader, view *inspect.Cluster) (string, error) {
		return planner.Outstanding(ctx, store, view, goal)
	}}
	for _, key := range clusters {
		f.clusters = append(f.clusters, &standing{key: key})
	}
	return f
}

// converge runs the controllers until the clusters reach the goal, and says what comes next.
func (s *session) converge(ctx context.Context, clusters []client.ObjectKey, goal preview.Goal, timeout time.Duration) error {
	if goal == preview.GoalNone || len(clusters) == 0 {
		if !s.served() {
			s.notices.Sayf("No controllers are running, so nothing more happens until '%s', or an apply that waits.", s.again("serve"))
		}
		return ctx.Err()
	}
	f := s.newFollower(clusters, goal)
	err := s.withCache(ctx, true, func(ctx context.Context, mgr manager.Manager) error {
		if err := f.retryTroubled(ctx, mgr.GetClient()); err != nil {
			return err
		}
		return f.follow(ctx, mgr.GetClient(), timeout)
	})
	if ctx.Err() == nil {
		f.conclude(goal)
	}
	if err == nil && s.embedded() && !s.served() {
		s.notices.Sayf("Repair and certificate renewal stop when this command exits. To keep them going, run '%s'.", s.again("serve"))
	}
	return err
}

// retryTroubled ends the back-off of failing objects, since the user may just have mended their cause.
func (f *follower) retryTroubled(ctx context.Context, store client.Reader) error {
	for _, c := range f.clusters {
		if err := f.look(ctx, store, c); err != nil {
			return err
		}
		if c.view == nil || c.view.Cause() == nil {
			continue
		}
		if err := f.annotate(ctx, c.view.Cluster, guard.RetryAnnotation, time.Now().UTC().Format(time.RFC3339Nano)); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) follow(ctx context.Context, store client.Reader, timeout time.Duration) error {
	if !f.embedded() && !f.led {
		f.notices.Sayf("No replica holds a lease, so nothing happens until one runs.")
	}
	progress, start := f.notices.NewProgress(), time.Now()
	busyAt := start
	return wait.PollUntilContextCancel(ctx, lookInterval, true, func(ctx context.Context) (bool, error) {
		waiting, stalls, err := f.survey(ctx, store, progress)
		switch {
		case err != nil:
			return false, err
		case len(waiting) == 0:
			return time.Since(busyAt) >= lingering, errors.Join(stalls...)
		case timeout > 0 && time.Since(start) > timeout:
			return false, errors.Join(append(stalls, fmt.Errorf(
				"after %s, still waiting for %s; run the same command again to resume", timeout, strings.Join(waiting, "; ")))...)
		}
		busyAt = time.Now()
		return false, nil
	})
}

// survey shows the clusters, and sorts those that are not done into the waiting and the stalled.
func (f *follower) survey(ctx context.Context, store client.Reader, progress *ui.Progress) (waiting []string, stalls []error, err error) {
	trees := make([]inspect.Node, len(f.clusters))
	for i, c := range f.clusters {
		if err := f.look(ctx, store, c); err != nil {
			return nil, nil, err
		}
		trees[i] = inspect.Node{Name: "Cluster/" + c.key.Name, State: inspect.Gone}
		if c.view != nil {
			trees[i] = c.view.Tree()
		}
		switch {
		case c.outstanding == "":
		// A stall left by an earlier run gets the time to clear.
		case c.stall != "" && time.Since(c.stalledAt) > 3*time.Second+5*f.poll():
			stalls = append(stalls, fmt.Errorf("cluster %s is stalled: %s", c.key.Name, c.stall))
		default:
			waiting = append(waiting, fmt.Sprintf("%s (see '%s')", c.outstanding, f.againFor("describe cluster", c.key.Namespace, c.key.Name)))
		}
	}
	progress.Show(trees)
	if f.others != nil && len(stalls) == 0 {
		other, err := f.others(ctx, store)
		if other != "" {
			waiting = append(waiting, other)
		}
		return waiting, nil, err
	}
	return waiting, stalls, nil
}

func (f *follower) look(ctx context.Context, store client.Reader, c *standing) (err error) {
	cluster := &clusterv1.Cluster{}
	if err := store.Get(ctx, c.key, cluster); apierrors.IsNotFound(err) {
		// kops manifests stand in for their Cluster until it has been made.
		source := &kopsv1.Cluster{}
		if err := store.Get(ctx, c.key, source); err != nil || !source.DeletionTimestamp.IsZero() {
			*c = standing{key: c.key}
			return client.IgnoreNotFound(err)
		}
		cluster.Namespace, cluster.Name, cluster.Labels = c.key.Namespace, c.key.Name, map[string]string{kopsv1.MadeForLabel: c.key.Name}
	} else if err != nil {
		return err
	}
	if c.view, err = inspect.Load(ctx, store, engine.Catalog(), cluster); err != nil {
		return err
	}
	stall := ""
	err = fault.Catch(func() (err error) {
		c.outstanding, err = f.outstanding(ctx, store, c.view)
		return err
	})
	if err != nil {
		c.outstanding = err.Error()
	}
	if cause := c.view.Cause(); cause != nil && cause.State == inspect.Stalled {
		stall = cause.Name + ": " + cause.Detail
	} else if fault.IsPermanent(err) {
		stall = err.Error()
	}
	if stall != c.stall {
		c.stall, c.stalledAt = stall, time.Now()
	}
	return nil
}

// conclude tells of each cluster that has reached the goal.
func (f *follower) conclude(goal preview.Goal) {
	for _, c := range f.clusters {
		switch {
		case c.view == nil || c.outstanding != "":
		case guard.PauseReason(c.view.Cluster, c.view.Cluster) != "":
			f.out.Sayf("Cluster %s is paused, so its cloud resources were left as they are.", c.key.Name)
		case goal == preview.GoalInfrastructure:
			f.out.Sayf("The infrastructure of cluster %s is ready.", c.key.Name)
		case !c.view.Spec.ControlPlaneRef.IsDefined():
			f.out.Sayf("Cluster %s is ready, with %s and no control plane.", c.key.Name, ui.Count(c.view.Size(), "machine"))
		default:
			f.out.Sayf("Cluster %s is ready, with %s. To use it:\n  %s > %s.kubeconfig", c.key.Name,
				ui.Count(c.view.Size(), "machine"), f.againFor("get kubeconfig", c.key.Namespace, c.key.Name), c.key.Name)
			if len(c.view.Pools) > 0 && !f.served() {
				f.notices.Sayf("The join token of a machine pool runs out within 15 minutes unless '%s' renews it. Instances that launch after that cannot join.", f.again("serve"))
			}
			if slices.ContainsFunc(c.view.Members(), inspect.Member.AwaitsNetworkPlugin) {
				f.notices.Sayf("The nodes of cluster %s are waiting for a network plug-in. Install one, such as Cilium or Calico, and they turn Ready.", c.key.Name)
			}
		}
	}
}
