// Package machine follows each Machine from its bootstrap data to its instance and its Node, and takes it away again.
package machine

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/workload"
)

const kind = "Machine"

type machinePass = guard.Pass[*clusterv1.Machine]

type reconciler struct {
	env       guard.Env
	catalog   contract.Catalog
	workloads *workload.Clusters
}

// New returns the Machine controller.
func New(env guard.Env, catalog contract.Catalog, workloads *workload.Clusters) guard.Controller {
	r := &reconciler{env: env, catalog: catalog, workloads: workloads}
	var watches []guard.Watch
	for _, partKind := range append(catalog.MachineKinds(), &bootstrapv1.KubeadmConfig{}) {
		watches = append(watches, guard.On(partKind, r.machinesOf))
	}
	return guard.Wrap(env, &clusterv1.Machine{}, guard.Reconciler[*clusterv1.Machine]{
		Name: "machine", Finalizer: clusterv1.MachineFinalizer, Reconcile: r.reconcile, Finalize: r.finalize, Watches: watches,
	})
}

func (r *reconciler) machinesOf(ctx context.Context, part client.Object) []types.NamespacedName {
	if owner := metav1.GetControllerOfNoCopy(part); owner != nil && owner.Kind == kind {
		return []types.NamespacedName{{Namespace: part.GetNamespace(), Name: owner.Name}}
	}
	return guard.Keys(ctx, r.env.Client, &clusterv1.Machine{}, func(machine *clusterv1.Machine) bool {
		return machine.Spec.InfrastructureRef.Name == part.GetName() || machine.Spec.Bootstrap.ConfigRef.Name == part.GetName()
	}, client.InNamespace(part.GetNamespace()))
}

func (r *reconciler) reconcile(ctx context.Context, pass *machinePass) error {
	machine := pass.Object
	if waiting := census.Join(pass, machine.Spec.ClusterName); waiting != "" {
		summarize(machine, waiting, time.Now())
		return nil
	}
	config, configErr := claim[*bootstrapv1.KubeadmConfig](ctx, r, machine, "spec.bootstrap.configRef", machine.Spec.Bootstrap.ConfigRef)
	if configErr == nil {
		observeBootstrap(machine, config)
	}
	infrastructure, infrastructureErr := claim[contract.InfrastructureMachine](ctx, r, machine, "spec.infrastructureRef", machine.Spec.InfrastructureRef)
	if infrastructureErr == nil {
		observeInfrastructure(machine, infrastructure)
	}
	err := errors.Join(configErr, infrastructureErr, r.followNode(ctx, pass, infrastructure))
	if census.IsLost(machine) && metav1.GetControllerOf(machine) == nil {
		census.Stall(pass, census.Condition(machine, clusterv1.InfrastructureReadyCondition).Message+"; no owner will replace this Machine, so delete it and apply it again")
	}
	if wait := summarize(machine, "", time.Now()); wait > 0 {
		pass.AgainAfter(wait)
	}
	return err
}

// part reads an object that a machine refers to. It is nil if there is none, and a permanent error if the machine cannot have it.
func part[T client.Object](ctx context.Context, r *reconciler, machine *clusterv1.Machine, ref clusterv1.ContractVersionedObjectReference) (none T, err error) {
	if !ref.IsDefined() {
		return none, nil
	}
	obj, err := r.catalog.Get(ctx, r.env.Client, machine.Namespace, ref)
	if err != nil {
		return none, client.IgnoreNotFound(err)
	}
	typed, fits := obj.(T)
	if !fits {
		return none, fault.Permanentf("a Machine cannot use the kind %s there; refer to an infrastructure machine and a KubeadmConfig, not to templates", ref.Kind)
	}
	if owner := metav1.GetControllerOf(obj); owner != nil && owner.Kind == kind && owner.Name != machine.Name {
		return none, fault.Permanentf("%s/%s belongs to Machine/%s; give each Machine its own", ref.Kind, ref.Name, owner.Name)
	}
	return typed, nil
}

// claim is part, and labels and owns what it finds. The write is not merged with others, so that of two Machines that race, one loses.
func claim[T client.Object](ctx context.Context, r *reconciler, machine *clusterv1.Machine, field string, ref clusterv1.ContractVersionedObjectReference) (T, error) {
	obj, err := part[T](ctx, r, machine, ref)
	if err != nil {
		return obj, fmt.Errorf("%s: %w", field, err)
	}
	if isNil(obj) || (metav1.IsControlledBy(obj, machine) && obj.GetLabels()[clusterv1.ClusterNameLabel] == machine.Spec.ClusterName) {
		return obj, nil
	}
	before, _ := obj.DeepCopyObject().(client.Object)
	census.SetLabel(obj, clusterv1.ClusterNameLabel, machine.Spec.ClusterName)
	if err := controllerutil.SetControllerReference(machine, obj, r.catalog.Scheme); err != nil {
		return obj, fault.Permanentf("%s: %w; remove that owner reference", field, err)
	}
	return obj, client.IgnoreNotFound(r.env.Client.Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}

func isNil[T client.Object](obj T) bool {
	var none T
	return any(obj) == any(none)
}
