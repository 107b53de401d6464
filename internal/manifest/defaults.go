package manifest

import (
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Default fills in what a new object leaves unset: first the schema's defaults, then its kind's.
// obj is typed, or unstructured in any served version. What cannot be read is left for Validate to report.
func Default(obj client.Object) { DefaultUpdate(obj, nil) }

// DefaultUpdate is Default for a change to old, which may be nil. A group whose replicas are left out keeps its size.
func DefaultUpdate(obj, old client.Object) {
	k := known().of(obj)
	if k == nil {
		return
	}
	var found rules.Findings
	if isNil(old) {
		old = nil
	} else if _, loose := old.(runtime.Unstructured); loose {
		old = k.view(old, &rules.Findings{}).typed
	}
	if loose, ok := obj.(runtime.Unstructured); ok {
		k.defaultLoose(loose, old)
		return
	}
	if k.schema().HasDefaults {
		if form, err := jsonform.Encode(obj); err == nil {
			k.schema().Default(form)
			filled := k.empty()
			if jsonform.Decode(form, filled, &found); len(found.Errors) == 0 {
				reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(filled).Elem())
			}
		}
	}
	k.applyDefaults(obj, old)
}

func (k *kind) defaultLoose(obj runtime.Unstructured, old client.Object) {
	apiVersion := obj.GetObjectKind().GroupVersionKind().GroupVersion().String()
	form, err := Convert(obj.UnstructuredContent(), k.stored.GroupVersion().String())
	if err != nil {
		return
	}
	var found rules.Findings
	before := runtime.DeepCopyJSON(form)
	if k.fill(form, old, &found); len(found.Errors) > 0 || reflect.DeepEqual(before, form) {
		return
	}
	if k.fromStored(before, apiVersion) != nil || k.fromStored(form, apiVersion) != nil {
		return
	}
	// Converters leave a copy of the stored object in an annotation, which is not a default.
	for _, converted := range []map[string]any{before, form} {
		delete(jsonform.Map(converted, "metadata"), "annotations")
	}
	jsonform.Replay(obj.UnstructuredContent(), before, form)
}

// fill defaults an object's JSON form, in the stored version, and returns the typed object too.
func (k *kind) fill(form map[string]any, old client.Object, found *rules.Findings) client.Object {
	k.schema().Default(form)
	typed := k.empty()
	jsonform.Decode(form, typed, found)
	before, err := jsonform.Encode(typed)
	if err != nil {
		found.Refuse(nil, "%v", err)
		return typed
	}
	k.applyDefaults(typed, old)
	after, err := jsonform.Encode(typed)
	if err != nil {
		found.Refuse(nil, "%v", err)
		return typed
	}
	jsonform.Replay(form, before, after)
	k.schema().Default(form)
	return typed
}

func (k *kind) applyDefaults(obj, old client.Object) {
	for _, part := range k.parts {
		if part.Carry != nil && old != nil {
			part.Carry(obj, old)
		}
		if part.Default != nil {
			part.Default(obj)
		}
	}
}

func isNil(obj client.Object) bool { return obj == nil || reflect.ValueOf(obj).IsNil() }
