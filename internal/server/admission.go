package server

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// gate applies the same defaults and checks to kubectl's writes as the commands do to files.
type gate struct {
	*admission.Handler
	store   client.Client
	options Options
}

func newAdmission(loopback *rest.Config, options Options) (admission.Interface, error) {
	store, err := client.New(loopback, client.Options{Scheme: manifest.Scheme()})
	if err != nil {
		return nil, err
	}
	return &gate{Handler: admission.NewHandler(admission.Create, admission.Update, admission.Delete), store: store, options: options}, nil
}

func objectsOf(request admission.Attributes) (obj, old client.Object) {
	obj, _ = request.GetObject().(client.Object)
	old, _ = request.GetOldObject().(client.Object)
	return obj, old
}

// onlyAnnotated reports whether a write leaves the spec and labels alone, as the
// controllers' many writes of journals and finalizers do. Those need no checks.
func onlyAnnotated(request admission.Attributes) bool {
	obj, _ := request.GetObject().(*unstructured.Unstructured)
	old, _ := request.GetOldObject().(*unstructured.Unstructured)
	return obj != nil && old != nil && request.GetUserInfo().GetName() == ownUser &&
		reflect.DeepEqual(obj.Object["spec"], old.Object["spec"]) && reflect.DeepEqual(obj.GetLabels(), old.GetLabels())
}

// Admit fills in defaults.
func (g *gate) Admit(_ context.Context, request admission.Attributes, _ admission.ObjectInterfaces) error {
	obj, old := objectsOf(request)
	if _, custom := obj.(*unstructured.Unstructured); !custom || request.GetSubresource() != "" || onlyAnnotated(request) {
		return nil
	}
	// A Cluster deleted before any controller has seen it must still take its members with it.
	if old == nil && request.GetKind().Kind == clusterv1.ClusterKind {
		controllerutil.AddFinalizer(obj, clusterv1.ClusterFinalizer)
	}
	return fault.Catch(func() error {
		manifest.DefaultUpdate(obj, old)
		return nil
	})
}

// Validate refuses what the rules refuse, and passes on their warnings.
func (g *gate) Validate(ctx context.Context, request admission.Attributes, _ admission.ObjectInterfaces) error {
	obj, old := objectsOf(request)
	switch {
	case request.GetOperation() == admission.Delete:
		return g.checkDelete(ctx, request, old)
	case request.GetSubresource() == "scale":
		return g.checkScale(ctx, request)
	case obj == nil || request.GetSubresource() != "" || onlyAnnotated(request):
		return nil
	}
	if request.GetOperation() == admission.Create && obj.GetNamespace() != "" && obj.GetNamespace() != metav1.NamespaceDefault {
		if err := g.store.Get(ctx, client.ObjectKey{Name: obj.GetNamespace()}, &corev1.Namespace{}); err != nil {
			return err
		}
	}
	return g.check(ctx, request, request.GetKind().GroupKind(), obj, old)
}

func (g *gate) check(ctx context.Context, request admission.Attributes, kind schema.GroupKind, obj, old client.Object) error {
	var found, related rules.Findings
	err := fault.Catch(func() (err error) {
		found = manifest.Validate(obj, old)
		// Commands have checked their whole change together, and write it one object at a time.
		if len(found.Errors) > 0 || request.GetUserInfo().GetName() == ownUser || (old != nil && obj.GetGeneration() == old.GetGeneration()) {
			return nil
		}
		if related, err = manifest.Relate(ctx, g.store, false, obj); err == nil && old != nil && len(related.Errors) == 0 {
			related, err = manifest.CheckChange(ctx, g.store, obj, old)
		}
		return err
	})
	if err != nil {
		return apierrors.NewInternalError(err)
	}
	// Warnings about neighbours are left out: kubectl's next object is often the missing one.
	for _, finding := range found.Warnings {
		warning.AddWarning(ctx, "", finding.Field+": "+finding.Message)
	}
	var problems field.ErrorList
	for _, finding := range append(found.Errors, related.Errors...) {
		problems = append(problems, &field.Error{Type: field.ErrorTypeForbidden, Field: finding.Field, Detail: finding.Message})
	}
	if len(problems) > 0 {
		return apierrors.NewInvalid(kind, request.GetName(), problems)
	}
	return nil
}

// checkScale judges a change of size as the edit that it amounts to.
func (g *gate) checkScale(ctx context.Context, request admission.Attributes) error {
	scale, ok := request.GetObject().(*autoscalingv1.Scale)
	if !ok {
		return nil
	}
	kind, err := g.store.RESTMapper().KindFor(request.GetResource())
	if err != nil {
		return err
	}
	old := &unstructured.Unstructured{}
	old.SetGroupVersionKind(kind)
	if err := g.store.Get(ctx, client.ObjectKey{Namespace: request.GetNamespace(), Name: request.GetName()}, old); err != nil {
		return err
	}
	obj := old.DeepCopy()
	if err := unstructured.SetNestedField(obj.Object, int64(scale.Spec.Replicas), "spec", "replicas"); err != nil {
		return err
	}
	return g.check(ctx, request, kind.GroupKind(), obj, old)
}

func (g *gate) checkDelete(ctx context.Context, request admission.Attributes, old client.Object) error {
	var reason error
	switch kind := request.GetKind(); {
	case old == nil || !old.GetDeletionTimestamp().IsZero():
	case kind.Kind == "CustomResourceDefinition":
		reason = errors.New("the store's kinds are part of Bulkhead; delete the objects instead")
	case kind.Kind == "Namespace":
		reason = g.checkEmpty(ctx, old.GetName())
	// Commands have asked already, and nothing may refuse a controller's delete.
	case request.GetUserInfo().GetName() != ownUser && g.options.CheckDelete != nil:
		reason = fault.Catch(func() error { return g.options.CheckDelete(ctx, g.store, kind.GroupKind(), old) })
	}
	if reason != nil && fault.AsPanic(reason) == nil {
		return apierrors.NewForbidden(request.GetResource().GroupResource(), old.GetName(), reason)
	}
	return nil
}

// checkEmpty stands in for the controller that would clear a deleted namespace.
func (g *gate) checkEmpty(ctx context.Context, namespace string) error {
	if namespace == metav1.NamespaceDefault {
		return errors.New("the default namespace is permanent")
	}
	for _, kind := range manifest.Kinds() {
		mapping, err := g.store.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return err
		}
		if mapping.Scope.Name() != meta.RESTScopeNameNamespace {
			continue
		}
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind)
		if err := g.store.List(ctx, list, client.InNamespace(namespace), client.Limit(1)); err != nil {
			return err
		}
		if len(list.Items) > 0 {
			return fmt.Errorf("it still holds %s/%s; delete its objects first", kind.Kind, list.Items[0].Name)
		}
	}
	return nil
}
