package awsrules

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

const (
	lastPort = 65535
	// EC2 takes VPCs and subnets from /16 to /28.
	widestPrefix, narrowestPrefix = 16, 28
)

var groupRoles = []awsv1.SecurityGroupRole{
	awsv1.SecurityGroupAPIServerLB, awsv1.SecurityGroupBastion, awsv1.SecurityGroupControlPlane, awsv1.SecurityGroupLB, awsv1.SecurityGroupNode,
}

func checkNetwork(path *field.Path, network awsv1.NetworkSpec, found *rules.Findings) {
	checkTags(path.Child("vpc", "tags"), network.VPC.Tags, found)
	for i, subnet := range network.Subnets {
		checkTags(path.Child("subnets").Index(i).Child("tags"), subnet.Tags, found)
		if subnet.ID == "" {
			found.Refuse(path.Child("subnets").Index(i).Child("id"), "is empty; give the subnet's id, or a name for a new one")
		}
		checkAdded(path.Child("subnets").Index(i), subnet, network.VPC.ID != "", found)
	}
	if network.VPC.ID == "" {
		checkManagedRanges(path, network, found)
	} else if len(network.Subnets) == 0 {
		found.Refuse(path.Child("subnets"), "Bulkhead makes no subnets in an existing VPC; list the ones to use by id")
	}
	checkOverrides(path.Child("securityGroupOverrides"), network.SecurityGroupOverrides, found)
	checkCIDRs(path.Child("nodePortIngressRuleCidrBlocks"), network.NodePortIngressRuleCidrBlocks, found)
	checkIngressRules(path.Child("additionalControlPlaneIngressRules"), network.AdditionalControlPlaneIngressRules, found)
	checkIngressRules(path.Child("additionalNodeIngressRules"), network.AdditionalNodeIngressRules, found)
	if network.CNI != nil {
		for i, rule := range network.CNI.CNIIngressRules {
			checkPorts(path.Child("cni", "cniIngressRules").Index(i), rule.Protocol, rule.FromPort, rule.ToPort, found)
		}
	}
}

// checkAdded checks the fields that add a subnet to an existing VPC.
func checkAdded(path *field.Path, subnet awsv1.SubnetSpec, lentVPC bool, found *rules.Findings) {
	if subnet.Egress != "" && (!lentVPC || !subnet.Create || subnet.IsPublic) {
		found.Refuse(path.Child("egress"), "is only for a private subnet that is made in an existing VPC; remove it")
	}
	if !lentVPC || !subnet.Create {
		return
	}
	checkRange(path.Child("cidrBlock"), subnet.CidrBlock, found)
	if subnet.AvailabilityZone == "" {
		found.Refuse(path.Child("availabilityZone"), "is required for a subnet that is made in an existing VPC; add it")
	}
}

func checkManagedRanges(path *field.Path, network awsv1.NetworkSpec, found *rules.Findings) {
	vpc, vpcOK := checkRange(path.Child("vpc", "cidrBlock"), cmp.Or(network.VPC.CidrBlock, defaultVPCCIDR), found)
	var taken []netip.Prefix
	for i, subnet := range network.Subnets {
		at := path.Child("subnets").Index(i).Child("cidrBlock")
		if subnet.CidrBlock == "" {
			found.Refuse(at, "is required for a subnet that Bulkhead makes; give a range, or set vpc.id to use existing subnets")
			continue
		}
		block, ok := checkRange(at, subnet.CidrBlock, found)
		if !ok || !vpcOK {
			continue
		}
		if !vpc.Contains(block.Addr()) || block.Bits() < vpc.Bits() {
			found.Refuse(at, "%s is outside the VPC; choose a range within %s", block, vpc)
		} else if other := slices.IndexFunc(taken, block.Overlaps); other >= 0 {
			found.Refuse(at, "%s overlaps the subnet %s; choose a free range", block, taken[other])
		}
		taken = append(taken, block)
	}
}

func checkRange(path *field.Path, text string, found *rules.Findings) (netip.Prefix, bool) {
	block, ok := checkCIDR(path, text, found)
	if ok && (block.Bits() < widestPrefix || block.Bits() > narrowestPrefix) {
		found.Refuse(path, "EC2 does not take a /%d; use a prefix from /%d to /%d", block.Bits(), widestPrefix, narrowestPrefix)
		return block, false
	}
	return block, ok
}

func checkCIDR(path *field.Path, text string, found *rules.Findings) (netip.Prefix, bool) {
	block, err := netip.ParsePrefix(text)
	switch {
	case err != nil:
		found.Refuse(path, `%q is not a range; write one such as "10.0.0.0/16"`, text)
	case !block.Addr().Is4():
		found.Refuse(path, "Bulkhead does not build IPv6 networks; use an IPv4 range")
	case block != block.Masked():
		found.Refuse(path, "%s does not start at the first address of its range; write %s", block, block.Masked())
	default:
		return block, true
	}
	return block, false
}

func checkCIDRs(path *field.Path, blocks []string, found *rules.Findings) {
	for i, block := range blocks {
		checkCIDR(path.Index(i), block, found)
	}
}

func checkIngressRules(path *field.Path, ingress []awsv1.IngressRule, found *rules.Findings) {
	for i, rule := range ingress {
		checkPorts(path.Index(i), rule.Protocol, rule.FromPort, rule.ToPort, found)
		checkCIDRs(path.Index(i).Child("cidrBlocks"), rule.CidrBlocks, found)
		for j, role := range rule.SourceSecurityGroupRoles {
			checkRole(path.Index(i).Child("sourceSecurityGroupRoles").Index(j), role, found)
		}
	}
}

func checkPorts(rule *field.Path, protocol string, from, to int64, found *rules.Findings) {
	if (protocol == "tcp" || protocol == "udp") && (from < 0 || to < from || to > lastPort) {
		found.Refuse(rule, "%d to %d is not a range of ports; use 0 to %d, with fromPort no higher than toPort", from, to, lastPort)
	}
}

func checkOverrides(path *field.Path, overrides map[awsv1.SecurityGroupRole]string, found *rules.Findings) {
	for _, role := range slices.Sorted(maps.Keys(overrides)) {
		checkRole(path.Key(string(role)), role, found)
		if overrides[role] == "" {
			found.Refuse(path.Key(string(role)), "is empty; give a security group's id, or remove the entry")
		}
	}
}

func checkRole(path *field.Path, role awsv1.SecurityGroupRole, found *rules.Findings) {
	if !slices.Contains(groupRoles, role) {
		found.Refuse(path, "a cluster has no security group with the role %q; use one of %v", role, groupRoles)
	}
}
