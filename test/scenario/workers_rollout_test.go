package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/test/world"
)

const workersType = "instanceType: t3.large"

// Wrong rollout, and endless update.
func TestWorkersRollExactlyWhenTheirSettingsChange(t *testing.T) {
	workersRun(t, func(t *testing.T, w *world.World) {
		apply := func(to, note string, launched int) {
			t.Helper()
			manifest := workersExample(t, "demo", workersType, to)
			if plan := fmt.Sprint(w.Plan(manifest).Clusters); !strings.Contains(plan, note) || strings.Contains(plan, "replaces") != strings.Contains(note, "replaces") {
				t.Errorf("the plan is %s, want %q in it", plan, note)
			}
			w.Apply(manifest)
			workersAwait(w, "demo")
			workersExpect(t, w, launched, 3)
			if plan := w.Plan(manifest); plan.Changes {
				t.Errorf("the second plan is %+v", plan)
			}
		}
		apply(workersType+"\n      tenancy: default", "", 3)
		apply(workersType+"\n      additionalTags: {team: a}", "additionalTags changes in place on 2 machines", 3)
		tagged := 0
		for _, instance := range w.AWS.Instances() {
			tagged += len(instance.Tags["team"])
		}
		if tagged != 2 {
			t.Errorf("%d instances have the tag", tagged)
		}
		apply("instanceType: t3.xlarge", "instanceType t3.large -> t3.xlarge replaces 2 machines, 1 at a time", 5)

		w.Settle()
		writes := w.Writes()
		w.Crash()
		if w.Advance(20 * time.Minute); w.Writes() != writes {
			t.Errorf("%d writes on restart and at rest", w.Writes()-writes)
		}
	})
}

// Created twice.
func TestWorkersRollThroughCrashes(t *testing.T) {
	workersRun(t, func(t *testing.T, w *world.World) {
		writes := 0
		w.AroundWrite = func(_ client.Object, write func() error) error {
			if err := write(); err != nil {
				return err
			}
			if writes++; writes%4 != 0 {
				return nil
			}
			w.Crash()
			return guardtest.ErrCrashed
		}
		w.Apply(workersExample(t, "demo", workersType, "instanceType: t3.xlarge"))
		workersAwait(w, "demo")
		if workers := workersOf(w, "demo"); len(w.AWS.Instances()) != 3 || len(workers) != 2 || writes < 20 {
			t.Errorf("%d instances for %d workers, after %d writes", len(w.AWS.Instances()), len(workers), writes)
		}
		for _, instance := range w.AWS.Instances()[1:] {
			if instance.Type != "t3.xlarge" {
				t.Errorf("%s is a %s", instance.ID, instance.Type)
			}
		}
	})
}

func TestWorkersWithoutANetworkPluginAreCreatedAndRolled(t *testing.T) {
	world.Run(t, func(t *testing.T, w *world.World) {
		w.Nodes.RequireNetworkPlugin()
		w.Apply(workersExample(t, "demo"))
		workersAwait(w, "demo")
		workersSay(t, w, workersOf(w, "demo")[0], clusterv1.ReadyCondition, "waiting for a network plug-in")
		w.Apply(workersExample(t, "demo", workersType, "instanceType: t3.xlarge"))
		workersAwait(w, "demo")
		workersExpect(t, w, 5, 3)
	})
}

// Misleading status.
func TestWorkersStayWhileTheCloudRefusesTheirReplacements(t *testing.T) {
	workersRun(t, func(t *testing.T, w *world.World) {
		heal := w.AWS.FailAlways("RunInstances", "UnauthorizedOperation")
		w.Apply(workersExample(t, "demo", workersType, "instanceType: t3.xlarge"))
		w.Advance(5 * time.Minute)
		workersSay(t, w, world.Cluster("demo"), guard.Stalled, "AWSMachine/demo-workers-", "UnauthorizedOperation")
		if available := census.Of(workersOf(w, "demo")).Available; available != 2 {
			t.Errorf("%d workers are available", available)
		}
		heal()
		workersAwait(w, "demo")
		workersExpect(t, w, 5, 3)
		if trouble := guard.Trouble(w.Inspect("demo").Cluster); trouble != nil {
			t.Errorf("trouble after recovery: %v", trouble)
		}
	})
}

// Slow neighbour.
func TestWorkersOfOtherClustersGrowWhileOneIsUnreachable(t *testing.T) {
	workersRun(t, func(t *testing.T, w *world.World) {
		w.Apply(workersExample(t, "other"))
		workersAwait(w, "other")
		w.Nodes.DropTraffic("demo", true)
		w.Advance(time.Minute)
		workersSay(t, w, world.Cluster("demo"), clusterv1.AvailableCondition, "cannot be reached")

		other := workersDeployment("other")
		w.Edit(other, func() { other.Spec.Replicas = new(int32(3)) })
		workersAwait(w, "other")
		if workers := workersOf(w, "other"); census.Of(workers).Available != 3 {
			t.Error(w.Describe("other"))
		}
		w.Delete("demo")
		w.Until(func() bool { return !w.Exists("demo") })
		if instances := w.AWS.Instances(); len(instances) != 4 || slices.ContainsFunc(workersOf(w, "other"), census.IsLeaving) {
			t.Errorf("%d instances are left", len(instances))
		}
	})
}
