// Package preview works out what a change to the store would do, with the controllers' own decisions.
package preview

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/template"
)

// atOnce bounds how many objects or clusters are worked on side by side.
const atOnce = 16

// Edit is one object before and after a change. Before is nil for a new one, and After for a deleted one.
type Edit struct{ Before, After client.Object }

// Object returns the object's latest state.
func (e Edit) Object() client.Object { return cmp.Or(e.After, e.Before) }

// Plan is all that a change would do. Its JSON form is a public contract.
type Plan struct {
	// Changes is false when there is nothing to do, in the store or in the cloud.
	Changes  bool           `json:"changes"`
	Objects  []ObjectChange `json:"objects"`
	Clusters []ClusterPlan  `json:"clusters"`
}

// ObjectChange is a change to one stored object.
type ObjectChange struct {
	Verb      plan.Verb `json:"verb"`
	Namespace string    `json:"namespace,omitempty"`
	// Object is "Kind/name".
	Object  string        `json:"object"`
	Changes []plan.Change `json:"changes,omitempty"`
}

// ClusterPlan is what follows for one of the clusters that the change concerns.
type ClusterPlan struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	plan.Report
}

// Planner previews changes.
type Planner struct {
	Catalog   contract.Catalog
	Renderer  *template.Renderer
	Providers []contract.Provider
	// Prepare, if set, is shown each cluster's future objects before its cloud is read.
	Prepare func(ctx context.Context, store client.Reader, objects ...client.Object)
}

// Preview reads the cloud and writes nothing. What goes wrong for one cluster is a problem in its plan alone.
func (p Planner) Preview(ctx context.Context, stored *manifest.Set, edits []Edit) (*Plan, error) {
	result := &Plan{Objects: []ObjectChange{}, Clusters: []ClusterPlan{}}
	future := Future(stored, edits)
	translated, reports, err := p.translate(ctx, future, edits)
	if err != nil {
		return nil, err
	}
	edits = slices.Concat(edits, translated)
	var changed []client.Object
	for _, edit := range edits {
		if differs, err := result.add(edit); err != nil {
			return nil, err
		} else if differs {
			changed = append(changed, edit.Object())
		}
	}
	clusters, err := p.concerned(ctx, future, edits, changed)
	if err != nil {
		return nil, err
	}

	result.Clusters = make([]ClusterPlan, len(clusters))
	generated := make([][]Edit, len(clusters))
	err = eachAtOnce(clusters, func(i int, cluster *clusterv1.Cluster) error {
		result.Clusters[i] = ClusterPlan{Namespace: cluster.Namespace, Name: cluster.Name}
		report := &result.Clusters[i].Report
		err := fault.Catch(func() (err error) {
			if generated[i], err = p.expand(ctx, future, cluster, report); err != nil || len(report.Problems) > 0 {
				return err
			}
			return p.previewCluster(ctx, future, cluster, report)
		})
		if err != nil {
			report.Problems = append(report.Problems, plan.Finding{Object: inspect.Name(cluster), Message: err.Error()})
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	for _, edit := range slices.Concat(generated...) {
		if _, err := result.add(edit); err != nil {
			return nil, err
		}
	}
	result.Clusters = withReports(result.Clusters, reports)
	result.Changes = len(result.Objects) > 0 || slices.ContainsFunc(result.Clusters, func(c ClusterPlan) bool { return len(c.Actions) > 0 })
	return result, nil
}

// Future returns the store as it is just after the edits, when what has finalizers is only marked as deleted.
func Future(stored *manifest.Set, edits []Edit) *manifest.Set {
	future := manifest.NewSet(stored.Objects()...)
	enact(future, edits)
	return future
}

func enact(future *manifest.Set, edits []Edit) {
	for _, edit := range edits {
		if edit.After != nil {
			future.Put(edit.After)
		} else if going, ok := edit.Before.DeepCopyObject().(client.Object); ok {
			going.SetDeletionTimestamp(new(metav1.Now()))
			future.Put(going)
		}
	}
}

// add lists an edit, unless it changes nothing.
func (p *Plan) add(edit Edit) (bool, error) {
	change := ObjectChange{Verb: plan.Update, Namespace: edit.Object().GetNamespace(), Object: inspect.Name(edit.Object())}
	switch {
	case edit.Before == nil:
		change.Verb = plan.Create
	case edit.After == nil:
		change.Verb = plan.Delete
	default:
		var err error
		if change.Changes, err = Diff(edit.Before, edit.After); err != nil || len(change.Changes) == 0 {
			return false, err
		}
	}
	// A Cluster may be edited twice: by the user, and then by its class.
	if i := slices.IndexFunc(p.Objects, func(c ObjectChange) bool { return c.Object == change.Object && c.Namespace == change.Namespace }); i < 0 {
		p.Objects = append(p.Objects, change)
	} else if p.Objects[i].Verb == plan.Update {
		p.Objects[i].Changes = append(p.Objects[i].Changes, change.Changes...)
	}
	return true, nil
}

func (p Planner) previewCluster(ctx context.Context, future *manifest.Set, cluster *clusterv1.Cluster, report *plan.Report) error {
	if reason := guard.PauseReason(cluster, cluster); reason != "" {
		report.Warnings = append(report.Warnings, plan.Finding{Object: inspect.Name(cluster), Message: "nothing happens in the cloud while " + reason})
		return nil
	}
	// Its class may just have given it references.
	if err := future.Get(ctx, client.ObjectKeyFromObject(cluster), cluster); err != nil {
		return err
	}
	view, err := inspect.Load(ctx, future, p.Catalog, cluster)
	if err != nil || view.Infrastructure == nil {
		return err
	}
	forecast, err := p.forecast(ctx, future, view)
	if err != nil {
		return err
	}
	report.Forecasts = append(report.Forecasts, forecast.Notes...)
	pools := plannedPools(view)
	if p.Prepare != nil {
		objects := []client.Object{view.Infrastructure}
		for _, machine := range forecast.Machines {
			if machine.Infrastructure != nil {
				objects = append(objects, machine.Infrastructure, machine.Machine)
			}
		}
		for _, pool := range pools {
			objects = append(objects, pool.Infrastructure)
		}
		p.Prepare(ctx, future, objects...)
	}
	i := slices.IndexFunc(p.Providers, func(provider contract.Provider) bool {
		return provider.Kinds().Cluster.Kind == cluster.Spec.InfrastructureRef.Kind
	})
	if i < 0 {
		return fmt.Errorf("no provider builds %s", cluster.Spec.InfrastructureRef.Kind)
	}
	cloud, err := p.Providers[i].Preview(ctx, contract.Proposal{
		Store: future, Cluster: cluster, Infrastructure: view.Infrastructure,
		Deleting: !cluster.DeletionTimestamp.IsZero(), Machines: forecast.Machines, Pools: pools,
	})
	report.Merge(cloud)
	return err
}
