// Package kopsapi reads and writes the S3 bucket that holds a kops state store.
package kopsapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
)

const largestObject = 8 << 20

// Bucket is an S3 bucket. An object's version is its ETag. The error of a write or
// removal whose condition fails has the class fault.Exists.
type Bucket struct {
	name, acl string
	s3        *s3.Client
}

// OpenBucket finds the bucket's region, whatever the account's is. acl is the canned ACL for writes, or "".
func OpenBucket(ctx context.Context, account *aws.Account, name, acl string) (*Bucket, error) {
	region, err := regionOf(ctx, newS3(account, account.Region()), name)
	if err != nil {
		return nil, err
	}
	return &Bucket{name: name, acl: acl, s3: newS3(account, cmp.Or(region, account.Region()))}, nil
}

func newS3(account *aws.Account, region string) *s3.Client {
	return s3.NewFromConfig(account.Config(), func(o *s3.Options) {
		o.Region = region
		// An endpoint of the user's own seldom has a host name for each bucket.
		o.UsePathStyle = o.BaseEndpoint != nil
		o.ResponseChecksumValidation = sdk.ResponseChecksumValidationWhenRequired
	})
}

// regionOf needs no permission, since S3 names the region in its redirects and refusals too.
func regionOf(ctx context.Context, client *s3.Client, bucket string) (string, error) {
	out, err := client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &bucket})
	if err == nil {
		return sdk.ToString(out.BucketRegion), nil
	}
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && reply.Response != nil && reply.Response.Response != nil {
		if reply.HTTPStatusCode() == http.StatusNotFound {
			return "", fault.Permanentf("there is no bucket %q; check the name of the state store", bucket)
		}
		if region := reply.Response.Header.Get("X-Amz-Bucket-Region"); region != "" {
			return region, nil
		}
	}
	return "", fmt.Errorf("find the region of bucket %q: %w", bucket, aws.Plain(err))
}

// Read returns an object and its version. The error is NotFound if there is none.
func (b *Bucket) Read(ctx context.Context, key string) ([]byte, string, error) {
	out, err := b.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key}, func(o *s3.Options) {
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
			return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("BulkheadWholeBody", readWholeBody), middleware.After)
		})
	})
	if err != nil {
		return nil, "", objectError(err)
	}
	defer out.Body.Close()
	data, err := io.ReadAll(out.Body)
	switch {
	case len(data) > largestObject:
		return nil, "", fmt.Errorf("it is larger than %d MiB", largestObject>>20)
	case sdk.ToString(out.ETag) == "":
		return nil, "", errors.New("S3 sent it without an ETag")
	}
	return data, *out.ETag, err
}

// readWholeBody reads a reply within its attempt, whose deadline would cut off a stream.
func readWholeBody(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleDeserialize(ctx, in)
	reply, ok := out.RawResponse.(*smithyhttp.Response)
	if err != nil || !ok {
		return out, metadata, err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(io.LimitReader(reply.Body, largestObject+1))
	reply.Body = io.NopCloser(bytes.NewReader(data))
	return out, metadata, err
}

// Write replaces the given version of an object. With no version, it creates one that does not exist.
func (b *Bucket) Write(ctx context.Context, key string, data []byte, version string) error {
	input := &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: bytes.NewReader(data), ACL: s3types.ObjectCannedACL(b.acl)}
	if version == "" {
		input.IfNoneMatch = new("*")
	} else {
		input.IfMatch = &version
	}
	// Bucket policies are written for what kops sends: AES256, unless the bucket is known to have a default.
	if _, err := b.s3.GetBucketEncryption(ctx, &s3.GetBucketEncryptionInput{Bucket: &b.name}); err != nil {
		input.ServerSideEncryption = s3types.ServerSideEncryptionAes256
	}
	_, err := b.s3.PutObject(ctx, input)
	return objectError(err)
}

// Remove deletes the given version of an object.
func (b *Bucket) Remove(ctx context.Context, key, version string) error {
	_, err := b.s3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key, IfMatch: &version})
	return objectError(err)
}

// List returns the names of the objects and folders directly in a folder, which is "" or ends with a slash.
func (b *Bucket) List(ctx context.Context, folder string) (files, folders []string, err error) {
	pages := s3.NewListObjectsV2Paginator(b.s3, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &folder, Delimiter: new("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, nil, aws.Plain(err)
		}
		for _, object := range page.Contents {
			files = append(files, strings.TrimPrefix(sdk.ToString(object.Key), folder))
		}
		for _, inner := range page.CommonPrefixes {
			folders = append(folders, strings.TrimSuffix(strings.TrimPrefix(sdk.ToString(inner.Prefix), folder), "/"))
		}
	}
	return files, folders, nil
}

func objectError(err error) error {
	switch aws.Code(err) {
	case "NoSuchKey":
		return fault.Mark(aws.Plain(err), fault.NotFound)
	case "PreconditionFailed", "ConditionalRequestConflict":
		return fault.Mark(aws.Plain(err), fault.Exists)
	}
	return aws.Plain(err)
}
