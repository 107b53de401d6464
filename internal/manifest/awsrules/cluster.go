package awsrules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// regionName also keeps a region from changing which host a request goes to.
var regionName = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

func checkCluster(cluster, old *awsv1.AWSCluster, found *rules.Findings) {
	spec := cluster.Spec
	if spec.Region == "" {
		found.Refuse(specPath.Child("region"), `is required; name a region, such as "us-west-2"`)
	} else if !regionName.MatchString(spec.Region) {
		found.Refuse(specPath.Child("region"), `%q is not a region; write a name such as "us-west-2"`, spec.Region)
	}
	checkIdentityRef(specPath.Child("identityRef"), spec.IdentityRef, found)
	checkTags(specPath.Child("additionalTags"), spec.AdditionalTags, found)
	checkImageFormat(specPath, spec.ImageLookupFormat, found)
	checkNetwork(specPath.Child("network"), spec.Network, found)
	checkBastion(specPath.Child("bastion"), spec.Bastion, found)
	if spec.ControlPlaneLoadBalancer != nil {
		checkBalancer(specPath.Child("controlPlaneLoadBalancer"), *spec.ControlPlaneLoadBalancer, found)
	}
	if port := spec.ControlPlaneEndpoint.Port; port < 0 || port > lastPort {
		found.Refuse(specPath.Child("controlPlaneEndpoint", "port"), "%d is not a port; use 1 to %d", port, lastPort)
	}
	if old != nil {
		checkClusterChange(spec, old.Spec, found)
	}
}

func checkBastion(path *field.Path, bastion awsv1.Bastion, found *rules.Findings) {
	checkCIDRs(path.Child("allowedCIDRBlocks"), bastion.AllowedCIDRBlocks, found)
	// The default stays on a stored object after its rules are disabled.
	if blocks := bastion.AllowedCIDRBlocks; bastion.DisableIngressRules && len(blocks) > 0 && !slices.Equal(blocks, []string{anywhere}) {
		found.Refuse(path.Child("allowedCIDRBlocks"), "contradicts disableIngressRules; remove one of the two")
	}
}

func checkBalancer(path *field.Path, balancer awsv1.AWSLoadBalancerSpec, found *rules.Findings) {
	checkIngressRules(path.Child("ingressRules"), balancer.IngressRules, found)
	protocols := []string{"TCP", "HTTP", "HTTPS"}
	switch balancerType(balancer) {
	case awsv1.LoadBalancerTypeALB:
		found.Refuse(path.Child("loadBalancerType"), "an application load balancer ends TLS, so client certificates would not reach the API server; use nlb")
	case awsv1.LoadBalancerTypeClassic:
		protocols = append(protocols, "SSL")
		if len(balancer.AdditionalListeners) > 0 {
			found.Refuse(path.Child("additionalListeners"), "needs a network load balancer; set loadBalancerType to nlb")
		}
		if balancer.PreserveClientIP {
			found.Refuse(path.Child("preserveClientIP"), "needs a network load balancer; set loadBalancerType to nlb")
		}
	case awsv1.LoadBalancerTypeDisabled:
		if balancer.Name != "" || balancer.HealthCheck != nil || balancer.HealthCheckProtocol != "" || balancer.CrossZoneLoadBalancing || balancer.PreserveClientIP ||
			len(balancer.Subnets)+len(balancer.AdditionalSecurityGroups)+len(balancer.AdditionalListeners)+len(balancer.IngressRules) > 0 {
			found.Refuse(path, "has settings for a load balancer that is disabled; keep only loadBalancerType")
		}
	}
	if protocol := balancer.HealthCheckProtocol; protocol != "" && !slices.Contains(protocols, protocol) {
		found.Refuse(path.Child("healthCheckProtocol"), "this type of load balancer cannot check health with %s; use one of %v", protocol, protocols)
	}
}

func balancerType(balancer awsv1.AWSLoadBalancerSpec) awsv1.LoadBalancerType {
	if balancer.LoadBalancerType == awsv1.LoadBalancerTypeELB {
		return awsv1.LoadBalancerTypeClassic
	}
	return cmp.Or(balancer.LoadBalancerType, awsv1.LoadBalancerTypeClassic)
}

// setting is a value that cannot change without rebuilding the cluster.
type setting struct {
	path  *field.Path
	value any
}

func lifelongSettings(original awsv1.AWSClusterSpec) []setting {
	spec := original.DeepCopy()
	defaultCluster(spec)
	vpc, vpcPath := spec.Network.VPC, specPath.Child("network", "vpc")
	balancer, balancerPath := *spec.ControlPlaneLoadBalancer, specPath.Child("controlPlaneLoadBalancer")
	return []setting{
		{specPath.Child("region"), spec.Region},
		{vpcPath.Child("id"), vpc.ID},
		{vpcPath.Child("cidrBlock"), cmp.Or(vpc.CidrBlock, defaultVPCCIDR)},
		{vpcPath.Child("availabilityZoneUsageLimit"), *vpc.AvailabilityZoneUsageLimit},
		{vpcPath.Child("availabilityZoneSelection"), vpc.AvailabilityZoneSelection},
		{vpcPath.Child("subnetSchema"), vpc.SubnetSchema},
		{balancerPath.Child("name"), balancer.Name},
		{balancerPath.Child("loadBalancerType"), balancerType(balancer)},
		{balancerPath.Child("scheme"), balancer.Scheme},
	}
}

func checkClusterChange(spec, old awsv1.AWSClusterSpec, found *rules.Findings) {
	before := lifelongSettings(old)
	for i, now := range lifelongSettings(spec) {
		if was := before[i].value; now.value != was {
			found.Refuse(now.path, "cannot change once the cluster exists; keep %q, or create a new cluster", fmt.Sprint(was))
		}
	}
	if was := old.ControlPlaneEndpoint; was.Host != "" && was.Port != 0 && spec.ControlPlaneEndpoint != was && spec.ControlPlaneEndpoint != (awsv1.APIEndpoint{}) {
		found.Refuse(specPath.Child("controlPlaneEndpoint"), "is in every node's certificates, and cannot change; keep %q port %d, or create a new cluster", was.Host, was.Port)
	}
}
