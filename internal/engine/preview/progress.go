package preview

import (
	"context"
	"fmt"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/addons"
	"github.com/bulkhead/bulkhead/internal/controller/charts"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Goal is how far a cluster must come.
type Goal string

const (
	// GoalNone asks for nothing.
	GoalNone Goal = "none"
	// GoalInfrastructure is the network and the API endpoint.
	GoalInfrastructure Goal = "infrastructure"
	// GoalReady is every machine up to date, with a Node if there is a control plane.
	GoalReady Goal = "ready"
)

// Outstanding names something that still lies between a cluster and the goal, and is empty once it
// is reached. It asks the forecasts, since status can look settled just after an edit to a template.
func (p Planner) Outstanding(ctx context.Context, store client.Reader, view *inspect.Cluster, goal Goal) (string, error) {
	switch {
	case goal == GoalNone || guard.PauseReason(view.Cluster, view.Cluster) != "":
		return "", nil
	case !view.DeletionTimestamp.IsZero():
		return "the cluster's deletion", nil
	case !hasCaughtUp(view.Cluster):
		return "the controllers", nil
	}
	if waiting, err := p.untranslated(ctx, store, view.Cluster, goal); waiting != "" || err != nil {
		return waiting, err
	}
	if waiting, err := p.unexpanded(ctx, store, view.Cluster, goal); waiting != "" || err != nil {
		return waiting, err
	}
	if infrastructure := view.InfrastructureNode(); infrastructure != nil && infrastructure.State != inspect.Ready && infrastructure.State != inspect.Paused {
		return infrastructure.Name, nil
	}
	if goal == GoalInfrastructure {
		return "", nil
	}
	if waiting, err := p.UnsettledMachines(ctx, store, view); waiting != "" || err != nil {
		return waiting, err
	}
	if cause := view.Cause(); cause != nil {
		return cause.Name, nil
	}
	if !view.Spec.ControlPlaneRef.IsDefined() {
		return "", nil
	}
	if waiting, err := charts.Pending(ctx, store, view.Cluster); waiting != "" || err != nil {
		return waiting, err
	}
	return addons.Pending(ctx, store, view.Cluster)
}

// UnsettledMachines is the part of Outstanding that is about machines and their groups.
func (p Planner) UnsettledMachines(ctx context.Context, store client.Reader, view *inspect.Cluster) (string, error) {
	members := view.Members()
	for _, member := range members {
		if node := view.MemberNode(member); node.State != inspect.Ready && node.State != inspect.Paused {
			return node.Name, nil
		}
	}
	for _, pool := range view.Pools {
		if node := view.PoolNode(pool); node.State != inspect.Ready && node.State != inspect.Paused {
			return node.Name, nil
		}
	}
	forecast, err := p.forecast(ctx, store, view)
	if err != nil {
		return "", err
	}
	for _, planned := range forecast.Machines {
		i := slices.IndexFunc(members, func(m inspect.Member) bool { return m.Name == planned.Machine.Name })
		if planned.Fate != contract.Stays || i < 0 {
			return "the machines of " + planned.Group, nil
		}
		if changing, err := changesInPlace(members[i], planned); changing || err != nil {
			return fmt.Sprintf("changes to Machine/%s", planned.Machine.Name), err
		}
	}
	for _, obj := range view.Objects() {
		if conditioned, ok := obj.(guard.Conditioned); ok && (!obj.GetDeletionTimestamp().IsZero() || !hasCaughtUp(conditioned)) {
			return inspect.Name(obj), nil
		}
	}
	return "", nil
}

func changesInPlace(member inspect.Member, planned contract.PlannedMachine) (bool, error) {
	for _, edit := range []Edit{{member.Machine, planned.Machine}, {member.Infrastructure, planned.Infrastructure}} {
		if edit.Before == nil || edit.After == nil {
			continue
		}
		changes, err := Diff(edit.Before, edit.After)
		// A deployment's forecast leaves out the metadata that its MachineSets add.
		pending := slices.ContainsFunc(changes, func(change plan.Change) bool {
			return strings.HasPrefix(change.Field, "spec.") || (strings.HasPrefix(change.Field, "metadata.labels.") && change.To != "")
		})
		if pending || err != nil {
			return true, err
		}
	}
	return false, nil
}

// hasCaughtUp reports whether the object's controller has seen its present spec.
// The guard stamps the Paused condition on every pass.
func hasCaughtUp(obj guard.Conditioned) bool {
	for _, condition := range obj.GetConditions() {
		if condition.Type == clusterv1.PausedCondition {
			return condition.ObservedGeneration == obj.GetGeneration()
		}
	}
	return false
}
