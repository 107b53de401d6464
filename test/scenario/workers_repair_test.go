package scenario

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/test/world"
)

func workersAwaitReplacement(w *world.World, machine *clusterv1.Machine) {
	w.Until(func() bool { return !w.Refresh(machine.DeepCopy()) })
	workersAwait(w, "demo")
	w.Settle()
}

// Resource vanished.
func TestAWorkerThatVanishesIsReplacedOnce(t *testing.T) {
	for name, checks := range map[string][]string{"without a health check": nil, "with one": {workersHealthCheck}} {
		t.Run(name, func(t *testing.T) {
			workersRun(t, func(t *testing.T, w *world.World) {
				w.Apply(append(checks, workersExample(t, "demo"))...)
				worker := workersOf(w, "demo")[0]
				workersMust(t, w.AWS.Terminate(workersInstanceID(worker)))
				workersAwaitReplacement(w, worker)
				workersExpect(t, w, 4, 3)
			})
		})
	}
}

// Drain never ends.
func TestAHealthCheckReplacesAWorkerWhoseKubeletStops(t *testing.T) {
	workersRun(t, func(t *testing.T, w *world.World) {
		w.Apply(workersHealthCheck)
		worker := workersOf(w, "demo")[0]
		workersMust(t, w.Nodes.AddPod(worker.Status.NodeRef.Name, "web", nil), w.Nodes.HaltKubelet(worker.Status.NodeRef.Name, true))
		workersAwaitReplacement(w, worker)
		workersExpect(t, w, 4, 3)
	})
}

func TestAHealthCheckReplacesNothingPastItsLimit(t *testing.T) {
	workersRun(t, func(t *testing.T, w *world.World) {
		w.Apply(workersHealthCheck + "  remediation: {triggerIf: {unhealthyLessThanOrEqualTo: 50%}}\n")
		workers := workersOf(w, "demo")
		workersMust(t, w.Nodes.HaltKubelet(workers[0].Status.NodeRef.Name, true), w.Nodes.HaltKubelet(workers[1].Status.NodeRef.Name, true))
		w.Settle()
		workersExpect(t, w, 3, 3)
		check := &clusterv1.MachineHealthCheck{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "demo"}}
		workersSay(t, w, check, clusterv1.MachineHealthCheckRemediationAllowedCondition, "2 of 2 machines are not healthy")
		workersMust(t, w.Nodes.HaltKubelet(workers[1].Status.NodeRef.Name, false))
		workersAwaitReplacement(w, workers[0])
		workersExpect(t, w, 4, 3)
	})
}

// Slow neighbour, and misleading status.
func TestAnOutageOfTheAPIServerReplacesNothing(t *testing.T) {
	workersRun(t, func(t *testing.T, w *world.World) {
		w.Apply(workersHealthCheck)
		w.Nodes.DropTraffic("demo", true)
		w.Advance(20 * time.Minute)
		workersSay(t, w, world.Cluster("demo"), clusterv1.ClusterRemoteConnectionProbeCondition, "cannot be reached")
		w.Nodes.DropTraffic("demo", false)
		w.Settle()
		w.RequireReady("demo")
		workersExpect(t, w, 3, 3)
	})
}

func TestAHealthCheckReplacesAWorkerThatNeverJoins(t *testing.T) {
	workersRun(t, func(t *testing.T, w *world.World) {
		w.Apply(workersHealthCheck)
		w.Nodes.SetBootDelay(time.Hour)
		deployment := workersDeployment("demo")
		w.Edit(deployment, func() { deployment.Spec.Replicas = new(int32(3)) })
		w.Until(func() bool { return len(census.Where(workersOf(w, "demo"), census.IsCondemned)) > 0 })
		late := census.Where(workersOf(w, "demo"), census.IsCondemned)[0]
		workersSay(t, w, late, clusterv1.MachineHealthCheckSucceededCondition, "no Node has joined for 2m0s")
		w.Until(func() bool { return !workersInstanceRuns(w, late) })
		w.Nodes.SetBootDelay(0)
		workersAwaitReplacement(w, late)
		workersExpect(t, w, 5, 4)
	})
}

func TestAHealthCheckHasAControlPlaneMachineReplaced(t *testing.T) {
	world.Run(t, func(t *testing.T, w *world.World) {
		w.Apply("../../examples/aws", strings.Replace(workersHealthCheck, "deployment-name: demo-workers", `control-plane: ""`, 1))
		workersAwait(w, "demo")
		member := census.Where(guardtest.All(w.Driver, &clusterv1.Machine{}), census.IsControlPlane)[0]
		workersMust(t, w.Nodes.HaltKubelet(member.Status.NodeRef.Name, true))
		workersAwaitReplacement(w, member)
		workersExpect(t, w, 6, 5)
	})
}

func TestTheRemediationTemplateOfTheCorpus(t *testing.T) {
	manifest := world.Corpus(t, "aws/cluster-template-md-remediation.yaml")
	world.Run(t, func(t *testing.T, w *world.World) {
		w.Apply(manifest)
		workersAwait(w, "demo")
		worker := workersOf(w, "demo")[0]
		workersMust(t, w.Nodes.SetCondition(worker.Status.NodeRef.Name, "e2e.remediation.condition", "False"))
		workersAwaitReplacement(w, worker)
		workersExpect(t, w, 6, 5)
		if plan := w.Plan(manifest); plan.Changes {
			t.Errorf("the second plan is %+v", plan)
		}
		w.Delete("demo")
		w.Until(func() bool { return !w.Exists("demo") })
		if left := w.AWS.Leftovers(); len(left) > 0 {
			t.Errorf("left %v", left)
		}
	})
}
