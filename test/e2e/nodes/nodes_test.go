package nodes_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestCreateFromPlainUserData(t *testing.T) {
	r := startRig(t)
	r.createSmallCluster(true)
	if !strings.Contains(r.allUserData(), "PRIVATE KEY") {
		t.Error("the user data is not plain")
	}
	r.deleteCluster()
}

func TestCreateThroughSecretsManager(t *testing.T) {
	r := startRig(t)
	fetched := r.serveNodes()
	r.createSmallCluster(false)
	if text := r.allUserData(); strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, "caCertHashes") {
		t.Error("the instances' user data holds secrets")
	}
	if fetched.Load() < 2 || r.countSecrets() > 0 {
		t.Errorf("nodes fetched %d secrets and %d are left, want at least 2 and none", fetched.Load(), r.countSecrets())
	}
	r.deleteCluster()
}

func (r *rig) createSmallCluster(plain bool) {
	r.stage("create 1+1", func() { r.bulkhead(r.applyArguments(newer, 1, plain)...) })
	_, worker := r.connect().wantNodes(newer, 1)
	r.wantInstances(2, 2)
	r.bulkhead("plan", "--detailed-exitcode", "-f", r.manifest())

	_, err := r.nodeRig("wait", worker)
	r.must(err)
	got, err := r.nodeRig("exec", worker, "--", "sh", "-c", "cat /etc/proof /etc/proof-secret /etc/proof-order; getent passwd operator1 | cut -d: -f5")
	r.must(err)
	host, _, _ := strings.Cut(worker, ".")
	if want := "host " + host + "\nlength ${#list[@]}\n\xff\x00\x01boot\npre: #1\nsuccess\nyes, no\n"; got != want {
		r.Errorf("the worker's files, commands and user came out as %q, want %q", got, want)
	}
}

func TestUpgradeRepairShrinkAndDelete(t *testing.T) {
	r := startRig(t)
	r.serveNodes()
	r.stage("create 3+1", func() { r.bulkhead(r.applyArguments(older, 3, false)...) })
	w := r.connect()
	controlPlane, _ := w.wantNodes(older, 3)
	w.wantMembers(controlPlane, 3)
	verifyWrites := w.keepWriting()

	r.stage("upgrade, killed twice", w.upgradeWithKills)
	controlPlane, worker := w.wantNodes(newer, 3)
	w.wantMembers(controlPlane, 3)
	w.wantAddons()
	r.wantInstances(8, 4)
	r.bulkhead("plan", "--detailed-exitcode", "-f", r.manifest())

	r.stage("replace a halted worker", func() { w.haltAndAwaitReplacement(worker) })
	r.wantInstances(9, 4)

	r.stage("shrink to 1", func() { r.bulkhead(r.applyArguments(newer, 1, false)...) })
	controlPlane, _ = w.wantNodes(newer, 1)
	w.wantMembers(controlPlane, 1)
	r.wantInstances(9, 2)

	verifyWrites()
	r.deleteCluster()
}

func (w workload) upgradeWithKills() {
	apply := w.applyArguments(newer, 3, false)
	killWhen := func(moment string, check func() error) {
		kill := w.start("bulkhead", w.binary(), apply...)
		w.eventually(moment, check)
		if !kill() {
			w.Fatalf("apply had ended before %s", moment)
		}
	}
	killWhen("the first new instance is launched", func() error {
		if launched, _ := w.countInstances(); launched < 5 {
			return fmt.Errorf("%d instances so far", launched)
		}
		return nil
	})
	killWhen("the second new control plane is Ready", func() error {
		controlPlanes, _, _, err := w.ready(newer)
		if len(controlPlanes) < 2 {
			return errors.Join(err, fmt.Errorf("only %v so far", controlPlanes))
		}
		return nil
	})
	w.bulkhead(apply...)
}

func (w workload) wantAddons() {
	w.eventually("kube-proxy and CoreDNS run the newer images", func() error {
		proxy, err := w.api.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(w.Context(), "kube-proxy", metav1.GetOptions{})
		if err != nil {
			return err
		}
		dns, err := w.api.AppsV1().Deployments(metav1.NamespaceSystem).Get(w.Context(), "coredns", metav1.GetOptions{})
		if err != nil {
			return err
		}
		proxyImage, dnsImage := proxy.Spec.Template.Spec.Containers[0].Image, dns.Spec.Template.Spec.Containers[0].Image
		if !strings.HasSuffix(proxyImage, ":v"+newer) || !strings.HasSuffix(dnsImage, ":v1.12.1") {
			w.Fatalf("the add-ons are at %s and %s", proxyImage, dnsImage)
		}
		if proxy.Status.UpdatedNumberScheduled != 4 || proxy.Status.NumberReady != 4 || dns.Status.UpdatedReplicas != 2 || dns.Status.Replicas != 2 || dns.Status.ReadyReplicas != 2 {
			return fmt.Errorf("kube-proxy has %+v, and CoreDNS %+v", proxy.Status, dns.Status)
		}
		return nil
	})
}

// haltAndAwaitReplacement cuts a node's power. Its instance stays "running", so only the health check can notice.
func (w workload) haltAndAwaitReplacement(worker string) {
	stop := w.start("bulkhead", w.binary(), "serve")
	defer stop()
	_, err := w.nodeRig("halt", worker)
	w.must(err)
	w.eventually("the worker is replaced", func() error {
		_, workers, all, err := w.ready(newer)
		if _, running := w.countInstances(); len(workers) != 1 || slices.Contains(workers, worker) || all != 4 || running != 4 {
			return errors.Join(err, fmt.Errorf("workers %v, %d nodes, %d instances", workers, all, running))
		}
		return nil
	})
}
