// Package builtin serves the few kinds of Kubernetes' core group that Cluster API needs.
package builtin

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/names"
)

const eventLife = time.Hour

// kind is one served kind. It is also its own create, update and delete strategy.
type kind struct {
	runtime.ObjectTyper
	names.NameGenerator

	singular     string
	shortNames   []string
	object, list runtime.Object
	global       bool
	validName    validation.ValidateNameFunc
	life         time.Duration
	// The rest may be nil.
	prepare  func(obj runtime.Object)
	validate func(obj, old runtime.Object) field.ErrorList
	fields   func(obj runtime.Object) fields.Set
	columns  []column
}

// Group is the core API group.
type Group struct {
	Scheme *runtime.Scheme
	codecs serializer.CodecFactory
	kinds  []kind
}

// NewGroup registers the kinds.
func NewGroup() (*Group, error) {
	g := &Group{Scheme: runtime.NewScheme(), kinds: kinds()}
	metav1.AddToGroupVersion(g.Scheme, corev1.SchemeGroupVersion)
	for _, k := range g.kinds {
		// One Go type as both versions leaves nothing to convert.
		g.Scheme.AddKnownTypes(corev1.SchemeGroupVersion, k.object, k.list)
		g.Scheme.AddKnownTypes(schema.GroupVersion{Version: runtime.APIVersionInternal}, k.object, k.list)
		gvks, _, err := g.Scheme.ObjectKinds(k.object)
		if err != nil {
			return nil, err
		}
		if err := g.Scheme.AddFieldLabelConversionFunc(gvks[0], k.checkSelector); err != nil {
			return nil, err
		}
	}
	g.codecs = serializer.NewCodecFactory(g.Scheme)
	return g, g.Scheme.SetVersionPriority(corev1.SchemeGroupVersion)
}

// Codec is the form in which the group's objects are stored.
func (g *Group) Codec() runtime.Codec { return g.codecs.LegacyCodec(corev1.SchemeGroupVersion) }

// Install serves the group.
func (g *Group) Install(into *server.GenericAPIServer, options generic.RESTOptionsGetter) error {
	resources := map[string]rest.Storage{}
	for _, k := range g.kinds {
		k.ObjectTyper, k.NameGenerator = g.Scheme, names.SimpleNameGenerator
		store := &registry.Store{
			NewFunc:                   k.object.DeepCopyObject,
			NewListFunc:               k.list.DeepCopyObject,
			DefaultQualifiedResource:  corev1.Resource(k.singular + "s"),
			SingularQualifiedResource: corev1.Resource(k.singular),
			CreateStrategy:            k,
			UpdateStrategy:            k,
			DeleteStrategy:            k,
			TableConvertor:            k,
			PredicateFunc: func(label labels.Selector, selector fields.Selector) storage.SelectionPredicate {
				return storage.SelectionPredicate{Label: label, Field: selector, GetAttrs: k.attributes}
			},
			TTLFunc: func(runtime.Object, uint64, bool) (uint64, error) { return uint64(k.life.Seconds()), nil },
		}
		if err := store.CompleteWithOptions(&generic.StoreOptions{RESTOptions: options, AttrFunc: k.attributes}); err != nil {
			return fmt.Errorf("store %ss: %w", k.singular, err)
		}
		resources[k.singular+"s"] = resource{Store: store, shortNames: k.shortNames}
	}
	info := server.NewDefaultAPIGroupInfo("", g.Scheme, runtime.NewParameterCodec(g.Scheme), g.codecs)
	info.VersionedResourcesStorageMap["v1"] = resources
	return into.InstallLegacyAPIGroup(server.DefaultLegacyAPIPrefix, &info)
}

type resource struct {
	*registry.Store
	shortNames []string
}

func (r resource) ShortNames() []string { return r.shortNames }

func (k kind) attributes(obj runtime.Object) (labels.Set, fields.Set, error) {
	labelSet, fieldSet, err := storage.DefaultNamespaceScopedAttr(obj)
	if err == nil && k.fields != nil {
		fieldSet = generic.MergeFieldsSets(fieldSet, k.fields(obj))
	}
	return labelSet, fieldSet, err
}

func (k kind) checkSelector(label, value string) (string, string, error) {
	if _, known, err := k.attributes(k.object); err != nil || !known.Has(label) {
		return "", "", fmt.Errorf("%ss cannot be selected by %q", k.singular, label)
	}
	return label, value, nil
}

func (k kind) NamespaceScoped() bool                                          { return !k.global }
func (kind) AllowCreateOnUpdate(context.Context) bool                         { return false }
func (kind) AllowUnconditionalUpdate(context.Context) bool                    { return true }
func (kind) Canonicalize(runtime.Object)                                      {}
func (kind) WarningsOnCreate(context.Context, runtime.Object) []string        { return nil }
func (kind) WarningsOnUpdate(_ context.Context, _, _ runtime.Object) []string { return nil }
func (k kind) PrepareForUpdate(ctx context.Context, obj, _ runtime.Object) {
	k.PrepareForCreate(ctx, obj)
}
func (k kind) Validate(ctx context.Context, obj runtime.Object) field.ErrorList {
	return k.ValidateUpdate(ctx, obj, nil)
}

func (k kind) PrepareForCreate(_ context.Context, obj runtime.Object) {
	if k.prepare != nil {
		k.prepare(obj)
	}
}

func (k kind) ValidateUpdate(_ context.Context, obj, old runtime.Object) field.ErrorList {
	var problems field.ErrorList
	if named, ok := obj.(metav1.Object); ok {
		problems = validation.ValidateObjectMetaAccessor(named, !k.global, k.validName, field.NewPath("metadata"))
	}
	if k.validate != nil {
		problems = append(problems, k.validate(obj, old)...)
	}
	return problems
}
