package preview

import (
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
)

// addCredentials adds what a cluster's infrastructure logs in with: a Secret beside it, or a chain of identities and the Secret at its end.
func (p Planner) addCredentials(ctx context.Context, store client.Reader, cluster *clusterv1.Cluster, infrastructure client.Object, shared identitySet) {
	for obj, field := infrastructure, "spec.identityRef"; obj != nil; field = "spec.sourceIdentityRef" {
		form, _ := jsonform.Encode(obj) // API types always encode
		if secret := jsonform.Text(form, "spec.secretRef"); secret != "" {
			for _, home := range contract.IdentityHomes {
				shared[identity{home, "Secret", secret}] = true
			}
		}
		next := identity{kind: jsonform.Text(form, field+".kind"), name: jsonform.Text(form, field+".name")}
		if next.kind == "" {
			next.namespace, next.kind = cluster.Namespace, "Secret"
		}
		if next.name == "" || shared[next] {
			return
		}
		shared[next] = true
		// The chain ends at whatever is no identity, or is missing.
		obj, _ = p.Catalog.Get(ctx, store, "", clusterv1.ContractVersionedObjectReference{APIGroup: cluster.Spec.InfrastructureRef.APIGroup, Kind: next.kind, Name: next.name})
	}
}
