package identity

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// Finalizer keeps an identity, or a static identity's Secret, until no AWSCluster uses it.
const Finalizer = "bulkhead.dev/aws-identity"

// New returns the controllers that keep identities and their Secrets while clusters use them.
func New(env guard.Env) []guard.Controller {
	return []guard.Controller{
		keeper(env, "awscontrolleridentity", awsv1.ControllerIdentityKind, &awsv1.AWSClusterControllerIdentity{}),
		keeper(env, "awsroleidentity", awsv1.RoleIdentityKind, &awsv1.AWSClusterRoleIdentity{}),
		keeper(env, "awsstaticidentity", awsv1.StaticIdentityKind, &awsv1.AWSClusterStaticIdentity{}),
	}
}

// Watches reacts to an edit of any identity or of its Secret. affected should name
// the objects that have trouble, since new credentials may end it.
func Watches(affected func(context.Context) []types.NamespacedName) []guard.Watch {
	all := func(ctx context.Context, _ client.Object) []types.NamespacedName { return affected(ctx) }
	return []guard.Watch{
		guard.On[client.Object](&awsv1.AWSClusterControllerIdentity{}, all).If(guard.Edited),
		guard.On[client.Object](&awsv1.AWSClusterRoleIdentity{}, all).If(guard.Edited),
		guard.On[client.Object](&awsv1.AWSClusterStaticIdentity{}, all).If(guard.Edited),
		guard.On(&corev1.Secret{}, func(ctx context.Context, secret *corev1.Secret) []types.NamespacedName {
			if !slices.Contains(contract.IdentityHomes, secret.Namespace) {
				return nil
			}
			return affected(ctx)
		}),
	}
}

func keeper[T client.Object](env guard.Env, name, kindName string, kind T) guard.Controller {
	all := func(ctx context.Context) []types.NamespacedName { return guard.Keys(ctx, env.Client, kind, nil) }
	clusters := guard.On(&awsv1.AWSCluster{}, func(ctx context.Context, _ *awsv1.AWSCluster) []types.NamespacedName { return all(ctx) })
	return guard.Wrap(env, kind, guard.Reconciler[T]{
		Name:      name,
		Finalizer: Finalizer,
		Watches:   append(Watches(all), clusters.If(changesIdentity)),
		Reconcile: func(ctx context.Context, _ *guard.Pass[T]) error {
			if kindName != awsv1.StaticIdentityKind {
				return nil
			}
			used, err := inUse(ctx, env)
			if err != nil {
				return err
			}
			return keepSecrets(ctx, env, used)
		},
		Finalize: func(ctx context.Context, pass *guard.Pass[T]) (bool, error) {
			used, err := inUse(ctx, env)
			if err != nil {
				return false, err
			}
			pass.AgainAfter(env.Resync) // the watches tell when the last user goes
			_, needed := used[awsv1.AWSIdentityReference{Kind: kindName, Name: pass.Object.GetName()}]
			return !needed, keepSecrets(ctx, env, used)
		},
	})
}

func changesIdentity(before, after client.Object) bool {
	was, _ := before.(*awsv1.AWSCluster)
	is, _ := after.(*awsv1.AWSCluster)
	return orDefault(was.Spec.IdentityRef) != orDefault(is.Spec.IdentityRef)
}

// inUse returns the identities in the chains of all clusters, those being deleted included.
func inUse(ctx context.Context, env guard.Env) (map[awsv1.AWSIdentityReference]client.Object, error) {
	clusters, err := guard.List(ctx, env.Client, env.Client.Scheme(), &awsv1.AWSCluster{}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	used := map[awsv1.AWSIdentityReference]client.Object{}
	for _, cluster := range clusters {
		if _, followed := used[orDefault(cluster.Spec.IdentityRef)]; followed {
			continue
		}
		// A broken chain is its cluster's trouble. What there is of it is still kept.
		links, err := follow(ctx, env.Client, cluster.Spec.IdentityRef)
		if fault.Ignore(err, fault.Permanent) != nil {
			return nil, err
		}
		for _, l := range links {
			used[l.ref] = l.object
		}
	}
	return used, nil
}

// keepSecrets puts the finalizer on the Secrets in use and takes it off all others,
// which also frees the Secret that an identity named before it was edited.
func keepSecrets(ctx context.Context, env guard.Env, used map[awsv1.AWSIdentityReference]client.Object) error {
	needed := map[client.ObjectKey]bool{}
	for _, obj := range used {
		if static, ok := obj.(*awsv1.AWSClusterStaticIdentity); ok {
			secret, err := secretOf(ctx, env.Client, static)
			if err == nil {
				needed[client.ObjectKeyFromObject(secret)] = true
			} else if !fault.IsPermanent(err) {
				return err
			}
		}
	}
	var errs []error
	for _, namespace := range contract.IdentityHomes {
		secrets, err := guard.List(ctx, env.Client, env.Client.Scheme(), &corev1.Secret{}, client.InNamespace(namespace))
		errs = append(errs, err)
		for _, secret := range secrets {
			errs = append(errs, client.IgnoreNotFound(guard.Edit(ctx, env, secret, func(secret *corev1.Secret) {
				if !needed[client.ObjectKeyFromObject(secret)] {
					controllerutil.RemoveFinalizer(secret, Finalizer)
				} else if secret.DeletionTimestamp.IsZero() {
					controllerutil.AddFinalizer(secret, Finalizer)
				}
			})))
		}
	}
	return errors.Join(errs...)
}
