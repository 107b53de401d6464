// Package openstackrules holds the defaults and checks of the OpenStack provider's kinds.
package openstackrules

import (
	"cmp"
	"errors"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/api/openstack/v1beta1"
	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

var (
	specPath     = field.NewPath("spec")
	templatePath = field.NewPath("spec", "template", "spec")
)

// Kinds returns the rules of each kind.
func Kinds() []rules.Kind {
	return []rules.Kind{
		{
			Object: &infrav1.OpenStackCluster{}, AddToScheme: addToScheme,
			Fields: clusterFields("spec"), Versions: versions("spec", clusterMoves, clusterStatus),
			Default:  rules.Defaulter(func(c *infrav1.OpenStackCluster) { defaultCluster(&c.Spec) }),
			Carry:    rules.Carrier(carryEndpoint),
			Validate: rules.Validator(checkCluster),
			Relate:   rules.Relater(nil, relateCluster),
		},
		{
			// Only a ClusterClass uses it, and its values are judged once they have been patched.
			Object: &infrav1.OpenStackClusterTemplate{}, AddToScheme: addToScheme,
			Fields:   append(clusterFields("spec.template.spec"), rules.Implement("spec.template", "metadata")...),
			Versions: versions("spec.template.spec", clusterMoves, statusForm{}),
		},
		{
			Object: &infrav1.OpenStackMachine{}, AddToScheme: addToScheme,
			Fields: machineFields("spec"), Versions: versions("spec", machineMoves, machineStatus),
			Carry: rules.Carrier(func(m, old *infrav1.OpenStackMachine) {
				m.Spec.ProviderID = cmp.Or(m.Spec.ProviderID, old.Spec.ProviderID)
			}),
			Validate: rules.Validator(checkMachine),
		},
		{
			Object: &infrav1.OpenStackMachineTemplate{}, AddToScheme: addToScheme,
			Fields: machineTemplateFields(), Versions: versions("spec.template.spec", machineMoves, statusForm{}),
			Validate: rules.Validator(checkMachineTemplate),
			Relate:   rules.Relater(nil, relateMachineTemplate),
		},
	}
}

func addToScheme(scheme *runtime.Scheme) error {
	return errors.Join(infrav1.AddToScheme(scheme), v1beta1.AddToScheme(scheme))
}

func defaultCluster(spec *infrav1.ClusterSpec) {
	spec.IdentityRef.Type = cmp.Or(spec.IdentityRef.Type, "Secret")
	if balancer := spec.APIServer.ManagedLoadBalancer; balancer != nil && balancer.Enabled == nil {
		balancer.Enabled = new(true)
	}
	if spec.Bastion != nil && spec.Bastion.Enabled == nil {
		spec.Bastion.Enabled = new(true)
	}
}

// carryEndpoint keeps the endpoint that the controller filled in, when a manifest replaces the whole object.
func carryEndpoint(cluster, old *infrav1.OpenStackCluster) {
	endpoint, was := &cluster.Spec.ControlPlaneEndpoint, old.Spec.ControlPlaneEndpoint
	endpoint.Host, endpoint.Port = cmp.Or(endpoint.Host, was.Host), cmp.Or(endpoint.Port, was.Port)
}
