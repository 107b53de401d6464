package cli

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

func (a *app) planCommand() *cobra.Command {
	var files []string
	var output string
	var detailed bool
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what applying manifests would do, and change nothing",
		Example: `  bulkhead plan -f cluster.yaml

  # In a pipeline: exit 0 for no change, 2 for changes
  bulkhead plan -f clusters/ -o json --detailed-exitcode`,
		Args: expect(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, err := a.read(files)
			if err != nil {
				return err
			}
			return a.inSession(cmd.Context(), func(s *session) error {
				_, p, err := s.planInput(cmd.Context(), in)
				if err != nil {
					return err
				}
				if output == "json" {
					encoder := json.NewEncoder(a.out)
					encoder.SetIndent("", "  ")
					encoder.SetEscapeHTML(false)
					err = encoder.Encode(p)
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
	addFiles(cmd, &files)
	addChoice(cmd, &output, "output", "o", "form of the plan", "text", "json")
	cmd.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit 2 if there are changes")
	return cmd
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
