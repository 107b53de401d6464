package translate

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
)

const (
	apiPort, sshPort = 6443, 22
	defaultVPCRange  = "172.20.0.0/16"
)

var zoneRegion = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+`)

// part returns the nth of the 2^extraBits parts of an IPv4 range.
func part(whole netip.Prefix, extraBits, n int) netip.Prefix {
	bits := min(whole.Bits()+extraBits, 32)
	start := binary.BigEndian.Uint32(whole.Masked().Addr().AsSlice()) + uint32(n)<<(32-bits)
	return netip.PrefixFrom(netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, start))), bits)
}

// clusterRanges divides nonMasqueradeCIDR as kops does: its upper half for pods, and its first eighth for services.
func (t *translator) clusterRanges() (pods, services string) {
	whole, err := netip.ParsePrefix(cmp.Or(t.spec.NonMasqueradeCIDR, "100.64.0.0/10"))
	if err != nil || !whole.Addr().Is4() {
		t.found.Refuse(specPath.Child("nonMasqueradeCIDR"), "Bulkhead builds IPv4 clusters; write a range such as 100.64.0.0/10")
		return t.spec.PodCIDR, t.spec.ServiceClusterIPRange
	}
	return cmp.Or(t.spec.PodCIDR, part(whole, 1, 1).String()), cmp.Or(t.spec.ServiceClusterIPRange, part(whole, 3, 0).String())
}

func (t *translator) addInfrastructure() {
	t.infra = &awsv1.AWSCluster{Spec: awsv1.AWSClusterSpec{SSHKeyName: new(t.spec.SSHKeyName), AdditionalTags: t.spec.CloudLabels}}
	t.add(t.source, t.infra, t.source.Name)
	if t.spec.CloudProvider != "aws" {
		t.found.Refuse(specPath.Child("cloudProvider"), "%q is not implemented for kops manifests; write aws, or use Cluster API manifests", t.spec.CloudProvider)
	}
	network := &t.infra.Spec.Network
	if network.VPC.ID = t.spec.NetworkID; network.VPC.ID == "" {
		network.VPC.CidrBlock = cmp.Or(t.spec.NetworkCIDR, defaultVPCRange)
	}
	for i, subnet := range t.spec.Subnets {
		t.addSubnet(specPath.Child("subnets").Index(i), subnet)
	}
	if len(t.spec.Subnets) == 0 {
		t.found.Refuse(specPath.Child("subnets"), "is empty; list at least one subnet, with its zone")
	}
	// As under kops, machines reach each other on every port, whatever the network plug-in needs.
	network.CNI = &awsv1.CNISpec{CNIIngressRules: []awsv1.CNIIngressRule{{Description: "between machines", Protocol: "-1", FromPort: -1, ToPort: -1}}}
	// An empty list would open the node ports to all.
	if network.NodePortIngressRuleCidrBlocks = t.ranges("nodePortAccess", t.spec.NodePortAccess); len(network.NodePortIngressRuleCidrBlocks) == 0 {
		network.NodePortIngressRuleCidrBlocks = []string{cmp.Or(t.spec.NetworkCIDR, network.VPC.CidrBlock, "127.0.0.1/32")}
	}
	if t.spec.Topology.DNS.Type != "None" && !strings.HasSuffix(t.source.Name, ".k8s.local") && strings.Contains(t.source.Name, ".") {
		t.infra.Spec.APIRecord = &awsv1.APIRecord{
			Name: cmp.Or(t.spec.MasterPublicName, "api."+t.source.Name), Zone: t.spec.DNSZone, Private: t.spec.Topology.DNS.Type == "Private",
		}
	}
}

func (t *translator) addSubnet(path *field.Path, subnet kopsv1.Subnet) {
	spec, shared := &t.infra.Spec, t.spec.NetworkID != ""
	switch region := zoneRegion.FindString(subnet.Zone); {
	case region == "":
		t.found.Refuse(path.Child("zone"), "%q is not an AWS zone; use a name such as us-west-2a", subnet.Zone)
	case spec.Region != "" && spec.Region != region:
		t.found.Refuse(path.Child("zone"), "is in %s, and an earlier subnet is in %s; keep them in one region", region, spec.Region)
	default:
		spec.Region = region
	}
	made := awsv1.SubnetSpec{
		ID: cmp.Or(subnet.ID, subnet.Name), AvailabilityZone: subnet.Zone, CidrBlock: subnet.CIDR,
		IsPublic: subnet.Type != kopsv1.SubnetPrivate, Create: shared && subnet.ID == "",
	}
	switch {
	case subnet.Type == "DualStack":
		t.found.Refuse(path.Child("type"), "Bulkhead builds IPv4 clusters; write Private")
	case subnet.ID != "" && !shared:
		t.found.Refuse(path.Child("id"), "names an existing subnet, so spec.networkID must name its VPC; add that")
	case subnet.ID == "" && subnet.CIDR == "":
		made.CidrBlock = t.freeRange(path)
	}
	switch {
	case subnet.Egress == "" || (subnet.ID != "" && subnet.Egress == "External"):
	case subnet.ID != "":
		t.found.Warn(path.Child("egress"), "has no effect, since an existing subnet keeps its routes; remove it")
	case made.Create && !made.IsPublic && strings.HasPrefix(subnet.Egress, "nat-"):
		made.Egress = subnet.Egress
	default:
		t.found.Refuse(path.Child("egress"), "can only name a NAT gateway, for a private subnet in an existing VPC; remove it")
	}
	spec.Network.Subnets = append(spec.Network.Subnets, made)
}

// freeRange gives a subnet without a range the first eighth of the VPC that no other has.
func (t *translator) freeRange(path *field.Path) string {
	var taken []string
	for _, subnet := range t.spec.Subnets {
		taken = append(taken, subnet.CIDR)
	}
	for _, subnet := range t.infra.Spec.Network.Subnets {
		taken = append(taken, subnet.CidrBlock)
	}
	if whole, err := netip.ParsePrefix(t.infra.Spec.Network.VPC.CidrBlock); err == nil && whole.Addr().Is4() {
		for n := range 8 {
			if free := part(whole, 3, n); !slices.ContainsFunc(taken, func(text string) bool {
				other, err := netip.ParsePrefix(text)
				return err == nil && other.Overlaps(free)
			}) {
				return free.String()
			}
		}
	}
	t.found.Refuse(path.Child("cidr"), "is missing, and no free range is known; add one")
	return ""
}

// subnet finds a subnet by its kops name, and reports one that is missing.
func (t *translator) subnet(name string, refuse func(format string, args ...any)) (awsv1.SubnetSpec, bool) {
	i := slices.IndexFunc(t.spec.Subnets, func(subnet kopsv1.Subnet) bool { return subnet.Name == name })
	if i < 0 {
		refuse("cluster %s has no subnet %q; name one of its spec.subnets", t.source.Name, name)
		return awsv1.SubnetSpec{}, false
	}
	return t.infra.Spec.Network.Subnets[i], true
}

func (t *translator) subnetsOf(group *kopsv1.InstanceGroup) (subnets []awsv1.SubnetSpec) {
	found, path := t.Findings[group], specPath.Child("subnets")
	for i, name := range group.Spec.Subnets {
		if subnet, ok := t.subnet(name, func(format string, args ...any) { found.Refuse(path.Index(i), format, args...) }); ok {
			subnets = append(subnets, subnet)
		}
	}
	if len(group.Spec.Subnets) == 0 {
		found.Refuse(path, "is empty; name at least one of the cluster's subnets")
	} else if slices.ContainsFunc(subnets, func(subnet awsv1.SubnetSpec) bool { return subnet.IsPublic != subnets[0].IsPublic }) {
		found.Refuse(path, "mixes public and private subnets; make a group for each kind")
	}
	return subnets
}

// ranges returns the IPv4 entries of an access list.
func (t *translator) ranges(name string, entries []string) (ranges []string) {
	for i, entry := range entries {
		switch block, err := netip.ParsePrefix(entry); {
		case err != nil:
			t.found.Refuse(specPath.Child(name).Index(i), "%q is not a range; write it like 192.0.2.0/24", entry)
		case !block.Addr().Is4():
			t.found.Warn(specPath.Child(name).Index(i), "is skipped, since the cluster has no IPv6 addresses")
		default:
			ranges = append(ranges, block.Masked().String())
		}
	}
	return ranges
}

// addBastion also opens SSH: on the bastion if there is one, and otherwise on the machines.
func (t *translator) addBastion(groups []*kopsv1.InstanceGroup) {
	spec, ssh := &t.infra.Spec, t.ranges("sshAccess", t.spec.SSHAccess)
	if len(groups) == 0 {
		if len(ssh) > 0 {
			rule := []awsv1.IngressRule{{Description: "SSH", Protocol: "tcp", FromPort: sshPort, ToPort: sshPort, CidrBlocks: ssh}}
			spec.Network.AdditionalControlPlaneIngressRules, spec.Network.AdditionalNodeIngressRules = rule, rule
		}
		return
	}
	for _, extra := range groups[1:] {
		t.Findings[extra].Refuse(specPath.Child("role"), "a cluster has one bastion, and that is %s; remove this group", groups[0].ShortName())
	}
	group, found := groups[0], t.Findings[groups[0]]
	_, most := sizes(group)
	if most > 1 {
		found.Refuse(specPath.Child("maxSize"), "a cluster has one bastion; write 1")
	}
	rest := group.Spec
	rest.Role, rest.Image, rest.MachineType, rest.MinSize, rest.MaxSize, rest.Subnets = "", "", "", nil, nil, nil
	for _, name := range differences(rest, kopsv1.InstanceGroupSpec{}) {
		if slices.Contains([]string{"role", "nodeLabels", "associatePublicIp", "instanceMetadata", "maxInstanceLifetime"}, name) {
			found.Warn(specPath.Child(name), "has no effect on the bastion, which is one public instance that never joins the cluster")
		} else {
			found.Refuse(specPath.Child(name), "the bastion takes only an image and a machine type; remove this field")
		}
	}
	t.subnetsOf(group)
	spec.Bastion = awsv1.Bastion{
		Enabled: new(most > 0), InstanceType: machineTypes(group)[0], AMI: t.image(group), AllowedCIDRBlocks: ssh, DisableIngressRules: len(ssh) == 0,
	}
}

// addBalancer spans the control plane's zones, and so keeps its machines in them.
func (t *translator) addBalancer(own []awsv1.SubnetSpec) {
	path, asked := specPath.Child("api", "loadBalancer"), t.spec.API.LoadBalancer
	if asked == nil {
		t.found.Warn(specPath.Child("api"), "the API gets a public network load balancer, since kubeadm needs one stable address")
		asked = &kopsv1.LoadBalancer{}
	}
	public := asked.Type != "Internal"
	balancer := &awsv1.AWSLoadBalancerSpec{
		LoadBalancerType: awsv1.LoadBalancerTypeNLB, Scheme: awsv1.SchemeInternal, AdmitPublicMachines: public,
		CrossZoneLoadBalancing: asked.CrossZoneLoadBalancing, AdditionalSecurityGroups: asked.AdditionalSecurityGroups,
		// With no rule at all, the port would be open to everyone.
		IngressRules: []awsv1.IngressRule{{
			Description: "API, from machines", Protocol: "tcp", FromPort: apiPort, ToPort: apiPort,
			SourceSecurityGroupRoles: []awsv1.SecurityGroupRole{awsv1.SecurityGroupControlPlane, awsv1.SecurityGroupNode},
		}},
	}
	t.infra.Spec.ControlPlaneLoadBalancer = balancer
	if public {
		balancer.Scheme = awsv1.SchemeInternetFacing
	}
	if asked.Class == "Classic" {
		balancer.LoadBalancerType = awsv1.LoadBalancerTypeClassic
	}
	if ranges := t.ranges("kubernetesApiAccess", t.spec.KubernetesAPIAccess); len(ranges) > 0 {
		balancer.IngressRules = append(balancer.IngressRules, awsv1.IngressRule{Description: "API", Protocol: "tcp", FromPort: apiPort, ToPort: apiPort, CidrBlocks: ranges})
	} else {
		t.found.Refuse(specPath.Child("kubernetesApiAccess"), "admits nobody, and Bulkhead needs the API to join nodes; list the address that it runs at")
	}
	for i, named := range asked.Subnets {
		if subnet, ok := t.subnet(named.Name, func(format string, args ...any) { t.found.Refuse(path.Child("subnets").Index(i), format, args...) }); ok {
			balancer.Subnets = append(balancer.Subnets, subnet.ID)
		}
	}
	for _, member := range own {
		candidates := slices.Concat([]awsv1.SubnetSpec{member}, t.infra.Spec.Network.Subnets)
		i := slices.IndexFunc(candidates, func(s awsv1.SubnetSpec) bool {
			return s.AvailabilityZone == member.AvailabilityZone && (s.IsPublic || !public)
		})
		if len(asked.Subnets) > 0 || (i >= 0 && slices.Contains(balancer.Subnets, candidates[i].ID)) {
			continue
		} else if i < 0 {
			t.found.Refuse(path, "needs a Public or Utility subnet in %s; add one, or make its type Internal", member.AvailabilityZone)
			continue
		}
		balancer.Subnets = append(balancer.Subnets, candidates[i].ID)
	}
}
