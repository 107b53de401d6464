package manifest_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

func TestObjectsAreCheckedAgainstEachOther(t *testing.T) {
	firstCluster, _, _ := strings.Cut(shop, "  controlPlaneRef:")
	for name, tc := range map[string]struct {
		text string
		want []string
	}{
		"whole":                  {shop, nil},
		"missing template":       {edited(t, "name: shop-join", "name: gone"), []string{`there is no KubeadmConfigTemplate "gone"`}},
		"missing infrastructure": {edited(t, "    name: shop\n", "    name: gone\n"), []string{`there is no AWSCluster "gone"`}},
		"missing cluster":        {edited(t, "shop # watched", "gone"), []string{`there is no Cluster "gone"`}},
		"add-on to come":         {edited(t, "name: network-key", "name: later"), nil},
		"newer patch":            {edited(t, "1.33.4", "1.34.9"), nil},
		"oldest workers allowed": {edited(t, "1.33.4", "1.31.0"), nil},
		"newer workers":          {edited(t, "1.33.4", "1.35.0"), []string{"does not suit MachineDeployment shop-workers", "newer than the control plane"}},
		"ancient workers":        {edited(t, "1.33.4", "1.30.9"), []string{"does not suit MachineDeployment shop-workers", "more than 3 minor versions behind"}},
		"shared infrastructure": {
			shop + "---\n" + strings.Replace(firstCluster, "name: shop", "name: shed", 1),
			[]string{`Cluster shed uses AWSCluster "shop" too`, `Cluster shop uses AWSCluster "shop" too`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			documents := mustRead(t, tc.text)
			problems, err := manifest.RelateAll(t.Context(), manifest.NewSet(manifest.Objects(documents)...), true, documents)
			if problems = problems.Errors(); err != nil || len(problems) != len(tc.want) {
				t.Fatalf("got %v\n%swant %q", err, problems, tc.want)
			}
			for i, want := range tc.want {
				if !strings.Contains(problems[i].Message, want) {
					t.Errorf("got %s, want %q", problems[i], want)
				}
			}
		})
	}
}

func TestASetBehavesLikeAStore(t *testing.T) {
	config := func(namespace, name, team string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"team": team}}}
	}
	first := config("a", "z", "red")
	set := manifest.NewSet(first, config("a", "y", "blue"), config("b", "x", "red"), config("a", "gone", "red"))
	set.Put(config("a", "y", "red"))
	set.Remove(config("a", "gone", ""))
	first.Labels["team"] = "changed after Put"

	var typed corev1.ConfigMapList
	if err := set.List(t.Context(), &typed, client.InNamespace("a"), client.MatchingLabels{"team": "red"}); err != nil ||
		len(typed.Items) != 2 || typed.Items[0].Name != "y" || typed.Items[1].Name != "z" {
		t.Fatalf("listed %v, %v", typed.Items, err)
	}
	typed.Items[0].Labels["team"] = "changed after List"

	untyped := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMapList"}}
	if err := set.List(t.Context(), untyped, client.MatchingFields{"metadata.name": "y"}); err != nil ||
		len(untyped.Items) != 1 || untyped.Items[0].GetLabels()["team"] != "red" {
		t.Errorf("listed %v, %v", untyped.Items, err)
	}
	if err := set.Get(t.Context(), client.ObjectKey{Namespace: "a", Name: "y"}, &corev1.Secret{}); !apierrors.IsNotFound(err) {
		t.Errorf("reading another kind gave %v", err)
	}
}
