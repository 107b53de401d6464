package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// CommonClusterStatus is the part of a cluster's status that is the same in every version.
type CommonClusterStatus struct {
	// +listType=map
	// +listMapKey=type
	Conditions                []metav1.Condition `json:"conditions,omitempty"`
	Initialization            Initialization     `json:"initialization,omitempty,omitzero"`
	Network                   NetworkStatus      `json:"network,omitempty,omitzero"`
	ExternalNetwork           ResourceStatus     `json:"externalNetwork,omitempty,omitzero"`
	Router                    RouterStatus       `json:"router,omitempty,omitzero"`
	ControlPlaneSecurityGroup ResourceStatus     `json:"controlPlaneSecurityGroup,omitempty,omitzero"`
	WorkerSecurityGroup       ResourceStatus     `json:"workerSecurityGroup,omitempty,omitzero"`
	BastionSecurityGroup      ResourceStatus     `json:"bastionSecurityGroup,omitempty,omitzero"`
	Bastion                   BastionStatus      `json:"bastion,omitempty,omitzero"`
	// APIServerBackends names the control-plane OpenStackMachines for which the API endpoint is set up.
	APIServerBackends []string `json:"apiServerBackends,omitempty"`
}

// ClusterStatus is what was last seen of a cluster's resources.
type ClusterStatus struct {
	CommonClusterStatus `json:",inline"`

	APIServerManagedLoadBalancer LoadBalancerStatus        `json:"apiServerManagedLoadBalancer,omitempty,omitzero"`
	FailureDomains               []clusterv1.FailureDomain `json:"failureDomains,omitempty"`
}

// Initialization records milestones, which are never taken back.
type Initialization struct {
	Provisioned bool `json:"provisioned,omitempty"`
}

// ResourceStatus identifies a cloud resource.
type ResourceStatus struct {
	ID   string   `json:"id,omitempty"`
	Name string   `json:"name,omitempty"`
	Tags []string `json:"tags,omitempty"`
}

// NetworkStatus is a network, and those of its subnets that the cluster uses.
type NetworkStatus struct {
	ResourceStatus `json:",inline"`

	// Subnets starts with the primary subnet.
	Subnets []SubnetStatus `json:"subnets,omitempty"`
}

// SubnetStatus is a subnet.
type SubnetStatus struct {
	ResourceStatus `json:",inline"`

	CIDR string `json:"cidr,omitempty"`
}

// RouterStatus is a router and its external addresses.
type RouterStatus struct {
	ResourceStatus `json:",inline"`

	IPs []string `json:"ips,omitempty"`
}

// LoadBalancerStatus is the API load balancer.
type LoadBalancerStatus struct {
	ResourceStatus `json:",inline"`

	IP                  string        `json:"ip,omitempty"`
	InternalIP          string        `json:"internalIP,omitempty"`
	AllowedCIDRs        []string      `json:"allowedCIDRs,omitempty"`
	LoadBalancerNetwork NetworkStatus `json:"loadBalancerNetwork,omitempty,omitzero"`
}

// BastionStatus is the bastion's server.
type BastionStatus struct {
	ID         string          `json:"id,omitempty"`
	Name       string          `json:"name,omitempty"`
	SSHKeyName string          `json:"sshKeyName,omitempty"`
	State      string          `json:"state,omitempty"`
	IP         string          `json:"ip,omitempty"`
	FloatingIP string          `json:"floatingIP,omitempty"`
	Resources  ServerResources `json:"resources,omitempty,omitzero"`
}

// GetConditions returns the conditions.
func (c *OpenStackCluster) GetConditions() []metav1.Condition { return c.Status.Conditions }

// SetConditions replaces the conditions.
func (c *OpenStackCluster) SetConditions(conditions []metav1.Condition) {
	c.Status.Conditions = conditions
}

// Provisioned reports whether the cluster can take machines.
func (c *OpenStackCluster) Provisioned() bool { return c.Status.Initialization.Provisioned }

// Endpoint returns the address of the Kubernetes API.
func (c *OpenStackCluster) Endpoint() clusterv1.APIEndpoint { return c.Spec.ControlPlaneEndpoint }

// Zones returns the failure domains in order of name.
func (c *OpenStackCluster) Zones() []clusterv1.FailureDomain { return c.Status.FailureDomains }
