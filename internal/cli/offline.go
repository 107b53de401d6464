package cli

import (
	"context"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/cli/ui"
	"github.com/bulkhead/bulkhead/internal/controller/topology"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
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
	var explain bool
	var options manifest.WriteOptions
	cmd := &cobra.Command{
		Use:     "render -f FILE",
		Short:   "Print the final objects: upgraded, defaulted, with classes expanded and kops manifests translated",
		Example: "  bulkhead render -f cluster.yaml",
		Args:    expect(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, result, err := a.resolve(cmd.Context(), files)
			if err != nil {
				return err
			}
			if explain {
				return a.explain(result.origins)
			}
			options.JSON = output == "json"
			return manifest.Write(a.out, result.objects, options)
		},
	}
	addFiles(cmd, &files)
	addChoice(cmd, &output, "output", "o", "form of the objects", "yaml", "json")
	cmd.Flags().BoolVar(&explain, "explain", false, "list which of a class's patches set each field, instead of the objects")
	cmd.MarkFlagsMutuallyExclusive("explain", "output")
	cmd.Flags().BoolVar(&options.ShowSecrets, "show-secrets", false, "print secret values instead of hiding them")
	return cmd
}

// resolve reads and checks manifests without a store or a cloud, and returns the final objects.
func (a *app) resolve(ctx context.Context, files []string) (*input, *resolved, error) {
	in, err := a.read(files)
	if err != nil {
		return nil, nil, err
	}
	store := manifest.NewSet(manifest.Objects(in.documents)...)
	related, err := manifest.RelateAll(ctx, store, false, in.documents)
	if err != nil {
		return nil, nil, err
	}
	in.problems = append(in.problems, related...)

	planner, result := engine.OfflinePlanner(), &resolved{}
	defer planner.Renderer.Close()
	for _, document := range in.documents {
		objects := []client.Object{document.Object}
		if cluster, ok := document.Object.(*clusterv1.Cluster); ok && !in.hasErrorsIn(document) {
			expansion, err := planner.Expand(ctx, store, cluster)
			if err != nil {
				return nil, nil, err
			}
			// A class that is not in the input may be in the store, and that has had its warning.
			if !expansion.Incomplete {
				in.problems = append(in.problems, document.Problems(expansion.Findings)...)
			}
			if len(expansion.Objects) > 0 {
				objects = expansion.Objects
			}
			result.origins = append(result.origins, expansion.Origins...)
		}
		if source, ok := document.Object.(*kopsv1.Cluster); ok && !in.hasErrorsIn(document) {
			expansion, err := planner.Translate(ctx, store, source)
			if err != nil {
				return nil, nil, err
			}
			for _, found := range expansion.Findings {
				in.add(source.Namespace, inspect.Name(found.Source), found.Findings)
			}
			objects = expansion.Objects
		} else if group, ok := document.Object.(*kopsv1.InstanceGroup); ok && store.Get(ctx, client.ObjectKey{Namespace: group.Namespace, Name: group.ClusterName()}, &kopsv1.Cluster{}) == nil {
			objects = nil
		}
		result.objects = append(result.objects, objects...)
	}
	return in, result, a.report(in)
}

// resolved is the input with its classes expanded.
type resolved struct {
	objects []client.Object
	origins []topology.Origin
}

func (a *app) explain(origins []topology.Origin) error {
	table := tabwriter.NewWriter(a.out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "OBJECT\tFIELD\tPATCH")
	for _, origin := range origins {
		fmt.Fprintf(table, "%s\t%s\t%s\n", ui.Plain(origin.Object), ui.Plain(origin.Field), ui.Plain(origin.Patch))
	}
	return table.Flush()
}
