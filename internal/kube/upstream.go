package kube

import (
	"context"
	"errors"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ClusterDefinition is the one definition that every installation has, Bulkhead's or Cluster API's.
const ClusterDefinition = "clusters.cluster.x-k8s.io"

var (
	// ErrNotInstalled means that the cluster lacks one of Bulkhead's kinds.
	ErrNotInstalled = errors.New("run 'bulkhead install' on this cluster")
	// ErrOccupied means that another program has Bulkhead's kinds there.
	ErrOccupied = errors.New("two sets of controllers would each build every cluster; " +
		"keep Bulkhead in another store, and take the clusters over with 'bulkhead move --from-kubeconfig'")
)

// UpstreamLeases are those that the controllers of Cluster API and its two providers elect their leaders by.
var UpstreamLeases = []string{
	"controller-leader-election-capi",
	"kubeadm-bootstrap-manager-leader-election-capi",
	"kubeadm-control-plane-manager-leader-election-capi",
	"controller-leader-elect-capa",
	"controller-leader-election-capo",
}

// Definition reads the metadata of a CRD. It fails unless that is there, and Bulkhead's.
func Definition(ctx context.Context, store client.Reader, name string) (*metav1.PartialObjectMetadata, error) {
	definition := &metav1.PartialObjectMetadata{}
	definition.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	switch err := store.Get(ctx, client.ObjectKey{Name: name}, definition); {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("the cluster has no CRD %s; %w", name, ErrNotInstalled)
	case err != nil:
		return nil, fmt.Errorf("read the CRD %s: %w", name, err)
	case definition.Labels[ManagedByLabel] != Name:
		return nil, fmt.Errorf("the CRD %s belongs to another installation, such as Cluster API's: %w", name, ErrOccupied)
	}
	return definition, nil
}

// RunningUpstream names the lease of one of Cluster API's controllers that is at work, or nothing.
func RunningUpstream(ctx context.Context, store client.Reader) (string, error) {
	for _, name := range UpstreamLeases {
		var leases coordinationv1.LeaseList
		if err := store.List(ctx, &leases, client.MatchingFields{"metadata.name": name}); err != nil {
			return "", fmt.Errorf("look for Cluster API's controllers: %w", err)
		}
		for i := range leases.Items {
			if tenure(&leases.Items[i]).Live {
				return leases.Items[i].Namespace + "/" + name, nil
			}
		}
	}
	return "", nil
}

// CheckAlone fails if Cluster API's controllers run in the cluster, or if any of
// the definitions is another's. Only if neither is so does it report a missing one.
func CheckAlone(ctx context.Context, store client.Reader, definitions []string) error {
	if lease, err := RunningUpstream(ctx, store); err != nil {
		return err
	} else if lease != "" {
		return fmt.Errorf("a controller of Cluster API holds the lease %s: %w", lease, ErrOccupied)
	}
	var missing error
	for _, name := range definitions {
		if _, err := Definition(ctx, store, name); errors.Is(err, ErrNotInstalled) {
			missing = err
		} else if err != nil {
			return err
		}
	}
	return missing
}
