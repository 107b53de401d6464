package machineset

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/guard"
)

func (r *reconciler) watches() []guard.Watch {
	kind := &clusterv1.MachineSet{}
	inSameCluster := func(ctx context.Context, obj client.Object) []types.NamespacedName {
		return guard.Keys(ctx, r.env.Client, kind, nil, guard.Members(obj.GetNamespace(), obj.GetLabels()[clusterv1.ClusterNameLabel]))
	}
	return append(
		blueprint.WatchTemplates(r.env, r.catalog, kind, func(set *clusterv1.MachineSet) clusterv1.MachineSpec { return set.Spec.Template.Spec }),
		guard.OwnedBy(Kind, &clusterv1.Machine{}),
		guard.On[client.Object](&clusterv1.Machine{}, func(ctx context.Context, machine client.Object) []types.NamespacedName {
			if metav1.GetControllerOfNoCopy(machine) != nil {
				return nil
			}
			return inSameCluster(ctx, machine)
		}).If(guard.Edited),
		guard.On[client.Object](&clusterv1.MachineDeployment{}, inSameCluster).If(guard.Edited),
		guard.On[client.Object](&controlplanev1.KubeadmControlPlane{}, inSameCluster).If(func(before, after client.Object) bool {
			was, _ := before.(*controlplanev1.KubeadmControlPlane)
			is, _ := after.(*controlplanev1.KubeadmControlPlane)
			return guard.Edited(before, after) || was.Status.Version != is.Status.Version
		}),
	)
}
