package manifest

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Convert returns a copy of obj in another served version. It fails rather than drop a field that matters.
func Convert(obj map[string]any, toAPIVersion string) (map[string]any, error) {
	k, version, trouble := known().lookUp(obj)
	if trouble != nil {
		return nil, errors.New(trouble.String())
	}
	converted, err := jsonform.Encode(&unstructured.Unstructured{Object: obj})
	if err != nil || obj["apiVersion"] == toAPIVersion {
		return converted, err
	}
	var found rules.Findings
	k.toStored(converted, version, &found)
	if err := found.Err(); err != nil {
		return nil, err
	}
	if err := k.fromStored(converted, toAPIVersion); err != nil {
		return nil, err
	}
	return converted, nil
}

func (k *kind) toStored(obj map[string]any, version string, found *rules.Findings) {
	for version != k.stored.Version {
		version = k.upgrade(obj, version, found)
	}
}

// upgrade takes obj one version nearer to the stored one, and returns that version.
func (k *kind) upgrade(obj map[string]any, version string, found *rules.Findings) string {
	step := k.versions[version]
	if step.ToStored != nil {
		step.ToStored(obj, found)
	}
	next := cmp.Or(step.Via, k.stored.Version)
	obj["apiVersion"] = schema.GroupVersion{Group: k.stored.Group, Version: next}.String()
	if next == k.stored.Version {
		k.schema().DropEmpty(obj)
	}
	return next
}

func (k *kind) fromStored(obj map[string]any, toAPIVersion string) error {
	to, err := schema.ParseGroupVersion(toAPIVersion)
	if err == nil && to == k.stored.GroupVersion() {
		return nil
	}
	step := k.versions[to.Version]
	if err != nil || to.Group != k.stored.Group || step.FromStored == nil {
		return fmt.Errorf("%s is not served as %q; use %s", k.stored.Kind, toAPIVersion, k.stored.GroupVersion())
	}
	if err := step.FromStored(obj); err != nil {
		return err
	}
	obj["apiVersion"] = toAPIVersion
	return nil
}
