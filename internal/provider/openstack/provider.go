// Package openstack builds clusters and machines on OpenStack.
//
// Each pass reads the project into an inventory, resolves what the spec refers to, and hands both
// to the pure planners in the plan_*.go files. A preview does the same, and stops before the steps run.
package openstack

import (
	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
)

type openStack struct{ connector *cloud.Connector }

// New returns the provider, which reaches the cloud through connector.
func New(connector *cloud.Connector) contract.Provider { return openStack{connector} }

// Kinds describes the provider's kinds.
func Kinds() contract.Kinds {
	return contract.Kinds{
		Cluster:   infrav1.GroupVersion.WithKind("OpenStackCluster"),
		Machine:   infrav1.GroupVersion.WithKind("OpenStackMachine"),
		InPlace:   []string{"securityGroups", "tags"},
		Effective: effective,
	}
}

var (
	_ contract.InfrastructureCluster = &infrav1.OpenStackCluster{}
	_ contract.InfrastructureMachine = &infrav1.OpenStackMachine{}
)

func (openStack) Kinds() contract.Kinds { return Kinds() }

func (o openStack) Controllers(env guard.Env) []guard.Controller {
	r := reconciler{env: env, connector: o.connector}
	return []guard.Controller{r.clusters(), r.machines(), r.templates()}
}

type reconciler struct {
	env       guard.Env
	connector *cloud.Connector
}
