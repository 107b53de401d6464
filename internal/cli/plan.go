package cli

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

func (a *app) planCommand() *cobra.Command {
	var files []string
	var output, source string
	var detailed bool
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what applying manifests would do, and change nothing",
		Example: `  bulkhead plan -f cluster.yaml

  # In a pipeline: exit 0 for no change, 2 for changes
  bulkhead plan -f clusters/ -o json --detailed-exitcode`,
		Args: expect(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(files) > 0 && source != "" {
				return errors.New("-f previews an apply, and --from-kubeconfig a move; pass one of them")
			}
			return a.inSession(cmd.Context(), func(s *session) (err error) {
				var p *preview.Plan
				if source != "" {
					p, err = s.planArrival(cmd.Context(), moveFlags{fromKubeconfig: source, scope: a.scope(cmd)})
				} else {
					p, err = s.planFiles(cmd.Context(), files)
				}
				if err != nil {
					return err
				}
				if output == "json" {
					err = a.printJSON(p)
				} else {
					a.out.Plan(p)
				}
				if err == nil && detailed && p.Changes {
					return exitChanges
				}
				return err
			})
		},
	}
	cmd.Flags().StringVar(&source, "from-kubeconfig", "", "preview 'bulkhead move' from this cluster, in place of an apply")
	addFiles(cmd, &files)
	addChoice(cmd, &output, "output", "o", "form of the plan", "text", "json")
	cmd.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit 2 if there are changes")
	return cmd
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func (s *session) planFiles(ctx context.Context, files []string) (*preview.Plan, error) {
	in, err := s.read(files)
	if err != nil {
		return nil, err
	}
	_, p, err := s.planInput(ctx, in)
	return p, err
}

func (s *session) planArrival(ctx context.Context, flags moveFlags) (*preview.Plan, error) {
	from := &session{app: s.app}
	defer from.close()
	source, err := from.openSource(ctx, flags)
	if err != nil {
		return nil, err
	}
	_, _, p, err := s.planMove(ctx, source)
	return p, err
}

// planInput checks the input against the store and then against the cloud. It reports
// all that it finds, and fails if any of that is a problem.
func (s *session) planInput(ctx context.Context, in *input) ([]preview.Edit, *preview.Plan, error) {
	stored, err := s.snapshot(ctx)
	if err != nil {
		return nil, nil, err
	}
	// The store would only repeat what is known to be wrong.
	store := s.store
	if in.failed() {
		store = nil
	}
	edits, problems, err := preview.EditsFor(ctx, store, stored, in.documents)
	if err != nil {
		return nil, nil, err
	}
	if in.problems = append(in.problems, problems...); in.failed() {
		return nil, nil, s.report(in)
	}
	p, err := s.preview(ctx, stored, edits)
	if err != nil {
		return nil, nil, err
	}
	in.addFindings(p)
	return edits, p, s.report(in)
}

func (s *session) preview(ctx context.Context, stored *manifest.Set, edits []preview.Edit) (*preview.Plan, error) {
	s.announceSandbox()
	clouds, err := s.clouds(false)
	if err != nil {
		return nil, err
	}
	return clouds.Planner().Preview(ctx, stored, edits)
}
