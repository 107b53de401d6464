package workload_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/bulkhead/bulkhead/internal/kubeadm"
	"github.com/bulkhead/bulkhead/internal/sandbox/nodesim/nodesimtest"
	"github.com/bulkhead/bulkhead/internal/workload"
)

var certificateEnd = time.Now().Add(time.Hour).Truncate(time.Second)

func serverKeys(lab *nodesimtest.Lab, authority kubeadm.KeyPair, names ...string) kubeadm.KeyPair {
	signer, err := tls.X509KeyPair(authority.Cert, authority.Key)
	lab.Check(err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	lab.Check(err)
	signed, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		DNSNames: names, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: certificateEnd,
	}, signer.Leaf, key.Public(), signer.PrivateKey)
	lab.Check(err)
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	lab.Check(err)
	return kubeadm.KeyPair{Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), Key: keyPEM}
}

func startEtcd(t *testing.T, lab *nodesimtest.Lab, authority kubeadm.KeyPair) *embed.Etcd {
	dir, keys := t.TempDir(), serverKeys(lab, authority, "localhost")
	write := func(name string, data []byte) string {
		lab.Check(os.WriteFile(filepath.Join(dir, name), data, 0o600))
		return filepath.Join(dir, name)
	}
	config := embed.NewConfig()
	config.Name, config.Dir, config.UnsafeNoFsync, config.EnableGRPCGateway = "first", filepath.Join(dir, "data"), true, false
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	config.ListenClientUrls = []url.URL{{Scheme: "https", Host: "127.0.0.1:0"}}
	config.ListenPeerUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.AdvertiseClientUrls, config.AdvertisePeerUrls = config.ListenClientUrls, config.ListenPeerUrls
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	config.ClientTLSInfo = transport.TLSInfo{
		CertFile: write("cert", keys.Cert), KeyFile: write("key", keys.Key), TrustedCAFile: write("ca", authority.Cert), ClientCertAuth: true,
	}
	etcd, err := embed.StartEtcd(config)
	lab.Check(err)
	t.Cleanup(etcd.Close)
	<-etcd.Server.ReadyNotify()
	return etcd
}

// forwardTo plays the API server's and the kubelet's part in a port-forward.
func forwardTo(address net.Addr) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
			return
		}
		target, err := net.Dial("tcp", address.String())
		if err != nil {
			return
		}
		defer target.Close()
		session := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
			if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeData {
				go func() { <-replied; _, _ = io.Copy(target, stream) }()
				go func() { <-replied; _, _ = io.Copy(stream, target) }()
			}
			return nil
		})
		if session != nil {
			<-session.CloseChan()
		}
	}
}

func TestRealEtcdIsReachedThroughAPortForward(t *testing.T) {
	lab := nodesimtest.New(t)
	shop := lab.Prepare("shop")
	etcd := startEtcd(t, lab, shop.Keys[kubeadm.EtcdCA])

	routes := http.NewServeMux()
	server := httptest.NewUnstartedServer(routes)
	reply := func(body any) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(body)
		}
	}
	const pods = "/api/v1/namespaces/kube-system/pods"
	routes.Handle("GET /api/v1/nodes", reply(corev1.NodeList{}))
	routes.Handle("GET "+pods, reply(corev1.PodList{Items: []corev1.Pod{{Spec: corev1.PodSpec{NodeName: "first"}}, {Spec: corev1.PodSpec{NodeName: "gone"}}}}))
	routes.Handle("POST "+pods+"/etcd-first/portforward", forwardTo(etcd.Clients[0].Addr()))
	routes.Handle("POST "+pods+"/kube-apiserver-first/portforward", forwardTo(server.Listener.Addr()))
	keys := serverKeys(lab, shop.Keys[kubeadm.ClusterCA], "kubernetes")
	certificate, err := tls.X509KeyPair(keys.Cert, keys.Key)
	lab.Check(err)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAnyClientCert, NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	defer server.Close()
	secret := lab.Secrets["shop-kubeconfig"]
	secret.Data["value"] = []byte(strings.Replace(string(secret.Data["value"]), "https://shop:6443", server.URL, 1))

	connected, err := workload.NewClusters(lab, nil).For(t.Context(), shop.Object)
	lab.Check(err)
	absentPeer := httptest.NewServer(http.NotFoundHandler())
	defer absentPeer.Close()
	peerURLs := []url.URL{{Scheme: "http", Host: absentPeer.Listener.Addr().String()}}
	_, err = etcd.Server.AddMember(t.Context(), *membership.NewMemberAsLearner("", peerURLs, "", new(time.Now())))
	lab.Check(err)
	members, err := connected.Etcd().Members(t.Context())
	lab.Check(err)
	if len(members) != 2 || !members[0].Learner || members[0].Healthy || members[1].Name != "first" || !members[1].Healthy || !members[1].Leader {
		t.Fatalf("members = %+v", members)
	}
	lab.Check(connected.Etcd().MoveLeader(t.Context(), members[1], members[1]))
	lab.Check(connected.Etcd().RemoveMember(t.Context(), members[0].ID))
	if left := etcd.Server.Cluster().Members(); len(left) != 1 {
		t.Errorf("members left = %v", left)
	}
	if end, err := connected.CertificateExpiry(t.Context(), "first", 0); err != nil || !end.Equal(certificateEnd) {
		t.Errorf("expiry = %v, %v; want %v", end, err, certificateEnd)
	}
}
