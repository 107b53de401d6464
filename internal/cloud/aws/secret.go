package aws

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	secrettypes "github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// CreateSecret stores a binary secret. A name must always be given the same value, so that the call can be repeated.
func (a *Account) CreateSecret(ctx context.Context, name string, value []byte, tags Tags) error {
	_, err := a.secrets.CreateSecret(ctx, &secretsmanager.CreateSecretInput{
		Name: &name, SecretBinary: value, ClientRequestToken: new(fmt.Sprintf("%x", sha256.Sum256([]byte(name)))),
		Tags: each(tags.Keys(), func(key string) secrettypes.Tag { return secrettypes.Tag{Key: &key, Value: new(tags[key])} }),
	})
	return fault.Ignore(Plain(err), fault.Exists)
}

// DeleteSecret deletes a secret for good, if it is there.
func (a *Account) DeleteSecret(ctx context.Context, name string) error {
	_, err := a.secrets.DeleteSecret(ctx, &secretsmanager.DeleteSecretInput{SecretId: &name, ForceDeleteWithoutRecovery: new(true)})
	return fault.Ignore(Plain(err), fault.NotFound)
}

// PublicSecretsEndpoint returns where instances in the region reach Secrets Manager.
// It ignores this process's endpoint settings, which say nothing of an instance's network.
func (a *Account) PublicSecretsEndpoint(ctx context.Context) (string, error) {
	endpoint, err := secretsmanager.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, secretsmanager.EndpointParameters{Region: new(a.Region())})
	if err != nil {
		return "", fault.Permanentf("find Secrets Manager in region %q: %w; check the region's name", a.Region(), err)
	}
	return endpoint.URI.String(), nil
}
