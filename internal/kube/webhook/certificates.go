package webhook

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	registrationclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/kube"
)

const (
	// SecretName is the Secret that holds the authorities.
	SecretName = "bulkhead-webhook-authority"
	// trustAnnotation on a CRD holds a digest of its caBundle, which spares reading the whole definition.
	trustAnnotation = "bulkhead.dev/trusted-authorities"
)

// Certificates keeps a replica's certificate valid, and the API server trusting it. Every replica has one.
type Certificates struct {
	store         client.Client
	registrations registrationclient.AdmissionregistrationV1Interface
	// converted names the CRDs that have several versions.
	converted []string
	serving   atomic.Pointer[tls.Certificate]
}

// NewCertificates returns certificates that are not yet issued.
func NewCertificates(config *rest.Config, store client.Client, definitions []*apiextensionsv1.CustomResourceDefinition) (*Certificates, error) {
	registrations, err := registrationclient.NewForConfig(config)
	c := &Certificates{store: store, registrations: registrations}
	for _, definition := range definitions {
		if len(definition.Spec.Versions) > 1 {
			c.converted = append(c.converted, definition.Name)
		}
	}
	return c, err
}

// TLS returns a server's settings, which follow each renewal. Upkeep must have succeeded once.
func (c *Certificates) TLS() *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.serving.Load(), nil },
	}
}

// Upkeep renews what is due, and writes nothing if nothing is.
func (c *Certificates) Upkeep(ctx context.Context) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(retry.DefaultBackoff, raced, func() error {
		shared, err := c.authorities(ctx)
		if err != nil {
			return err
		}
		hosts, err := c.trustInWebhooks(ctx, shared.bundle())
		if err != nil {
			return err
		}
		if err := c.trustInDefinitions(ctx, shared.bundle()); err != nil {
			return err
		}
		serving, err := shared.serving(hosts, time.Now())
		if err == nil {
			c.serving.Store(serving)
		}
		return err
	})
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w; %w", err, kube.ErrNotInstalled)
	}
	if err != nil {
		return fmt.Errorf("keep the webhooks' certificates: %w", err)
	}
	return nil
}

func (c *Certificates) authorities(ctx context.Context) (authorities, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: kube.Namespace, Name: SecretName}}
	if err := c.store.Get(ctx, client.ObjectKeyFromObject(secret), secret); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	next, err := authorities(secret.Data).renewed(time.Now())
	if next == nil || err != nil {
		return secret.Data, err
	}
	if secret.Data = next; secret.ResourceVersion == "" {
		return next, c.store.Create(ctx, secret)
	}
	return next, c.store.Update(ctx, secret)
}

// trustInWebhooks returns the names that the API server calls the replicas by.
func (c *Certificates) trustInWebhooks(ctx context.Context, bundle []byte) ([]string, error) {
	hosts := []string{kube.Name + "." + kube.Namespace + ".svc"}
	trust := func(target *registrationv1.WebhookClientConfig) (changed bool) {
		if target.URL != nil {
			if address, err := url.Parse(*target.URL); err == nil {
				hosts = append(hosts, address.Hostname())
			}
		}
		changed, target.CABundle = !bytes.Equal(target.CABundle, bundle), bundle
		return changed
	}
	mutators, validators := c.registrations.MutatingWebhookConfigurations(), c.registrations.ValidatingWebhookConfigurations()
	mutating, mutatingErr := mutators.Get(ctx, kube.Name, metav1.GetOptions{})
	validating, validatingErr := validators.Get(ctx, kube.Name, metav1.GetOptions{})
	err := errors.Join(mutatingErr, validatingErr)
	for i := 0; err == nil && i < len(mutating.Webhooks); i++ {
		if trust(&mutating.Webhooks[i].ClientConfig) {
			mutating, err = mutators.Update(ctx, mutating, metav1.UpdateOptions{})
		}
	}
	for i := 0; err == nil && i < len(validating.Webhooks); i++ {
		if trust(&validating.Webhooks[i].ClientConfig) {
			validating, err = validators.Update(ctx, validating, metav1.UpdateOptions{})
		}
	}
	return hosts, err
}

func (c *Certificates) trustInDefinitions(ctx context.Context, bundle []byte) error {
	type fields = map[string]any
	digest := fmt.Sprintf("%x", sha256.Sum256(bundle))
	for _, name := range c.converted {
		definition, err := kube.Definition(ctx, c.store, name)
		if err != nil {
			return err
		}
		if definition.Annotations[trustAnnotation] == digest {
			continue
		}
		patch, err := json.Marshal(fields{
			"metadata": fields{"uid": definition.UID, "annotations": fields{trustAnnotation: digest}},
			"spec":     fields{"conversion": fields{"webhook": fields{"clientConfig": fields{"caBundle": bundle}}}},
		})
		if err != nil {
			return err
		}
		if err := c.store.Patch(ctx, definition, client.RawPatch(types.MergePatchType, patch)); err != nil {
			return err
		}
	}
	return nil
}
