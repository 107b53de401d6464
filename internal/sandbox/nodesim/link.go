package nodesim

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"

	"github.com/bulkhead/bulkhead/internal/workload"
)

var errDropped = errors.New("traffic is dropped")

// link is one kubeconfig's way to whichever cluster its address reaches.
type link struct {
	nodes    *Nodes
	endpoint string
	trusts   []*x509.Certificate
	identity *x509.Certificate
	// admittedBy saves checking signatures on each request.
	admittedBy *cluster
}

// Dial is a workload.Dialer.
func (n *Nodes) Dial(config *rest.Config) (workload.Link, error) {
	address, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	l := &link{nodes: n, endpoint: address.Host}
	if address.Port() == "" {
		l.endpoint = net.JoinHostPort(address.Hostname(), "443")
	}
	l.trusts, _ = certutil.ParseCertsPEM(config.CAData)
	if pair, err := tls.X509KeyPair(config.CertData, config.KeyData); err == nil {
		l.identity = pair.Leaf
	}
	return l, nil
}

func (l *link) Reconnect() {}

// connect runs use under the lock, on the cluster that the link reaches. use reports whether it changed anything.
func (l *link) connect(ctx context.Context, use func(*cluster) (changed bool, err error)) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.nodes.catchUpIfStale()
	backends := l.nodes.backends(l.endpoint)
	l.nodes.locked(func() (changed bool) {
		_, c := l.nodes.reach(backends)
		if err = l.admit(c); err == nil {
			changed, err = use(c)
		}
		return changed
	})
	if errors.Is(err, errDropped) {
		<-ctx.Done()
		return ctx.Err()
	}
	return err
}

func (l *link) admit(c *cluster) error {
	if c == nil {
		return fmt.Errorf("dial %s: connection refused", l.endpoint)
	}
	if l.nodes.dropped[c.Name] {
		return errDropped
	}
	if l.admittedBy != c {
		authorities, _ := certutil.ParseCertsPEM(c.CA)
		if len(authorities) == 0 || !slices.ContainsFunc(l.trusts, authorities[0].Equal) {
			return x509.UnknownAuthorityError{}
		}
		if !signedBy(l.identity, c.CA) {
			return apierrors.NewUnauthorized("Unauthorized")
		}
		l.admittedBy = c
	}
	if time.Now().After(l.identity.NotAfter) {
		return apierrors.NewUnauthorized("Unauthorized")
	}
	if !l.nodes.hasQuorum(c) {
		return apierrors.NewInternalError(errNoQuorum)
	}
	return nil
}

func signedBy(certificate *x509.Certificate, bundle []byte) bool {
	authorities, _ := certutil.ParseCertsPEM(bundle)
	return certificate != nil && slices.ContainsFunc(authorities, func(authority *x509.Certificate) bool {
		return certificate.CheckSignatureFrom(authority) == nil
	})
}

func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	return l.nodes.roundTrip(request, l.connect)
}

type connector func(context.Context, func(*cluster) (changed bool, err error)) error

func (n *Nodes) roundTrip(request *http.Request, connect connector) (*http.Response, error) {
	served := &call{Request: request, nodes: n}
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		if served.body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	var reply any
	err := connect(request.Context(), func(c *cluster) (changed bool, err error) {
		served.cluster = c
		reply, err = served.serve()
		return err == nil && request.Method != http.MethodGet, err
	})
	response := &http.Response{Request: request, StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}}
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		status := refusal.Status()
		status.TypeMeta = success.TypeMeta
		reply, response.StatusCode = status, int(status.Code)
		if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
			response.Header.Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
		}
	} else if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(encode(reply)))
	return response, nil
}

// forward finds the control-plane server behind a static pod, which takes a running kubelet.
func (l *link) forward(ctx context.Context, component, node string, use func(*cluster, *server) error) error {
	return l.connect(ctx, func(c *cluster) (bool, error) {
		pod, found := get[corev1.Pod](&c.Store, pods, system, component+"-"+node)
		if !found {
			return false, apierrors.NewNotFound(pods.name(), component+"-"+node)
		}
		s := l.nodes.state.Servers[pod.Annotations[corev1.MirrorPodAnnotationKey]]
		if s == nil || !s.kubeletRuns() {
			return false, fmt.Errorf("forward to pod %s: the kubelet does not answer", pod.Name)
		}
		return false, use(c, s)
	})
}

func (l *link) APIServerCertificate(ctx context.Context, node string, _ int) (*x509.Certificate, error) {
	certificate := &x509.Certificate{}
	return certificate, l.forward(ctx, "kube-apiserver", node, func(_ *cluster, s *server) error {
		certificate.NotAfter = s.CertificatesEnd
		return nil
	})
}

func (l *link) DialEtcd(ctx context.Context, node string, credentials *tls.Config) (workload.EtcdClient, error) {
	identity, err := x509.ParseCertificate(credentials.Certificates[0].Certificate[0])
	if err != nil {
		return nil, err
	}
	client := &etcdClient{nodes: l.nodes}
	return client, l.forward(ctx, "etcd", node, func(c *cluster, s *server) error {
		if !signedBy(identity, c.Etcd.CA) || time.Now().After(identity.NotAfter) {
			return errors.New("remote error: tls: bad certificate")
		}
		client.cluster, client.server = c, s
		return nil
	})
}
