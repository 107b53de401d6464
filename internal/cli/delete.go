package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/guard"
)

func (a *app) deleteCommand() *cobra.Command {
	var files []string
	var flags changeFlags
	cmd := &cobra.Command{
		Use:   "delete (KIND NAME... | -f FILE)",
		Short: "Show what will go, ask, and delete it",
		Example: `  # The cluster and all its cloud resources; its templates stay stored
  bulkhead delete cluster demo

  # The templates too
  bulkhead delete -f cluster.yaml --yes`,
		ValidArgsFunction: completeKind(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (len(args) == 0) == (len(files) == 0) {
				return fmt.Errorf("say what to delete in one way; the form is '%s'", cmd.UseLine())
			}
			return a.inStore(cmd.Context(), func(s *session) error {
				find := s.find
				if len(files) > 0 {
					find, args = s.findFromFiles, files
				}
				targets, err := find(cmd.Context(), args)
				if err != nil {
					return err
				}
				return s.delete(cmd.Context(), targets, len(files) > 0, flags)
			})
		},
	}
	addFiles(cmd, &files)
	flags.add(cmd)
	a.addClusterFlag(cmd)
	return cmd
}

// findFromFiles reads the stored objects that files name. Only their names need to be valid.
func (s *session) findFromFiles(ctx context.Context, files []string) ([]client.Object, error) {
	named, err := s.readNames(files)
	if err != nil {
		return nil, err
	}
	var targets []client.Object
	for _, obj := range named {
		stored, err := preview.Stored(ctx, s.store, obj)
		if err != nil {
			return nil, err
		}
		if stored != nil {
			targets = append(targets, stored)
		}
	}
	return targets, nil
}

func (s *session) delete(ctx context.Context, targets []client.Object, fromFiles bool, flags changeFlags) error {
	stored, err := s.snapshot(ctx)
	if err != nil {
		return err
	}
	edits, refusals, err := engine.PlanDeletion(ctx, stored, targets)
	if err != nil {
		return err
	}
	var errs []error
	for _, refusal := range refusals {
		// Each cluster's file repeats what clusters share, so that must not block one's deletion.
		if fromFiles && refusal.Shared && len(edits) > 0 {
			s.notices.Sayf("Keeping %s", refusal)
		} else {
			errs = append(errs, fmt.Errorf("cannot delete %w", refusal))
		}
	}
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	if len(edits) == 0 {
		s.out.Sayf("Nothing to delete.")
		return nil
	}
	p, err := s.preview(ctx, stored, edits)
	if err != nil {
		return err
	}
	for _, cluster := range p.Clusters {
		// Nothing that the preview trips on may block a delete.
		for _, finding := range cluster.Problems {
			s.notices.Sayf("Warning: the plan may be incomplete: %s: %s", finding.Object, finding.Message)
		}
	}
	s.out.Plan(p)
	if err := s.confirm(ctx, flags.yes, "Delete all this?"); err != nil {
		return err
	}
	return s.carryOutDeletion(ctx, edits, clustersOf(p), flags)
}

// carryOutDeletion deletes in stages, so that what a clean-up needs outlasts it.
func (s *session) carryOutDeletion(ctx context.Context, edits []preview.Edit, clusters []client.ObjectKey, flags changeFlags) error {
	var stages [3][]client.Object
	for _, edit := range edits {
		stage := 1
		switch edit.Before.(type) {
		case *clusterv1.Cluster, *kopsv1.Cluster:
			stage = 0
		case *corev1.Namespace:
			stage = 2
		}
		stages[stage] = append(stages[stage], edit.Before)
	}
	f := s.newFollower(clusters, preview.GoalReady)
	untilReady := f.outstanding
	f.outstanding = func(ctx context.Context, store client.Reader, view *inspect.Cluster) (string, error) {
		// A deleted machine's replacement is seen through, unless a server will do that.
		if !view.DeletionTimestamp.IsZero() || (!s.served() && slices.ContainsFunc(stages[1], isGroupMember)) {
			return untilReady(ctx, store, view)
		}
		return firstRemaining(ctx, store, slices.DeleteFunc(view.Objects(), func(obj client.Object) bool { return obj.GetDeletionTimestamp().IsZero() }))
	}
	return s.withCache(ctx, true, func(ctx context.Context, mgr manager.Manager) error {
		for _, stage := range stages {
			if len(stage) == 0 {
				continue
			}
			for _, obj := range stage {
				if err := s.store.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID())}); client.IgnoreNotFound(err) != nil {
					return fmt.Errorf("delete %s: %w", inspect.Name(obj), err)
				}
			}
			f.others = func(ctx context.Context, store client.Reader) (string, error) {
				return firstRemaining(ctx, store, stage)
			}
			if err := f.retryTroubled(ctx, mgr.GetClient()); err != nil {
				return err
			}
			if err := f.follow(ctx, mgr.GetClient(), flags.timeout); err != nil {
				return err
			}
			for _, obj := range stage {
				s.out.Sayf("%s deleted", inspect.Name(obj))
			}
		}
		return nil
	})
}

func isGroupMember(obj client.Object) bool {
	_, isMachine := obj.(*clusterv1.Machine)
	return isMachine && len(obj.GetOwnerReferences()) > 0
}

// firstRemaining names the first of the objects that still exists.
func firstRemaining(ctx context.Context, store client.Reader, objects []client.Object) (string, error) {
	for _, obj := range objects {
		present, err := preview.Stored(ctx, store, obj)
		if err != nil {
			return "", err
		}
		if present == nil || present.GetUID() != obj.GetUID() {
			continue
		}
		if trouble := guard.Trouble(present); trouble != nil {
			return inspect.Name(obj) + ": " + trouble.Message, nil
		}
		return "the deletion of " + inspect.Name(obj), nil
	}
	return "", nil
}
