package openstack

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// projectAnnotation records where an object's resources are, before the first is made. Credentials for another
// project would see none of them, and so build them all again, or end a delete with them all left behind.
const projectAnnotation = "bulkhead.dev/openstack-project"

var identityPath = specPath.Child("identityRef")

// connect logs in for an object, with a Secret of its namespace.
func connect(ctx context.Context, connector *cloud.Connector, store client.Reader, obj client.Object, ref infrav1.IdentityReference) (*cloud.Account, error) {
	secret := &corev1.Secret{}
	if err := store.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: ref.Name}, secret); apierrors.IsNotFound(err) {
		return nil, invalid(identityPath.Child("name"), "there is no Secret %q in namespace %q; create it, with the key clouds.yaml", ref.Name, obj.GetNamespace())
	} else if err != nil {
		return nil, fmt.Errorf("read Secret %s: %w", ref.Name, err)
	}
	value := func(key string) []byte { return []byte(cmp.Or(secret.StringData[key], string(secret.Data[key]))) }
	if len(value("clouds.yaml")) == 0 {
		return nil, invalid(identityPath.Child("name"), "Secret %q has no key clouds.yaml; add it", ref.Name)
	}
	account, err := connector.Connect(ctx, cloud.Credentials{CloudsYAML: value("clouds.yaml"), CACert: value("cacert"), Cloud: ref.CloudName, Region: ref.Region})
	if fault.IsPermanent(err) {
		return nil, invalid(identityPath, "Secret %q: %v", ref.Name, err)
	} else if err != nil {
		return nil, err
	}
	project, region, _ := strings.Cut(obj.GetAnnotations()[projectAnnotation], "/")
	if project != "" && (project != account.ProjectID() || (region != "" && region != account.Region())) {
		return nil, invalid(identityPath, "Secret %q leads to project/region %s, but the resources are in %s; restore credentials for that one",
			ref.Name, placeOf(account), obj.GetAnnotations()[projectAnnotation])
	}
	return account, nil
}

func placeOf(account *cloud.Account) string { return account.ProjectID() + "/" + account.Region() }

// mayHaveResources is false for an object that never got as far as a create, whose delete needs no cloud.
func mayHaveResources(obj client.Object) bool { return obj.GetAnnotations()[projectAnnotation] != "" }

// secretFinalizer is one object's own hold on a Secret, so that objects that share one need not know of each other.
func secretFinalizer(obj client.Object) string {
	kind := "cluster"
	if _, isMachine := obj.(*infrav1.OpenStackMachine); isMachine {
		kind = "machine"
	}
	digest := sha256.Sum256([]byte(obj.GetName()))
	return fmt.Sprintf("bulkhead.dev/openstack-%s-%x", kind, digest[:8])
}

// holdSecret keeps the named Secret for obj's clean-up, and lets go of any that obj named before.
func (r reconciler) holdSecret(ctx context.Context, obj client.Object, name string) error {
	secret := &corev1.Secret{}
	if err := r.env.Client.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: name}, secret); err != nil {
		return fmt.Errorf("read Secret %s: %w", name, err)
	}
	if controllerutil.ContainsFinalizer(secret, secretFinalizer(obj)) {
		return nil
	}
	if !secret.DeletionTimestamp.IsZero() {
		return invalid(identityPath.Child("name"), "Secret %q is being deleted; name another", name)
	}
	if err := r.releaseSecrets(ctx, obj); err != nil {
		return err
	}
	return guard.Edit(ctx, r.env, secret, func(secret *corev1.Secret) { controllerutil.AddFinalizer(secret, secretFinalizer(obj)) })
}

func (r reconciler) releaseSecrets(ctx context.Context, obj client.Object) error {
	secrets, err := guard.List(ctx, r.env.Client, r.env.Client.Scheme(), &corev1.Secret{}, client.InNamespace(obj.GetNamespace()), client.UnsafeDisableDeepCopy)
	errs := []error{err}
	for _, secret := range secrets {
		if controllerutil.ContainsFinalizer(secret, secretFinalizer(obj)) {
			errs = append(errs, client.IgnoreNotFound(guard.Edit(ctx, r.env, secret.DeepCopy(), func(secret *corev1.Secret) {
				controllerutil.RemoveFinalizer(secret, secretFinalizer(obj))
			})))
		}
	}
	return errors.Join(errs...)
}
