package manifest

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/kopsrules"
	"github.com/bulkhead/bulkhead/internal/manifest/yamldoc"
)

// maxErrors bounds the report on input that is no manifest at all.
const maxErrors = 1000

// Read upgrades, defaults and validates the objects in sources, and finds every problem in one pass.
// namespace is for objects that name none, and is "default" if empty.
//
// An object with errors is still returned if its kind and name are known, so that
// it can be deleted and referred to. Nothing may be stored if problems has errors.
func Read(sources []Source, namespace string) ([]Document, Problems) {
	r := reader{namespace: cmp.Or(namespace, "default"), seen: map[identity]int{}}
	for _, source := range sources {
		unreadable := yamldoc.Read(source.Data, func(document yamldoc.Document) bool {
			root, _ := document.Value.(map[string]any)
			r.report(textProblems(source.Name, nameOf(root), document.Problems...)...)
			r.readValue(source.Name, document.Value, document.Place)
			return r.errors <= maxErrors
		})
		r.report(textProblems(source.Name, "", unreadable...)...)
	}
	if len(r.documents) == 0 && len(r.problems) == 0 {
		empty := Problem{Severity: Error, Message: "the input holds no objects; give a manifest with apiVersion, kind and metadata.name"}
		if len(sources) == 1 {
			empty.File = sources[0].Name
		}
		r.report(empty)
	}
	problems := r.problems.Sorted()
	if errs := problems.Errors(); len(errs) > maxErrors {
		problems = append(errs[:maxErrors], Problem{Severity: Error, Message: "there are more errors; correct these first"})
	}
	return r.documents, problems
}

type identity struct {
	kind schema.GroupKind
	key  types.NamespacedName
}

type reader struct {
	namespace string
	documents []Document
	problems  Problems
	errors    int
	// seen gives each object's index in documents.
	seen map[identity]int
}

func (r *reader) report(problems ...Problem) {
	r.problems = append(r.problems, problems...)
	r.errors += len(Problems(problems).Errors())
}

func (r *reader) readValue(file string, value any, place *yamldoc.Place) {
	obj, ok := value.(map[string]any)
	if !ok {
		r.report(Problem{
			Severity: Error, File: file, Line: place.Line,
			Message: "this is not an object; each needs apiVersion, kind and metadata, with --- between objects",
		})
		return
	}
	if items, isList := listItems(obj); isList {
		for i := 0; i < len(items) && r.errors <= maxErrors; i++ {
			r.readValue(file, items[i], place.Fields["items"].Items[i])
		}
		return
	}
	kopsrules.Adopt(obj)
	object := objectReader{Document: Document{File: file, Line: place.Line, name: nameOf(obj), place: place}}
	object.read(obj, r.namespace)
	r.report(object.problems...)
	document := object.Document
	if document.Object == nil || document.Object.GetName() == "" {
		return
	}
	id := identity{document.Applied.GroupVersionKind().GroupKind(), client.ObjectKeyFromObject(document.Object)}
	if i, twice := r.seen[id]; twice {
		line, _ := document.Locate("metadata.name")
		r.report(Problem{
			Severity: Error, File: file, Line: line, Object: document.name, Field: "metadata.name",
			Message: fmt.Sprintf("this object is also at %s:%d; remove or rename one", r.documents[i].File, r.documents[i].Line),
		})
		return
	}
	r.seen[id] = len(r.documents)
	r.documents = append(r.documents, document)
}

// listItems unwraps "kind: List", and lists such as ClusterList, whose items may leave their kind out.
func listItems(obj map[string]any) ([]any, bool) {
	itemKind, isList := strings.CutSuffix(jsonform.Text(obj, "kind"), "List")
	written, hasItems := obj["items"]
	items, ok := written.([]any)
	if !isList || !hasItems || !ok && written != nil {
		return nil, false
	}
	for _, item := range items {
		if item, ok := item.(map[string]any); ok && itemKind != "" && item["kind"] == nil && item["apiVersion"] == nil {
			item["kind"], item["apiVersion"] = itemKind, obj["apiVersion"]
		}
	}
	return items, true
}

func nameOf(obj map[string]any) string {
	kind, name := jsonform.Text(obj, "kind"), jsonform.Text(obj, "metadata.name")
	if kind == "" || name == "" {
		return kind
	}
	if kind == "Cluster" && obj["apiVersion"] == kopsv1.GroupVersion.String() {
		kind = kopsv1.ClusterKindInGroup
	}
	return kind + "/" + name
}
