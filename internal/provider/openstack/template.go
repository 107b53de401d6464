package openstack

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// templates publishes what a node of each worker template offers, so that an autoscaler can grow a group from zero.
func (r reconciler) templates() guard.Controller {
	kind := &infrav1.OpenStackMachineTemplate{}
	return guard.Wrap(r.env, kind, guard.Reconciler[*infrav1.OpenStackMachineTemplate]{
		Name: "openstackmachinetemplate", IgnoreStatus: true, Reconcile: r.reconcileTemplate,
		Watches: []guard.Watch{
			guard.On(&clusterv1.MachineSet{}, func(_ context.Context, set *clusterv1.MachineSet) []types.NamespacedName {
				return []types.NamespacedName{{Namespace: set.Namespace, Name: set.Spec.Template.Spec.InfrastructureRef.Name}}
			}).If(guard.Edited),
			guard.On(&infrav1.OpenStackCluster{}, func(ctx context.Context, infra *infrav1.OpenStackCluster) []types.NamespacedName {
				unknown := func(template *infrav1.OpenStackMachineTemplate) bool { return len(template.Status.Capacity) == 0 }
				return guard.Keys(ctx, r.env.Client, kind, unknown, client.InNamespace(infra.Namespace))
			}).If(guard.Edited),
		},
	})
}

func (r reconciler) reconcileTemplate(ctx context.Context, pass *guard.Pass[*infrav1.OpenStackMachineTemplate]) error {
	template, spec := pass.Object, &pass.Object.Spec.Template.Spec
	sets, err := guard.List(ctx, r.env.Client, r.env.Client.Scheme(), &clusterv1.MachineSet{}, client.InNamespace(template.Namespace), client.UnsafeDisableDeepCopy)
	user, used := first(sets, func(set *clusterv1.MachineSet) bool {
		ref := set.Spec.Template.Spec.InfrastructureRef
		return ref.Kind == Kinds().Machine.Kind+"Template" && ref.Name == template.Name && set.DeletionTimestamp.IsZero()
	})
	if !used {
		return err
	}
	infra, err := r.clusterOf(ctx, template.Namespace, user.Spec.ClusterName)
	if infra == nil {
		return err
	}
	account, err := connect(ctx, r.connector, r.env.Client, template, ptr.Deref(spec.IdentityRef, infra.Spec.IdentityRef))
	if err != nil {
		return err
	}
	// A name can come to mean another flavor, and a reply can lack part of it.
	pass.AgainAfter(r.env.Resync)
	lookup := &resolver{account: account.Sharing(r.env.Resync / 2)}
	path := specPath.Child("template", "spec")
	flavor, image := byName(ctx, lookup, cloud.Flavors, path.Child("flavor"), spec.Flavor), lookup.image(ctx, path.Child("image"), spec.Image)
	if flavor.VCPUs == 0 || flavor.RAMMiB == 0 || lookup.err != nil {
		return errors.Join(append(lookup.problems, lookup.err)...)
	}
	diskGiB := flavor.DiskGiB
	if spec.RootVolume != nil {
		diskGiB = int64(spec.RootVolume.SizeGiB)
	}
	template.Status = infrav1.MachineTemplateStatus{
		NodeInfo: infrav1.NodeInfo{OperatingSystem: cmp.Or(image.OS, "linux")},
		Capacity: corev1.ResourceList{
			corev1.ResourceCPU:              *resource.NewQuantity(flavor.VCPUs, resource.DecimalSI),
			corev1.ResourceMemory:           *resource.NewQuantity(flavor.RAMMiB<<20, resource.BinarySI),
			corev1.ResourceEphemeralStorage: *resource.NewQuantity(diskGiB<<30, resource.BinarySI),
		},
	}
	return nil
}
