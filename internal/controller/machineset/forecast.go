package machineset

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/controller/census"
)

// maxForecast bounds the new machines that a forecast lists, so that a mistyped size cannot exhaust memory.
const maxForecast = 5000

// Forecast says what becomes of the machines of a set that stands alone. A deployment speaks for its own sets.
func Forecast(ctx context.Context, store client.Reader, catalog contract.Catalog, set *clusterv1.MachineSet) (contract.Forecast, error) {
	if metav1.GetControllerOf(set) != nil {
		return contract.Forecast{}, nil
	}
	b, err := blueprint.Resolve(ctx, store, catalog, Group(set))
	if err != nil {
		return contract.Forecast{}, err
	}
	bySet, err := Machines(ctx, store, set)
	if err != nil {
		return contract.Forecast{}, err
	}
	f, desired := b.Forecaster(store), Desired(set, set.Spec.Replicas)
	kept, err := ForecastSize(ctx, f, b, bySet[set.Name], set.Spec.Deletion.Order, desired)
	if err != nil {
		return contract.Forecast{}, err
	}
	if outdated := census.Where(kept, func(machine *clusterv1.Machine) bool { return len(b.Changes(machine)) > 0 }); len(outdated) > 0 {
		f.Notef("%s applies only to new machines: a MachineSet does not replace the %s it has",
			blueprint.Describe(b.Changes(outdated[0])), blueprint.Machines(len(outdated)))
	}
	if WhyClosed(set, b) == "" {
		err = ForecastArrivals(f, b, int(desired)-len(kept))
	}
	return f.Forecast(), err
}

// ForecastSize adds the stored machines of a set that comes to a size, and returns those that stay. b may be nil.
func ForecastSize(ctx context.Context, f *blueprint.Forecaster, b *blueprint.Blueprint, machines []*clusterv1.Machine,
	order clusterv1.MachineSetDeletionOrder, size int32,
) ([]*clusterv1.Machine, error) {
	_, sized := Surplus(machines, order, size)
	staying := map[string]bool{}
	for _, machine := range sized {
		staying[machine.Name] = !IsFailed(machine)
	}
	var errs []error
	for _, machine := range machines {
		switch {
		case !staying[machine.Name]:
			errs = append(errs, f.Leaves(ctx, machine))
		case census.Annotated(machine, clusterv1.PausedAnnotation):
			errs = append(errs, f.StaysUnder(ctx, nil, machine))
		default:
			errs = append(errs, f.StaysUnder(ctx, b, machine))
		}
	}
	return census.Where(machines, func(machine *clusterv1.Machine) bool { return staying[machine.Name] }), errors.Join(errs...)
}

// ForecastArrivals adds new machines made from b.
func ForecastArrivals(f *blueprint.Forecaster, b *blueprint.Blueprint, count int) error {
	if count > maxForecast {
		f.Notef("adds %d machines, of which the first %d are shown", count, maxForecast)
	}
	for range min(count, maxForecast) {
		if err := f.ArrivesFrom(b, nil); err != nil {
			return err
		}
	}
	return nil
}
