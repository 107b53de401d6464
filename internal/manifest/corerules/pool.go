package corerules

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

var poolFields = slices.Concat(
	rules.Implement("spec", "clusterName", "failureDomains", "providerIDList", "replicas", "template.metadata"),
	rules.Implement("spec.template.spec", "bootstrap", "clusterName", "deletion.nodeDrainTimeoutSeconds", "infrastructureRef", "minReadySeconds", "taints", "version"),
	[]rules.Field{
		{Path: "spec.template.spec.providerID", Support: rules.Refused, Advice: "each instance gets its own from the cloud; remove it"},
		{Path: "spec.template.spec.failureDomain", Support: rules.Refused, Advice: "a pool takes its zones from spec.failureDomains; list it there"},
		{Path: "spec.template.spec.readinessGates", Support: rules.Refused, Advice: "a pool has no Machines to carry such conditions; remove them"},
		{Path: "spec.template.spec.deletion.nodeDeletionTimeoutSeconds", Support: rules.Ignored, Advice: "a pool never waits for a Node's deletion; remove it"},
		{Path: "spec.template.spec.deletion.nodeVolumeDetachTimeoutSeconds", Support: rules.Ignored, Advice: "a pool never waits for volumes to detach; remove it"},
	},
)

func carryPool(pool, old *clusterv1.MachinePool) {
	pool.Spec.Replicas = cmp.Or(pool.Spec.Replicas, old.Spec.Replicas)
}

func defaultPool(pool *clusterv1.MachinePool) {
	labelWithCluster(&pool.ObjectMeta, pool.Spec.ClusterName)
	pool.Spec.Replicas = cmp.Or(pool.Spec.Replicas, new(int32(1)))
	pool.Spec.Template.Spec.Version = rules.PrefixVersion(pool.Spec.Template.Spec.Version)
}

func validatePool(pool, old *clusterv1.MachinePool, found *rules.Findings) {
	path := specPath.Child("template", "spec")
	checkClusterName(pool.Spec.ClusterName, found)
	checkMachineSpec(path, pool.Spec.Template.Spec, found)
	found.Metadata(specPath.Child("template", "metadata"), pool.Spec.Template.ObjectMeta)
	if ptr.Deref(pool.Spec.Replicas, 0) < 0 {
		found.Refuse(specPath.Child("replicas"), "cannot be negative; write 0 or more")
	}
	if name := pool.Spec.Template.Spec.ClusterName; name != pool.Spec.ClusterName {
		found.Refuse(path.Child("clusterName"), "%q is not the pool's cluster; write %s", name, pool.Spec.ClusterName)
	}
	if old != nil {
		keepCluster(pool.Spec.ClusterName, old.Spec.ClusterName, found)
		found.Fixed(path.Child("infrastructureRef"), pool.Spec.Template.Spec.InfrastructureRef, old.Spec.Template.Spec.InfrastructureRef,
			"its instances would be left behind; edit the object that it names, or make a new pool")
	}
}

func relatePool(ctx context.Context, near rules.Neighbours, pool *clusterv1.MachinePool) error {
	if metav1.GetControllerOfNoCopy(pool) != nil {
		return nil
	}
	return relateMachineSpec(ctx, near, specPath.Child("template", "spec"), pool.Spec.Template.Spec, rules.InfrastructurePool, rules.BootstrapConfig)
}
