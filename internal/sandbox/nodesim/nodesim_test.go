package nodesim_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead/bulkhead/internal/kubeadm"
	"github.com/bulkhead/bulkhead/internal/sandbox/nodesim"
	"github.com/bulkhead/bulkhead/internal/sandbox/nodesim/nodesimtest"
	"github.com/bulkhead/bulkhead/internal/workload"
)

func inLab(t *testing.T, test func(*testing.T, *nodesimtest.Lab)) {
	synctest.Test(t, func(t *testing.T) { test(t, nodesimtest.New(t)) })
}

func TestServersFormTheClusterThatKubeadmWould(t *testing.T) {
	inLab(t, func(t *testing.T, lab *nodesimtest.Lab) {
		shop := lab.Start("shop")
		shop.Join("second", kubeadm.JoinControlPlane)
		shop.Join("worker", kubeadm.JoinWorker)
		node, err := shop.Connect().NodeByProviderID(t.Context(), "lab:///shop/worker")
		lab.Check(err)
		if node == nil || node.Name != "worker" || !workload.IsReady(node) || node.Status.NodeInfo.KubeletVersion != nodesimtest.Version {
			t.Fatalf("worker = %+v; not joined: %v", node, lab.Nodes.NotJoined())
		}
		api := shop.Connect().API()
		pods, err := api.CoreV1().Pods("kube-system").List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=second"})
		lab.Check(err)
		if len(pods.Items) != 4 {
			t.Errorf("static pods on the second node = %d, want 4", len(pods.Items))
		}
		proxy, err := api.AppsV1().DaemonSets("kube-system").Get(t.Context(), "kube-proxy", metav1.GetOptions{})
		lab.Check(err)
		if image := proxy.Spec.Template.Spec.Containers[0].Image; image != "registry.k8s.io/kube-proxy:"+nodesimtest.Version {
			t.Errorf("kube-proxy runs %s", image)
		}
	})
}

func TestServerStaysOutUnlessKubeadmWouldSucceed(t *testing.T) {
	for want, boot := range map[string]func(*testing.T, *nodesimtest.Lab, *nodesimtest.Cluster){
		"does not know its bootstrap token": func(_ *testing.T, _ *nodesimtest.Lab, shop *nodesimtest.Cluster) {
			shop.Boot("late", kubeadm.JoinWorker, "abcdef.0123456789abcdef")
		},
		"has expired": func(t *testing.T, lab *nodesimtest.Lab, shop *nodesimtest.Cluster) {
			token, err := shop.Connect().CreateToken(t.Context(), time.Minute)
			lab.Check(err)
			<-time.After(2 * time.Minute)
			shop.Boot("late", kubeadm.JoinWorker, token)
		},
		"CA hash does not match": func(_ *testing.T, lab *nodesimtest.Lab, shop *nodesimtest.Cluster) {
			shop.Keys = lab.Prepare("other").Keys
			shop.Join("late", kubeadm.JoinWorker)
		},
		"reaches no control plane": func(_ *testing.T, _ *nodesimtest.Lab, shop *nodesimtest.Cluster) {
			shop.Object.Spec.ControlPlaneEndpoint.Host = "elsewhere"
			shop.Join("late", kubeadm.JoinWorker)
		},
		"unhealthy cluster": func(_ *testing.T, _ *nodesimtest.Lab, shop *nodesimtest.Cluster) {
			shop.Join("second", kubeadm.JoinControlPlane)
			shop.Join("third", kubeadm.JoinControlPlane)
			shop.End("third")
			shop.Join("late", kubeadm.JoinControlPlane)
		},
	} {
		t.Run(want, func(t *testing.T) {
			inLab(t, func(t *testing.T, lab *nodesimtest.Lab) {
				boot(t, lab, lab.Start("shop"))
				if got := lab.Nodes.NotJoined()["shop/late"]; !strings.Contains(got, want) {
					t.Errorf("reason = %q", got)
				}
			})
		})
	}
}

func TestAnotherClustersKubeconfigIsRejected(t *testing.T) {
	inLab(t, func(t *testing.T, lab *nodesimtest.Lab) {
		lab.Start("shop")
		if _, err := lab.Prepare("shop").Connect().Nodes(t.Context()); err == nil || !strings.Contains(err.Error(), "unknown authority") {
			t.Errorf("error = %v", err)
		}
	})
}

func TestNodesWaitForANetworkPlugin(t *testing.T) {
	inLab(t, func(t *testing.T, lab *nodesimtest.Lab) {
		lab.Nodes.RequireNetworkPlugin()
		shop := lab.Start("shop").Connect()
		for _, step := range []struct {
			daemonSet string
			ready     bool
		}{{"log-shipper", false}, {"calico-node", true}} {
			_, err := shop.API().AppsV1().DaemonSets("kube-system").Create(t.Context(), &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: step.daemonSet}}, metav1.CreateOptions{})
			lab.Check(err)
			<-time.After(time.Second)
			node, err := shop.Node(t.Context(), "first")
			lab.Check(err)
			if workload.IsReady(node) != step.ready || workload.AwaitsNetworkPlugin(node) == step.ready {
				t.Errorf("after %s, conditions = %v", step.daemonSet, node.Status.Conditions)
			}
		}
	})
}

func TestLosingQuorumIsRecordedAndFailsTheAPI(t *testing.T) {
	inLab(t, func(t *testing.T, lab *nodesimtest.Lab) {
		shop := lab.Start("shop")
		shop.Join("second", kubeadm.JoinControlPlane)
		shop.End("second")
		want := []nodesim.Incident{
			{Kind: nodesim.EndedAsMember, Cluster: "shop", Server: "shop/second"}, {Kind: nodesim.QuorumLost, Cluster: "shop", Server: "shop/second"},
		}
		if got := lab.Nodes.Incidents(); !slices.Equal(got, want) {
			t.Errorf("incidents = %v", got)
		}
		if _, err := shop.Connect().Nodes(t.Context()); !apierrors.IsInternalError(err) {
			t.Errorf("error = %v", err)
		}
	})
}

func TestServerThatBootedUnobservedJoinsAfterARestore(t *testing.T) {
	inLab(t, func(t *testing.T, lab *nodesimtest.Lab) {
		shop := lab.Start("shop")
		var saved []byte
		lab.Nodes.OnChange(func() { saved, _ = lab.Nodes.Snapshot() })
		lab.Nodes.SetBootDelay(time.Minute)
		shop.Join("worker", kubeadm.JoinWorker)
		<-time.After(24 * time.Hour)

		restored := nodesim.New(lab)
		lab.Check(restored.Restore(saved))
		nodes, err := restored.API("shop").CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		lab.Check(err)
		if len(nodes.Items) != 2 {
			t.Errorf("nodes = %d, want 2; not joined: %v", len(nodes.Items), restored.NotJoined())
		}
	})
}
