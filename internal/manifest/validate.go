package manifest

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Validate checks a defaulted object against its schema, its table of fields and its kind's rules.
// Objects are typed, or unstructured in any served version; old is nil for a new one.
//
// It never complains of what an update leaves unchanged, nor of an object that is being
// deleted, so that a rule newer than the object cannot block a controller or a delete.
func Validate(obj, old client.Object) rules.Findings {
	var found rules.Findings
	k := known().of(obj)
	if k == nil || obj.GetDeletionTimestamp() != nil {
		return found
	}
	now := k.view(obj, &found)
	if isNil(old) {
		k.check(now, view{}, &found)
		return found
	}
	var tolerated rules.Findings
	before := k.view(old, &tolerated)
	if len(found.Errors) == 0 && now.sameAs(before) {
		return rules.Findings{}
	}
	k.check(now, before, &found)
	if len(found.Errors)+len(found.Warnings) == 0 {
		return found
	}
	k.check(before, view{}, &tolerated)
	unchanged := func(earlier []rules.Finding) func(rules.Finding) bool {
		return func(finding rules.Finding) bool {
			return slices.Contains(earlier, finding) && (isWhole(finding.Field) ||
				reflect.DeepEqual(jsonform.At(now.form, finding.Field), jsonform.At(before.form, finding.Field)))
		}
	}
	found.Errors = slices.DeleteFunc(found.Errors, unchanged(tolerated.Errors))
	found.Warnings = slices.DeleteFunc(found.Warnings, unchanged(tolerated.Warnings))
	return found
}

// isWhole reports whether a path is so wide that every edit changes it.
func isWhole(path string) bool { return path == wholeObject || path == "spec" }

// Relate checks an object against the others, as they will be once the change is stored.
// complete is false when there may be more objects than store holds, and a missing one is then only a warning.
func Relate(ctx context.Context, store client.Reader, complete bool, obj client.Object) (rules.Findings, error) {
	var found rules.Findings
	k := known().of(obj)
	if k == nil || obj.GetDeletionTimestamp() != nil {
		return found, nil
	}
	if _, loose := obj.(runtime.Unstructured); loose {
		obj = k.view(obj, &rules.Findings{}).typed
	}
	for _, part := range k.parts {
		if part.Relate != nil {
			if err := part.Relate(ctx, store, complete, obj, &found); err != nil {
				return found, err
			}
		}
	}
	return found, nil
}

// view is one object in the stored version, both typed and in its JSON form without status.
type view struct {
	typed client.Object
	form  map[string]any
}

func (k *kind) view(obj client.Object, found *rules.Findings) view {
	form, err := jsonform.Encode(obj)
	if err != nil {
		found.Refuse(nil, "%v", err)
		return view{typed: k.empty(), form: map[string]any{}}
	}
	if _, loose := obj.(runtime.Unstructured); loose {
		if _, version, trouble := known().lookUp(form); trouble != nil {
			found.Errors = append(found.Errors, *trouble)
		} else {
			k.toStored(form, version, found)
		}
		obj = k.empty()
		jsonform.Decode(form, obj, found)
	}
	form["apiVersion"], form["kind"] = k.stored.ToAPIVersionAndKind()
	delete(form, "status")
	maps.DeleteFunc(jsonform.Map(form, "metadata"), func(key string, _ any) bool {
		return !slices.Contains([]string{"name", "generateName", "namespace", "labels", "annotations"}, key)
	})
	k.schema().Default(form)
	return view{typed: obj, form: form}
}

func (v view) sameAs(other view) bool { return reflect.DeepEqual(v.form, other.form) }

func (k *kind) check(now, before view, found *rules.Findings) {
	k.checkMetadata(now.typed, found)
	k.table.Check(now.form, k.schema().Root, found)
	k.schema().Validate(now.form, before.form, found)
	var own rules.Findings
	for _, part := range k.parts {
		if part.Validate != nil {
			part.Validate(now.typed, before.typed, &own)
		}
	}
	// A field that is missing or malformed needs no second complaint from its kind's rules.
	refused := found.Errors[:min(len(found.Errors), rules.MaxFindings)]
	own.Errors = slices.DeleteFunc(own.Errors, func(finding rules.Finding) bool {
		return before.typed == nil && slices.ContainsFunc(refused, func(earlier rules.Finding) bool {
			return finding.Field == earlier.Field || jsonform.At(now.form, earlier.Field) == nil && jsonform.Within(finding.Field, earlier.Field)
		})
	})
	found.Add(own)
}

func (k *kind) checkMetadata(obj client.Object, found *rules.Findings) {
	const advice = "%q is not a valid name; use at most %s, with a letter or digit at each end"
	path := field.NewPath("metadata")
	checkNamespace := func(path *field.Path, name string) {
		if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
			found.Refuse(path, advice, name, "63 lower-case letters, digits and '-'")
		}
	}
	switch name := obj.GetName(); {
	case name == "" && obj.GetGenerateName() != "":
	case name == "":
		found.Refuse(path.Child("name"), "is required; add it")
	case k.stored.Kind == "Namespace":
		checkNamespace(path.Child("name"), name)
	case len(validation.IsDNS1123Subdomain(name)) > 0:
		found.Refuse(path.Child("name"), advice, name, "253 lower-case letters, digits, '-' and '.'")
	}
	checkNamespace(path.Child("namespace"), obj.GetNamespace())
	found.Labels(path.Child("labels"), obj.GetLabels())
	found.Annotations(path.Child("annotations"), obj.GetAnnotations())
	for i, finalizer := range obj.GetFinalizers() {
		if len(validation.IsQualifiedName(finalizer)) > 0 {
			found.Refuse(path.Child("finalizers").Index(i), "%q is not a finalizer's name; write it like example.com/clean-up", finalizer)
		}
	}
}
