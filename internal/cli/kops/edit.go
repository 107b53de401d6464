package kops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/kops/operate"
	"github.com/bulkhead/bulkhead/internal/kops/statestore"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

func (k *commands) editGroup() *cobra.Command {
	var set, unset []string
	cmd := &cobra.Command{
		Use: "ig GROUP", Aliases: groupAliases[1:], Short: "Edit an instance group in $KOPS_EDITOR or $EDITOR, or by flag", Args: cobra.ExactArgs(1),
		Example: "  bulkhead kops edit ig blue\n  bulkhead kops edit ig blue --set spec.minSize=2 --set spec.maxSize=6",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			cluster, err := k.open(ctx, nil)
			if err != nil {
				return err
			}
			file, err := cluster.Store.GroupFile(ctx, cluster.Cluster, args[0])
			if err != nil {
				return err
			}
			if len(set)+len(unset) == 0 {
				return k.editByHand(ctx, cluster, file)
			}
			return k.saveGroup(ctx, cluster, file, manifest.Source{Name: args[0], Data: file.Data}, func(document statestore.Document) (err error) {
				for _, path := range unset {
					err = errors.Join(err, document.Unset(path))
				}
				for _, assignment := range set {
					err = errors.Join(err, document.Set(assignment))
				}
				return err
			})
		},
	}
	cmd.Flags().StringSliceVar(&set, "set", nil, "set a field, such as spec.minSize=3")
	cmd.Flags().StringSliceVar(&unset, "unset", nil, "remove a field, such as spec.maxPrice")
	return cmd
}

func (k *commands) editByHand(ctx context.Context, cluster *operate.Cluster, file statestore.File) error {
	draft, err := os.CreateTemp("", "bulkhead-edit-*.yaml")
	if err != nil {
		return err
	}
	_, err = draft.Write(file.Data)
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	// The editor is a command line of the user's own. The file's name reaches it as an argument.
	editor := exec.CommandContext(ctx, "/bin/sh", "-c", cmp.Or(os.Getenv("KOPS_EDITOR"), os.Getenv("EDITOR"), "vi")+` "$1"`, "editor", draft.Name())
	editor.Stdin, editor.Stdout, editor.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := editor.Run(); err != nil {
		return fmt.Errorf("the editor failed: %w; nothing was changed, and your copy is %s", err, draft.Name())
	}
	edited, err := os.ReadFile(draft.Name())
	if err == nil {
		err = k.saveGroup(ctx, cluster, file, manifest.Source{Name: draft.Name(), Data: edited}, func(statestore.Document) error { return nil })
	}
	if err != nil {
		return fmt.Errorf("%w; your copy is %s", err, draft.Name())
	}
	return os.Remove(draft.Name())
}

func (k *commands) saveGroup(ctx context.Context, cluster *operate.Cluster, file statestore.File, source manifest.Source, edit func(statestore.Document) error) error {
	document, err := statestore.ParseOne(source, statestore.GroupKind)
	if err != nil {
		return err
	}
	if err := edit(document); err != nil {
		return err
	}
	change, problems := cluster.Store.EditGroup(cluster.Cluster, file, document)
	if err := k.report(problems); err != nil {
		return err
	}
	return k.save(ctx, cluster.Store, change)
}

func (k *commands) save(ctx context.Context, store *statestore.Store, changes ...statestore.Change) error {
	for _, change := range changes {
		if change.Empty() {
			k.notices.Sayf("%s is unchanged.", change.Object())
			continue
		}
		if err := store.Save(ctx, change); err != nil {
			return err
		}
		k.notices.Sayf("%s is stored. The cloud changes with the next 'update cluster --yes'.", change.Object())
		beyond := slices.DeleteFunc(change.Fields(), func(field string) bool { return slices.Contains(operate.UpdatedFields, field) })
		if change.Creates() {
			k.notices.Sayf("It is new, and only kops's own 'update cluster' can build it.")
		} else if len(beyond) > 0 {
			k.notices.Sayf("Only kops's own 'update cluster' can apply the change to spec.%s.", strings.Join(beyond, ", spec."))
		}
	}
	return nil
}

func (k *commands) replace() *cobra.Command {
	var files []string
	var create bool
	cmd := &cobra.Command{
		Use: "replace -f FILE", Short: "Replace stored clusters and instance groups from files", Args: cobra.NoArgs,
		Example: "  bulkhead kops replace -f blue.yaml",
		RunE: func(cmd *cobra.Command, _ []string) error {
			sources, err := manifest.Load(files, k.in)
			if err != nil {
				return err
			}
			var documents []statestore.Document
			var problems manifest.Problems
			for _, source := range sources {
				read, found := statestore.Parse(source)
				documents, problems = append(documents, read...), append(problems, found...)
			}
			if err := k.report(problems); err != nil || len(documents) == 0 {
				return cmp.Or(err, errors.New("the input holds no objects; name a file with -f"))
			}
			store, err := k.store(cmd.Context())
			if err != nil {
				return err
			}
			changes, problems, err := store.Replace(cmd.Context(), documents, k.namedCluster(), create)
			if err = cmp.Or(err, k.report(problems)); err != nil {
				return err
			}
			return k.save(cmd.Context(), store, changes...)
		},
	}
	cmd.Flags().StringSliceVarP(&files, "filename", "f", nil, "file, folder, or - for standard input")
	cmd.Flags().BoolVar(&create, "force", false, "also store what does not exist yet")
	return cmd
}
