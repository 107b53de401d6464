package workload_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/kubeadm"
	"github.com/bulkhead/bulkhead/internal/sandbox/nodesim/nodesimtest"
	"github.com/bulkhead/bulkhead/internal/workload"
)

func inLab(t *testing.T, test func(*testing.T, *nodesimtest.Lab, *nodesimtest.Cluster)) {
	synctest.Test(t, func(t *testing.T) {
		lab := nodesimtest.New(t)
		test(t, lab, lab.Start("shop"))
	})
}

func TestKubeconfigCannotRunProgramsOrReadFiles(t *testing.T) {
	const form = `{clusters: [{name: c, cluster: {server: "https://shop:6443", %s}}], users: [{name: u, user: {%s}}],
contexts: [{name: x, context: {cluster: c, user: u}}], current-context: x}`
	for kubeconfig, want := range map[string]string{
		fmt.Sprintf(form, "", "exec: {command: helper}"):             "credential plug-in",
		fmt.Sprintf(form, "", "auth-provider: {name: oidc}"):         "credential plug-in",
		fmt.Sprintf(form, "", "tokenFile: token"):                    "names a file",
		fmt.Sprintf(form, "", "client-key: key.pem"):                 "names a file",
		fmt.Sprintf(form, "certificate-authority: ca", "token: abc"): "names a file",
		"users: hunter2": "is not a kubeconfig",
		"":               "is incomplete",
	} {
		lab := nodesimtest.New(t)
		shop := lab.Prepare("shop")
		lab.Secrets["shop-kubeconfig"].Data["value"] = []byte(kubeconfig)
		_, err := lab.Clusters.For(t.Context(), shop.Object)
		if !fault.IsPermanent(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: error = %v, want %q", kubeconfig, err, want)
		}
	}
}

func TestConnectionFollowsItsSecret(t *testing.T) {
	inLab(t, func(t *testing.T, lab *nodesimtest.Lab, shop *nodesimtest.Cluster) {
		first := shop.Connect()
		if shop.Connect() != first {
			t.Error("an unchanged Secret made a new connection")
		}
		if lab.Prepare("shop").Connect() == first {
			t.Error("a changed Secret kept the old connection")
		}
		delete(lab.Secrets, "shop-kubeconfig")
		if _, err := lab.Clusters.For(t.Context(), shop.Object); !errors.Is(err, workload.ErrNoKubeconfig) {
			t.Errorf("error = %v", err)
		}
	})
}

func TestSilentClusterHoldsOneCallerAndRecovers(t *testing.T) {
	inLab(t, func(t *testing.T, lab *nodesimtest.Lab, shop *nodesimtest.Cluster) {
		connected := shop.Connect()
		lab.Nodes.DropTraffic("shop", true)
		if _, err := connected.Nodes(t.Context()); !workload.IsUnreachable(err) {
			t.Fatalf("error = %v", err)
		}
		<-time.After(time.Minute)
		var held atomic.Int32
		for range 20 {
			held.Add(1)
			go func() {
				defer held.Add(-1)
				if _, err := connected.CreateToken(t.Context(), time.Minute); !workload.IsUnreachable(err) {
					t.Errorf("error = %v", err)
				}
			}()
		}
		synctest.Wait()
		if got := held.Load(); got != 1 {
			t.Errorf("%d callers are waiting, want 1", got)
		}
		lab.Nodes.DropTraffic("shop", false)
		<-time.After(time.Minute)
		_, err := connected.Nodes(t.Context())
		lab.Check(err)
	})
}

func TestNodePatchIsSeenAtOnceAndLosesNoTaint(t *testing.T) {
	inLab(t, func(t *testing.T, lab *nodesimtest.Lab, shop *nodesimtest.Cluster) {
		connected := shop.Connect()
		stale, err := connected.Node(t.Context(), "first")
		lab.Check(err)
		taint := func(key string) func(*corev1.Node) {
			return func(node *corev1.Node) { node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key}) }
		}
		lab.Check(connected.PatchNode(t.Context(), stale, taint("one")))
		if err := connected.PatchNode(t.Context(), stale, taint("two")); !apierrors.IsConflict(err) {
			t.Errorf("error = %v, want a conflict", err)
		}
		node, err := connected.Node(t.Context(), "first")
		lab.Check(err)
		if taints := node.Spec.Taints; taints[len(taints)-1].Key != "one" {
			t.Errorf("taints = %v", taints)
		}
	})
}

func TestExtendedTokenOutlivesItsFirstExpiry(t *testing.T) {
	inLab(t, func(t *testing.T, lab *nodesimtest.Lab, shop *nodesimtest.Cluster) {
		token, err := shop.Connect().CreateToken(t.Context(), 15*time.Minute)
		lab.Check(err)
		<-time.After(10 * time.Minute)
		lab.Check(shop.Connect().ExtendToken(t.Context(), token, 15*time.Minute))
		<-time.After(10 * time.Minute)
		shop.Boot("in-time", kubeadm.JoinWorker, token)
		lab.Check(shop.Connect().DeleteToken(t.Context(), token))
		shop.Boot("late", kubeadm.JoinWorker, token)
		if out := lab.Nodes.NotJoined(); len(out) != 1 || out["shop/late"] == "" {
			t.Errorf("not joined = %v, want only the late server", out)
		}
	})
}

func drain(t *testing.T, lab *nodesimtest.Lab, shop *nodesimtest.Cluster) (waitingFor string) {
	for range 3 {
		<-time.After(2 * time.Second)
		var err error
		waitingFor, err = shop.Connect().Drain(t.Context(), "first")
		lab.Check(err)
	}
	return waitingFor
}

func TestDrainNamesTheBudgetItWaitsFor(t *testing.T) {
	inLab(t, func(t *testing.T, lab *nodesimtest.Lab, shop *nodesimtest.Cluster) {
		guarded := map[string]string{"app": "db"}
		lab.Check(errors.Join(
			lab.Nodes.AddPod("first", "db", guarded), lab.Nodes.AddPod("first", "web", nil),
			lab.Nodes.AddPod("first", "agent", map[string]string{"cluster.x-k8s.io/drain": "skip"}),
			lab.Nodes.SetBudget("shop", "keep-db", guarded, 0)))
		if got := drain(t, lab, shop); !strings.Contains(got, "default/db") || !strings.Contains(got, "keep-db") || strings.Contains(got, "web") {
			t.Errorf("waiting for %q", got)
		}
		lab.Check(lab.Nodes.SetBudget("shop", "keep-db", guarded, 1))
		if got := drain(t, lab, shop); got != "" {
			t.Errorf("waiting for %q", got)
		}
		pods, err := lab.Nodes.API("shop").CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})
		lab.Check(err)
		node, err := shop.Connect().Node(t.Context(), "first")
		lab.Check(err)
		if len(pods.Items) != 1 || pods.Items[0].Name != "agent" || !node.Spec.Unschedulable {
			t.Errorf("pods = %v, cordoned = %v", pods.Items, node.Spec.Unschedulable)
		}
	})
}

func TestDrainOfALostNodeEnds(t *testing.T) {
	inLab(t, func(t *testing.T, lab *nodesimtest.Lab, shop *nodesimtest.Cluster) {
		lab.Check(errors.Join(lab.Nodes.AddPod("first", "web", nil), lab.Nodes.HaltKubelet("first", true)))
		if got := drain(t, lab, shop); got != "" {
			t.Errorf("waiting for %q", got)
		}
		pod, err := lab.Nodes.API("shop").CoreV1().Pods("default").Get(t.Context(), "web", metav1.GetOptions{})
		if err != nil || pod.DeletionTimestamp == nil {
			t.Errorf("the pod should be stuck terminating: %v, %v", pod, err)
		}
	})
}

func TestVolumesOfPodsThatStayAreNotWaitedFor(t *testing.T) {
	inLab(t, func(t *testing.T, lab *nodesimtest.Lab, shop *nodesimtest.Cluster) {
		connected := shop.Connect()
		lab.Check(connected.Create(t.Context(), objects(t,
			`{apiVersion: v1, kind: PersistentVolume, metadata: {name: logs}, spec: {csi: {driver: ebs, volumeHandle: vol-1}}}`,
			`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: logs}, spec: {volumeName: logs}}`,
			`{apiVersion: v1, kind: Pod, metadata: {name: agent, labels: {cluster.x-k8s.io/drain: skip}},
			  spec: {nodeName: first, volumes: [{name: logs, persistentVolumeClaim: {claimName: logs}}]}}`)))
		node, err := connected.Node(t.Context(), "first")
		lab.Check(err)
		lab.Check(connected.PatchNode(t.Context(), node, func(node *corev1.Node) {
			node.Status.VolumesAttached = []corev1.AttachedVolume{{Name: "kubernetes.io/csi/ebs^vol-1"}, {Name: "kubernetes.io/csi/ebs^vol-2"}}
		}))
		attached, err := connected.AttachedVolumes(t.Context(), "first")
		if err != nil || fmt.Sprint(attached) != "[kubernetes.io/csi/ebs^vol-2]" {
			t.Errorf("attached = %v, %v", attached, err)
		}
	})
}

func objects(t *testing.T, documents ...string) (parsed []*unstructured.Unstructured) {
	for _, document := range documents {
		obj := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(document), obj); err != nil {
			t.Fatal(err)
		}
		parsed = append(parsed, obj)
	}
	return parsed
}

func TestEtcdMembersAreJudgedOneByOne(t *testing.T) {
	inLab(t, func(t *testing.T, lab *nodesimtest.Lab, shop *nodesimtest.Cluster) {
		for _, name := range []string{"full", "gone", "well"} {
			shop.Join(name, kubeadm.JoinControlPlane)
		}
		lab.Nodes.SetBootDelay(time.Minute)
		shop.Join("young", kubeadm.JoinControlPlane)
		<-time.After(time.Minute)
		lab.Check(lab.Nodes.SetAlarms("full", "NOSPACE"))
		shop.End("gone")

		members, err := shop.Connect().Etcd().Members(t.Context())
		lab.Check(err)
		var got []string
		for _, m := range members {
			got = append(got, fmt.Sprint(m.Name, " ", m.Healthy, m.Leader, m.Learner, m.Alarms))
		}
		want := "first true true false []; full false false false [NOSPACE]; gone false false false []; well true false false []; young false false true []"
		if strings.Join(got, "; ") != want {
			t.Errorf("name, healthy, leader, learner, alarms = %q", got)
		}
	})
}

func TestLeaderHandsOverAndLeavesWithoutIncident(t *testing.T) {
	inLab(t, func(t *testing.T, lab *nodesimtest.Lab, shop *nodesimtest.Cluster) {
		shop.Join("second", kubeadm.JoinControlPlane)
		etcd := shop.Connect().Etcd()
		members, err := etcd.Members(t.Context())
		lab.Check(err)
		lab.Check(etcd.MoveLeader(t.Context(), members[0], members[1]))
		lab.Check(errors.Join(etcd.RemoveMember(t.Context(), members[0].ID), etcd.RemoveMember(t.Context(), members[0].ID)))
		shop.End("first")
		if err := etcd.RemoveMember(t.Context(), members[1].ID); err == nil {
			t.Error("the last member was removed")
		}
		left, leader, err := lab.Nodes.Members("shop")
		if err != nil || len(left) != 1 || leader != "second" || len(lab.Nodes.Incidents()) > 0 {
			t.Errorf("members = %v, leader = %s, incidents = %v, error = %v", left, leader, lab.Nodes.Incidents(), err)
		}
	})
}
