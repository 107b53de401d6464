package manifest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// maxObjectBytes is the most that etcd stores under one key.
const maxObjectBytes = 3 << 19

// objectReader takes one object from what the user wrote to a Document.
type objectReader struct {
	Document
	found    rules.Findings
	problems Problems
}

// read leaves Object nil if the kind is unknown, or the object too large.
func (r *objectReader) read(obj map[string]any, namespace string) {
	defer r.report()
	k, version, trouble := known().lookUp(obj)
	if trouble != nil {
		r.found.Errors = append(r.found.Errors, *trouble)
		return
	}
	if jsonform.At(obj, "metadata.ownerReferences[0]") != nil {
		r.found.Warn(field.NewPath("metadata", "ownerReferences"), "has no effect: controllers set owners; remove it")
	}
	dropServerFields(obj)
	if encoded, _ := json.Marshal(obj); len(encoded) > maxObjectBytes {
		r.found.Refuse(nil, "the object takes %d bytes, and the store holds at most 1.5 MiB; split it", len(encoded))
		return
	}
	k.setNamespace(obj, namespace)
	if unfilled := checkPlaceholders(obj, &r.found); unfilled {
		r.reportUnreadable(wholeObject)
	} else {
		r.reportUnreadable()
	}
	r.upgrade(k, obj, version)

	form := runtime.DeepCopyJSON(obj)
	r.Object = k.fill(form, nil, &r.found)
	r.reportUnreadable()
	if r.Object.GetName() == "" && r.Object.GetGenerateName() != "" {
		r.found.Refuse(field.NewPath("metadata", "generateName"), "would make a new object on every apply; use name")
	}
	k.check(view{typed: r.Object, form: form}, view{}, &r.found)
	if _, isSecret := r.Object.(*corev1.Secret); isSecret {
		foldStringData(obj)
	}
	r.Applied = &unstructured.Unstructured{Object: obj}
}

// upgrade takes obj to the stored version, and checks its shape in each version on the way that has a schema.
func (r *objectReader) upgrade(k *kind, obj map[string]any, version string) {
	if written, older := k.versions[version]; older && written.FromStored == nil {
		line, _ := r.Locate("apiVersion")
		r.problems = append(r.problems, Problem{
			Severity: Notice, File: r.File, Line: line, Object: r.name,
			Message: fmt.Sprintf("%s is read as %s; `bulkhead render` prints the upgraded file", version, k.stored.Version),
		})
	}
	original := runtime.DeepCopyJSON(obj)
	for {
		if schema := k.definition().schemas[version]; schema != nil {
			meant := schema.Shape(obj, &r.found)
			if len(r.found.Errors) > 0 && r.written == nil && r.hintAtVersion(k, original) {
				meant = append(meant, wholeObject)
			}
			r.reportUnreadable(meant...)
		}
		if version == k.stored.Version {
			return
		}
		if r.written == nil {
			r.written = new(k.versions[version])
		}
		version = k.upgrade(obj, version, &r.found)
		r.reportUnreadable()
	}
}

// hintAtVersion points out an object whose fields all belong to a version other than the one that it names.
func (r *objectReader) hintAtVersion(k *kind, obj map[string]any) bool {
	for _, version := range jsonform.Keys(k.definition().schemas) {
		var found rules.Findings
		if k.definition().schemas[version].Shape(runtime.DeepCopyJSON(obj), &found); len(found.Errors) == 0 {
			r.found.Warn(field.NewPath("apiVersion"), "the fields are those of %s; name that version, or correct them", version)
			return true
		}
	}
	return false
}

func (r *objectReader) report() Problems {
	located := r.Problems(r.found)
	r.found, r.problems = rules.Findings{}, append(r.problems, located...)
	return located
}

// reportUnreadable ends a step that removes what it refuses, so that later steps do not report it as missing.
func (r *objectReader) reportUnreadable(alsoExcused ...string) {
	for _, problem := range r.report().Errors() {
		r.excused = append(r.excused, problem.Field)
	}
	r.excused = append(r.excused, alsoExcused...)
}

// dropServerFields makes what `kubectl get -o yaml` printed fit to apply.
func dropServerFields(obj map[string]any) {
	delete(obj, "status")
	metadata := jsonform.Map(obj, "metadata")
	for _, name := range []string{
		"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation",
		"managedFields", "ownerReferences", "resourceVersion", "selfLink", "uid",
	} {
		delete(metadata, name)
	}
	if annotations := jsonform.Map(metadata, "annotations"); annotations != nil {
		if delete(annotations, corev1.LastAppliedConfigAnnotation); len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
	// Older tools print this in every template.
	if template := jsonform.Map(obj, "spec.template.metadata"); template["creationTimestamp"] == nil {
		delete(template, "creationTimestamp")
	}
}

func (k *kind) setNamespace(obj map[string]any, namespace string) {
	metadata := jsonform.Map(obj, "metadata")
	switch {
	case metadata == nil:
	case !k.definition().namespaced:
		// Tools put a namespace on every object, and the API server ignores it too.
		delete(metadata, "namespace")
	case metadata["namespace"] == nil, metadata["namespace"] == "":
		metadata["namespace"] = namespace
	}
}

// foldStringData is needed because server-side apply cannot track stringData, which is never stored.
func foldStringData(secret map[string]any) {
	for key, value := range jsonform.Map(secret, "stringData") {
		if jsonform.Map(secret, "data") == nil {
			secret["data"] = map[string]any{}
		}
		text, _ := value.(string)
		jsonform.Map(secret, "data")[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	delete(secret, "stringData")
}
