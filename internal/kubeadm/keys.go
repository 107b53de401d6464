// Package kubeadm makes what kubeadm needs to build a node: certificate authorities, kubeconfigs,
// configuration files and the cloud-config that carries them. It does no I/O.
package kubeadm

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
)

const (
	day = 24 * time.Hour
	// clockSkew backdates certificates, so that a node whose clock is behind accepts them.
	clockSkew = 5 * time.Minute
)

// KeyPair is a certificate, or a public key, and its private key, both in PEM.
// Key is empty for an authority whose key is kept elsewhere.
type KeyPair struct {
	Cert, Key []byte
}

// Validity is how long the certificates last that kubeadm makes on a node.
func Validity(config *bootstrapv1.ClusterConfiguration) time.Duration {
	return daysOr(config.CertificateValidityPeriodDays, 365)
}

func daysOr(days, fallback int32) time.Duration {
	if days <= 0 {
		days = fallback
	}
	return time.Duration(days) * day
}

func newKey(algorithm bootstrapv1.EncryptionAlgorithmType) (crypto.Signer, error) {
	switch algorithm {
	case "", bootstrapv1.EncryptionAlgorithmRSA2048:
		return rsa.GenerateKey(rand.Reader, 2048)
	case bootstrapv1.EncryptionAlgorithmRSA3072:
		return rsa.GenerateKey(rand.Reader, 3072)
	case bootstrapv1.EncryptionAlgorithmRSA4096:
		return rsa.GenerateKey(rand.Reader, 4096)
	case bootstrapv1.EncryptionAlgorithmECDSAP256:
		return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	case bootstrapv1.EncryptionAlgorithmECDSAP384:
		return ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	}
	return nil, fmt.Errorf("unknown encryptionAlgorithm %q; use RSA-2048, RSA-3072, RSA-4096, ECDSA-P256 or ECDSA-P384", algorithm)
}

func newAuthority(name string, config *bootstrapv1.ClusterConfiguration, now time.Time) (KeyPair, error) {
	key, err := newKey(config.EncryptionAlgorithm)
	if err != nil {
		return KeyPair{}, err
	}
	cert := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(daysOr(config.CACertificateValidityPeriodDays, 3650)),
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		IsCA:     true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}
	return sign(cert, key, cert, key)
}

func newSigningKey(algorithm bootstrapv1.EncryptionAlgorithmType) (KeyPair, error) {
	key, err := newKey(algorithm)
	if err != nil {
		return KeyPair{}, err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return KeyPair{}, err
	}
	return encodePair(keyutil.PublicKeyBlockType, public, key)
}

func (p KeyPair) issueClient(subject pkix.Name, config *bootstrapv1.ClusterConfiguration, now time.Time) (KeyPair, error) {
	authority, err := p.certificate()
	if err != nil {
		return KeyPair{}, err
	}
	authorityKey, err := p.signer()
	if err != nil {
		return KeyPair{}, err
	}
	key, err := newKey(config.EncryptionAlgorithm)
	if err != nil {
		return KeyPair{}, err
	}
	return sign(&x509.Certificate{
		Subject: subject, NotBefore: now.Add(-clockSkew), NotAfter: now.Add(Validity(config)),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, key, authority, authorityKey)
}

func sign(cert *x509.Certificate, key crypto.Signer, issuer *x509.Certificate, issuerKey crypto.Signer) (KeyPair, error) {
	der, err := x509.CreateCertificate(rand.Reader, cert, issuer, key.Public(), issuerKey)
	if err != nil {
		return KeyPair{}, fmt.Errorf("sign a certificate for %s: %w", cert.Subject.CommonName, err)
	}
	return encodePair(certutil.CertificateBlockType, der, key)
}

func encodePair(blockType string, der []byte, key crypto.Signer) (KeyPair, error) {
	private, err := keyutil.MarshalPrivateKeyToPEM(key)
	return KeyPair{Cert: pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der}), Key: private}, err
}

func (p KeyPair) certificate() (*x509.Certificate, error) {
	certs, err := certutil.ParseCertsPEM(p.Cert)
	if err != nil {
		return nil, errors.New("tls.crt holds no PEM certificate")
	}
	return certs[0], nil
}

func (p KeyPair) signer() (crypto.Signer, error) {
	key, err := keyutil.ParsePrivateKeyPEM(p.Key)
	signer, ok := key.(crypto.Signer)
	if err != nil || !ok {
		return nil, errors.New("tls.key holds no RSA or ECDSA private key in PEM")
	}
	return signer, nil
}
