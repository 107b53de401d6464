// Package v1beta2 holds the stored version of the OpenStack provider's kinds.
// It reads and writes the same JSON as Cluster API's OpenStack provider.
//
// +kubebuilder:object:generate=true
// +groupName=infrastructure.cluster.x-k8s.io
package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of these kinds.
var GroupVersion = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1beta2"}

// AddToScheme registers these kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&OpenStackCluster{}, &OpenStackClusterList{},
		&OpenStackClusterTemplate{}, &OpenStackClusterTemplateList{},
		&OpenStackMachine{}, &OpenStackMachineList{},
		&OpenStackMachineTemplate{}, &OpenStackMachineTemplateList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
