package preview

import (
	"context"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/kops/expand"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Translate returns what a kops Cluster and its groups stand for.
func (p Planner) Translate(ctx context.Context, store client.Reader, source *kopsv1.Cluster) (expand.Expansion, error) {
	return expand.Expand(ctx, store, p.Catalog, source)
}

// translate makes, in future, the edits that follow from those to kops objects. It returns them, and a report for each of their clusters.
func (p Planner) translate(ctx context.Context, future *manifest.Set, edits []Edit) (made []Edit, reports []ClusterPlan, err error) {
	for _, edit := range edits {
		key := client.ObjectKeyFromObject(edit.Object())
		if group, ok := edit.Object().(*kopsv1.InstanceGroup); ok {
			key.Name = group.ClusterName()
		} else if _, ok := edit.Object().(*kopsv1.Cluster); !ok {
			continue
		}
		source := &kopsv1.Cluster{}
		if slices.ContainsFunc(reports, ClusterPlan{Namespace: key.Namespace, Name: key.Name}.isFor) || future.Get(ctx, key, source) != nil {
			continue
		}
		expansion, err := p.Translate(ctx, future, source)
		if err != nil {
			return nil, nil, err
		}
		report := ClusterPlan{Namespace: key.Namespace, Name: key.Name}
		for _, found := range expansion.Findings {
			addFindings(&report.Report, found.Source, found.Findings)
		}
		own := foresee(&report.Report, expansion.Edits)
		enact(future, own)
		made, reports = append(made, own...), append(reports, report)
	}
	return made, reports, nil
}

func (c ClusterPlan) isFor(other ClusterPlan) bool {
	return c.Namespace == other.Namespace && c.Name == other.Name
}

// withReports puts the findings of translations into their clusters' plans. One that failed may have no plan yet.
func withReports(clusters, reports []ClusterPlan) []ClusterPlan {
	for _, report := range reports {
		if i := slices.IndexFunc(clusters, report.isFor); i >= 0 {
			clusters[i].Merge(report.Report)
		} else if len(report.Problems) > 0 {
			clusters = append(clusters, report)
		}
	}
	return clusters
}

// untranslated names an object that is not yet as the cluster's kops manifests have it.
func (p Planner) untranslated(ctx context.Context, store client.Reader, cluster *clusterv1.Cluster, goal Goal) (string, error) {
	source := &kopsv1.Cluster{}
	if err := store.Get(ctx, client.ObjectKeyFromObject(cluster), source); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	expansion, err := p.Translate(ctx, store, source)
	if err == nil {
		err = fault.Mark(expansion.Err(), fault.Permanent)
	}
	for _, edit := range expansion.Edits {
		if goal == GoalReady || edit.Waits == "" {
			return "the changes to " + inspect.Name(Edit{edit.Before, edit.After}.Object()), err
		}
	}
	return "", err
}
