package contract

import (
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Originals returns a provider's object of the cluster's namespace as Cluster API stored it, or nil.
type Originals func(kind, name string) map[string]any

// Handover is one cluster that Cluster API built. A provider adopts it by changing the
// infrastructure objects here: it enters their cloud resources in their journals, and fills in their status.
type Handover struct {
	// Store holds every object that is taken over.
	Store   client.Reader
	Cluster *clusterv1.Cluster
	// Infrastructure already has its OwnerAnnotation.
	Infrastructure InfrastructureCluster
	Machines       []InfrastructureMachine
	Original       Originals
}

// Orphan is the cloud resources that one owner id has.
type Orphan struct {
	Owner string `json:"owner"`
	// Cluster is "namespace/name", as the resources' tags give it.
	Cluster   string           `json:"cluster"`
	Resources []OrphanResource `json:"resources"`
}

// OrphanResource is one resource of an Orphan.
type OrphanResource struct {
	Kind string `json:"kind"`
	ID   string `json:"id"`
}

// Estate is one region of an account or project, as its tags alone describe it.
type Estate interface {
	// Owners returns everything that Bulkhead made there, whichever store it was made from.
	Owners(context.Context) ([]Orphan, error)
	// Clear goes on with the deletion of all that an owner has. It says what it waits for, which is nothing once it is done.
	Clear(context.Context, Orphan) (waiting string, err error)
}
