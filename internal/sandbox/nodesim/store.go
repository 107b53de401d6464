package nodesim

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// resource is a kind that a cluster serves.
type resource struct {
	kind       schema.GroupVersionKind
	plural     string
	namespaced bool
}

func (r resource) name() schema.GroupResource {
	return schema.GroupResource{Group: r.kind.Group, Resource: r.plural}
}

var (
	nodes       = builtin("", "Node")
	namespaces  = builtin("", "Namespace")
	pods        = builtin("", "Pod")
	secrets     = builtin("", "Secret")
	configMaps  = builtin("", "ConfigMap")
	daemonSets  = builtin("apps", "DaemonSet")
	deployments = builtin("apps", "Deployment")
	budgets     = builtin("policy", "PodDisruptionBudget")
	definitions = builtin("apiextensions.k8s.io", "CustomResourceDefinition")
)

// store holds a cluster's objects as JSON, by resource and then by "namespace/name".
type store struct {
	Revision int                                   `json:"revision"`
	Objects  map[string]map[string]json.RawMessage `json:"objects"`
}

func (s *store) raw(r resource, namespace, name string) json.RawMessage {
	return s.Objects[r.name().String()][namespace+"/"+name]
}

// rawList returns objects in order of name. An empty namespace means all.
func (s *store) rawList(r resource, namespace string) []json.RawMessage {
	objects := s.Objects[r.name().String()]
	items := []json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		if namespace == "" || strings.HasPrefix(key, namespace+"/") {
			items = append(items, objects[key])
		}
	}
	return items
}

func (s *store) put(r resource, obj client.Object) json.RawMessage {
	s.Revision++
	obj.GetObjectKind().SetGroupVersionKind(r.kind)
	obj.SetResourceVersion(strconv.Itoa(s.Revision))
	if obj.GetUID() == "" {
		obj.SetUID(types.UID("uid-" + obj.GetResourceVersion()))
		obj.SetCreationTimestamp(metav1.Now())
	}
	if s.Objects == nil {
		s.Objects = map[string]map[string]json.RawMessage{}
	}
	name := r.name().String()
	if s.Objects[name] == nil {
		s.Objects[name] = map[string]json.RawMessage{}
	}
	encoded := encode(obj)
	s.Objects[name][obj.GetNamespace()+"/"+obj.GetName()] = encoded
	return encoded
}

func (s *store) remove(r resource, namespace, name string) {
	delete(s.Objects[r.name().String()], namespace+"/"+name)
}

// get returns an empty object if there is none.
func get[T any](s *store, r resource, namespace, name string) (*T, bool) {
	obj := new(T)
	return obj, json.Unmarshal(s.raw(r, namespace, name), obj) == nil
}

func list[T any](s *store, r resource, namespace string) []*T {
	var objects []*T
	for _, raw := range s.rawList(r, namespace) {
		if obj := new(T); json.Unmarshal(raw, obj) == nil {
			objects = append(objects, obj)
		}
	}
	return objects
}

// encode is for API objects, which always have a JSON form.
func encode(value any) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}
