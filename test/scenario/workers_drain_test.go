package scenario

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/test/world"
)

var workersGuardedPod = map[string]string{"app": "db"}

// workersStuckDrain runs a test on a worker whose deletion a disruption budget has held up for three minutes.
func workersStuckDrain(t *testing.T, test func(*testing.T, *world.World, *clusterv1.Machine)) {
	t.Helper()
	workersRun(t, func(t *testing.T, w *world.World) {
		worker := workersOf(w, "demo")[0]
		workersMust(t, w.Nodes.AddPod(worker.Status.NodeRef.Name, "db-0", workersGuardedPod), w.Nodes.SetBudget("demo", "db-budget", workersGuardedPod, 0))
		w.Remove(worker)
		w.Advance(3 * time.Minute)
		workersSay(t, w, worker, clusterv1.DeletingCondition, "default/db-0", "db-budget")
		node, err := w.Nodes.API("demo").CoreV1().Nodes().Get(t.Context(), worker.Status.NodeRef.Name, metav1.GetOptions{})
		if err != nil || !node.Spec.Unschedulable || !workersInstanceRuns(w, worker) {
			t.Fatalf("the node is not cordoned and running: %v", err)
		}
		test(t, w, worker)
	})
}

// Drain never ends.
func TestADrainThatABudgetHoldsHasWaysOut(t *testing.T) {
	for name, wayOut := range map[string]func(*world.World, *clusterv1.Machine) error{
		"the budget allows it": func(w *world.World, _ *clusterv1.Machine) error {
			return w.Nodes.SetBudget("demo", "db-budget", workersGuardedPod, 1)
		},
		"the deployment gets a timeout": func(w *world.World, _ *clusterv1.Machine) error {
			deployment := workersDeployment("demo")
			w.Edit(deployment, func() { deployment.Spec.Template.Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(200)) })
			return nil
		},
		"the machine is excused": func(w *world.World, worker *clusterv1.Machine) error {
			w.Edit(worker, func() { guard.SetAnnotation(worker, clusterv1.ExcludeNodeDrainingAnnotation, "true") })
			return nil
		},
		"the kubelet stops": func(w *world.World, worker *clusterv1.Machine) error {
			return w.Nodes.HaltKubelet(worker.Status.NodeRef.Name, true)
		},
	} {
		t.Run(name, func(t *testing.T) {
			workersStuckDrain(t, func(t *testing.T, w *world.World, worker *clusterv1.Machine) {
				workersMust(t, wayOut(w, worker))
				workersAwait(w, "demo")
				workersExpect(t, w, 4, 3)
			})
		})
	}
}

func TestDeletingTheClusterEndsAStuckDrain(t *testing.T) {
	workersStuckDrain(t, func(t *testing.T, w *world.World, _ *clusterv1.Machine) {
		w.Delete("demo")
		w.Until(func() bool { return !w.Exists("demo") })
		if left := w.AWS.Leftovers(); len(left) > 0 {
			t.Errorf("left %v", left)
		}
	})
}

// Drain never ends.
func TestADrainWaitsForAnUnreachableClusterOnlyUntilItsTimeouts(t *testing.T) {
	workersRun(t, func(t *testing.T, w *world.World) {
		worker, deployment := workersOf(w, "demo")[0], workersDeployment("demo")
		w.Nodes.DropTraffic("demo", true)
		w.Remove(worker)
		w.Advance(3 * time.Minute)
		workersSay(t, w, worker, clusterv1.DeletingCondition, "cannot be reached", "nodeDrainTimeoutSeconds")
		w.Edit(deployment, func() {
			deployment.Spec.Template.Spec.Deletion = clusterv1.MachineDeletionSpec{NodeDrainTimeoutSeconds: new(int32(60)), NodeVolumeDetachTimeoutSeconds: new(int32(60))}
		})
		if w.Until(func() bool { return !w.Refresh(worker.DeepCopy()) }); workersInstanceRuns(w, worker) {
			t.Error("the instance outlived its Machine")
		}
	})
}
