package pool

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/workload"
)

// report sums a pool up. waiting names an obstacle that the infrastructure cannot know of.
func report(pool *clusterv1.MachinePool, infrastructure contract.InfrastructurePool, nodes []corev1.Node, waiting string) {
	status := &pool.Status
	status.ObservedGeneration, status.NodeRefs, status.Versions = pool.Generation, nil, nil
	var ready, joined int32
	versions := map[string]int32{}
	for _, node := range nodes {
		status.NodeRefs = append(status.NodeRefs, corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID})
		versions[node.Status.NodeInfo.KubeletVersion]++
		if workload.IsReady(&node) {
			ready++
		}
		if workload.IsReady(&node) || workload.AwaitsNetworkPlugin(&node) {
			joined++
		}
	}
	delete(versions, "")
	for _, version := range slices.Sorted(maps.Keys(versions)) {
		status.Versions = append(status.Versions, clusterv1.StatusVersion{Version: version, Replicas: versions[version]})
	}
	have, want := int32(len(pool.Spec.ProviderIDList)), ptr.Deref(pool.Spec.Replicas, 1)
	status.Replicas, status.ReadyReplicas, status.AvailableReplicas = &have, &ready, &ready
	status.Phase = string(clusterv1.MachinePoolPhasePending)
	if infrastructure != nil {
		condition := census.Condition(infrastructure, clusterv1.ReadyCondition)
		if condition.Status != metav1.ConditionTrue {
			waiting = cmp.Or(waiting, condition.Message, "waiting for its instances")
		}
		status.Phase = string(clusterv1.MachinePoolPhaseProvisioning)
		if infrastructure.Capacity() != nil {
			status.Initialization.InfrastructureProvisioned, status.Initialization.BootstrapDataSecretCreated = new(true), new(true)
			status.Phase = string(clusterv1.MachinePoolPhaseScaling)
		}
	}
	switch {
	case have != want:
		waiting = cmp.Or(waiting, fmt.Sprintf("%d of %d instances run", have, want))
	case joined < have && pool.Spec.Template.Spec.Bootstrap.ConfigRef.IsDefined():
		waiting = cmp.Or(waiting, fmt.Sprintf("%d of %d Nodes have joined", joined, have))
	case waiting == "":
		status.Phase = string(clusterv1.MachinePoolPhaseRunning)
	}
	census.Require(pool, clusterv1.AvailableCondition, clusterv1.AvailableReason, waiting)
}
