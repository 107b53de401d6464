// Package jsonform works on objects in their JSON form: maps, lists and scalars.
package jsonform

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Keys returns a map's keys in order, so that findings come in a stable order too.
func Keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// Segments splits a path such as "spec.files[2].path" or "metadata.labels[example.com/a]".
func Segments(path string) []string {
	var segments []string
	for path != "" {
		var segment string
		if inner, bracketed := strings.CutPrefix(path, "["); bracketed {
			segment, path, _ = strings.Cut(inner, "]")
		} else if end := strings.IndexAny(path, ".["); end >= 0 {
			segment, path = path[:end], path[end:]
		} else {
			segment, path = path, ""
		}
		segments = append(segments, segment)
		path = strings.TrimPrefix(path, ".")
	}
	return segments
}

// Child extends a path by a key, in brackets if the key would not read back as one segment.
func Child(path *field.Path, key string) *field.Path {
	if path != nil && (key == "" || strings.ContainsAny(key, ".[")) {
		return path.Key(key)
	}
	return path.Child(key)
}

// Within reports whether path is outer or lies below it. Every path lies below "".
func Within(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && (outer == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

// At returns the value at a path, or nil.
func At(value any, path string) any {
	for _, segment := range Segments(path) {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[segment]
		case []any:
			i, err := strconv.Atoi(segment)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			value = parent[i]
		default:
			return nil
		}
	}
	return value
}

// Map returns the map at a path, or nil.
func Map(value any, path string) map[string]any {
	found, _ := At(value, path).(map[string]any)
	return found
}

// Text returns the string at a path, or "".
func Text(value any, path string) string {
	found, _ := At(value, path).(string)
	return found
}

// Each calls visit with every map that a pattern such as "spec.files[]" matches below value, which is at path.
func Each(value any, path *field.Path, pattern string, visit func(*field.Path, map[string]any)) {
	each(value, path, Segments(pattern), visit)
}

func each(value any, path *field.Path, pattern []string, visit func(*field.Path, map[string]any)) {
	switch value := value.(type) {
	case map[string]any:
		if len(pattern) == 0 {
			visit(path, value)
			return
		}
		each(value[pattern[0]], path.Child(pattern[0]), pattern[1:], visit)
	case []any:
		if len(pattern) > 0 && pattern[0] == "" {
			for i, item := range value {
				each(item, path.Index(i), pattern[1:], visit)
			}
		}
	}
}

// Replay makes in target the changes that turned before into after.
// It carries a change to a typed object over to what the user wrote, without the zero values that typing adds.
func Replay(target, before, after map[string]any) {
	for key := range before {
		if _, kept := after[key]; !kept {
			delete(target, key)
		}
	}
	for key, value := range after {
		if !reflect.DeepEqual(before[key], value) {
			target[key] = replayed(target[key], before[key], value)
		}
	}
}

func replayed(target, before, after any) any {
	switch after := after.(type) {
	case map[string]any:
		if before, ok := before.(map[string]any); ok {
			into, ok := target.(map[string]any)
			if !ok {
				into = map[string]any{}
			}
			Replay(into, before, after)
			return into
		}
	case []any:
		before, _ := before.([]any)
		into, _ := target.([]any)
		if len(after) > 0 && len(before) == len(after) && len(into) == len(after) {
			for i := range after {
				into[i] = replayed(into[i], before[i], after[i])
			}
			return into
		}
	}
	return after
}

// KeepEmptied mends the result of a server-side apply, which turns a map that has lost its last field into null.
// An empty map often has a meaning, as `calico: {}` has.
func KeepEmptied(now, before map[string]any) {
	for key, value := range now {
		was, wasMap := before[key].(map[string]any)
		if inner, isMap := value.(map[string]any); isMap {
			KeepEmptied(inner, was)
		} else if value == nil && wasMap {
			now[key] = map[string]any{}
		}
	}
}
