package expand

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/topology"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// holdLimit is how long controllers stay away from a cluster if the process dies while changing its parts.
const holdLimit = time.Minute

type reconciler struct {
	env     guard.Env
	catalog contract.Catalog
}

// New returns the controllers of kops's Cluster and InstanceGroup.
func New(env guard.Env, catalog contract.Catalog) []guard.Controller {
	r := reconciler{env, catalog}
	named := func(label string) func(context.Context, client.Object) []types.NamespacedName {
		return func(_ context.Context, obj client.Object) []types.NamespacedName {
			if name := obj.GetLabels()[label]; name != "" {
				return []types.NamespacedName{{Namespace: obj.GetNamespace(), Name: name}}
			}
			return nil
		}
	}
	watches := []guard.Watch{guard.On[client.Object](&kopsv1.InstanceGroup{}, named(kopsv1.ClusterLabel)).If(guard.Edited)}
	for _, kind := range madeKinds() {
		watches = append(watches, guard.On(kind, named(kopsv1.MadeForLabel)).If(func(before, after client.Object) bool {
			return guard.Edited(before, after) || runningVersion(before) != runningVersion(after)
		}))
	}
	return []guard.Controller{
		guard.Wrap(env, &kopsv1.Cluster{}, guard.Reconciler[*kopsv1.Cluster]{
			Name: "kops-cluster", Finalizer: kopsv1.Finalizer, IgnoreStatus: true, Reconcile: r.reconcile, Finalize: r.finalize, Watches: watches,
		}),
		guard.Wrap(env, &kopsv1.InstanceGroup{}, guard.Reconciler[*kopsv1.InstanceGroup]{
			Name: "kops-group", Finalizer: kopsv1.Finalizer, IgnoreStatus: true, Finalize: r.finalizeGroup,
			// A group is translated with its Cluster.
			Reconcile: func(context.Context, *guard.Pass[*kopsv1.InstanceGroup]) error { return nil },
		}),
	}
}

func runningVersion(obj client.Object) string {
	if plane, ok := obj.(*controlplanev1.KubeadmControlPlane); ok {
		return plane.Status.Version
	}
	return ""
}

func (r reconciler) reconcile(ctx context.Context, pass *guard.Pass[*kopsv1.Cluster]) error {
	source, cluster := pass.Object, pass.Cluster
	if cluster != nil && cluster.Labels[kopsv1.MadeForLabel] == source.Name && isGoing(cluster) {
		return client.IgnoreNotFound(r.env.Client.Delete(ctx, source.DeepCopy()))
	}
	expansion, err := Expand(ctx, r.env.Client, r.catalog, source)
	if err != nil {
		return err
	}
	if err := expansion.Err(); err != nil {
		return fault.Mark(err, fault.Permanent|fault.Refused)
	}
	due := slices.DeleteFunc(expansion.Edits, func(edit topology.Edit) bool { return edit.Waits != "" })
	if cluster == nil || len(due) < 2 {
		return topology.Write(ctx, r.env, due)
	}
	// Between two writes, a pool could start a machine with one version's programs and another's settings.
	hold := func(until string) error {
		return guard.Edit(ctx, r.env, cluster.DeepCopy(), func(c *clusterv1.Cluster) { guard.SetAnnotation(c, guard.HoldAnnotation, until) })
	}
	until := time.Now().Add(holdLimit).UTC().Format(time.RFC3339)
	if err := hold(until); err != nil {
		return err
	}
	cluster = cluster.DeepCopy()
	guard.SetAnnotation(cluster, guard.HoldAnnotation, until)
	return errors.Join(topology.Write(ctx, r.env, due), hold(""))
}

// finalize lets the Cluster take its parts down in their order, and then removes whatever it does not know of.
func (r reconciler) finalize(ctx context.Context, pass *guard.Pass[*kopsv1.Cluster]) (bool, error) {
	objects, err := made(ctx, r.env.Client, pass.Object)
	if err != nil {
		return false, err
	}
	if cluster, ok := find(objects, &clusterv1.Cluster{ObjectMeta: pass.Object.ObjectMeta}).(*clusterv1.Cluster); ok {
		if err := r.delete(ctx, cluster); err != nil {
			return false, err
		}
		return false, client.IgnoreNotFound(guard.Edit(ctx, r.env, cluster, func(c *clusterv1.Cluster) { controllerutil.RemoveFinalizer(c, kopsv1.Finalizer) }))
	}
	groups, err := Groups(ctx, r.env.Client, client.ObjectKeyFromObject(pass.Object))
	for _, group := range groups {
		objects = append(objects, group)
	}
	err = errors.Join(err, r.delete(ctx, objects...))
	return err == nil && len(objects) == 0, err
}

// finalizeGroup deletes the group's pool itself, so that a fault elsewhere in the cluster's manifests cannot block that.
func (r reconciler) finalizeGroup(ctx context.Context, pass *guard.Pass[*kopsv1.InstanceGroup]) (bool, error) {
	group := pass.Object
	pools, err := guard.List(ctx, r.env.Client, r.catalog.Scheme, client.Object(&clusterv1.MachinePool{}), client.InNamespace(group.Namespace),
		client.MatchingLabels{kopsv1.MadeForLabel: group.ClusterName(), kopsv1.GroupLabel: group.ShortName()})
	err = errors.Join(err, r.delete(ctx, pools...))
	return err == nil && len(pools) == 0, err
}

func (r reconciler) delete(ctx context.Context, objects ...client.Object) (err error) {
	for _, obj := range objects {
		if own, ok := obj.DeepCopyObject().(client.Object); ok && !isGoing(obj) {
			err = errors.Join(err, client.IgnoreNotFound(r.env.Client.Delete(ctx, own)))
		}
	}
	return err
}
