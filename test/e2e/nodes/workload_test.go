package nodes_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// workload is the cluster as a user of "bulkhead get kubeconfig" sees it.
type workload struct {
	*rig

	api kubernetes.Interface
}

func (r *rig) connect() workload {
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(r.bulkhead("get", "kubeconfig", "real")))
	r.must(err)
	// Over HTTP/1.1, a request that times out takes its dead connection with it.
	config.Timeout, config.QPS, config.NextProtos = 5*time.Second, -1, []string{"http/1.1"}
	api, err := kubernetes.NewForConfig(config)
	r.must(err)
	return workload{rig: r, api: api}
}

// ready lists the Ready nodes of one version.
func (w workload) ready(version string) (controlPlanes, workers []string, all int, err error) {
	nodes, err := w.api.CoreV1().Nodes().List(w.Context(), metav1.ListOptions{})
	if err != nil {
		return nil, nil, 0, err
	}
	for _, node := range nodes.Items {
		_, controls := node.Labels["node-role.kubernetes.io/control-plane"]
		switch {
		case !strings.HasPrefix(node.Status.NodeInfo.KubeletVersion, "v"+version):
		case !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}):
		case controls:
			controlPlanes = append(controlPlanes, node.Name)
		default:
			workers = append(workers, node.Name)
		}
	}
	return controlPlanes, workers, len(nodes.Items), nil
}

// wantNodes waits for an answer, but not for the nodes: the command before it has said that they are there.
func (w workload) wantNodes(version string, count int) (controlPlane, worker string) {
	w.Helper()
	var controlPlanes, workers []string
	var all int
	w.eventually("the API answers", func() (err error) { controlPlanes, workers, all, err = w.ready(version); return err })
	if len(controlPlanes) != count || len(workers) != 1 || all != count+1 {
		w.Fatalf("of %d nodes, control planes %v and workers %v are Ready at %s; want %d and 1", all, controlPlanes, workers, version, count)
	}
	return controlPlanes[0], workers[0]
}

// wantMembers asks etcd with its own client.
func (w workload) wantMembers(node string, count int) {
	w.Helper()
	const pki = "/etc/kubernetes/pki/etcd/"
	var list string
	w.eventually("etcd answers", func() (err error) {
		list, err = w.nodeRig("exec", node, "--", "sh", "-c", `exec "/proc/$(pgrep -x etcd)/root/usr/local/bin/etcdctl" "$@"`, "etcdctl",
			"--cacert", pki+"ca.crt", "--cert", pki+"healthcheck-client.crt", "--key", pki+"healthcheck-client.key", "member", "list")
		return err
	})
	if strings.Count(list, "\n") != count || strings.Count(list, ", started, ") != count || strings.Contains(list, ", true\n") {
		w.Errorf("want %d voting members:\n%s", count, list)
	}
}

// keepWriting makes numbered ConfigMaps until verify, which checks that every one that was acknowledged is there.
func (w workload) keepWriting() (verify func()) {
	ctx, stop := context.WithCancel(w.Context())
	configMaps := w.api.CoreV1().ConfigMaps(metav1.NamespaceDefault)
	var (
		writer       sync.WaitGroup
		acknowledged []string
		tries        int
		longestGap   time.Duration
	)
	last := time.Now()
	writer.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			tries++
			name := fmt.Sprint("write-", tries)
			if _, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
				utilnet.CloseIdleConnectionsFor(w.api.CoreV1().RESTClient().(*rest.RESTClient).Client.Transport)
				return
			}
			acknowledged, longestGap, last = append(acknowledged, name), max(longestGap, time.Since(last)), time.Now()
		}, 200*time.Millisecond)
	})
	w.Cleanup(writer.Wait)
	return func() {
		stop()
		writer.Wait()
		var stored *corev1.ConfigMapList
		w.eventually("the writes can be read", func() (err error) { stored, err = configMaps.List(w.Context(), metav1.ListOptions{}); return err })
		lost := slices.DeleteFunc(slices.Clone(acknowledged), func(name string) bool {
			return slices.ContainsFunc(stored.Items, func(c corev1.ConfigMap) bool { return c.Name == name })
		})
		w.Logf("writes: %d tried, %d acknowledged, %d lost; longest gap %s", tries, len(acknowledged), len(lost), longestGap.Round(100*time.Millisecond))
		if len(lost) > 0 || len(acknowledged) == 0 {
			w.Errorf("of %d acknowledged writes, these are gone: %v", len(acknowledged), lost)
		}
	}
}
