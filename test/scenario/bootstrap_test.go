package scenario

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/kubeadm"
	"github.com/bulkhead/bulkhead/test/world"
)

// bootstrapMachine is a Machine of no group.
func bootstrapMachine(name, config string) string {
	return fmt.Sprintf(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: %[1]s}
spec:
  clusterName: demo
  version: v1.33.4
  bootstrap:
    configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: %[1]s}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: %[1]s}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachine
metadata: {name: %[1]s}
spec: {instanceType: t3.large, iamInstanceProfile: control-plane.cluster-api-provider-aws.sigs.k8s.io}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata: {name: %[1]s}
spec: {%[2]s}
`, name, config)
}

func (p plane) tokens() int {
	secrets, err := p.Nodes.API(p.name).CoreV1().Secrets(metav1.NamespaceSystem).List(p.t.Context(), metav1.ListOptions{})
	p.must(err)
	count := 0
	for _, secret := range secrets.Items {
		if secret.Type == corev1.SecretTypeBootstrapToken {
			count++
		}
	}
	return count
}

func TestOnlyOneOfTwoFirstMachinesStartsTheCluster(t *testing.T) {
	runPlane(t, 3, func(t *testing.T, p plane) {
		// A create that timed out, and reached the store after its retry, would leave such a twin.
		p.Until(func() bool { return len(p.machines()) == 1 })
		first := p.machines()[0]
		twin := &clusterv1.Machine{Spec: first.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: first.Namespace, Name: "twin", Labels: first.Labels, Annotations: first.Annotations, OwnerReferences: first.OwnerReferences,
		}}
		twin.Spec.InfrastructureRef.Name, twin.Spec.Bootstrap.ConfigRef.Name, twin.Spec.Bootstrap.DataSecretName = "twin", "twin", nil
		p.Create(twin)
		p.crashEvery(5)
		p.settleAt(3)
		inits := 0
		for _, secret := range guardtest.All(p.Driver, &corev1.Secret{}) {
			inits += bytes.Count(secret.Data["value"], []byte("kubeadm init"))
		}
		if inits != 1 || !p.Refresh(twin) {
			t.Errorf("%d machines run kubeadm init", inits)
		}
		p.wantLaunched(3)
		p.wantIncidents(0)
	})
}

func TestTokenLastsUntilASlowNodeJoinsAndNoLonger(t *testing.T) {
	runBuiltPlane(t, 1, func(t *testing.T, p plane) {
		p.Nodes.SetBootDelay(40 * time.Minute)
		p.Apply(bootstrapMachine("slow", "verbosity: 1"))
		p.Advance(39 * time.Minute)
		if p.tokens() != 1 {
			t.Errorf("%d tokens while it boots", p.tokens())
		}
		p.Settle()
		p.RequireReady(p.name)
		if p.tokens() != 0 {
			t.Errorf("%d tokens after it joined", p.tokens())
		}
	})
}

func TestMissingFileSecretIsNamedAndThenPickedUp(t *testing.T) {
	runBuiltPlane(t, 1, func(t *testing.T, p plane) {
		source := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "source"}, Data: map[string][]byte{"other": []byte("hunter2")}}
		p.Create(source)
		p.Apply(bootstrapMachine("demo-w", "files: [{path: /f, contentFrom: {secret: {name: source, key: text}}}]"))
		p.Settle()
		config := &bootstrapv1.KubeadmConfig{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "demo-w"}}
		p.Refresh(config)
		if trouble := guard.Trouble(config); trouble == nil || !strings.Contains(trouble.Message, `spec.files[0].contentFrom: Secret "source" has no key "text"`) {
			t.Errorf("trouble = %+v", trouble)
		}
		p.wantLaunched(1)
		p.Edit(source, func() { source.Data["text"] = []byte("hunter3") })
		p.Advance(2 * time.Minute)
		p.RequireReady(p.name)
		if !bytes.Contains(p.secret("w").Data["value"], []byte("hunter3")) {
			t.Error("the file's content is not in the user data")
		}
	})
}

func TestSuppliedAuthorityIsUsedAndOutlivesTheCluster(t *testing.T) {
	runPlane(t, 1, func(t *testing.T, p plane) {
		config := &bootstrapv1.ClusterConfiguration{EncryptionAlgorithm: bootstrapv1.EncryptionAlgorithmECDSAP256}
		own, err := kubeadm.Credentials(config)[0].Generate(config, time.Now())
		p.must(err)
		p.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "demo-ca"}, Data: own.SecretData()})
		p.settleAt(1)
		if kubeadm.RenewalTime(p.secret("kubeconfig").Data["value"], p.Inspect(p.name).Cluster, own).IsZero() {
			t.Error("the kubeconfig trusts another authority")
		}
		p.Delete(p.name)
		p.Settle()
		if got := p.secrets(); len(got) != 1 || got[0] != "demo-ca" {
			t.Errorf("the Secrets left are %v", got)
		}
	})
}

func TestExternalEtcdNeedsItsSecretsAndAllowsAnEvenCount(t *testing.T) {
	t.Parallel()
	world.Run(t, func(t *testing.T, w *world.World) {
		p := newPlane(t, w, "demo")
		w.Apply(strings.Replace(planeManifest("demo", 2), "ECDSA-P256}",
			`ECDSA-P256, etcd: {external: {endpoints: ["https://etcd.test:2379"], caFile: /e/ca, certFile: /e/crt, keyFile: /e/key}}}`, 1))
		w.Settle()
		p.wantMessage(guard.Stalled, "needs Secret demo-etcd")
		config := &bootstrapv1.ClusterConfiguration{EncryptionAlgorithm: bootstrapv1.EncryptionAlgorithmECDSAP256}
		pair, err := kubeadm.Credentials(config)[0].Generate(config, time.Now())
		p.must(err)
		for _, name := range []string{"demo-etcd", "demo-apiserver-etcd-client"} {
			w.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}, Data: pair.SecretData()})
		}
		w.Settle()
		p.change(func(spec *planeSpec) { spec.Version = "v1.34.3" })
		w.Settle()
		w.RequireReady("demo")
		p.wantLaunched(4)
	})
}
