package addons_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/controller/addons"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/sandbox/nodesim/nodesimtest"
)

type world struct {
	*guardtest.Driver
	t    *testing.T
	lab  *nodesimtest.Lab
	shop *clusterv1.Cluster
}

func run(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w, scheme := &world{t: t, lab: nodesimtest.New(t)}, runtime.NewScheme()
		w.lab.Check(errors.Join(corev1.AddToScheme(scheme), clusterv1.AddToScheme(scheme), addonsv1.AddToScheme(scheme)))
		w.Driver = guardtest.Start(t, guardtest.Options{Scheme: scheme, Controllers: func(env guard.Env) []guard.Controller {
			return addons.New(env, w.lab.Clusters)
		}})
		w.shop = w.addCluster("shop")
		test(t, w)
	})
}

func (w *world) addCluster(name string) *clusterv1.Cluster {
	cluster := w.lab.Start(name).Object
	cluster.Labels = map[string]string{"addons": "yes"}
	w.Create(cluster)
	return cluster
}

func (w *world) addSet(name, strategy, manifests string) (*addonsv1.ClusterResourceSet, *corev1.ConfigMap) {
	named := metav1.ObjectMeta{Namespace: "default", Name: name}
	source := &corev1.ConfigMap{ObjectMeta: named, Data: map[string]string{"manifests": manifests}}
	set := &addonsv1.ClusterResourceSet{ObjectMeta: named, Spec: addonsv1.ClusterResourceSetSpec{
		ClusterSelector: metav1.LabelSelector{MatchLabels: map[string]string{"addons": "yes"}},
		Resources:       []addonsv1.ResourceRef{{Kind: "ConfigMap", Name: name}}, Strategy: strategy,
	}}
	w.Create(set, source)
	return set, source
}

// settings needs its namespace, which comes second.
func settings(colour string) string {
	return fmt.Sprintf(`# comment
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: tools}, data: {colour: %s}}
---
{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Namespace, metadata: {name: tools}}]}
`, colour)
}

func (w *world) wantColour(cluster, want string) {
	w.t.Helper()
	found, _ := w.lab.Nodes.API(cluster).CoreV1().ConfigMaps("tools").Get(w.t.Context(), "settings", metav1.GetOptions{})
	if got := found.Data["colour"]; got != want {
		w.t.Errorf("colour in %s = %q, want %q", cluster, got, want)
	}
}

func (w *world) wantPending(cluster *clusterv1.Cluster, want string) {
	w.t.Helper()
	if got, err := addons.Pending(w.t.Context(), w.Client, cluster); got != want || err != nil {
		w.t.Errorf("pending for %s = %q, %v; want %q", cluster.Name, got, err, want)
	}
}

func TestOnlyReconcileFollowsEdits(t *testing.T) {
	for strategy, want := range map[string]string{"ApplyOnce": "red", "Reconcile": "blue"} {
		run(t, func(t *testing.T, w *world) {
			set, source := w.addSet("tools", strategy, settings("red"))
			w.wantPending(w.shop, "ClusterResourceSet/tools")
			w.Settle()
			w.wantColour("shop", "red")
			w.Edit(source, func() { source.Data["manifests"] = settings("blue") })
			w.Settle()
			w.wantColour("shop", want)
			w.wantPending(w.shop, "")

			writes := w.Writes()
			w.Crash()
			w.Settle()
			if w.Refresh(set); w.Writes() != writes || !guard.IsTrue(set, "ResourcesApplied") {
				t.Errorf("%d writes at rest, conditions = %v", w.Writes()-writes, set.Status.Conditions)
			}
		})
	}
}

func TestEmptyConfigMapCountsAsApplied(t *testing.T) {
	run(t, func(_ *testing.T, w *world) {
		_, source := w.addSet("cni", "ApplyOnce", "")
		w.Edit(source, func() { source.Data = nil })
		w.Settle()
		w.wantPending(w.shop, "")
	})
}

func TestBadResourceTroublesItsSetAlone(t *testing.T) {
	for manifests, want := range map[string]string{
		"password: [hunter2": "document 1 is not YAML",
		"password: hunter2":  "document 1 is not a Kubernetes object",
		"apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: one}": "does not serve this kind",
	} {
		run(t, func(t *testing.T, w *world) {
			bad, source := w.addSet("bad", "ApplyOnce", manifests)
			good, _ := w.addSet("good", "ApplyOnce", settings("red"))
			w.Settle()
			w.wantColour("shop", "red")
			w.Refresh(bad)
			w.Refresh(good)
			if trouble := guard.Trouble(bad); trouble == nil || !strings.Contains(trouble.Message, want) || strings.Contains(trouble.Message, "hunter2") {
				t.Errorf("trouble = %v, want %q", trouble, want)
			}
			if guard.Trouble(good) != nil {
				t.Errorf("the good set has trouble: %v", guard.Trouble(good))
			}
			w.Edit(source, func() { source.Data = nil })
			w.Settle()
			if w.Refresh(bad); guard.Trouble(bad) != nil {
				t.Errorf("trouble after the fix: %v", guard.Trouble(bad))
			}
		})
	}
}

func TestCustomResourceFollowsItsDefinition(t *testing.T) {
	run(t, func(_ *testing.T, w *world) {
		w.addSet("widgets", "ApplyOnce", `apiVersion: example.com/v1
kind: Widget
metadata: {name: one}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec: {group: example.com, names: {kind: Widget, plural: widgets}, scope: Cluster, versions: [{name: v1}]}`)
		w.Settle()
		w.wantPending(w.shop, "")
	})
}

func TestOrdinarySecretIsNeverCopiedOut(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		set, source := w.addSet("tools", "ApplyOnce", "")
		w.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: source.Name}, Data: map[string][]byte{"all": []byte(settings("red"))}})
		w.Edit(set, func() { set.Spec.Resources[0].Kind = "Secret" })
		w.Settle()
		w.wantColour("shop", "")
		if _, err := addons.Pending(t.Context(), w.Client, w.shop); !fault.IsPermanent(err) {
			t.Errorf("error = %v", err)
		}
	})
}

func TestSilentClusterKeepsNoOtherWaiting(t *testing.T) {
	run(t, func(_ *testing.T, w *world) {
		dark := w.addCluster("dark")
		w.lab.Nodes.DropTraffic("dark", true)
		w.addSet("tools", "ApplyOnce", settings("red"))
		w.Advance(0)
		w.wantPending(w.shop, "")
		w.wantPending(dark, "ClusterResourceSet/tools")
		w.lab.Nodes.DropTraffic("dark", false)
		w.Settle()
		w.wantColour("dark", "red")
	})
}

func TestBindingsGoWithTheirClusterOrLastSet(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		other := w.addCluster("other")
		set, _ := w.addSet("tools", "ApplyOnce", settings("red"))
		w.Settle()
		w.Remove(other)
		w.Settle()
		if left := guardtest.All(w.Driver, &addonsv1.ClusterResourceSetBinding{}); len(left) != 1 || left[0].Name != "shop" {
			t.Errorf("bindings = %v", left)
		}
		w.Remove(set)
		w.Settle()
		if left := guardtest.All(w.Driver, &addonsv1.ClusterResourceSetBinding{}); len(left) != 0 || w.Refresh(set) {
			t.Errorf("bindings = %v, set exists = %v", left, w.Refresh(set))
		}
		w.wantColour("shop", "red")
	})
}
