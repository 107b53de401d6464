package preview

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Arrival previews objects that come from another store. In a take-over it reads the cloud too, and
// makes a problem of anything that would be destroyed there.
func (p Planner) Arrival(ctx context.Context, stored *manifest.Set, objects []client.Object, takeOver bool) (*Plan, error) {
	result := &Plan{Changes: len(objects) > 0, Objects: []ObjectChange{}, Clusters: []ClusterPlan{}}
	var edits []Edit
	for _, obj := range objects {
		before, err := Stored(ctx, stored, obj)
		if err != nil {
			return nil, err
		}
		if edits = append(edits, Edit{Before: before, After: obj}); before == nil {
			result.Objects = append(result.Objects, ObjectChange{Verb: plan.Create, Namespace: obj.GetNamespace(), Object: inspect.Name(obj)})
		}
	}
	if !takeOver {
		return result, nil
	}
	result, err := p.Preview(ctx, stored, edits)
	if err != nil {
		return nil, err
	}
	for i, cluster := range result.Clusters {
		for _, action := range cluster.Actions {
			if action.Verb == plan.Delete || action.Verb == plan.Replace {
				result.Clusters[i].Problems = append(result.Clusters[i].Problems, plan.Finding{Object: action.Object, Message: fmt.Sprintf(
					"Bulkhead would %s its %s, and a take-over destroys nothing; let Cluster API finish any rollout, or make that change there first", action.Verb, action.Resource)})
			}
		}
	}
	return result, nil
}
