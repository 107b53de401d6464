package nodes_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

func TestKopsManifestOnBareNodes(t *testing.T) {
	r := startRig(t)
	r.serveNodes()
	r.serveMirror()
	r.stage("install and create 1+1", func() { r.applyKops("t3.large") })
	w := r.connect()
	_, worker := w.wantNodes(newer, 1)
	r.bulkhead("plan", "--detailed-exitcode", "-f", r.manifest())
	w.wantCharts()
	if runtime, err := r.nodeRig("exec", worker, "--", "sh", "-c", `readlink "/proc/$(pgrep -x containerd)/exe"`); runtime != "/usr/local/bin/containerd\n" {
		t.Errorf("the worker runs %q (%v), and not the containerd that its user data installs", runtime, err)
	}

	w.wantEvictionDuring("roll", func() { r.applyKops("m5.large") })
	if _, rolled := w.wantNodes(newer, 1); rolled == worker {
		t.Errorf("%s was not replaced", worker)
	}
	r.wantInstances(3, 2)

	w.wantEvictionDuring("delete-group", func() { r.bulkhead("delete", "ig", "blue", "--yes", "--timeout", patience.String()) })
	r.wantInstances(3, 1)
	r.deleteCluster()
}

func (r *rig) applyKops(machineType string) {
	fill := strings.NewReplacer("${IMAGE}", images[bare], "${VERSION}", newer, "${MIRROR}", mirrorAddress, "${TYPE}", machineType)
	r.write(r.manifest(), []byte(fill.Replace(string(r.read("testdata/kops.yaml")))))
	r.bulkhead("apply", "--yes", "--timeout", patience.String(), "-f", r.manifest())
}

func (w workload) wantCharts() {
	stored, err := w.api.CoreV1().ConfigMaps(metav1.NamespaceAll).List(w.Context(), metav1.ListOptions{})
	w.must(err)
	for chart, value := range map[string]string{"flannel": "10.244.0.0/16", "aws-cloud-controller-manager": "--cluster-name=real", "aws-ebs-csi-driver": "us-east-1"} {
		if !slices.ContainsFunc(stored.Items, func(c corev1.ConfigMap) bool {
			return c.Name == "chart-"+chart && strings.Contains(c.Data["values"], value)
		}) {
			w.Errorf("the chart %s is not installed with the value %s", chart, value)
		}
	}
}

// wantEvictionDuring runs a pod on the group. Only a kubelet that is still alive can report that an evicted pod has stopped.
func (w workload) wantEvictionDuring(name string, change func()) {
	pods := w.api.CoreV1().Pods(metav1.NamespaceDefault)
	pod, err := pods.Create(w.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{
		NodeSelector: map[string]string{"example.com/colour": "blue"}, TerminationGracePeriodSeconds: new(int64(2)),
		Containers: []corev1.Container{{Name: "idle", Image: "rig.test/busybox:1"}},
	}}, metav1.CreateOptions{})
	w.must(err)
	w.eventually("the pod runs", func() error {
		if pod, err = pods.Get(w.Context(), name, metav1.GetOptions{}); err != nil || pod.Status.Phase != corev1.PodRunning {
			return errors.Join(err, fmt.Errorf("it is %s", pod.Status.Phase))
		}
		return nil
	})
	changes, err := watchtools.NewRetryWatcherWithContext(w.Context(), pod.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: pods.Watch})
	w.must(err)
	defer changes.Stop()
	w.stage(name, change)
	if _, err := pods.Get(w.Context(), name, metav1.GetOptions{}); err == nil {
		w.Fatalf("the pod %s is still there", name)
	}
	for event := range changes.ResultChan() {
		if last, ok := event.Object.(*corev1.Pod); ok && event.Type == watch.Deleted {
			evicted := slices.ContainsFunc(last.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == "EvictionByEvictionAPI" })
			if !evicted || last.Status.ContainerStatuses[0].State.Terminated == nil {
				w.Errorf("the pod %s was not evicted while its node ran: %+v", name, last.Status)
			}
			return
		}
	}
	w.Errorf("the end of pod %s was never seen", name)
}
