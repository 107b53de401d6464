package sandbox

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
)

// StockFrom is Stock, for the objects and for those in the store that they lead to:
// OpenStack's region is named only in a Secret, a server's zone only in its Machine, and a role only in its identity.
func (s *Sandbox) StockFrom(ctx context.Context, store client.Reader, objects ...client.Object) {
	all := slices.Clone(objects)
	follow := func(from client.Object, name string, into client.Object) {
		// The provider reports whatever is missing.
		if store.Get(ctx, client.ObjectKey{Namespace: from.GetNamespace(), Name: name}, into) == nil {
			all = append(all, into)
		}
	}
	for _, obj := range objects {
		switch obj := obj.(type) {
		case *awsv1.AWSCluster:
			var roles awsv1.AWSClusterRoleIdentityList
			_ = store.List(ctx, &roles) // as in follow
			for i := range roles.Items {
				all = append(all, &roles.Items[i])
			}
		case *infrav1.OpenStackCluster:
			follow(obj, obj.Spec.IdentityRef.Name, &corev1.Secret{})
		case *infrav1.OpenStackMachine:
			if obj.Spec.IdentityRef != nil {
				follow(obj, obj.Spec.IdentityRef.Name, &corev1.Secret{})
			}
			for _, owner := range obj.OwnerReferences {
				follow(obj, owner.Name, &clusterv1.Machine{})
			}
		}
	}
	s.Stock(all...)
}
