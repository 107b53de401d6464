// Package inspect gathers a cluster's objects from the store, and says how they are doing.
package inspect

import (
	"context"
	"errors"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// Cluster is a Cluster and what belongs to it.
type Cluster struct {
	*clusterv1.Cluster
	// Infrastructure is nil if it is missing.
	Infrastructure client.Object
	// Groups holds the control plane, then the MachineDeployments, then the MachineSets that have no owner.
	Groups []Group
	Pools  []Pool
	// Loose holds the machines of no group.
	Loose []Member
	// Rest holds the health checks, the kops objects that it comes from, and the deployments' MachineSets.
	Rest []client.Object
}

// Group is a KubeadmControlPlane, a MachineDeployment or a MachineSet, with its machines.
type Group struct {
	Object  guard.Conditioned
	Members []Member
}

// Member is a Machine and its parts, which are nil where missing.
type Member struct {
	*clusterv1.Machine
	Infrastructure, Bootstrap client.Object
}

// Kind returns an object's kind, which typed objects do not always carry. kops's Cluster gets its group too.
func Kind(obj client.Object) string {
	if _, isKops := obj.(*kopsv1.Cluster); isKops {
		return kopsv1.ClusterKindInGroup
	}
	return reflect.TypeOf(obj).Elem().Name()
}

// Name returns "Kind/name".
func Name(obj client.Object) string { return Kind(obj) + "/" + obj.GetName() }

// Load gathers a cluster's objects. Those that are missing are left out.
func Load(ctx context.Context, store client.Reader, catalog contract.Catalog, cluster *clusterv1.Cluster) (*Cluster, error) {
	var errs []error
	optional := func(ref clusterv1.ContractVersionedObjectReference) client.Object {
		if !ref.IsDefined() {
			return nil
		}
		obj, err := catalog.Get(ctx, store, cluster.Namespace, ref)
		if err != nil && !apierrors.IsNotFound(err) && !fault.IsPermanent(err) {
			errs = append(errs, err)
		}
		return obj
	}
	members := func(kind client.Object) []client.Object {
		objects, err := guard.List(ctx, store, catalog.Scheme, kind, guard.Members(cluster.Namespace, cluster.Name))
		errs = append(errs, err)
		return objects
	}

	c := &Cluster{Cluster: cluster, Infrastructure: optional(cluster.Spec.InfrastructureRef), Rest: members(&clusterv1.MachineHealthCheck{})}
	if cluster.Labels[kopsv1.MadeForLabel] != "" {
		c.Rest = slices.Concat(c.Rest, members(&kopsv1.Cluster{}), members(&kopsv1.InstanceGroup{}))
	}
	groupOf := map[string]int{}
	owners := slices.Concat([]client.Object{optional(cluster.Spec.ControlPlaneRef)}, members(&clusterv1.MachineDeployment{}), members(&clusterv1.MachineSet{}))
	for _, obj := range owners {
		owner, ok := obj.(guard.Conditioned)
		if !ok {
			continue
		}
		if i, owned := groupOf[controllerName(owner)]; owned {
			groupOf[Name(owner)] = i
			c.Rest = append(c.Rest, owner)
			continue
		}
		groupOf[Name(owner)] = len(c.Groups)
		c.Groups = append(c.Groups, Group{Object: owner})
	}
	for _, obj := range members(&clusterv1.Machine{}) {
		machine, _ := obj.(*clusterv1.Machine)
		member := Member{Machine: machine, Infrastructure: optional(machine.Spec.InfrastructureRef), Bootstrap: optional(machine.Spec.Bootstrap.ConfigRef)}
		if i, owned := groupOf[controllerName(machine)]; owned {
			c.Groups[i].Members = append(c.Groups[i].Members, member)
		} else {
			c.Loose = append(c.Loose, member)
		}
	}
	for _, obj := range members(&clusterv1.MachinePool{}) {
		var pool Pool
		pool.MachinePool, _ = obj.(*clusterv1.MachinePool)
		pool.Infrastructure, _ = optional(pool.Spec.Template.Spec.InfrastructureRef).(contract.InfrastructurePool)
		pool.Bootstrap, _ = optional(pool.Spec.Template.Spec.Bootstrap.ConfigRef).(*bootstrapv1.KubeadmConfig)
		c.Pools = append(c.Pools, pool)
	}
	return c, errors.Join(errs...)
}

func controllerName(obj client.Object) string {
	if owner := metav1.GetControllerOf(obj); owner != nil {
		return owner.Kind + "/" + owner.Name
	}
	return ""
}

// Only returns the cluster with no machines but those of one group, named as "Kind/name".
func (c *Cluster) Only(group string) *Cluster {
	narrowed := *c
	narrowed.Loose, narrowed.Pools = nil, nil
	narrowed.Groups = slices.DeleteFunc(slices.Clone(c.Groups), func(g Group) bool { return Name(g.Object) != group })
	return &narrowed
}

// Members returns every machine.
func (c *Cluster) Members() []Member {
	var all []Member
	for _, group := range c.Groups {
		all = append(all, group.Members...)
	}
	return append(all, c.Loose...)
}

// Objects returns everything that was gathered, the most specific first and the Cluster last.
func (c *Cluster) Objects() []client.Object {
	objects := []client.Object{c.Infrastructure}
	for _, member := range c.Members() {
		objects = append(objects, member.Infrastructure, member.Bootstrap, member.Machine)
	}
	for _, pool := range c.Pools {
		objects = append(objects, pool.objects()...)
	}
	objects = append(objects, c.Rest...)
	for _, group := range c.Groups {
		objects = append(objects, group.Object)
	}
	return slices.DeleteFunc(append(objects, c.Cluster), func(obj client.Object) bool { return obj == nil })
}

// Templates returns the references to what the group's machines are made from.
func (g Group) Templates() []clusterv1.ContractVersionedObjectReference {
	var spec clusterv1.MachineSpec
	switch owner := g.Object.(type) {
	case *controlplanev1.KubeadmControlPlane:
		spec.InfrastructureRef = owner.Spec.MachineTemplate.Spec.InfrastructureRef
	case *clusterv1.MachineDeployment:
		spec = owner.Spec.Template.Spec
	case *clusterv1.MachineSet:
		spec = owner.Spec.Template.Spec
	}
	return []clusterv1.ContractVersionedObjectReference{spec.InfrastructureRef, spec.Bootstrap.ConfigRef}
}

// Replicas returns how many machines the group should have.
func (g Group) Replicas() int {
	var replicas *int32
	switch owner := g.Object.(type) {
	case *controlplanev1.KubeadmControlPlane:
		replicas = owner.Spec.Replicas
	case *clusterv1.MachineDeployment:
		replicas = owner.Spec.Replicas
	case *clusterv1.MachineSet:
		replicas = owner.Spec.Replicas
	}
	if replicas == nil {
		return 1
	}
	return int(*replicas)
}
