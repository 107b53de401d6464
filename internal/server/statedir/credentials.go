package statedir

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"time"
)

const (
	credentialsFile = "credentials.json"
	// DataFolder holds etcd's files.
	DataFolder = "etcd"
	year       = 365 * 24 * time.Hour
)

// Credentials are the store's secrets.
type Credentials struct {
	// Certificate is self-signed, for the loopback address. It and Key are PEM.
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
	// OwnToken is for Bulkhead's processes, and AdminToken for the kubeconfig.
	OwnToken   string `json:"ownToken"`
	AdminToken string `json:"adminToken"`
	// EncryptionKey protects every stored object.
	EncryptionKey []byte `json:"encryptionKey"`
}

func (d Dir) credentials() (*Credentials, error) {
	c := &Credentials{}
	data, err := os.ReadFile(d.Path(credentialsFile))
	_, dataErr := os.Stat(d.Path(DataFolder))
	switch {
	case errors.Is(err, fs.ErrNotExist) && errors.Is(dataErr, fs.ErrNotExist):
		c = &Credentials{OwnToken: rand.Text(), AdminToken: rand.Text(), EncryptionKey: make([]byte, 32)}
		_, _ = rand.Read(c.EncryptionKey) // documented never to fail
	case err != nil:
		return nil, fmt.Errorf("%w; the store cannot be decrypted without that file, so restore it from a copy", err)
	case json.Unmarshal(data, c) != nil || len(c.EncryptionKey) != 32 || c.OwnToken == "" || c.AdminToken == "":
		return nil, fmt.Errorf("%s is damaged; the store cannot be decrypted without it, so restore it from a copy", d.Path(credentialsFile))
	}
	// A running store keeps presenting the certificate it started with.
	if pair, err := tls.X509KeyPair(c.Certificate, c.Key); err == nil && (time.Until(pair.Leaf.NotAfter) > 5*year || d.Filled(Store)) {
		return c, nil
	}
	if c.Certificate, c.Key, err = selfSigned(); err != nil {
		return nil, fmt.Errorf("issue the store's certificate: %w", err)
	}
	if data, err = json.Marshal(c); err != nil {
		return nil, err
	}
	return c, d.Write(credentialsFile, data)
}

func selfSigned() (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "bulkhead-store"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:             time.Now().Add(-24 * time.Hour),
		NotAfter:              time.Now().Add(10 * year),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), errors.Join(certificateErr, keyErr)
}
