package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/api/openstack/v1beta2"
)

// OpenStackClusterTemplate is the pattern from which a ClusterClass makes OpenStackClusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackclustertemplates,categories=cluster-api,shortName=osct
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
// +kubebuilder:subresource:status
type OpenStackMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   MachineTemplateSpec           `json:"spec,omitempty"`
	Status v1beta2.MachineTemplateStatus `json:"status,omitempty,omitzero"`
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
