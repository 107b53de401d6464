package blueprint_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/provider/aws"
)

// fixture is a group with its templates, in a store that no controller watches.
type fixture struct {
	*guardtest.Driver
	t        *testing.T
	kinds    contract.Kinds
	group    blueprint.Group
	template *awsv1.AWSMachineTemplate
	kubeadm  *bootstrapv1.KubeadmConfigTemplate
}

func run(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		named := metav1.ObjectMeta{Namespace: "default", Name: "workers"}
		f := &fixture{
			Driver: guardtest.Start(t, guardtest.Options{Scheme: manifest.Scheme(), Controllers: func(guard.Env) []guard.Controller { return nil }}), t: t,
			kinds:    contract.Kinds{Machine: awsv1.GroupVersion.WithKind("AWSMachine"), InPlace: []string{"additionalTags", "additionalSecurityGroups"}},
			group:    blueprint.Group{Owner: &clusterv1.MachineSet{ObjectMeta: named}},
			template: &awsv1.AWSMachineTemplate{ObjectMeta: named},
			kubeadm:  &bootstrapv1.KubeadmConfigTemplate{ObjectMeta: named},
		}
		f.decode(`{clusterName: demo, version: v1.33.4,
			infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: workers},
			bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: workers}}}`, &f.group.Template.Spec)
		f.template.Spec.Template.Spec.InstanceType = "t3.large"
		f.Create(f.template, f.kubeadm)
		test(f)
	})
}

func (f *fixture) decode(text string, into any) {
	f.t.Helper()
	if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "\t", " ")), into); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) setTemplates(machine, kubeadm string) {
	f.Edit(f.template, func() {
		f.template.Spec.Template.Spec = awsv1.AWSMachineSpec{}
		f.decode(machine, &f.template.Spec.Template.Spec)
	})
	f.Edit(f.kubeadm, func() {
		f.kubeadm.Spec.Template.Spec = bootstrapv1.KubeadmConfigSpec{}
		f.decode(kubeadm, &f.kubeadm.Spec.Template.Spec)
	})
}

func (f *fixture) env() guard.Env { return guard.Env{Client: f.Client, Live: f.Client} }

func (f *fixture) catalog() contract.Catalog {
	return contract.Catalog{Scheme: manifest.Scheme(), Providers: []contract.Kinds{f.kinds}}
}

func (f *fixture) resolve() *blueprint.Blueprint {
	f.t.Helper()
	b, err := blueprint.Resolve(f.t.Context(), f.Client, f.catalog(), f.group)
	if err != nil {
		f.t.Fatal(err)
	}
	return b
}

func (f *fixture) stamp() (*clusterv1.Machine, *awsv1.AWSMachine) {
	f.t.Helper()
	machine, err := f.resolve().Create(f.t.Context(), f.env(), nil)
	if err != nil {
		f.t.Fatal(err)
	}
	return machine, &awsv1.AWSMachine{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: machine.Name}}
}

func (f *fixture) sync(machine *clusterv1.Machine) {
	f.t.Helper()
	f.Refresh(machine)
	if err := f.resolve().Sync(f.t.Context(), f.env(), machine); err != nil {
		f.t.Fatal(err)
	}
	f.Refresh(machine)
}

// Wrong rollout.
func TestMachinesAreOutdatedExactlyWhenTheMeaningChanges(t *testing.T) {
	const large = "{instanceType: t3.large}"
	args := func(list string) string {
		return "{joinConfiguration: {nodeRegistration: {kubeletExtraArgs: [" + list + "]}}}"
	}
	for _, c := range []struct{ machine, before, after, want string }{
		{"{instanceType: t3.xlarge}", "{}", "{}", "instanceType t3.large -> t3.xlarge"},
		{"{instanceType: t3.large, rootVolume: {size: 50}}", "{}", "{}", "rootVolume.size (unset) -> 50"},
		{"{instanceType: t3.large, spotMarketOptions: {}}", "{}", "{}", "spotMarketOptions (unset) -> {}"},
		{`{instanceType: t3.large, sshKeyName: ""}`, "{}", "{}", `sshKeyName (unset) -> ""`},
		{`{instanceType: "a\e[2Jb"}`, "{}", "{}", `instanceType t3.large -> "a\x1b[2Jb"`},
		{"{instanceType: t3.large, additionalTags: {team: a}}", "{}", "{}", ""},
		{large, "{}", "{format: cloud-config, files: [], joinConfiguration: {nodeRegistration: {imagePullPolicy: IfNotPresent, taints: []}}}", ""},
		{large, "{files: [{path: /a}]}", "{files: [{path: /a, append: false}]}", ""},
		{large, args("{name: a, value: '1'}, {name: b, value: '2'}"), args("{name: b, value: '2'}, {name: a, value: '1'}"), ""},
		{large, args("{name: a, value: '1'}, {name: a, value: '2'}"), args("{name: a, value: '2'}, {name: a, value: '1'}"), "bootstrap.joinConfiguration.nodeRegistration.kubeletExtraArgs[a]"},
		{large, "{preKubeadmCommands: [a, b]}", "{preKubeadmCommands: [b, a]}", "bootstrap.preKubeadmCommands"},
		{large, "{users: [{name: a}]}", "{users: [{name: a, lockPassword: false}]}", "bootstrap.users"},
	} {
		run(t, func(f *fixture) {
			f.setTemplates(large, c.before)
			machine, _ := f.stamp()
			f.setTemplates(c.machine, c.after)
			if got := blueprint.Describe(f.resolve().Changes(machine)); got != c.want {
				f.t.Errorf("%s with %s: changes = %q, want %q", c.machine, c.after, got, c.want)
			}
		})
	}
}

// Wrong rollout. A release that fails this test replaces its users' machines. Never edit the record.
func TestARecordOfTheFirstFormatRollsNothing(t *testing.T) {
	const record = `{"format":1,"version":"v1.33.4","failureDomain":"us-east-1a","infrastructureKind":"AWSMachine",` +
		`"infrastructure":{"ami":{"id":"ami-1"},"instanceType":"t3.large","rootVolume":{"size":50},"sshKeyName":""},` +
		`"bootstrap":{"diskSetup.filesystems":"a068d932b7f91414","diskSetup.partitions":"57a5f77b287e2e22","files":"499a2d6fc3bea89a",` +
		`"joinConfiguration.nodeRegistration.kubeletExtraArgs[v]":"40a285431a4535c1","joinConfiguration.nodeRegistration.name":"d09c98f81a31ea69",` +
		`"joinConfiguration.nodeRegistration.taints":"43f5c132d9aae3a3","joinConfiguration.skipPhases":"f092c3fb8370faba","mounts":"715fb52bbde6912d",` +
		`"ntp.enabled":"694c3bb8af83131e","ntp.servers":"9b1a18e9d4f63977","preKubeadmCommands":"7a4966053dab4576","users":"0efabeb094cab4b4","verbosity":"6111b42b447ff7f1"}}`
	run(t, func(f *fixture) {
		f.kinds = aws.Kinds()
		f.group.Template.Spec.FailureDomain = "us-east-1a"
		f.setTemplates(`{instanceType: t3.large, ami: {id: ami-1}, sshKeyName: "", rootVolume: {size: 50}, additionalTags: {team: a}}`, `{
			format: cloud-config, verbosity: 2, preKubeadmCommands: ["echo <hunter2> && true"], ntp: {enabled: true, servers: [a, b]},
			files: [{path: /etc/token, content: hunter2, append: false}], users: [{name: ops, passwd: hunter2}], mounts: [[LABEL=a, /a]],
			diskSetup: {partitions: [{device: /dev/b, layout: true}], filesystems: [{device: /dev/b, filesystem: ext4, label: a}]},
			joinConfiguration: {skipPhases: [b, a], nodeRegistration: {name: host, taints: [{key: a, effect: NoSchedule}], kubeletExtraArgs: [{name: v, value: "2"}]}}}`)
		old := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{blueprint.SettingsAnnotation: record}}}
		if _, readable := blueprint.Recorded(old); !readable || len(f.resolve().Changes(old)) > 0 {
			f.t.Errorf("readable: %t; changes: %v", readable, f.resolve().Changes(old))
		}
		machine, _ := f.stamp()
		if got := machine.Annotations[blueprint.SettingsAnnotation]; got != record || strings.Contains(got, "hunter2") {
			f.t.Errorf("a new machine records\n%s", got)
		}
	})
}

// Wrong rollout.
func TestADefaultLearntInALaterReleaseRollsNothing(t *testing.T) {
	run(t, func(f *fixture) {
		f.setTemplates("{instanceType: t3.large, tenancy: default}", "{}")
		machine, _ := f.stamp()
		f.kinds.Effective = func(spec map[string]any) map[string]any {
			if spec["tenancy"] == "default" {
				delete(spec, "tenancy")
			}
			return spec
		}
		if changes := f.resolve().Changes(machine); len(changes) > 0 {
			f.t.Errorf("changes = %v", changes)
		}
	})
}

func TestAnEditOnOneMachineLastsUntilTheTemplatesValueChanges(t *testing.T) {
	run(t, func(f *fixture) {
		machine, infrastructure := f.stamp()
		f.Edit(infrastructure, func() { f.decode("{additionalSecurityGroups: [{id: sg-own}]}", &infrastructure.Spec) })
		for _, step := range []struct{ template, group, team string }{
			{"{instanceType: t3.large, additionalTags: {team: a}}", "sg-own", "a"},
			{"{instanceType: t3.xlarge, additionalSecurityGroups: [{id: sg-all}]}", "sg-all", ""},
		} {
			f.setTemplates(step.template, "{}")
			f.sync(machine)
			f.Refresh(infrastructure)
			spec := infrastructure.Spec
			if len(spec.AdditionalSecurityGroups) != 1 || spec.AdditionalSecurityGroups[0].ID != step.group || spec.AdditionalTags["team"] != step.team || spec.InstanceType != "t3.large" {
				f.t.Errorf("after %s: spec = %+v", step.template, spec)
			}
		}
	})
}

func TestLabelsGoWithTheirTemplateAndOthersStay(t *testing.T) {
	run(t, func(f *fixture) {
		f.group.Template.Labels = map[string]string{"old": "x"}
		machine, infrastructure := f.stamp()
		f.Edit(machine, func() { machine.Labels["own"] = "x" })
		f.group.Template.Labels = map[string]string{"new": "x"}
		f.sync(machine)
		f.Refresh(infrastructure)
		for _, obj := range []client.Object{machine, infrastructure} {
			if labels := obj.GetLabels(); labels["old"] != "" || labels["new"] != "x" || labels[clusterv1.ClusterNameLabel] != "demo" {
				f.t.Errorf("%T has the labels %v", obj, labels)
			}
		}
		if machine.Labels["own"] != "x" {
			f.t.Error("the machine lost a label of its own")
		}
	})
}

func TestAMissingPartIsMadeOnlyBeforeTheLaunch(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile       func(*fixture, *clusterv1.Machine)
		machine, remade bool
	}{
		"half made": {func(*fixture, *clusterv1.Machine) {}, true, true},
		"launched":  {func(f *fixture, m *clusterv1.Machine) { f.Edit(m, func() { m.Spec.ProviderID = "aws:///a/i-1" }) }, true, false},
		"half made from templates that have changed": {func(f *fixture, _ *clusterv1.Machine) { f.setTemplates("{instanceType: m5.large}", "{}") }, false, false},
	} {
		run(t, func(f *fixture) {
			machine, infrastructure := f.stamp()
			f.Remove(infrastructure)
			c.meanwhile(f, machine)
			f.sync(machine)
			if stays, remade := machine.DeletionTimestamp.IsZero(), f.Refresh(infrastructure); stays != c.machine || remade != c.remade {
				f.t.Errorf("%s: the Machine stays: %t; its AWSMachine is made: %t", name, stays, remade)
			}
			if c.remade && (!metav1.IsControlledBy(infrastructure, machine) || infrastructure.Annotations[clusterv1.TemplateClonedFromNameAnnotation] != "workers") {
				f.t.Errorf("%s: metadata = %+v", name, infrastructure.ObjectMeta)
			}
		})
	}
}

func TestNamingTemplates(t *testing.T) {
	for naming, want := range map[string]string{
		"": `^workers-\w{5}$`,
		"{{ .cluster.name }}-{{.machineSet.name}}-{{ .random }}": `^demo-workers-\w{5}$`,
		strings.Repeat("a", 70) + "{{ .random }}":                `^a{57}-\w{5}$`,
		"fixed":                             "^refused",
		"{{ .random }}{{ range 9 }}{{end}}": "^refused",
		"Upper_{{ .random }}":               "^refused",
	} {
		run(t, func(f *fixture) {
			f.group.Naming = naming
			got := "refused"
			if machine, err := f.resolve().Create(f.t.Context(), f.env(), nil); err == nil {
				got = machine.Name
			} else if !fault.IsPermanent(err) || !strings.Contains(err.Error(), "spec.machineNaming.template") {
				got = err.Error()
			}
			if !regexp.MustCompile(want).MatchString(got) {
				f.t.Errorf("%q gives %q, want %s", naming, got, want)
			}
		})
	}
}

func TestAMissingTemplateIsNamed(t *testing.T) {
	run(t, func(f *fixture) {
		f.Remove(f.kubeadm)
		_, err := blueprint.Resolve(f.t.Context(), f.Client, f.catalog(), f.group)
		if !errors.Is(err, blueprint.ErrNoTemplate) || !fault.IsPermanent(err) || !strings.Contains(err.Error(), "KubeadmConfigTemplate/workers") {
			f.t.Errorf("error = %v", err)
		}
	})
}
