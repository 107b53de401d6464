// Package v1alpha1 holds HelmChartProxy, which installs a Helm chart on the clusters that it selects.
// It is wire-compatible with Cluster API's add-on provider for Helm.
//
// +kubebuilder:object:generate=true
// +groupName=addons.cluster.x-k8s.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of this kind.
var GroupVersion = schema.GroupVersion{Group: "addons.cluster.x-k8s.io", Version: "v1alpha1"}

// AddToScheme registers this kind.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &HelmChartProxy{}, &HelmChartProxyList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
