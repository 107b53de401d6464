package cluster

import (
	"context"
	"errors"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// members are a cluster's objects. Those in slices are the cache's own, and must not be changed.
type members struct {
	// infrastructure and controlPlane are nil if they are missing or refused.
	infrastructure contract.InfrastructureCluster
	controlPlane   *controlplanev1.KubeadmControlPlane
	refusals       []string
	// gates are the cluster's own, or else its class's.
	gates []clusterv1.ClusterAvailabilityGate

	healthChecks []*clusterv1.MachineHealthCheck
	deployments  []*clusterv1.MachineDeployment
	sets         []*clusterv1.MachineSet
	pools        []*clusterv1.MachinePool
	machines     []*clusterv1.Machine
	// parts are the machines' infrastructure objects and KubeadmConfigs.
	parts []client.Object
}

func (r *reconciler) partKinds() []client.Object {
	return append(slices.Concat(r.catalog.MachineKinds(), r.catalog.PoolKinds()), &bootstrapv1.KubeadmConfig{})
}

func (r *reconciler) readMembers(ctx context.Context, cluster *clusterv1.Cluster) (*members, error) {
	m := &members{gates: cluster.Spec.AvailabilityGates}
	errs := []error{
		resolve(ctx, r, cluster, m, "spec.infrastructureRef", cluster.Spec.InfrastructureRef, &m.infrastructure, "an infrastructure cluster, such as an AWSCluster"),
		resolve(ctx, r, cluster, m, "spec.controlPlaneRef", cluster.Spec.ControlPlaneRef, &m.controlPlane, "a KubeadmControlPlane"),
		list(ctx, r, cluster, &clusterv1.MachineHealthCheck{}, &m.healthChecks),
		list(ctx, r, cluster, &clusterv1.MachineDeployment{}, &m.deployments),
		list(ctx, r, cluster, &clusterv1.MachineSet{}, &m.sets),
		list(ctx, r, cluster, &clusterv1.MachinePool{}, &m.pools),
		list(ctx, r, cluster, &clusterv1.Machine{}, &m.machines),
	}
	for _, kind := range r.partKinds() {
		errs = append(errs, list(ctx, r, cluster, kind, &m.parts))
	}
	if len(m.gates) == 0 && cluster.Spec.Topology.IsDefined() {
		class := &clusterv1.ClusterClass{}
		errs = append(errs, client.IgnoreNotFound(r.env.Client.Get(ctx, cluster.GetClassKey(), class)))
		m.gates = class.Spec.AvailabilityGates
	}
	return m, errors.Join(errs...)
}

func resolve[T client.Object](ctx context.Context, r *reconciler, cluster *clusterv1.Cluster, m *members,
	field string, ref clusterv1.ContractVersionedObjectReference, into *T, expected string,
) error {
	obj, err := r.referenced(ctx, cluster, field, ref)
	typed, fits := obj.(T)
	switch {
	case fault.IsPermanent(err):
		m.refusals = append(m.refusals, err.Error())
		return nil
	case fits:
		*into = typed
	case obj != nil:
		m.refusals = append(m.refusals, field+" names the kind "+ref.Kind+"; refer to "+expected)
	}
	return err
}

func list[T client.Object](ctx context.Context, r *reconciler, cluster *clusterv1.Cluster, kind T, into *[]T) error {
	found, err := guard.List(ctx, r.env.Client, r.catalog.Scheme, kind, guard.Members(cluster.Namespace, cluster.Name), client.UnsafeDisableDeepCopy)
	*into = append(*into, found...)
	return err
}

func (m *members) workers() []*clusterv1.Machine {
	return slices.DeleteFunc(slices.Clone(m.machines), census.IsControlPlane)
}

func (m *members) infrastructureObjects() []client.Object {
	if m.infrastructure == nil {
		return nil
	}
	return []client.Object{m.infrastructure}
}

func (m *members) controlPlaneObjects() []client.Object {
	if m.controlPlane == nil {
		return nil
	}
	return []client.Object{m.controlPlane}
}

func objects[T client.Object](typed []T) []client.Object {
	all := make([]client.Object, len(typed))
	for i, obj := range typed {
		all[i] = obj
	}
	return all
}

func nameOf(obj client.Object) string { return reflect.TypeOf(obj).Elem().Name() + "/" + obj.GetName() }

// inheritTrouble offers causes before their effects, since the first of the worst kind is the one shown.
func inheritTrouble(pass *clusterPass, m *members) {
	for _, conditionType := range []string{"Topology" + guard.Stalled, "Topology" + guard.Retrying, "Charts" + guard.Stalled, "Charts" + guard.Retrying} {
		if guard.IsTrue(pass.Object, conditionType) {
			pass.Inherit("", census.Condition(pass.Object, conditionType))
		}
	}
	for _, obj := range slices.Concat(m.infrastructureObjects(), m.parts, objects(m.machines), m.controlPlaneObjects(),
		objects(m.deployments), objects(m.sets), objects(m.pools), objects(m.healthChecks)) {
		// A lost instance is for its Machine's owner to replace, which speaks up if that fails.
		if part, ok := obj.(contract.InfrastructureMachine); ok && part.Lost() != "" && part.GetDeletionTimestamp().IsZero() {
			continue
		}
		if trouble := guard.Trouble(obj); trouble != nil {
			pass.Inherit(nameOf(obj), *trouble)
		}
	}
}

func (r *reconciler) watches() []guard.Watch {
	watches := []guard.Watch{
		guard.InCluster(&clusterv1.MachineDeployment{}),
		guard.InCluster(&clusterv1.MachineSet{}),
		guard.InCluster(&clusterv1.MachinePool{}),
		guard.InCluster(&clusterv1.Machine{}),
		guard.InCluster(&clusterv1.MachineHealthCheck{}).If(troubleChanged),
		guard.On(&clusterv1.ClusterClass{}, func(ctx context.Context, class *clusterv1.ClusterClass) []types.NamespacedName {
			return guard.Keys(ctx, r.env.Client, &clusterv1.Cluster{}, func(cluster *clusterv1.Cluster) bool {
				return cluster.GetClassKey() == client.ObjectKeyFromObject(class)
			})
		}).If(guard.Edited),
	}
	for _, kind := range r.partKinds() {
		watches = append(watches, guard.InCluster(kind).If(troubleChanged))
	}
	// These have no label until they are claimed, so an edit is shown to whichever clusters name them.
	for _, kind := range append(r.catalog.ClusterKinds(), &controlplanev1.KubeadmControlPlane{}) {
		watches = append(watches, guard.InCluster(kind), guard.On(kind, func(ctx context.Context, obj client.Object) []types.NamespacedName {
			return guard.Keys(ctx, r.env.Client, &clusterv1.Cluster{}, func(cluster *clusterv1.Cluster) bool {
				return cluster.Spec.InfrastructureRef.Name == obj.GetName() || cluster.Spec.ControlPlaneRef.Name == obj.GetName()
			}, client.InNamespace(obj.GetNamespace()))
		}).If(guard.Edited))
	}
	return watches
}

func troubleChanged(before, after client.Object) bool {
	gist := func(obj client.Object) metav1.Condition {
		if trouble := guard.Trouble(obj); trouble != nil {
			return metav1.Condition{Type: trouble.Type, Reason: trouble.Reason, Message: trouble.Message}
		}
		return metav1.Condition{}
	}
	return gist(before) != gist(after) || before.GetDeletionTimestamp().IsZero() != after.GetDeletionTimestamp().IsZero()
}
