// Package world runs all of Bulkhead's controllers against the sandbox, on a fake clock.
package world

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bulkhead/bulkhead/internal/cli/ui"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/provider/aws/inventory"
	"github.com/bulkhead/bulkhead/internal/sandbox"
)

// World is a store, the controllers and the simulated clouds. The driver gives it Settle,
// Until, Advance, Crash, Edit and Refresh, and the sandbox gives it the clouds and Nodes.
type World struct {
	*guardtest.Driver
	*sandbox.Sandbox
	// Unchecked turns admission off, as on a Kubernetes store whose webhooks are down.
	Unchecked bool

	t      *testing.T
	starts atomic.Int64
}

// Starts counts the processes that have run the controllers.
func (w *World) Starts() int64 { return w.starts.Load() }

// Run runs a test in a new world.
func Run(t *testing.T, test func(*testing.T, *World)) {
	t.Helper()
	log.SetLogger(logr.Discard())
	synctest.Test(t, func(t *testing.T) {
		w := &World{Sandbox: sandbox.New(), t: t}
		w.Driver = guardtest.Start(t, guardtest.Options{
			Scheme: manifest.Scheme(),
			Admit:  w.admit,
			Controllers: func(env guard.Env) []guard.Controller {
				w.starts.Add(1)
				clouds := engine.SimulatedClouds(w.Sandbox)
				return append(clouds.Controllers(env), clouds.Inventory(env, inventory.DefaultPeriod)...)
			},
		})
		test(t, w)
	})
}

// admit does what the embedded store's admission does.
func (w *World) admit(obj, old client.Object) error {
	if _, isCluster := obj.(*clusterv1.Cluster); isCluster && old == nil {
		controllerutil.AddFinalizer(obj, clusterv1.ClusterFinalizer)
	}
	if w.Unchecked || (old != nil && !edited(old, obj)) {
		return nil
	}
	manifest.DefaultUpdate(obj, old)
	var problems field.ErrorList
	for _, finding := range manifest.Validate(obj, old).Errors {
		problems = append(problems, &field.Error{Type: field.ErrorTypeForbidden, Field: finding.Field, Detail: finding.Message})
	}
	if len(problems) > 0 {
		return apierrors.NewInvalid(schema.GroupKind{Kind: inspect.Kind(obj)}, obj.GetName(), problems)
	}
	return nil
}

// edited reports whether more than an object's annotations, finalizers and status differ.
func edited(before, after client.Object) bool {
	changes, err := preview.Diff(before, after)
	for _, change := range changes {
		if !strings.HasPrefix(change.Field, "metadata.annotations") {
			return true
		}
	}
	return err != nil
}

// read takes paths of files and folders, and manifests themselves, which have more than one line.
func (w *World) read(manifests []string) ([]manifest.Document, manifest.Problems) {
	w.t.Helper()
	var sources []manifest.Source
	for i, text := range manifests {
		if strings.Contains(text, "\n") {
			sources = append(sources, manifest.Source{Name: fmt.Sprintf("manifest-%d", i+1), Data: []byte(text)})
			continue
		}
		loaded, err := manifest.Load([]string{text}, nil)
		w.must(err)
		sources = append(sources, loaded...)
	}
	return manifest.Read(sources, "")
}

// Objects reads manifests, which must be valid, and stores nothing.
func (w *World) Objects(manifests ...string) []client.Object {
	w.t.Helper()
	documents, problems := w.read(manifests)
	if problems.HasErrors() {
		w.t.Fatal(problems.Errors())
	}
	return manifest.Objects(documents)
}

func (w *World) edits(manifests []string) (*manifest.Set, []manifest.Document, []preview.Edit, error) {
	w.t.Helper()
	documents, problems := w.read(manifests)
	if problems.HasErrors() {
		return nil, nil, nil, errors.New(problems.Errors().String())
	}
	stored := w.snapshot()
	edits, problems, err := preview.EditsFor(w.t.Context(), w.Client, stored, documents)
	if err == nil && problems.HasErrors() {
		err = errors.New(problems.Errors().String())
	}
	return stored, documents, edits, err
}

func (w *World) snapshot() *manifest.Set {
	w.t.Helper()
	stored, err := preview.Snapshot(w.t.Context(), w.Client, engine.Catalog())
	w.must(err)
	return stored
}

// TryApply checks and stores manifests as `apply` does, but without asking the cloud first and without waiting.
func (w *World) TryApply(manifests ...string) error {
	w.t.Helper()
	_, documents, edits, err := w.edits(manifests)
	if err != nil {
		return err
	}
	return preview.Store(w.t.Context(), w.Client, edits, documents)
}

// Apply is TryApply for manifests that must be accepted.
func (w *World) Apply(manifests ...string) {
	w.t.Helper()
	w.must(w.TryApply(manifests...))
}

// Plan returns what `plan` would show, from a process of its own.
func (w *World) Plan(manifests ...string) *preview.Plan {
	w.t.Helper()
	stored, _, edits, err := w.edits(manifests)
	w.must(err)
	return w.preview(stored, edits)
}

// PlanDelete returns what `delete cluster` would show.
func (w *World) PlanDelete(name string) *preview.Plan {
	w.t.Helper()
	return w.preview(w.snapshot(), []preview.Edit{{Before: w.Inspect(name).Cluster}})
}

func (w *World) preview(stored *manifest.Set, edits []preview.Edit) *preview.Plan {
	w.t.Helper()
	p, err := engine.SimulatedClouds(w.Sandbox).Planner().Preview(w.t.Context(), stored, edits)
	w.must(err)
	return p
}

// Cluster returns an empty Cluster with a name, given as NAME or NAMESPACE/NAME.
func Cluster(name string) *clusterv1.Cluster {
	namespace := metav1.NamespaceDefault
	if before, after, found := strings.Cut(name, "/"); found {
		namespace, name = before, after
	}
	return &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

// Delete asks for a cluster to be deleted.
func (w *World) Delete(name string) {
	w.t.Helper()
	w.Remove(Cluster(name))
}

// Exists reports whether a cluster is still stored.
func (w *World) Exists(name string) bool {
	w.t.Helper()
	return w.Refresh(Cluster(name))
}

// Inspect returns a cluster with its infrastructure, groups and machines.
func (w *World) Inspect(name string) *inspect.Cluster {
	w.t.Helper()
	cluster := Cluster(name)
	if !w.Refresh(cluster) {
		w.t.Fatalf("cluster %s does not exist", name)
	}
	view, err := inspect.Load(w.t.Context(), w.Client, engine.Catalog(), cluster)
	w.must(err)
	return view
}

// Ready reports whether `apply` would be done with a cluster. It suits Until.
func (w *World) Ready(name string) bool {
	w.t.Helper()
	outstanding, err := engine.OfflinePlanner().Outstanding(w.t.Context(), w.Client, w.Inspect(name), preview.GoalReady)
	return outstanding == "" && err == nil
}

// RequireReady fails the test, with the cluster's tree, unless it is ready.
func (w *World) RequireReady(name string) {
	w.t.Helper()
	outstanding, err := engine.OfflinePlanner().Outstanding(w.t.Context(), w.Client, w.Inspect(name), preview.GoalReady)
	if outstanding != "" || err != nil {
		w.t.Fatalf("cluster %s is waiting for %q (error: %v)\n%s", name, outstanding, err, w.Describe(name))
	}
}

// Describe returns a cluster's tree as text.
func (w *World) Describe(name string) string {
	w.t.Helper()
	var text strings.Builder
	view := w.Inspect(name)
	ui.NewScreen(&text).Tree(view.Tree(), view.Cause())
	return text.String()
}

// Corpus returns a file of the corpus with its variables filled in from overrides (NAME=VALUE)
// and the corpus's example.env. It skips the test if BULKHEAD_CORPUS is not set.
func Corpus(t *testing.T, path string, overrides ...string) string {
	t.Helper()
	root := os.Getenv("BULKHEAD_CORPUS")
	if root == "" {
		t.Skip("BULKHEAD_CORPUS is not set")
	}
	template, templateErr := os.ReadFile(filepath.Join(root, path))
	examples, examplesErr := os.ReadFile(filepath.Join(root, "example.env"))
	if err := errors.Join(templateErr, examplesErr); err != nil {
		t.Fatal(err)
	}
	values := map[string]string{}
	for _, setting := range append(strings.Split(string(examples), "\n"), overrides...) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	text, problems := manifest.Fill(manifest.Source{Name: path, Data: template}, func(name string) (string, bool) {
		value, found := values[name]
		return value, found
	})
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	return string(text)
}

func (w *World) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}
