package kubeadm_test

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"

	"github.com/bulkhead/bulkhead/internal/kubeadm"
)

const day = 24 * time.Hour

func TestKubeconfigHonoursAlgorithmAndValidity(t *testing.T) {
	for algorithm, want := range map[bootstrapv1.EncryptionAlgorithmType]x509.PublicKeyAlgorithm{"": x509.RSA, bootstrapv1.EncryptionAlgorithmECDSAP384: x509.ECDSA} {
		config := &bootstrapv1.ClusterConfiguration{EncryptionAlgorithm: algorithm, CertificateValidityPeriodDays: 10, CACertificateValidityPeriodDays: 20}
		authority, err := kubeadm.Credentials(config)[0].Generate(config, now)
		must(t, err)
		kubeconfig, err := kubeadm.AdminKubeconfig(newCluster(), authority, config, now)
		must(t, err)
		admin, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
		must(t, err)
		identity, err := tls.X509KeyPair(admin.CertData, admin.KeyData)
		must(t, err)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(admin.CAData)
		chains, err := identity.Leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
		must(t, err)
		for i, life := range []time.Duration{10 * day, 20 * day} {
			if cert := chains[0][i]; cert.PublicKeyAlgorithm != want || !cert.NotAfter.Equal(now.Add(life)) {
				t.Errorf("%s: %v until %v, want %v for %v", cert.Subject, cert.PublicKeyAlgorithm, cert.NotAfter, want, life)
			}
		}

		if got := kubeadm.RenewalTime(kubeconfig, newCluster(), authority).Sub(now).Round(day); got != 5*day {
			t.Errorf("renewal is due after %v", got)
		}
		moved := newCluster()
		moved.Spec.ControlPlaneEndpoint.Port++
		if !kubeadm.RenewalTime(kubeconfig, moved, authority).IsZero() || !kubeadm.RenewalTime([]byte("{"), moved, authority).IsZero() {
			t.Error("a kubeconfig that cannot work is not due for renewal")
		}
	}
}

func TestSuppliedKeysAreChecked(t *testing.T) {
	node := newNode(t, kubeadm.Init, "")
	credentials := kubeadm.Credentials(&node.Spec.ClusterConfiguration)
	for _, credential := range credentials {
		must(t, credential.Check(node.Keys[credential.Purpose]))
	}
	own, other := node.Keys[kubeadm.ClusterCA], node.Keys[kubeadm.EtcdCA]
	must(t, credentials[0].Check(kubeadm.KeyPair{Cert: own.Cert}))
	for want, pair := range map[string]kubeadm.KeyPair{
		"tls.crt holds no":     {Cert: own.Key, Key: own.Key},
		"tls.key holds no":     {Cert: own.Cert, Key: []byte("hunter2")},
		"tls.key is not the k": {Cert: own.Cert, Key: other.Key},
	} {
		if err := credentials[0].Check(pair); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
