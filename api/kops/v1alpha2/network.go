package v1alpha2

import (
	"k8s.io/apimachinery/pkg/runtime"
)

// The types of a subnet. Utility is a public subnet that serves private ones.
const (
	SubnetPublic  = "Public"
	SubnetPrivate = "Private"
	SubnetUtility = "Utility"
)

// Subnet describes a subnet to create, or names an existing one by its id.
type Subnet struct {
	Name string `json:"name"`
	ID   string `json:"id,omitempty"`
	Zone string `json:"zone,omitempty"`
	CIDR string `json:"cidr,omitempty"`
	// +kubebuilder:validation:Enum=Public;Private;Utility;DualStack
	Type string `json:"type,omitempty"`
	// Egress is the way out of a private subnet, such as the id of a NAT gateway.
	Egress           string                 `json:"egress,omitempty"`
	IPv6CIDR         string                 `json:"ipv6CIDR,omitempty"`
	PublicIP         string                 `json:"publicIP,omitempty"`
	Region           string                 `json:"region,omitempty"`
	AdditionalRoutes []runtime.RawExtension `json:"additionalRoutes,omitempty"`
}

// Topology says how the cluster is reached.
type Topology struct {
	DNS     DNS                   `json:"dns,omitempty,omitzero"`
	Bastion *runtime.RawExtension `json:"bastion,omitempty"`
	Masters string                `json:"masters,omitempty"`
	Nodes   string                `json:"nodes,omitempty"`
}

// DNS says which kind of zone holds the API's record.
type DNS struct {
	// +kubebuilder:validation:Enum=Public;Private;None
	Type string `json:"type,omitempty"`
}

// API says how the API servers are reached.
type API struct {
	DNS          *runtime.RawExtension `json:"dns,omitempty"`
	LoadBalancer *LoadBalancer         `json:"loadBalancer,omitempty"`
}

// LoadBalancer is the balancer in front of the API servers.
type LoadBalancer struct {
	// +kubebuilder:validation:Enum=Network;Classic
	Class string `json:"class,omitempty"`
	// +kubebuilder:validation:Enum=Public;Internal
	Type                     string               `json:"type,omitempty"`
	AdditionalSecurityGroups []string             `json:"additionalSecurityGroups,omitempty"`
	CrossZoneLoadBalancing   bool                 `json:"crossZoneLoadBalancing,omitempty"`
	Subnets                  []LoadBalancerSubnet `json:"subnets,omitempty"`

	AccessLog             *runtime.RawExtension `json:"accessLog,omitempty"`
	IdleTimeoutSeconds    int64                 `json:"idleTimeoutSeconds,omitempty"`
	SecurityGroupOverride string                `json:"securityGroupOverride,omitempty"`
	SSLCertificate        string                `json:"sslCertificate,omitempty"`
	SSLPolicy             string                `json:"sslPolicy,omitempty"`
	UseForInternalAPI     bool                  `json:"useForInternalApi,omitempty"`
}

// LoadBalancerSubnet names one of the cluster's subnets.
type LoadBalancerSubnet struct {
	Name               string `json:"name"`
	AllocationID       string `json:"allocationId,omitempty"`
	PrivateIPv4Address string `json:"privateIPv4Address,omitempty"`
}

// Networking picks the network plug-in. The presence of a field is the choice.
type Networking struct {
	Calico  *runtime.RawExtension `json:"calico,omitempty"`
	Cilium  *runtime.RawExtension `json:"cilium,omitempty"`
	Flannel *runtime.RawExtension `json:"flannel,omitempty"`
	CNI     *runtime.RawExtension `json:"cni,omitempty"`

	AmazonVPC  *runtime.RawExtension `json:"amazonvpc,omitempty"`
	Canal      *runtime.RawExtension `json:"canal,omitempty"`
	Classic    *runtime.RawExtension `json:"classic,omitempty"`
	External   *runtime.RawExtension `json:"external,omitempty"`
	GCE        *runtime.RawExtension `json:"gce,omitempty"`
	Kindnet    *runtime.RawExtension `json:"kindnet,omitempty"`
	Kopeio     *runtime.RawExtension `json:"kopeio,omitempty"`
	Kubenet    *runtime.RawExtension `json:"kubenet,omitempty"`
	KubeRouter *runtime.RawExtension `json:"kuberouter,omitempty"`
	LyftVPC    *runtime.RawExtension `json:"lyftvpc,omitempty"`
	Romana     *runtime.RawExtension `json:"romana,omitempty"`
	Weave      *runtime.RawExtension `json:"weave,omitempty"`
}
