// Package corerules holds the defaults and checks of Cluster API's core and add-on kinds, and of the built-in kinds.
package corerules

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Kinds returns the rules of each kind.
func Kinds(catalog rules.Catalog) []rules.Kind {
	return []rules.Kind{
		{Object: &corev1.Namespace{}, AddToScheme: corev1.AddToScheme, Fields: namespaceFields},
		{Object: &corev1.Secret{}, Default: rules.Defaulter(defaultSecret), Validate: rules.Validator(validateSecret)},
		{Object: &corev1.ConfigMap{}, Validate: rules.Validator(validateConfigMap)},
		{
			Object: &clusterv1.Cluster{}, AddToScheme: clusterv1.AddToScheme, Fields: clusterFields,
			Default: rules.Defaulter(defaultCluster), Validate: rules.Validator(validateCluster), Relate: rules.Relater(catalog, relateCluster),
		},
		{
			Object: &clusterv1.Machine{}, Fields: machineFields,
			Default: rules.Defaulter(defaultMachine), Validate: rules.Validator(validateMachine), Relate: rules.Relater(catalog, relateMachine),
		},
		{
			Object: &clusterv1.MachineSet{}, Fields: machineSetFields, Carry: rules.Carrier(carryMachineSet),
			Default: rules.Defaulter(defaultMachineSet), Validate: rules.Validator(validateMachineSet), Relate: rules.Relater(catalog, relateMachineSet),
		},
		{
			Object: &clusterv1.MachineDeployment{}, Fields: deploymentFields, Carry: rules.Carrier(carryDeployment),
			Default: rules.Defaulter(defaultDeployment), Validate: rules.Validator(validateDeployment), Relate: rules.Relater(catalog, relateDeployment),
		},
		{
			Object: &clusterv1.MachinePool{}, Fields: poolFields, Carry: rules.Carrier(carryPool),
			Default: rules.Defaulter(defaultPool), Validate: rules.Validator(validatePool), Relate: rules.Relater(catalog, relatePool),
		},
		{
			Object: &clusterv1.MachineHealthCheck{}, Fields: healthCheckFields,
			Default: rules.Defaulter(defaultHealthCheck), Validate: rules.Validator(validateHealthCheck), Relate: rules.Relater(catalog, relateHealthCheck),
		},
		{
			Object: &addonsv1.ClusterResourceSet{}, AddToScheme: addonsv1.AddToScheme, Fields: resourceSetFields,
			Default: rules.Defaulter(defaultResourceSet), Validate: rules.Validator(validateResourceSet), Relate: rules.Relater(catalog, relateResourceSet),
		},
		{Object: &addonsv1.ClusterResourceSetBinding{}, Fields: bindingFields, Validate: rules.Validator(validateBinding)},
	}
}

var (
	specPath = field.NewPath("spec")
	namePath = field.NewPath("metadata", "name")
)
