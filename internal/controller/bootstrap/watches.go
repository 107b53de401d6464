package bootstrap

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/guard"
)

func (r reconciler) watches() []guard.Watch {
	return []guard.Watch{
		guard.On(&clusterv1.Machine{}, r.affectedByMachine).If(func(before, after client.Object) bool {
			was, _ := before.(*clusterv1.Machine)
			is, _ := after.(*clusterv1.Machine)
			return was.Status.NodeRef != is.Status.NodeRef || was.Spec.Version != is.Spec.Version
		}),
		guard.On(&clusterv1.MachinePool{}, configOfPool).If(guard.Edited),
		guard.On(&corev1.Secret{}, r.affectedBySecret),
	}
}

func (r reconciler) affectedByMachine(ctx context.Context, machine *clusterv1.Machine) []types.NamespacedName {
	var keys []types.NamespacedName
	if ref := machine.Spec.Bootstrap.ConfigRef; ref.Kind == kind {
		keys = append(keys, types.NamespacedName{Namespace: machine.Namespace, Name: ref.Name})
	}
	if isControlPlane(machine) {
		keys = append(keys, r.pending(ctx, guard.Members(machine.Namespace, machine.Spec.ClusterName))...)
	}
	return keys
}

func (r reconciler) affectedBySecret(ctx context.Context, secret *corev1.Secret) []types.NamespacedName {
	switch owner := metav1.GetControllerOf(secret); {
	case owner != nil && owner.Kind == kind:
		return []types.NamespacedName{{Namespace: secret.Namespace, Name: owner.Name}}
	case owner != nil && owner.Kind == clusterv1.ClusterKind:
		return r.pending(ctx, guard.Members(secret.Namespace, owner.Name))
	}
	return r.pending(ctx, client.InNamespace(secret.Namespace))
}

func (r reconciler) pending(ctx context.Context, among client.ListOption) []types.NamespacedName {
	return guard.Keys(ctx, r.env.Client, &bootstrapv1.KubeadmConfig{}, func(config *bootstrapv1.KubeadmConfig) bool { return !hasData(config) }, among)
}
