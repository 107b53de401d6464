package v1beta2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The kinds of identity.
const (
	ControllerIdentityKind = "AWSClusterControllerIdentity"
	RoleIdentityKind       = "AWSClusterRoleIdentity"
	StaticIdentityKind     = "AWSClusterStaticIdentity"
)

// ControllerIdentityName is the name of the one controller identity.
const ControllerIdentityName = "default"

// AWSIdentityReference names an identity.
type AWSIdentityReference struct {
	// +kubebuilder:validation:Enum=AWSClusterControllerIdentity;AWSClusterRoleIdentity;AWSClusterStaticIdentity
	Kind string `json:"kind"`
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// AWSClusterIdentitySpec is what all identities have.
type AWSClusterIdentitySpec struct {
	// AllowedNamespaces says whose clusters may use the identity. Unset allows none, and {} allows all.
	// +nullable
	AllowedNamespaces *AllowedNamespaces `json:"allowedNamespaces,omitempty"`
}

// AllowedNamespaces allows the namespaces that are listed, and those that the selector matches.
type AllowedNamespaces struct {
	// List, when present and empty, allows no namespace.
	// +nullable
	// +optional
	List     []string             `json:"list,omitzero"`
	Selector metav1.LabelSelector `json:"selector,omitempty,omitzero"`
}

// AWSClusterControllerIdentity stands for Bulkhead's own credentials.
// Until one is applied, every namespace may use them.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=awsclustercontrolleridentities,scope=Cluster,categories=cluster-api,shortName=awsci
type AWSClusterControllerIdentity struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AWSClusterIdentitySpec `json:"spec,omitempty"`
}

// AWSClusterControllerIdentityList is a list of AWSClusterControllerIdentity objects.
//
// +kubebuilder:object:root=true
type AWSClusterControllerIdentityList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AWSClusterControllerIdentity `json:"items"`
}

// AWSClusterRoleIdentity is an IAM role, assumed with another identity.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=awsclusterroleidentities,scope=Cluster,categories=cluster-api,shortName=awsri
type AWSClusterRoleIdentity struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AWSClusterRoleIdentitySpec `json:"spec,omitempty"`
}

// AWSClusterRoleIdentitySpec says how to assume a role.
type AWSClusterRoleIdentitySpec struct {
	AWSClusterIdentitySpec `json:",inline"`

	RoleARN     string `json:"roleARN"`
	SessionName string `json:"sessionName,omitempty"`
	ExternalID  string `json:"externalID,omitempty"`
	// +kubebuilder:validation:Minimum=900
	// +kubebuilder:validation:Maximum=43200
	DurationSeconds int32 `json:"durationSeconds,omitempty"`
	// InlinePolicy and PolicyARNs narrow what the session may do.
	InlinePolicy string   `json:"inlinePolicy,omitempty"`
	PolicyARNs   []string `json:"policyARNs,omitempty"`
	// SourceIdentityRef is who assumes the role. The default is the controller identity.
	SourceIdentityRef *AWSIdentityReference `json:"sourceIdentityRef,omitempty"`
}

// AWSClusterRoleIdentityList is a list of AWSClusterRoleIdentity objects.
//
// +kubebuilder:object:root=true
type AWSClusterRoleIdentityList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AWSClusterRoleIdentity `json:"items"`
}

// AWSClusterStaticIdentity is an access key kept in a Secret.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=awsclusterstaticidentities,scope=Cluster,categories=cluster-api,shortName=awssi
type AWSClusterStaticIdentity struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AWSClusterStaticIdentitySpec `json:"spec,omitempty"`
}

// AWSClusterStaticIdentitySpec says where an access key is.
type AWSClusterStaticIdentitySpec struct {
	AWSClusterIdentitySpec `json:",inline"`

	// SecretRef names a Secret in the namespace bulkhead-system or capa-system,
	// with the keys AccessKeyID, SecretAccessKey and, optionally, SessionToken.
	SecretRef string `json:"secretRef"`
}

// AWSClusterStaticIdentityList is a list of AWSClusterStaticIdentity objects.
//
// +kubebuilder:object:root=true
type AWSClusterStaticIdentityList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AWSClusterStaticIdentity `json:"items"`
}
