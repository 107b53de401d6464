package search

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"pgregory.net/rapid"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/test/world"
)

type property = apiextensionsv1.JSONSchemaProps

// TestGeneratedObjects stores objects that only fit their schema, with admission off. Where the subject has
// an object of the kind, the generated one takes its place and some of its fields, so that controllers get far with it.
func TestGeneratedObjects(t *testing.T) {
	crds := manifest.CRDs()
	for i, subject := range subjects {
		if subject.name == "inventory" {
			continue
		}
		runs := 4
		if soaking() {
			runs = 100
		}
		for run := range runs {
			t.Run(fmt.Sprint(subject.name, "/", run), func(t *testing.T) {
				seeded(t, func(t *testing.T, w *world.World) {
					s := newStory(t, w, subject, strike{})
					objects := w.Objects(subject.manifest(t, subjectName, 0))
					objects = rapid.Custom(func(r *rapid.T) []client.Object { return vary(r, crds, objects) }).Example(seed(t)*100_000 + i*1000 + run)
					defer func() {
						if t.Failed() {
							text, _ := json.Marshal(objects)
							t.Logf("objects: %s", text)
						}
					}()
					s.storeUnchecked(objects)
					s.end()
				})
			})
		}
	}
}

func (s *story) storeUnchecked(objects []client.Object) {
	s.Unchecked = true
	var edits []preview.Edit
	for _, obj := range objects {
		manifest.Validate(obj, nil) // It may refuse, but not panic.
		edits = append(edits, preview.Edit{After: obj})
	}
	stored, err := preview.Snapshot(s.t.Context(), s.Client, engine.Catalog())
	must(s.t, err)
	for _, obj := range objects {
		must(s.t, client.IgnoreAlreadyExists(s.Client.Create(s.t.Context(), obj.DeepCopyObject().(client.Object))))
	}
	s.Advance(10 * time.Minute)
	p, err := engine.SimulatedClouds(s.Sandbox).Planner().Preview(s.t.Context(), stored, edits)
	must(s.t, err)
	for _, cluster := range p.Clusters {
		for _, problem := range cluster.Problems {
			if strings.Contains(problem.Message, "internal error") {
				s.t.Errorf("the plan recovered a panic: %s", problem.Message)
			}
		}
	}
	s.Describe(subjectName)
	for _, obj := range objects {
		// By design, an inventory stamps each poll, and a chart with an empty selector is for the bystander too.
		if kind := inspect.Kind(obj); kind == "AWSAdapterConfig" || kind == "HelmChartProxy" {
			s.Remove(obj)
		}
	}
	// A pause holds deletes too, by design.
	cluster := world.Cluster(subjectName)
	s.Edit(cluster, func() { cluster.Spec.Paused = nil })
}

// vary generates one of the objects anew, and adds one of some other kind.
func vary(r *rapid.T, crds []*apiextensionsv1.CustomResourceDefinition, objects []client.Object) []client.Object {
	objects = slices.Clone(objects)
	kindOf := func(crd *apiextensionsv1.CustomResourceDefinition) schema.GroupKind {
		return schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	}
	i := rapid.IntRange(0, len(objects)-1).Draw(r, "object")
	for _, crd := range crds {
		if kindOf(crd) == objects[i].GetObjectKind().GroupVersionKind().GroupKind() {
			objects[i] = generate(r, crd, objects[i])
		}
	}
	crd := rapid.SampledFrom(crds).Draw(r, "kind")
	extra, err := engine.Catalog().New(kindOf(crd))
	if err != nil {
		r.Fatal(err)
	}
	extra.SetName("extra")
	if crd.Spec.Scope == apiextensionsv1.NamespaceScoped {
		extra.SetNamespace("default")
	}
	if inspect.Kind(extra) != clusterv1.ClusterKind {
		objects = append(objects, generate(r, crd, extra))
	}
	return objects
}

func generate(r *rapid.T, crd *apiextensionsv1.CustomResourceDefinition, base client.Object) client.Object {
	stored := crd.Spec.Versions[slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Storage })]
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(base)
	if err != nil {
		r.Fatal(err)
	}
	fields["spec"] = draw(r, stored.Schema.OpenAPIV3Schema.Properties["spec"], fields["spec"])
	text, _ := json.Marshal(fields)
	obj, err := engine.Catalog().New(base.GetObjectKind().GroupVersionKind().GroupKind())
	if err != nil || json.Unmarshal(text, obj) != nil {
		r.Skip("the value fits the schema, but not the Go type")
	}
	return obj
}

var words = []string{subjectName, "extra", "x", "10.0.0.0/24", "10.6.0.9", "v1.33.4", "us-east-1a", "tcp", "50%", "{{ .x", "a b\n'\"$(c)"}

// draw makes a value that fits a schema. It mostly keeps what base has, and leaves out most of the rest.
func draw(r *rapid.T, p property, base any) any {
	oneIn := func(n int) bool { return rapid.Uint64().Draw(r, "")*2654435761>>7%uint64(n) == uint64(n-1) }
	switch {
	case p.Type == "object" && len(p.Properties) > 0:
		kept, _ := base.(map[string]any)
		fields := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(p.Properties)) {
			if value, had := kept[name]; slices.Contains(p.Required, name) || (had && !oneIn(10)) || (!had && oneIn(6)) {
				fields[name] = draw(r, p.Properties[name], value)
			}
		}
		return fields
	case base != nil && base != "" && !oneIn(10):
		return base
	case len(p.Enum) > 0:
		return json.RawMessage(rapid.SampledFrom(p.Enum).Draw(r, "").Raw)
	case p.Type == "array":
		items := make([]any, rapid.SampledFrom([]int{0, 1, 2, 7}).Draw(r, "length"))
		for i := range items {
			items[i] = draw(r, *p.Items.Schema, nil)
		}
		return items
	case p.Type == "object" && p.AdditionalProperties != nil && p.AdditionalProperties.Schema != nil:
		return map[string]any{"key": draw(r, *p.AdditionalProperties.Schema, nil)}
	case p.Type == "boolean":
		return rapid.Bool().Draw(r, "")
	case p.Type == "integer" || p.XIntOrString:
		return max(int(ptr.Deref(p.Minimum, -1)), min(int(ptr.Deref(p.Maximum, 3)), rapid.IntRange(-1, 3).Draw(r, "")))
	case p.Format == "date-time":
		return "2000-01-01T00:05:00Z"
	case p.Type == "string" && p.Pattern != "":
		return rapid.StringMatching(p.Pattern).Draw(r, "")
	case p.Type == "string":
		return rapid.SampledFrom(words).Draw(r, "")
	}
	return map[string]any{}
}
