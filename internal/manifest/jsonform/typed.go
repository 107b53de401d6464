package jsonform

import (
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Encode returns the JSON form of an object, which shares nothing with it.
func Encode(obj any) (map[string]any, error) {
	if loose, ok := obj.(runtime.Unstructured); ok {
		var copied map[string]any
		err := unmarshal(loose.UnstructuredContent(), &copied)
		return copied, err
	}
	encoded, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return nil, fmt.Errorf("encode %T: %w", obj, err)
	}
	return encoded, nil
}

// Decode overwrites the struct that into points at. It refuses each value that the Go type cannot hold,
// such as a malformed duration, and removes it from obj so that the rest can still be checked.
func Decode(obj map[string]any, into any, found *rules.Findings) {
	decode := func(value any) error {
		reflect.ValueOf(into).Elem().SetZero()
		return unmarshal(value, into)
	}
	if decode(obj) == nil {
		return
	}
	removeUnreadable(obj, nil, decode, found)
	if decode(obj) != nil {
		found.Refuse(nil, "cannot be read as this kind; compare it with the kind's schema")
	}
}

func unmarshal(value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// removeUnreadable finds the values at fault by trying each alone, since decoders name no path.
func removeUnreadable(value any, path *field.Path, try func(any) error, found *rules.Findings) (keep bool) {
	err := try(value)
	if err == nil {
		return true
	}
	switch value := value.(type) {
	case map[string]any:
		if try(map[string]any{}) == nil {
			for _, key := range Keys(value) {
				alone := func(inner any) error { return try(map[string]any{key: inner}) }
				if !removeUnreadable(value[key], Child(path, key), alone, found) {
					delete(value, key)
				}
			}
			return true
		}
	case []any:
		if try([]any{}) == nil {
			keep = true
			for i, item := range value {
				alone := func(inner any) error { return try([]any{inner}) }
				keep = removeUnreadable(item, path.Index(i), alone, found) && keep
			}
			return keep
		}
	}
	found.Refuse(path, "%s", adviceFor(err))
	return false
}

// adviceFor does not pass the decoder's words on, because they quote the value, which may be a secret.
func adviceFor(err error) string {
	for _, known := range []struct{ sign, advice string }{
		{"bootstrap token", "is not a bootstrap token; write 6 and 16 lower-case letters or digits, joined by a dot"},
		{"duration", "is not a duration; write it like 90s, 10m or 1h30m"},
		{"parsing time", "is not a time; write it like 2030-01-31T12:00:00Z"},
		{"base64", "is not base64; encode it"},
		{"quantit", "is not a quantity; write it like 500m or 4Gi"},
	} {
		if strings.Contains(err.Error(), known.sign) {
			return known.advice
		}
	}
	return "has a value that this field cannot hold; correct or remove it"
}
