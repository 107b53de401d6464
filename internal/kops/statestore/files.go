// Package statestore reads and writes a state store that kops built. It works on
// the stored documents as they are, so that fields it does not know are kept.
package statestore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/cloud/aws/kopsapi"
)

// files is a tree of files with conditional writes. A missing file is a fault.NotFound,
// and a version that is no longer the stored one is a fault.Exists.
type files interface {
	Read(ctx context.Context, key string) (data []byte, version string, err error)
	// Write creates the file if version is empty.
	Write(ctx context.Context, key string, data []byte, version string) error
	Remove(ctx context.Context, key, version string) error
	// List takes a folder that is "" or ends with a slash.
	List(ctx context.Context, folder string) (files, folders []string, err error)
}

// Store is a kops state store.
type Store struct {
	url   string
	files files
	// prefix starts every key. It is "" or ends with a slash.
	prefix string
}

// Open opens the store at an s3:// or file:// URL.
func Open(ctx context.Context, url string, connector *aws.Connector) (*Store, error) {
	scheme, place, _ := strings.Cut(url, "://")
	store := &Store{url: strings.TrimRight(url, "/")}
	var err error
	switch {
	case scheme == "file" && place != "":
		store.files, err = openFolder(filepath.Clean(place))
	case scheme == "s3" && place != "" && place[0] != '/':
		bucket, prefix, _ := strings.Cut(place, "/")
		if prefix = strings.Trim(prefix, "/"); prefix != "" {
			store.prefix = prefix + "/"
		}
		store.files, err = openBucket(ctx, connector, bucket)
	default:
		return nil, fmt.Errorf("the state store %q cannot be opened; write s3://BUCKET[/FOLDER] or file://FOLDER", url)
	}
	if err != nil {
		return nil, fmt.Errorf("open the state store %s: %w", url, err)
	}
	return store, nil
}

func openBucket(ctx context.Context, connector *aws.Connector, name string) (files, error) {
	// Going on would open a stranger's bucket of the same name on AWS.
	if os.Getenv("S3_ENDPOINT") != "" && os.Getenv("AWS_ENDPOINT_URL_S3") == "" {
		return nil, errors.New("S3_ENDPOINT is set, which only kops reads; set AWS_ENDPOINT_URL_S3 as well")
	}
	account, err := connector.Connect(ctx, aws.Identity{}, "")
	if errors.Is(err, aws.ErrNoRegion) {
		// Any region will say where the bucket is.
		account, err = connector.Connect(ctx, aws.Identity{}, "us-east-1")
	}
	if err != nil {
		return nil, err
	}
	return kopsapi.OpenBucket(ctx, account, name, os.Getenv("KOPS_STATE_S3_ACL"))
}

// String returns the store's URL.
func (s *Store) String() string { return s.url }
