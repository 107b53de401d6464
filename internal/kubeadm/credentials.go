package kubeadm

import (
	"cmp"
	"crypto"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
)

// Purpose says what a cluster's Secret is for, and is the end of its name.
type Purpose string

// The Secrets of a cluster.
const (
	ClusterCA       Purpose = "ca"
	EtcdCA          Purpose = "etcd"
	FrontProxyCA    Purpose = "proxy"
	ServiceAccounts Purpose = "sa"
	EtcdClient      Purpose = "apiserver-etcd-client"
	Kubeconfig      Purpose = "kubeconfig"
)

// ValueKey is where a Secret keeps a kubeconfig or bootstrap data.
const ValueKey = "value"

// SecretName is the name of a cluster's Secret for this purpose.
func (p Purpose) SecretName(cluster string) string { return cluster + "-" + string(p) }

// Credential is a key pair that all control-plane nodes share.
type Credential struct {
	Purpose Purpose
	// Supplied marks what only the user can provide.
	Supplied bool

	commonName        string
	certPath, keyPath string
}

// Credentials lists what the control-plane nodes of a cluster share, the cluster's own authority first.
func Credentials(config *bootstrapv1.ClusterConfiguration) []Credential {
	in := func(name string) string {
		return path.Join(cmp.Or(config.CertificatesDir, "/etc/kubernetes/pki"), name)
	}
	credentials := []Credential{
		{Purpose: ClusterCA, commonName: "kubernetes", certPath: in("ca.crt"), keyPath: in("ca.key")},
		{Purpose: FrontProxyCA, commonName: "front-proxy-ca", certPath: in("front-proxy-ca.crt"), keyPath: in("front-proxy-ca.key")},
		{Purpose: ServiceAccounts, certPath: in("sa.pub"), keyPath: in("sa.key")},
	}
	if external := config.Etcd.External; external.IsDefined() {
		return append(credentials,
			Credential{Purpose: EtcdCA, Supplied: true, certPath: external.CAFile},
			Credential{Purpose: EtcdClient, Supplied: true, certPath: external.CertFile, keyPath: external.KeyFile})
	}
	return append(credentials, Credential{Purpose: EtcdCA, commonName: "etcd-ca", certPath: in("etcd/ca.crt"), keyPath: in("etcd/ca.key")})
}

// Generate makes a new key pair for a credential that is not Supplied.
func (c Credential) Generate(config *bootstrapv1.ClusterConfiguration, now time.Time) (KeyPair, error) {
	if c.Purpose == ServiceAccounts {
		return newSigningKey(config.EncryptionAlgorithm)
	}
	return newAuthority(c.commonName, config, now)
}

// Check says why a node could not use pair. Its errors never quote the pair.
func (c Credential) Check(pair KeyPair) error {
	publicKeys, err := keyutil.ParsePublicKeysPEM(pair.Cert)
	if c.Purpose != ServiceAccounts {
		_, err = pair.certificate()
	} else if err != nil {
		err = errors.New("tls.crt holds no PEM public key")
	}
	if err != nil {
		return err
	}
	// With an external authority, users bring the certificates that it signed as files.
	if len(pair.Key) == 0 && c.Purpose != ServiceAccounts && c.Purpose != EtcdClient {
		return nil
	}
	key, err := pair.signer()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(publicKeys, func(candidate any) bool {
		public, ok := candidate.(interface{ Equal(crypto.PublicKey) bool })
		return ok && public.Equal(key.Public())
	}) {
		return errors.New("tls.key is not the key of tls.crt")
	}
	return nil
}

func (c Credential) files(pair KeyPair) []bootstrapv1.File {
	var files []bootstrapv1.File
	if c.certPath != "" && len(pair.Cert) > 0 {
		files = append(files, rootFile(c.certPath, "0640", string(pair.Cert)))
	}
	if c.keyPath != "" && len(pair.Key) > 0 {
		files = append(files, rootFile(c.keyPath, "0600", string(pair.Key)))
	}
	return files
}

// PairIn returns the key pair that a Secret holds.
func PairIn(secret *corev1.Secret) KeyPair {
	return KeyPair{Cert: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}
}

// SecretData is the pair as a Secret holds it.
func (p KeyPair) SecretData() map[string][]byte {
	return map[string][]byte{corev1.TLSCertKey: p.Cert, corev1.TLSPrivateKeyKey: p.Key}
}

// Hashes returns the pins by which a joining node knows the authorities in a PEM bundle.
func Hashes(bundle []byte) ([]string, error) {
	certs, err := certutil.ParseCertsPEM(bundle)
	if err != nil {
		return nil, errors.New("the cluster's certificate authority holds no PEM certificate")
	}
	var hashes []string
	for _, cert := range certs {
		hashes = append(hashes, fmt.Sprintf("sha256:%x", sha256.Sum256(cert.RawSubjectPublicKeyInfo)))
	}
	return hashes, nil
}
