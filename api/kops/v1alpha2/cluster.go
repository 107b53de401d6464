package v1alpha2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Cluster describes a cluster, apart from its machines.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations="api-approved.kubernetes.io=unapproved: this group is named by the manifests of kops"
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=".spec.kubernetesVersion"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ClusterSpec `json:"spec,omitempty,omitzero"`
	Status Status      `json:"status,omitempty,omitzero"`
}

// GetConditions returns the conditions.
func (c *Cluster) GetConditions() []metav1.Condition { return c.Status.Conditions }

// SetConditions replaces the conditions.
func (c *Cluster) SetConditions(conditions []metav1.Condition) { c.Status.Conditions = conditions }

// ClusterList is a list of Cluster objects.
//
// +kubebuilder:object:root=true
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Cluster `json:"items"`
}

// Status says whether the object could be translated.
type Status struct {
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ClusterSpec is what a kops cluster asks for. A free-form field holds settings that are checked
// by name when it is translated, or else a feature that is refused or ignored as a whole.
type ClusterSpec struct {
	CloudProvider     string            `json:"cloudProvider,omitempty"`
	KubernetesVersion string            `json:"kubernetesVersion,omitempty"`
	CloudLabels       map[string]string `json:"cloudLabels,omitempty"`

	NetworkID             string     `json:"networkID,omitempty"`
	NetworkCIDR           string     `json:"networkCIDR,omitempty"`
	NonMasqueradeCIDR     string     `json:"nonMasqueradeCIDR,omitempty"`
	PodCIDR               string     `json:"podCIDR,omitempty"`
	ServiceClusterIPRange string     `json:"serviceClusterIPRange,omitempty"`
	ClusterDNSDomain      string     `json:"clusterDNSDomain,omitempty"`
	Subnets               []Subnet   `json:"subnets,omitempty"`
	Topology              Topology   `json:"topology,omitempty,omitzero"`
	Networking            Networking `json:"networking,omitempty,omitzero"`
	API                   API        `json:"api,omitempty,omitzero"`
	KubernetesAPIAccess   []string   `json:"kubernetesApiAccess,omitempty"`
	SSHAccess             []string   `json:"sshAccess,omitempty"`
	NodePortAccess        []string   `json:"nodePortAccess,omitempty"`
	AdditionalSANs        []string   `json:"additionalSans,omitempty"`
	SSHKeyName            string     `json:"sshKeyName,omitempty"`
	DNSZone               string     `json:"dnsZone,omitempty"`
	MasterPublicName      string     `json:"masterPublicName,omitempty"`
	MasterInternalName    string     `json:"masterInternalName,omitempty"`

	IAM IAM `json:"iam,omitempty,omitzero"`
	// AdditionalPolicies holds a JSON list of statements for each role.
	AdditionalPolicies map[string]string `json:"additionalPolicies,omitempty"`
	// ExternalPolicies holds the ARNs of managed policies for each role.
	ExternalPolicies map[string][]string `json:"externalPolicies,omitempty"`

	Authorization          Authorization         `json:"authorization,omitempty,omitzero"`
	KubeAPIServer          *runtime.RawExtension `json:"kubeAPIServer,omitempty"`
	KubeControllerManager  *runtime.RawExtension `json:"kubeControllerManager,omitempty"`
	KubeScheduler          *runtime.RawExtension `json:"kubeScheduler,omitempty"`
	Kubelet                *runtime.RawExtension `json:"kubelet,omitempty"`
	MasterKubelet          *runtime.RawExtension `json:"masterKubelet,omitempty"`
	KubeProxy              *runtime.RawExtension `json:"kubeProxy,omitempty"`
	CloudControllerManager *runtime.RawExtension `json:"cloudControllerManager,omitempty"`
	CloudConfig            *runtime.RawExtension `json:"cloudConfig,omitempty"`
	Containerd             Containerd            `json:"containerd,omitempty,omitzero"`
	Assets                 Assets                `json:"assets,omitempty,omitzero"`
	FileAssets             []FileAsset           `json:"fileAssets,omitempty"`
	Packages               []string              `json:"packages,omitempty"`
	SysctlParameters       []string              `json:"sysctlParameters,omitempty"`
	RollingUpdate          RollingUpdate         `json:"rollingUpdate,omitempty,omitzero"`

	DisableSubnetTags             bool                   `json:"DisableSubnetTags,omitempty"`
	EncryptionConfig              bool                   `json:"encryptionConfig,omitempty"`
	IsolateMasters                bool                   `json:"isolateMasters,omitempty"`
	UseHostCertificates           bool                   `json:"useHostCertificates,omitempty"`
	Channel                       string                 `json:"channel,omitempty"`
	ConfigBase                    string                 `json:"configBase,omitempty"`
	ConfigStore                   string                 `json:"configStore,omitempty"`
	ContainerRuntime              string                 `json:"containerRuntime,omitempty"`
	KeyStore                      string                 `json:"keyStore,omitempty"`
	Project                       string                 `json:"project,omitempty"`
	SecretStore                   string                 `json:"secretStore,omitempty"`
	UpdatePolicy                  string                 `json:"updatePolicy,omitempty"`
	AdditionalNetworkCIDRs        []string               `json:"additionalNetworkCIDRs,omitempty"`
	Addons                        []runtime.RawExtension `json:"addons,omitempty"`
	EtcdClusters                  []runtime.RawExtension `json:"etcdClusters,omitempty"`
	Hooks                         []runtime.RawExtension `json:"hooks,omitempty"`
	Authentication                *runtime.RawExtension  `json:"authentication,omitempty"`
	AWSLoadBalancerController     *runtime.RawExtension  `json:"awsLoadBalancerController,omitempty"`
	CertManager                   *runtime.RawExtension  `json:"certManager,omitempty"`
	ClusterAutoscaler             *runtime.RawExtension  `json:"clusterAutoscaler,omitempty"`
	DNSControllerGossipConfig     *runtime.RawExtension  `json:"dnsControllerGossipConfig,omitempty"`
	Docker                        *runtime.RawExtension  `json:"docker,omitempty"`
	EgressProxy                   *runtime.RawExtension  `json:"egressProxy,omitempty"`
	ExternalDNS                   *runtime.RawExtension  `json:"externalDns,omitempty"`
	GossipConfig                  *runtime.RawExtension  `json:"gossipConfig,omitempty"`
	Karpenter                     *runtime.RawExtension  `json:"karpenter,omitempty"`
	KubeDNS                       *runtime.RawExtension  `json:"kubeDNS,omitempty"`
	MetricsServer                 *runtime.RawExtension  `json:"metricsServer,omitempty"`
	NodeAuthorization             *runtime.RawExtension  `json:"nodeAuthorization,omitempty"`
	NodeProblemDetector           *runtime.RawExtension  `json:"nodeProblemDetector,omitempty"`
	NodeTerminationHandler        *runtime.RawExtension  `json:"nodeTerminationHandler,omitempty"`
	NTP                           *runtime.RawExtension  `json:"ntp,omitempty"`
	PodIdentityWebhook            *runtime.RawExtension  `json:"podIdentityWebhook,omitempty"`
	ServiceAccountIssuerDiscovery *runtime.RawExtension  `json:"serviceAccountIssuerDiscovery,omitempty"`
	SnapshotController            *runtime.RawExtension  `json:"snapshotController,omitempty"`
	Target                        *runtime.RawExtension  `json:"target,omitempty"`
	WarmPool                      *runtime.RawExtension  `json:"warmPool,omitempty"`
}

// IAM shapes the roles that are made for the cluster's machines.
type IAM struct {
	AllowContainerRegistry               bool                   `json:"allowContainerRegistry,omitempty"`
	PermissionsBoundary                  string                 `json:"permissionsBoundary,omitempty"`
	Legacy                               bool                   `json:"legacy,omitempty"`
	UseServiceAccountExternalPermissions bool                   `json:"useServiceAccountExternalPermissions,omitempty"`
	ServiceAccountExternalPermissions    []runtime.RawExtension `json:"serviceAccountExternalPermissions,omitempty"`
}

// Authorization picks the API server's authorizer.
type Authorization struct {
	RBAC        *runtime.RawExtension `json:"rbac,omitempty"`
	AlwaysAllow *runtime.RawExtension `json:"alwaysAllow,omitempty"`
}

// Assets says where machines download from.
type Assets struct {
	// FileRepository replaces the scheme and host of every download.
	FileRepository    string `json:"fileRepository,omitempty"`
	ContainerProxy    string `json:"containerProxy,omitempty"`
	ContainerRegistry string `json:"containerRegistry,omitempty"`
}

// FileAsset is a file to write on machines.
type FileAsset struct {
	Name     string `json:"name,omitempty"`
	Path     string `json:"path"`
	Content  string `json:"content,omitempty"`
	IsBase64 bool   `json:"isBase64,omitempty"`
	Mode     string `json:"mode,omitempty"`
	// Roles limits the file to the groups with these roles.
	Roles []Role `json:"roles,omitempty"`
}

// Containerd configures the container runtime.
type Containerd struct {
	Version string `json:"version,omitempty"`
	Runc    Runc   `json:"runc,omitempty,omitzero"`
	// ConfigAdditions sets keys of config.toml, each given as a dotted path.
	ConfigAdditions map[string]intstr.IntOrString `json:"configAdditions,omitempty"`
	// ConfigOverride replaces config.toml.
	ConfigOverride  string              `json:"configOverride,omitempty"`
	RegistryMirrors map[string][]string `json:"registryMirrors,omitempty"`
	LogLevel        string              `json:"logLevel,omitempty"`
	SandboxImage    string              `json:"sandboxImage,omitempty"`

	Address                     string                `json:"address,omitempty"`
	Root                        string                `json:"root,omitempty"`
	State                       string                `json:"state,omitempty"`
	InstallCriCtl               bool                  `json:"installCriCtl,omitempty"`
	InstallNerdCtl              bool                  `json:"installNerdCtl,omitempty"`
	SELinuxEnabled              bool                  `json:"selinuxEnabled,omitempty"`
	SkipInstall                 bool                  `json:"skipInstall,omitempty"`
	UseECRCredentialsForMirrors bool                  `json:"useECRCredentialsForMirrors,omitempty"`
	GVisor                      *runtime.RawExtension `json:"gvisor,omitempty"`
	NRI                         *runtime.RawExtension `json:"nri,omitempty"`
	NvidiaGPU                   *runtime.RawExtension `json:"nvidiaGPU,omitempty"`
	Packages                    *runtime.RawExtension `json:"packages,omitempty"`
}

// Runc picks the release of runc.
type Runc struct {
	Version  string                `json:"version,omitempty"`
	Packages *runtime.RawExtension `json:"packages,omitempty"`
}

// RollingUpdate sets the pace at which a group's instances are replaced.
type RollingUpdate struct {
	MaxSurge          *intstr.IntOrString `json:"maxSurge,omitempty"`
	MaxUnavailable    *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	DrainAndTerminate *bool               `json:"drainAndTerminate,omitempty"`
}
