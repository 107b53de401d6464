// Package v1alpha1 holds AWSAdapterConfig, whose status is an inventory of one EKS cluster for policies to match.
// In a status, a field that is absent is empty or unknown; the Complete condition says whether anything is unknown.
//
// +kubebuilder:object:generate=true
// +groupName=security.nirmata.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of this kind.
var GroupVersion = schema.GroupVersion{Group: "security.nirmata.io", Version: "v1alpha1"}

// AddToScheme registers this kind.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &AWSAdapterConfig{}, &AWSAdapterConfigList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
