// Package awsrules holds the defaults and checks of the AWS provider's kinds.
package awsrules

import (
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

var (
	specPath     = field.NewPath("spec")
	templatePath = field.NewPath("spec", "template", "spec")
)

// Kinds returns the rules of each kind.
func Kinds() []rules.Kind {
	return []rules.Kind{
		kind(&awsv1.AWSCluster{}, under("spec", clusterFields), olderVersions("v1alpha2", upgradeCluster, "spec"),
			func(c *awsv1.AWSCluster) { defaultCluster(&c.Spec) }, checkCluster),
		// Only a ClusterClass uses a cluster template, and its values are judged once they have been patched.
		kind(&awsv1.AWSClusterTemplate{}, inTemplate(clusterFields), olderVersions("v1alpha4", upgradeCluster, "spec", "template", "spec"),
			func(t *awsv1.AWSClusterTemplate) { defaultCluster(&t.Spec.Template.Spec) }, nil),
		kind(&awsv1.AWSMachine{}, under("spec", machineFields), olderVersions("v1alpha2", upgradeMachine, "spec"),
			func(m *awsv1.AWSMachine) { defaultMachine(&m.Spec) }, checkMachine),
		kind(&awsv1.AWSMachineTemplate{}, inTemplate(machineFields), olderVersions("v1alpha2", upgradeMachine, "spec", "template", "spec"),
			func(t *awsv1.AWSMachineTemplate) { defaultMachine(&t.Spec.Template.Spec) }, checkMachineTemplate),
		kind(&awsv1.AWSMachinePool{}, under("spec", poolFields), nil, nil, checkPool),
		kind(&awsv1.AWSMachinePoolTemplate{}, inTemplate(poolFields), nil, nil, nil),
		kind(&awsv1.AWSClusterControllerIdentity{}, under("spec", implemented("allowedNamespaces")),
			olderVersions("v1alpha3", nil, "spec"), nil, checkControllerIdentity),
		kind(&awsv1.AWSClusterRoleIdentity{}, under("spec", roleIdentityFields),
			olderVersions("v1alpha3", nil, "spec"), nil, checkRoleIdentity),
		kind(&awsv1.AWSClusterStaticIdentity{}, under("spec", implemented("allowedNamespaces", "secretRef")),
			olderVersions("v1alpha3", upgradeStaticIdentity, "spec"), nil, checkStaticIdentity),
	}
}

// kind assembles a kind's rules from typed functions, either of which may be nil.
func kind[T client.Object](empty T, fields []rules.Field, versions map[string]rules.Version, fill func(T), check func(obj, old T, found *rules.Findings)) rules.Kind {
	return rules.Kind{
		Object: empty, AddToScheme: awsv1.AddToScheme, Fields: fields, Versions: versions,
		Default: func(obj client.Object) {
			if typed, ok := obj.(T); ok && fill != nil {
				fill(typed)
			}
		},
		Validate: func(obj, old client.Object, found *rules.Findings) {
			before, _ := old.(T)
			if typed, ok := obj.(T); ok && check != nil {
				check(typed, before, found)
			}
		},
	}
}
