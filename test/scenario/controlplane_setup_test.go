package scenario

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
	"github.com/bulkhead/bulkhead/test/world"
)

// planeManifest is a cluster with no workers. Its keys are ECDSA, which is quick to make.
func planeManifest(name string, replicas int) string {
	return fmt.Sprintf(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: %[1]s}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: %[1]s}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: %[1]s}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata: {name: %[1]s}
spec: {region: eu-west-1, sshKeyName: "", controlPlaneLoadBalancer: {loadBalancerType: nlb}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata: {name: %[1]s}
spec:
  template:
    spec: {instanceType: t3.large, iamInstanceProfile: control-plane.cluster-api-provider-aws.sigs.k8s.io}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  version: v1.33.4
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: %[1]s}
  kubeadmConfigSpec:
    clusterConfiguration: {encryptionAlgorithm: ECDSA-P256}
`, name, replicas)
}

// plane is one control plane in a world.
type plane struct {
	*world.World
	t    *testing.T
	name string
	// launched has the id of every instance that the cloud has made.
	launched map[string]bool
}

func newPlane(t *testing.T, w *world.World, name string) plane {
	p := plane{World: w, t: t, name: name, launched: map[string]bool{}}
	w.AWS.After(func(_ context.Context, _ awssim.Call, reply any) error {
		if run, ok := reply.(*ec2.RunInstancesOutput); ok && run != nil {
			p.launched[*run.Instances[0].InstanceId] = true
		}
		return nil
	})
	return p
}

// runPlane runs a test on a control plane that is applied, but not built yet. Its nodes take a while to join.
func runPlane(t *testing.T, replicas int, test func(*testing.T, plane)) {
	t.Parallel()
	world.Run(t, func(t *testing.T, w *world.World) {
		w.Nodes.SetBootDelay(20 * time.Second)
		w.Apply(planeManifest("demo", replicas))
		test(t, newPlane(t, w, "demo"))
	})
}

// runBuiltPlane is runPlane once the control plane is healthy.
func runBuiltPlane(t *testing.T, replicas int, test func(*testing.T, plane)) {
	runPlane(t, replicas, func(t *testing.T, p plane) {
		p.settleAt(replicas)
		test(t, p)
	})
}

func (p plane) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p plane) object() *controlplanev1.KubeadmControlPlane {
	object := &controlplanev1.KubeadmControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: p.name}}
	p.Refresh(object)
	return object
}

func (p plane) change(edit func(*controlplanev1.KubeadmControlPlaneSpec)) {
	p.t.Helper()
	object := p.object()
	p.Edit(object, func() { edit(&object.Spec) })
}

// machines returns them oldest first.
func (p plane) machines() []*clusterv1.Machine {
	machines := guardtest.All(p.Driver, &clusterv1.Machine{}, guard.Members(metav1.NamespaceDefault, p.name), client.HasLabels{clusterv1.MachineControlPlaneLabel})
	slices.SortStableFunc(machines, func(a, b *clusterv1.Machine) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return machines
}

func (p plane) secret(suffix string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: p.name + "-" + suffix}}
	p.Refresh(secret)
	return secret
}

func (p plane) members() []string {
	members, _, _ := p.Nodes.Members(p.name)
	return members
}

func (p plane) terminate(machine *clusterv1.Machine) {
	p.t.Helper()
	p.must(p.AWS.Terminate(path.Base(machine.Spec.ProviderID)))
}

// settleAt lets everything happen, and wants that many healthy, current machines, each with a member.
func (p plane) settleAt(replicas int) {
	p.t.Helper()
	p.Settle()
	object := p.object()
	healthy := guard.IsTrue(object, clusterv1.AvailableCondition) && guard.IsTrue(object, controlplanev1.KubeadmControlPlaneEtcdClusterHealthyCondition) &&
		guard.IsTrue(object, clusterv1.MachinesUpToDateCondition) && guard.Trouble(object) == nil
	if !healthy || len(p.machines()) != replicas || len(p.members()) != replicas {
		p.t.Fatalf("want %d healthy members; etcd has %v, and these have not joined: %v\n%s\n%+v",
			replicas, p.members(), p.Nodes.NotJoined(), p.Describe(p.name), object.Status.Conditions)
	}
}

func (p plane) wantLaunched(count int) {
	p.t.Helper()
	if got := len(p.launched); got != count {
		p.t.Errorf("%d instances were launched, want %d", got, count)
	}
}

// wantIncidents allows only those that the test itself caused.
func (p plane) wantIncidents(count int) {
	p.t.Helper()
	if got := p.Nodes.Incidents(); len(got) != count {
		p.t.Errorf("etcd's incidents are %v, want %d", got, count)
	}
}

func (p plane) wantMessage(conditionType, part string) {
	p.t.Helper()
	if got := meta.FindStatusCondition(p.object().Status.Conditions, conditionType); got == nil || !strings.Contains(got.Message, part) {
		p.t.Errorf("%s is %+v, want a message with %q", conditionType, got, part)
	}
}

func (p plane) wantCause(part string) {
	p.t.Helper()
	if cause := p.Inspect(p.name).Cause(); cause == nil || !strings.Contains(cause.Detail, part) {
		p.t.Errorf("the cluster's cause is %+v, want one with %q", cause, part)
	}
}

func (p plane) checkHealth() {
	p.Apply(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata: {name: demo}
spec:
  clusterName: demo
  selector: {matchLabels: {cluster.x-k8s.io/control-plane: ""}}
  checks:
    nodeStartupTimeoutSeconds: 120
    unhealthyNodeConditions: [{type: Ready, status: Unknown, timeoutSeconds: 60}]
`)
}

func (p plane) secrets() (names []string) {
	for _, secret := range guardtest.All(p.Driver, &corev1.Secret{}) {
		names = append(names, secret.Name)
	}
	return names
}
