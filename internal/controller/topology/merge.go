package topology

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/bulkhead/bulkhead/internal/manifest/crdschema"
)

// fieldsAnnotation records which fields the class last set on an object, as hashes of their paths.
// The store's own record of that is in neither the cache nor a plan's copy of the store.
const fieldsAnnotation = "bulkhead.dev/class-fields"

const hashLength = 8

type fieldSet map[string]bool

func hashOf(path string) string {
	sum := sha256.Sum256([]byte(path))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:hashLength]
}

func parseFieldSet(text string) fieldSet {
	set := fieldSet{}
	for hash := range slices.Chunk([]byte(text), hashLength) {
		set[string(hash)] = true
	}
	return set
}

func (s fieldSet) String() string { return strings.Join(slices.Sorted(maps.Keys(s)), "") }

// merger foretells a server-side apply: what is intended is set, what was set before and
// is no longer intended goes, and whatever others wrote stays.
type merger struct {
	before, now fieldSet
}

// merge returns the value at a path after the apply. It may change stored, and never shares with intended.
func (m merger) merge(path string, schema *structural.Structural, stored, intended any) any {
	if intended != nil {
		m.now[hashOf(path)] = true
	} else if !m.before[hashOf(path)] {
		return stored
	}
	switch firstSet(intended, stored).(type) {
	case fields:
		if schema == nil || ptr.Deref(schema.XMapType, "") != "atomic" {
			return m.mergeFields(path, schema, stored, intended)
		}
	case []any:
		if schema != nil && ptr.Deref(schema.XListType, "atomic") != "atomic" {
			return m.mergeItems(path, schema, stored, intended)
		}
	}
	return runtime.DeepCopyJSONValue(intended)
}

func firstSet(first, second any) any {
	if first != nil {
		return first
	}
	return second
}

func (m merger) mergeFields(path string, schema *structural.Structural, stored, intended any) any {
	have, _ := stored.(fields)
	want, _ := intended.(fields)
	merged := fields{}
	for _, source := range []fields{have, want} {
		for key := range source {
			merged[key] = nil
		}
	}
	for key := range merged {
		if merged[key] = m.merge(path+"\x00"+key, crdschema.Below(schema, key), have[key], want[key]); merged[key] == nil {
			delete(merged, key)
		}
	}
	if len(merged) == 0 && intended == nil {
		return nil
	}
	return merged
}

// mergeItems merges a list whose items have an identity. The intended ones take, in their own order, the places that they held.
func (m merger) mergeItems(path string, schema *structural.Structural, stored, intended any) any {
	have, _ := stored.([]any)
	want, _ := intended.([]any)
	pathOf := func(item any) string {
		identity := []any{item}
		if object, ok := item.(fields); ok && len(schema.XListMapKeys) > 0 {
			identity = nil
			for _, key := range schema.XListMapKeys {
				identity = append(identity, object[key])
			}
		}
		return fmt.Sprintf("%s\x00%#v", path, identity)
	}
	storedItems, wanted := map[string]any{}, map[string]bool{}
	for _, item := range have {
		storedItems[pathOf(item)] = item
	}
	var ours, merged []any
	for _, item := range want {
		at := pathOf(item)
		wanted[at], ours = true, append(ours, m.merge(at, schema.Items, storedItems[at], item))
	}
	for _, item := range have {
		if at := pathOf(item); wanted[at] && len(ours) > 0 {
			merged, ours = append(merged, ours[0]), ours[1:]
		} else if !m.before[hashOf(at)] {
			merged = append(merged, item)
		}
	}
	if merged = append(merged, ours...); len(merged) == 0 {
		return runtime.DeepCopyJSONValue(intended)
	}
	return merged
}
