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

// maxUnreadableFields is how many faults in an object's shape make the rest not worth checking.
const maxUnreadableFields = 100

// readObject fills in a document from what the user wrote. Its Object stays nil if the kind is unknown.
func readObject(d Document, obj map[string]any, namespace string) (Document, Problems) {
	k, version, trouble := known().lookUp(obj)
	if trouble != nil {
		return d, d.Problems(rules.Findings{Errors: []rules.Finding{*trouble}})
	}
	var problems Problems
	if jsonform.At(obj, "metadata.ownerReferences[0]") != nil {
		problems = d.Problems(rules.Findings{Warnings: []rules.Finding{{Field: "metadata.ownerReferences", Message: "has no effect: controllers set owners; remove it"}}})
	}
	dropServerFields(obj)
	if encoded, _ := json.Marshal(obj); len(encoded) > maxObjectBytes {
		message := fmt.Sprintf("the object takes %d bytes, and the store holds at most 1.5 MiB; split it", len(encoded))
		return d, d.Problems(rules.Findings{Errors: []rules.Finding{{Message: message}}})
	}
	k.setNamespace(obj, namespace)

	// Each step removes what it cannot read, so later steps must not miss it.
	step := func(run func(*rules.Findings) (alsoExcused []string)) {
		var found rules.Findings
		excused := run(&found)
		located := d.Problems(found)
		problems = append(problems, located...)
		for _, problem := range located.Errors() {
			excused = append(excused, problem.Field)
		}
		if d.excused = append(d.excused, excused...); len(d.excused) > maxUnreadableFields {
			d.excused = []string{""}
		}
	}
	step(func(found *rules.Findings) []string { return refuseUnfilled(obj, found) })
	if written, older := k.versions[version]; older && written.FromStored == nil {
		line, _ := d.Locate("apiVersion")
		problems = append(problems, Problem{
			Severity: Notice, File: d.File, Line: line, Object: d.name,
			Message: fmt.Sprintf("%s is read as %s; `bulkhead render` prints the upgraded file", version, k.stored.Version),
		})
	}
	for {
		if schema := k.definition().schemas[version]; schema != nil {
			step(func(found *rules.Findings) []string { return schema.Shape(obj, found) })
		}
		if version == k.stored.Version {
			break
		}
		if d.written == nil {
			d.written = new(k.versions[version])
		}
		step(func(found *rules.Findings) []string { version = k.upgrade(obj, version, found); return nil })
	}

	form := runtime.DeepCopyJSON(obj)
	step(func(found *rules.Findings) []string { d.Object = k.fill(form, nil, found); return nil })
	var found rules.Findings
	if d.Object.GetName() == "" && d.Object.GetGenerateName() != "" {
		found.Refuse(field.NewPath("metadata", "generateName"), "would make a new object on every apply; use name")
	}
	k.check(view{typed: d.Object, form: form}, view{}, &found)
	if _, isSecret := d.Object.(*corev1.Secret); isSecret {
		foldStringData(obj)
	}
	d.Applied = &unstructured.Unstructured{Object: obj}
	return d, append(problems, d.Problems(found)...)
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
