package v1beta2

// NetworkSpec is a cluster's VPC, subnets and firewall.
type NetworkSpec struct {
	VPC VPCSpec `json:"vpc,omitempty,omitzero"`
	// Subnets are made for each zone of a managed VPC when none are listed.
	// +listType=map
	// +listMapKey=id
	Subnets []SubnetSpec `json:"subnets,omitempty"`
	CNI     *CNISpec     `json:"cni,omitempty"`
	// SecurityGroupOverrides names existing groups to use in place of managed ones.
	SecurityGroupOverrides             map[SecurityGroupRole]string `json:"securityGroupOverrides,omitempty"`
	AdditionalControlPlaneIngressRules []IngressRule                `json:"additionalControlPlaneIngressRules,omitempty"`
	AdditionalNodeIngressRules         []IngressRule                `json:"additionalNodeIngressRules,omitempty"`
	// NodePortIngressRuleCidrBlocks may reach node ports. The default is everywhere.
	NodePortIngressRuleCidrBlocks []string `json:"nodePortIngressRuleCidrBlocks,omitempty"`
}

// VPCSpec names an existing VPC by its id, or describes one to create.
type VPCSpec struct {
	ID                  string               `json:"id,omitempty"`
	CidrBlock           string               `json:"cidrBlock,omitempty"`
	SecondaryCidrBlocks []SecondaryCidrBlock `json:"secondaryCidrBlocks,omitempty"`
	IPAMPool            *IPAMPool            `json:"ipamPool,omitempty"`
	IPv6                *IPv6                `json:"ipv6,omitempty"`
	InternetGatewayID   string               `json:"internetGatewayId,omitempty"`
	// +kubebuilder:validation:Pattern=`^cagw-`
	CarrierGatewayID string            `json:"carrierGatewayId,omitempty"`
	Tags             map[string]string `json:"tags,omitempty"`
	// AvailabilityZoneUsageLimit is the most zones that default subnets are made in.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	AvailabilityZoneUsageLimit *int `json:"availabilityZoneUsageLimit,omitempty"`
	// AvailabilityZoneSelection says how zones are picked when the region has more than the limit.
	// +kubebuilder:default=Ordered
	// +kubebuilder:validation:Enum=Ordered;Random
	AvailabilityZoneSelection string `json:"availabilityZoneSelection,omitempty"`
	// EmptyRoutesDefaultVPCSecurityGroup removes the rules of the VPC's default security group.
	EmptyRoutesDefaultVPCSecurityGroup bool `json:"emptyRoutesDefaultVPCSecurityGroup,omitempty"`
	// +kubebuilder:validation:Enum=ip-name;resource-name
	PrivateDNSHostnameTypeOnLaunch string         `json:"privateDnsHostnameTypeOnLaunch,omitempty"`
	ElasticIPPool                  *ElasticIPPool `json:"elasticIpPool,omitempty"`
	// SubnetSchema says whether private or public default subnets get the larger ranges.
	// +kubebuilder:default=PreferPrivate
	// +kubebuilder:validation:Enum=PreferPrivate;PreferPublic
	SubnetSchema string `json:"subnetSchema,omitempty"`
}

// SecondaryCidrBlock is a further range of a VPC.
type SecondaryCidrBlock struct {
	// +kubebuilder:validation:MinLength=1
	IPv4CidrBlock string `json:"ipv4CidrBlock"`
}

// IPAMPool is an address pool that a VPC draws its range from.
type IPAMPool struct {
	ID            string `json:"id,omitempty"`
	Name          string `json:"name,omitempty"`
	NetmaskLength int64  `json:"netmaskLength,omitempty"`
}

// IPv6 is a VPC's IPv6 range.
type IPv6 struct {
	CidrBlock                   string    `json:"cidrBlock,omitempty"`
	PoolID                      string    `json:"poolId,omitempty"`
	EgressOnlyInternetGatewayID string    `json:"egressOnlyInternetGatewayId,omitempty"`
	IPAMPool                    *IPAMPool `json:"ipamPool,omitempty"`
}

// ElasticIPPool is a pool of the account's own public addresses.
type ElasticIPPool struct {
	// +kubebuilder:validation:MaxLength=30
	PublicIPv4Pool string `json:"publicIpv4Pool,omitempty"`
	// +kubebuilder:validation:Enum=amazon-pool;none
	PublicIPv4PoolFallbackOrder string `json:"publicIpv4PoolFallbackOrder,omitempty"`
}

// SubnetSpec names an existing subnet, or describes one to create.
type SubnetSpec struct {
	// ID is the subnet's id in an existing VPC. In a managed VPC it is only a name.
	ID               string            `json:"id"`
	ResourceID       string            `json:"resourceID,omitempty"`
	CidrBlock        string            `json:"cidrBlock,omitempty"`
	IPv6CidrBlock    string            `json:"ipv6CidrBlock,omitempty"`
	AvailabilityZone string            `json:"availabilityZone,omitempty"`
	IsPublic         bool              `json:"isPublic,omitempty"`
	IsIPv6           bool              `json:"isIpv6,omitempty"`
	RouteTableID     string            `json:"routeTableId,omitempty"`
	NatGatewayID     string            `json:"natGatewayId,omitempty"`
	Tags             map[string]string `json:"tags,omitempty"`
	// +kubebuilder:validation:Enum=availability-zone;local-zone;wavelength-zone
	ZoneType       string `json:"zoneType,omitempty"`
	ParentZoneName string `json:"parentZoneName,omitempty"`

	// Create has the subnet made in an existing VPC, and ID is then only a name. It is Bulkhead's own field.
	Create bool `json:"create,omitempty"`
	// Egress is an existing NAT gateway for such a subnet to use. It is Bulkhead's own field.
	// +kubebuilder:validation:Pattern=`^nat-`
	Egress string `json:"egress,omitempty"`
}

// CNISpec holds the rules that a network plug-in needs between all machines.
type CNISpec struct {
	CNIIngressRules []CNIIngressRule `json:"cniIngressRules,omitempty"`
}

// CNIIngressRule opens ports between all machines of a cluster.
type CNIIngressRule struct {
	Description string `json:"description"`
	Protocol    string `json:"protocol"`
	FromPort    int64  `json:"fromPort"`
	ToPort      int64  `json:"toPort"`
}

// SecurityGroupRole is the job of one of a cluster's security groups.
type SecurityGroupRole string

// The roles of a cluster's security groups.
const (
	SecurityGroupBastion      SecurityGroupRole = "bastion"
	SecurityGroupNode         SecurityGroupRole = "node"
	SecurityGroupControlPlane SecurityGroupRole = "controlplane"
	SecurityGroupAPIServerLB  SecurityGroupRole = "apiserver-lb"
	// SecurityGroupLB is the group that the cloud controller adds its own rules to.
	SecurityGroupLB SecurityGroupRole = "lb"
)

// IngressRule opens ports to ranges or to other groups.
type IngressRule struct {
	Description string `json:"description"`
	// +kubebuilder:validation:Enum="-1";"4";tcp;udp;icmp;"58";"50"
	Protocol               string   `json:"protocol"`
	FromPort               int64    `json:"fromPort"`
	ToPort                 int64    `json:"toPort"`
	CidrBlocks             []string `json:"cidrBlocks,omitempty"`
	IPv6CidrBlocks         []string `json:"ipv6CidrBlocks,omitempty"`
	SourceSecurityGroupIDs []string `json:"sourceSecurityGroupIds,omitempty"`
	// +kubebuilder:validation:items:Enum=bastion;node;controlplane;apiserver-lb;lb;node-eks-additional
	SourceSecurityGroupRoles []SecurityGroupRole `json:"sourceSecurityGroupRoles,omitempty"`
	// NatGatewaysIPsSource adds the addresses of the cluster's NAT gateways as sources.
	NatGatewaysIPsSource bool `json:"natGatewaysIPsSource,omitempty"`
}

// NetworkStatus is the network that a cluster's machines are launched into.
type NetworkStatus struct {
	VPCID   string         `json:"vpcId,omitempty"`
	Subnets []SubnetStatus `json:"subnets,omitempty"`
	// SecurityGroups holds managed groups and overrides alike.
	SecurityGroups        map[SecurityGroupRole]SecurityGroup `json:"securityGroups,omitempty"`
	APIServerELB          LoadBalancer                        `json:"apiServerElb,omitempty,omitzero"`
	SecondaryAPIServerELB LoadBalancer                        `json:"secondaryAPIServerELB,omitempty,omitzero"`
	NatGatewaysIPs        []string                            `json:"natGatewaysIPs,omitempty"`
}

// SubnetStatus is one subnet of a cluster, managed or lent.
type SubnetStatus struct {
	// ID is the subnet's id in the spec, or the name given to a default subnet.
	ID string `json:"id"`
	// ResourceID is the subnet's id in EC2.
	ResourceID       string `json:"resourceID,omitempty"`
	AvailabilityZone string `json:"availabilityZone,omitempty"`
	CidrBlock        string `json:"cidrBlock,omitempty"`
	IsPublic         bool   `json:"isPublic,omitempty"`
}

// SecurityGroup is one of a cluster's security groups.
type SecurityGroup struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
}
