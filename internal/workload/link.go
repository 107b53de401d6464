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
	// CloseIdleConnections makes the next request start on a new connection.
	CloseIdleConnections()
	// DialEtcd opens a client of the etcd member on a node.
	DialEtcd(ctx context.Context, node string, credentials *tls.Config) (EtcdClient, error)
	// APIServerCertificate returns the certificate that the API server on a node presents.
	APIServerCertificate(ctx context.Context, node string, port int) (*x509.Certificate, error)
}

type networkLink struct {
	http.RoundTripper
	transport *http.Transport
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
	link := &networkLink{server: server, tls: trust, transport: newTransport(config, trust)}
	link.transport.ForceAttemptHTTP2 = true
	// A balancer keeps sending an open connection to a node that is gone, without a reset.
	link.transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 5 * time.Second}
	if link.RoundTripper, err = rest.HTTPWrappersForConfig(config, link.transport); err != nil {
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

func (l *networkLink) CloseIdleConnections() { l.transport.CloseIdleConnections() }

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
