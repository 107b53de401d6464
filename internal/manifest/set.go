package manifest

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
)

// Set is a store in memory, for checks and forecasts on objects as they would be. It is safe for concurrent use.
type Set struct {
	mu sync.RWMutex
	// byKind keeps each kind's objects in order of namespace and name.
	byKind map[schema.GroupKind][]client.Object
}

var _ client.Reader = (*Set)(nil)

// NewSet returns a set with copies of the objects.
func NewSet(objects ...client.Object) *Set {
	s := &Set{byKind: map[schema.GroupKind][]client.Object{}}
	s.Put(objects...)
	return s
}

// Put adds copies of the objects, in place of any with the same kind and name.
func (s *Set) Put(objects ...client.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, obj := range objects {
		gvk := typeOf(obj)
		obj = obj.DeepCopyObject().(client.Object)
		obj.GetObjectKind().SetGroupVersionKind(gvk)
		name := gvk.GroupKind()
		if i, exists := s.find(name, client.ObjectKeyFromObject(obj)); exists {
			s.byKind[name][i] = obj
		} else {
			s.byKind[name] = slices.Insert(s.byKind[name], i, obj)
		}
	}
}

// Remove takes out whichever objects have the same kinds and names.
func (s *Set) Remove(objects ...client.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, obj := range objects {
		name := typeOf(obj).GroupKind()
		if i, exists := s.find(name, client.ObjectKeyFromObject(obj)); exists {
			s.byKind[name] = slices.Delete(s.byKind[name], i, i+1)
		}
	}
}

// Objects returns copies of all the objects, in order of kind, namespace and name.
func (s *Set) Objects() []client.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var all []client.Object
	for _, objects := range s.byKind {
		for _, obj := range objects {
			all = append(all, obj.DeepCopyObject().(client.Object))
		}
	}
	slices.SortStableFunc(all, func(a, b client.Object) int {
		left, right := a.GetObjectKind().GroupVersionKind(), b.GetObjectKind().GroupVersionKind()
		return cmp.Or(cmp.Compare(left.Kind, right.Kind), cmp.Compare(left.Group, right.Group))
	})
	return all
}

// Get implements client.Reader.
func (s *Set) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	gvk := typeOf(into)
	i, exists := s.find(gvk.GroupKind(), key)
	if !exists {
		resource, _ := meta.UnsafeGuessKindToResource(gvk)
		return apierrors.NewNotFound(resource.GroupResource(), key.Name)
	}
	return assign(s.byKind[gvk.GroupKind()][i].DeepCopyObject(), into)
}

// List implements client.Reader. It selects by namespace, labels, metadata.name and metadata.namespace.
func (s *Set) List(_ context.Context, into client.ObjectList, opts ...client.ListOption) error {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	if options.FieldSelector != nil {
		for _, requirement := range options.FieldSelector.Requirements() {
			if requirement.Field != "metadata.name" && requirement.Field != "metadata.namespace" {
				return fmt.Errorf("cannot select by the field %s; use labels", requirement.Field)
			}
		}
	}
	name := typeOf(into).GroupKind()
	name.Kind = strings.TrimSuffix(name.Kind, "List")
	itemsPointer, err := meta.GetItemsPtr(into)
	if err != nil {
		return err
	}

	s.mu.RLock()
	defer s.mu.RUnlock()
	matches := slices.DeleteFunc(slices.Clone(s.byKind[name]), func(obj client.Object) bool { return !selects(options, obj) })
	items := reflect.ValueOf(itemsPointer).Elem()
	items.Set(reflect.MakeSlice(items.Type(), len(matches), len(matches)))
	for i, obj := range matches {
		var item runtime.Object = obj
		if !ptr.Deref(options.UnsafeDisableDeepCopy, false) {
			item = obj.DeepCopyObject()
		}
		if err := assign(item, items.Index(i).Addr().Interface()); err != nil {
			return err
		}
	}
	return nil
}

func selects(options *client.ListOptions, obj client.Object) bool {
	return (options.Namespace == "" || obj.GetNamespace() == options.Namespace) &&
		(options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(obj.GetLabels()))) &&
		(options.FieldSelector == nil || options.FieldSelector.Matches(fields.Set{"metadata.name": obj.GetName(), "metadata.namespace": obj.GetNamespace()}))
}

func (s *Set) find(name schema.GroupKind, key client.ObjectKey) (int, bool) {
	return slices.BinarySearchFunc(s.byKind[name], key, func(obj client.Object, key client.ObjectKey) int {
		return cmp.Or(cmp.Compare(obj.GetNamespace(), key.Namespace), cmp.Compare(obj.GetName(), key.Name))
	})
}

// typeOf names a type that the scheme lacks after its Go type.
func typeOf(obj runtime.Object) schema.GroupVersionKind {
	if gvk, err := apiutil.GVKForObject(obj, Scheme()); err == nil {
		return gvk
	}
	return schema.GroupVersionKind{Kind: reflect.TypeOf(obj).Elem().Name()}
}

func assign(from runtime.Object, into any) error {
	target := reflect.ValueOf(into).Elem()
	if reflect.TypeOf(from) == reflect.TypeOf(into) {
		target.Set(reflect.ValueOf(from).Elem())
		return nil
	}
	form, err := jsonform.Encode(from)
	if err != nil {
		return err
	}
	if loose, ok := into.(*unstructured.Unstructured); ok {
		loose.Object = form
		return nil
	}
	target.SetZero()
	return runtime.DefaultUnstructuredConverter.FromUnstructured(form, into)
}
