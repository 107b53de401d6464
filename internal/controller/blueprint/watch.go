package blueprint

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// WatchTemplates wakes the owners of a kind when a template that their machine spec names is made, edited or removed.
func WatchTemplates[T client.Object](env guard.Env, catalog contract.Catalog, kind T, spec func(T) clusterv1.MachineSpec) []guard.Watch {
	var watches []guard.Watch
	for _, templateKind := range append(catalog.MachineTemplateKinds(), &bootstrapv1.KubeadmConfigTemplate{}) {
		watches = append(watches, guard.On(templateKind, func(ctx context.Context, template client.Object) []types.NamespacedName {
			return guard.Keys(ctx, env.Client, kind, func(owner T) bool {
				refs := spec(owner)
				return refs.InfrastructureRef.Name == template.GetName() || refs.Bootstrap.ConfigRef.Name == template.GetName()
			}, client.InNamespace(template.GetNamespace()))
		}).If(guard.Edited))
	}
	return watches
}
