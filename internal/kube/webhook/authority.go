package webhook

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"slices"
	"time"
)

const (
	authorityLife = 365 * 24 * time.Hour
	// backdating allows for clocks that differ.
	backdating = time.Hour
	// introduction is how long a new authority is only trusted, before it also signs. It outlasts several upkeep periods.
	introduction = 10 * time.Minute

	current, previous = "current", "previous"
)

// authorities is the data of the Secret that the replicas share: the current authority, and the one before it.
type authorities map[string][]byte

// valid returns an authority that can be used now, or nil.
func (a authorities) valid(name string, now time.Time) *tls.Certificate {
	pair, err := tls.X509KeyPair(a[name+".crt"], a[name+".key"])
	if err != nil || !now.Before(pair.Leaf.NotAfter) {
		return nil
	}
	return &pair
}

// renewed replaces an authority that is missing, damaged or two thirds through its life. It returns nil if none is.
func (a authorities) renewed(now time.Time) (authorities, error) {
	present := a.valid(current, now)
	if present != nil && present.Leaf.NotAfter.Sub(now) > authorityLife/3 {
		return nil, nil
	}
	made, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "bulkhead-webhooks-" + now.UTC().Format("20060102150405")}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign, NotBefore: now.Add(-backdating), NotAfter: now.Add(authorityLife),
	}, nil)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(made.PrivateKey)
	next := authorities{
		current + ".crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: made.Certificate[0]}),
		current + ".key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}
	if present != nil {
		next[previous+".crt"], next[previous+".key"] = a[current+".crt"], a[current+".key"]
	}
	return next, err
}

// bundle is what the API server must trust.
func (a authorities) bundle() []byte { return slices.Concat(a[current+".crt"], a[previous+".crt"]) }

// serving issues one replica's certificate, which is never stored.
func (a authorities) serving(hosts []string, now time.Time) (*tls.Certificate, error) {
	signer := a.valid(current, now)
	if signer == nil {
		return nil, errors.New("there is no valid authority")
	}
	if old := a.valid(previous, now); old != nil && now.Sub(signer.Leaf.NotBefore) < backdating+introduction {
		signer = old
	}
	template := &x509.Certificate{
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		Subject: pkix.Name{CommonName: "bulkhead"}, NotBefore: now.Add(-backdating), NotAfter: signer.Leaf.NotAfter,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return issue(template, signer)
}

// issue makes a key and its certificate, which signs itself if signer is nil.
func issue(template *x509.Certificate, signer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	return &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, err
}
