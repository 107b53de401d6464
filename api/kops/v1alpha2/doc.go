// Package v1alpha2 holds kops's Cluster and InstanceGroup. They read the same manifests as kops.
// The field reference in the docs says which fields Bulkhead implements and which it refuses.
//
// +kubebuilder:object:generate=true
// +groupName=kops.k8s.io
package v1alpha2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of these kinds.
var GroupVersion = schema.GroupVersion{Group: "kops.k8s.io", Version: "v1alpha2"}

// AddToScheme registers these kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Cluster{}, &ClusterList{}, &InstanceGroup{}, &InstanceGroupList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

const (
	// ClusterKindInGroup tells this Cluster from Cluster API's, in a form that kubectl takes too.
	ClusterKindInGroup = "Cluster.kops"
	// ClusterLabel on an InstanceGroup names its Cluster.
	ClusterLabel = "kops.k8s.io/cluster"
	// GroupLabel names the InstanceGroup that a Node, or an object made for the group, belongs to.
	GroupLabel = "kops.k8s.io/instancegroup"
	// MadeForLabel names the Cluster that an object was translated from.
	MadeForLabel = "bulkhead.dev/kops-cluster"
	// Finalizer keeps a Cluster or an InstanceGroup until what was made from it is gone.
	Finalizer = "bulkhead.dev/kops"
	// ChartRepositoryAnnotation on a Cluster replaces the repository of every add-on's chart.
	// Followed by a dot and a chart's name, it does so for that chart.
	ChartRepositoryAnnotation = "bulkhead.dev/chart-repository"
)
