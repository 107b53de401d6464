package userdata_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/provider/aws/userdata"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestInlineDataFitsEC2OrSaysWhatToChange(t *testing.T) {
	small, large := []byte("#cloud-config\n"), bytes.Repeat([]byte("# padding\n"), 2000)
	for name, c := range map[string]struct {
		data         []byte
		uncompressed *bool
		gzipped      bool
		advice       string
	}{
		"small":                  {data: small},
		"at the limit":           {data: large[:16384]},
		"asked to compress":      {data: small, uncompressed: new(false), gzipped: true},
		"too large as it is":     {data: large[:16385], gzipped: true},
		"too large, kept plain":  {data: large, uncompressed: new(true), advice: "set uncompressedUserData to false"},
		"too large even gzipped": {data: noise(17000), advice: "remove cloudInit.insecureSkipSecretsManager"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := userdata.Inline(c.data, c.uncompressed)
			if c.advice != "" {
				if err == nil || !strings.HasSuffix(err.Error(), c.advice) {
					t.Errorf("error = %v, want the advice %q", err, c.advice)
				}
				return
			}
			if c.gzipped {
				reader, err := gzip.NewReader(bytes.NewReader(got))
				if err != nil {
					t.Fatal(err)
				}
				got, _ = io.ReadAll(reader)
			}
			if err != nil || !bytes.Equal(got, c.data) {
				t.Errorf("got %d bytes and %v, want the %d given", len(got), err, len(c.data))
			}
		})
	}
}

func TestDataTooLargeForSecretsIsRefused(t *testing.T) {
	if _, err := userdata.Split(noise(225000)); err == nil || !strings.Contains(err.Error(), "the limit is 224000") {
		t.Errorf("error = %v", err)
	}
}
