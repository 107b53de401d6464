package preview

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/plan"
)

const (
	hidden       = "(hidden)"
	longestValue = 120
)

// secretFields may hold secrets anywhere below them, so a plan says only that they change.
var secretFields = []string{
	"data", "binaryData", "stringData", "files", "users", "bootCommands", "preKubeadmCommands", "postKubeadmCommands",
	"bootstrapTokens", "discovery", "extraEnvs", "variables", "patches", "kubectl.kubernetes.io/last-applied-configuration",
}

// Diff lists the fields that differ between two states of one object, status aside.
func Diff(before, after client.Object) ([]plan.Change, error) {
	from, err := editable(before)
	if err != nil {
		return nil, err
	}
	to, err := editable(after)
	if err != nil {
		return nil, err
	}
	return compare(nil, "", from, to), nil
}

// editable returns the fields that a manifest can set.
func editable(obj client.Object) (map[string]any, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return nil, fmt.Errorf("compare %s: %w", obj.GetName(), err)
	}
	metadata, _ := fields["metadata"].(map[string]any)
	fields["metadata"] = map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"]}
	for _, name := range []string{"apiVersion", "kind", "status"} {
		delete(fields, name)
	}
	return fields, nil
}

func compare(changes []plan.Change, path string, from, to any) []plan.Change {
	if reflect.DeepEqual(from, to) {
		return changes
	}
	fromMap, _ := from.(map[string]any)
	toMap, _ := to.(map[string]any)
	if len(fromMap)+len(toMap) == 0 {
		return append(changes, plan.Change{Field: path, From: show(from), To: show(to)})
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(fromMap)), maps.Keys(toMap))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		child := strings.TrimPrefix(path+"."+name, ".")
		if !slices.Contains(secretFields, name) {
			changes = compare(changes, child, fromMap[name], toMap[name])
		} else if !reflect.DeepEqual(fromMap[name], toMap[name]) {
			changes = append(changes, plan.Change{Field: child, From: hide(fromMap[name]), To: hide(toMap[name])})
		}
	}
	return changes
}

func hide(value any) string {
	if value == nil {
		return ""
	}
	return hidden
}

func show(value any) string {
	if value == nil {
		return ""
	}
	text, isText := value.(string)
	if !isText || text == "" {
		encoded, _ := json.Marshal(withoutSecrets(value)) // it came from JSON
		text = string(encoded)
	}
	if runes := []rune(text); len(runes) > longestValue {
		return string(runes[:longestValue]) + "…"
	}
	return text
}

// withoutSecrets hides secret fields inside the items of a list, which is shown whole.
func withoutSecrets(value any) any {
	switch typed := value.(type) {
	case []any:
		items := make([]any, len(typed))
		for i, item := range typed {
			items[i] = withoutSecrets(item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(typed))
		for name, field := range typed {
			if fields[name] = withoutSecrets(field); slices.Contains(secretFields, name) {
				fields[name] = hidden
			}
		}
		return fields
	}
	return value
}
