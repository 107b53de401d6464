package guardtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// store keeps typed objects with an API server's rules for versions, generations, status and
// finalizers. controller-runtime's fake client lacks generations, UIDs and an admission hook.
type store struct {
	scheme  *runtime.Scheme
	admit   func(obj, old client.Object) error
	changed func(before, after client.Object)

	mu      sync.Mutex
	objects map[schema.GroupVersionKind]map[types.NamespacedName]client.Object
	version int
}

func resourceOf(gvk schema.GroupVersionKind) schema.GroupResource {
	return schema.GroupResource{Group: gvk.Group, Resource: strings.ToLower(gvk.Kind) + "s"}
}

func (s *store) get(key types.NamespacedName, into client.Object) error {
	gvk, err := apiutil.GVKForObject(into, s.scheme)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	stored := s.objects[gvk][key]
	if stored == nil {
		return apierrors.NewNotFound(resourceOf(gvk), key.Name)
	}
	return s.copyOut(stored, into)
}

func (s *store) list(into client.ObjectList, options *client.ListOptions) error {
	if options.FieldSelector != nil {
		return errors.New("the test store has no field selectors")
	}
	gvk, err := apiutil.GVKForObject(into, s.scheme)
	if err != nil {
		return err
	}
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	s.mu.Lock()
	defer s.mu.Unlock()
	var items []runtime.Object
	for _, key := range slices.SortedFunc(maps.Keys(s.objects[gvk]), compareKeys) {
		obj := s.objects[gvk][key]
		if (options.Namespace == "" || options.Namespace == key.Namespace) &&
			(options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(obj.GetLabels()))) {
			items = append(items, withoutManagers(obj))
		}
	}
	return meta.SetList(into, items)
}

func compareKeys(a, b types.NamespacedName) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// edit makes an object's next state from a copy of its present one, which is nil if there is none.
// Returning nil deletes it.
type edit func(gvk schema.GroupVersionKind, present client.Object) (client.Object, error)

// write runs one change to obj, and leaves the result in obj.
func (s *store) write(obj client.Object, status, dryRun bool, change edit) error {
	gvk, err := apiutil.GVKForObject(obj, s.scheme)
	if err != nil {
		return err
	}
	s.mu.Lock()
	key := client.ObjectKeyFromObject(obj)
	before := s.objects[gvk][key]
	after, err := s.next(gvk, before, status, change)
	if err == nil && after != nil {
		err = s.copyOut(after, obj)
	}
	if err != nil || dryRun || after == before {
		s.mu.Unlock()
		return err
	}
	if after == nil || (!after.GetDeletionTimestamp().IsZero() && len(after.GetFinalizers()) == 0) {
		delete(s.objects[gvk], key)
		after = nil
	} else {
		if s.objects[gvk] == nil {
			s.objects[gvk] = map[types.NamespacedName]client.Object{}
		}
		s.objects[gvk][key] = after
	}
	s.mu.Unlock()
	s.changed(before, after)
	return nil
}

// next returns the state to store, which is before itself if nothing changes.
func (s *store) next(gvk schema.GroupVersionKind, before client.Object, status bool, change edit) (client.Object, error) {
	after, err := change(gvk, clone(before))
	if err != nil || after == nil {
		return nil, err
	}
	after.GetObjectKind().SetGroupVersionKind(gvk)
	switch {
	case before == nil:
		part(after, "Status").SetZero()
		after.SetUID(types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012d", s.version+1)))
		after.SetCreationTimestamp(metav1.Now().Rfc3339Copy())
	case after.GetResourceVersion() != "" && after.GetResourceVersion() != before.GetResourceVersion():
		return nil, apierrors.NewConflict(resourceOf(gvk), before.GetName(), errors.New("the object has been modified"))
	case status:
		newStatus := part(after, "Status")
		after = clone(before)
		part(after, "Status").Set(newStatus)
	default:
		part(after, "Status").Set(part(clone(before), "Status"))
		after.SetUID(before.GetUID())
		after.SetCreationTimestamp(before.GetCreationTimestamp())
		after.SetGeneration(before.GetGeneration())
		after.SetResourceVersion(before.GetResourceVersion())
	}
	if s.admit != nil && !status {
		if err := s.admit(after, before); err != nil {
			return nil, err
		}
	}
	if before != nil && equality.Semantic.DeepEqual(before, after) {
		return before, nil
	}
	// Of the kinds in use, only those of Kubernetes' core group have no generation.
	if gvk.Group != "" && (before == nil || !equality.Semantic.DeepEqual(part(before, "Spec").Interface(), part(after, "Spec").Interface()) ||
		before.GetDeletionTimestamp().IsZero() != after.GetDeletionTimestamp().IsZero()) {
		after.SetGeneration(after.GetGeneration() + 1)
	}
	s.version++
	after.SetResourceVersion(strconv.Itoa(s.version))
	return after, nil
}

// part returns a top-level field of obj, or a throw-away value if it has none.
func part(obj client.Object, name string) reflect.Value {
	if field := reflect.ValueOf(obj).Elem().FieldByName(name); field.IsValid() {
		return field
	}
	return reflect.New(reflect.TypeFor[struct{}]()).Elem()
}

func (s *store) copyOut(stored, into client.Object) error {
	if content, ok := into.(runtime.Unstructured); ok {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(withoutManagers(stored))
		content.SetUnstructuredContent(fields)
		return err
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(withoutManagers(stored)).Elem())
	return nil
}

// withoutManagers returns a copy as a controller's cache would hold it.
func withoutManagers(obj client.Object) client.Object {
	obj = clone(obj)
	obj.SetManagedFields(nil)
	return obj
}

func clone(obj client.Object) client.Object {
	if obj == nil {
		return nil
	}
	copied, _ := obj.DeepCopyObject().(client.Object)
	return copied
}

// Get implements client.Reader.
func (c *storeClient) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	return c.store.get(key, obj)
}

// List implements client.Reader.
func (c *storeClient) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	return c.store.list(list, (&client.ListOptions{}).ApplyOptions(options))
}
