package machine

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/provider/aws/userdata"
)

// These variables change where instances, not this process, send their requests.
const (
	metadataEndpointVariable = "BULKHEAD_NODE_IMDS_ENDPOINT"
	secretsEndpointVariable  = "BULKHEAD_NODE_SECRETS_ENDPOINT"
	defaultMetadataEndpoint  = "http://169.254.169.254"
)

// delivery is how bootstrap data gets to an instance.
type delivery struct {
	userData []byte
	// stash and parts are nil when the data is in the user data itself.
	stash *stash
	parts [][]byte
}

func bootstrapData(ctx context.Context, store client.Reader, s subject) ([]byte, error) {
	name := *s.machine.Spec.Bootstrap.DataSecretName
	secret, err := optionalObject(ctx, store, s.infra.Namespace, name, &corev1.Secret{})
	switch {
	case err != nil:
		return nil, err
	case secret == nil:
		return nil, fmt.Errorf("the bootstrap Secret %q is not there; apply it, or correct the Machine's spec.bootstrap.dataSecretName", name)
	case len(secret.Data["value"]) == 0:
		return nil, fault.Permanentf(`the bootstrap Secret %q has no key "value"; put the user data under that key`, name)
	case string(secret.Data["format"]) == "ignition":
		return nil, fault.Permanentf("the bootstrap Secret %q is for Ignition, which Bulkhead does not support; use format cloud-config", name)
	}
	return secret.Data["value"], nil
}

// deliver reuses the machine's stash if it holds the same data, or if an instance may already be reading it.
func deliver(ctx context.Context, account *aws.Account, s subject, data []byte) (delivery, error) {
	held := s.stash()
	_, attempted := s.journal[instanceKey]
	inUse := attempted && held != nil && s.hasStored(*held)
	if s.infra.Spec.CloudInit.InsecureSkipSecretsManager && !inUse {
		inline, err := userdata.Inline(data, s.infra.Spec.UncompressedUserData)
		return delivery{userData: inline}, fault.Mark(err, fault.Permanent)
	}
	parts, err := userdata.Split(data)
	if err != nil {
		return delivery{}, fault.Mark(err, fault.Permanent)
	}
	endpoints, err := nodeEndpoints(ctx, account)
	if err != nil {
		return delivery{}, err
	}
	digest := func(prefix string) string {
		sum := sha256.Sum256(append([]byte(prefix), bytes.Join(parts, nil)...))
		return fmt.Sprintf("%x", sum[:8])
	}
	if held == nil || (!inUse && held.Digest != digest(held.Prefix)) {
		prefix := userdata.NamePrefix + strings.ToLower(rand.Text())
		held = &stash{Secrets: userdata.Secrets{Prefix: prefix, Parts: len(parts)}, Digest: digest(prefix)}
	}
	return delivery{userData: userdata.Stub(held.Secrets, endpoints), stash: held, parts: parts}, nil
}

func nodeEndpoints(ctx context.Context, account *aws.Account) (userdata.Endpoints, error) {
	public, err := account.PublicSecretsEndpoint(ctx)
	if err != nil {
		return userdata.Endpoints{}, err
	}
	metadata, metadataErr := endpointFrom(metadataEndpointVariable, defaultMetadataEndpoint)
	secrets, secretsErr := endpointFrom(secretsEndpointVariable, public)
	return userdata.Endpoints{Metadata: metadata, SecretsManager: secrets, Region: account.Region()}, cmp.Or(metadataErr, secretsErr)
}

func endpointFrom(variable, byDefault string) (string, error) {
	endpoint := strings.TrimSuffix(cmp.Or(os.Getenv(variable), byDefault), "/")
	parsed, err := url.Parse(endpoint)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" || endpoint != parsed.Scheme+"://"+parsed.Host {
		return "", fault.Permanentf("%s is not an endpoint; write a scheme, a host and perhaps a port, such as %s", variable, byDefault)
	}
	return endpoint, nil
}
