package scenario

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
	"github.com/bulkhead/bulkhead/test/world"
)

// workersExample is the AWS example under another name, with one control plane machine and two workers.
func workersExample(t *testing.T, name string, replacements ...string) string {
	t.Helper()
	text, err := os.ReadFile("../../examples/aws/cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	manifest := strings.NewReplacer("demo", name, "replicas: 3", "replicas: 1").Replace(string(text))
	for pair := range slices.Chunk(replacements, 2) {
		// The workers come last in the file.
		i := strings.LastIndex(manifest, pair[0])
		if i < 0 {
			t.Fatalf("the example has no %q", pair[0])
		}
		manifest = manifest[:i] + pair[1] + manifest[i+len(pair[0]):]
	}
	return manifest
}

const workersHealthCheck = `
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata: {name: demo}
spec:
  clusterName: demo
  selector:
    matchLabels: {cluster.x-k8s.io/deployment-name: demo-workers}
  checks:
    nodeStartupTimeoutSeconds: 120
    unhealthyNodeConditions: [{type: Ready, status: Unknown, timeoutSeconds: 60}]
    unhealthyMachineConditions: [{type: NodeReady, status: Unknown, timeoutSeconds: 60}]
`

// workersRun runs a test on the cluster "demo", once it is ready.
func workersRun(t *testing.T, test func(*testing.T, *world.World)) {
	t.Helper()
	manifest := workersExample(t, "demo")
	world.Run(t, func(t *testing.T, w *world.World) {
		w.Apply(manifest)
		workersAwait(w, "demo")
		test(t, w)
	})
}

// workersAwait runs until apply would be done. It looks seldom, as each look is a whole forecast.
func workersAwait(w *world.World, name string) {
	for end := time.Now().Add(30 * time.Minute); time.Now().Before(end); {
		if w.Advance(5 * time.Second); w.Ready(name) {
			return
		}
	}
	w.RequireReady(name)
}

func workersOf(w *world.World, cluster string) []*clusterv1.Machine {
	all := guardtest.All(w.Driver, &clusterv1.Machine{}, client.MatchingLabels{clusterv1.ClusterNameLabel: cluster})
	return slices.DeleteFunc(all, census.IsControlPlane)
}

func workersDeployment(cluster string) *clusterv1.MachineDeployment {
	return &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: cluster + "-workers"}}
}

func workersInstanceID(machine *clusterv1.Machine) string { return path.Base(machine.Spec.ProviderID) }

func workersInstanceRuns(w *world.World, machine *clusterv1.Machine) bool {
	return slices.ContainsFunc(w.AWS.Instances(), func(instance awssim.Instance) bool { return instance.ID == workersInstanceID(machine) })
}

// workersExpect checks how many instances were ever launched, and that the cloud, the Machines and the Nodes agree on how many are left.
func workersExpect(t *testing.T, w *world.World, launched, left int) {
	t.Helper()
	nodes, err := w.Nodes.API("demo").CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	launches := 0
	for _, call := range w.AWS.Calls("RunInstances") {
		if call.Err == nil {
			launches++
		}
	}
	got := []int{launches, len(w.AWS.Instances()), len(guardtest.All(w.Driver, &clusterv1.Machine{})), len(nodes.Items)}
	if want := []int{launched, left, left, left}; !slices.Equal(got, want) {
		t.Errorf("launches, instances, Machines and Nodes = %v, want %v\n%s", got, want, w.Describe("demo"))
	}
}

func workersSay(t *testing.T, w *world.World, obj guard.Conditioned, conditionType string, parts ...string) {
	t.Helper()
	w.Refresh(obj)
	for _, part := range parts {
		if message := census.Condition(obj, conditionType).Message; !strings.Contains(message, part) {
			t.Errorf("%s of %s says %q, want %q in it", conditionType, obj.GetName(), message, part)
		}
	}
}

func workersMust(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}
