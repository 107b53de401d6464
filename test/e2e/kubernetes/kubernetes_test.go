package kubernetes

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/test/e2e/harness"
	"github.com/bulkhead/bulkhead/test/moto"
)

func TestReplicasFailOverAndDeletesNeedNone(t *testing.T) {
	r := startRig(t)
	r.install()
	leader := r.serve("--webhook-address", r.webhooks)
	r.awaitLeading(leader)
	standby := r.serve()
	r.Eventually(func() error {
		if r.try("apply", "--dry-run=server", "-f", r.Write("bad.yaml", strings.Replace(harness.Cluster("bad", 1), "10.0.0.0/16", "10.0.0.0/8", 1))) == nil {
			return fmt.Errorf("the webhook lets a bad object pass")
		}
		return nil
	})
	var once sync.Once
	r.cloud.After(func(call moto.Call, _ *moto.Reply) (deliver bool) {
		if deliver = true; call.Action == "CreateNatGateway" {
			once.Do(func() { leader.Kill(); deliver = false })
		}
		return deliver
	})
	r.kubectl("apply", "-f", r.Write("one.yaml", harness.Cluster("one", 2)))
	r.awaitReady(1, 2)
	r.awaitLeading(standby)
	if got := []int{r.count("VPC"), r.count("NAT gateway"), r.count("instance")}; !slices.Equal(got, []int{1, 3, 2}) {
		t.Errorf("VPCs, NAT gateways and instances: %v, in %v", got, r.cloud.Leftovers(t))
	}
	if metrics := standby.metrics(); !strings.Contains(metrics, `action="RunInstances"`) {
		t.Errorf("the metrics lack cloud calls:\n%s", metrics)
	}

	// A frozen leader has lost its lease when it wakes, and ends.
	r.Must(standby.Signal(syscall.SIGSTOP))
	third := r.serve()
	r.awaitLeading(third)
	r.Must(standby.Signal(syscall.SIGCONT))
	<-standby.Ended
	third.Kill()

	r.kubectl("annotate", "cluster", "one", "bulkhead.dev/deletion-protection=true")
	r.wantRefusal(r.try("delete", "cluster", "one", "--wait=false"), "is protected")
	r.kubectl("annotate", "cluster", "one", "bulkhead.dev/deletion-protection-")
	r.kubectl("delete", "cluster", "one", "--wait=false")
	r.serve()
	r.kubectl("wait", "--for=delete", "cluster/one", "--timeout", harness.Patience.String())
	r.wantNothingLeft()
}

func TestTwoShardsSplitTenClusters(t *testing.T) {
	r := startRig(t)
	r.install()
	shards := []string{"a", "b"}
	var fleet string
	for i := range 10 {
		fleet += strings.Replace(harness.Cluster(fmt.Sprint("c", i), 1), "kind: Cluster\nmetadata:\n", "kind: Cluster\nmetadata:\n  labels: {bulkhead.dev/shard: "+shards[i%2]+"}\n", 1)
	}
	replicas := []replica{r.serve("--shard", "a", "--webhook-address", r.webhooks), r.serve("--shard", "b")}
	r.awaitLeading(replicas[0])
	r.kubectl("apply", "-f", r.Write("fleet.yaml", fleet))
	r.awaitReady(10, 1)
	for i, replica := range replicas {
		for _, action := range []string{"CreateVpc", "RunInstances"} {
			if !regexp.MustCompile(`(?m)^bulkhead_cloud_calls_total\{.*action="` + action + `".*\} 5$`).MatchString(replica.metrics()) {
				t.Errorf("shard %s did not call %s five times:\n%s", shards[i], action, replica.metrics())
			}
		}
	}
	if r.count("VPC") != 10 || r.count("instance") != 10 {
		t.Errorf("%d VPCs and %d instances, want 10 of each", r.count("VPC"), r.count("instance"))
	}
}

func TestMoveRestoreAndOrphans(t *testing.T) {
	r := startRig(t)
	r.install()
	r.Bulkhead("apply", "--yes", "--state-dir", "foreign", "-f", r.Write("bystander.yaml", harness.Cluster("bystander", 1)))
	bystander := r.cloud.Leftovers(t)
	manifest := r.Write("one.yaml", harness.Cluster("one", 2))
	r.Bulkhead("apply", "--yes", "-f", manifest)
	r.cloud.ResetCounts()
	// An apply runs the controllers until they have seen every object.
	wantAtRest := func(stage string, store ...string) {
		t.Helper()
		r.Bulkhead(append(store, "apply", "--yes", "-f", manifest)...)
		if counts := r.cloud.Counts(); counts.Writes > 0 {
			t.Fatalf("%s: %v", stage, counts.Actions)
		}
	}
	r.awaitLeading(r.serve("--webhook-address", r.webhooks))
	r.Bulkhead("move", "--yes", "--to-kubeconfig", admin)
	wantAtRest("on Kubernetes", "--kubeconfig", admin)
	if left := r.Bulkhead("get", "clusters"); left != "" {
		t.Errorf("the folder still has %s", left)
	}
	r.Bulkhead("move", "--yes", "--from-kubeconfig", admin)
	wantAtRest("back in the folder")
	if left := r.kubectl("get", "clusters,machines", "-o", "name"); left != "" {
		t.Errorf("Kubernetes still has %s", left)
	}
	secret := r.Write("passphrase", "correct horse")
	r.Bulkhead("backup", "backup.age", "--passphrase-file", secret)
	r.Must(os.RemoveAll(filepath.Join(r.Dir, "state")))
	r.Bulkhead("restore", "backup.age", "--passphrase-file", secret)
	wantAtRest("restored")
	if found := r.Bulkhead("orphans"); strings.Contains(found, "/one") || !strings.Contains(found, "/bystander") {
		t.Errorf("the orphans are %s", found)
	}

	r.Must(os.RemoveAll(filepath.Join(r.Dir, "state")))
	r.Bulkhead("orphans", "--delete", "one", "--yes", "--timeout", harness.Patience.String())
	if left := r.cloud.Leftovers(t); !slices.Equal(left, bystander) {
		t.Errorf("the cloud has %v, want only the bystander's %v", left, bystander)
	}
}
