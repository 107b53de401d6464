package manifest_test

import (
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bulkhead/bulkhead/internal/manifest/crdschema"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
)

func schemasOf(kind schema.GroupVersionKind) map[string]*structural.Structural {
	roots := map[string]*structural.Structural{}
	for _, version := range crdschema.Definition(kind.GroupKind()).Spec.Versions {
		roots[version.Name] = crdschema.Compile(version).Root
	}
	return roots
}

// leaves gives the schema of every scalar and free-form map under spec, by its path.
func leaves(root *structural.Structural) map[string]*structural.Structural {
	found := map[string]*structural.Structural{}
	var walk func(string, *structural.Structural)
	walk = func(path string, node *structural.Structural) {
		switch {
		case node == nil:
		case node.Items != nil:
			walk(path+"[]", node.Items)
		case len(node.Properties) > 0:
			for name, child := range node.Properties {
				walk(path+"."+name, &child)
			}
		default:
			found[path] = node
		}
	}
	walk("spec", crdschema.Below(root, "spec"))
	return found
}

// samples gives values that a leaf can hold, and that ask for something.
func samples(path string, node *structural.Structural) []any {
	var values []any
	if limits := node.ValueValidation; limits != nil {
		for _, choice := range limits.Enum {
			values = append(values, choice.Object)
		}
		if limits.Format == "date-time" {
			return []any{"2030-01-01T00:00:00Z"}
		}
	}
	switch {
	case values != nil:
		return values
	case node.Type == "boolean":
		return []any{true, false}
	case node.Type == "string" && strings.HasSuffix(path, "[].token"):
		return []any{"abcdef.0123456789abcdef"}
	case strings.HasSuffix(path, ".divisor"):
		return []any{"1Mi"}
	case node.Type == "string":
		// This is also a duration, and base64.
		return []any{"7m0s"}
	case node.AdditionalProperties != nil && node.AdditionalProperties.Structural != nil:
		return []any{map[string]any{"a": samples("", node.AdditionalProperties.Structural)[0]}}
	case node.Type == "object" && node.XPreserveUnknownFields:
		return []any{map[string]any{}, map[string]any{"enabled": true}}
	case node.Type == "object":
		return []any{map[string]any{}}
	}
	return []any{int64(7)}
}

// objectWith returns an object that has nothing but its name and one value.
func objectWith(kind schema.GroupVersionKind, path string, value any) map[string]any {
	segments := jsonform.Segments(path)
	for i := len(segments) - 1; i >= 0; i-- {
		if segments[i] == "" {
			value = []any{value}
		} else {
			value = map[string]any{segments[i]: value}
		}
	}
	obj := value.(map[string]any)
	obj["apiVersion"], obj["kind"] = kind.ToAPIVersionAndKind()
	obj["metadata"] = map[string]any{"name": "a", "namespace": "default"}
	return obj
}
