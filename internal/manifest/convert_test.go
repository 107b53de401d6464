package manifest_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
)

func mustConvert(t *testing.T, obj map[string]any, apiVersion string) map[string]any {
	t.Helper()
	converted, err := manifest.Convert(obj, apiVersion)
	if err != nil {
		t.Fatalf("convert %v: %v", obj, err)
	}
	return converted
}

func TestStoredObjectsSurviveBeingServedAsV1beta1(t *testing.T) {
	for _, document := range mustRead(t, shop) {
		kind := document.Applied.GroupVersionKind()
		if schemasOf(kind)["v1beta1"] == nil {
			continue
		}
		stored, err := jsonform.Encode(document.Object)
		if err != nil {
			t.Fatal(err)
		}
		delete(stored, "status")
		served := mustConvert(t, stored, kind.Group+"/v1beta1")
		if diff := cmp.Diff(stored, mustConvert(t, served, kind.GroupVersion().String())); diff != "" || served["apiVersion"] != kind.Group+"/v1beta1" {
			t.Errorf("%s, served as %v:\n%s", kind.Kind, served["apiVersion"], diff)
		}
	}
}

func TestStatusIsServedAsV1beta1(t *testing.T) {
	cluster := documentOf[*clusterv1.Cluster](t, shop).Applied.Object
	cluster["status"] = map[string]any{"phase": "Provisioned", "initialization": map[string]any{"infrastructureProvisioned": true}}
	served := mustConvert(t, cluster, "cluster.x-k8s.io/v1beta1")
	if jsonform.At(served, "status.infrastructureReady") != true || jsonform.At(served, "spec.infrastructureRef.apiVersion") != "infrastructure.cluster.x-k8s.io/v1beta2" {
		t.Errorf("served %v", served)
	}
	if diff := cmp.Diff(cluster, mustConvert(t, served, "cluster.x-k8s.io/v1beta2")); diff != "" {
		t.Error(diff)
	}
}

func TestNoV1beta1FieldIsDroppedInSilence(t *testing.T) {
	// These say what an object is or where it was seen, and set nothing.
	descriptive := []string{"apiVersion", "kind", "fieldPath", "resourceVersion", "uid"}
	for _, kind := range manifest.Kinds() {
		root := schemasOf(kind)["v1beta1"]
		if root == nil || strings.HasPrefix(kind.Group, "infrastructure") {
			continue
		}
		older := kind.GroupKind().WithVersion("v1beta1")
		for path, node := range leaves(root) {
			name := path[strings.LastIndex(path, ".")+1:]
			if slices.Contains(descriptive, name) || strings.Contains(path, "machinePools") || strings.Contains(path, "emediationTemplate") {
				continue
			}
			value := samples(path, node)[0]
			obj := objectWith(older, path, value)
			converted, err := manifest.Convert(obj, kind.GroupVersion().String())
			if err != nil || holds(converted["spec"], value) || holds(converted["spec"], int64(7*60)) {
				continue
			}
			if _, problems := read(asJSON(t, obj)); !strings.Contains(problems.String(), name+": has no effect") {
				t.Errorf("%s loses %s", kind.Kind, path)
			}
		}
	}
}

func holds(form, value any) bool {
	if entries, ok := value.(map[string]any); ok && entries["a"] != nil {
		value = entries["a"]
	}
	if reflect.DeepEqual(form, value) {
		return true
	}
	items, _ := form.([]any)
	for _, inner := range jsonform.Map(form, "") {
		items = append(items, inner)
	}
	return slices.ContainsFunc(items, func(item any) bool { return holds(item, value) })
}

func TestAlphaVersionsAreUpgradedWithANotice(t *testing.T) {
	const v1alpha3 = `apiVersion: controlplane.cluster.x-k8s.io/v1alpha3
kind: KubeadmControlPlane
metadata: {name: shop-control}
spec:
  replicas: 3
  version: v1.34.3
  nodeDrainTimeout: 5m
  infrastructureTemplate: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha3, kind: AWSMachineTemplate, name: shop-small}
  kubeadmConfigSpec:
    clusterConfiguration:
      dns: {type: CoreDNS}
      controllerManager: {extraArgs: {v: "2", cloud-provider: external}}
`
	want := objectIn[*controlplanev1.KubeadmControlPlane](t, shop)
	for _, text := range []string{v1alpha3, edited(t, "v1beta1\nkind: KubeadmControlPlane", "v1alpha4\nkind: KubeadmControlPlane")} {
		if diff := cmp.Diff(want, objectIn[*controlplanev1.KubeadmControlPlane](t, text)); diff != "" {
			t.Error(diff)
		}
		if _, problems := read(text); len(problems) != 1 || problems[0].Severity != manifest.Notice {
			t.Errorf("got:\n%swant one notice", problems)
		}
	}

	_, problems := read(strings.NewReplacer("CoreDNS", "kube-dns", "5m", "five").Replace(v1alpha3))
	if errs := problems.Errors(); len(errs) != 2 || errs[0].Line != 7 || errs[0].Field != "spec.nodeDrainTimeout" || errs[1].Line != 11 {
		t.Errorf("got:\n%s", problems)
	}
	if _, err := manifest.Convert(loose(t, shop, "Cluster").Object, "cluster.x-k8s.io/v1alpha3"); err == nil {
		t.Error("v1alpha3 is served")
	}
}
