// Package userdata packs bootstrap data for EC2: either as it is, or
// as secrets together with a small program that fetches them at boot.
package userdata

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
)

const (
	// NamePrefix starts the name of every secret. The IAM policies of instances rely on it.
	NamePrefix = "aws.cluster.x-k8s.io/"
	// MostParts is the most secrets that one machine may have.
	MostParts = 32
	partSize  = 7000
)

//go:embed fetch.py
var fetcher string

// Secrets names the secrets of one machine.
type Secrets struct {
	// Prefix is NamePrefix and a random id.
	Prefix string `json:"prefix"`
	Parts  int    `json:"parts"`
}

// Name returns the name of one part.
func (s Secrets) Name(part int) string { return s.Prefix + "-" + strconv.Itoa(part) }

// Endpoints says where an instance finds its credentials and its secrets. Each URL has no path.
type Endpoints struct {
	Metadata       string `json:"metadata"`
	SecretsManager string `json:"secrets"`
	Region         string `json:"region"`
}

// Split compresses bootstrap data and cuts it into the values of secrets.
func Split(data []byte) ([][]byte, error) {
	packed := compress(data)
	if len(packed) > MostParts*partSize {
		return nil, fmt.Errorf("the bootstrap data is %d bytes when compressed, and the limit is %d; put large files in the image", len(packed), MostParts*partSize)
	}
	return slices.Collect(slices.Chunk(packed, partSize)), nil
}

// The boundary is fixed because a repeated launch must send the same bytes.
const stubFormat = `Content-Type: multipart/mixed; boundary="=bulkhead="
MIME-Version: 1.0

--=bulkhead=
Content-Type: text/part-handler

%s
--=bulkhead=
Content-Type: text/x-bulkhead-secret

%s
--=bulkhead=--
`

// Stub returns the EC2 user data that makes cloud-init fetch the secrets and run them. It holds nothing secret.
func Stub(secrets Secrets, endpoints Endpoints) []byte {
	settings, _ := json.Marshal(struct { // cannot fail for strings and numbers
		Secrets
		Endpoints
	}{secrets, endpoints})
	return fmt.Appendf(nil, stubFormat, fetcher, settings)
}

// Inline returns bootstrap data as EC2 user data. With uncompressed unset, it is compressed only if it must be.
func Inline(data []byte, uncompressed *bool) ([]byte, error) {
	wantsGzip := len(data) > aws.MaxUserData
	if uncompressed != nil {
		wantsGzip = !*uncompressed
	}
	advice := "set uncompressedUserData to false"
	if wantsGzip {
		data, advice = compress(data), "remove cloudInit.insecureSkipSecretsManager"
	}
	if len(data) > aws.MaxUserData {
		return nil, fmt.Errorf("the user data is %d bytes, and EC2 takes %d; %s", len(data), aws.MaxUserData, advice)
	}
	return data, nil
}

func compress(data []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(data) // a bytes.Buffer takes everything
	_ = writer.Close()
	return packed.Bytes()
}
