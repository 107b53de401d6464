package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// AWSLaunchTemplate describes a pool's instances. Its fields mean what an AWSMachine's do.
type AWSLaunchTemplate struct {
	Name          string `json:"name,omitempty"`
	VersionNumber *int64 `json:"versionNumber,omitempty"`

	// InstanceType may be left out when a mixed instances policy lists the types.
	InstanceType       string       `json:"instanceType,omitempty"`
	AMI                AMIReference `json:"ami,omitempty,omitzero"`
	ImageLookupFormat  string       `json:"imageLookupFormat,omitempty"`
	ImageLookupOrg     string       `json:"imageLookupOrg,omitempty"`
	ImageLookupBaseOS  string       `json:"imageLookupBaseOS,omitempty"`
	IAMInstanceProfile string       `json:"iamInstanceProfile,omitempty"`
	// SSHKeyName is the key pair. Unset means the cluster's, and the empty string means none.
	SSHKeyName               *string                `json:"sshKeyName,omitempty"`
	AdditionalSecurityGroups []AWSResourceReference `json:"additionalSecurityGroups,omitempty"`
	PrivateDNSName           *PrivateDNSName        `json:"privateDnsName,omitempty"`

	RootVolume              *Volume                  `json:"rootVolume,omitempty"`
	NonRootVolumes          []Volume                 `json:"nonRootVolumes,omitempty"`
	InstanceMetadataOptions *InstanceMetadataOptions `json:"instanceMetadataOptions,omitempty"`
	EnclaveOptions          *EnclaveOptions          `json:"enclaveOptions,omitempty"`

	// SpotMarketOptions, even when empty, asks for spot instances. A mixed instances policy has its own settings.
	SpotMarketOptions *SpotMarketOptions `json:"spotMarketOptions,omitempty"`
	// +kubebuilder:validation:Enum=OnDemand;Spot;CapacityBlock
	MarketType            string `json:"marketType,omitempty"`
	CapacityReservationID string `json:"capacityReservationId,omitempty"`
	// +kubebuilder:validation:Enum="";None;CapacityReservationsOnly;Open
	CapacityReservationPreference string `json:"capacityReservationPreference,omitempty"`

	// PublicIP overrides the subnets' setting. It is Bulkhead's own field.
	PublicIP *bool `json:"publicIP,omitempty"`
	// Tenancy is Bulkhead's own field.
	// +kubebuilder:validation:Enum=default;dedicated
	Tenancy string `json:"tenancy,omitempty"`
	// DetailedMonitoring sends metrics to CloudWatch every minute. It is Bulkhead's own field.
	DetailedMonitoring bool `json:"detailedMonitoring,omitempty"`
}

// EnclaveOptions turns on Nitro Enclaves.
type EnclaveOptions struct {
	Enabled *bool `json:"enabled,omitempty"`
}

// MixedInstancesPolicy spreads a pool over instance types, and over spot and on-demand capacity.
type MixedInstancesPolicy struct {
	InstancesDistribution *InstancesDistribution `json:"instancesDistribution,omitempty"`
	// Overrides are in order of priority.
	Overrides []Override `json:"overrides,omitempty"`
}

// Override is one instance type that a pool may use.
type Override struct {
	InstanceType string `json:"instanceType"`
}

// InstancesDistribution divides a pool between on-demand and spot instances.
type InstancesDistribution struct {
	// +kubebuilder:default=prioritized
	// +kubebuilder:validation:Enum=prioritized;lowest-price
	OnDemandAllocationStrategy string `json:"onDemandAllocationStrategy,omitempty"`
	// +kubebuilder:default=lowest-price
	// +kubebuilder:validation:Enum=lowest-price;capacity-optimized;capacity-optimized-prioritized;price-capacity-optimized
	SpotAllocationStrategy string `json:"spotAllocationStrategy,omitempty"`
	// +kubebuilder:default=0
	OnDemandBaseCapacity *int64 `json:"onDemandBaseCapacity,omitempty"`
	// +kubebuilder:default=100
	OnDemandPercentageAboveBaseCapacity *int64 `json:"onDemandPercentageAboveBaseCapacity,omitempty"`
	// SpotMaxPrice is in US dollars an hour. It is Bulkhead's own field.
	SpotMaxPrice string `json:"spotMaxPrice,omitempty"`
	// SpotInstancePools is how many of the cheapest pools lowest-price draws on. It is Bulkhead's own field.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=20
	SpotInstancePools int32 `json:"spotInstancePools,omitempty"`
}

// RefreshPreferences sets the pace at which outdated instances are replaced.
type RefreshPreferences struct {
	// Disable leaves outdated instances running.
	Disable  bool   `json:"disable,omitempty"`
	Strategy string `json:"strategy,omitempty"`
	// InstanceWarmup is how many seconds a Node must have been ready before it counts.
	InstanceWarmup *int64 `json:"instanceWarmup,omitempty"`
	// MinHealthyPercentage is the share of the pool's size that keeps serving.
	MinHealthyPercentage *int64 `json:"minHealthyPercentage,omitempty"`
	// MaxHealthyPercentage is the share of the pool's size that may run at once.
	// +kubebuilder:validation:Minimum=100
	// +kubebuilder:validation:Maximum=200
	MaxHealthyPercentage *int64 `json:"maxHealthyPercentage,omitempty"`
	// MaxSurge and MaxUnavailable say the same as counts or percentages. They are Bulkhead's own fields.
	MaxSurge       *intstr.IntOrString `json:"maxSurge,omitempty"`
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}

// SuspendProcesses stops some of Auto Scaling's own work on the group.
type SuspendProcesses struct {
	// All suspends every process but those that Processes sets to false.
	All       bool       `json:"all,omitempty"`
	Processes *Processes `json:"processes,omitempty"`
}

// Processes says of each Auto Scaling process whether it is suspended.
type Processes struct {
	Launch            *bool `json:"launch,omitempty"`
	Terminate         *bool `json:"terminate,omitempty"`
	AddToLoadBalancer *bool `json:"addToLoadBalancer,omitempty"`
	AlarmNotification *bool `json:"alarmNotification,omitempty"`
	AZRebalance       *bool `json:"azRebalance,omitempty"`
	HealthCheck       *bool `json:"healthCheck,omitempty"`
	InstanceRefresh   *bool `json:"instanceRefresh,omitempty"`
	ReplaceUnhealthy  *bool `json:"replaceUnhealthy,omitempty"`
	ScheduledActions  *bool `json:"scheduledActions,omitempty"`
}

// LifecycleHook holds an instance at launch or termination until something else lets it go on.
type LifecycleHook struct {
	Name string `json:"name"`
	// +kubebuilder:validation:Enum="autoscaling:EC2_INSTANCE_LAUNCHING";"autoscaling:EC2_INSTANCE_TERMINATING"
	LifecycleTransition string `json:"lifecycleTransition"`
	// +kubebuilder:validation:Enum=CONTINUE;ABANDON
	DefaultResult         string           `json:"defaultResult,omitempty"`
	HeartbeatTimeout      *metav1.Duration `json:"heartbeatTimeout,omitempty"`
	NotificationMetadata  string           `json:"notificationMetadata,omitempty"`
	NotificationTargetARN string           `json:"notificationTargetARN,omitempty"`
	RoleARN               string           `json:"roleARN,omitempty"`
}
