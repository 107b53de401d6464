// Package manifest reads manifests, and upgrades, defaults and checks the objects in them.
// The command line, admission and the controllers all use it, so they agree on what is valid.
package manifest

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/bulkhead/bulkhead/internal/manifest/awsrules"
	"github.com/bulkhead/bulkhead/internal/manifest/capiversions"
	"github.com/bulkhead/bulkhead/internal/manifest/classrules"
	"github.com/bulkhead/bulkhead/internal/manifest/corerules"
	"github.com/bulkhead/bulkhead/internal/manifest/crdschema"
	"github.com/bulkhead/bulkhead/internal/manifest/helmrules"
	"github.com/bulkhead/bulkhead/internal/manifest/inventoryrules"
	"github.com/bulkhead/bulkhead/internal/manifest/kopsrules"
	"github.com/bulkhead/bulkhead/internal/manifest/kubeadmrules"
	"github.com/bulkhead/bulkhead/internal/manifest/openstackrules"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
	"github.com/bulkhead/bulkhead/internal/manifest/support"
)

// Scheme returns the types of every kind, with each group's stored version first. It is shared: do not add to it.
func Scheme() *runtime.Scheme { return known().scheme }

// CRDs returns the definition of every kind that Bulkhead serves. The caller may change them.
func CRDs() []*apiextensionsv1.CustomResourceDefinition { return crdschema.Definitions() }

// Kinds returns every kind that a manifest may hold, in its stored version.
func Kinds() []schema.GroupVersionKind {
	var all []schema.GroupVersionKind
	for _, k := range known().kinds {
		all = append(all, k.stored)
	}
	return all
}

// Fields returns the table of a kind's supported fields.
func Fields(name schema.GroupKind) []rules.Field {
	if k := known().byName[name]; k != nil {
		return slices.Clone(k.fields)
	}
	return nil
}

type registry struct {
	scheme *runtime.Scheme
	kinds  []*kind
	byName map[schema.GroupKind]*kind
	byType map[reflect.Type]*kind
}

// kind joins what each package of rules says about one kind.
type kind struct {
	stored   schema.GroupVersionKind
	goType   reflect.Type
	parts    []rules.Kind
	fields   []rules.Field
	table    *support.Table
	versions map[string]rules.Version
	// definition is lazy, because parsing all of them would take longer than most commands do.
	definition func() definition
}

type definition struct {
	namespaced bool
	schemas    map[string]*crdschema.Schema
}

var known = sync.OnceValue(func() *registry {
	r := &registry{scheme: runtime.NewScheme(), byName: map[schema.GroupKind]*kind{}, byType: map[reflect.Type]*kind{}}
	parts := slices.Concat(
		corerules.Kinds(r), kubeadmrules.Kinds(r), capiversions.Kinds(), classrules.Kinds(), classrules.Relations(r),
		awsrules.Kinds(), openstackrules.Kinds(), inventoryrules.Kinds(), kopsrules.Kinds(r), helmrules.Kinds(),
	)
	utilruntime.Must(coordinationv1.AddToScheme(r.scheme))
	utilruntime.Must(apiextensionsv1.AddToScheme(r.scheme))
	for _, part := range parts {
		if part.AddToScheme != nil {
			utilruntime.Must(part.AddToScheme(r.scheme))
		}
	}
	for _, part := range parts {
		r.add(part)
	}
	stored := map[string][]schema.GroupVersion{}
	for _, k := range r.kinds {
		k.table = support.NewTable(k.fields)
		if version := k.stored.GroupVersion(); !slices.Contains(stored[version.Group], version) {
			stored[version.Group] = append(stored[version.Group], version)
		}
	}
	for _, versions := range stored {
		utilruntime.Must(r.scheme.SetVersionPriority(versions...))
	}
	return r
})

func (r *registry) add(part rules.Kind) {
	stored, err := apiutil.GVKForObject(part.Object, r.scheme)
	utilruntime.Must(err)
	k := r.byName[stored.GroupKind()]
	if k == nil {
		k = &kind{stored: stored, goType: reflect.TypeOf(part.Object), versions: map[string]rules.Version{}}
		k.definition = sync.OnceValue(k.compile)
		r.kinds = append(r.kinds, k)
		r.byName[stored.GroupKind()], r.byType[k.goType] = k, k
	}
	k.parts = append(k.parts, part)
	k.fields = append(k.fields, part.Fields...)
	maps.Copy(k.versions, part.Versions)
}

// New implements rules.Catalog.
func (r *registry) New(name schema.GroupKind) (client.Object, error) {
	k, err := r.named(name)
	if err != nil {
		return nil, err
	}
	return k.empty(), nil
}

// of returns nil for a kind that has no rules, such as an Event.
func (r *registry) of(obj client.Object) *kind {
	if _, loose := obj.(runtime.Unstructured); loose {
		return r.byName[obj.GetObjectKind().GroupVersionKind().GroupKind()]
	}
	return r.byType[reflect.TypeOf(obj)]
}

func (k *kind) compile() definition {
	crd := crdschema.Definition(k.stored.GroupKind())
	compiled := definition{namespaced: crd.Spec.Scope == apiextensionsv1.NamespaceScoped, schemas: map[string]*crdschema.Schema{}}
	for _, version := range crd.Spec.Versions {
		compiled.schemas[version.Name] = crdschema.Compile(version)
	}
	return compiled
}

func (k *kind) schema() *crdschema.Schema { return k.definition().schemas[k.stored.Version] }

func (k *kind) empty() client.Object { return reflect.New(k.goType.Elem()).Interface().(client.Object) }
