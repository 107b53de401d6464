package inspect

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
)

// Pool is a MachinePool and its parts, which are nil where missing.
type Pool struct {
	*clusterv1.MachinePool
	Infrastructure contract.InfrastructurePool
	Bootstrap      *bootstrapv1.KubeadmConfig
}

func (p Pool) objects() (objects []client.Object) {
	if p.Infrastructure != nil {
		objects = append(objects, p.Infrastructure)
	}
	if p.Bootstrap != nil {
		objects = append(objects, p.Bootstrap)
	}
	return append(objects, p.MachinePool)
}

// Digest stands for what the pool's instances should boot with.
func (p Pool) Digest() string { return contract.PoolDigest(p.MachinePool, p.Bootstrap) }

// PoolNode describes one pool.
func (c *Cluster) PoolNode(p Pool) Node {
	size, available := ptr.Deref(p.Spec.Replicas, 1), find(p.MachinePool, clusterv1.AvailableCondition)
	settled := p.Infrastructure != nil && isReady(p.Infrastructure) && p.Infrastructure.BootsWith() == p.Digest() &&
		available.Status == metav1.ConditionTrue && available.ObservedGeneration == p.Generation
	node := Node{State: stateOf(settled), Detail: fmt.Sprintf("%d of %d instances", len(p.Spec.ProviderIDList), size)}
	if !settled {
		node.Detail = cmp.Or(available.Message, "waiting for the controllers")
	}
	node = c.overrule(p.MachinePool, node)
	for _, part := range p.objects() {
		if trouble, troubled := troubleNode(part); troubled {
			node.State, node.Detail = trouble.State, trouble.Detail
		}
	}
	return node
}

// Size counts the cluster's machines, with the instances of its pools.
func (c *Cluster) Size() int {
	size := len(c.Members())
	for _, pool := range c.Pools {
		size += len(pool.Spec.ProviderIDList)
	}
	return size
}
