package planner

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Descriptions match those of Cluster API's AWS provider, which counts them as part of a rule.
const (
	apiDescription = "Kubernetes API"
	// nlbDescription starts those of the only rules on the cloud controller's group that are ours.
	nlbDescription = "Allow NLB traffic to the control plane instances"
)

// apiServerPort is the port that API servers listen on, whatever the balancer's is.
const apiServerPort = 6443

var calicoRules = []awsv1.CNIIngressRule{
	{Description: "bgp (calico)", Protocol: "tcp", FromPort: 179, ToPort: 179},
	{Description: "IP-in-IP (calico)", Protocol: "4", FromPort: -1, ToPort: 65535},
}

// source is where traffic comes from: a range or a group's id, or else a group or an address that has none yet.
type source struct {
	literal string
	key     plan.Key
}

// opening is a rule that the spec asks for. While it awaits a resource, its Source is that resource's key.
type opening struct {
	aws.Rule
	awaits plan.Key
}

func open(protocol string, from, to int64, description string, sources ...source) []opening {
	var openings []opening
	for _, s := range sources {
		rule := aws.NewRule(protocol, int32(from), int32(to), s.literal+string(s.key), description)
		openings = append(openings, opening{Rule: rule, awaits: s.key})
	}
	return openings
}

func openTCP(port int64, description string, sources ...source) []opening {
	return open("tcp", port, port, description, sources...)
}

func groupKey(role awsv1.SecurityGroupRole) plan.Key {
	return keyOf(aws.KindSecurityGroup, string(role))
}

// groupFor returns the key of the group that fills a role. A lent group has a key of its
// own, or the journal would take it for the managed group that it has replaced.
func (b *builder) groupFor(role awsv1.SecurityGroupRole) plan.Key {
	if b.wanted[groupKey(role)] {
		return groupKey(role)
	}
	return aspect(groupKey(role), "lent")
}

func (b *builder) groups(roles ...awsv1.SecurityGroupRole) []source {
	var sources []source
	for _, role := range roles {
		if id := b.id(b.groupFor(role)); id != "" {
			sources = append(sources, source{literal: id})
		} else {
			sources = append(sources, source{key: b.groupFor(role)})
		}
	}
	return sources
}

func (b *builder) ranges(path *field.Path, cidrs []string) []source {
	var sources []source
	for i, text := range cidrs {
		if cidr, ok := parseRange(text); ok {
			sources = append(sources, source{literal: cidr.String()})
		} else {
			b.refuse(path.Index(i), "%q is not an IPv4 range; write one like 192.0.2.0/24", text)
		}
	}
	return sources
}

func (b *builder) rangesOrEverywhere(path *field.Path, cidrs []string) []source {
	if len(cidrs) == 0 {
		return []source{{literal: aws.Everywhere}}
	}
	return b.ranges(path, cidrs)
}

func (b *builder) vpcRange() []source {
	if b.vpcCIDR == "" {
		return nil
	}
	return []source{{literal: b.vpcCIDR}}
}

func (b *builder) rulesFor(role awsv1.SecurityGroupRole) []opening {
	controlPlane, node := awsv1.SecurityGroupControlPlane, awsv1.SecurityGroupNode
	network := b.Spec.Network
	switch role {
	case awsv1.SecurityGroupControlPlane:
		return slices.Concat(
			openTCP(apiServerPort, apiDescription, b.groups(awsv1.SecurityGroupAPIServerLB, controlPlane, node)...),
			openTCP(2379, "etcd", b.groups(controlPlane)...),
			openTCP(2380, "etcd peer", b.groups(controlPlane)...),
			b.machineRules(),
			b.listedRules(networkPath.Child("additionalControlPlaneIngressRules"), network.AdditionalControlPlaneIngressRules),
		)
	case awsv1.SecurityGroupNode:
		return slices.Concat(
			b.nodePortRules(),
			openTCP(10250, "Kubelet API", b.groups(controlPlane, node)...),
			b.machineRules(),
			b.listedRules(networkPath.Child("additionalNodeIngressRules"), network.AdditionalNodeIngressRules),
		)
	case awsv1.SecurityGroupAPIServerLB:
		return b.balancerRules()
	case awsv1.SecurityGroupLB:
		return b.targetRules()
	default:
		if b.Spec.Bastion.DisableIngressRules {
			return nil
		}
		return openTCP(22, "SSH", b.rangesOrEverywhere(specPath.Child("bastion", "allowedCIDRBlocks"), b.Spec.Bastion.AllowedCIDRBlocks)...)
	}
}

// machineRules are those that control-plane machines and workers share.
func (b *builder) machineRules() []opening {
	cni := calicoRules
	if b.Spec.Network.CNI != nil {
		cni = b.Spec.Network.CNI.CNIIngressRules
	}
	var openings []opening
	for _, r := range cni {
		openings = append(openings, open(r.Protocol, r.FromPort, r.ToPort, r.Description, b.groups(awsv1.SecurityGroupControlPlane, awsv1.SecurityGroupNode)...)...)
	}
	if b.Spec.Bastion.IsEnabled() {
		openings = append(openings, openTCP(22, "SSH", b.groups(awsv1.SecurityGroupBastion)...)...)
	}
	return openings
}

func (b *builder) nodePortRules() []opening {
	path := networkPath.Child("nodePortIngressRuleCidrBlocks")
	sources := b.rangesOrEverywhere(path, b.Spec.Network.NodePortIngressRuleCidrBlocks)
	if slices.Contains(sources, source{literal: aws.Everywhere}) {
		b.warn(path, "node ports 30000-32767 are open to the world; list the ranges that need them, such as %s", b.vpcCIDR)
	}
	return open("tcp", 30000, 32767, "Node Port Services", sources...)
}

// AdmitsPublicMachines reports whether the balancer's rules follow the public addresses of the cluster's instances.
func AdmitsPublicMachines(spec awsv1.AWSClusterSpec) bool {
	return balancerSpec(spec).AdmitPublicMachines
}

// balancerRules always let the cluster's own machines reach the API, however narrow the listed rules are.
func (b *builder) balancerRules() []opening {
	spec := balancerSpec(b.Spec)
	machines := b.natSources
	if spec.Scheme == awsv1.SchemeInternal {
		machines = b.vpcRange()
	}
	for _, instance := range b.Instances {
		if AdmitsPublicMachines(b.Spec) && instance.PublicIP != "" && !instance.Ended() && instance.Tags[aws.ResourceTag] != string(bastionKey) {
			machines = append(slices.Clip(machines), source{literal: instance.PublicIP + "/32"})
		}
	}
	openings := openTCP(int64(b.APIPort), apiDescription, machines...)
	if len(spec.IngressRules) == 0 {
		openings = append(openings, openTCP(int64(b.APIPort), apiDescription, source{literal: aws.Everywhere})...)
	}
	openings = append(openings, b.listedRules(balancerPath.Child("ingressRules"), spec.IngressRules)...)
	for i, l := range spec.AdditionalListeners {
		admits := func(o opening) bool {
			return o.Protocol == "-1" || (o.Protocol == "tcp" && int64(o.FromPort) <= l.Port && l.Port <= int64(o.ToPort))
		}
		if len(spec.AdditionalSecurityGroups) == 0 && !slices.ContainsFunc(openings, admits) {
			b.warn(balancerPath.Child("additionalListeners").Index(i), "no rule lets traffic reach port %d; add one to %s", l.Port, balancerPath.Child("ingressRules"))
		}
	}
	return openings
}

// targetRules let a network balancer reach its targets.
func (b *builder) targetRules() []opening {
	spec := balancerSpec(b.Spec)
	if spec.LoadBalancerType != awsv1.LoadBalancerTypeNLB {
		return nil
	}
	sources := b.vpcRange()
	if spec.PreserveClientIP {
		sources = []source{{literal: aws.Everywhere}}
	}
	openings := openTCP(int64(b.APIPort), nlbDescription+".", sources...)
	for _, l := range spec.AdditionalListeners {
		openings = append(openings, openTCP(l.Port, fmt.Sprintf("%s on port %d.", nlbDescription, l.Port), sources...)...)
	}
	return openings
}

func (b *builder) listedRules(path *field.Path, rules []awsv1.IngressRule) []opening {
	var openings []opening
	for i, r := range rules {
		sources := b.ranges(path.Index(i).Child("cidrBlocks"), r.CidrBlocks)
		for j, id := range r.SourceSecurityGroupIDs {
			if !strings.HasPrefix(id, "sg-") {
				b.refuse(path.Index(i).Child("sourceSecurityGroupIds").Index(j), "%q is not the id of a security group; give one that starts with sg-", id)
			}
			sources = append(sources, source{literal: id})
		}
		for j, role := range r.SourceSecurityGroupRoles {
			if !slices.Contains(b.roles(), role) {
				b.refuse(path.Index(i).Child("sourceSecurityGroupRoles").Index(j), "the cluster has no %q group; remove it from the rule", role)
			}
			sources = append(sources, b.groups(role)...)
		}
		if r.NatGatewaysIPsSource {
			sources = append(sources, b.natSources...)
		} else if len(sources) == 0 {
			sources = b.groups(awsv1.SecurityGroupControlPlane)
		}
		openings = append(openings, open(r.Protocol, r.FromPort, r.ToPort, r.Description, sources...)...)
	}
	return openings
}
