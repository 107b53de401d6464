// Package kubernetes runs Bulkhead on a real API server, controller manager and etcd, with only its own RBAC.
package kubernetes

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/test/e2e/harness"
	"github.com/bulkhead/bulkhead/test/moto"
	"github.com/bulkhead/bulkhead/test/tools"
)

// The kubeconfigs of the administrator, and of Bulkhead's service account.
const admin, own = "admin.kubeconfig", "own.kubeconfig"

type rig struct {
	*harness.Shell
	cloud               *moto.Server
	apiServer, webhooks string
}

func startRig(t *testing.T) *rig {
	r := &rig{Shell: harness.New(t, "e2e-kubernetes"), cloud: moto.Start(t)}
	r.Env = append(r.Env, r.cloud.Env()...)
	r.apiServer, r.webhooks = r.FreeAddress(), r.FreeAddress()
	etcd := "http://" + r.FreeAddress()
	r.Start(tools.Need(t, "etcd"), "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls=http://"+r.FreeAddress())
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	r.Must(err)
	encoded, err := x509.MarshalECPrivateKey(key)
	r.Must(err)
	signer, token := r.Write("sa.key", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded}))), rand.Text()
	_, port, _ := net.SplitHostPort(r.apiServer)
	r.Start(tools.Need(t, "kube-apiserver"), "--etcd-servers="+etcd, "--cert-dir=certs", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24", "--authorization-mode=RBAC", "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--token-auth-file="+r.Write("tokens", token+",admin,admin,system:masters\n"),
		"--service-account-issuer=https://issuer.invalid", "--service-account-key-file="+signer, "--service-account-signing-key-file="+signer)
	r.writeKubeconfig(admin, token)
	r.Eventually(func() error { return r.try("get", "--raw", "/readyz") })
	r.Start(tools.Need(t, "kube-controller-manager"), "--kubeconfig="+admin, "--secure-port=0", "--leader-elect=false", "--controllers=garbagecollector,namespace,serviceaccount")
	return r
}

func (r *rig) writeKubeconfig(name, token string) {
	r.Write(name, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
"clusters": [{"name": "c", "cluster": {"server": "https://%s", "certificate-authority": "certs/apiserver.crt"}}], "users": [{"name": "u", "user": {"token": %q}}]}`, r.apiServer, token))
}

func (r *rig) install() {
	r.Bulkhead("install", "--kubeconfig", admin, "--webhook-url", "https://"+r.webhooks)
	r.writeKubeconfig(own, strings.TrimSpace(r.kubectl("create", "token", "bulkhead", "-n", "bulkhead-system")))
}

func (r *rig) try(args ...string) error {
	_, err := r.Try(tools.Need(r, "kubectl"), append(args, "--kubeconfig", admin)...)
	return err
}

func (r *rig) kubectl(args ...string) string {
	r.Helper()
	output, err := r.Try(tools.Need(r, "kubectl"), append(args, "--kubeconfig", admin)...)
	r.Must(err)
	return output
}

func (r *rig) wantRefusal(err error, words string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		r.Fatalf("want a refusal that says %q, got %v", words, err)
	}
}

type replica struct {
	*harness.Process
	metricsAddress string
}

func (r *rig) serve(flags ...string) replica {
	address := r.FreeAddress()
	return replica{r.Start(r.Binary, append([]string{"serve", "--kubeconfig", own, "--controllers", "clusters", "--metrics-address", address}, flags...)...), address}
}

func (p replica) metrics() string {
	reply, err := http.Get("http://" + p.metricsAddress + "/metrics")
	if err != nil {
		return ""
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return string(text)
}

func (r *rig) awaitLeading(p replica) {
	r.Eventually(func() error {
		if !strings.Contains(p.Log(), "Leading") {
			return fmt.Errorf("it does not lead: %s", p.Log())
		}
		return nil
	})
}

func (r *rig) awaitReady(clusters, machines int) {
	r.Eventually(func() error {
		if ready := r.kubectl("get", "md", "-o", "jsonpath={range .items[*]}<{.status.readyReplicas}>{end}"); strings.Count(ready, fmt.Sprintf("<%d>", machines)) != clusters {
			return fmt.Errorf("ready machines: %s", ready)
		}
		return nil
	})
}

// count says how many resources of a kind the cloud has.
func (r *rig) count(noun string) (n int) {
	for _, resource := range r.cloud.Leftovers(r) {
		if strings.HasPrefix(resource, noun+" ") {
			n++
		}
	}
	return n
}

func (r *rig) wantNothingLeft() {
	r.Helper()
	if left := r.cloud.Leftovers(r); len(left) > 0 {
		r.Fatalf("left behind: %v", left)
	}
}
