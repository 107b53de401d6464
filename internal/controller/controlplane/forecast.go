package controlplane

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/controller/controlplane/planner"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// Forecast says what will become of a control plane's machines. It asks no cluster, so it takes
// every step to succeed. The error is permanent if the controller would refuse the spec.
func Forecast(ctx context.Context, store client.Reader, catalog contract.Catalog, object *controlPlane) (contract.Forecast, error) {
	cluster, err := clusterOf(ctx, store, catalog, object)
	if err != nil {
		return contract.Forecast{}, err
	}
	v, err := load(ctx, store, catalog, object, cluster)
	if err != nil {
		return contract.Forecast{}, err
	}
	if v.obstacle != nil {
		return contract.Forecast{}, v.obstacle
	}
	now, forecast := time.Now(), v.blueprint.Forecaster(store)
	outcome := v.state(now).Machines
	if reason := guard.PauseReason(object, cluster); reason != "" {
		forecast.Notef("nothing changes while %s", reason)
	} else {
		// No Machine's name has a space.
		outcome = planner.Outcome(v.state(now), "new machine")
	}

	var errs []error
	reasons, removed := map[string]int{}, 0
	for _, m := range v.machines {
		if slices.ContainsFunc(outcome, func(kept planner.Machine) bool { return kept.Name == m.Name }) {
			errs = append(errs, forecast.Stays(ctx, m.Machine))
			continue
		}
		errs = append(errs, forecast.Leaves(ctx, m.Machine))
		if why := v.outdated(m, now); why != "" {
			reasons[why]++
		} else if m.broken() {
			reasons["failed or unhealthy"]++
		} else if m.DeletionTimestamp.IsZero() {
			removed++
		}
	}
	for _, planned := range outcome {
		if v.machine(planned.Name) == nil {
			errs = append(errs, forecast.Arrives(func(m *clusterv1.Machine) { m.Spec.FailureDomain = planned.Zone }))
		}
	}
	for _, why := range slices.Sorted(maps.Keys(reasons)) {
		forecast.Notef("then replaces %s, one at a time: %s", blueprint.Machines(reasons[why]), why)
	}
	if removed > 0 {
		forecast.Notef("then removes %s, one at a time", blueprint.Machines(removed))
	}
	return forecast.Forecast(), errors.Join(errs...)
}

// clusterOf does not rely on the label, which a new control plane has yet to get.
func clusterOf(ctx context.Context, store client.Reader, catalog contract.Catalog, object *controlPlane) (*clusterv1.Cluster, error) {
	clusters, err := guard.List(ctx, store, catalog.Scheme, &clusterv1.Cluster{}, client.InNamespace(object.Namespace))
	if err != nil {
		return nil, fmt.Errorf("find the cluster of %s/%s: %w", kind, object.Name, err)
	}
	for _, cluster := range clusters {
		if ref := cluster.Spec.ControlPlaneRef; ref.Kind == kind && ref.Name == object.Name {
			return cluster, nil
		}
	}
	return nil, fault.Permanentf("no Cluster names %s/%s; set spec.controlPlaneRef on one", kind, object.Name)
}
