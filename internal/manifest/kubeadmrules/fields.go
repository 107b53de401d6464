package kubeadmrules

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

func configFields(spec string) []rules.Field {
	const noIgnition = "Ignition is not implemented; use an image with cloud-init, and format cloud-config"
	return append(
		rules.Implement(spec,
			"bootCommands", "clusterConfiguration", "diskSetup", "files", "initConfiguration", "joinConfiguration",
			"mounts", "ntp", "postKubeadmCommands", "preKubeadmCommands", "users", "verbosity"),
		rules.Field{Path: spec + ".format", Support: rules.Refused, Advice: noIgnition, Allowed: []any{"cloud-config"}},
		rules.Field{
			Path: spec + ".files[].contentFormat", Support: rules.Refused, Allowed: []any{"Raw"},
			Advice: "files are not rendered as templates; write the final content, or use a ClusterClass patch",
		},
		rules.Field{Path: spec + ".ignition", Support: rules.Refused, Advice: noIgnition},
	)
}

func controlPlaneSpecFields(spec string) []rules.Field {
	return slices.Concat(
		rules.Implement(spec, "machineNaming", "machineTemplate.metadata", "machineTemplate.spec.deletion", "machineTemplate.spec.taints", "remediation", "rollout"),
		configFields(spec+".kubeadmConfigSpec"),
	)
}

var (
	configTemplateFields = slices.Concat(rules.Implement("spec.template", "metadata"), configFields("spec.template.spec"))
	controlPlaneFields   = slices.Concat(
		rules.Implement("spec", "machineTemplate.spec.infrastructureRef", "machineTemplate.spec.readinessGates", "replicas", "version"),
		controlPlaneSpecFields("spec"),
	)
	controlPlaneTemplateFields = slices.Concat(rules.Implement("spec.template", "metadata"), controlPlaneSpecFields("spec.template.spec"))
)
