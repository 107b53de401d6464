package awsrules

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

const (
	noIPv6     = "Bulkhead does not build IPv6 networks; remove this field"
	noIgnition = "Bulkhead does not support Ignition; remove this field, and use an image with cloud-init"
	noIPAM     = "Bulkhead does not draw ranges from IPAM; set cidrBlock instead"
	noOwnPool  = "Bulkhead takes public addresses only from Amazon's pool; remove this field"
	noEdge     = "Bulkhead does not use local or Wavelength zones; remove this field"
	discovered = "Bulkhead reads this from AWS; remove it"
)

var clusterFields = slices.Concat(
	implemented("region", "identityRef", "sshKeyName", "additionalTags", "controlPlaneEndpoint", "bastion",
		"imageLookupFormat", "imageLookupOrg", "imageLookupBaseOS", "network", "controlPlaneLoadBalancer", "instanceProfiles", "apiRecord"),
	[]rules.Field{
		ignored("partition", "the region decides the partition; remove it"),
		refused("s3Bucket", noIgnition),
		refusedSwitch("secondaryControlPlaneLoadBalancer", "Bulkhead builds one load balancer for a cluster; remove this field"),

		refusedSwitch("network.vpc.ipv6", noIPv6),
		refused("network.vpc.ipamPool", noIPAM),
		refused("network.vpc.elasticIpPool", noOwnPool),
		refused("network.vpc.carrierGatewayId", noEdge),
		refused("network.vpc.secondaryCidrBlocks", "a managed VPC has one range; widen cidrBlock, or name an existing VPC by its id"),
		refused("network.vpc.emptyRoutesDefaultVPCSecurityGroup", "Bulkhead leaves a VPC's default group alone, and puts no machine in it; remove this field"),
		refused("network.vpc.privateDnsHostnameTypeOnLaunch", "set privateDnsName.hostnameType on the machines instead", "ip-name"),
		ignored("network.vpc.internetGatewayId", discovered),

		refused("network.subnets[].ipv6CidrBlock", noIPv6),
		refused("network.subnets[].isIpv6", noIPv6),
		refused("network.subnets[].parentZoneName", noEdge),
		refused("network.subnets[].zoneType", noEdge, "availability-zone"),
		ignored("network.subnets[].routeTableId", discovered),
		ignored("network.subnets[].natGatewayId", discovered),

		refused("network.additionalControlPlaneIngressRules[].ipv6CidrBlocks", noIPv6),
		refused("network.additionalNodeIngressRules[].ipv6CidrBlocks", noIPv6),
		refused("controlPlaneLoadBalancer.ingressRules[].ipv6CidrBlocks", noIPv6),
		refused("controlPlaneLoadBalancer.targetGroupIPType", noIPv6, "ipv4"),
		refused("controlPlaneLoadBalancer.additionalListeners[].targetGroupIPType", noIPv6, "ipv4"),
		refused("controlPlaneLoadBalancer.dnsResolutionCheck", "Bulkhead does not wait for the balancer's name to resolve; remove this field", "None"),
		ignored("controlPlaneLoadBalancer.disableHostsRewrite", "Bulkhead never rewrites /etc/hosts; remove it"),
	},
)

var machineFields = slices.Concat(
	implemented("providerID", "instanceID", "instanceType", "ami", "imageLookupFormat", "imageLookupOrg", "imageLookupBaseOS",
		"iamInstanceProfile", "sshKeyName", "additionalTags", "additionalSecurityGroups", "securityGroupOverrides",
		"subnet", "publicIP", "networkInterfaceType", "privateDnsName", "rootVolume", "nonRootVolumes",
		"instanceMetadataOptions", "cpuOptions", "uncompressedUserData", "cloudInit", "spotMarketOptions", "marketType",
		"capacityReservationId", "capacityReservationPreference", "placementGroupName", "placementGroupPartition",
		"tenancy", "hostID", "hostAffinity"),
	[]rules.Field{
		refused("ami.eksLookupType", "Bulkhead does not create EKS nodes; set ami.id, or the imageLookup fields"),
		refusedSwitch("ignition", noIgnition),
		refused("elasticIpPool", noOwnPool),
		refusedSwitch("dynamicHostAllocation", "Bulkhead does not allocate dedicated hosts; allocate one, and set hostID"),
		refused("networkInterfaces", "Bulkhead does not attach existing interfaces; set subnet and additionalSecurityGroups instead"),
		refused("assignPrimaryIPv6", noIPv6, "disabled"),
		refused("privateDnsName.enableResourceNameDnsAAAARecord", noIPv6),
		refused("instanceMetadataOptions.httpProtocolIpv6", noIPv6, "disabled"),
		refused("instanceMetadataOptions.httpEndpoint", "cloud-init reads user data from the metadata service; leave it enabled", "enabled"),
		refused("instanceMetadataOptions.instanceMetadataTags",
			"EC2 refuses this for an instance with a slash in a tag key, and the cloud controller needs such a tag; remove this field", "disabled"),
		refused("cloudInit.secureSecretsBackend", "Bulkhead keeps user data only in Secrets Manager; remove this field", "secrets-manager"),
		ignored("cloudInit.secretPrefix", "Bulkhead names and records its own secrets; remove it"),
		ignored("cloudInit.secretCount", "Bulkhead names and records its own secrets; remove it"),
		ignored("rootVolume.deviceName", "the image names its root device; remove it"),
	},
)

var roleIdentityFields = implemented("allowedNamespaces", "roleARN", "sessionName", "externalID",
	"durationSeconds", "inlinePolicy", "policyARNs", "sourceIdentityRef")

func implemented(paths ...string) []rules.Field {
	var fields []rules.Field
	for _, path := range paths {
		fields = append(fields, rules.Field{Path: path, Support: rules.Implemented})
	}
	return fields
}

func refused(path, advice string, allowed ...any) rules.Field {
	return rules.Field{Path: path, Support: rules.Refused, Advice: advice, Allowed: allowed}
}

// refusedSwitch is for a field that asks for its feature even when it is empty.
func refusedSwitch(path, advice string) rules.Field {
	return rules.Field{Path: path, Support: rules.Refused, Advice: advice, Switch: true}
}

func ignored(path, advice string) rules.Field {
	return rules.Field{Path: path, Support: rules.Ignored, Advice: advice}
}

func under(prefix string, fields []rules.Field) []rules.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Path = prefix + "." + fields[i].Path
	}
	return fields
}

func inTemplate(fields []rules.Field) []rules.Field {
	return append(implemented("spec.template"), under("spec.template.spec", fields)...)
}
