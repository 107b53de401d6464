package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TemplateMeta holds the labels and annotations of objects made from a template.
type TemplateMeta struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// AWSClusterTemplate is what a ClusterClass makes AWSClusters from.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=awsclustertemplates,scope=Namespaced,categories=cluster-api,shortName=awsct
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta2"
// +kubebuilder:printcolumn:name="Age",type="date",JSONPath=".metadata.creationTimestamp"
type AWSClusterTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AWSClusterTemplateSpec `json:"spec,omitempty"`
}

// AWSClusterTemplateSpec holds the template.
type AWSClusterTemplateSpec struct {
	Template AWSClusterTemplateResource `json:"template"`
}

// AWSClusterTemplateResource is an AWSCluster to be.
type AWSClusterTemplateResource struct {
	ObjectMeta TemplateMeta   `json:"metadata,omitempty,omitzero"`
	Spec       AWSClusterSpec `json:"spec"`
}

// AWSClusterTemplateList is a list of AWSClusterTemplate objects.
//
// +kubebuilder:object:root=true
type AWSClusterTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AWSClusterTemplate `json:"items"`
}

// AWSMachineTemplate is what a group of machines makes AWSMachines from.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=awsmachinetemplates,scope=Namespaced,categories=cluster-api,shortName=awsmt
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta1=v1beta2"
type AWSMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   AWSMachineTemplateSpec   `json:"spec,omitempty"`
	Status AWSMachineTemplateStatus `json:"status,omitempty,omitzero"`
}

// AWSMachineTemplateSpec holds the template.
type AWSMachineTemplateSpec struct {
	Template AWSMachineTemplateResource `json:"template"`
}

// AWSMachineTemplateResource is an AWSMachine to be.
type AWSMachineTemplateResource struct {
	ObjectMeta TemplateMeta   `json:"metadata,omitempty,omitzero"`
	Spec       AWSMachineSpec `json:"spec"`
}

// AWSMachineTemplateStatus tells an autoscaler what a node would be like, while there is none.
type AWSMachineTemplateStatus struct {
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	NodeInfo *NodeInfo           `json:"nodeInfo,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// NodeInfo is a node's platform.
type NodeInfo struct {
	// +kubebuilder:validation:Enum=amd64;arm64
	Architecture string `json:"architecture,omitempty"`
	// +kubebuilder:validation:Enum=linux;windows
	OperatingSystem string `json:"operatingSystem,omitempty"`
}

// GetConditions returns the template's conditions.
func (t *AWSMachineTemplate) GetConditions() []metav1.Condition { return t.Status.Conditions }

// SetConditions replaces the template's conditions.
func (t *AWSMachineTemplate) SetConditions(conditions []metav1.Condition) {
	t.Status.Conditions = conditions
}

// AWSMachineTemplateList is a list of AWSMachineTemplate objects.
//
// +kubebuilder:object:root=true
type AWSMachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AWSMachineTemplate `json:"items"`
}
