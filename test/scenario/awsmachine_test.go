package scenario

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
	"github.com/bulkhead/bulkhead/test/world"
)

// awsMachineCluster returns a cluster of one control-plane machine and two workers, with more fields in the workers' template.
func awsMachineCluster(t *testing.T, workerFields string) string {
	text, err := os.ReadFile("testdata/awsmachine.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Replace(string(text), "instanceType: t3.medium", workerFields, 1)
}

func awsMachineStart(t *testing.T, w *world.World) {
	w.Apply(awsMachineCluster(t, "instanceType: t3.medium"))
	w.Settle()
	w.RequireReady("shop")
	w.AWS.ResetCalls()
}

func awsMachineGroup(t *testing.T, w *world.World, name string) string {
	id, err := w.AWS.AddSecurityGroup(w.AWS.VPCs()[0].ID, name, nil)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func awsMachineInstance(t *testing.T, w *world.World, machine *awsv1.AWSMachine) awssim.Instance {
	t.Helper()
	instances := w.AWS.Instances()
	i := slices.IndexFunc(instances, func(i awssim.Instance) bool { return i.ID == machine.Spec.InstanceID })
	if i < 0 || len(instances) != 3 || len(w.AWS.Calls("RunInstances")) > 0 {
		t.Fatalf("the instances did not stay as they were:\n%s", w.Describe("shop"))
	}
	return instances[i]
}

func awsMachineReport(p *preview.Plan) (report plan.Report) {
	for _, cluster := range p.Clusters {
		report.Merge(cluster.Report)
	}
	return report
}

func awsMachinePlaces(findings []plan.Finding) (places []string) {
	for _, finding := range findings {
		places = append(places, finding.Object+" "+finding.Field)
	}
	slices.Sort(places)
	return places
}

func TestOldFileChangesTheGroupsOfARunningControlPlaneMachine(t *testing.T) {
	world.Run(t, func(t *testing.T, w *world.World) {
		awsMachineStart(t, w)
		machine := guardtest.All(w.Driver, &awsv1.AWSMachine{}, client.HasLabels{clusterv1.MachineControlPlaneLabel})[0]
		before := awsMachineInstance(t, w, machine)
		audit, cni := awsMachineGroup(t, w, "audit"), awsMachineGroup(t, w, "cni-pods")
		w.AWS.Withhold("absent")
		file := func(entries string) string {
			return fmt.Sprintf("apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2\nkind: AWSMachine\nmetadata: {name: %s}\n"+
				"spec: {instanceType: no.such, iamInstanceProfile: absent, sshKeyName: absent, additionalSecurityGroups: [%s]}\n", machine.Name, entries)
		}
		for _, c := range []struct {
			entries  string
			extra    []string
			warnings int
		}{
			{entries: "{id: " + audit + "}", extra: []string{audit}},
			{entries: "{filters: [{name: group-name, values: [cni-*]}]}", extra: []string{cni}},
			{entries: "{filters: [{name: group-name, values: [nothing-*]}]}, {id: " + audit + "}", extra: []string{audit}, warnings: 1},
			{entries: ""},
		} {
			report := awsMachineReport(w.Plan(file(c.entries)))
			if len(report.Problems)+len(report.Forecasts) > 0 || len(report.Warnings) != c.warnings ||
				len(report.Actions) != 1 || report.Actions[0].Resource != "instance/security-groups" {
				t.Errorf("%s: plan = %+v", c.entries, report)
			}
			w.Apply(file(c.entries))
			if w.Settle(); c.warnings == 0 {
				w.RequireReady("shop")
			}
			got, want := awsMachineInstance(t, w, machine).Groups, slices.Concat(before.Groups, c.extra)
			if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Errorf("%s: groups = %v, want %v", c.entries, got, want)
			}
			if shown := strings.Contains(w.Describe("shop"), "matches no security group"); shown != (c.warnings > 0) {
				t.Errorf("%s: describe shows\n%s", c.entries, w.Describe("shop"))
			}
			if again := w.Plan(file(c.entries)); again.Changes {
				t.Errorf("%s: a second plan has %+v", c.entries, again)
			}
		}
		if err := w.TryApply(file("{}")); err == nil || !strings.Contains(err.Error(), "spec.additionalSecurityGroups[0]") {
			t.Errorf("an empty entry gave %v", err)
		}
		if w.Refresh(machine); machine.Spec.RootVolume == nil || machine.Spec.InstanceID != before.ID {
			t.Errorf("what the file omits was not kept: %+v", machine.Spec)
		}
	})
}

func TestTemplateEditChangesGroupsAndTagsOfAWholePoolInPlace(t *testing.T) {
	world.Run(t, func(t *testing.T, w *world.World) {
		awsMachineStart(t, w)
		audit := awsMachineGroup(t, w, "audit")
		edited := awsMachineCluster(t, "instanceType: t3.medium, additionalTags: {team: web}, additionalSecurityGroups: [{id: "+audit+"}]")
		if actions := awsMachineReport(w.Plan(edited)).Actions; len(actions) != 4 || slices.ContainsFunc(actions, func(a plan.Action) bool { return a.Verb != plan.Update }) {
			t.Errorf("actions = %+v, want two updates of each worker", actions)
		}
		w.Apply(edited)
		w.Settle()
		for _, machine := range guardtest.All(w.Driver, &awsv1.AWSMachine{}) {
			got := awsMachineInstance(t, w, machine)
			if isWorker := got.Type == "t3.medium"; slices.Contains(got.Groups, audit) != isWorker || (got.Tags["team"] == "web") != isWorker {
				t.Errorf("%s has groups %v and tags %v", machine.Name, got.Groups, got.Tags)
			}
		}
		if again := w.Plan(edited); again.Changes {
			t.Errorf("a second plan has %+v", again)
		}
	})
}

func TestPlanNamesWhatTheCloudLacksOnceAtItsSource(t *testing.T) {
	world.Run(t, func(t *testing.T, w *world.World) {
		w.AWS.Withhold("ami-absent", "absent", "default", "sg-absent")
		report := awsMachineReport(w.Plan(awsMachineCluster(t,
			"instanceType: no.such, ami: {id: ami-absent}, sshKeyName: absent, additionalSecurityGroups: [{id: sg-absent}]")))
		const workers = "AWSMachineTemplate/shop-workers spec.template.spec."
		want := []string{"AWSCluster/shop spec.sshKeyName", workers + "additionalSecurityGroups[0].id", workers + "ami.id", workers + "instanceType", workers + "sshKeyName"}
		if got := awsMachinePlaces(report.Problems); !slices.Equal(got, want) {
			t.Errorf("problems are at %q, want %q", got, want)
		}
		want = []string{workers + "instanceMetadataOptions.httpTokens", "MachineDeployment/shop-workers spec.template.spec.failureDomain"}
		if got := awsMachinePlaces(report.Warnings); !slices.Equal(got, want) {
			t.Errorf("warnings are at %q, want %q", got, want)
		}
		if writes := w.AWS.Writes(); len(writes) > 0 {
			t.Errorf("a plan wrote %v", writes)
		}
	})
}

func TestPlanRefusesAMissingProfileAndAnImageOfAnotherArchitecture(t *testing.T) {
	world.Run(t, func(t *testing.T, w *world.World) {
		w.AWS.Withhold("nodes")
		w.AWS.AddImage(awssim.Image{ID: "ami-arm", Architecture: "arm64"})
		got := fmt.Sprint(awsMachineReport(w.Plan(awsMachineCluster(t, "instanceType: t3.medium, ami: {id: ami-arm}"))).Problems)
		for _, want := range []string{"t3.medium cannot run the arm64 image ami-arm", "`bulkhead setup aws` creates"} {
			if !strings.Contains(got, want) {
				t.Errorf("problems = %s, want %q", got, want)
			}
		}
	})
}

// Failure kind 8.
func TestClusterIsCleanedUpAfterItsCredentialsAreDeleted(t *testing.T) {
	world.Run(t, func(t *testing.T, w *world.World) {
		const credentials = `
apiVersion: v1
kind: Secret
metadata: {name: keys, namespace: bulkhead-system}
stringData: {AccessKeyID: AKIASHOP, SecretAccessKey: hush}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSClusterStaticIdentity
metadata: {name: shop}
spec: {secretRef: keys, allowedNamespaces: {list: [default]}}
`
		w.Apply(credentials, strings.Replace(awsMachineCluster(t, "instanceType: t3.medium"),
			"region: us-east-1", "region: us-east-1\n  identityRef: {kind: AWSClusterStaticIdentity, name: shop}", 1))
		w.Settle()
		w.RequireReady("shop")
		terminations := slices.DeleteFunc(awsMachineReport(w.PlanDelete("shop")).Actions, func(a plan.Action) bool { return a.Resource != "instance" })
		if len(terminations) != 3 {
			t.Errorf("the plan deletes %+v", terminations)
		}
		inputs := []client.Object{
			guardtest.All(w.Driver, &awsv1.AWSClusterStaticIdentity{})[0],
			guardtest.All(w.Driver, &corev1.Secret{}, client.InNamespace("bulkhead-system"))[0],
		}
		w.Remove(inputs...)
		w.Settle()
		w.Crash()
		w.Delete("shop")
		w.Settle()
		if left := w.AWS.Leftovers(); len(left) > 0 || w.Exists("shop") || slices.ContainsFunc(inputs, w.Refresh) {
			t.Errorf("the cluster, its credentials or these are left: %v", left)
		}
		if i := slices.IndexFunc(w.AWS.Calls(), func(c awssim.Call) bool { return c.AccessKey != "AKIASHOP" }); i >= 0 {
			t.Errorf("%v was not made with the cluster's key", w.AWS.Calls()[i])
		}
	})
}
