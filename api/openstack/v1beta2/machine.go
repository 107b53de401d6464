package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OpenStackMachine is one server, with its ports and volumes.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackmachines,categories=cluster-api,shortName=osm
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=".metadata.labels.cluster\\.x-k8s\\.io/cluster-name"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="ProviderID",type=string,JSONPath=".spec.providerID"
// +kubebuilder:printcolumn:name="Machine",type=string,JSONPath=`.metadata.ownerReferences[?(@.kind=="Machine")].name`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type OpenStackMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   MachineSpec   `json:"spec,omitempty"`
	Status MachineStatus `json:"status,omitempty,omitzero"`
}

// OpenStackMachineList is a list of OpenStackMachines.
//
// +kubebuilder:object:root=true
type OpenStackMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []OpenStackMachine `json:"items"`
}

// CommonMachineSpec is the part of a machine's spec that is the same in every version.
type CommonMachineSpec struct {
	// ProviderID is set once the server runs.
	ProviderID string         `json:"providerID,omitempty"`
	Image      ImageReference `json:"image,omitempty,omitzero"`
	SSHKeyName string         `json:"sshKeyName,omitempty"`
	// SecurityGroups are attached besides the cluster's own, to each port that names none itself.
	SecurityGroups []Reference `json:"securityGroups,omitempty"`
	Trunk          bool        `json:"trunk,omitempty"`
	// Tags go on the server and its ports, besides the cluster's.
	Tags           []string   `json:"tags,omitempty"`
	ServerMetadata []Metadata `json:"serverMetadata,omitempty"`
	ConfigDrive    bool       `json:"configDrive,omitempty"`
	// RootVolume boots the server from a volume instead of the flavor's disk.
	RootVolume             *RootVolume     `json:"rootVolume,omitempty"`
	AdditionalBlockDevices []BlockDevice   `json:"additionalBlockDevices,omitempty"`
	ServerGroup            *NamedReference `json:"serverGroup,omitempty"`
	// IdentityRef is the cluster's unless set.
	IdentityRef                       *IdentityReference                `json:"identityRef,omitempty"`
	FloatingIPPoolRef                 *corev1.TypedLocalObjectReference `json:"floatingIPPoolRef,omitempty"`
	SchedulerHintAdditionalProperties []SchedulerHint                   `json:"schedulerHintAdditionalProperties,omitempty"`
}

// MachineSpec is what an OpenStackMachine asks for.
type MachineSpec struct {
	CommonMachineSpec `json:",inline"`

	Flavor NamedReference `json:"flavor,omitempty,omitzero"`
	// Ports is one port on the cluster's network unless set.
	Ports []Port `json:"ports,omitempty"`
}

// CommonPort is the part of Port that is the same in every version.
type CommonPort struct {
	// Network is that of the fixed IPs' subnets unless set, or else the cluster's.
	Network     *Reference `json:"network,omitempty"`
	Description string     `json:"description,omitempty"`
	// NameSuffix follows the machine's name. The default is the port's index.
	NameSuffix            string          `json:"nameSuffix,omitempty"`
	FixedIPs              []FixedIP       `json:"fixedIPs,omitempty"`
	SecurityGroups        []Reference     `json:"securityGroups,omitempty"`
	Tags                  []string        `json:"tags,omitempty"`
	Trunk                 *bool           `json:"trunk,omitempty"`
	AdminStateUp          *bool           `json:"adminStateUp,omitempty"`
	MACAddress            string          `json:"macAddress,omitempty"`
	AllowedAddressPairs   []AddressPair   `json:"allowedAddressPairs,omitempty"`
	HostID                string          `json:"hostID,omitempty"`
	VNICType              string          `json:"vnicType,omitempty"`
	Profile               BindingProfile  `json:"profile,omitempty,omitzero"`
	PropagateUplinkStatus *bool           `json:"propagateUplinkStatus,omitempty"`
	ValueSpecs            []PortAttribute `json:"valueSpecs,omitempty"`
}

// Port is one network interface.
type Port struct {
	CommonPort `json:",inline"`

	// EnablePortSecurity follows the network unless set.
	EnablePortSecurity *bool `json:"enablePortSecurity,omitempty"`
}

// FixedIP asks for an address, or for any address of a subnet.
type FixedIP struct {
	Subnet    *SubnetReference `json:"subnet,omitempty"`
	IPAddress string           `json:"ipAddress,omitempty"`
}

// AddressPair is another address or range that a port may send from.
type AddressPair struct {
	IPAddress  string `json:"ipAddress"`
	MACAddress string `json:"macAddress,omitempty"`
}

// BindingProfile holds options for hardware-backed ports.
type BindingProfile struct {
	OVSHWOffload bool `json:"ovsHWOffload,omitempty"`
	TrustedVF    bool `json:"trustedVF,omitempty"`
}

// PortAttribute is passed to Neutron as it is, for extensions.
type PortAttribute struct {
	Name  string `json:"name"`
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Metadata is one entry of a server's metadata.
type Metadata struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// VolumeOptions says where a volume is made.
type VolumeOptions struct {
	Type             string      `json:"type,omitempty"`
	AvailabilityZone *VolumeZone `json:"availabilityZone,omitempty"`
}

// VolumeZone is a named zone, or the machine's.
type VolumeZone struct {
	// +kubebuilder:validation:Enum=Name;Machine
	From string `json:"from,omitempty"`
	Name string `json:"name,omitempty"`
}

// RootVolume is a boot volume, made from the machine's image.
type RootVolume struct {
	VolumeOptions `json:",inline"`

	// +kubebuilder:validation:Minimum=1
	SizeGiB int32 `json:"sizeGiB"`
}

// BlockDevice is an extra disk.
type BlockDevice struct {
	Name string `json:"name"`
	// +kubebuilder:validation:Minimum=1
	SizeGiB int32        `json:"sizeGiB"`
	Storage BlockStorage `json:"storage"`
}

// BlockStorage says whether a disk is a Cinder volume or lies on the host.
type BlockStorage struct {
	// +kubebuilder:validation:Enum=Local;Volume
	Type   string        `json:"type"`
	Volume VolumeOptions `json:"volume,omitempty,omitzero"`
}

// SchedulerHint is one hint for Nova's scheduler.
type SchedulerHint struct {
	Name  string    `json:"name"`
	Value HintValue `json:"value"`
}

// HintValue holds the one value that its type names.
type HintValue struct {
	// +kubebuilder:validation:Enum=Bool;String;Number
	Type   string  `json:"type"`
	Bool   *bool   `json:"bool,omitempty"`
	Number *int32  `json:"number,omitempty"`
	String *string `json:"string,omitempty"`
}
