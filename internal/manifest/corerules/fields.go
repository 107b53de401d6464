package corerules

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

func machineSpecFields(spec string) []rules.Field {
	return rules.Implement(spec,
		"bootstrap", "clusterName", "deletion", "failureDomain", "infrastructureRef", "minReadySeconds", "providerID", "readinessGates", "taints", "version")
}

func groupFields(more ...string) []rules.Field {
	return slices.Concat(
		rules.Implement("spec", "clusterName", "deletion", "machineNaming", "replicas", "selector", "template.metadata"),
		rules.Implement("spec", more...),
		machineSpecFields("spec.template.spec"),
		[]rules.Field{{Path: "spec.template.spec.providerID", Support: rules.Refused, Advice: "each machine gets its own from the cloud; remove it"}},
	)
}

var (
	namespaceFields = []rules.Field{
		{Path: "spec.finalizers", Support: rules.Ignored, Advice: "the store decides when a namespace can go; remove it", Allowed: []any{[]any{"kubernetes"}}},
	}
	clusterFields     = rules.Implement("spec", "availabilityGates", "clusterNetwork", "controlPlaneEndpoint", "controlPlaneRef", "infrastructureRef", "paused", "topology")
	machineFields     = machineSpecFields("spec")
	machineSetFields  = groupFields()
	deploymentFields  = groupFields("paused", "remediation", "rollout")
	healthCheckFields = append(
		rules.Implement("spec", "checks", "clusterName", "remediation.triggerIf", "selector"),
		rules.Field{Path: "spec.remediation.templateRef", Support: rules.Refused, Advice: "external remediation is not implemented; remove it, and unhealthy machines are replaced"},
	)
	resourceSetFields = rules.Implement("spec", "clusterSelector", "resources", "strategy")
	bindingFields     = rules.Implement("spec", "bindings", "clusterName")
)
