// Package support holds objects to their kind's table of supported fields, so that none is silently ignored.
package support

import (
	"encoding/json"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/crdschema"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Table is a kind's fields as a tree. A node without a rule of its own follows its parent's.
type Table struct {
	rule  *rules.Field
	below map[string]*Table
}

// anyItem is the segment that "[]" splits into.
const anyItem = ""

// NewTable indexes fields. Of two with one path, the later counts.
func NewTable(fields []rules.Field) *Table {
	root := &Table{}
	for _, rule := range fields {
		node := root
		for _, segment := range jsonform.Segments(rule.Path) {
			if node.below == nil {
				node.below = map[string]*Table{}
			}
			if node.below[segment] == nil {
				node.below[segment] = &Table{}
			}
			node = node.below[segment]
		}
		node.rule = &rule
	}
	return root
}

// Rule returns the rule for a path such as "spec.files[].path", or nil if the table does not cover it.
func (t *Table) Rule(path string) *rules.Field {
	var rule *rules.Field
	for _, segment := range jsonform.Segments(path) {
		if t = t.below[segment]; t == nil {
			break
		}
		if t.rule != nil {
			rule = t.rule
		}
	}
	return rule
}

// Check refuses or warns of each field of obj that is set and not implemented.
func (t *Table) Check(obj map[string]any, root *structural.Structural, found *rules.Findings) {
	t.check(obj, root, nil, nil, found)
}

func (t *Table) check(value any, node *structural.Structural, path *field.Path, rule *rules.Field, found *rules.Findings) {
	if t != nil && t.rule != nil {
		rule = t.rule
	}
	if t != nil && len(t.below) > 0 {
		switch value := value.(type) {
		case map[string]any:
			for _, key := range jsonform.Keys(value) {
				t.below[key].check(value[key], crdschema.Below(node, key), jsonform.Child(path, key), rule, found)
			}
			return
		case []any:
			for i, item := range value {
				t.below[anyItem].check(item, items(node), path.Index(i), rule, found)
			}
			return
		}
	}
	if rule == nil || rule.Support == rules.Implemented || value == nil {
		return
	}
	if slices.ContainsFunc(rule.Allowed, func(allowed any) bool { return sameJSON(allowed, value) }) || !rule.Switch && !asks(value, node) {
		return
	}
	advice := strings.TrimSuffix(rule.Advice, ".")
	if rule.Support == rules.Ignored {
		found.Warn(path, "has no effect: %s", advice)
	} else {
		found.Refuse(path, "is not supported: %s", advice)
	}
}

// asks reports whether a value holds anything but empty values and defaults.
func asks(value any, node *structural.Structural) bool {
	hasDefault := node != nil && node.Default.Object != nil
	if hasDefault && sameJSON(node.Default.Object, value) {
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			// In a free-form map, the key alone says something.
			if node != nil && node.AdditionalProperties != nil || asks(inner, crdschema.Below(node, key)) {
				return true
			}
		}
		return false
	case []any:
		return len(value) > 0
	case bool:
		return value || hasDefault
	}
	return value != nil && value != "" && value != int64(0) && value != float64(0)
}

func items(node *structural.Structural) *structural.Structural {
	if node == nil {
		return nil
	}
	return node.Items
}

func sameJSON(a, b any) bool {
	left, leftErr := json.Marshal(a)
	right, rightErr := json.Marshal(b)
	return leftErr == nil && rightErr == nil && string(left) == string(right)
}
