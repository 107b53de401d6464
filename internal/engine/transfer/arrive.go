package transfer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// The values of guard.TransitAnnotation. A Cluster is live in at most one store at any time.
const (
	// leaving is paused in its source.
	leaving = "leaving"
	// arriving is paused in its target, where it may be incomplete.
	arriving = "arriving"
	// copied is whole in its target, and never again live in its source.
	copied = "copied"
	// released is live in its target. What its source still has is only waiting to be removed.
	released = "released"
)

func stageOf(cluster client.Object) string {
	if cluster == nil {
		return ""
	}
	return cluster.GetAnnotations()[guard.TransitAnnotation]
}

func (s Store) setStage(ctx context.Context, clusters []client.Object, stage any) error {
	return inParallel(clusters, func(cluster client.Object) error {
		return s.patch(ctx, cluster, fields{"metadata": fields{"annotations": fields{guard.TransitAnnotation: stage}}})
	})
}

// clashes names what the target has in the way of a parcel. An idle target's older copy of an object is not in the way.
func clashes(incoming, present parcel) error {
	idle := !slices.ContainsFunc(present.clusters(), func(cluster client.Object) bool { return stageOf(cluster) != arriving })
	var errs []error
	for _, obj := range incoming.sorted() {
		at := placeOf(obj)
		there := present[at]
		switch {
		case there == nil || at.kind == namespaceKind:
		case at.kind == clusterKind && guard.FirstUID(there) != guard.FirstUID(obj):
			errs = append(errs, fmt.Errorf("the target has another %s; choose another store", at))
		case at.kind == clusterKind && stageOf(there) != arriving:
			errs = append(errs, fmt.Errorf("the target already runs %s; check that the two stores differ, and keep the cluster in one of them", at))
		case stageOf(present.clusterOf(there)) == arriving, idle && guard.FirstUID(there) == guard.FirstUID(obj):
		case !equality.Semantic.DeepDerivative(contentOf(obj), contentOf(there)) || !equality.Semantic.DeepDerivative(contentOf(there), contentOf(obj)):
			errs = append(errs, fmt.Errorf("the target has a different %s; make the two equal, or delete one", at))
		}
	}
	return errors.Join(errs...)
}

// receive stores a parcel with its clusters paused, and checks the result. It can be repeated.
func (s Store) receive(ctx context.Context, incoming parcel) error {
	present, err := s.list(ctx)
	if err != nil {
		return err
	}
	if err := clashes(incoming, present); err != nil {
		return err
	}
	// An earlier try may have brought a machine that its source has replaced since.
	stale := present.where(func(obj client.Object) bool {
		cluster := present.clusterOf(obj)
		return cluster != nil && incoming[placeOf(cluster)] != nil && incoming[placeOf(obj)] == nil
	})
	if err := s.discard(ctx, stale); err != nil {
		return err
	}
	var uids sync.Map
	for _, wave := range incoming.waves() {
		err := inParallel(wave, func(obj client.Object) error {
			there := present[placeOf(obj)]
			// What clusters share may be in use here, and its finalizers are this store's business.
			if there != nil && incoming.clusterOf(obj) == nil && (placeOf(obj).kind == namespaceKind || reflect.DeepEqual(contentOf(obj), contentOf(there))) {
				uids.Store(placeOf(obj), there.GetUID())
				return nil
			}
			uid, err := s.put(ctx, obj, ownersIn(obj, incoming, &uids))
			uids.Store(placeOf(obj), uid)
			return err
		})
		if err != nil {
			return fmt.Errorf("store %w", err)
		}
	}
	return s.verify(ctx, incoming)
}

// ownersIn drops an owner that stays behind, for whose sake a garbage collector would delete the object.
func ownersIn(obj client.Object, incoming parcel, uids *sync.Map) []metav1.OwnerReference {
	var refs []metav1.OwnerReference
	for _, ref := range obj.GetOwnerReferences() {
		if owner := incoming.owner(obj, ref); owner != nil {
			stored, _ := uids.Load(placeOf(owner))
			if ref.UID, _ = stored.(types.UID); ref.UID != "" {
				ref.APIVersion = owner.GetObjectKind().GroupVersionKind().GroupVersion().String()
				refs = append(refs, ref)
			}
		}
	}
	return refs
}

func forArrival(original client.Object, owners []metav1.OwnerReference) client.Object {
	obj := copyOf(original)
	guard.SetAnnotation(obj, guard.FirstUIDAnnotation, string(guard.FirstUID(original)))
	guard.SetAnnotation(obj, guard.FirstCreatedAnnotation, guard.CreatedAt(original).UTC().Format(time.RFC3339))
	if placeOf(obj).kind == clusterKind {
		guard.SetAnnotation(obj, guard.TransitAnnotation, arriving)
	}
	obj.SetOwnerReferences(owners)
	obj.SetUID("")
	obj.SetResourceVersion("")
	obj.SetGeneration(0)
	obj.SetCreationTimestamp(metav1.Time{})
	obj.SetDeletionTimestamp(nil)
	obj.SetDeletionGracePeriodSeconds(nil)
	obj.SetManagedFields(nil)
	return obj
}

// put gives the store one object as it was: its spec, its status, who owns each field, and whether it is being deleted.
func (s Store) put(ctx context.Context, original client.Object, owners []metav1.OwnerReference) (types.UID, error) {
	var obj client.Object
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(retry.DefaultRetry, raced, func() error {
		obj = forArrival(original, owners)
		there := copyOf(obj)
		if err := s.Get(ctx, client.ObjectKeyFromObject(obj), there); apierrors.IsNotFound(err) {
			return s.Create(ctx, obj, fieldOwner)
		} else if err != nil {
			return err
		}
		obj.SetUID(there.GetUID())
		obj.SetResourceVersion(there.GetResourceVersion())
		obj.SetDeletionTimestamp(there.GetDeletionTimestamp())
		obj.SetDeletionGracePeriodSeconds(there.GetDeletionGracePeriodSeconds())
		return s.Update(ctx, obj, fieldOwner)
	})
	if err != nil || placeOf(original).kind == namespaceKind {
		return obj.GetUID(), err
	}
	if status, _ := fieldsOf(original)["status"].(fields); len(status) > 0 {
		text, err := json.Marshal(fields{"status": renumbered(status, original.GetGeneration(), obj.GetGeneration())})
		if err = cmp.Or(err, s.Status().Patch(ctx, obj, client.RawPatch(types.MergePatchType, text), fieldOwner)); err != nil {
			return "", fmt.Errorf("its status: %w", err)
		}
	}
	// Without this record, a field that a later manifest leaves out would stay.
	if managers := original.GetManagedFields(); len(managers) > 0 {
		err = s.patch(ctx, obj, fields{"metadata": fields{"managedFields": managers}})
	}
	if err == nil && !original.GetDeletionTimestamp().IsZero() {
		err = client.IgnoreNotFound(s.Delete(ctx, copyOf(obj)))
	}
	return obj.GetUID(), err
}

// renumbered moves a status to its object's new generation, as far as it was up to date.
func renumbered(status fields, from, to int64) fields {
	status = runtime.DeepCopyJSON(status)
	conditions, _ := status["conditions"].([]any)
	for _, part := range append([]any{status}, conditions...) {
		if part, _ := part.(fields); part["observedGeneration"] == from {
			part["observedGeneration"] = to
		} else {
			delete(part, "observedGeneration")
		}
	}
	return status
}

func (s Store) verify(ctx context.Context, incoming parcel) error {
	present, err := s.list(ctx)
	if err != nil {
		return err
	}
	for _, obj := range incoming.sorted() {
		at := placeOf(obj)
		there := present[at]
		switch {
		case at.kind == namespaceKind || (there == nil && !obj.GetDeletionTimestamp().IsZero()):
		case there == nil:
			return fmt.Errorf("the target has lost %s", at)
		case !equality.Semantic.DeepDerivative(contentOf(obj), contentOf(there)),
			obj.GetAnnotations()[plan.JournalAnnotation] != there.GetAnnotations()[plan.JournalAnnotation]:
			return fmt.Errorf("the target changed %s as it stored it; look for a mutating webhook there", at)
		}
	}
	return nil
}

// discard removes objects without their controllers' clean-up, dependants first.
func (s Store) discard(ctx context.Context, objects parcel) error {
	for _, wave := range slices.Backward(objects.waves()) {
		err := inParallel(wave, func(obj client.Object) error {
			// Its own pause outlasts its Cluster's in a cache that hears of the two out of order.
			marks := fields{contract.ReleasedAnnotation: "", clusterv1.PausedAnnotation: ""}
			if err := s.patch(ctx, obj, fields{"metadata": fields{"finalizers": nil, "annotations": marks}}); err != nil {
				return err
			}
			return client.IgnoreNotFound(s.Delete(ctx, copyOf(obj)))
		})
		if err != nil {
			return fmt.Errorf("remove %w", err)
		}
	}
	return nil
}
