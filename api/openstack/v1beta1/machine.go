package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead/bulkhead/api/openstack/v1beta2"
)

// OpenStackMachine is one server, with its ports and volumes.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=openstackmachines,categories=cluster-api,shortName=osm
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

// MachineSpec is what an OpenStackMachine asks for.
type MachineSpec struct {
	v1beta2.CommonMachineSpec `json:",inline"`

	Flavor string `json:"flavor,omitempty"`
	// FlavorID wins over Flavor.
	FlavorID string `json:"flavorID,omitempty"`
	Ports    []Port `json:"ports,omitempty"`
}

// Port is one network interface.
type Port struct {
	v1beta2.CommonPort `json:",inline"`

	DisablePortSecurity *bool `json:"disablePortSecurity,omitempty"`
}

// MachineStatus is what was last seen of a server.
type MachineStatus struct {
	v1beta2.MachineStatus `json:",inline"`

	Ready bool `json:"ready,omitempty"`
}
