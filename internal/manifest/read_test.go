package manifest_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

var everything = manifest.WriteOptions{ShowSecrets: true}

func TestEverySpellingOfAFileReadsTheSame(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(shop, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	var objects []string
	for document := range strings.SplitSeq(shop, "---\n") {
		object, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, strings.ReplaceAll(string(object), "/", `\/`))
	}
	list, err := json.MarshalIndent(json.RawMessage(`{"apiVersion":"v1","kind":"List","items":[`+strings.Join(objects, ",")+"]}"), "\t", "\t")
	if err != nil {
		t.Fatal(err)
	}

	want := render(t, mustRead(t, shop), everything)
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(shop, "\n", "\r\n"),
		"BOM":             "\ufeff" + shop,
		"joined by cat":   strings.ReplaceAll(shop, "---\n", "---\n\ufeff"),
		"UTF-16 LE":       utf16(unicode.LittleEndian),
		"UTF-16 BE":       utf16(unicode.BigEndian),
		"empty documents": "---\n" + strings.ReplaceAll(shop, "---\n", "--- # next\n# nothing\n---\nnull\n---\n") + "---",
		"directives":      "%YAML 1.2\n---\n" + strings.ReplaceAll(shop, "---\n", "...\n%YAML 1.2\n---\n") + "...\n",
		"anchors":         edited(t, "  name: shop\n", "  name: &name shop\n", "    name: shop\n", "    name: *name\n"),
		"merge keys":      edited(t, "  replicas: 3\n", "  <<: [{replicas: 3, version: v1.30.0}, {replicas: 5}]\n"),
		"JSON stream":     strings.Join(objects, "\n"),
		"JSON documents":  strings.Join(objects, "\n---\n"),
		"JSON list":       "\t" + string(list),
		"exported": edited(t, "  name: shop\nspec:", `  name: shop
  uid: 5f1c
  resourceVersion: "9"
  creationTimestamp: 2030-01-01T00:00:00Z
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
status: {phase: Provisioned}
spec:`),
		"rendered":         want,
		"rendered as JSON": render(t, mustRead(t, shop), manifest.WriteOptions{JSON: true, ShowSecrets: true}),
	} {
		t.Run(name, func(t *testing.T) {
			if problems := check(t, text); len(problems) > 0 {
				t.Fatal(problems)
			}
			if diff := cmp.Diff(want, render(t, mustRead(t, text), everything)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAppliedHoldsOnlyWhatWasWritten(t *testing.T) {
	for _, tc := range []struct {
		got  manifest.Document
		want string
	}{
		{documentOf[*clusterv1.MachineDeployment](t, shop), `
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: shop-workers, namespace: default}
spec:
  clusterName: shop
  rollout: {strategy: {rollingUpdate: {maxSurge: 25%}}}
  template:
    spec:
      clusterName: shop
      version: 1.33.4
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: shop-join}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: shop-small}`},
		{documentOf[*controlplanev1.KubeadmControlPlane](t, shop), `
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: shop-control, namespace: default}
spec:
  replicas: 3
  version: v1.34.3
  machineTemplate:
    spec:
      deletion: {nodeDrainTimeoutSeconds: 300}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: shop-small}
  kubeadmConfigSpec:
    clusterConfiguration:
      controllerManager: {extraArgs: [{name: cloud-provider, value: external}, {name: v, value: "2"}]}`},
		{documentOf[*corev1.Secret](t, shop), `
apiVersion: v1
kind: Secret
metadata: {name: network-key, namespace: default}
type: addons.cluster.x-k8s.io/resource-set
data: {key: aHVudGVyMg==}`},
	} {
		got, err := tc.got.Applied.MarshalJSON()
		want, wantErr := yaml.YAMLToJSON([]byte(tc.want))
		if err != nil || wantErr != nil || strings.TrimSpace(string(got)) != string(want) {
			t.Errorf("got  %swant %s (%v, %v)", got, want, err, wantErr)
		}
	}
}

func TestAnExplicitUnpauseIsApplied(t *testing.T) {
	document := documentOf[*clusterv1.Cluster](t, edited(t, "  clusterNetwork:", "  paused: no\n  clusterNetwork:"))
	if paused := document.Applied.Object["spec"].(map[string]any)["paused"]; paused != false {
		t.Errorf("spec.paused = %v, want false", paused)
	}
}

func TestOnlyNamespacedObjectsGetTheNamespace(t *testing.T) {
	documents, problems := manifest.Read([]manifest.Source{{Data: []byte(`
{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a", "namespace": "stray"}}
{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "own"}}`)}}, "team")
	var got []string
	for _, document := range documents {
		got = append(got, document.Applied.GetNamespace())
	}
	if len(problems) > 0 || !slices.Equal(got, []string{"", "team", "own"}) {
		t.Errorf("namespaces = %q\n%s", got, problems)
	}
}

func TestLoadTakesFilesFoldersAndStandardInput(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"d/b.yml", "d/a.yaml", "d/c.JSON", "d/README.md", "d/.#a.yaml", "d/sub/e.yaml", "plain"} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	sources, err := manifest.Load([]string{"plain", "d", "./d/a.yaml", "-", "-"}, strings.NewReader("piped"))
	var got []string
	for _, source := range sources {
		got = append(got, string(source.Data))
	}
	if want := []string{"plain", "d/a.yaml", "d/b.yml", "d/c.JSON", "piped"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("read %q, %v; want %q", got, err, want)
	}

	_, err = manifest.Load([]string{"missing.yaml", "."}, nil)
	if err == nil || !strings.Contains(err.Error(), `"missing.yaml"`) || !strings.Contains(err.Error(), "holds no .yaml") {
		t.Errorf("got %v, want both arguments named", err)
	}
}

func TestRenderHidesSecretsUnlessAsked(t *testing.T) {
	documents := mustRead(t, edited(t, "      files:\n", `      users: [{name: a, passwd: hunter2}]
      joinConfiguration: {discovery: {tlsBootstrapToken: hunter2, bootstrapToken: {token: hunter2}}}
      files:
      - {path: /a, permissions: "0600", content: hunter2}
      - {path: /b, encoding: base64, content: aHVudGVyMg==}
      - {path: /c, content: "-----BEGIN EC PRIVATE KEY----- hunter2"}
`))
	for _, asJSON := range []bool{false, true} {
		hidden := render(t, documents, manifest.WriteOptions{JSON: asJSON})
		if strings.Contains(hidden, "hunter2") || strings.Contains(hidden, "aHVudGVy") || !strings.Contains(hidden, "Welcome") {
			t.Errorf("printed:\n%s", hidden)
		}
		shown := render(t, documents, manifest.WriteOptions{JSON: asJSON, ShowSecrets: true})
		if strings.Count(shown, "hunter2") != 5 || strings.Count(shown, "aHVudGVy") != 2 {
			t.Errorf("printed, when asked for secrets:\n%s", shown)
		}
	}
}

func FuzzRead(f *testing.F) {
	for document := range strings.SplitSeq(shop, "---\n") {
		f.Add(document)
		f.Add(strings.Replace(document, "v1beta1", "v1alpha3", 1))
		f.Add(render(f, mustRead(f, document), manifest.WriteOptions{JSON: true, ShowSecrets: true}))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if check(t, text).HasErrors() {
			return
		}
		once := render(t, mustRead(t, text), everything)
		if twice := render(t, mustRead(t, once), everything); once != twice {
			t.Errorf("rendering is not stable:\n%s", cmp.Diff(once, twice))
		}
	})
}

func BenchmarkReadOneCluster(b *testing.B) {
	for b.Loop() {
		mustRead(b, shop)
	}
}
