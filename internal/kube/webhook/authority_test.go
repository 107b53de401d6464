package webhook

import (
	"crypto/x509"
	"testing"
	"time"
)

// The API server hears of a new bundle a little late, so each certificate is held to the bundle before it too.
func TestEveryCertificateIsTrustedThroughYearsOfRenewals(t *testing.T) {
	shared, renewals := authorities{current + ".crt": []byte("damaged")}, 0
	var known []byte
	for now, end := time.Now(), time.Now().Add(3*authorityLife); now.Before(end); now = now.Add(5 * 24 * time.Hour) {
		next, err := shared.renewed(now)
		if next != nil {
			shared, renewals = next, renewals+1
		}
		serving, servingErr := shared.serving([]string{"bulkhead.example", "127.0.0.1"}, now)
		if err != nil || servingErr != nil {
			t.Fatal(err, servingErr)
		}
		if known == nil {
			known = shared.bundle()
		}
		leaf, _ := x509.ParseCertificate(serving.Certificate[0])
		for _, bundle := range [][]byte{known, shared.bundle()} {
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(bundle)
			if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now, DNSName: "bulkhead.example"}); err != nil {
				t.Fatalf("after %d renewals: %v", renewals, err)
			}
		}
		known = shared.bundle()
	}
	if renewals != 5 {
		t.Errorf("%d authorities in three lifetimes, want 5", renewals)
	}
}
