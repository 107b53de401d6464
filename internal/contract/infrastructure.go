package contract

import (
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/guard"
)

// InfrastructureCluster is a provider's cluster kind. Its methods give the fields of the
// Cluster API contract, wherever the provider's version of that contract keeps them.
//
// The Cluster controller labels and owns it, and the provider builds nothing before that.
// It has a Ready condition, whose message says what it is waiting for.
type InfrastructureCluster interface {
	guard.Conditioned
	// Provisioned turns true once the cluster can take machines, and stays so.
	Provisioned() bool
	Endpoint() clusterv1.APIEndpoint
	// Zones returns the failure domains in order of name.
	Zones() []clusterv1.FailureDomain
}

// InfrastructureMachine is a provider's machine kind.
//
// The Machine controller labels and owns it. The provider launches it once the cluster is
// provisioned and the Machine names its bootstrap data. It has a Ready condition.
type InfrastructureMachine interface {
	guard.Conditioned
	// Provisioned turns true once the instance has run, and stays so.
	Provisioned() bool
	// InstanceProviderID is the id that the instance's Node will have, or empty.
	InstanceProviderID() string
	MachineAddresses() clusterv1.MachineAddresses
	// Zone is the failure domain that the instance is in, or empty.
	Zone() string
	// Lost says why the instance is gone for good, or is empty. A provider
	// never launches a second instance for one machine: its owner replaces it.
	Lost() string
}
