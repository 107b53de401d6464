// Package v1beta2 holds the AWS provider's kinds. They read the same manifests as Cluster API's AWS provider.
// The field reference in the docs says which fields Bulkhead implements and which it refuses.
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
		&AWSCluster{}, &AWSClusterList{},
		&AWSClusterTemplate{}, &AWSClusterTemplateList{},
		&AWSMachine{}, &AWSMachineList{},
		&AWSMachineTemplate{}, &AWSMachineTemplateList{},
		&AWSMachinePool{}, &AWSMachinePoolList{},
		&AWSMachinePoolTemplate{}, &AWSMachinePoolTemplateList{},
		&AWSClusterControllerIdentity{}, &AWSClusterControllerIdentityList{},
		&AWSClusterRoleIdentity{}, &AWSClusterRoleIdentityList{},
		&AWSClusterStaticIdentity{}, &AWSClusterStaticIdentityList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
