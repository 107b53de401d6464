package v1beta2

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// ClusterFinalizer keeps an AWSCluster until its cloud resources are gone.
const ClusterFinalizer = "awscluster.infrastructure.cluster.x-k8s.io"

// AWSCluster is the network, security groups, load balancer and bastion of one cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=awsclusters,scope=Namespaced,categories=cluster-api,shortName=awsc
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta2"
// +kubebuilder:printcolumn:name="Cluster",type="string",JSONPath=".metadata.labels.cluster\\.x-k8s\\.io/cluster-name"
// +kubebuilder:printcolumn:name="Ready",type="string",JSONPath=".status.ready"
// +kubebuilder:printcolumn:name="VPC",type="string",JSONPath=".status.networkStatus.vpcId"
// +kubebuilder:printcolumn:name="Endpoint",type="string",JSONPath=".spec.controlPlaneEndpoint.host",priority=1
// +kubebuilder:printcolumn:name="Bastion IP",type="string",JSONPath=".status.bastion.publicIp"
type AWSCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   AWSClusterSpec   `json:"spec,omitempty,omitzero"`
	Status AWSClusterStatus `json:"status,omitempty,omitzero"`
}

// AWSClusterSpec is what a cluster asks of AWS.
type AWSClusterSpec struct {
	Region    string `json:"region,omitempty"`
	Partition string `json:"partition,omitempty"`
	// IdentityRef names the credentials to use. The default is the controller identity "default".
	IdentityRef *AWSIdentityReference `json:"identityRef,omitempty"`
	Network     NetworkSpec           `json:"network,omitempty,omitzero"`
	// SSHKeyName is the key pair of the bastion, and of machines that name none.
	// Unset means the pair called "default", and the empty string means no pair.
	SSHKeyName *string `json:"sshKeyName,omitempty"`
	// ControlPlaneEndpoint is filled in from the load balancer, unless that is disabled.
	ControlPlaneEndpoint APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`
	// AdditionalTags go on every resource of the cluster, machines included.
	AdditionalTags                    map[string]string    `json:"additionalTags,omitempty"`
	ControlPlaneLoadBalancer          *AWSLoadBalancerSpec `json:"controlPlaneLoadBalancer,omitempty"`
	SecondaryControlPlaneLoadBalancer *AWSLoadBalancerSpec `json:"secondaryControlPlaneLoadBalancer,omitempty"`
	// ImageLookupFormat, ImageLookupOrg and ImageLookupBaseOS apply to machines that do not set their own.
	ImageLookupFormat string    `json:"imageLookupFormat,omitempty"`
	ImageLookupOrg    string    `json:"imageLookupOrg,omitempty"`
	ImageLookupBaseOS string    `json:"imageLookupBaseOS,omitempty"`
	Bastion           Bastion   `json:"bastion,omitempty,omitzero"`
	S3Bucket          *S3Bucket `json:"s3Bucket,omitempty"`

	// InstanceProfiles is Bulkhead's own field.
	// +listType=map
	// +listMapKey=name
	InstanceProfiles []InstanceProfile `json:"instanceProfiles,omitempty"`
	// APIRecord is Bulkhead's own field.
	APIRecord *APIRecord `json:"apiRecord,omitempty"`
}

// APIEndpoint is where a cluster's API server is reached. It converts to Cluster API's type of the same name.
type APIEndpoint struct {
	// +kubebuilder:validation:MaxLength=512
	Host string `json:"host,omitempty"`
	Port int32  `json:"port,omitempty"`
}

// Bastion is an SSH host in a public subnet.
type Bastion struct {
	Enabled *bool `json:"enabled,omitempty"`
	// DisableIngressRules leaves the bastion's security group without rules.
	DisableIngressRules bool `json:"disableIngressRules,omitempty"`
	// AllowedCIDRBlocks may reach the SSH port. The default is everywhere.
	AllowedCIDRBlocks []string `json:"allowedCIDRBlocks,omitempty"`
	InstanceType      string   `json:"instanceType,omitempty"`
	// AMI is an id, OWNER/NAME, or ImageParameterPrefix and the name of a parameter.
	AMI string `json:"ami,omitempty"`
}

// IsEnabled reports whether the cluster asks for a bastion.
func (b Bastion) IsEnabled() bool { return b.Enabled != nil && *b.Enabled }

// S3Bucket is a bucket for Ignition user data.
type S3Bucket struct {
	// +kubebuilder:validation:MinLength=3
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`
	Name                           string           `json:"name"`
	ControlPlaneIAMInstanceProfile string           `json:"controlPlaneIAMInstanceProfile,omitempty"`
	NodesIAMInstanceProfiles       []string         `json:"nodesIAMInstanceProfiles,omitempty"`
	PresignedURLDuration           *metav1.Duration `json:"presignedURLDuration,omitempty"`
	BestEffortDeleteObjects        *bool            `json:"bestEffortDeleteObjects,omitempty"`
}

// AWSClusterStatus is what exists of a cluster.
type AWSClusterStatus struct {
	// Ready turns true once the cluster can take machines, and stays so.
	Ready   bool          `json:"ready,omitempty"`
	Network NetworkStatus `json:"networkStatus,omitempty,omitzero"`
	// FailureDomains holds the zones that have a subnet for machines, by name.
	FailureDomains map[string]FailureDomain `json:"failureDomains,omitempty"`
	Bastion        *Instance                `json:"bastion,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
}

// FailureDomain describes one zone.
type FailureDomain struct {
	// ControlPlane says that the load balancer reaches the zone.
	ControlPlane bool              `json:"controlPlane,omitempty"`
	Attributes   map[string]string `json:"attributes,omitempty"`
}

// Instance describes a cluster's bastion.
type Instance struct {
	ID               string `json:"id"`
	State            string `json:"instanceState,omitempty"`
	Type             string `json:"type,omitempty"`
	ImageID          string `json:"imageId,omitempty"`
	SubnetID         string `json:"subnetId,omitempty"`
	AvailabilityZone string `json:"availabilityZone,omitempty"`
	PrivateIP        string `json:"privateIp,omitempty"`
	PublicIP         string `json:"publicIp,omitempty"`
}

// GetConditions returns the cluster's conditions.
func (c *AWSCluster) GetConditions() []metav1.Condition { return c.Status.Conditions }

// SetConditions replaces the cluster's conditions.
func (c *AWSCluster) SetConditions(conditions []metav1.Condition) { c.Status.Conditions = conditions }

// Provisioned reports whether the cluster has become able to take machines.
func (c *AWSCluster) Provisioned() bool { return c.Status.Ready }

// Endpoint returns where the API server is reached.
func (c *AWSCluster) Endpoint() clusterv1.APIEndpoint {
	return clusterv1.APIEndpoint(c.Spec.ControlPlaneEndpoint)
}

// Zones returns the failure domains in order of name.
func (c *AWSCluster) Zones() []clusterv1.FailureDomain {
	var zones []clusterv1.FailureDomain
	for _, name := range slices.Sorted(maps.Keys(c.Status.FailureDomains)) {
		domain := c.Status.FailureDomains[name]
		zones = append(zones, clusterv1.FailureDomain{
			Name: name, ControlPlane: new(domain.ControlPlane), Attributes: maps.Clone(domain.Attributes),
		})
	}
	return zones
}

// AWSClusterList is a list of AWSCluster objects.
//
// +kubebuilder:object:root=true
type AWSClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AWSCluster `json:"items"`
}
