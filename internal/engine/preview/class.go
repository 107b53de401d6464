package preview

import (
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/controller/topology"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Expand returns what a Cluster's class makes of it, which is nothing if it has none.
func (p Planner) Expand(ctx context.Context, store client.Reader, cluster *clusterv1.Cluster) (topology.Expansion, error) {
	return topology.Expand(ctx, store, p.Catalog, p.Renderer, cluster)
}

// expand makes the edits that a Cluster's class calls for, in future, and returns them.
func (p Planner) expand(ctx context.Context, future *manifest.Set, cluster *clusterv1.Cluster, report *plan.Report) ([]Edit, error) {
	expansion, err := p.Expand(ctx, future, cluster)
	if err != nil {
		return nil, err
	}
	addFindings(report, cluster, expansion.Findings)
	edits := foresee(report, expansion.Edits)
	enact(future, edits)
	return edits, nil
}

// foresee returns all of an expansion's edits, and notes those that must wait.
func foresee(report *plan.Report, planned []topology.Edit) []Edit {
	edits := make([]Edit, len(planned))
	for i, edit := range planned {
		edits[i] = Edit{Before: edit.Before, After: edit.After}
		if edit.Waits != "" {
			report.Forecasts = append(report.Forecasts, plan.Finding{Object: inspect.Name(edits[i].Object()), Message: "waits, as " + edit.Waits})
		}
	}
	return edits
}

func addFindings(report *plan.Report, obj client.Object, found rules.Findings) {
	for _, finding := range found.Errors {
		report.Problems = append(report.Problems, plan.Finding{Object: inspect.Name(obj), Field: finding.Field, Message: finding.Message})
	}
	for _, finding := range found.Warnings {
		report.Warnings = append(report.Warnings, plan.Finding{Object: inspect.Name(obj), Field: finding.Field, Message: finding.Message})
	}
}

// unexpanded names an object that the cluster's class has yet to change. For the infrastructure, only those that are due count.
func (p Planner) unexpanded(ctx context.Context, store client.Reader, cluster *clusterv1.Cluster, goal Goal) (string, error) {
	expansion, err := p.Expand(ctx, store, cluster)
	if err != nil {
		return "", err
	}
	if err := expansion.Findings.Err(); err != nil {
		return "", fault.Mark(err, fault.Permanent)
	}
	for _, edit := range expansion.Edits {
		if goal == GoalReady || edit.Waits == "" {
			return "the class's changes to " + inspect.Name(Edit{edit.Before, edit.After}.Object()), nil
		}
	}
	return "", nil
}
