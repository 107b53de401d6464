package crdschema

import (
	"fmt"
	"math"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Shape refuses unknown fields and values of the wrong type, and removes them and nulls from obj,
// so that the rest can still be checked. It returns the paths that misspelt fields were meant to have.
func (s *Schema) Shape(obj map[string]any, found *rules.Findings) (meant []string) {
	walk := shaper{found: found}
	walk.check(obj, s.Root, nil)
	return walk.meant
}

type shaper struct {
	found *rules.Findings
	meant []string
}

func (s *shaper) check(value any, node *structural.Structural, path *field.Path) (keep bool) {
	if advice := mismatch(value, node); advice != "" {
		s.found.Refuse(path, "%s", advice)
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		s.checkFields(value, node, path)
	case []any:
		for i, item := range value {
			if node.Items != nil && !s.check(item, node.Items, path.Index(i)) {
				// Removing the item would renumber the rest.
				value[i] = standIn(node.Items)
			}
		}
	}
	return true
}

func (s *shaper) checkFields(obj map[string]any, node *structural.Structural, path *field.Path) {
	for _, key := range jsonform.Keys(obj) {
		child, at := Below(node, key), jsonform.Child(path, key)
		switch {
		case child == nil && (node.XPreserveUnknownFields || node.AdditionalProperties != nil):
		case child == nil:
			s.refuseUnknown(key, node, path)
			delete(obj, key)
		case obj[key] == nil:
			if !child.Nullable {
				delete(obj, key)
			}
		case !s.check(obj[key], child, at):
			delete(obj, key)
		}
	}
}

func (s *shaper) refuseUnknown(key string, node *structural.Structural, parent *field.Path) {
	if len(s.found.Errors) >= rules.MaxFindings {
		return
	}
	path, names := jsonform.Child(parent, key), jsonform.Keys(node.Properties)
	if nearest, ok := rules.Nearest(key, names); ok {
		s.meant = append(s.meant, parent.Child(nearest).String())
		s.found.Refuse(path, "unknown field; did you mean %s?", nearest)
	} else if inner := findBelow(node, key, 3); inner != "" {
		s.meant = append(s.meant, parent.Child(inner).String())
		s.found.Refuse(path, "unknown field here; did you mean %s?", inner)
	} else if len(names) > 0 && len(names) <= 12 {
		s.found.Refuse(path, "unknown field; the fields here are %s", strings.Join(names, ", "))
	} else {
		s.found.Refuse(path, "unknown field; check its indentation and the apiVersion, or remove it")
	}
}

// findBelow looks for a field that is indented too little, or that a newer version has moved down.
func findBelow(node *structural.Structural, key string, depth int) string {
	for _, name := range []string{key, key + "Seconds"} {
		if _, ok := node.Properties[name]; ok {
			return name
		}
	}
	if depth == 0 {
		return ""
	}
	var matches []string
	for name, child := range node.Properties {
		if inner := findBelow(&child, key, depth-1); inner != "" {
			matches = append(matches, name+"."+inner)
		}
	}
	if len(matches) != 1 {
		return ""
	}
	return matches[0]
}

var typeNames = map[string]string{
	"string": "text", "integer": "a whole number", "number": "a number", "boolean": "true or false", "array": "a list", "object": "a map of fields",
}

func mismatch(value any, node *structural.Structural) string {
	got := typeOf(value)
	if number, ok := value.(int64); ok && (number > math.MaxInt32 || number < math.MinInt32) {
		if node.XIntOrString || node.ValueValidation != nil && node.ValueValidation.Format == "int32" {
			return "is out of range; stay within 2147483647"
		}
	}
	// Converters take quadratic time over some lists, so length cannot wait for validation.
	if list, ok := value.([]any); ok && node.ValueValidation != nil {
		if most := node.ValueValidation.MaxItems; most != nil && int64(len(list)) > *most {
			return fmt.Sprintf("has %d items; keep at most %d", len(list), *most)
		}
	}
	switch {
	case node.XIntOrString && got != "integer" && got != "string":
		return "must be a whole number or text, such as 1 or 25%"
	case node.Type == "", node.Type == got, node.Type == "number" && got == "integer":
		return ""
	case value == nil:
		return "is empty; give it a value, or remove it"
	}
	advice := "must be " + typeNames[node.Type] + ", not " + typeNames[got]
	switch {
	case node.Type == "array":
		return advice + `; start each item with "- "`
	case got == "array" || node.Type == "object":
		return advice + "; check the indentation and dashes"
	case node.Type == "string":
		return advice + "; put it in quotes"
	case got == "string":
		return advice + "; write it without quotes or units"
	}
	return advice
}

func typeOf(value any) string {
	switch value.(type) {
	case string:
		return "string"
	case int64:
		return "integer"
	case float64:
		return "number"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return "null"
}

func standIn(node *structural.Structural) any {
	return map[string]any{
		"string": "", "integer": int64(0), "number": int64(0), "boolean": false, "array": []any{}, "object": map[string]any{},
	}[node.Type]
}
