package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

const fieldManager = "bulkhead"

// Create creates each object that does not exist yet. One that fails does not stop the rest.
func (c *Cluster) Create(ctx context.Context, objects []*unstructured.Unstructured) error {
	return c.sendEach(ctx, objects, func(*unstructured.Unstructured) *rest.Request {
		return c.api.Discovery().RESTClient().Post().SetHeader("Content-Type", "application/json")
	})
}

// Apply creates or updates each object by server-side apply. One that fails does not stop the rest.
func (c *Cluster) Apply(ctx context.Context, objects []*unstructured.Unstructured) error {
	return c.sendEach(ctx, objects, func(obj *unstructured.Unstructured) *rest.Request {
		return c.api.Discovery().RESTClient().Patch(types.ApplyYAMLPatchType).Name(obj.GetName()).Param("force", "true")
	})
}

func (c *Cluster) sendEach(ctx context.Context, objects []*unstructured.Unstructured, start func(*unstructured.Unstructured) *rest.Request) error {
	served := map[schema.GroupVersion][]metav1.APIResource{}
	var errs []error
	for _, obj := range objects {
		err := c.send(ctx, served, obj, start(obj))
		if IsUnreachable(err) || ctx.Err() != nil {
			return withoutURL(cmp.Or(err, ctx.Err()))
		}
		if err != nil && !apierrors.IsAlreadyExists(err) {
			errs = append(errs, fmt.Errorf("%s %q: %w", obj.GetKind(), obj.GetName(), withoutSecretValues(obj, err)))
		}
	}
	return errors.Join(errs...)
}

func (c *Cluster) send(ctx context.Context, served map[schema.GroupVersion][]metav1.APIResource, obj *unstructured.Unstructured, request *rest.Request) error {
	kind := obj.GroupVersionKind()
	resources, known := served[kind.GroupVersion()]
	if !known {
		var err error
		if resources, err = c.discover(ctx, kind.GroupVersion()); err != nil {
			return err
		}
		served[kind.GroupVersion()] = resources
	}
	for _, resource := range resources {
		if resource.Kind != kind.Kind || strings.Contains(resource.Name, "/") {
			continue
		}
		body, err := obj.MarshalJSON()
		if err != nil {
			return err
		}
		return request.AbsPath(apiPath(kind.GroupVersion())).Resource(resource.Name).
			NamespaceIfScoped(cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault), resource.Namespaced).
			Param("fieldManager", fieldManager).Body(body).Do(ctx).Error()
	}
	return fmt.Errorf("the cluster does not serve this kind in %s; correct its apiVersion, or add its CustomResourceDefinition", kind.GroupVersion())
}

func (c *Cluster) discover(ctx context.Context, version schema.GroupVersion) ([]metav1.APIResource, error) {
	body, err := c.api.Discovery().RESTClient().Get().AbsPath(apiPath(version)).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var list metav1.APIResourceList
	err = json.Unmarshal(body, &list)
	return list.APIResources, err
}

func apiPath(version schema.GroupVersion) string {
	if version.Group == "" {
		return "/api/" + version.Version
	}
	return "/apis/" + version.String()
}

// withoutSecretValues keeps only the reason of a Secret's refusal, because the server quotes the values it dislikes.
func withoutSecretValues(obj *unstructured.Unstructured, err error) error {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && obj.GetKind() == "Secret" && !apierrors.IsNotFound(err) {
		return fmt.Errorf("the cluster refused it (%d %s); try it with kubectl to see why", refusal.Status().Code, refusal.Status().Reason)
	}
	return err
}
