package nodesim

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

var success = metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess}

// call is one request to a cluster's API server.
type call struct {
	*http.Request
	nodes   *Nodes
	cluster *cluster
	body    []byte

	resource                     resource
	namespace, name, subresource string
}

func (c *call) serve() (any, error) {
	var version schema.GroupVersion
	parts := strings.Split(strings.Trim(c.URL.Path, "/"), "/")
	switch {
	case len(parts) >= 2 && parts[0] == "api":
		version, parts = schema.GroupVersion{Version: parts[1]}, parts[2:]
	case len(parts) >= 3 && parts[0] == "apis":
		version, parts = schema.GroupVersion{Group: parts[1], Version: parts[2]}, parts[3:]
	case slices.Contains([]string{"healthz", "livez", "readyz"}, parts[0]):
		return success, nil
	}
	served := c.cluster.served(version)
	if len(parts) == 0 && len(served) > 0 {
		return describe(version, served), nil
	}
	if len(parts) > 2 && parts[0] == "namespaces" {
		c.namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "", "")
	i := slices.IndexFunc(served, func(r resource) bool { return r.plural == parts[0] })
	if i < 0 {
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: "path"}, c.URL.Path)
	}
	c.resource, c.name, c.subresource = served[i], parts[1], parts[2]
	return c.dispatch()
}

func (c *call) dispatch() (any, error) {
	stored := c.cluster.Store.raw(c.resource, c.namespace, c.name)
	switch {
	case c.name == "" && c.Method == http.MethodGet:
		return c.list()
	case c.name == "" && c.Method == http.MethodPost, stored == nil && c.patchType() == types.ApplyYAMLPatchType:
		return c.create()
	case stored == nil:
		return nil, apierrors.NewNotFound(c.resource.name(), c.name)
	case c.Method == http.MethodGet:
		return stored, nil
	case c.Method == http.MethodPut:
		return c.update(stored, c.body)
	case c.Method == http.MethodPatch:
		patched, err := c.patch(stored)
		if err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
		return c.update(stored, patched)
	case c.Method == http.MethodDelete:
		return success, c.delete()
	case c.resource == pods && c.subresource == "eviction":
		return success, c.evict()
	default:
		return nil, apierrors.NewMethodNotSupported(c.resource.name(), c.Method)
	}
}

func (c *call) patchType() types.PatchType { return types.PatchType(c.Header.Get("Content-Type")) }

func (c *call) list() (any, error) {
	query := c.URL.Query()
	byLabel, labelErr := labels.Parse(query.Get("labelSelector"))
	byField, fieldErr := fields.ParseSelector(query.Get("fieldSelector"))
	if err := errors.Join(labelErr, fieldErr); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	items := c.cluster.Store.rawList(c.resource, c.namespace)
	if !byLabel.Empty() || !byField.Empty() {
		items = slices.DeleteFunc(items, func(item json.RawMessage) bool {
			obj := &unstructured.Unstructured{}
			if obj.UnmarshalJSON(item) != nil {
				return true
			}
			values := fields.Set{}
			for _, term := range byField.Requirements() {
				values[term.Field], _, _ = unstructured.NestedString(obj.Object, strings.Split(term.Field, ".")...)
			}
			return !byLabel.Matches(labels.Set(obj.GetLabels())) || !byField.Matches(values)
		})
	}
	return map[string]any{"apiVersion": c.resource.kind.GroupVersion().String(), "kind": c.resource.kind.Kind + "List", "items": items}, nil
}

// decode checks an object against its Go type, if it has one, as a real server would.
func (c *call) decode(body []byte) (*unstructured.Unstructured, error) {
	obj := &unstructured.Unstructured{}
	err := json.Unmarshal(body, &obj.Object)
	if typed, unknown := scheme.Scheme.New(c.resource.kind); err == nil && unknown == nil {
		err = json.Unmarshal(body, typed)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if obj.GetName() == "" {
		return nil, apierrors.NewBadRequest("metadata.name is required")
	}
	obj.SetNamespace(c.namespace)
	return obj, nil
}

func (c *call) create() (any, error) {
	obj, err := c.decode(c.body)
	if err != nil {
		return nil, err
	}
	if c.resource.namespaced && c.cluster.Store.raw(namespaces, "", c.namespace) == nil {
		return nil, apierrors.NewNotFound(namespaces.name(), c.namespace)
	}
	if c.cluster.Store.raw(c.resource, c.namespace, obj.GetName()) != nil {
		return nil, apierrors.NewAlreadyExists(c.resource.name(), obj.GetName())
	}
	return c.save(obj), nil
}

func (c *call) update(stored, body []byte) (any, error) {
	old, oldErr := c.decode(stored)
	obj, err := c.decode(body)
	if err := errors.Join(oldErr, err); err != nil {
		return nil, err
	}
	if version := obj.GetResourceVersion(); version != "" && version != old.GetResourceVersion() {
		return nil, apierrors.NewConflict(c.resource.name(), c.name, errors.New("the object has been modified"))
	}
	obj.SetUID(old.GetUID())
	obj.SetCreationTimestamp(old.GetCreationTimestamp())
	return c.save(obj), nil
}

func (c *call) save(obj *unstructured.Unstructured) json.RawMessage {
	saved := c.cluster.Store.put(c.resource, obj)
	if c.resource == daemonSets {
		c.nodes.noteDaemonSet(c.cluster, saved)
	}
	return saved
}

// patch treats server-side apply as a merge, so it never removes a field.
func (c *call) patch(stored []byte) ([]byte, error) {
	switch c.patchType() {
	case types.StrategicMergePatchType:
		typed, err := scheme.Scheme.New(c.resource.kind)
		if err != nil {
			return nil, err
		}
		return strategicpatch.StrategicMergePatch(stored, c.body, typed)
	case types.JSONPatchType:
		operations, err := jsonpatch.DecodePatch(c.body)
		if err != nil {
			return nil, err
		}
		return operations.Apply(stored)
	default:
		return jsonpatch.MergePatch(stored, c.body)
	}
}
