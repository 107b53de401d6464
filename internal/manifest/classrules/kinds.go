// Package classrules holds the checks of ClusterClass and of a Cluster's topology, and works out their variables.
package classrules

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

var (
	specPath     = field.NewPath("spec")
	topologyPath = specPath.Child("topology")
	groupsPath   = topologyPath.Child("workers", "machineDeployments")
)

// Kinds returns the rules that concern one object.
func Kinds() []rules.Kind {
	return []rules.Kind{
		{Object: &clusterv1.ClusterClass{}, Fields: classFields, Validate: rules.Validator(validateClass)},
		{Object: &clusterv1.Cluster{}, Fields: externalRemediation("spec.topology"), Validate: rules.Validator(validateTopology)},
	}
}

// Relations returns the rules that tie classes, templates and clusters together.
func Relations(catalog rules.Catalog) []rules.Kind {
	return []rules.Kind{
		{Object: &clusterv1.ClusterClass{}, Relate: rules.Relater(catalog, relateClass)},
		{Object: &clusterv1.Cluster{}, Relate: rules.Relater(catalog, relateTopology)},
	}
}

var classFields = slices.Concat(
	rules.Implement("spec", "availabilityGates", "infrastructure", "kubernetesVersions", "variables"),
	rules.Implement("spec.controlPlane", "deletion", "healthCheck", "machineInfrastructure", "metadata", "naming", "readinessGates", "taints", "templateRef"),
	rules.Implement("spec.workers.machineDeployments[]",
		"bootstrap", "class", "deletion", "failureDomain", "healthCheck", "infrastructure", "metadata", "minReadySeconds", "naming", "readinessGates", "rollout", "taints"),
	rules.Implement("spec.workers.machinePools[]", "bootstrap", "class", "deletion", "failureDomains", "infrastructure", "metadata", "minReadySeconds", "naming", "taints"),
	rules.Implement("spec.patches[]", "definitions", "description", "enabledIf", "name"),
	externalRemediation("spec"),
	[]rules.Field{
		{Path: "spec.patches[].external", Support: rules.Refused, Switch: true, Advice: "external patches need Runtime SDK extensions; write the patch inline, under definitions"},
		{Path: "spec.upgrade.external", Support: rules.Refused, Advice: "external upgrade plans need Runtime SDK extensions; remove it, and upgrade one minor version at a time"},
	},
)

func externalRemediation(parent string) []rules.Field {
	const advice = "external remediation is not implemented; remove it, and unhealthy machines are replaced"
	return []rules.Field{
		{Path: parent + ".controlPlane.healthCheck.remediation.templateRef", Support: rules.Refused, Advice: advice},
		{Path: parent + ".workers.machineDeployments[].healthCheck.remediation.templateRef", Support: rules.Refused, Advice: advice},
	}
}
