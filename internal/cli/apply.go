package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/cli/ui"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/guard"
)

const (
	writeLimit = 10 * time.Minute
	// holdLimit is how long controllers stay away from a cluster if the command dies while writing it.
	holdLimit = time.Minute
)

func (a *app) applyCommand() *cobra.Command {
	var files []string
	var flags changeFlags
	var goal string
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Check manifests, show the plan, and make the clusters match",
		Long: `Check manifests, show the plan, ask, and make the clusters match.

If any object is wrong, nothing is stored. After an interruption, the same command resumes.`,
		Example: `  bulkhead apply -f cluster.yaml

  # Without a terminal
  bulkhead apply -f clusters/ --yes --timeout 30m`,
		Args: expect(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, err := a.read(files)
			if err != nil {
				return err
			}
			return a.inSession(cmd.Context(), func(s *session) error { return s.apply(cmd.Context(), in, flags, preview.Goal(goal)) })
		},
	}
	addFiles(cmd, &files)
	flags.add(cmd)
	addGoal(cmd, &goal)
	return cmd
}

func addGoal(cmd *cobra.Command, goal *string) {
	addChoice(cmd, goal, "wait", "", "how far the clusters must come",
		string(preview.GoalReady), string(preview.GoalInfrastructure), string(preview.GoalNone))
}

func (s *session) apply(ctx context.Context, in *input, flags changeFlags, goal preview.Goal) error {
	edits, p, err := s.planInput(ctx, in)
	if err != nil {
		return err
	}
	s.out.Plan(p)
	if err := s.confirm(ctx, flags.yes || !p.Changes, "Apply this plan?"); err != nil {
		return err
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	// An interruption waits for the writes, so that the input is not left half stored.
	writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeLimit)
	defer cancel()
	err = s.whileHeld(writing, p, func() error { return preview.Store(writing, s.store, edits, in.documents) })
	if err != nil {
		return fmt.Errorf("%w; run the same command again to store the rest", err)
	}
	if len(p.Objects) > 0 {
		s.notices.Sayf("Stored %s.", ui.Count(len(p.Objects), "object"))
	}
	return s.converge(ctx, clustersOf(p), goal, flags.timeout)
}

// whileHeld keeps another process's controllers from acting on half of a change,
// such as a new image without the Kubernetes version that goes with it.
func (s *session) whileHeld(ctx context.Context, p *preview.Plan, write func() error) error {
	if len(p.Objects) < 2 || !s.driven() {
		return write()
	}
	hold := func(until string) error {
		for _, key := range clustersOf(p) {
			cluster := &clusterv1.Cluster{}
			cluster.Namespace, cluster.Name = key.Namespace, key.Name
			if err := s.annotate(ctx, cluster, guard.HoldAnnotation, until); err != nil {
				return err
			}
		}
		return nil
	}
	if err := hold(time.Now().Add(holdLimit).UTC().Format(time.RFC3339)); err != nil {
		return err
	}
	return errors.Join(write(), hold(""))
}

// annotate sets or, for an empty value, removes an annotation on an object if that exists.
func (s *session) annotate(ctx context.Context, obj client.Object, key, value string) error {
	err := s.store.Get(ctx, client.ObjectKeyFromObject(obj), obj)
	if err == nil {
		err = guard.Edit(ctx, guard.Env{Client: s.store, Live: s.store}, obj, func(obj client.Object) { guard.SetAnnotation(obj, key, value) })
	}
	return client.IgnoreNotFound(err)
}

func clustersOf(p *preview.Plan) []client.ObjectKey {
	keys := make([]client.ObjectKey, len(p.Clusters))
	for i, cluster := range p.Clusters {
		keys[i] = client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Name}
	}
	return keys
}
