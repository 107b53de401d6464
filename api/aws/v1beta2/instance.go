package v1beta2

// AWSResourceReference picks resources by id or by filters, but not both.
type AWSResourceReference struct {
	ID string `json:"id,omitempty"`
	// Filters must all match. They see only the cluster's VPC.
	Filters []Filter `json:"filters,omitempty"`
}

// Filter is an EC2 filter. Any one of its values may match.
type Filter struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

// ImageParameterPrefix starts the name of an SSM parameter that stands in for an image's id. EC2 uses the same form.
const ImageParameterPrefix = "resolve:ssm:"

// AMIReference names an image.
type AMIReference struct {
	ID string `json:"id,omitempty"`
	// +kubebuilder:validation:Enum=AmazonLinux;AmazonLinuxGPU;AmazonLinux2023;AmazonLinux2023GPU
	EKSLookupType string `json:"eksLookupType,omitempty"`
}

// Volume is an EBS volume that is deleted with its instance.
type Volume struct {
	// DeviceName is required except on the root volume, where the image decides.
	DeviceName string `json:"deviceName,omitempty"`
	// Size is in GiB.
	// +kubebuilder:validation:Minimum=8
	Size int64  `json:"size"`
	Type string `json:"type,omitempty"`
	IOPS int64  `json:"iops,omitempty"`
	// Throughput is in MiB a second.
	Throughput int64 `json:"throughput,omitempty"`
	Encrypted  *bool `json:"encrypted,omitempty"`
	// EncryptionKey is the id or ARN of a KMS key.
	EncryptionKey string `json:"encryptionKey,omitempty"`
}

// InstanceMetadataOptions configures an instance's metadata service.
type InstanceMetadataOptions struct {
	// +kubebuilder:default=enabled
	// +kubebuilder:validation:Enum=enabled;disabled
	HTTPEndpoint string `json:"httpEndpoint,omitempty"`
	// +kubebuilder:default=disabled
	// +kubebuilder:validation:Enum=enabled;disabled
	HTTPProtocolIPv6 string `json:"httpProtocolIpv6,omitempty"`
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	HTTPPutResponseHopLimit int64 `json:"httpPutResponseHopLimit,omitempty"`
	// HTTPTokens set to "required" turns IMDSv1 off.
	// +kubebuilder:default=optional
	// +kubebuilder:validation:Enum=optional;required
	HTTPTokens string `json:"httpTokens,omitempty"`
	// +kubebuilder:default=disabled
	// +kubebuilder:validation:Enum=enabled;disabled
	InstanceMetadataTags string `json:"instanceMetadataTags,omitempty"`
}

// CPUOptions turns on features of the processor.
//
// +kubebuilder:validation:MinProperties=1
type CPUOptions struct {
	// +kubebuilder:validation:Enum=Disabled;AMDEncryptedVirtualizationNestedPaging
	ConfidentialCompute string `json:"confidentialCompute,omitempty"`
	// +kubebuilder:validation:Enum=enabled;disabled
	NestedVirtualization string `json:"nestedVirtualization,omitempty"`
}

// PrivateDNSName configures an instance's host name.
type PrivateDNSName struct {
	EnableResourceNameDNSAAAARecord *bool `json:"enableResourceNameDnsAAAARecord,omitempty"`
	EnableResourceNameDNSARecord    *bool `json:"enableResourceNameDnsARecord,omitempty"`
	// +kubebuilder:validation:Enum=ip-name;resource-name
	HostnameType string `json:"hostnameType,omitempty"`
}

// SpotMarketOptions configures a spot instance.
type SpotMarketOptions struct {
	// MaxPrice is in US dollars an hour. The default is the on-demand price.
	MaxPrice string `json:"maxPrice,omitempty"`
}

// DynamicHostAllocation asks for a dedicated host of the machine's own.
type DynamicHostAllocation struct {
	Tags map[string]string `json:"tags,omitempty"`
}

// CloudInit says how bootstrap data reaches an instance.
type CloudInit struct {
	// InsecureSkipSecretsManager puts bootstrap data in EC2 user data, where
	// every process on the instance and every reader of the account can see it.
	InsecureSkipSecretsManager bool `json:"insecureSkipSecretsManager,omitempty"`
	// SecretPrefix and SecretCount are where Cluster API's AWS provider records its secrets.
	SecretPrefix string `json:"secretPrefix,omitempty"`
	SecretCount  int32  `json:"secretCount,omitempty"`
	// +kubebuilder:validation:Enum=secrets-manager;ssm-parameter-store
	SecureSecretsBackend string `json:"secureSecretsBackend,omitempty"`
}

// Ignition configures an image that boots with Ignition instead of cloud-init.
type Ignition struct {
	// +kubebuilder:validation:Enum="2.3";"3.0";"3.1";"3.2";"3.3";"3.4"
	Version string `json:"version,omitempty"`
	// +kubebuilder:default=ClusterObjectStore
	// +kubebuilder:validation:Enum=ClusterObjectStore;UnencryptedUserData
	StorageType string         `json:"storageType,omitempty"`
	Proxy       *IgnitionProxy `json:"proxy,omitempty"`
	TLS         *IgnitionTLS   `json:"tls,omitempty"`
}

// IgnitionProxy is the proxy that Ignition fetches through.
type IgnitionProxy struct {
	HTTPProxy  string `json:"httpProxy,omitempty"`
	HTTPSProxy string `json:"httpsProxy,omitempty"`
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=2048
	NoProxy []string `json:"noProxy,omitempty"`
}

// IgnitionTLS holds further authorities that Ignition trusts.
type IgnitionTLS struct {
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=65536
	CertificateAuthorities []string `json:"certificateAuthorities,omitempty"`
}
