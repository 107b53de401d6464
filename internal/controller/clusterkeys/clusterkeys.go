// Package clusterkeys keeps a cluster's certificate authorities and admin kubeconfig in Secrets.
// Those that it makes belong to the Cluster. Those that the user supplied are never changed.
package clusterkeys

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/kubeadm"
)

// Store is the Secrets of one cluster.
type Store struct {
	Env     guard.Env
	Cluster *clusterv1.Cluster
	Config  *bootstrapv1.ClusterConfiguration
}

// Keys holds a cluster's key pairs.
type Keys = map[kubeadm.Purpose]kubeadm.KeyPair

// Authority reads the cluster's own certificate authority, which is all that a worker needs.
func (s Store) Authority(ctx context.Context) (Keys, error) {
	return s.collect(ctx, kubeadm.Credentials(s.Config)[:1], false)
}

// Read reads everything that control-plane nodes share.
func (s Store) Read(ctx context.Context) (Keys, error) {
	return s.collect(ctx, kubeadm.Credentials(s.Config), false)
}

// Ensure is Read, but makes what is missing. Call it only while no node
// can have the keys: a running cluster would trust no new authority.
func (s Store) Ensure(ctx context.Context) (Keys, error) {
	return s.collect(ctx, kubeadm.Credentials(s.Config), true)
}

func (s Store) collect(ctx context.Context, credentials []kubeadm.Credential, generate bool) (Keys, error) {
	keys := Keys{}
	for _, credential := range credentials {
		name := credential.Purpose.SecretName(s.Cluster.Name)
		secret, err := s.find(ctx, name)
		switch {
		case err != nil:
			return nil, err
		case secret != nil:
			keys[credential.Purpose] = kubeadm.PairIn(secret)
			if err := credential.Check(keys[credential.Purpose]); err != nil {
				return nil, fault.Permanentf("Secret %s: %w; correct the Secret", name, err)
			}
		case credential.Supplied:
			return nil, fault.Permanentf("an external etcd needs Secret %s, which does not exist; create it", name)
		case !generate:
			return nil, fault.Permanentf("Secret %s is missing, and the cluster's nodes would trust no new one; "+
				"restore it from a backup, or from the certificates folder of a control-plane node", name)
		default:
			if keys[credential.Purpose], err = credential.Generate(s.Config, time.Now()); err != nil {
				return nil, fault.Mark(err, fault.Permanent)
			}
			if err := s.create(ctx, name, keys[credential.Purpose].SecretData()); err != nil {
				return nil, err
			}
		}
	}
	return keys, nil
}

// EnsureKubeconfig makes the admin kubeconfig, and replaces it when it is half way to expiry or no longer fits the cluster.
func (s Store) EnsureKubeconfig(ctx context.Context, authority kubeadm.KeyPair) error {
	name := kubeadm.Kubeconfig.SecretName(s.Cluster.Name)
	secret, err := s.find(ctx, name)
	if err != nil {
		return err
	}
	if secret != nil && (!s.owns(secret) || time.Now().Before(kubeadm.RenewalTime(secret.Data[kubeadm.ValueKey], s.Cluster, authority))) {
		return nil
	}
	kubeconfig, err := kubeadm.AdminKubeconfig(s.Cluster, authority, s.Config, time.Now())
	if err != nil {
		return fault.Permanentf("Secret %s cannot sign a kubeconfig: %w; add the key, or supply your own Secret %s",
			kubeadm.ClusterCA.SecretName(s.Cluster.Name), err, name)
	}
	data := map[string][]byte{kubeadm.ValueKey: kubeconfig}
	if secret == nil {
		return s.create(ctx, name, data)
	}
	return guard.Edit(ctx, s.Env, secret, func(secret *corev1.Secret) { secret.Data = data })
}

// owns counts a control plane as owner too, as it is of the Secrets that Cluster API makes.
func (s Store) owns(secret *corev1.Secret) bool {
	return slices.ContainsFunc(secret.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return (owner.Kind == clusterv1.ClusterKind && owner.Name == s.Cluster.Name) ||
			(owner.Kind == s.Cluster.Spec.ControlPlaneRef.Kind && owner.Name == s.Cluster.Spec.ControlPlaneRef.Name)
	})
}

// find returns nil for a Secret that does not exist. It does not take the cache's word for that.
func (s Store) find(ctx context.Context, name string) (*corev1.Secret, error) {
	for _, reader := range []client.Reader{s.Env.Client, s.Env.Live} {
		secret := &corev1.Secret{}
		if err := reader.Get(ctx, client.ObjectKey{Namespace: s.Cluster.Namespace, Name: name}, secret); err == nil {
			return secret, nil
		} else if !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("read Secret %s: %w", name, err)
		}
	}
	return nil, nil
}

func (s Store) create(ctx context.Context, name string, data map[string][]byte) error {
	if err := s.Env.Client.Create(ctx, NewSecret(s.Cluster, name, data)); err != nil {
		return fmt.Errorf("create Secret %s: %w", name, err)
	}
	return nil
}

// NewSecret returns a Secret that belongs to a cluster, and is deleted with it.
func NewSecret(cluster *clusterv1.Cluster, name string, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cluster.Namespace, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: cluster.Name},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cluster, clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind))},
		},
		Type: clusterv1.ClusterSecretType,
		Data: data,
	}
}
