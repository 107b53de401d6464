package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// OpenStackCluster is the network, security groups and API endpoint of one cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackclusters,categories=cluster-api,shortName=osc
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=".metadata.labels.cluster\\.x-k8s\\.io/cluster-name"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Network",type=string,JSONPath=".status.network.id"
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=".spec.controlPlaneEndpoint.host"
// +kubebuilder:printcolumn:name="Bastion IP",type=string,JSONPath=".status.bastion.floatingIP"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type OpenStackCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ClusterSpec   `json:"spec,omitempty"`
	Status ClusterStatus `json:"status,omitempty,omitzero"`
}

// OpenStackClusterList is a list of OpenStackClusters.
//
// +kubebuilder:object:root=true
type OpenStackClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []OpenStackCluster `json:"items"`
}

// CommonClusterSpec is the part of a cluster's spec that is the same in every version.
type CommonClusterSpec struct {
	IdentityRef IdentityReference `json:"identityRef"`
	// ManagedSubnets asks for a new network, subnet and router.
	ManagedSubnets []ManagedSubnet `json:"managedSubnets,omitempty"`
	// Network and Subnets name existing ones instead. Either is enough.
	Network *Reference        `json:"network,omitempty"`
	Subnets []SubnetReference `json:"subnets,omitempty"`
	// PrimarySubnet is the subnet for the load balancer and its members. The default is the first.
	PrimarySubnet *SubnetReference `json:"primarySubnet,omitempty"`
	// Router names an existing router.
	Router *Reference `json:"router,omitempty"`
	// ExternalNetwork may be left out if the cloud has only one.
	ExternalNetwork *Reference `json:"externalNetwork,omitempty"`
	// Tags go on every resource that takes them.
	Tags                 []string              `json:"tags,omitempty"`
	ControlPlaneEndpoint clusterv1.APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`
	// ControlPlaneAvailabilityZones limits the zones of control-plane machines.
	ControlPlaneAvailabilityZones []string `json:"controlPlaneAvailabilityZones,omitempty"`
	// ControlPlaneOmitAvailabilityZone leaves the choice of their zones to Nova.
	ControlPlaneOmitAvailabilityZone *bool `json:"controlPlaneOmitAvailabilityZone,omitempty"`
}

// ClusterSpec is what an OpenStackCluster asks for.
type ClusterSpec struct {
	CommonClusterSpec `json:",inline"`

	APIServer             APIServer              `json:"apiServer,omitempty,omitzero"`
	ManagedNetwork        ManagedNetwork         `json:"managedNetwork,omitempty,omitzero"`
	ManagedRouter         ManagedRouter          `json:"managedRouter,omitempty,omitzero"`
	ManagedSecurityGroups *ManagedSecurityGroups `json:"managedSecurityGroups,omitempty"`
	// EnableExternalNetwork is true unless set.
	EnableExternalNetwork *bool    `json:"enableExternalNetwork,omitempty"`
	Bastion               *Bastion `json:"bastion,omitempty"`
}

// ManagedSubnet is a subnet to create.
type ManagedSubnet struct {
	CIDR            string           `json:"cidr"`
	DNSNameservers  []string         `json:"dnsNameservers,omitempty"`
	AllocationPools []AllocationPool `json:"allocationPools,omitempty"`
}

// AllocationPool is a range of addresses that a subnet hands out.
type AllocationPool struct {
	Start string `json:"start"`
	End   string `json:"end"`
}

// ManagedNetwork holds the settings of a network that is created.
type ManagedNetwork struct {
	MTU                *int32 `json:"mtu,omitempty"`
	EnablePortSecurity *bool  `json:"enablePortSecurity,omitempty"`
}

// ManagedRouter holds the settings of a router that is created.
type ManagedRouter struct {
	ExternalIPs []RouterAddress `json:"externalIPs,omitempty"`
}

// RouterAddress is an address of a router on the external network.
type RouterAddress struct {
	FixedIP string          `json:"fixedIP,omitempty"`
	Subnet  SubnetReference `json:"subnet"`
}

// APIServer says how the Kubernetes API is reached.
type APIServer struct {
	// Port is 6443 unless set.
	Port *int32 `json:"port,omitempty"`
	// FixedIP is the endpoint when there is no floating IP, and the address of a load balancer.
	FixedIP string `json:"fixedIP,omitempty"`
	// FloatingIP is the floating IP to use. One that exists already is never deleted.
	FloatingIP string `json:"floatingIP,omitempty"`
	// EnableFloatingIP is true unless set, or unless the external network is disabled.
	EnableFloatingIP    *bool         `json:"enableFloatingIP,omitempty"`
	ManagedLoadBalancer *LoadBalancer `json:"managedLoadBalancer,omitempty"`
}

// LoadBalancer is an Octavia load balancer in front of the control plane.
type LoadBalancer struct {
	// Enabled is true unless set.
	Enabled *bool `json:"enabled,omitempty"`
	// AdditionalPorts are forwarded to the same ports of the control-plane machines.
	AdditionalPorts []int32 `json:"additionalPorts,omitempty"`
	// AllowedCIDRs limits who may connect. The cluster's own addresses are always added.
	AllowedCIDRs     []string          `json:"allowedCIDRs,omitempty"`
	Provider         string            `json:"provider,omitempty"`
	Flavor           string            `json:"flavor,omitempty"`
	AvailabilityZone string            `json:"availabilityZone,omitempty"`
	Network          *Reference        `json:"network,omitempty"`
	Subnets          []SubnetReference `json:"subnets,omitempty"`
	Monitor          Monitor           `json:"monitor,omitempty,omitzero"`
}

// Monitor is the health check of each pool. Times are in seconds, and zero means the default.
type Monitor struct {
	// +kubebuilder:validation:Minimum=0
	Delay int32 `json:"delay,omitempty"`
	// +kubebuilder:validation:Minimum=0
	Timeout int32 `json:"timeout,omitempty"`
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10
	MaxRetries int32 `json:"maxRetries,omitempty"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10
	MaxRetriesDown int32 `json:"maxRetriesDown,omitempty"`
}

// CommonSecurityGroups is the part of ManagedSecurityGroups that is the same in every version.
type CommonSecurityGroups struct {
	ControlPlaneNodesSecurityGroupRules []SecurityGroupRule `json:"controlPlaneNodesSecurityGroupRules,omitempty"`
	WorkerNodesSecurityGroupRules       []SecurityGroupRule `json:"workerNodesSecurityGroupRules,omitempty"`
	AllowAllInClusterTraffic            bool                `json:"allowAllInClusterTraffic,omitempty"`
}

// ManagedSecurityGroups asks for a group for each role, and adds rules to the standard ones.
type ManagedSecurityGroups struct {
	CommonSecurityGroups `json:",inline"`

	ClusterNodesSecurityGroupRules []SecurityGroupRule `json:"clusterNodesSecurityGroupRules,omitempty"`
}

// SecurityGroupRule is an extra rule. It takes at most one kind of remote.
type SecurityGroupRule struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// +kubebuilder:validation:Enum=ingress;egress
	Direction string `json:"direction"`
	// +kubebuilder:validation:Enum=IPv4;IPv6
	EtherType      string `json:"etherType,omitempty"`
	Protocol       string `json:"protocol,omitempty"`
	PortRangeMin   *int32 `json:"portRangeMin,omitempty"`
	PortRangeMax   *int32 `json:"portRangeMax,omitempty"`
	RemoteGroupID  string `json:"remoteGroupID,omitempty"`
	RemoteIPPrefix string `json:"remoteIPPrefix,omitempty"`
	// +kubebuilder:validation:items:Enum=bastion;controlplane;worker
	RemoteManagedGroups []string `json:"remoteManagedGroups,omitempty"`
}

// CommonBastion is the part of Bastion that is the same in every version.
type CommonBastion struct {
	// Enabled is true unless set.
	Enabled          *bool  `json:"enabled,omitempty"`
	AvailabilityZone string `json:"availabilityZone,omitempty"`
	FloatingIP       string `json:"floatingIP,omitempty"`
}

// Bastion is a server through which the nodes can be reached by SSH.
type Bastion struct {
	CommonBastion `json:",inline"`

	Spec *MachineSpec `json:"spec,omitempty"`
}
