package cli

import (
	"context"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/cli/ui"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

func (a *app) validateCommand() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:     "validate -f FILE",
		Short:   "Check manifests, and name every problem with its file, line and field",
		Example: "  bulkhead validate -f cluster.yaml",
		Args:    expect(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			in, _, err := a.resolve(cmd.Context(), files)
			if err == nil {
				a.out.Sayf("Checked %s, and found no errors.", ui.Count(len(in.documents), "object"))
			}
			return err
		},
	}
	addFiles(cmd, &files)
	return cmd
}

func (a *app) renderCommand() *cobra.Command {
	var files []string
	var output string
	var options manifest.WriteOptions
	cmd := &cobra.Command{
		Use:     "render -f FILE",
		Short:   "Print the final objects: upgraded, defaulted, and with classes expanded",
		Example: "  bulkhead render -f cluster.yaml",
		Args:    expect(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, objects, err := a.resolve(cmd.Context(), files)
			if err != nil {
				return err
			}
			options.JSON = output == "json"
			return manifest.Write(a.out, objects, options)
		},
	}
	addFiles(cmd, &files)
	addChoice(cmd, &output, "output", "o", "form of the objects", "yaml", "json")
	cmd.Flags().BoolVar(&options.ShowSecrets, "show-secrets", false, "print secret values instead of hiding them")
	return cmd
}

// resolve reads and checks manifests without a store or a cloud, and returns the final objects.
func (a *app) resolve(ctx context.Context, files []string) (*input, []client.Object, error) {
	in, err := a.read(files)
	if err != nil {
		return nil, nil, err
	}
	objects := manifest.Objects(in.documents)
	related, err := manifest.RelateAll(ctx, manifest.NewSet(objects...), false, in.documents)
	if err != nil {
		return nil, nil, err
	}
	in.problems = append(in.problems, related...)
	return in, objects, a.report(in)
}
