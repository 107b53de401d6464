package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CompleteCondition is True when every section was read in the last poll, and nothing in it is still unknown.
const CompleteCondition = "Complete"

// The reasons of CompleteCondition.
const (
	// ReasonComplete goes with True.
	ReasonComplete = "Complete"
	// ReasonClusterNotFound means that EKS has no such cluster.
	ReasonClusterNotFound = "ClusterNotFound"
	// ReasonReadFailed means that StaleSections is not empty.
	ReasonReadFailed = "ReadFailed"
	// ReasonCreating means that the cluster or a node group is still being created.
	ReasonCreating = "Creating"
	// ReasonImageUnknown means that AWS answered, but did not describe a node group's image.
	ReasonImageUnknown = "ImageUnknown"
)

// AWSAdapterConfig names an EKS cluster, and holds what is known of it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=awsacfg
// +kubebuilder:printcolumn:name="Cluster Name",type=string,JSONPath=`.spec.name`
// +kubebuilder:printcolumn:name="Region",type=string,JSONPath=`.spec.region`
// +kubebuilder:printcolumn:name="Cluster Status",type=string,JSONPath=`.status.eksCluster.status`
// +kubebuilder:printcolumn:name="Kubernetes Version",type=string,JSONPath=`.status.eksCluster.kubernetesVersion`
// +kubebuilder:printcolumn:name="Last Polled Status",type=string,JSONPath=`.status.lastPollInfo.status`
// +kubebuilder:printcolumn:name="Complete",type=string,JSONPath=`.status.conditions[?(@.type=="Complete")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AWSAdapterConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AWSAdapterConfigSpec `json:"spec"`
	// +optional
	Status AWSAdapterConfigStatus `json:"status,omitzero"`
}

// GetConditions returns the conditions.
func (c *AWSAdapterConfig) GetConditions() []metav1.Condition { return c.Status.Conditions }

// SetConditions replaces the conditions.
func (c *AWSAdapterConfig) SetConditions(conditions []metav1.Condition) {
	c.Status.Conditions = conditions
}

// AWSAdapterConfigList is a list of AWSAdapterConfigs.
//
// +kubebuilder:object:root=true
type AWSAdapterConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AWSAdapterConfig `json:"items"`
}

// AWSAdapterConfigSpec names the cluster.
type AWSAdapterConfigSpec struct {
	Name   string `json:"name"`
	Region string `json:"region"`
}

// AWSAdapterConfigStatus is the inventory.
type AWSAdapterConfigStatus struct {
	AccountData     *AccountData    `json:"accountData,omitempty"`
	EKSCluster      *EKSCluster     `json:"eksCluster,omitempty"`
	ECRRepositories []ECRRepository `json:"ecrRepositories,omitempty"`
	// StaleSections lists the sections that the last poll could not read. They keep their last good values.
	// +listType=map
	// +listMapKey=name
	StaleSections []StaleSection `json:"staleSections,omitempty"`
	LastPollInfo  *PollInfo      `json:"lastPollInfo,omitempty"`
	// LastUpdatedTimestamp is when a poll last found the facts changed.
	LastUpdatedTimestamp *metav1.Time `json:"lastUpdatedTimestamp,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// StaleSection is a section that could not be read.
type StaleSection struct {
	// Name is one of cluster, flowLogs, addons, identityProviderConfigs, fargateProfiles,
	// nodeGroups, images, instances, inspector and ecrRepositories.
	Name string `json:"name"`
	// LastReadTime is the last poll that read the section. It is absent if none has.
	LastReadTime *metav1.Time `json:"lastReadTime,omitempty"`
	// Error is the failure in AWS's words.
	Error string `json:"error"`
}

// PollInfo is the outcome of the last poll.
type PollInfo struct {
	Timestamp *metav1.Time `json:"timestamp,omitempty"`
	// Status is "success" if every section was read, and otherwise "failure".
	Status  string       `json:"status,omitempty"`
	Failure *PollFailure `json:"failure,omitempty"`
}

// PollFailure sums up what a poll could not read.
type PollFailure struct {
	// Message names the sections.
	Message string `json:"message"`
	// Error is the first failure in AWS's words.
	Error string `json:"error"`
}

// AccountData holds facts about the whole account.
type AccountData struct {
	ID                  string `json:"id,omitempty"`
	InspectorEnabledEC2 *bool  `json:"inspectorEnabledEC2,omitempty"`
	InspectorEnabledECR *bool  `json:"inspectorEnabledECR,omitempty"`
}

// ECRRepository is a repository in the cluster's region.
type ECRRepository struct {
	RepositoryName string `json:"repositoryName,omitempty"`
	RepositoryURI  string `json:"repositoryUri,omitempty"`
	// ImageTagMutable is true if any tag can be overwritten.
	ImageTagMutable *bool `json:"imageTagMutable,omitempty"`
}
