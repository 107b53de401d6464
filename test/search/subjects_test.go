package search

import (
	"fmt"
	"strings"
	"testing"
	"text/template"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
	"github.com/bulkhead/bulkhead/test/world"
)

// subject is something that Bulkhead manages.
type subject struct {
	name  string
	cloud func(*testing.T, *world.World) cloud
	// manifest gives it as created, changed or upgraded: steps 0, 1 and 2.
	manifest func(t *testing.T, name string, step int) string
	// object is what a user deletes.
	object func(name string) client.Object
	// waitsFor is empty once all is as the manifest says.
	waitsFor func(w *world.World, name string) string
	saysWhy  func(w *world.World, name string) bool
	// writesAtRest is for what renews a time stamp or a token in the store.
	writesAtRest bool
}

var subjects = []subject{
	clusterSubject("aws", "AWS", newAWS, false),
	clusterSubject("pool", "AWS", newAWS, true),
	clusterSubject("openstack", "OpenStack", newOpenStack, false),
	{
		name: "inventory", cloud: newEKS, object: func(name string) client.Object { return adapterConfig(name) }, writesAtRest: true,
		manifest: func(_ *testing.T, name string, step int) string {
			return fmt.Sprintf("apiVersion: %s\nkind: AWSAdapterConfig\nmetadata: {name: %s}\nspec: {name: %[2]s-%d, region: %s}\n", inventoryv1.GroupVersion, name, step, region)
		},
		waitsFor: func(w *world.World, name string) string {
			config := adapterConfig(name)
			w.Refresh(config)
			complete := meta.FindStatusCondition(config.Status.Conditions, inventoryv1.CompleteCondition)
			if complete == nil || complete.Status != metav1.ConditionTrue || complete.ObservedGeneration != config.Generation {
				return fmt.Sprint("its inventory is not complete: ", complete)
			}
			return ""
		},
	},
}

func adapterConfig(name string) *inventoryv1.AWSAdapterConfig {
	return &inventoryv1.AWSAdapterConfig{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
}

func clusterSubject(name, cloudName string, newCloud func(*testing.T, *world.World) cloud, pool bool) subject {
	return subject{
		name: name, cloud: newCloud, writesAtRest: pool,
		object: func(name string) client.Object { return world.Cluster(name) },
		manifest: func(t *testing.T, name string, step int) string {
			templates, err := template.ParseFiles("testdata/"+strings.ToLower(cloudName)+".yaml", "testdata/kubeadm.yaml")
			must(t, err)
			var text strings.Builder
			must(t, templates.Execute(&text, map[string]any{"Name": name, "Step": step, "Cloud": cloudName, "Pool": pool, "CloudsYAML": cloudsYAML}))
			return text.String()
		},
		waitsFor: func(w *world.World, name string) string {
			if w.Ready(name) {
				return ""
			}
			return "the cluster is not ready:\n" + w.Describe(name)
		},
		saysWhy: func(w *world.World, name string) bool { return w.Inspect(name).Cause() != nil },
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
