package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PoolFinalizer keeps an AWSMachinePool until its scaling group and launch template are gone.
const PoolFinalizer = "awsmachinepool.infrastructure.cluster.x-k8s.io"

// AWSMachinePool is an Auto Scaling group and its launch template.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=awsmachinepools,scope=Namespaced,categories=cluster-api,shortName=awsmp
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta2"
// +kubebuilder:printcolumn:name="Ready",type="string",JSONPath=".status.ready"
// +kubebuilder:printcolumn:name="Replicas",type="integer",JSONPath=".status.replicas"
// +kubebuilder:printcolumn:name="MinSize",type="integer",JSONPath=".spec.minSize"
// +kubebuilder:printcolumn:name="MaxSize",type="integer",JSONPath=".spec.maxSize"
// +kubebuilder:printcolumn:name="Group",type="string",JSONPath=".status.scalingGroupName"
type AWSMachinePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   AWSMachinePoolSpec   `json:"spec,omitempty,omitzero"`
	Status AWSMachinePoolStatus `json:"status,omitempty,omitzero"`
}

// AWSMachinePoolSpec describes a scaling group. Its size is the MachinePool's.
type AWSMachinePoolSpec struct {
	// ProviderID is the group's ARN, and ProviderIDList holds its instances. Both are filled in.
	ProviderID     string   `json:"providerID,omitempty"`
	ProviderIDList []string `json:"providerIDList,omitempty"`

	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +required
	MinSize int32 `json:"minSize"`
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +required
	MaxSize int32 `json:"maxSize"`

	// Subnets replaces the default of the cluster's subnets in AvailabilityZones. An id may also be
	// the name of one of the cluster's subnets.
	Subnets []AWSResourceReference `json:"subnets,omitempty"`
	// AvailabilityZones defaults to the MachinePool's failure domains, and then to all of the cluster's.
	AvailabilityZones []string `json:"availabilityZones,omitempty"`
	// AvailabilityZoneSubnetType defaults to private.
	// +kubebuilder:validation:Enum=public;private;all
	AvailabilityZoneSubnetType string `json:"availabilityZoneSubnetType,omitempty"`
	// AdditionalTags are added to the cluster's, and win over them.
	AdditionalTags map[string]string `json:"additionalTags,omitempty"`

	// +required
	AWSLaunchTemplate    AWSLaunchTemplate     `json:"awsLaunchTemplate"`
	MixedInstancesPolicy *MixedInstancesPolicy `json:"mixedInstancesPolicy,omitempty"`
	Ignition             *Ignition             `json:"ignition,omitempty"`

	DefaultCoolDown       *metav1.Duration    `json:"defaultCoolDown,omitempty"`
	DefaultInstanceWarmup *metav1.Duration    `json:"defaultInstanceWarmup,omitempty"`
	CapacityRebalance     bool                `json:"capacityRebalance,omitempty"`
	RefreshPreferences    *RefreshPreferences `json:"refreshPreferences,omitempty"`
	SuspendProcesses      *SuspendProcesses   `json:"suspendProcesses,omitempty"`
	LifecycleHooks        []LifecycleHook     `json:"lifecycleHooks,omitempty"`

	// InstanceProtection keeps Auto Scaling from choosing an instance when the group shrinks. It is Bulkhead's own field.
	InstanceProtection bool `json:"instanceProtection,omitempty"`
	// TargetGroupARNs are existing target groups that get the instances. It is Bulkhead's own field.
	TargetGroupARNs []string `json:"targetGroupARNs,omitempty"`
	// LoadBalancerNames are existing classic balancers that get the instances. It is Bulkhead's own field.
	LoadBalancerNames []string `json:"loadBalancerNames,omitempty"`
	// MaxInstanceLifetime has Auto Scaling replace older instances, without a drain. It is Bulkhead's own field.
	MaxInstanceLifetime *metav1.Duration `json:"maxInstanceLifetime,omitempty"`
}

// AWSMachinePoolStatus is what exists of a pool.
type AWSMachinePoolStatus struct {
	// Ready turns true once the group exists, and stays so.
	Ready bool `json:"ready,omitempty"`
	// Replicas counts the instances that are in service or on their way there.
	Replicas int32 `json:"replicas,omitempty"`
	// DesiredCapacity is the size that the group aims for, whoever set it, without a roll's surge.
	DesiredCapacity       *int32 `json:"desiredCapacity,omitempty"`
	ScalingGroupName      string `json:"scalingGroupName,omitempty"`
	LaunchTemplateID      string `json:"launchTemplateID,omitempty"`
	LaunchTemplateVersion string `json:"launchTemplateVersion,omitempty"`
	// BootstrapDigest stands for the Kubernetes version and the bootstrap settings that new instances get.
	BootstrapDigest string         `json:"bootstrapDigest,omitempty"`
	Instances       []PoolInstance `json:"instances,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
}

// PoolInstance is one instance of a pool.
type PoolInstance struct {
	InstanceID string `json:"instanceID,omitempty"`
	ProviderID string `json:"providerID,omitempty"`
	// Outdated says that the instance was launched with other settings than the pool now has.
	Outdated bool `json:"outdated,omitempty"`
}

// GetConditions returns the pool's conditions.
func (p *AWSMachinePool) GetConditions() []metav1.Condition { return p.Status.Conditions }

// SetConditions replaces the pool's conditions.
func (p *AWSMachinePool) SetConditions(conditions []metav1.Condition) {
	p.Status.Conditions = conditions
}

// ProviderIDs lists the pool's instances.
func (p *AWSMachinePool) ProviderIDs() []string { return p.Spec.ProviderIDList }

// Capacity is the size that the pool aims for, and nil until its group exists.
func (p *AWSMachinePool) Capacity() *int32 { return p.Status.DesiredCapacity }

// BootsWith returns the digest of what new instances boot with.
func (p *AWSMachinePool) BootsWith() string { return p.Status.BootstrapDigest }

// MachineSpec returns the settings of one instance, as a machine would have them.
func (s AWSMachinePoolSpec) MachineSpec() AWSMachineSpec {
	t := s.AWSLaunchTemplate
	if mixed := s.MixedInstancesPolicy; t.InstanceType == "" && mixed != nil && len(mixed.Overrides) > 0 {
		t.InstanceType = mixed.Overrides[0].InstanceType
	}
	spec := AWSMachineSpec{
		InstanceType: t.InstanceType, AMI: t.AMI, ImageLookupFormat: t.ImageLookupFormat, ImageLookupOrg: t.ImageLookupOrg, ImageLookupBaseOS: t.ImageLookupBaseOS,
		IAMInstanceProfile: t.IAMInstanceProfile, SSHKeyName: t.SSHKeyName, AdditionalSecurityGroups: t.AdditionalSecurityGroups, AdditionalTags: s.AdditionalTags,
		PrivateDNSName: t.PrivateDNSName, RootVolume: t.RootVolume, NonRootVolumes: t.NonRootVolumes, InstanceMetadataOptions: t.InstanceMetadataOptions,
		SpotMarketOptions: t.SpotMarketOptions, MarketType: t.MarketType, PublicIP: t.PublicIP, Tenancy: t.Tenancy,
		CapacityReservationID: t.CapacityReservationID, CapacityReservationPreference: t.CapacityReservationPreference,
	}
	spec.CloudInit.InsecureSkipSecretsManager = true
	return spec
}

// AWSMachinePoolList is a list of AWSMachinePool objects.
//
// +kubebuilder:object:root=true
type AWSMachinePoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AWSMachinePool `json:"items"`
}

// AWSMachinePoolTemplate is what a ClusterClass makes AWSMachinePools from.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=awsmachinepooltemplates,scope=Namespaced,categories=cluster-api,shortName=awsmpt
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta2"
type AWSMachinePoolTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AWSMachinePoolTemplateSpec `json:"spec,omitempty"`
}

// AWSMachinePoolTemplateSpec holds the template.
type AWSMachinePoolTemplateSpec struct {
	Template AWSMachinePoolTemplateResource `json:"template"`
}

// AWSMachinePoolTemplateResource is an AWSMachinePool to be.
type AWSMachinePoolTemplateResource struct {
	ObjectMeta TemplateMeta       `json:"metadata,omitempty,omitzero"`
	Spec       AWSMachinePoolSpec `json:"spec"`
}

// AWSMachinePoolTemplateList is a list of AWSMachinePoolTemplate objects.
//
// +kubebuilder:object:root=true
type AWSMachinePoolTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AWSMachinePoolTemplate `json:"items"`
}
