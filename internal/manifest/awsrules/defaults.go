package awsrules

import (
	"cmp"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
)

const (
	anywhere       = "0.0.0.0/0"
	defaultVPCCIDR = "10.0.0.0/16"
)

// defaultCluster also fills in values that say nothing new, such as a disabled
// bastion, because published ClusterClasses patch them with "replace".
func defaultCluster(spec *awsv1.AWSClusterSpec) {
	spec.IdentityRef = cmp.Or(spec.IdentityRef, &awsv1.AWSIdentityReference{Kind: awsv1.ControllerIdentityKind, Name: awsv1.ControllerIdentityName})

	spec.Bastion.Enabled = cmp.Or(spec.Bastion.Enabled, new(false))
	if len(spec.Bastion.AllowedCIDRBlocks) == 0 && !spec.Bastion.DisableIngressRules {
		spec.Bastion.AllowedCIDRBlocks = []string{anywhere}
	}

	vpc := &spec.Network.VPC
	vpc.AvailabilityZoneUsageLimit = cmp.Or(vpc.AvailabilityZoneUsageLimit, new(3))
	vpc.AvailabilityZoneSelection = cmp.Or(vpc.AvailabilityZoneSelection, "Ordered")
	vpc.SubnetSchema = cmp.Or(vpc.SubnetSchema, "PreferPrivate")
	spec.Network.CNI = cmp.Or(spec.Network.CNI, &awsv1.CNISpec{CNIIngressRules: []awsv1.CNIIngressRule{
		{Description: "bgp (calico)", Protocol: "tcp", FromPort: 179, ToPort: 179},
		{Description: "IP-in-IP (calico)", Protocol: "4", FromPort: -1, ToPort: 65535},
	}})

	spec.ControlPlaneLoadBalancer = cmp.Or(spec.ControlPlaneLoadBalancer, &awsv1.AWSLoadBalancerSpec{})
	balancer := spec.ControlPlaneLoadBalancer
	balancer.LoadBalancerType = cmp.Or(balancer.LoadBalancerType, awsv1.LoadBalancerTypeClassic)
	balancer.Scheme = cmp.Or(balancer.Scheme, awsv1.SchemeInternetFacing)
	for i := range balancer.AdditionalListeners {
		balancer.AdditionalListeners[i].Protocol = cmp.Or(balancer.AdditionalListeners[i].Protocol, "TCP")
	}
}

func defaultMachine(spec *awsv1.AWSMachineSpec) {
	spec.HostAffinity = cmp.Or(spec.HostAffinity, "default")
	if spec.InstanceMetadataOptions != nil {
		*spec.InstanceMetadataOptions = MetadataOptions(*spec)
	}
}

// MetadataOptions returns a machine's metadata options with every default filled in.
func MetadataOptions(spec awsv1.AWSMachineSpec) awsv1.InstanceMetadataOptions {
	set := cmp.Or(spec.InstanceMetadataOptions, &awsv1.InstanceMetadataOptions{})
	return awsv1.InstanceMetadataOptions{
		HTTPEndpoint:            cmp.Or(set.HTTPEndpoint, "enabled"),
		HTTPProtocolIPv6:        cmp.Or(set.HTTPProtocolIPv6, "disabled"),
		HTTPPutResponseHopLimit: cmp.Or(set.HTTPPutResponseHopLimit, 1),
		HTTPTokens:              cmp.Or(set.HTTPTokens, "optional"),
		InstanceMetadataTags:    cmp.Or(set.InstanceMetadataTags, "disabled"),
	}
}
