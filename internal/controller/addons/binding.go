package addons

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/workload"
)

const (
	// refusalsAnnotation holds what the cluster said to each set that it refused, as a binding has no status.
	refusalsAnnotation = "bulkhead.dev/refusals"
	maxRefusal         = 1000
)

func refusals(bound *binding) map[string]string {
	var bySet map[string]string
	if json.Unmarshal([]byte(bound.Annotations[refusalsAnnotation]), &bySet) != nil {
		return nil
	}
	return bySet
}

func setRefusals(bound *binding, bySet map[string]string) {
	var encoded []byte
	if len(bySet) > 0 {
		encoded, _ = json.Marshal(bySet)
	}
	guard.SetAnnotation(bound, refusalsAnnotation, string(encoded))
}

type bindingController struct {
	env      guard.Env
	clusters *workload.Clusters
}

func newBindingController(env guard.Env, clusters *workload.Clusters) guard.Controller {
	c := bindingController{env: env, clusters: clusters}
	bindingsBeside := func(ctx context.Context, set *resourceSet) []types.NamespacedName {
		return guard.Keys(ctx, env.Client, &binding{}, nil, client.InNamespace(set.Namespace))
	}
	return guard.Wrap(env, &binding{}, guard.Reconciler[*binding]{
		Name: "clusterresourcesetbinding", Reconcile: c.reconcile,
		Watches: append(watchResources(env.Client, bindingsBeside), guard.On(&resourceSet{}, bindingsBeside).If(guard.Edited)),
	})
}

func (c bindingController) reconcile(ctx context.Context, pass *guard.Pass[*binding]) error {
	bound, cluster := pass.Object, &clusterv1.Cluster{}
	err := c.env.Client.Get(ctx, client.ObjectKeyFromObject(bound), cluster)
	if apierrors.IsNotFound(err) || err == nil && (!cluster.DeletionTimestamp.IsZero() || isOfPredecessor(bound, cluster)) {
		return client.IgnoreNotFound(c.env.Client.Delete(ctx, bound))
	} else if err != nil {
		return err
	}
	sets, err := liveSets(ctx, c.env.Client, bound.Namespace)
	if err != nil {
		return err
	}
	bound.Spec.Bindings = slices.DeleteFunc(bound.Spec.Bindings, func(entry addonsv1.ResourceSetBinding) bool {
		return !slices.ContainsFunc(sets, func(set *resourceSet) bool { return set.Name == entry.ClusterResourceSetName })
	})
	sets = slices.DeleteFunc(sets, func(set *resourceSet) bool { return !selects(set, cluster) })
	if len(sets) == 0 && len(bound.Spec.Bindings) == 0 {
		return client.IgnoreNotFound(c.env.Client.Delete(ctx, bound))
	}
	refused := map[string]string{}
	var errs []error
	for _, set := range sets {
		err := c.applySet(ctx, cluster, set, bound)
		if workload.IsUnreachable(err) {
			pass.Poll()
			return nil
		} else if err != nil {
			text := strings.ReplaceAll(err.Error(), "\n", "; ")
			refused[set.Name] = strings.ToValidUTF8(text[:min(len(text), maxRefusal)], "")
			errs = append(errs, fmt.Errorf("ClusterResourceSet %s: %s", set.Name, refused[set.Name]))
		}
	}
	setRefusals(bound, refused)
	return errors.Join(errs...)
}

// isOfPredecessor reports whether the binding describes an earlier cluster of the same name.
func isOfPredecessor(bound *binding, cluster *clusterv1.Cluster) bool {
	return slices.ContainsFunc(bound.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.Kind == clusterv1.ClusterKind && owner.UID != cluster.UID
	})
}

func (c bindingController) applySet(ctx context.Context, cluster *clusterv1.Cluster, set *resourceSet, bound *binding) error {
	if guard.PauseReason(set, nil) != "" {
		return nil
	}
	var errs []error
	for _, r := range owed(set, bound, readResources(ctx, c.env.Client, set)) {
		if r.err != nil {
			// The set's own controller reports it.
			continue
		}
		err := c.applyResource(ctx, cluster, r, reapplies(set))
		if workload.IsUnreachable(err) {
			return err
		} else if err != nil {
			errs = append(errs, fmt.Errorf("%s %s: %w", r.ref.Kind, r.ref.Name, err))
			bound.GetOrCreateBinding(set).SetBinding(addonsv1.ResourceBinding{ResourceRef: r.ref, Applied: new(false)})
			continue
		}
		bound.GetOrCreateBinding(set).SetBinding(addonsv1.ResourceBinding{
			ResourceRef: r.ref, Hash: r.hash, Applied: new(true), LastAppliedTime: metav1.Now().Rfc3339Copy(),
		})
	}
	return errors.Join(errs...)
}

func (c bindingController) applyResource(ctx context.Context, cluster *clusterv1.Cluster, r resource, overwrite bool) error {
	if len(r.objects) == 0 {
		return nil
	}
	target, err := c.clusters.For(ctx, cluster)
	if err != nil {
		return err
	}
	if overwrite {
		return target.Apply(ctx, r.objects)
	}
	return target.Create(ctx, r.objects)
}
