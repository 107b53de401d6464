package workload

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/fault"
)

const etcdCertificateLife = 24 * time.Hour

// etcdIdentity is a client certificate that lives only in memory.
type etcdIdentity struct {
	mu          sync.Mutex
	authority   []byte
	credentials *tls.Config
	renewAt     time.Time
}

func (c *Cluster) etcdCredentials(ctx context.Context) (*tls.Config, error) {
	secret, name := &corev1.Secret{}, c.key.Name+"-etcd"
	if err := c.store.Get(ctx, client.ObjectKey{Namespace: c.key.Namespace, Name: name}, secret); err != nil {
		return nil, fmt.Errorf("read etcd's certificate authority from Secret %s: %w", name, err)
	}
	authority := secret.Data[corev1.TLSCertKey]
	c.etcd.mu.Lock()
	defer c.etcd.mu.Unlock()
	if !bytes.Equal(c.etcd.authority, authority) || !time.Now().Before(c.etcd.renewAt) {
		credentials, err := issueEtcdCredentials(authority, secret.Data[corev1.TLSPrivateKeyKey])
		if err != nil {
			return nil, fault.Permanentf("Secret %s: %w; it needs etcd's certificate authority in tls.crt and its key in tls.key", name, err)
		}
		c.etcd.authority, c.etcd.credentials, c.etcd.renewAt = authority, credentials, time.Now().Add(etcdCertificateLife/2)
	}
	return c.etcd.credentials, nil
}

func issueEtcdCredentials(certificatePEM, keyPEM []byte) (*tls.Config, error) {
	authority, err := tls.X509KeyPair(certificatePEM, keyPEM)
	if err != nil {
		return nil, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	signed, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: fieldManager},
		// The nodes' clocks may be behind ours.
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(etcdCertificateLife),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificatePEM)
	return &tls.Config{
		MinVersion: tls.VersionTLS12, RootCAs: roots,
		Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: key}},
	}, nil
}
