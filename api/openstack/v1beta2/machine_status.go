package v1beta2

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// InstanceLostCondition is Unknown while a machine's server cannot be found, and True once it is gone for good.
const InstanceLostCondition = "InstanceLost"

// MachineStatus is what was last seen of a server.
type MachineStatus struct {
	// +listType=map
	// +listMapKey=type
	Conditions     []metav1.Condition         `json:"conditions,omitempty"`
	Initialization Initialization             `json:"initialization,omitempty,omitzero"`
	InstanceID     string                     `json:"instanceID,omitempty"`
	InstanceState  string                     `json:"instanceState,omitempty"`
	Addresses      []clusterv1.MachineAddress `json:"addresses,omitempty"`
	FailureDomain  string                     `json:"failureDomain,omitempty"`
	Resources      ServerResources            `json:"resources,omitempty,omitzero"`
}

// ServerResources lists what was made for a server.
type ServerResources struct {
	Ports []PortStatus `json:"ports,omitempty"`
}

// PortStatus identifies a port.
type PortStatus struct {
	ID string `json:"id"`
}

// GetConditions returns the conditions.
func (m *OpenStackMachine) GetConditions() []metav1.Condition { return m.Status.Conditions }

// SetConditions replaces the conditions.
func (m *OpenStackMachine) SetConditions(conditions []metav1.Condition) {
	m.Status.Conditions = conditions
}

// Provisioned reports whether the server has run.
func (m *OpenStackMachine) Provisioned() bool { return m.Status.Initialization.Provisioned }

// InstanceProviderID returns the id that the server's Node will have, or nothing.
func (m *OpenStackMachine) InstanceProviderID() string { return m.Spec.ProviderID }

// MachineAddresses returns the server's addresses.
func (m *OpenStackMachine) MachineAddresses() clusterv1.MachineAddresses { return m.Status.Addresses }

// Zone returns the server's availability zone, or nothing.
func (m *OpenStackMachine) Zone() string { return m.Status.FailureDomain }

// Lost says why the server is gone for good, or returns nothing.
func (m *OpenStackMachine) Lost() string {
	if lost := meta.FindStatusCondition(m.Status.Conditions, InstanceLostCondition); lost != nil && lost.Status == metav1.ConditionTrue {
		return lost.Message
	}
	return ""
}
