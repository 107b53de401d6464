package corerules

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

func defaultResourceSet(set *addonsv1.ClusterResourceSet) {
	if set.Spec.Strategy == "" {
		set.Spec.Strategy = string(addonsv1.ClusterResourceSetStrategyApplyOnce)
	}
}

func validateResourceSet(set, _ *addonsv1.ClusterResourceSet, found *rules.Findings) {
	path := specPath.Child("clusterSelector")
	parseSelector(path, set.Spec.ClusterSelector, found)
	if isEmpty(set.Spec.ClusterSelector) {
		found.Refuse(path, "is empty, and selects no cluster; name a label that the Clusters carry")
	}
}

func relateResourceSet(ctx context.Context, near rules.Neighbours, set *addonsv1.ClusterResourceSet) error {
	for i, resource := range set.Spec.Resources {
		var into client.Object = &corev1.ConfigMap{}
		if resource.Kind == string(addonsv1.SecretClusterResourceSetResourceKind) {
			into = &corev1.Secret{}
		}
		if err := near.Expect(ctx, specPath.Child("resources").Index(i).Child("name"), resource.Kind, resource.Name, into); err != nil {
			return err
		}
	}
	return nil
}

func validateBinding(binding, old *addonsv1.ClusterResourceSetBinding, found *rules.Findings) {
	if old != nil {
		keepCluster(binding.Spec.ClusterName, old.Spec.ClusterName, found)
	}
}
