package controlplane

import (
	"context"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/kubeadm"
)

func (r reconciler) watches() []guard.Watch {
	watches := []guard.Watch{
		guard.OwnedBy(kind, &clusterv1.Machine{}).If(func(before, after client.Object) bool {
			return guard.Edited(before, after) || !reflect.DeepEqual(othersStatus(before), othersStatus(after))
		}),
		guard.On(&corev1.Secret{}, r.usersOfSecret),
	}
	for _, template := range r.catalog.MachineTemplateKinds() {
		watches = append(watches, guard.On(template, func(ctx context.Context, template client.Object) []types.NamespacedName {
			return guard.Keys(ctx, r.env.Client, &controlPlane{}, func(object *controlPlane) bool {
				return object.Spec.MachineTemplate.Spec.InfrastructureRef.Name == template.GetName()
			}, client.InNamespace(template.GetNamespace()))
		}))
	}
	return watches
}

// othersStatus is a Machine's status without what this controller writes, which would wake it for nothing.
func othersStatus(obj client.Object) clusterv1.MachineStatus {
	machine, _ := obj.(*clusterv1.Machine)
	status := machine.Status
	status.Conditions = nil
	for _, condition := range machine.Status.Conditions {
		if !isOwnCondition(condition.Type) {
			status.Conditions = append(status.Conditions, condition)
		}
	}
	status.CertificatesExpiryDate = metav1.Time{}
	return status
}

func (r reconciler) usersOfSecret(ctx context.Context, secret *corev1.Secret) []types.NamespacedName {
	return guard.Keys(ctx, r.env.Client, &controlPlane{}, func(object *controlPlane) bool {
		cluster := object.Labels[clusterv1.ClusterNameLabel]
		for _, credential := range kubeadm.Credentials(&object.Spec.KubeadmConfigSpec.ClusterConfiguration) {
			if secret.Name == credential.Purpose.SecretName(cluster) {
				return true
			}
		}
		return secret.Name == kubeadm.Kubeconfig.SecretName(cluster)
	}, client.InNamespace(secret.Namespace))
}
