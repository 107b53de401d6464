package openstackrules

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

const (
	noORC    = "Bulkhead does not run the OpenStack Resource Controller; remove imageRef, and name a Glance image in image.filter.name or image.id"
	noTrunks = "trunk ports are not made yet; remove it, and give the machine one port for each network"
)

func refused(path, advice string, allowed ...any) rules.Field {
	return rules.Field{Path: path, Support: rules.Refused, Advice: advice, Allowed: allowed}
}

func identityFields(path string) []rules.Field {
	return append(rules.Implement(path, "name", "cloudName", "region"),
		refused(path+".type", "cluster-wide identities are not read; set it to Secret, and put clouds.yaml in a Secret in this namespace", "Secret"))
}

func clusterFields(spec string) []rules.Field {
	return slices.Concat(
		rules.Implement(spec, "apiServer", "controlPlaneAvailabilityZones", "controlPlaneEndpoint", "controlPlaneOmitAvailabilityZone",
			"enableExternalNetwork", "externalNetwork", "managedNetwork", "managedRouter", "managedSecurityGroups", "managedSubnets",
			"network", "primarySubnet", "router", "subnets", "tags"),
		identityFields(spec+".identityRef"),
		rules.Implement(spec+".bastion", "availabilityZone", "enabled", "floatingIP"),
		serverFields(spec+".bastion.spec"),
		[]rules.Field{
			refused(spec+".bastion.spec.identityRef", "a bastion uses its cluster's credentials; remove it"),
			refused(spec+".bastion.spec.providerID", "a bastion is not a node; remove it"),
		},
	)
}

func serverFields(spec string) []rules.Field {
	return slices.Concat(
		rules.Implement(spec, "additionalBlockDevices", "configDrive", "flavor", "ports", "rootVolume",
			"schedulerHintAdditionalProperties", "securityGroups", "serverGroup", "serverMetadata", "sshKeyName", "tags"),
		rules.Implement(spec+".image", "id", "filter"),
		[]rules.Field{
			refused(spec+".image.imageRef", noORC),
			refused(spec+".floatingIPPoolRef", "address pools are not supported; remove it, and reach nodes through a bastion or a load balancer"),
			refused(spec+".trunk", noTrunks),
			refused(spec+".ports[].trunk", noTrunks),
		},
	)
}

func machineFields(spec string) []rules.Field {
	return slices.Concat(serverFields(spec), identityFields(spec+".identityRef"), rules.Implement(spec, "providerID"))
}

func machineTemplateFields() []rules.Field {
	const spec = "spec.template.spec"
	fields := slices.DeleteFunc(machineFields(spec), func(f rules.Field) bool {
		return f.Path == spec+".image.imageRef" || f.Path == spec+".providerID"
	})
	return append(fields,
		// Published classes hold an imageRef that a patch swaps for a filter. A template in direct use is refused.
		rules.Field{Path: spec + ".image.imageRef", Support: rules.Ignored,
			Advice: "ORC images are not supported, so no machine is made from this template unless a ClusterClass patch swaps it for image.filter or image.id"},
		refused(spec+".providerID", "each machine gets its own; remove it"),
	)
}
