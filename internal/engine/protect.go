package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/topology"
)

// CheckDelete returns the reason why a user may not delete an object, or nil.
func CheckDelete(ctx context.Context, store client.Reader, kind schema.GroupKind, obj metav1.Object) error {
	return cmp.Or(checkProtected(ctx, store, kind.Kind, obj), topology.CheckDelete(ctx, store, kind.Kind, obj))
}

func checkProtected(ctx context.Context, store client.Reader, kind string, obj metav1.Object) error {
	if kind == clusterv1.ClusterKind {
		return checkProtection(obj)
	}
	// `kubectl delete -f` goes on after a refusal, so protection covers the cluster's main parts too.
	cluster := &clusterv1.Cluster{}
	key := client.ObjectKey{Namespace: obj.GetNamespace(), Name: obj.GetLabels()[clusterv1.ClusterNameLabel]}
	if key.Name == "" {
		return nil
	}
	if err := store.Get(ctx, key, cluster); err != nil {
		return client.IgnoreNotFound(err)
	}
	switch kind {
	case cluster.Spec.InfrastructureRef.Kind, cluster.Spec.ControlPlaneRef.Kind, "MachineDeployment", contract.PoolKind:
		return checkProtection(cluster)
	}
	return nil
}

func checkProtection(cluster metav1.Object) error {
	value, present := cluster.GetAnnotations()[contract.ProtectionAnnotation]
	if !present || value == "false" || !cluster.GetDeletionTimestamp().IsZero() {
		return nil
	}
	return fmt.Errorf("cluster %s is protected by the annotation %s; remove that from the Cluster first", cluster.GetName(), contract.ProtectionAnnotation)
}

// VitalKinds names, as CRDs, the parts that a protected cluster cannot do without.
func VitalKinds() []string {
	names := []string{"machinedeployments.cluster.x-k8s.io", "machinepools.cluster.x-k8s.io", "kubeadmcontrolplanes.controlplane.cluster.x-k8s.io"}
	for _, kinds := range Catalog().Providers {
		names = append(names, strings.ToLower(kinds.Cluster.Kind)+"s."+kinds.Cluster.Group)
	}
	return names
}
