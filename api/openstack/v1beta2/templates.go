package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// OpenStackClusterTemplate is the pattern from which a ClusterClass makes OpenStackClusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackclustertemplates,categories=cluster-api,shortName=osct
// +kubebuilder:storageversion
type OpenStackClusterTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ClusterTemplateSpec `json:"spec,omitempty"`
}

// OpenStackClusterTemplateList is a list of OpenStackClusterTemplates.
//
// +kubebuilder:object:root=true
type OpenStackClusterTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []OpenStackClusterTemplate `json:"items"`
}

// ClusterTemplateSpec holds a cluster template.
type ClusterTemplateSpec struct {
	Template ClusterTemplate `json:"template"`
}

// ClusterTemplate is what each cluster starts from.
type ClusterTemplate struct {
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitempty,omitzero"`
	Spec       ClusterSpec          `json:"spec"`
}

// OpenStackMachineTemplate is the pattern from which a group makes OpenStackMachines.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackmachinetemplates,categories=cluster-api,shortName=osmt
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
type OpenStackMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   MachineTemplateSpec   `json:"spec,omitempty"`
	Status MachineTemplateStatus `json:"status,omitempty,omitzero"`
}

// OpenStackMachineTemplateList is a list of OpenStackMachineTemplates.
//
// +kubebuilder:object:root=true
type OpenStackMachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []OpenStackMachineTemplate `json:"items"`
}

// MachineTemplateSpec holds a machine template.
type MachineTemplateSpec struct {
	Template MachineTemplate `json:"template"`
}

// MachineTemplate is what each machine starts from.
type MachineTemplate struct {
	Spec MachineSpec `json:"spec"`
}

// MachineTemplateStatus tells an autoscaler what a node would offer, so that it can scale from zero.
type MachineTemplateStatus struct {
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	NodeInfo NodeInfo            `json:"nodeInfo,omitempty,omitzero"`
}

// NodeInfo describes the nodes of a template.
type NodeInfo struct {
	OperatingSystem string `json:"operatingSystem,omitempty"`
}
