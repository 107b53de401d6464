// Package admission judges writes to a store. The embedded store calls it
// directly, and a Kubernetes cluster through Bulkhead's webhooks.
package admission

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Write is a create or an update.
type Write struct {
	Kind schema.GroupKind
	// Old is nil for a create.
	Object, Old client.Object
	// Rehearsed marks one of Bulkhead's own writes. Those are checked together
	// beforehand, and stored one at a time, so they are not held to their neighbours.
	Rehearsed bool
}

// Resize returns the edit that a write to the scale subresource amounts to.
func Resize(ctx context.Context, store client.Client, resource schema.GroupVersionResource, key client.ObjectKey, replicas int32) (Write, error) {
	kind, err := store.RESTMapper().KindFor(resource)
	if err != nil {
		return Write{}, err
	}
	old := &unstructured.Unstructured{}
	old.SetGroupVersionKind(kind)
	if err := store.Get(ctx, key, old); err != nil {
		return Write{}, err
	}
	obj := old.DeepCopy()
	return Write{Kind: kind.GroupKind(), Object: obj, Old: old}, unstructured.SetNestedField(obj.Object, int64(replicas), "spec", "replicas")
}

// Default fills in the object's defaults.
func (w Write) Default() error {
	// A Cluster deleted before any controller has seen it must still take its members with it.
	if w.Old == nil && w.Kind == clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind).GroupKind() {
		controllerutil.AddFinalizer(w.Object, clusterv1.ClusterFinalizer)
	}
	if old, isUpdate := w.Old.(*unstructured.Unstructured); isUpdate {
		if obj, loose := w.Object.(*unstructured.Unstructured); loose {
			jsonform.KeepEmptied(obj.Object, old.Object)
		}
	}
	return fault.Catch(func() error {
		manifest.DefaultUpdate(w.Object, w.Old)
		return nil
	})
}

// Check returns what the rules warn of, and what they refuse as an API error.
func (w Write) Check(ctx context.Context, store client.Reader) (warnings []string, refusal *apierrors.StatusError) {
	// What one store accepted, another must: a rule may be newer than the object.
	if w.Rehearsed && w.Old == nil && w.Object.GetAnnotations()[guard.FirstUIDAnnotation] != "" {
		return nil, nil
	}
	var found, related rules.Findings
	err := fault.Catch(func() (err error) {
		found = manifest.Validate(w.Object, w.Old)
		if len(found.Errors) > 0 || w.Rehearsed || (w.Old != nil && w.Object.GetGeneration() == w.Old.GetGeneration()) {
			return nil
		}
		if related, err = manifest.Relate(ctx, store, false, w.Object); err == nil && w.Old != nil && len(related.Errors) == 0 {
			related, err = manifest.CheckChange(ctx, store, w.Object, w.Old)
		}
		return err
	})
	if err != nil {
		return nil, apierrors.NewInternalError(err)
	}
	// Warnings about neighbours are left out: kubectl's next object is often the missing one.
	for _, finding := range found.Warnings {
		warnings = append(warnings, finding.Field+": "+finding.Message)
	}
	var problems field.ErrorList
	for _, finding := range append(found.Errors, related.Errors...) {
		problems = append(problems, &field.Error{Type: field.ErrorTypeForbidden, Field: finding.Field, Detail: finding.Message})
	}
	if len(problems) > 0 {
		return warnings, apierrors.NewInvalid(w.Kind, w.Object.GetName(), problems)
	}
	return warnings, nil
}

// Recheck does for a controller what admission skips while no webhook answers.
// It changes only an object that is new, since an edit's defaults depend on the object before it.
func Recheck(obj client.Object, isNew bool) error {
	if !isNew {
		obj, _ = obj.DeepCopyObject().(client.Object)
	}
	manifest.Default(obj)
	return fault.Mark(manifest.Validate(obj, nil).Err(), fault.Permanent|fault.Refused)
}
