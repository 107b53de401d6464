package guardtest

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/managedfieldstest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
)

// fieldManager is Kubernetes' own, but knows no schema: it treats every list as one value.
func fieldManager(gvk schema.GroupVersionKind) *managedfields.FieldManager {
	return managedfieldstest.NewFakeFieldManager(managedfields.NewDeducedTypeConverter(), gvk)
}

func (s *store) apply(gvk schema.GroupVersionKind, present client.Object, applied *unstructured.Unstructured, manager string, force bool) (client.Object, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(gvk)
	if present != nil {
		var err error
		if live, err = asUnstructured(present); err != nil {
			return nil, err
		}
	}
	merged, err := fieldManager(gvk).Apply(live, applied, manager, force)
	if err != nil {
		return nil, err
	}
	// Admission does this for a real store.
	if result, ok := merged.(*unstructured.Unstructured); ok {
		jsonform.KeepEmptied(result.Object, live.Object)
	}
	return s.typed(gvk, merged)
}

// trackUpdate moves the fields that an update changed away from those who applied them.
func (s *store) trackUpdate(gvk schema.GroupVersionKind, present, changed client.Object) (client.Object, error) {
	if len(present.GetManagedFields()) == 0 {
		return changed, nil
	}
	live, err := asUnstructured(present)
	if err != nil {
		return nil, err
	}
	changed.GetObjectKind().SetGroupVersionKind(gvk)
	next, err := asUnstructured(changed)
	if err != nil {
		return nil, err
	}
	return s.typed(gvk, fieldManager(gvk).UpdateNoErrors(live, next, "update"))
}

func asUnstructured(obj client.Object) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	return &unstructured.Unstructured{Object: fields}, err
}

func (s *store) typed(gvk schema.GroupVersionKind, obj runtime.Object) (client.Object, error) {
	data, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	return s.decode(gvk, data)
}

// decode goes through JSON as a real write does, which rounds times and drops empty values.
func (s *store) decode(gvk schema.GroupVersionKind, data []byte) (client.Object, error) {
	made, err := s.scheme.New(gvk)
	if err != nil {
		return nil, err
	}
	obj, ok := made.(client.Object)
	if !ok {
		return nil, fmt.Errorf("%s has no metadata", gvk)
	}
	return obj, json.Unmarshal(data, obj)
}
