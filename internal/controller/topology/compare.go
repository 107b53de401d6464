package topology

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// compare lays a part over the stored object, checks the result, and records the edit if there is a difference.
func (e *expander) compare(ctx context.Context, p *part) error {
	stored := e.stored.find(kindOf(p.object), p.object.GetName())
	if err := e.claimName(ctx, p.object, stored != nil); err != nil {
		return err
	}
	if p.turn.deferred {
		if stored != nil {
			e.result.Objects = append(e.result.Objects, stored)
		}
		return nil
	}
	edit := Edit{Before: stored, Waits: p.turn.waits, group: p.group}
	if stored != nil && !stored.GetDeletionTimestamp().IsZero() {
		edit.Before, edit.Waits = nil, nameOf(stored)+" is still being deleted"
	}
	if err := foretell(e.catalog, p.object, &edit); err != nil {
		return err
	}
	e.result.Objects = append(e.result.Objects, edit.After)
	if edit.Before == nil || !equality.Semantic.DeepEqual(edit.Before, edit.After) {
		e.report(p, manifest.Validate(edit.After, edit.Before))
		e.result.Edits = append(e.result.Edits, edit)
	}
	return nil
}

// claimName refuses a name that two parts share, or that belongs to an object which the class did not make for this cluster.
func (e *expander) claimName(ctx context.Context, obj client.Object, ours bool) error {
	name := nameOf(obj)
	if slices.ContainsFunc(e.result.Objects, func(other client.Object) bool { return nameOf(other) == name }) {
		return fault.Permanentf("two parts of the cluster would be named %s; put {{ .random }} or the group's name in their naming templates", name)
	}
	if ours {
		return nil
	}
	other, _ := obj.DeepCopyObject().(client.Object)
	err := e.store.Get(ctx, client.ObjectKeyFromObject(obj), other)
	if err == nil {
		return fault.Permanentf("%s exists, and was not made for this cluster; remove it, or give the class another naming template", name)
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Foretell returns the edit that lays wanted over stored, which is nil for a new object. Write makes it.
func Foretell(catalog contract.Catalog, wanted, stored client.Object) (Edit, error) {
	edit := Edit{Before: stored}
	err := foretell(catalog, wanted, &edit)
	return edit, err
}

// foretell fills in what an edit sends, and what the store will hold after it.
func foretell(catalog contract.Catalog, wanted client.Object, edit *Edit) error {
	kind, err := apiutil.GVKForObject(wanted, catalog.Scheme)
	if err != nil {
		return err
	}
	wanted.GetObjectKind().SetGroupVersionKind(kind)
	if edit.intent, err = jsonform.Encode(wanted); err != nil {
		return err
	}
	delete(edit.intent, "status")
	schema, owners := manifest.SchemaOf(wanted), wanted.GetOwnerReferences()
	schema.DropEmpty(edit.intent)

	m, stored := merger{now: fieldSet{}}, fields{}
	if edit.Before != nil {
		edit.Before.GetObjectKind().SetGroupVersionKind(kind)
		m.before = parseFieldSet(edit.Before.GetAnnotations()[fieldsAnnotation])
		if stored, err = jsonform.Encode(edit.Before); err != nil {
			return err
		}
		// A restore gives the Cluster a new UID, and its old reference must not stay beside the new one.
		owners = slices.Concat(owners, slices.DeleteFunc(slices.Clone(edit.Before.GetOwnerReferences()), func(owner metav1.OwnerReference) bool {
			return len(owners) > 0 && owner.Kind == owners[0].Kind
		}))
		if sameOwners(owners, edit.Before.GetOwnerReferences()) {
			owners = edit.Before.GetOwnerReferences()
		}
	}
	intended := maps.Clone(edit.intent)
	intended["metadata"] = maps.Clone(jsonform.Map(edit.intent, "metadata"))
	delete(jsonform.Map(intended, "metadata"), "ownerReferences")
	delete(jsonform.Map(intended, "metadata"), "finalizers")
	merged, _ := m.merge("", schema.Root, stored, intended).(fields)

	if edit.After, err = catalog.New(kind.GroupKind()); err != nil {
		return err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(merged, edit.After); err != nil {
		return err
	}
	edit.After.SetOwnerReferences(owners)
	for _, finalizer := range wanted.GetFinalizers() {
		controllerutil.AddFinalizer(edit.After, finalizer)
	}
	manifest.DefaultUpdate(edit.After, edit.Before)
	// Only the controller sends the record: in a plan it would be noise.
	guard.SetAnnotation(&unstructured.Unstructured{Object: edit.intent}, fieldsAnnotation, m.now.String())
	return nil
}

func sameOwners(a, b []metav1.OwnerReference) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(owner metav1.OwnerReference) bool {
		return !slices.ContainsFunc(b, func(other metav1.OwnerReference) bool { return equality.Semantic.DeepEqual(owner, other) })
	})
}

// report moves findings about a made object onto the Cluster, and names the patch that is behind each.
func (e *expander) report(p *part, found rules.Findings) {
	tell := func(findings []rules.Finding, add func(*field.Path, string, ...any)) {
		for _, finding := range findings {
			switch finding.Field {
			case "spec.version", "spec.template.spec.version":
				add(topologyPath.Child("version"), "%s", finding.Message)
			case "spec.replicas":
				add(p.path.Child("replicas"), "%s", finding.Message)
			default:
				add(p.path, "class %s: %s: %s%s", e.class.Name, nameOf(p.object), p.blame(finding.Field), finding)
			}
		}
	}
	tell(found.Errors, e.result.Findings.Refuse)
	tell(found.Warnings, e.result.Findings.Warn)
}

func (p *part) blame(field string) string {
	if p.source == nil {
		return ""
	}
	return p.source.blame(slices.Concat(p.root, jsonform.Segments(field)))
}
