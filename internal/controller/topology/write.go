package topology

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

const (
	fieldOwner = client.FieldOwner("bulkhead-topology")
	// ownPause is the value of the paused annotation that tells this controller's pauses from a person's.
	ownPause = "while its class is applied"
)

func (e Edit) object() client.Object { return cmp.Or(e.After, e.Before) }

// Write makes the edits that are due, for a translation that is not a class.
func Write(ctx context.Context, env guard.Env, edits []Edit) error {
	return reconciler{env: env}.write(ctx, nil, edits)
}

// write makes the edits that are due. The store hears each as a dry run first, so that a policy of its own cannot leave half of them made.
func (r reconciler) write(ctx context.Context, cluster *clusterv1.Cluster, edits []Edit) error {
	due := slices.DeleteFunc(slices.Clone(edits), func(edit Edit) bool { return edit.Waits != "" })
	for _, edit := range due {
		if edit.intent != nil {
			if err := r.apply(ctx, edit, client.DryRunAll, client.DisableReadYourWritesConsistency); err != nil {
				return err
			}
		}
	}
	if err := r.pauseGroups(ctx, due); err != nil {
		return err
	}
	for _, edit := range due {
		var err error
		switch changed, isCluster := edit.After.(*clusterv1.Cluster); {
		case isCluster && edit.intent == nil:
			err = r.updateCluster(ctx, cluster, changed)
		case edit.After == nil:
			err = r.delete(ctx, edit.Before)
		default:
			err = r.apply(ctx, edit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// updateCluster insists on the version that it read, since the patch replaces the whole list of variables.
func (r reconciler) updateCluster(ctx context.Context, read, changed *clusterv1.Cluster) error {
	// The cluster's own controller may not have run yet, and without its finalizer nothing would delete what follows.
	controllerutil.AddFinalizer(changed, clusterv1.ClusterFinalizer)
	return r.env.Client.Patch(ctx, changed, client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{}), fieldOwner)
}

func (r reconciler) apply(ctx context.Context, edit Edit, options ...client.ApplyOption) error {
	intent := client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: runtime.DeepCopyJSON(edit.intent)})
	err := r.env.Client.Apply(ctx, intent, append(options, fieldOwner, client.ForceOwnership)...)
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) {
		err = fault.Mark(err, fault.Permanent|fault.Refused)
	}
	if err != nil {
		return fmt.Errorf("store %s: %w", nameOf(edit.After), err)
	}
	return nil
}

func (r reconciler) delete(ctx context.Context, obj client.Object) error {
	if err := r.env.Client.Delete(ctx, obj); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete %s: %w", nameOf(obj), err)
	}
	return nil
}

// pauseGroups pauses each group whose change takes several writes. Between them it
// could start a machine with, say, the new version's image and the old version.
func (r reconciler) pauseGroups(ctx context.Context, due []Edit) error {
	writes := map[client.Object]int{}
	for _, edit := range due {
		if edit.group == nil {
			continue
		}
		if writes[edit.group]++; writes[edit.group] == 2 && guard.PauseReason(edit.group, nil) == "" {
			if err := r.setPause(ctx, edit.group, ownPause); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r reconciler) setPause(ctx context.Context, group client.Object, value string) error {
	return client.IgnoreNotFound(guard.Edit(ctx, r.env, group, func(group client.Object) { guard.SetAnnotation(group, clusterv1.PausedAnnotation, value) }))
}

// tidy ends this controller's pauses, those of a process that crashed too. If the
// Cluster has gone during the pass, it deletes what was made too late to go with it.
func (r reconciler) tidy(ctx context.Context, cluster *clusterv1.Cluster) error {
	made, err := takeInventory(ctx, r.env.Client, r.catalog, cluster)
	gone := apierrors.IsNotFound(r.env.Client.Get(ctx, client.ObjectKeyFromObject(cluster), &clusterv1.Cluster{}))
	for _, obj := range made {
		if obj.GetAnnotations()[clusterv1.PausedAnnotation] == ownPause {
			err = errors.Join(err, r.setPause(ctx, obj, ""))
		}
		if gone {
			err = errors.Join(err, r.delete(ctx, obj))
		}
	}
	return err
}
