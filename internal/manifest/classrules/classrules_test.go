package classrules_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/classrules"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

func class(more string) string {
	return `apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: site}
spec:
  infrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, name: site}}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: site}
    machineInfrastructure: {templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, name: site}}
  ` + more + "\n---\n"
}

func cluster(more string) string {
	return "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: shop}\nspec: {topology: {classRef: {name: site}, version: v1.34.3, " + more + "}}\n"
}

func variable(name, schema string) string {
	return class("variables: [{name: " + name + ", required: true, schema: {openAPIV3Schema: " + schema + "}}]")
}

func patch(operation string) string {
	return class(`patches: [{name: p, definitions: [{jsonPatches: [` + operation + `],
    selector: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, matchResources: {infrastructureCluster: true}}}]}]`)
}

var proxy = variable("proxy", `{type: object, required: [host], x-metadata: {labels: {a: b}}, properties: {
    host: {type: string, maxLength: 64, x-kubernetes-validations: [{rule: self == oldSelf, message: is fixed}]},
    port: {type: integer, default: 3128, x-kubernetes-validations: [{rule: self != 22, message: is for SSH}]},
    skip: {type: array, uniqueItems: true, items: {type: string}}}}`)

func proxyOf(value string) string {
	return proxy + cluster("variables: [{name: proxy, value: "+value+"}]")
}

func read(t *testing.T, text string) ([]manifest.Document, string) {
	documents, problems := manifest.Read([]manifest.Source{{Name: "in.yaml", Data: []byte(text)}}, "")
	related, err := manifest.RelateAll(t.Context(), manifest.NewSet(manifest.Objects(documents)...), false, documents)
	if err != nil {
		t.Fatal(err)
	}
	return documents, append(problems, related...).Errors().String()
}

func TestFaultsAreNamedByTheirField(t *testing.T) {
	for want, text := range map[string]string{
		"spec.patches[0].external: is not supported: external patches": class("patches: [{name: p, external: {generatePatchesExtension: x}}]"),

		"selector: matches none of the class's templates":            strings.Replace(patch("{op: remove, path: /spec/a}"), "infrastructureCluster", "controlPlane", 1),
		"path: only a template's spec can be patched":                patch("{op: remove, path: /metadata/name}"),
		"jsonPatches[0]: needs either value or valueFrom":            patch("{op: add, path: /spec/a}"),
		`valueFrom.variable: class site has no variable "region"`:    patch("{op: add, path: /spec/a, valueFrom: {variable: region.name}}"),
		`valueFrom.template: template line 1: function "env"`:        patch(`{op: add, path: /spec/a, valueFrom: {template: "{{ env 1 }}"}}`),
		`variables[0].name: "builtin" holds`:                         variable("builtin", "{type: string}"),
		"openAPIV3Schema.default":                                    variable("size", "{type: integer, default: big}"),
		"openAPIV3Schema.pattern":                                    variable("size", `{type: string, pattern: "("}`),
		"openAPIV3Schema.items":                                      variable("size", "{type: array}"),
		"rule: compilation failed":                                   variable("size", "{type: integer, x-kubernetes-validations: [{rule: self.nothing}]}"),
		`spec.topology.variables: class site requires the variable`:  proxy + cluster(""),
		`did you mean proxy?`:                                        proxy + cluster("variables: [{name: prxy, value: 1}]"),
		`variables[0].value.host: variable "proxy": is required`:     proxyOf("{port: 80}"),
		`variables[0].value.prot: variable "proxy": unknown field`:   proxyOf("{host: a, prot: 80}"),
		`variables[0].value.port: variable "proxy": must be a whole`: proxyOf("{host: a, port: hunter2}"),
		`variables[0].value.port: variable "proxy": is for SSH`:      proxyOf("{host: a, port: 22}"),
		`variables[0].value.skip: variable "proxy"`:                  proxyOf("{host: a, skip: [x, x]}"),
		`controlPlane.variables.overrides[0].value.port`:             proxy + cluster("controlPlane: {variables: {overrides: [{name: proxy, value: {host: a, port: 22}}]}}"),
		`machineDeployments[0].class: class site has no`:             class("") + cluster("workers: {machineDeployments: [{name: a, class: gpu}]}"),
		`spec.topology.version: class site does not offer v1.34.3`:   class("kubernetesVersions: [v1.33.4]") + cluster(""),
	} {
		if _, got := read(t, text); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("want %s\ngot %s", want, got)
		}
	}
}

func TestDefaultsReachInsideAVariable(t *testing.T) {
	documents, problems := read(t, proxyOf("{host: a}"))
	var found rules.Findings
	resolved := classrules.ResolveVariables(documents[0].Object.(*clusterv1.ClusterClass), documents[1].Object.(*clusterv1.Cluster), nil, &found)
	if got, _ := json.Marshal(resolved.Cluster); string(got) != `{"proxy":{"host":"a","port":3128}}` || problems != "" {
		t.Errorf("variables = %s, problems = %s", got, problems)
	}
}

func TestRulesSeeAVariablesOldValue(t *testing.T) {
	before, _ := read(t, proxyOf("{host: a}"))
	for value, want := range map[string]string{"{host: a, port: 80}": "<nil>", "{host: b}": "is fixed"} {
		after, _ := read(t, proxyOf(value))
		found, err := manifest.CheckChange(t.Context(), manifest.NewSet(before[0].Object), after[1].Applied, before[1].Applied)
		if err != nil || !strings.Contains(fmt.Sprint(found.Err()), want) {
			t.Errorf("%s: %v, %v; want %s", value, found.Err(), err, want)
		}
	}
}

func TestTopologyCannotBeAddedOrRemoved(t *testing.T) {
	documents, _ := read(t, cluster(""))
	with := documents[0].Object.(*clusterv1.Cluster)
	without := with.DeepCopy()
	without.Spec.Topology = clusterv1.Topology{}
	if got := fmt.Sprint(manifest.Validate(with, without).Err(), manifest.Validate(without, with).Err()); !strings.Contains(got, "cannot be added") || !strings.Contains(got, "cannot be removed") {
		t.Errorf("errors = %s", got)
	}
}
