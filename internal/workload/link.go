package workload

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

// Dialer prepares a link to the cluster that config describes. It must not call the cluster.
type Dialer func(config *rest.Config) (Link, error)

// Link carries traffic to one cluster.
type Link interface {
	// RoundTrip sends a request to the API server, with the kubeconfig's credentials.
	http.RoundTripper
	// Reconnect makes the next request start on a new connection. Those in flight go on.
	Reconnect()
	// DialEtcd opens a client of the etcd member on a node.
	DialEtcd(ctx context.Context, node string, credentials *tls.Config) (EtcdClient, error)
	// APIServerCertificate returns the certificate that the API server on a node presents.
	APIServerCertificate(ctx context.Context, node string, port int) (*x509.Certificate, error)
}

type networkLink struct {
	http.RoundTripper
	connections *renewable
	// upgrades speaks only HTTP/1.1, since HTTP/2 cannot switch protocols.
	upgrades http.RoundTripper
	server   *url.URL
	tls      *tls.Config
}

func dialNetwork(config *rest.Config) (Link, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	trust, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	if trust == nil {
		trust = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	link := &networkLink{server: server, tls: trust, connections: &renewable{open: func() *http.Transport {
		transport := newTransport(config, trust)
		transport.ForceAttemptHTTP2 = true
		// A balancer keeps sending an open connection to a node that is gone, without a reset.
		transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 5 * time.Second}
		return transport
	}}}
	link.Reconnect()
	if link.RoundTripper, err = rest.HTTPWrappersForConfig(config, link.connections); err != nil {
		return nil, err
	}
	upgrades := newTransport(config, trust)
	if link.upgrades, err = rest.HTTPWrappersForConfig(config, upgrades); err != nil {
		return nil, err
	}
	return link, nil
}

func newTransport(config *rest.Config, trust *tls.Config) *http.Transport {
	proxy := config.Proxy
	if proxy == nil {
		proxy = utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	}
	return &http.Transport{
		Proxy:               proxy,
		DialContext:         (&net.Dialer{Timeout: probeDeadline, KeepAlive: 15 * time.Second}).DialContext,
		TLSClientConfig:     trust.Clone(),
		TLSHandshakeTimeout: callDeadline,
		IdleConnTimeout:     30 * time.Second,
	}
}

// renewable is a transport that can leave its connections behind. Closing the idle ones is not enough: an API server
// that has lost its etcd still answers pings, and the requests that hang on it keep its connection from ever being idle.
type renewable struct {
	open    func() *http.Transport
	current atomic.Pointer[http.Transport]
}

func (r *renewable) RoundTrip(request *http.Request) (*http.Response, error) {
	return r.current.Load().RoundTrip(request)
}

func (l *networkLink) Reconnect() {
	if old := l.connections.current.Swap(l.connections.open()); old != nil {
		old.CloseIdleConnections()
	}
}

func (l *networkLink) APIServerCertificate(ctx context.Context, node string, port int) (*x509.Certificate, error) {
	conn, err := l.forward(ctx, "kube-apiserver-"+node, port)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	trust := l.tls.Clone()
	// kubeadm puts this name in every API server's certificate.
	trust.ServerName = "kubernetes"
	secured := tls.Client(conn, trust)
	if err := secured.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	chain := secured.ConnectionState().PeerCertificates
	if len(chain) == 0 {
		return nil, errors.New("it presented no certificate")
	}
	return chain[0], nil
}

// CertificateExpiry returns when the certificate of the API server on a node expires. kubeadm makes
// a node's other certificates at the same time. port is the server's bind port, or 0 for the default.
func (c *Cluster) CertificateExpiry(ctx context.Context, node string, port int) (time.Time, error) {
	// This fails fast for a cluster that is not answering.
	if _, err := c.Nodes(ctx); err != nil {
		return time.Time{}, err
	}
	if port == 0 {
		port = 6443
	}
	ctx, cancel := context.WithTimeout(ctx, probeDeadline)
	defer cancel()
	certificate, err := c.link.APIServerCertificate(ctx, node, port)
	if err != nil {
		return time.Time{}, fmt.Errorf("read the API server's certificate on node %s: %w", node, steady(err))
	}
	return certificate.NotAfter, nil
}
