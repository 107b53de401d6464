package bootstrap

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/controller/clusterkeys"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/kubeadm"
)

// initLock is the Secret that names the one Machine that may run kubeadm init.
const initLock kubeadm.Purpose = "init-lock"

const (
	holderKey              = "machine"
	waitingForControlPlane = "waiting for the control plane to start"
)

// roleOf says how the machine enters its cluster, or what it must wait for first.
func (r reconciler) roleOf(ctx context.Context, p *pass, machine *clusterv1.Machine) (role kubeadm.Role, waitingFor string, err error) {
	stage := p.Cluster.Status.Initialization
	switch initialized := ptr.Deref(stage.ControlPlaneInitialized, false); {
	case !ptr.Deref(stage.InfrastructureProvisioned, false) || !p.Cluster.Spec.ControlPlaneEndpoint.IsValid():
		return role, "waiting for the cluster's infrastructure and API endpoint", nil
	case initialized && isControlPlane(machine):
		return kubeadm.JoinControlPlane, "", nil
	case initialized:
		waitingFor, err = r.awaitedUpgrade(ctx, machine)
		return kubeadm.JoinWorker, waitingFor, err
	case !isControlPlane(machine):
		return role, waitingForControlPlane, nil
	case p.Object.Spec.JoinConfiguration.ControlPlane != nil:
		// Its control plane knows that the cluster exists, whatever the Cluster's status says.
		return role, waitingForControlPlane, nil
	}
	if won, err := r.claimInit(ctx, p.Cluster, machine); !won {
		return role, waitingForControlPlane, err
	}
	return kubeadm.Init, "", nil
}

// claimInit takes the right to start the cluster. It passes on only when its holder's Machine, and so its instance, is gone.
func (r reconciler) claimInit(ctx context.Context, cluster *clusterv1.Cluster, machine *clusterv1.Machine) (bool, error) {
	claim := clusterkeys.NewSecret(cluster, initLock.SecretName(cluster.Name), map[string][]byte{holderKey: []byte(machine.Name)})
	lock := &corev1.Secret{}
	err := r.env.Live.Get(ctx, client.ObjectKeyFromObject(claim), lock)
	if apierrors.IsNotFound(err) {
		err = r.env.Client.Create(ctx, claim)
		return err == nil, client.IgnoreAlreadyExists(err)
	} else if err != nil {
		return false, fmt.Errorf("read Secret %s: %w", claim.Name, err)
	}
	holder := string(lock.Data[holderKey])
	if holder == machine.Name {
		return true, nil
	}
	if err := r.env.Live.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: holder}, &clusterv1.Machine{}); !apierrors.IsNotFound(err) {
		return false, err
	}
	lock.Data = claim.Data
	err = r.env.Client.Update(ctx, lock)
	return err == nil, err
}

// awaitedUpgrade holds back a worker whose kubelet would be newer than an API server, which Kubernetes does not support.
func (r reconciler) awaitedUpgrade(ctx context.Context, worker *clusterv1.Machine) (string, error) {
	wanted, err := kubeadm.ParseVersion(worker.Spec.Version)
	if err != nil {
		return "", nil //nolint:nilerr // Making the user data reports it.
	}
	servers, err := guard.List(ctx, r.env.Client, r.env.Client.Scheme(), &clusterv1.Machine{}, client.InNamespace(worker.Namespace),
		client.MatchingLabels{clusterv1.ClusterNameLabel: worker.Spec.ClusterName}, client.HasLabels{clusterv1.MachineControlPlaneLabel})
	for _, server := range servers {
		if has, err := kubeadm.ParseVersion(server.Spec.Version); err == nil && has.Minor < wanted.Minor {
			return fmt.Sprintf("waiting for the control plane to reach v%d.%d", wanted.Major, wanted.Minor), nil
		}
	}
	return "", err
}
