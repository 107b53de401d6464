// Package bootstrap turns each KubeadmConfig into a Secret with its machine's user data.
package bootstrap

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/workload"
)

const (
	kind      = "KubeadmConfig"
	finalizer = "bulkhead.dev/bootstrap-data"
)

type pass = guard.Pass[*bootstrapv1.KubeadmConfig]

type reconciler struct {
	env      guard.Env
	clusters *workload.Clusters
}

// New returns the KubeadmConfig controller.
func New(env guard.Env, clusters *workload.Clusters) guard.Controller {
	r := reconciler{env: env, clusters: clusters}
	return guard.Wrap(env, &bootstrapv1.KubeadmConfig{}, guard.Reconciler[*bootstrapv1.KubeadmConfig]{
		Name: "kubeadmconfig", Finalizer: finalizer, Reconcile: r.reconcile, Finalize: r.finalize,
		Watches: r.watches(), IgnoreStatus: true,
	})
}

func (r reconciler) reconcile(ctx context.Context, p *pass) error {
	config := p.Object
	config.Status.ObservedGeneration = config.Generation
	waitingFor, err := r.provide(ctx, p)
	switch {
	case waitingFor == "" && err == nil:
		config.Status.DataSecretName, config.Status.Initialization.DataSecretCreated = config.Name, new(true)
		guard.SetCondition(config, bootstrapv1.KubeadmConfigCertificatesAvailableCondition, true, clusterv1.AvailableReason, "")
	case waitingFor == "":
		waitingFor = "its user data cannot be made yet"
	}
	if hasData(config) {
		guard.SetCondition(config, bootstrapv1.KubeadmConfigDataSecretAvailableCondition, true, clusterv1.AvailableReason, "")
		guard.SetCondition(config, clusterv1.ReadyCondition, true, clusterv1.ReadyReason, "")
	} else {
		guard.SetCondition(config, bootstrapv1.KubeadmConfigDataSecretAvailableCondition, false, clusterv1.NotAvailableReason, waitingFor)
		guard.SetCondition(config, clusterv1.ReadyCondition, false, clusterv1.NotReadyReason, waitingFor)
	}
	return err
}

func hasData(config *bootstrapv1.KubeadmConfig) bool { return config.Status.DataSecretName != "" }

// provide makes the data Secret and keeps it usable, or says what that waits for.
func (r reconciler) provide(ctx context.Context, p *pass) (string, error) {
	if pool, err := contract.PoolOf(ctx, r.env.Client, p.Object); err != nil {
		return "", err
	} else if pool != nil {
		return r.provideForPool(ctx, p, pool)
	}
	machine, err := r.machineOf(ctx, p.Object)
	if machine == nil || p.Cluster == nil {
		return "waiting for its Machine and Cluster", err
	}
	if !machine.DeletionTimestamp.IsZero() || !p.Cluster.DeletionTimestamp.IsZero() {
		return "its Machine is being deleted", nil
	}
	secret, err := r.dataSecret(ctx, p.Object)
	switch {
	case err != nil:
		return "", err
	case secret != nil && !ownedBy(secret, p.Object):
		return "", fault.Permanentf("Secret %s exists and is not this KubeadmConfig's; delete it, or give the machine another name", secret.Name)
	case secret == nil && blueprint.Launched(machine):
		// User data is read once, so new data would reach nobody.
		return "", nil
	case secret == nil:
		var waitingFor string
		if secret, waitingFor, err = r.createData(ctx, p, machine); secret == nil {
			return waitingFor, err
		}
	}
	return r.tendToken(ctx, p, machine, secret)
}

func (r reconciler) finalize(ctx context.Context, p *pass) (bool, error) {
	secret, err := r.dataSecret(ctx, p.Object)
	if secret == nil || !ownedBy(secret, p.Object) {
		return err == nil, err
	}
	if token := string(secret.Data[tokenKey]); token != "" && p.Cluster != nil && p.Cluster.DeletionTimestamp.IsZero() {
		// The token expires by itself, so a cluster that does not answer must not hold up the delete.
		_ = r.revoke(ctx, p.Cluster, token)
	}
	err = client.IgnoreNotFound(r.env.Client.Delete(ctx, secret))
	return err == nil, err
}

func (r reconciler) machineOf(ctx context.Context, config *bootstrapv1.KubeadmConfig) (*clusterv1.Machine, error) {
	i := slices.IndexFunc(config.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Machine" })
	if i < 0 {
		return nil, nil
	}
	machine := &clusterv1.Machine{}
	if err := r.env.Client.Get(ctx, client.ObjectKey{Namespace: config.Namespace, Name: config.OwnerReferences[i].Name}, machine); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return machine, nil
}

func (r reconciler) dataSecret(ctx context.Context, config *bootstrapv1.KubeadmConfig) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	if err := r.env.Client.Get(ctx, client.ObjectKeyFromObject(config), secret); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read Secret %s: %w", config.Name, err)
	} else if err != nil {
		return nil, nil
	}
	return secret, nil
}

func ownedBy(secret *corev1.Secret, config *bootstrapv1.KubeadmConfig) bool {
	owner := metav1.GetControllerOf(secret)
	return owner != nil && owner.Kind == kind && owner.Name == config.Name
}

func isControlPlane(machine *clusterv1.Machine) bool {
	_, ok := machine.Labels[clusterv1.MachineControlPlaneLabel]
	return ok
}
