package v1alpha1

// NodeGroup is a managed node group.
type NodeGroup struct {
	Name              string `json:"name,omitempty"`
	NodeGroupARN      string `json:"nodeGroupArn,omitempty"`
	Status            string `json:"status,omitempty"`
	CreatedAt         string `json:"createdAt,omitempty"`
	AMIType           string `json:"amiType,omitempty"`
	AMIReleaseVersion string `json:"amiReleaseVersion,omitempty"`
	// AmazonMachineImage is the oldest image that its instances run, or without any, the one that it would launch.
	AmazonMachineImage *MachineImage     `json:"amazonMachineImage,omitempty"`
	CapacityType       string            `json:"capacityType,omitempty"`
	DiskSize           *int32            `json:"diskSize,omitempty"`
	NodeRole           string            `json:"nodeRole,omitempty"`
	Subnets            []string          `json:"subnets,omitempty"`
	Labels             map[string]string `json:"labels,omitempty"`
	Tags               map[string]string `json:"tags,omitempty"`
	Taints             []Taint           `json:"taints,omitempty"`
	HealthIssues       []HealthIssue     `json:"healthIssues,omitempty"`
	LaunchTemplate     *LaunchTemplate   `json:"launchTemplate,omitempty"`
	RemoteAccessConfig *RemoteAccess     `json:"remoteAccessConfig,omitempty"`
	// Resources is absent while the group is being created.
	Resources     *NodeGroupResources `json:"resources,omitempty"`
	ScalingConfig *Scaling            `json:"scalingConfig,omitempty"`
	UpdateConfig  *UpdateLimits       `json:"updateConfig,omitempty"`
}

// MachineImage is a node group's image, and the instance type that runs it.
type MachineImage struct {
	ID              string `json:"id,omitempty"`
	Name            string `json:"name,omitempty"`
	Location        string `json:"location,omitempty"`
	Type            string `json:"type,omitempty"`
	Architecture    string `json:"architecture,omitempty"`
	InstanceType    string `json:"instanceType,omitempty"`
	Public          *bool  `json:"public,omitempty"`
	PlatformDetails string `json:"platformDetails,omitempty"`
	OwnerID         string `json:"ownerId,omitempty"`
	State           string `json:"state,omitempty"`
	CreationTime    string `json:"creationTime,omitempty"`
	DeprecationTime string `json:"deprecationTime,omitempty"`
}

// Taint is a taint on a group's nodes.
type Taint struct {
	Key    string `json:"key,omitempty"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect,omitempty"`
}

// HealthIssue is a problem that EKS reports for a group.
type HealthIssue struct {
	Code        string   `json:"code,omitempty"`
	Message     string   `json:"message,omitempty"`
	ResourceIDs []string `json:"resourceIDs,omitempty"`
}

// LaunchTemplate is the launch template that a group was given.
type LaunchTemplate struct {
	ID      string `json:"id,omitempty"`
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
}

// RemoteAccess is SSH access to a group's nodes.
type RemoteAccess struct {
	EC2SSHKey            string   `json:"ec2SSHKey,omitempty"`
	SourceSecurityGroups []string `json:"sourceSecurityGroups,omitempty"`
}

// NodeGroupResources is what EKS made for a group.
type NodeGroupResources struct {
	AutoScalingGroups         []string `json:"autoScalingGroups,omitempty"`
	RemoteAccessSecurityGroup string   `json:"remoteAccessSecurityGroup,omitempty"`
}

// Scaling is a group's size.
type Scaling struct {
	MinSize     *int32 `json:"minSize,omitempty"`
	MaxSize     *int32 `json:"maxSize,omitempty"`
	DesiredSize *int32 `json:"desiredSize,omitempty"`
}

// UpdateLimits is how many nodes an update may take away at once.
type UpdateLimits struct {
	MaxUnavailable           *int32 `json:"maxUnavailable,omitempty"`
	MaxUnavailablePercentage *int32 `json:"maxUnavailablePercentage,omitempty"`
}
