package v1alpha2

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Role is the job of a group's machines.
//
// +kubebuilder:validation:Enum=Master;ControlPlane;Node;Bastion;APIServer
type Role string

// The roles. Master is the older name of ControlPlane.
const (
	RoleMaster       Role = "Master"
	RoleControlPlane Role = "ControlPlane"
	RoleNode         Role = "Node"
	RoleBastion      Role = "Bastion"
)

// Current returns the role under its present name.
func (r Role) Current() Role {
	if r == RoleMaster {
		return RoleControlPlane
	}
	return r
}

// InstanceGroup is a set of like machines. It is stored as NAME.CLUSTER, since clusters use the same names for theirs.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations="api-approved.kubernetes.io=unapproved: this group is named by the manifests of kops"
// +kubebuilder:resource:shortName=ig
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=".metadata.labels.kops\\.k8s\\.io/cluster"
// +kubebuilder:printcolumn:name="Role",type=string,JSONPath=".spec.role"
// +kubebuilder:printcolumn:name="MachineType",type=string,JSONPath=".spec.machineType"
// +kubebuilder:printcolumn:name="Min",type=integer,JSONPath=".spec.minSize"
// +kubebuilder:printcolumn:name="Max",type=integer,JSONPath=".spec.maxSize"
// +kubebuilder:printcolumn:name="Subnets",type=string,JSONPath=".spec.subnets",priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type InstanceGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   InstanceGroupSpec `json:"spec,omitempty,omitzero"`
	Status Status            `json:"status,omitempty,omitzero"`
}

// GetConditions returns the conditions.
func (g *InstanceGroup) GetConditions() []metav1.Condition { return g.Status.Conditions }

// SetConditions replaces the conditions.
func (g *InstanceGroup) SetConditions(conditions []metav1.Condition) {
	g.Status.Conditions = conditions
}

// InstanceGroupList is a list of InstanceGroup objects.
//
// +kubebuilder:object:root=true
type InstanceGroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []InstanceGroup `json:"items"`
}

// ClusterName returns the name of the group's Cluster.
func (g *InstanceGroup) ClusterName() string { return g.Labels[ClusterLabel] }

// ShortName returns the name that the group has within its cluster.
func (g *InstanceGroup) ShortName() string { return strings.TrimSuffix(g.Name, "."+g.ClusterName()) }

// StoredName returns the name that a cluster's group is stored under. name may be that already.
func StoredName(cluster, name string) string {
	if cluster == "" || name == "" {
		return name
	}
	return strings.TrimSuffix(name, "."+cluster) + "." + cluster
}

// InstanceGroupSpec is what a group asks for.
type InstanceGroupSpec struct {
	Role Role `json:"role"`
	// Image is an id, OWNER/NAME, or ssm:PARAMETER.
	Image string `json:"image,omitempty"`
	// MachineType may list several types, with commas between.
	MachineType string `json:"machineType,omitempty"`
	// +kubebuilder:validation:Minimum=0
	MinSize *int32 `json:"minSize,omitempty"`
	// +kubebuilder:validation:Minimum=0
	MaxSize                    *int32                 `json:"maxSize,omitempty"`
	Subnets                    []string               `json:"subnets,omitempty"`
	Zones                      []string               `json:"zones,omitempty"`
	AssociatePublicIP          *bool                  `json:"associatePublicIp,omitempty"`
	AdditionalSecurityGroups   []string               `json:"additionalSecurityGroups,omitempty"`
	ExternalLoadBalancers      []ExternalLoadBalancer `json:"externalLoadBalancers,omitempty"`
	CloudLabels                map[string]string      `json:"cloudLabels,omitempty"`
	IAM                        GroupIAM               `json:"iam,omitempty,omitzero"`
	InstanceMetadata           InstanceMetadata       `json:"instanceMetadata,omitempty,omitzero"`
	Tenancy                    string                 `json:"tenancy,omitempty"`
	DetailedInstanceMonitoring bool                   `json:"detailedInstanceMonitoring,omitempty"`

	RootVolumeSize          int64         `json:"rootVolumeSize,omitempty"`
	RootVolumeType          string        `json:"rootVolumeType,omitempty"`
	RootVolumeIOPS          int64         `json:"rootVolumeIops,omitempty"`
	RootVolumeThroughput    int64         `json:"rootVolumeThroughput,omitempty"`
	RootVolumeEncryption    *bool         `json:"rootVolumeEncryption,omitempty"`
	RootVolumeEncryptionKey string        `json:"rootVolumeEncryptionKey,omitempty"`
	Volumes                 []Volume      `json:"volumes,omitempty"`
	VolumeMounts            []VolumeMount `json:"volumeMounts,omitempty"`

	// MaxPrice, even when empty, asks for spot instances.
	MaxPrice             *string               `json:"maxPrice,omitempty"`
	MixedInstancesPolicy *MixedInstancesPolicy `json:"mixedInstancesPolicy,omitempty"`
	CapacityRebalance    bool                  `json:"capacityRebalance,omitempty"`
	InstanceProtection   bool                  `json:"instanceProtection,omitempty"`
	MaxInstanceLifetime  string                `json:"maxInstanceLifetime,omitempty"`
	SuspendProcesses     []string              `json:"suspendProcesses,omitempty"`
	RollingUpdate        RollingUpdate         `json:"rollingUpdate,omitempty,omitzero"`

	NodeLabels map[string]string `json:"nodeLabels,omitempty"`
	// Taints are written as key=value:Effect.
	Taints             []string              `json:"taints,omitempty"`
	Kubelet            *runtime.RawExtension `json:"kubelet,omitempty"`
	AdditionalUserData []UserData            `json:"additionalUserData,omitempty"`
	FileAssets         []FileAsset           `json:"fileAssets,omitempty"`
	Packages           []string              `json:"packages,omitempty"`
	SysctlParameters   []string              `json:"sysctlParameters,omitempty"`

	Autoscale                     *bool                  `json:"autoscale,omitempty"`
	RootVolumeDeleteOnTermination *bool                  `json:"rootVolumeDeleteOnTermination,omitempty"`
	CompressUserData              bool                   `json:"compressUserData,omitempty"`
	RootVolumeOptimization        bool                   `json:"rootVolumeOptimization,omitempty"`
	AutoscalePriority             int64                  `json:"autoscalePriority,omitempty"`
	SpotDurationInMinutes         int64                  `json:"spotDurationInMinutes,omitempty"`
	CPUCredits                    string                 `json:"cpuCredits,omitempty"`
	GCPProvisioningModel          string                 `json:"gcpProvisioningModel,omitempty"`
	InstanceInterruptionBehavior  string                 `json:"instanceInterruptionBehavior,omitempty"`
	Manager                       string                 `json:"manager,omitempty"`
	SecurityGroupOverride         string                 `json:"securityGroupOverride,omitempty"`
	UpdatePolicy                  string                 `json:"updatePolicy,omitempty"`
	GuestAccelerators             []runtime.RawExtension `json:"guestAccelerators,omitempty"`
	Hooks                         []runtime.RawExtension `json:"hooks,omitempty"`
	Containerd                    *runtime.RawExtension  `json:"containerd,omitempty"`
	WarmPool                      *runtime.RawExtension  `json:"warmPool,omitempty"`
}

// GroupIAM names an existing instance profile.
type GroupIAM struct {
	// Profile is an ARN.
	Profile string `json:"profile,omitempty"`
}

// InstanceMetadata configures the instances' metadata service.
type InstanceMetadata struct {
	HTTPPutResponseHopLimit int64  `json:"httpPutResponseHopLimit,omitempty"`
	HTTPTokens              string `json:"httpTokens,omitempty"`
}

// ExternalLoadBalancer is an existing classic balancer or target group that gets the instances.
type ExternalLoadBalancer struct {
	LoadBalancerName string `json:"loadBalancerName,omitempty"`
	TargetGroupARN   string `json:"targetGroupArn,omitempty"`
}

// Volume is an EBS volume beside the root volume.
type Volume struct {
	Device              string `json:"device"`
	Size                int64  `json:"size"`
	Type                string `json:"type,omitempty"`
	IOPS                int64  `json:"iops,omitempty"`
	Throughput          int64  `json:"throughput,omitempty"`
	Encrypted           *bool  `json:"encrypted,omitempty"`
	Key                 string `json:"key,omitempty"`
	DeleteOnTermination *bool  `json:"deleteOnTermination,omitempty"`
}

// VolumeMount formats a device, unless it has a file system, and mounts it.
type VolumeMount struct {
	Device        string   `json:"device"`
	Filesystem    string   `json:"filesystem"`
	Path          string   `json:"path"`
	FormatOptions []string `json:"formatOptions,omitempty"`
	MountOptions  []string `json:"mountOptions,omitempty"`
}

// MixedInstancesPolicy spreads a group over instance types, and over spot and on-demand capacity.
type MixedInstancesPolicy struct {
	Instances                  []string              `json:"instances,omitempty"`
	OnDemandBase               *int64                `json:"onDemandBase,omitempty"`
	OnDemandAboveBase          *int64                `json:"onDemandAboveBase,omitempty"`
	OnDemandAllocationStrategy string                `json:"onDemandAllocationStrategy,omitempty"`
	SpotAllocationStrategy     string                `json:"spotAllocationStrategy,omitempty"`
	SpotInstancePools          int32                 `json:"spotInstancePools,omitempty"`
	InstanceRequirements       *runtime.RawExtension `json:"instanceRequirements,omitempty"`
}

// UserData is a further part of user data.
type UserData struct {
	Name string `json:"name,omitempty"`
	// Type is a MIME type that cloud-init knows.
	Type    string `json:"type"`
	Content string `json:"content,omitempty"`
}
