package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// MachineFinalizer keeps an AWSMachine until its instance and secrets are gone.
const MachineFinalizer = "awsmachine.infrastructure.cluster.x-k8s.io"

// AWSMachine is one EC2 instance.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=awsmachines,scope=Namespaced,categories=cluster-api,shortName=awsm
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta2"
// +kubebuilder:printcolumn:name="Cluster",type="string",JSONPath=".metadata.labels.cluster\\.x-k8s\\.io/cluster-name"
// +kubebuilder:printcolumn:name="State",type="string",JSONPath=".status.instanceState"
// +kubebuilder:printcolumn:name="Ready",type="string",JSONPath=".status.ready"
// +kubebuilder:printcolumn:name="InstanceID",type="string",JSONPath=".spec.providerID"
// +kubebuilder:printcolumn:name="Machine",type="string",JSONPath=".metadata.ownerReferences[?(@.kind==\"Machine\")].name"
type AWSMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   AWSMachineSpec   `json:"spec,omitempty,omitzero"`
	Status AWSMachineStatus `json:"status,omitempty,omitzero"`
}

// AWSMachineSpec describes an instance. Only its additional tags and security groups can change after launch.
type AWSMachineSpec struct {
	// ProviderID and InstanceID are filled in at launch.
	ProviderID string `json:"providerID,omitempty"`
	InstanceID string `json:"instanceID,omitempty"`

	// +required
	// +kubebuilder:validation:MinLength=2
	InstanceType string `json:"instanceType,omitempty"`
	// AMI names the image. Without an id, the newest image that matches the look-up fields is used.
	AMI AMIReference `json:"ami,omitempty,omitzero"`
	// ImageLookupFormat is a pattern for the image's name, which may hold {{.BaseOS}} and {{.K8sVersion}}.
	ImageLookupFormat string `json:"imageLookupFormat,omitempty"`
	// ImageLookupOrg is the account that owns the image.
	ImageLookupOrg     string `json:"imageLookupOrg,omitempty"`
	ImageLookupBaseOS  string `json:"imageLookupBaseOS,omitempty"`
	IAMInstanceProfile string `json:"iamInstanceProfile,omitempty"`
	// SSHKeyName is the key pair. Unset means the cluster's, and the empty string means none.
	SSHKeyName *string `json:"sshKeyName,omitempty"`
	// AdditionalTags are added to the cluster's, and win over them.
	AdditionalTags map[string]string `json:"additionalTags,omitempty"`

	// AdditionalSecurityGroups are attached beside the cluster's own groups.
	AdditionalSecurityGroups []AWSResourceReference `json:"additionalSecurityGroups,omitempty"`
	// SecurityGroupOverrides replaces some of the cluster's own groups for this machine.
	SecurityGroupOverrides map[SecurityGroupRole]string `json:"securityGroupOverrides,omitempty"`
	// Subnet replaces the default of the cluster's first subnet in the Machine's failure domain.
	Subnet *AWSResourceReference `json:"subnet,omitempty"`
	// PublicIP asks for a public address, and so for a public subnet.
	PublicIP      *bool          `json:"publicIP,omitempty"`
	ElasticIPPool *ElasticIPPool `json:"elasticIpPool,omitempty"`
	// +kubebuilder:validation:MaxItems=2
	NetworkInterfaces []string `json:"networkInterfaces,omitempty"`
	// +kubebuilder:validation:Enum=interface;efa
	NetworkInterfaceType string `json:"networkInterfaceType,omitempty"`
	// +kubebuilder:validation:Enum=enabled;disabled
	AssignPrimaryIPv6 string          `json:"assignPrimaryIPv6,omitempty"`
	PrivateDNSName    *PrivateDNSName `json:"privateDnsName,omitempty"`

	RootVolume              *Volume                  `json:"rootVolume,omitempty"`
	NonRootVolumes          []Volume                 `json:"nonRootVolumes,omitempty"`
	InstanceMetadataOptions *InstanceMetadataOptions `json:"instanceMetadataOptions,omitempty"`
	CPUOptions              CPUOptions               `json:"cpuOptions,omitempty,omitzero"`

	// UncompressedUserData set to false gzips user data that does not go through Secrets Manager.
	UncompressedUserData *bool     `json:"uncompressedUserData,omitempty"`
	CloudInit            CloudInit `json:"cloudInit,omitempty,omitzero"`
	Ignition             *Ignition `json:"ignition,omitempty"`

	// SpotMarketOptions, even when empty, asks for a spot instance.
	SpotMarketOptions *SpotMarketOptions `json:"spotMarketOptions,omitempty"`
	// +kubebuilder:validation:Enum=OnDemand;Spot;CapacityBlock
	MarketType            string `json:"marketType,omitempty"`
	CapacityReservationID string `json:"capacityReservationId,omitempty"`
	// +kubebuilder:validation:Enum="";None;CapacityReservationsOnly;Open
	CapacityReservationPreference string `json:"capacityReservationPreference,omitempty"`
	PlacementGroupName            string `json:"placementGroupName,omitempty"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=7
	PlacementGroupPartition int64 `json:"placementGroupPartition,omitempty"`
	// +kubebuilder:validation:Enum=default;dedicated;host
	Tenancy string `json:"tenancy,omitempty"`
	// +kubebuilder:validation:MaxLength=19
	// +kubebuilder:validation:Pattern=`^h-[0-9a-f]{17}$`
	HostID string `json:"hostID,omitempty"`
	// +kubebuilder:default=default
	// +kubebuilder:validation:Enum=default;host
	HostAffinity          string                 `json:"hostAffinity,omitempty"`
	DynamicHostAllocation *DynamicHostAllocation `json:"dynamicHostAllocation,omitempty"`
}

// AWSMachineStatus is what exists of a machine.
type AWSMachineStatus struct {
	// Ready turns true once the instance has run, and stays so.
	Ready         bool   `json:"ready,omitempty"`
	InstanceState string `json:"instanceState,omitempty"`
	// Interruptible says that this is a spot instance.
	Interruptible bool                       `json:"interruptible,omitempty"`
	Addresses     []clusterv1.MachineAddress `json:"addresses,omitempty"`
	// FailureDomain is the zone that the instance is in.
	FailureDomain string `json:"failureDomain,omitempty"`
	// FailureReason and FailureMessage are set once the instance is gone for good.
	FailureReason  string `json:"failureReason,omitempty"`
	FailureMessage string `json:"failureMessage,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
}

// GetConditions returns the machine's conditions.
func (m *AWSMachine) GetConditions() []metav1.Condition { return m.Status.Conditions }

// SetConditions replaces the machine's conditions.
func (m *AWSMachine) SetConditions(conditions []metav1.Condition) { m.Status.Conditions = conditions }

// Provisioned reports whether the instance has run.
func (m *AWSMachine) Provisioned() bool { return m.Status.Ready }

// InstanceProviderID returns the id that the instance's Node will have, or the empty string.
func (m *AWSMachine) InstanceProviderID() string { return m.Spec.ProviderID }

// MachineAddresses returns the instance's addresses and names.
func (m *AWSMachine) MachineAddresses() clusterv1.MachineAddresses { return m.Status.Addresses }

// Zone returns the zone that the instance is in, or the empty string.
func (m *AWSMachine) Zone() string { return m.Status.FailureDomain }

// Lost says why the instance is gone for good, or returns the empty string.
func (m *AWSMachine) Lost() string { return m.Status.FailureMessage }

// AWSMachineList is a list of AWSMachine objects.
//
// +kubebuilder:object:root=true
type AWSMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AWSMachine `json:"items"`
}
