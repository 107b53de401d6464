package blueprint

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Forecaster collects what becomes of one group's machines. It writes nothing.
type Forecaster struct {
	blueprint *Blueprint
	store     client.Reader
	machines  []contract.PlannedMachine
	notes     []plan.Finding
	arrivals  int
	// inPlace counts the machines on which each field changes.
	inPlace map[string]int
}

// Forecaster starts a forecast over the store as it would be.
func (b *Blueprint) Forecaster(store client.Reader) *Forecaster {
	return &Forecaster{blueprint: b, store: store, inPlace: map[string]int{}}
}

// Arrives adds a new machine. adjust is as for Create.
func (f *Forecaster) Arrives(adjust func(*clusterv1.Machine)) error {
	return f.ArrivesFrom(f.blueprint, adjust)
}

// ArrivesFrom is Arrives for a machine that another blueprint makes.
func (f *Forecaster) ArrivesFrom(b *Blueprint, adjust func(*clusterv1.Machine)) error {
	f.arrivals++
	machine := b.newMachine(Suffixed(b.Owner.GetName(), fmt.Sprintf("new-%d", f.arrivals)))
	if adjust != nil {
		adjust(machine)
	}
	infrastructure, err := b.newInfrastructure(machine)
	if err != nil {
		return err
	}
	f.add(b, contract.Arrives, machine, infrastructure)
	return nil
}

// Stays adds a stored machine, as Sync will leave it.
func (f *Forecaster) Stays(ctx context.Context, machine *clusterv1.Machine) error {
	return f.StaysUnder(ctx, f.blueprint, machine)
}

// StaysUnder is Stays for a machine that another blueprint keeps in step, or with nil, that none does.
func (f *Forecaster) StaysUnder(ctx context.Context, b *Blueprint, machine *clusterv1.Machine) error {
	infrastructure, err := f.infrastructureOf(ctx, machine)
	if err != nil {
		return err
	}
	if b == nil {
		f.add(f.blueprint, contract.Stays, machine, infrastructure)
		return nil
	}
	machine = machine.DeepCopy()
	b.Update(machine)
	if infrastructure != nil {
		changed, err := b.updateInfrastructure(infrastructure)
		if err != nil {
			return err
		}
		for _, name := range changed {
			f.inPlace[name]++
		}
	}
	f.add(b, contract.Stays, machine, infrastructure)
	return nil
}

// Leaves adds a stored machine that will be deleted.
func (f *Forecaster) Leaves(ctx context.Context, machine *clusterv1.Machine) error {
	infrastructure, err := f.infrastructureOf(ctx, machine)
	if err != nil {
		return err
	}
	f.add(f.blueprint, contract.Leaves, machine, infrastructure)
	return nil
}

// Notef adds a note about the group.
func (f *Forecaster) Notef(format string, args ...any) {
	f.notes = append(f.notes, plan.Finding{Object: f.group(), Message: fmt.Sprintf(format, args...)})
}

// Forecast returns what was added, with a note for each field that changes in place.
func (f *Forecaster) Forecast() contract.Forecast {
	notes := slices.Clone(f.notes)
	for _, name := range slices.Sorted(maps.Keys(f.inPlace)) {
		notes = append(notes, plan.Finding{Object: f.group(), Message: name + " changes in place on " + Machines(f.inPlace[name])})
	}
	return contract.Forecast{Machines: f.machines, Notes: notes}
}

// Machines words a count: "1 machine", "3 machines".
func Machines(count int) string {
	if count == 1 {
		return "1 machine"
	}
	return fmt.Sprintf("%d machines", count)
}

func (f *Forecaster) group() string {
	return f.blueprint.ownerKind + "/" + f.blueprint.Owner.GetName()
}

func (f *Forecaster) infrastructureOf(ctx context.Context, machine *clusterv1.Machine) (client.Object, error) {
	obj, err := f.blueprint.catalog.Get(ctx, f.store, machine.Namespace, machine.Spec.InfrastructureRef)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return obj, err
}

func (f *Forecaster) add(source *Blueprint, fate contract.Fate, machine *clusterv1.Machine, infrastructure client.Object) {
	template := source.Template.Spec.InfrastructureRef
	f.machines = append(f.machines, contract.PlannedMachine{
		Fate: fate, Machine: machine, Infrastructure: infrastructure,
		Source: template.Kind + "/" + template.Name, SourcePath: "spec.template.spec", Group: f.group(),
	})
}
