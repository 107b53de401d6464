package topology_test

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/topology"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/template"
)

var catalog = contract.Catalog{Scheme: manifest.Scheme(), Providers: []contract.Kinds{{
	Cluster: awsv1.GroupVersion.WithKind("AWSCluster"), Machine: awsv1.GroupVersion.WithKind("AWSMachine"),
}}}

// example is examples/class, for a test to change before it expands or stores it.
type example struct {
	t        testing.TB
	objects  []client.Object
	class    *clusterv1.ClusterClass
	cluster  *clusterv1.Cluster
	renderer *template.Renderer
}

func load(t testing.TB) *example {
	var sources []manifest.Source
	for _, name := range []string{"class.yaml", "cluster.yaml"} {
		data, err := os.ReadFile("../../../examples/class/" + name)
		if err != nil {
			t.Fatal(err)
		}
		sources = append(sources, manifest.Source{Name: name, Data: data})
	}
	documents, problems := manifest.Read(sources, "")
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	x := &example{t: t, objects: manifest.Objects(documents), renderer: template.NewRenderer()}
	x.class, x.cluster = first[*clusterv1.ClusterClass](t, x.objects, ""), first[*clusterv1.Cluster](t, x.objects, "")
	t.Cleanup(x.renderer.Close)
	return x
}

// first returns the first object of a type whose name starts with a prefix.
func first[T client.Object](t testing.TB, objects []client.Object, prefix string) T {
	t.Helper()
	for _, obj := range objects {
		if typed, ok := obj.(T); ok && strings.HasPrefix(obj.GetName(), prefix) {
			return typed
		}
	}
	var none T
	t.Fatalf("there is no %T named %s…", none, prefix)
	return none
}

// set merges YAML into a value.
func (x *example) set(into any, text string) {
	x.t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
		x.t.Fatal(err)
	}
}

const (
	controlPlaneV1Beta1 = `{apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlaneTemplate, matchResources: {controlPlane: true}}`
	controlPlaneV1Beta2 = `{apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, matchResources: {controlPlane: true}}`
	infrastructure      = `{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, matchResources: {infrastructureCluster: true}}`
	workerMachines      = `{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, matchResources: {machineDeploymentClass: {names: ["work*"]}}}`
)

func (x *example) addPatch(name, selector string, operations ...string) {
	x.t.Helper()
	patch := clusterv1.ClusterClassPatch{Name: name}
	x.set(&patch, "definitions: [{selector: "+selector+", jsonPatches: ["+strings.Join(operations, ", ")+"]}]")
	x.class.Spec.Patches = append(x.class.Spec.Patches, patch)
}

func (x *example) expandIn(store client.Reader) topology.Expansion {
	x.t.Helper()
	expansion, err := topology.Expand(x.t.Context(), store, catalog, x.renderer, x.cluster)
	if err != nil {
		x.t.Fatal(err)
	}
	return expansion
}

func (x *example) expand() []client.Object {
	x.t.Helper()
	expansion := x.expandIn(manifest.NewSet(x.objects...))
	if err := expansion.Findings.Err(); err != nil {
		x.t.Fatal(err)
	}
	return expansion.Objects
}

// rig runs only this package's controllers, on the stored example.
type rig struct {
	*example
	*guardtest.Driver
}

func run(t *testing.T, test func(*testing.T, rig)) {
	synctest.Test(t, func(t *testing.T) {
		x := load(t)
		d := guardtest.Start(t, guardtest.Options{
			Scheme:      manifest.Scheme(),
			Controllers: func(env guard.Env) []guard.Controller { return topology.New(env, catalog, x.renderer) },
			Admit: func(obj, old client.Object) error {
				manifest.DefaultUpdate(obj, old)
				return manifest.Validate(obj, old).Err()
			},
		})
		d.Create(x.objects...)
		test(t, rig{x, d})
	})
}

// made returns the first stored object of a type, made for the cluster, whose name starts with a prefix.
func made[T client.Object](r rig, kind T, prefix string) T {
	r.t.Helper()
	var objects []client.Object
	for _, obj := range guardtest.All(r.Driver, kind, guard.Members("default", "shop")) {
		objects = append(objects, obj)
	}
	return first[T](r.t, objects, prefix)
}

// settle also checks that the cluster has nothing left to do.
func (r rig) settle() {
	r.t.Helper()
	r.Settle()
	r.Refresh(r.cluster)
	if trouble := guard.Trouble(r.cluster); trouble != nil {
		r.t.Fatal(trouble.Message)
	}
	for _, edit := range r.expandIn(r.Client).Edits {
		r.t.Errorf("an edit is left: %+v", edit)
	}
}
