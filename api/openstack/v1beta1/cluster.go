package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead/bulkhead/api/openstack/v1beta2"
)

// OpenStackCluster is the network, security groups and API endpoint of one cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackclusters,categories=cluster-api,shortName=osc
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

// ClusterSpec is what an OpenStackCluster asks for.
type ClusterSpec struct {
	v1beta2.CommonClusterSpec `json:",inline"`

	APIServerPort              *int32                  `json:"apiServerPort,omitempty"`
	APIServerFixedIP           string                  `json:"apiServerFixedIP,omitempty"`
	APIServerFloatingIP        string                  `json:"apiServerFloatingIP,omitempty"`
	DisableAPIServerFloatingIP *bool                   `json:"disableAPIServerFloatingIP,omitempty"`
	APIServerLoadBalancer      *v1beta2.LoadBalancer   `json:"apiServerLoadBalancer,omitempty"`
	NetworkMTU                 *int32                  `json:"networkMTU,omitempty"`
	DisablePortSecurity        *bool                   `json:"disablePortSecurity,omitempty"`
	ExternalRouterIPs          []v1beta2.RouterAddress `json:"externalRouterIPs,omitempty"`
	DisableExternalNetwork     *bool                   `json:"disableExternalNetwork,omitempty"`
	ManagedSecurityGroups      *ManagedSecurityGroups  `json:"managedSecurityGroups,omitempty"`
	Bastion                    *Bastion                `json:"bastion,omitempty"`
}

// ManagedSecurityGroups asks for a group for each role, and adds rules to the standard ones.
type ManagedSecurityGroups struct {
	v1beta2.CommonSecurityGroups `json:",inline"`

	AllNodesSecurityGroupRules []v1beta2.SecurityGroupRule `json:"allNodesSecurityGroupRules,omitempty"`
}

// Bastion is a server through which the nodes can be reached by SSH.
type Bastion struct {
	v1beta2.CommonBastion `json:",inline"`

	Spec *MachineSpec `json:"spec,omitempty"`
}

// ClusterStatus is what was last seen of a cluster's resources.
type ClusterStatus struct {
	v1beta2.CommonClusterStatus `json:",inline"`

	Ready                 bool                       `json:"ready,omitempty"`
	APIServerLoadBalancer v1beta2.LoadBalancerStatus `json:"apiServerLoadBalancer,omitempty,omitzero"`
	FailureDomains        map[string]FailureDomain   `json:"failureDomains,omitempty"`
}

// FailureDomain is an availability zone.
type FailureDomain struct {
	ControlPlane *bool             `json:"controlPlane,omitempty"`
	Attributes   map[string]string `json:"attributes,omitempty"`
}
