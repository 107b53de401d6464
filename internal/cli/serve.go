package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/bulkhead/bulkhead/internal/server/statedir"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the controllers until stopped, and serve the store to kubectl",
		Long: `Run the controllers until stopped, so that clusters are repaired and their certificates renewed.

It writes a kubeconfig into the state folder, for kubectl and GitOps tools. Other commands work beside it.`,
		Example: `  bulkhead serve --state-dir state &
  kubectl --kubeconfig state/kubeconfig get clusters`,
		Args: expect(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := a.inStore(cmd.Context(), func(s *session) error { return s.serve(cmd.Context()) })
			if cmd.Context().Err() != nil {
				return nil // a signal is how a server is meant to end
			}
			return err
		},
	}
	return cmd
}

func (s *session) serve(ctx context.Context) error {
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
	if s.verbosity < 1 {
		s.controllerLog.attach(s.notices)
	}
	return s.withCache(ctx, true, func(ctx context.Context, _ manager.Manager) error {
		path, err := s.connection.WriteKubeconfig()
		if err != nil {
			return err
		}
		s.out.Sayf("Serving. For kubectl:\n  export KUBECONFIG=%s", shellQuote(path))
		<-ctx.Done()
		return nil
	})
}
