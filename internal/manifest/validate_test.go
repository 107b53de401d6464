package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

func wantError(t *testing.T, found rules.Findings, want string) {
	t.Helper()
	if want == "" && len(found.Errors) > 0 || want != "" && (len(found.Errors) != 1 || !strings.Contains(found.Errors[0].String(), want)) {
		t.Errorf("errors = %v, want %q", found.Errors, want)
	}
}

// loose returns one of the shop's objects as a client of the API server would send it.
func loose(t *testing.T, text, kind string) *unstructured.Unstructured {
	t.Helper()
	for document := range strings.SplitSeq(text, "---\n") {
		obj := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(document), obj); err != nil {
			t.Fatal(err)
		}
		if obj.GetKind() == kind {
			obj.SetNamespace("default")
			return obj
		}
	}
	t.Fatalf("the manifest has no %s", kind)
	return nil
}

func TestUnsetFieldsGetUpstreamsDefaults(t *testing.T) {
	workers := objectIn[*clusterv1.MachineDeployment](t, shop)
	plane := objectIn[*controlplanev1.KubeadmControlPlane](t, edited(t, "  replicas: 3\n", ""))
	own := map[string]string{clusterv1.ClusterNameLabel: "shop", clusterv1.MachineDeploymentNameLabel: "shop-workers"}
	for name, pair := range map[string][2]any{
		"cluster label":   {workers.Labels[clusterv1.ClusterNameLabel], "shop"},
		"selector":        {workers.Spec.Selector.MatchLabels, own},
		"template labels": {workers.Spec.Template.Labels, own},
		"replicas":        {*workers.Spec.Replicas, int32(1)},
		"version":         {workers.Spec.Template.Spec.Version, "v1.33.4"},
		"strategy":        {string(workers.Spec.Rollout.Strategy.Type), "RollingUpdate"},
		"unavailable":     {workers.Spec.Rollout.Strategy.RollingUpdate.MaxUnavailable.String(), "0"},
		"members":         {*plane.Spec.Replicas, int32(1)},
		"member surge":    {plane.Spec.Rollout.Strategy.RollingUpdate.MaxSurge.String(), "1"},
		"start-up":        {*objectIn[*clusterv1.MachineHealthCheck](t, shop).Spec.Checks.NodeStartupTimeoutSeconds, int32(600)},
		"add-ons":         {objectIn[*addonsv1.ClusterResourceSet](t, shop).Spec.Strategy, "ApplyOnce"},
		"secret":          {string(objectIn[*corev1.Secret](t, shop).Data["key"]), "hunter2"},
	} {
		if !cmp.Equal(pair[0], pair[1]) {
			t.Errorf("%s = %v, want %v", name, pair[0], pair[1])
		}
	}
}

func TestDefaultingAgainChangesNothing(t *testing.T) {
	for _, document := range mustRead(t, shop) {
		again := document.Object.DeepCopyObject().(client.Object)
		manifest.Default(again)
		if diff := cmp.Diff(document.Object, again); diff != "" {
			t.Error(diff)
		}
		wantError(t, manifest.Validate(again, nil), "")
	}
}

func TestAnOlderVersionIsDefaultedAndCheckedInItsOwnShape(t *testing.T) {
	workers := loose(t, shop, "MachineDeployment")
	manifest.Default(workers)
	for path, want := range map[string]any{
		"apiVersion": "cluster.x-k8s.io/v1beta1", "spec.replicas": int64(1), "spec.strategy.type": "RollingUpdate", "spec.template.spec.version": "v1.33.4",
		"spec.template.spec.bootstrap.configRef.apiVersion": "bootstrap.cluster.x-k8s.io/v1beta1", "metadata.annotations": nil, "spec.rollout": nil,
	} {
		if got := jsonform.At(workers.Object, path); got != want {
			t.Errorf("%s = %v, want %v", path, got, want)
		}
	}
	wantError(t, manifest.Validate(workers, nil), "")

	plane := loose(t, edited(t, "apiServer: {}", "networking: {dnsDomain: a.b}"), "KubeadmControlPlane")
	manifest.Default(plane)
	wantError(t, manifest.Validate(plane, nil), "networking.dnsDomain: is not supported")
}

func TestOmittedReplicasNeverResizeAGroup(t *testing.T) {
	autoscaled := map[string]string{clusterv1.AutoscalerMinSizeAnnotation: "3", clusterv1.AutoscalerMaxSizeAnnotation: "9"}
	for name, tc := range map[string]struct {
		annotations map[string]string
		old         *int32
		want        int32
	}{
		"scaled by hand": {nil, new(int32(7)), 7},
		"scaled to zero": {nil, new(int32(0)), 0},
		"new autoscaled": {autoscaled, nil, 3},
		"autoscaled":     {autoscaled, new(int32(5)), 5},
		"above maximum":  {autoscaled, new(int32(12)), 9},
	} {
		workers := objectIn[*clusterv1.MachineDeployment](t, shop)
		var old *clusterv1.MachineDeployment
		if tc.old != nil {
			old = workers.DeepCopy()
			old.Spec.Replicas = tc.old
		}
		workers.Annotations, workers.Spec.Replicas = tc.annotations, nil
		if manifest.DefaultUpdate(workers, old); *workers.Spec.Replicas != tc.want {
			t.Errorf("%s: replicas = %d, want %d", name, *workers.Spec.Replicas, tc.want)
		}
	}

	plane := loose(t, edited(t, "  replicas: 3\n", ""), "KubeadmControlPlane")
	if manifest.DefaultUpdate(plane, loose(t, shop, "KubeadmControlPlane")); jsonform.At(plane.Object, "spec.replicas") != int64(3) {
		t.Errorf("members = %v, want 3", jsonform.At(plane.Object, "spec.replicas"))
	}
}

func TestAControlPlaneMovesOneMinorVersionAtATime(t *testing.T) {
	for _, tc := range []struct{ oldest, from, to, want string }{
		{"v1.33.4", "v1.33.4", "v1.34.3", ""},
		{"v1.33.4", "v1.33.4", "v1.33.1", ""},
		{"v1.33.4", "v1.33.4", "v1.35.0", "upgrade to v1.34 first"},
		{"v1.33.4", "v1.33.4", "v1.32.9", "cannot go back"},
		{"v1.33.4", "v1.34.3", "v1.35.0", "upgrade to v1.34 first"},
		{"v1.33.4", "v1.34.3", "v1.34.5", ""},
		{"v1.33.4", "v1.34.3", "v1.33.4", ""},
		{"v1.34.3", "v1.34.3", "v1.33.4", "cannot go back"},
		{"", "v1.43.3", "v1.34.3", ""},
	} {
		t.Run(fmt.Sprint(tc.oldest, tc.from, tc.to), func(t *testing.T) {
			old := objectIn[*controlplanev1.KubeadmControlPlane](t, shop)
			old.Spec.Version, old.Status.Version = tc.from, tc.oldest
			old.Status.Initialization.ControlPlaneInitialized = new(tc.oldest != "")
			plane := old.DeepCopy()
			plane.Spec.Version = tc.to
			wantError(t, manifest.Validate(plane, old), tc.want)
		})
	}
}

func TestOnlyWhatCannotChangeIsFixed(t *testing.T) {
	old := objectIn[*clusterv1.Cluster](t, shop)
	cluster := old.DeepCopy()
	cluster.Spec.ClusterNetwork.Pods.CIDRBlocks[0] = "10.1.0.0/16"
	wantError(t, manifest.Validate(cluster, old), "")
	old.Status.Initialization.ControlPlaneInitialized = new(true)
	wantError(t, manifest.Validate(cluster, old), "spec.clusterNetwork: cannot be changed")

	cluster = old.DeepCopy()
	cluster.Spec.InfrastructureRef.Name = "other"
	old.Status.Initialization.InfrastructureProvisioned = new(true)
	wantError(t, manifest.Validate(cluster, old), "spec.infrastructureRef: cannot be changed")

	wantError(t, manifest.Validate(
		objectIn[*clusterv1.MachineHealthCheck](t, edited(t, "shop # watched", "shed")), objectIn[*clusterv1.MachineHealthCheck](t, shop),
	), "spec.clusterName: cannot be changed")
	wantError(t, manifest.Validate(
		objectIn[*bootstrapv1.KubeadmConfigTemplate](t, edited(t, "Welcome", "Hello")), objectIn[*bootstrapv1.KubeadmConfigTemplate](t, shop),
	), "")

	sealed := edited(t, "stringData:", "immutable: true\nstringData:")
	wantError(t, manifest.Validate(
		objectIn[*corev1.Secret](t, strings.Replace(sealed, "hunter2", "hunter3", 1)), objectIn[*corev1.Secret](t, sealed),
	), "data: cannot be changed")
}

func TestAStoredMistakeBlocksNeitherOtherEditsNorDeletion(t *testing.T) {
	old := objectIn[*controlplanev1.KubeadmControlPlane](t, shop)
	old.Spec.Replicas, old.Spec.KubeadmConfigSpec.Format = new(int32(2)), bootstrapv1.Ignition

	plane := old.DeepCopy()
	plane.Finalizers, plane.Labels, plane.Spec.Version = []string{"example.com/a"}, map[string]string{"a": "b"}, "v1.34.4"
	wantError(t, manifest.Validate(plane, old), "")

	plane.Spec.Replicas = new(int32(4))
	wantError(t, manifest.Validate(plane, old), "4 is even")

	plane.DeletionTimestamp = new(metav1.Now())
	wantError(t, manifest.Validate(plane, old), "")
}

func TestExpressionsInTheSchemaAreEnforced(t *testing.T) {
	problems := check(t, `
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata: {name: a}
spec:
  joinConfiguration:
    nodeRegistration:
      kubeletExtraArgs: [{name: v, value: "1"}, {name: v, value: "2"}]`)
	if len(problems) != 1 || problems[0].Line != 8 || !strings.Contains(problems[0].Message, "unique") {
		t.Errorf("got:\n%s", problems)
	}
}
