// Package pool ties a MachinePool to its parts, looks after its Nodes, and sums them up.
package pool

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/controller/machine"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/workload"
)

const nodeCheck = 30 * time.Second

type pass = guard.Pass[*clusterv1.MachinePool]

type reconciler struct {
	env       guard.Env
	catalog   contract.Catalog
	workloads *workload.Clusters
}

// New returns the MachinePool controller.
func New(env guard.Env, catalog contract.Catalog, workloads *workload.Clusters) guard.Controller {
	r := reconciler{env: env, catalog: catalog, workloads: workloads}
	var watches []guard.Watch
	for _, kind := range append(catalog.PoolKinds(), &bootstrapv1.KubeadmConfig{}) {
		watches = append(watches, guard.On(kind, func(ctx context.Context, part client.Object) []types.NamespacedName {
			return guard.Keys(ctx, env.Client, &clusterv1.MachinePool{}, func(pool *clusterv1.MachinePool) bool {
				return slices.ContainsFunc(refsOf(pool), func(ref clusterv1.ContractVersionedObjectReference) bool { return ref.Name == part.GetName() })
			}, client.InNamespace(part.GetNamespace()))
		}))
	}
	return guard.Wrap(env, &clusterv1.MachinePool{}, guard.Reconciler[*clusterv1.MachinePool]{
		Name: "machinepool", Finalizer: clusterv1.MachinePoolFinalizer, IgnoreStatus: true,
		Reconcile: r.reconcile, Finalize: r.finalize, Watches: watches,
	})
}

func refsOf(pool *clusterv1.MachinePool) []clusterv1.ContractVersionedObjectReference {
	return []clusterv1.ContractVersionedObjectReference{pool.Spec.Template.Spec.InfrastructureRef, pool.Spec.Template.Spec.Bootstrap.ConfigRef}
}

// part returns nil for what is missing, and an error for what is another's.
func (r reconciler) part(ctx context.Context, pool *clusterv1.MachinePool, ref clusterv1.ContractVersionedObjectReference) (client.Object, error) {
	if !ref.IsDefined() {
		return nil, nil
	}
	obj, err := r.catalog.Get(ctx, r.env.Client, pool.Namespace, ref)
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	for _, owner := range obj.GetOwnerReferences() {
		if owner.Kind == "Machine" || (owner.Kind == contract.PoolKind && owner.Name != pool.Name) {
			return nil, fault.Permanentf("%s/%s belongs to %s/%s; give each pool its own", ref.Kind, ref.Name, owner.Kind, owner.Name)
		}
	}
	return obj, nil
}

// claim is not merged with other writes, so that of two pools that race, one loses.
func (r reconciler) claim(ctx context.Context, pool *clusterv1.MachinePool, part client.Object) error {
	before, _ := part.DeepCopyObject().(client.Object)
	census.SetLabel(part, clusterv1.ClusterNameLabel, pool.Spec.ClusterName)
	if err := controllerutil.SetOwnerReference(pool, part, r.catalog.Scheme); err != nil || reflect.DeepEqual(before, part) {
		return err
	}
	return r.env.Client.Patch(ctx, part, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func (r reconciler) reconcile(ctx context.Context, p *pass) error {
	pool := p.Object
	waiting := census.Join(p, pool.Spec.ClusterName)
	var infrastructure contract.InfrastructurePool
	for i, ref := range refsOf(pool) {
		part, err := r.part(ctx, pool, ref)
		typed, isPool := part.(contract.InfrastructurePool)
		switch {
		case err != nil:
			return err
		case part == nil && ref.IsDefined():
			waiting = cmp.Or(waiting, "waiting for "+ref.Kind+"/"+ref.Name+" to be applied")
		case part == nil || p.Cluster == nil:
		case i == 0 && !isPool:
			return fault.Permanentf("spec.template.spec.infrastructureRef names the kind %s; refer to a pool, such as an AWSMachinePool", ref.Kind)
		default:
			if err := r.claim(ctx, pool, part); err != nil {
				return err
			}
			if isPool {
				infrastructure = typed
			}
		}
	}
	if waiting != "" || infrastructure == nil {
		report(pool, nil, nil, cmp.Or(waiting, "waiting for spec.template.spec.infrastructureRef"))
		return nil
	}
	pool.Spec.ProviderIDList = infrastructure.ProviderIDs()
	if contract.IsAutoscaled(pool) && infrastructure.Capacity() != nil {
		pool.Spec.Replicas = infrastructure.Capacity()
	}
	// The conditions cite the generation that this makes.
	if err := p.Save(ctx); err != nil {
		return err
	}
	nodes, err := r.tendNodes(ctx, p)
	if workload.IsUnreachable(err) {
		waiting, err = "the cluster's API does not answer", nil
	}
	if report(pool, infrastructure, nodes, waiting); guard.IsTrue(pool, clusterv1.AvailableCondition) {
		p.AgainAfter(nodeCheck)
	} else {
		p.Poll()
	}
	return err
}

// tendNodes returns the pool's Nodes, after marking the new ones and deleting those whose instance has gone.
func (r reconciler) tendNodes(ctx context.Context, p *pass) (own []corev1.Node, err error) {
	pool := p.Object
	if p.Cluster == nil || !ptr.Deref(p.Cluster.Status.Initialization.ControlPlaneInitialized, false) || !p.Cluster.DeletionTimestamp.IsZero() {
		return nil, nil
	}
	remote, err := r.workloads.For(ctx, p.Cluster)
	if err != nil {
		return nil, err
	}
	nodes, err := remote.Nodes(ctx)
	errs := []error{err}
	template := pool.Spec.Template
	likeness := &clusterv1.Machine{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: pool.Namespace, Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{{Kind: contract.PoolKind, Name: pool.Name, Controller: new(true)}},
	}}
	for _, node := range nodes {
		wasOurs := node.Annotations[clusterv1.OwnerKindAnnotation] == contract.PoolKind && node.Annotations[clusterv1.OwnerNameAnnotation] == pool.Name
		switch {
		case slices.Contains(pool.Spec.ProviderIDList, node.Spec.ProviderID):
			own = append(own, node)
			errs = append(errs, client.IgnoreNotFound(remote.PatchNode(ctx, &node, func(node *corev1.Node) { machine.Decorate(node, likeness, false) })))
		// A list that misses an instance must not cost a working Node its place.
		case wasOurs && (!workload.IsReady(&node) || census.Annotated(&node, contract.RetiringAnnotation)):
			errs = append(errs, remote.DeleteNode(ctx, node.Name))
		}
	}
	return own, errors.Join(errs...)
}

func (r reconciler) finalize(ctx context.Context, p *pass) (bool, error) {
	pool := p.Object
	pool.Status.Phase = string(clusterv1.MachinePoolPhaseDeleting)
	for _, ref := range refsOf(pool) {
		part, err := r.part(ctx, pool, ref)
		if part == nil || !slices.ContainsFunc(part.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == contract.PoolKind }) {
			if err = fault.Ignore(err, fault.Permanent); err != nil {
				return false, err
			}
			continue
		}
		message := "waiting for " + ref.Kind + "/" + ref.Name + " to be deleted"
		if conditioned, ok := part.(guard.Conditioned); ok && !part.GetDeletionTimestamp().IsZero() {
			message = cmp.Or(census.Condition(conditioned, clusterv1.ReadyCondition).Message, message)
		}
		census.Flag(pool, clusterv1.DeletingCondition, message)
		if !part.GetDeletionTimestamp().IsZero() {
			return false, nil
		}
		return false, client.IgnoreNotFound(r.env.Client.Delete(ctx, part))
	}
	pool.Spec.ProviderIDList = nil
	// The cloud controller deletes such Nodes too, so a cluster that does not answer holds nothing up.
	_, _ = r.tendNodes(ctx, p)
	return true, nil
}
