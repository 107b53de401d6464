package topology

import (
	"context"
	"reflect"
	"slices"
	"strings"

	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// inventory is the stored objects that a class has made for one cluster, in the order in which they may be deleted.
type inventory []client.Object

// madeKinds returns an empty object of each kind that a class makes.
func madeKinds(catalog contract.Catalog) []client.Object {
	return slices.Concat(
		[]client.Object{&clusterv1.MachineHealthCheck{}, &clusterv1.MachineDeployment{}, &clusterv1.MachinePool{}, &controlplanev1.KubeadmControlPlane{}},
		[]client.Object{&bootstrapv1.KubeadmConfigTemplate{}, &bootstrapv1.KubeadmConfig{}}, catalog.PoolKinds(),
		catalog.MachineTemplateKinds(), catalog.ClusterKinds())
}

func takeInventory(ctx context.Context, store client.Reader, catalog contract.Catalog, cluster *clusterv1.Cluster) (inventory, error) {
	var made inventory
	for _, kind := range madeKinds(catalog) {
		objects, err := guard.List(ctx, store, catalog.Scheme, kind, guard.Members(cluster.Namespace, cluster.Name))
		if err != nil {
			return nil, err
		}
		made = append(made, slices.DeleteFunc(objects, func(obj client.Object) bool { return !isMade(obj) })...)
	}
	return made, nil
}

func isMade(obj client.Object) bool {
	_, owned := obj.GetLabels()[clusterv1.ClusterTopologyOwnedLabel]
	// A machine's own KubeadmConfig inherits the label.
	_, isConfig := obj.(*bootstrapv1.KubeadmConfig)
	return owned && (!isConfig || obj.GetLabels()[clusterv1.ClusterTopologyMachinePoolNameLabel] != "")
}

func kindOf(obj client.Object) string { return reflect.TypeOf(obj).Elem().Name() }

func nameOf(obj client.Object) string { return kindOf(obj) + "/" + obj.GetName() }

func (in inventory) find(kind, name string) client.Object {
	for _, obj := range in {
		if obj.GetName() == name && kindOf(obj) == kind {
			return obj
		}
	}
	return nil
}

func (in inventory) controlPlane(cluster *clusterv1.Cluster) *controlplanev1.KubeadmControlPlane {
	found, _ := in.find(cluster.Spec.ControlPlaneRef.Kind, cluster.Spec.ControlPlaneRef.Name).(*controlplanev1.KubeadmControlPlane)
	return found
}

// deployment finds a group by its name in the topology.
func (in inventory) deployment(group string) *clusterv1.MachineDeployment {
	for _, obj := range in {
		if deployment, ok := obj.(*clusterv1.MachineDeployment); ok && deployment.Labels[clusterv1.ClusterTopologyMachineDeploymentNameLabel] == group {
			return deployment
		}
	}
	return nil
}

// userOf returns a control plane or deployment that still refers to a template, or nil.
func (in inventory) userOf(template client.Object) client.Object {
	for _, obj := range in {
		var refs []clusterv1.ContractVersionedObjectReference
		switch group := obj.(type) {
		case *controlplanev1.KubeadmControlPlane:
			refs = append(refs, group.Spec.MachineTemplate.Spec.InfrastructureRef)
		case *clusterv1.MachineDeployment:
			refs = append(refs, group.Spec.Template.Spec.InfrastructureRef, group.Spec.Template.Spec.Bootstrap.ConfigRef)
		}
		if slices.ContainsFunc(refs, func(ref clusterv1.ContractVersionedObjectReference) bool {
			return ref.Kind == kindOf(template) && ref.Name == template.GetName()
		}) {
			return obj
		}
	}
	return nil
}

// dropUnwanted deletes the groups, health checks and templates that the topology no longer asks for.
func (e *expander) dropUnwanted() {
	wanted := map[string]bool{}
	for _, obj := range e.result.Objects {
		wanted[nameOf(obj)] = true
	}
	for _, obj := range e.stored {
		kind := kindOf(obj)
		// An infrastructure cluster or a control plane goes only with its Cluster, and a pool takes its own parts along.
		droppable := kind == "MachineDeployment" || kind == contract.PoolKind || kind == "MachineHealthCheck" || strings.HasSuffix(kind, clusterv1.TemplateSuffix)
		if !droppable || wanted[nameOf(obj)] || !obj.GetDeletionTimestamp().IsZero() {
			continue
		}
		edit := Edit{Before: obj}
		if user := e.stored.userOf(obj); user != nil && slices.Contains(e.result.deferred, user.GetLabels()[clusterv1.ClusterTopologyMachineDeploymentNameLabel]) {
			continue
		} else if user != nil {
			edit.Waits = nameOf(user) + " still uses it"
		}
		e.result.Edits = append(e.result.Edits, edit)
	}
}
