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
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	judge "github.com/bulkhead/bulkhead/internal/admission"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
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

func writeOf(request admission.Attributes) judge.Write {
	obj, old := objectsOf(request)
	return judge.Write{Kind: request.GetKind().GroupKind(), Object: obj, Old: old, Rehearsed: request.GetUserInfo().GetName() == ownUser}
}

// Admit fills in defaults.
func (g *gate) Admit(_ context.Context, request admission.Attributes, _ admission.ObjectInterfaces) error {
	trimFieldOwners(request)
	if _, custom := request.GetObject().(*unstructured.Unstructured); !custom || request.GetSubresource() != "" || onlyAnnotated(request) {
		return nil
	}
	return writeOf(request).Default()
}

// Validate refuses what the rules refuse, and passes on their warnings.
func (g *gate) Validate(ctx context.Context, request admission.Attributes, _ admission.ObjectInterfaces) (err error) {
	write := writeOf(request)
	scale, scaling := request.GetObject().(*autoscalingv1.Scale)
	switch namespace := request.GetNamespace(); {
	case request.GetOperation() == admission.Delete:
		return g.checkDelete(ctx, request, write.Old)
	case scaling:
		write, err = judge.Resize(ctx, g.store, request.GetResource(), client.ObjectKey{Namespace: namespace, Name: request.GetName()}, scale.Spec.Replicas)
	case write.Object == nil || request.GetSubresource() != "" || onlyAnnotated(request):
		return nil
	case write.Old == nil && write.Object.GetNamespace() != "" && namespace != metav1.NamespaceDefault:
		err = g.store.Get(ctx, client.ObjectKey{Name: namespace}, &corev1.Namespace{})
	}
	if err != nil {
		return err
	}
	warnings, refusal := write.Check(ctx, g.store)
	for _, text := range warnings {
		warning.AddWarning(ctx, "", text)
	}
	if refusal != nil {
		return refusal
	}
	return nil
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
