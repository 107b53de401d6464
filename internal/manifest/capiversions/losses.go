package capiversions

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// loss is a v1beta1 field that the converters drop without a word.
type loss struct {
	parent, name string
	// harmless is true if dropping the field cannot change the result.
	harmless bool
	advice   string
}

func reportLosses(obj map[string]any, losses []loss, found *rules.Findings) {
	namespace := jsonform.Text(obj, "metadata.namespace")
	for _, lost := range losses {
		jsonform.Each(obj, nil, lost.parent, func(path *field.Path, parent map[string]any) {
			value := parent[lost.name]
			switch {
			case value == nil, value == "", value == false:
			case lost.name == "namespace" && (value == namespace || namespace == ""):
			case lost.harmless:
				found.Warn(path.Child(lost.name), "has no effect: %s", lost.advice)
			default:
				found.Refuse(path.Child(lost.name), "is not supported: %s", lost.advice)
			}
		})
	}
}

func references(parents ...string) []loss {
	var losses []loss
	for _, parent := range parents {
		losses = append(losses, loss{parent: parent, name: "namespace", advice: "a reference cannot leave its object's namespace; move the two together"})
	}
	return losses
}

func machineLosses(spec string) []loss {
	return references(spec+".infrastructureRef", spec+".bootstrap.configRef")
}

func kubeadmLosses(spec string) []loss {
	cluster := spec + ".clusterConfiguration"
	return []loss{
		{spec, "useExperimentalRetryJoin", true, "kubeadm retries by itself; remove it"},
		{cluster, "clusterName", true, "the Cluster's name is used; remove it"},
		{cluster, "kubernetesVersion", true, "the version of the control plane or machine is used; remove it"},
		{cluster + ".networking", "podSubnet", false, "move it to the Cluster's spec.clusterNetwork.pods.cidrBlocks"},
		{cluster + ".networking", "serviceSubnet", false, "move it to the Cluster's spec.clusterNetwork.services.cidrBlocks"},
		{cluster + ".networking", "dnsDomain", false, "move it to the Cluster's spec.clusterNetwork.serviceDomain"},
	}
}

const oneDefinition = "a variable has only its class's definition; remove it"

var (
	clusterLosses = append(references("spec.infrastructureRef", "spec.controlPlaneRef"),
		loss{"spec.topology", "rolloutAfter", true, "set rollout.after on the control plane or a group, in v1beta2"},
		loss{"spec.topology.variables[]", "definitionFrom", false, oneDefinition},
		loss{"spec.topology.controlPlane.variables.overrides[]", "definitionFrom", false, oneDefinition},
		loss{"spec.topology.workers.machineDeployments[].variables.overrides[]", "definitionFrom", false, oneDefinition},
	)
	classLosses = references(
		"spec.infrastructure.ref", "spec.controlPlane.ref", "spec.controlPlane.machineInfrastructure.ref",
		"spec.workers.machineDeployments[].template.bootstrap.ref", "spec.workers.machineDeployments[].template.infrastructure.ref",
	)
	deploymentLosses = append(machineLosses("spec.template.spec"),
		loss{"spec", "progressDeadlineSeconds", true, "a rollout has no deadline; remove it"},
		loss{"spec", "revisionHistoryLimit", true, "old MachineSets are removed once empty; remove it"},
	)
	controlPlaneLosses = slices.Concat(references("spec.machineTemplate.infrastructureRef"), kubeadmLosses("spec.kubeadmConfigSpec"))
)
