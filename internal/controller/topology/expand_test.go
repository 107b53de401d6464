package topology_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/controller/topology"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const kubeadmSpec = "/spec/template/spec/kubeadmConfigSpec"

func TestExampleBecomesAWholeValidCluster(t *testing.T) {
	x := load(t)
	objects := x.expand()
	store := manifest.NewSet(slices.Concat(x.objects, objects)...)
	for _, obj := range objects {
		if found, err := manifest.Relate(t.Context(), store, true, obj); err != nil || found.Err() != nil {
			t.Errorf("%T %s: %v, %v", obj, obj.GetName(), found.Err(), err)
		}
	}
	if region := first[*awsv1.AWSCluster](t, objects, "shop-").Spec.Region; region != "eu-west-1" {
		t.Errorf("region = %q", region)
	}
	for group, want := range map[string]string{"web": "t3.large", "batch": "m5.xlarge"} {
		spec := first[*awsv1.AWSMachineTemplate](t, objects, "shop-"+group).Spec.Template.Spec
		if spec.InstanceType != want || spec.AdditionalTags["group"] != "shop/"+group {
			t.Errorf("%s has %s, tags %v", group, spec.InstanceType, spec.AdditionalTags)
		}
	}
	if again := load(t).expand(); !equality.Semantic.DeepEqual(objects, again) {
		t.Error("a second expansion differs from the first")
	}
}

func TestPatchesOfBothVersionsMeetInOneTemplate(t *testing.T) {
	x := load(t)
	x.addPatch("old", controlPlaneV1Beta1, `{op: add, path: `+kubeadmSpec+`/clusterConfiguration/apiServer/extraArgs/audit-log-maxage, value: "30"}`)
	x.addPatch("new", controlPlaneV1Beta2, `{op: add, path: `+kubeadmSpec+`/clusterConfiguration/apiServer/extraArgs/-, value: {name: v, value: "2"}}`)
	controlPlane := first[*controlplanev1.KubeadmControlPlane](t, x.expand(), "")
	var got []string
	for _, argument := range controlPlane.Spec.KubeadmConfigSpec.ClusterConfiguration.APIServer.ExtraArgs {
		got = append(got, argument.Name+"="+*argument.Value)
	}
	if fmt.Sprint(got) != "[audit-log-maxage=30 v=2]" {
		t.Errorf("arguments = %v", got)
	}
}

func TestPatchesSeeEveryBuiltinVariable(t *testing.T) {
	x := load(t)
	x.cluster.UID = "u-1"
	x.set(&x.cluster.Spec.ClusterNetwork, `{serviceDomain: k8s.local, services: {cidrBlocks: [10.96.0.0/12]}}`)
	x.set(&x.class.Spec, `{controlPlane: {naming: {template: cp}, metadata: {labels: {tier: top}}}}`)
	x.set(&x.class.Spec.Workers.MachineDeployments[0], `{naming: {template: "{{ .machineDeployment.topologyName }}-of-{{ .cluster.name }}"}, metadata: {annotations: {note: hi}}}`)
	show := func(paths string) string {
		return `valueFrom: {template: '"{{ .builtin.` + strings.Join(strings.Fields(paths), " }} {{ .builtin.") + ` }}"'}`
	}
	x.addPatch("a", controlPlaneV1Beta2, `{op: add, path: `+kubeadmSpec+`/preKubeadmCommands/-, `+show(`cluster.name cluster.namespace cluster.uid
		cluster.topology.version cluster.topology.class cluster.topology.classNamespace cluster.topology.classRef.name cluster.topology.classRef.namespace
		cluster.network.serviceDomain cluster.network.services cluster.network.pods cluster.metadata.labels
		controlPlane.name controlPlane.version controlPlane.replicas controlPlane.metadata.labels.tier controlPlane.machineTemplate.infrastructureRef.name`)+`}`)
	x.addPatch("b", workerMachines, `{op: add, path: /spec/template/spec/additionalTags/all, `+show(`machineDeployment.name machineDeployment.topologyName
		machineDeployment.class machineDeployment.version machineDeployment.replicas machineDeployment.metadata.annotations.note
		machineDeployment.bootstrap.configRef.name machineDeployment.infrastructureRef.name`)+`}`)
	objects := x.expand()
	const want = "shop default u-1 v1.33.4 standard default standard default k8s.local [10.96.0.0/12] [192.168.0.0/16] map[cluster.x-k8s.io/cluster-name:shop] cp v1.33.4 3 top cp"
	if got := first[*controlplanev1.KubeadmControlPlane](t, objects, "cp").Spec.KubeadmConfigSpec.PreKubeadmCommands[0]; got != want {
		t.Errorf("the control plane saw %q", got)
	}
	if got := first[*awsv1.AWSMachineTemplate](t, objects, "web").Spec.Template.Spec.AdditionalTags["all"]; got != "web-of-shop web worker v1.33.4 2 hi web-of-shop web-of-shop" {
		t.Errorf("the workers saw %q", got)
	}
}

func TestTopologyOverridesItsClass(t *testing.T) {
	x := load(t)
	x.set(&x.class.Spec.Workers.MachineDeployments[0], `{minReadySeconds: 5, deletion: {order: Oldest, nodeDrainTimeoutSeconds: 60}, metadata: {labels: {a: class, b: class}}}`)
	x.set(&x.class.Spec.ControlPlane, `{healthCheck: {checks: {nodeStartupTimeoutSeconds: 900}}}`)
	groups := x.cluster.Spec.Topology.Workers.MachineDeployments
	x.set(&groups[0], `{deletion: {nodeDrainTimeoutSeconds: 10}, metadata: {labels: {b: own}}, healthCheck: {remediation: {maxInFlight: 1}}}`)
	x.set(&groups[1], `{healthCheck: {enabled: false}}`)
	objects := x.expand()
	web := first[*clusterv1.MachineDeployment](t, objects, "shop-web").Spec
	got := fmt.Sprint(*web.Template.Spec.MinReadySeconds, *web.Template.Spec.Deletion.NodeDrainTimeoutSeconds, web.Remediation.MaxInFlight,
		[]string{string(web.Deletion.Order), web.Template.Labels["a"], web.Template.Labels["b"]})
	if got != "5 10 1 [Oldest class own]" {
		t.Errorf("web has %s", got)
	}
	var checks []string
	for _, obj := range objects {
		if check, ok := obj.(*clusterv1.MachineHealthCheck); ok {
			checks = append(checks, fmt.Sprint(*check.Spec.Checks.NodeStartupTimeoutSeconds, len(check.Spec.Checks.UnhealthyNodeConditions)))
		}
	}
	if !slices.Equal(checks, []string{"900 0", "600 1"}) {
		t.Errorf("start-up timeouts and conditions of the health checks = %q", checks)
	}
}

func TestClassInAnotherNamespaceBuildsInTheClusters(t *testing.T) {
	x := load(t)
	x.cluster.Namespace, x.cluster.Spec.Topology.ClassRef.Namespace = "tenant", "default"
	for _, obj := range x.expand() {
		if obj.GetNamespace() != "tenant" {
			t.Errorf("%T %s is in %q", obj, obj.GetName(), obj.GetNamespace())
		}
	}
	users, err := topology.Users(t.Context(), manifest.NewSet(x.objects...), "AWSMachineTemplate", &metav1.ObjectMeta{Namespace: "default", Name: "standard-worker"})
	if err != nil || len(users) != 1 || users[0].Namespace != "tenant" {
		t.Errorf("users = %v, %v", users, err)
	}
}

func TestOriginsNameThePatchThatHadTheLastWord(t *testing.T) {
	x := load(t)
	x.addPatch("move", infrastructure, `{op: replace, path: /spec/template/spec/region, value: us-east-1}`)
	var got []string
	for _, origin := range x.expandIn(manifest.NewSet(x.objects...)).Origins {
		if strings.HasPrefix(origin.Object, "AWSCluster/") || strings.Contains(origin.Object, "web") {
			got = append(got, origin.Field+" "+origin.Patch)
		}
	}
	if want := []string{"spec.region move", "spec.template.spec.instanceType worker-type", "spec.template.spec.additionalTags team-tags"}; !slices.Equal(got, want) {
		t.Errorf("origins = %q", got)
	}
}

func TestBadInputNamesItsPlaceAndYieldsNothing(t *testing.T) {
	patch := func(selector, operation string) func(*example) {
		return func(x *example) { x.addPatch("odd", selector, operation) }
	}
	for name, test := range map[string]struct {
		change func(*example)
		want   []string
	}{
		"misspelt field": {
			patch(infrastructure, `{op: add, path: /spec/template/spec/bastoin/enabled, value: true}`),
			[]string{`class standard`, `patch "odd", add "/spec/template/spec/bastoin/enabled"`, "did you mean bastion?"},
		},
		"misspelt v1beta1 field": {
			patch(controlPlaneV1Beta1, `{op: add, path: `+kubeadmSpec+`/preKubeadmComands, value: [date]}`),
			[]string{`patch "odd"`, "did you mean preKubeadmCommands?"},
		},
		"wrong type": {
			patch(workerMachines, `{op: add, path: /spec/template/spec/rootVolume, value: [hunter2]}`),
			[]string{`patch "odd"`, "must be a map"},
		},
		"whole template replaced": {
			patch(infrastructure, `{op: replace, path: "", valueFrom: {template: "null"}}`),
			[]string{`patch "odd"`, "start the path with /spec/"},
		},
		"kind replaced": {
			patch(infrastructure, `{op: replace, path: /kind, value: AWSMachineTemplate}`),
			[]string{`patch "odd"`, "start the path with /spec/"},
		},
		"refused field": {
			patch(controlPlaneV1Beta2, `{op: add, path: `+kubeadmSpec+`/format, value: ignition}`),
			[]string{`patch "odd"`, "Ignition"},
		},
		"file from an empty variable": {
			patch(controlPlaneV1Beta2, `{op: add, path: `+kubeadmSpec+`/files/-, valueFrom: {template: '{path: "{{ .dir | default "" }}", content: hunter2}'}}`),
			[]string{`patch "odd"`, "files[0].path"},
		},
		"huge value": {
			patch(workerMachines, `{op: add, path: /spec/template/spec/instanceType, valueFrom: {template: '{{ repeat 400000000 "x" }}'}}`),
			[]string{`class standard`, `patch "odd", add "/spec/template/spec/instanceType"`, "256 MiB"},
		},
		"even control plane": {
			func(x *example) { *x.cluster.Spec.Topology.ControlPlane.Replicas = 2 },
			[]string{"spec.topology.controlPlane.replicas: 2 is even"},
		},
		"missing template": {
			func(x *example) { x.class.Spec.ControlPlane.TemplateRef.Name = "gone" },
			[]string{`spec.controlPlane.templateRef: there is no KubeadmControlPlaneTemplate "gone"`},
		},
		"shared name": {
			func(x *example) { x.class.Spec.Workers.MachineDeployments[0].Naming.Template = "workers" },
			[]string{"two parts of the cluster would be named"},
		},
		"someone else's name": {
			func(x *example) { x.class.Spec.ControlPlane.Naming.Template = "standard-worker" },
			[]string{"AWSMachineTemplate/standard-worker exists, and was not made for this cluster"},
		},
		"class of another cloud": {
			func(x *example) {
				x.set(&x.cluster.Spec, `infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackCluster, name: shop}`)
			},
			[]string{"use a class of the same kinds"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			x := load(t)
			test.change(x)
			expansion := x.expandIn(manifest.NewSet(x.objects...))
			got := fmt.Sprint(expansion.Findings.Err())
			for _, want := range test.want {
				if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
					t.Errorf("error = %s\nwant %s, and no value", got, want)
				}
			}
			if len(expansion.Edits)+len(expansion.Objects) > 0 {
				t.Errorf("%d edits and %d objects came with the error", len(expansion.Edits), len(expansion.Objects))
			}
		})
	}
}
