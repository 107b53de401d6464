package cli

import (
	"context"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
)

func (a *app) describeCommand() *cobra.Command {
	return parentCommand("describe", "Show a cluster as a tree", &cobra.Command{
		Use:     "cluster NAME",
		Aliases: []string{"clusters"},
		Short:   "Show a cluster as a tree, with the root cause of any trouble on top",
		Example: "  bulkhead describe cluster demo",
		Args:    expect(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.inStore(cmd.Context(), func(s *session) error { return s.describe(cmd.Context(), args[0]) })
		},
	})
}

func (s *session) describe(ctx context.Context, name string) error {
	cluster := &clusterv1.Cluster{}
	if err := s.get(ctx, name, cluster); err != nil {
		return err
	}
	view, err := inspect.Load(ctx, s.store, engine.Catalog(), cluster)
	if err != nil {
		return err
	}
	s.out.Tree(view.Tree(), view.Cause())
	if warning := s.staleness(ctx, cluster); warning != "" {
		s.notices.Sayf("%s", warning)
	}
	return nil
}
