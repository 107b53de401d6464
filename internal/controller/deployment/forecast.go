package deployment

import (
	"context"
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/controller/machineset"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// Forecast says what becomes of a deployment's machines if every new one comes up.
func Forecast(ctx context.Context, store client.Reader, catalog contract.Catalog, deployment *clusterv1.MachineDeployment) (contract.Forecast, error) {
	s, err := takeSurvey(ctx, store, deployment)
	if err != nil {
		return contract.Forecast{}, err
	}
	if s.blueprint, err = blueprint.Resolve(ctx, store, catalog, groupOf(deployment)); err != nil {
		return contract.Forecast{}, err
	}
	f, current := s.blueprint.Forecaster(store), s.current()
	if current == nil && !s.isHeld() {
		current = s.newSet()
		s.sets = append(s.sets, current)
	}
	sizes, arrivals, withheld := s.finalSizes(current), 0, 0
	var outdated outdatedMachines
	for _, set := range s.sets {
		if set == current && !s.isHeld() {
			s.updateCurrent(set)
		}
		s.updateDeletion(set)
		b, err := blueprint.Resolve(ctx, store, catalog, machineset.Group(set))
		if fault.Ignore(err, fault.Permanent) != nil {
			return contract.Forecast{}, err
		}
		kept, err := machineset.ForecastSize(ctx, f, b, s.machines[set.Name], deployment.Spec.Deletion.Order, sizes[set.Name])
		if err != nil {
			return contract.Forecast{}, err
		}
		missing, affected := int(sizes[set.Name])-len(kept), len(kept)
		switch {
		case s.isRolling():
			b, affected = s.blueprint, len(census.Where(s.machines[set.Name], census.IsLive))
		case !s.isHeld():
			b = s.blueprint
		case b == nil || machineset.WhyClosed(set, b) != "":
			missing, withheld = 0, withheld+missing
		default:
			affected += missing
		}
		if err := machineset.ForecastArrivals(f, b, missing); err != nil {
			return contract.Forecast{}, err
		}
		arrivals += missing
		if set != current {
			outdated.add(s.outdated(set), affected)
		}
	}
	s.noteRollout(f, outdated, arrivals)
	if len(s.sets) == 0 {
		withheld = int(s.desired())
	}
	if withheld > 0 {
		f.Notef("%s cannot be made until spec.paused is cleared", blueprint.Machines(withheld))
	}
	return f.Forecast(), nil
}

func (s *survey) isRolling() bool { return !s.isHeld() && !isOnDelete(s.deployment) }

func (s *survey) finalSizes(current *clusterv1.MachineSet) map[string]int32 {
	if s.isRolling() {
		return map[string]int32{current.Name: s.desired()}
	}
	sizes := s.sizes(current)
	if !s.isHeld() {
		// The current set also gets the places of the machines that are leaving now.
		sizes[current.Name] = 0
		others := int32(0)
		for _, size := range sizes {
			others += size
		}
		sizes[current.Name] = s.desired() - others
	}
	return sizes
}

type outdatedGroup struct {
	cause string
	count int
}

type outdatedMachines []outdatedGroup

func (o *outdatedMachines) add(cause string, count int) {
	if cause == "" || count == 0 {
		return
	}
	if i := slices.IndexFunc(*o, func(group outdatedGroup) bool { return group.cause == cause }); i >= 0 {
		(*o)[i].count += count
	} else {
		*o = append(*o, outdatedGroup{cause, count})
	}
}

func (s *survey) noteRollout(f *blueprint.Forecaster, outdated outdatedMachines, arrivals int) {
	for _, group := range outdated {
		switch l := s.limits(); {
		case s.isHeld():
			f.Notef("%s replaces %s once spec.paused is cleared", group.cause, blueprint.Machines(group.count))
		case isOnDelete(s.deployment):
			f.Notef("%s replaces %s, each when you delete it (OnDelete)", group.cause, blueprint.Machines(group.count))
		case arrivals > 0:
			// Old machines beyond the number that arrive leave for a smaller size, and are not replaced.
			replaced := min(group.count, arrivals)
			arrivals -= replaced
			f.Notef("%s replaces %s, %d at a time", group.cause, blueprint.Machines(replaced), min(l.surge+l.unavailable, replaced))
		}
	}
	if after := s.deployment.Spec.Rollout.After; after.After(s.now) {
		f.Notef("rollout.after replaces every machine from %s", after.UTC().Format(time.RFC3339))
	}
}

// RecordSettings returns the sets that another program made for a deployment's present templates, each with a
// record of its settings. Without that, a class that renames the templates would have their machines replaced.
func RecordSettings(ctx context.Context, reader client.Reader, catalog contract.Catalog, deployment *clusterv1.MachineDeployment) ([]*clusterv1.MachineSet, error) {
	s, err := takeSurvey(ctx, reader, deployment)
	if err != nil {
		return nil, err
	}
	if s.blueprint, err = blueprint.Resolve(ctx, reader, catalog, groupOf(deployment)); err != nil {
		return nil, err
	}
	var recorded []*clusterv1.MachineSet
	for _, set := range s.sets {
		if settings, known := s.settingsOf(set); known {
			guard.SetAnnotation(set, blueprint.SettingsAnnotation, settings.String())
			recorded = append(recorded, set)
		}
	}
	return recorded, nil
}
