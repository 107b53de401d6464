package workload

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	tokenapi "k8s.io/cluster-bootstrap/token/api"
	tokenutil "k8s.io/cluster-bootstrap/token/util"
)

// CreateToken makes a bootstrap token with which a node can join for the given time.
func (c *Cluster) CreateToken(ctx context.Context, life time.Duration) (string, error) {
	token, err := tokenutil.GenerateBootstrapToken()
	if err != nil {
		return "", fmt.Errorf("generate a bootstrap token: %w", err)
	}
	return token, c.storeToken(ctx, token, life)
}

// ExtendToken keeps a token valid for at least half of life, and writes nothing while it is.
// A token that the cluster has already cleaned up is stored again, since user data still holds it.
func (c *Cluster) ExtendToken(ctx context.Context, token string, life time.Duration) error {
	if !tokenutil.IsValidBootstrapToken(token) {
		return errors.New("the bootstrap token is not of the form [a-z0-9]{6}.[a-z0-9]{16}")
	}
	id, _, _ := strings.Cut(token, ".")
	secrets := c.api.CoreV1().Secrets(metav1.NamespaceSystem)
	secret, err := secrets.Get(ctx, tokenutil.BootstrapTokenSecretName(id), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return c.storeToken(ctx, token, life)
	} else if err != nil {
		return fmt.Errorf("read the bootstrap token: %w", withoutURL(err))
	}
	written, expires := secret.Data[tokenapi.BootstrapTokenExpirationKey]
	if end, err := time.Parse(time.RFC3339, string(written)); !expires || err == nil && time.Until(end) > life/2 {
		return nil
	}
	secret.Data[tokenapi.BootstrapTokenExpirationKey] = expiryAfter(life)
	if _, err := secrets.Update(ctx, secret, metav1.UpdateOptions{}); err != nil {
		return fmt.Errorf("extend the bootstrap token: %w", withoutURL(err))
	}
	return nil
}

func (c *Cluster) storeToken(ctx context.Context, token string, life time.Duration) error {
	id, private, _ := strings.Cut(token, ".")
	_, err := c.api.CoreV1().Secrets(metav1.NamespaceSystem).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: tokenutil.BootstrapTokenSecretName(id)},
		Type:       tokenapi.SecretTypeBootstrapToken,
		Data: map[string][]byte{
			tokenapi.BootstrapTokenIDKey:               []byte(id),
			tokenapi.BootstrapTokenSecretKey:           []byte(private),
			tokenapi.BootstrapTokenExpirationKey:       expiryAfter(life),
			tokenapi.BootstrapTokenUsageSigningKey:     []byte("true"),
			tokenapi.BootstrapTokenUsageAuthentication: []byte("true"),
			tokenapi.BootstrapTokenExtraGroupsKey:      []byte("system:bootstrappers:kubeadm:default-node-token"),
			tokenapi.BootstrapTokenDescriptionKey:      []byte("Lets one machine join. Made by Bulkhead."),
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("create a bootstrap token: %w", withoutURL(err))
	}
	return nil
}

func expiryAfter(life time.Duration) []byte {
	return []byte(time.Now().Add(life).UTC().Format(time.RFC3339))
}

// DeleteToken ends a token's use. One that is already gone is no error.
func (c *Cluster) DeleteToken(ctx context.Context, token string) error {
	id, _, _ := strings.Cut(token, ".")
	err := c.api.CoreV1().Secrets(metav1.NamespaceSystem).Delete(ctx, tokenutil.BootstrapTokenSecretName(id), metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the bootstrap token: %w", withoutURL(err))
	}
	return nil
}
