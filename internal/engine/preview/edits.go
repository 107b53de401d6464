package preview

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// fieldOwner owns the fields that manifests set. A field that a later manifest omits
// is removed if this owner alone set it, and kept if a controller or kubectl did.
const fieldOwner = client.FieldOwner("bulkhead")

// Snapshot copies the whole store.
func Snapshot(ctx context.Context, store client.Reader, catalog contract.Catalog) (*manifest.Set, error) {
	kinds := manifest.Kinds()
	lists := make([][]client.Object, len(kinds))
	err := eachAtOnce(kinds, func(i int, gvk schema.GroupVersionKind) error {
		kind, err := catalog.New(gvk.GroupKind())
		if err == nil {
			lists[i], err = guard.List(ctx, store, catalog.Scheme, kind)
		}
		for _, obj := range lists[i] {
			obj.SetManagedFields(nil)
		}
		return err
	})
	return manifest.NewSet(slices.Concat(lists...)...), err
}

// Stored returns the stored object with obj's kind and name, or nil.
func Stored(ctx context.Context, stored client.Reader, obj client.Object) (client.Object, error) {
	present := emptyLike(obj)
	if err := stored.Get(ctx, client.ObjectKeyFromObject(obj), present); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return present, nil
}

// EditsFor returns the edits that applying documents would make, and what is wrong with them
// given the stored objects. With a nil store, documents are taken as they stand. Nothing is written.
func EditsFor(ctx context.Context, store client.Client, stored *manifest.Set, documents []manifest.Document) ([]Edit, manifest.Problems, error) {
	edits := make([]Edit, len(documents))
	found := make([]rules.Findings, len(documents))
	err := eachAtOnce(documents, func(i int, document manifest.Document) (err error) {
		edits[i], err = rehearse(ctx, store, stored, document, &found[i])
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	future := Future(stored, edits)
	var problems manifest.Problems
	for i, document := range documents {
		related, err := manifest.Relate(ctx, future, true, edits[i].After)
		if err != nil {
			return nil, nil, err
		}
		problems = slices.Concat(problems, document.Problems(found[i]), document.Problems(related))
	}
	namespaces, err := missingNamespaces(ctx, stored, edits)
	return append(namespaces, edits...), problems, err
}

// rehearse asks the store for the result of applying over an object that exists, since it alone knows who owns each field.
func rehearse(ctx context.Context, store client.Client, stored client.Reader, document manifest.Document, found *rules.Findings) (Edit, error) {
	before, err := Stored(ctx, stored, document.Object)
	edit := Edit{Before: before, After: document.Object}
	if err != nil || before == nil || store == nil {
		return edit, err
	}
	if !before.GetDeletionTimestamp().IsZero() {
		found.Refuse(field.NewPath("metadata", "name"), "the stored object is being deleted; run 'bulkhead delete' to see that through, then apply again")
		return edit, nil
	}
	merged, err := apply(ctx, store, document, client.DryRunAll)
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsInvalid(err) && refusal.Status().Details != nil {
		for _, cause := range refusal.Status().Details.Causes {
			found.Errors = append(found.Errors, rules.Finding{Field: cause.Field, Message: strings.TrimPrefix(cause.Message, "Forbidden: ")})
		}
		return edit, nil
	} else if err != nil {
		return edit, fmt.Errorf("try out %s: %w", inspect.Name(before), err)
	}
	edit.After = emptyLike(before)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(merged.Object, edit.After); err != nil {
		return edit, err
	}
	edit.After.SetManagedFields(nil)
	// What controllers wrote since the snapshot is no part of this edit.
	if merged.GetResourceVersion() != before.GetResourceVersion() {
		if edit.Before, err = Stored(ctx, store, before); err != nil {
			return edit, err
		}
	}
	*found, err = manifest.CheckChange(ctx, stored, edit.After, edit.Before)
	found.Warnings = append(found.Warnings, manifest.Validate(edit.After, edit.Before).Warnings...)
	return edit, err
}

// Store writes what EditsFor rehearsed. Clusters go last, so that nothing is built from a part of the input.
func Store(ctx context.Context, store client.Client, edits []Edit, documents []manifest.Document) error {
	for _, edit := range edits {
		if namespace, ok := edit.After.(*corev1.Namespace); ok && edit.Before == nil {
			bare := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace.Name}}
			if err := store.Create(ctx, bare); client.IgnoreAlreadyExists(err) != nil {
				return fmt.Errorf("create namespace %s: %w", namespace.Name, err)
			}
		}
	}
	var stages [3][]manifest.Document
	for _, document := range documents {
		stage := 0
		switch document.Object.(type) {
		case *clusterv1.MachineDeployment, *clusterv1.MachineSet, *clusterv1.MachinePool, *clusterv1.Machine, *clusterv1.ClusterClass:
			stage = 1
		case *clusterv1.Cluster, *kopsv1.Cluster:
			stage = 2
		}
		stages[stage] = append(stages[stage], document)
	}
	for _, stage := range stages {
		err := eachAtOnce(stage, func(_ int, document manifest.Document) error {
			if _, err := apply(ctx, store, document); err != nil {
				return fmt.Errorf("store %s: %w", inspect.Name(document.Object), err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func eachAtOnce[T any](items []T, f func(int, T) error) error {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, item := range items {
		group.Go(func() error { return fault.Catch(func() error { return f(i, item) }) })
	}
	return group.Wait()
}

func emptyLike(obj client.Object) client.Object {
	empty, _ := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(client.Object)
	return empty
}

func apply(ctx context.Context, store client.Client, document manifest.Document, options ...client.ApplyOption) (*unstructured.Unstructured, error) {
	applied := document.Applied.DeepCopy()
	err := store.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), append(options, fieldOwner, client.ForceOwnership)...)
	return applied, err
}

// missingNamespaces returns the edits that create the namespaces which edits need and the store lacks.
func missingNamespaces(ctx context.Context, stored client.Reader, edits []Edit) ([]Edit, error) {
	covered := map[string]bool{"": true, metav1.NamespaceDefault: true}
	for _, edit := range edits {
		if namespace, ok := edit.After.(*corev1.Namespace); ok {
			covered[namespace.Name] = true
		}
	}
	var missing []Edit
	for _, edit := range edits {
		name := edit.Object().GetNamespace()
		if covered[name] {
			continue
		}
		covered[name] = true
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if err := stored.Get(ctx, client.ObjectKey{Name: name}, &corev1.Namespace{}); apierrors.IsNotFound(err) {
			missing = append(missing, Edit{After: namespace})
		} else if err != nil {
			return nil, fmt.Errorf("read namespace %s: %w", name, err)
		}
	}
	return missing, nil
}
