// Package addons applies the manifests of ClusterResourceSets to the clusters that they select.
//
// The work is done per cluster, by the controller of its binding, so a slow cluster delays no other.
// The controller of a set only creates bindings and reports on them.
package addons

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/workload"
)

type (
	resourceSet = addonsv1.ClusterResourceSet
	binding     = addonsv1.ClusterResourceSetBinding
)

// New returns the controllers of sets and of their bindings.
func New(env guard.Env, clusters *workload.Clusters) []guard.Controller {
	return []guard.Controller{newSetController(env), newBindingController(env, clusters)}
}

// Pending says which add-ons a cluster still lacks, and is empty once it has them all.
// The error is permanent if one cannot be applied until a person adds or corrects a resource.
func Pending(ctx context.Context, store client.Reader, cluster *clusterv1.Cluster) (string, error) {
	sets, err := liveSets(ctx, store, cluster.Namespace)
	if err != nil {
		return "", err
	}
	bound := &binding{}
	if err := store.Get(ctx, client.ObjectKeyFromObject(cluster), bound); client.IgnoreNotFound(err) != nil {
		return "", err
	}
	var waits []string
	var errs []error
	for _, set := range sets {
		if !selects(set, cluster) || guard.PauseReason(set, nil) != "" {
			continue
		}
		due := owed(set, bound, readResources(ctx, store, set))
		for _, resource := range due {
			if resource.err != nil {
				errs = append(errs, fmt.Errorf("ClusterResourceSet/%s: %w", set.Name, resource.err))
			}
		}
		if refusal := refusals(bound)[set.Name]; refusal != "" && len(due) > 0 {
			waits = append(waits, fmt.Sprintf("ClusterResourceSet/%s (%s)", set.Name, refusal))
		} else if len(due) > 0 {
			waits = append(waits, "ClusterResourceSet/"+set.Name)
		}
	}
	return strings.Join(waits, ", "), errors.Join(errs...)
}

func liveSets(ctx context.Context, store client.Reader, namespace string) ([]*resourceSet, error) {
	var list addonsv1.ClusterResourceSetList
	if err := store.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("list ClusterResourceSets: %w", err)
	}
	var sets []*resourceSet
	for i := range list.Items {
		if list.Items[i].DeletionTimestamp.IsZero() {
			sets = append(sets, &list.Items[i])
		}
	}
	slices.SortFunc(sets, func(a, b *resourceSet) int { return strings.Compare(a.Name, b.Name) })
	return sets, nil
}

// selects is false for an empty selector, which would otherwise reach every cluster by accident.
func selects(set *resourceSet, cluster *clusterv1.Cluster) bool {
	selector, err := metav1.LabelSelectorAsSelector(&set.Spec.ClusterSelector)
	return err == nil && !selector.Empty() && selector.Matches(labels.Set(cluster.Labels)) && cluster.DeletionTimestamp.IsZero()
}

func reapplies(set *resourceSet) bool {
	return set.Spec.Strategy == string(addonsv1.ClusterResourceSetStrategyReconcile)
}

// owed returns those of a set's resources that a cluster lacks.
func owed(set *resourceSet, bound *binding, resources []resource) []resource {
	entry := &addonsv1.ResourceSetBinding{}
	for i := range bound.Spec.Bindings {
		if bound.Spec.Bindings[i].ClusterResourceSetName == set.Name {
			entry = &bound.Spec.Bindings[i]
		}
	}
	return slices.DeleteFunc(slices.Clone(resources), func(r resource) bool {
		return entry.IsApplied(r.ref) && (!reapplies(set) || entry.GetResource(r.ref).Hash == r.hash)
	})
}
