package deployment

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/controller/machineset"
	"github.com/bulkhead/bulkhead/internal/guard"
)

const kind = "MachineDeployment"

// restartAnnotation on a set has the rollout.after that it was made for. Its age
// alone cannot tell, because both times are in whole seconds and from different clocks.
const restartAnnotation = "bulkhead.dev/rollout-after"

// survey is a deployment with all that belongs to it. The controller and the forecast both decide from it.
type survey struct {
	deployment *clusterv1.MachineDeployment
	// sets are oldest first.
	sets     []*clusterv1.MachineSet
	machines map[string][]*clusterv1.Machine
	// blueprint is nil if the templates cannot be used.
	blueprint *blueprint.Blueprint
	now       time.Time
}

func takeSurvey(ctx context.Context, reader client.Reader, deployment *clusterv1.MachineDeployment) (*survey, error) {
	var list clusterv1.MachineSetList
	if err := reader.List(ctx, &list, client.InNamespace(deployment.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: deployment.Spec.ClusterName}); err != nil {
		return nil, err
	}
	s := &survey{deployment: deployment, now: time.Now()}
	for i := range list.Items {
		if set := &list.Items[i]; census.ControlledBy(set, kind, deployment.Name) || machineset.Adopts(deployment, selectorOf(deployment), set) {
			s.sets = append(s.sets, set)
		}
	}
	slices.SortFunc(s.sets, func(a, b *clusterv1.MachineSet) int {
		return cmp.Or(cmp.Compare(machineset.Revision(a), machineset.Revision(b)), cmp.Compare(a.Name, b.Name))
	})
	var err error
	s.machines, err = machineset.Machines(ctx, reader, s.sets...)
	return s, err
}

func groupOf(deployment *clusterv1.MachineDeployment) blueprint.Group {
	template := deployment.Spec.Template.DeepCopy()
	template.Spec.ClusterName = deployment.Spec.ClusterName
	template.Labels = labels.Merge(template.Labels, identity(deployment))
	return blueprint.Group{Owner: deployment, Template: *template}
}

func (s *survey) desired() int32 {
	if !s.deployment.DeletionTimestamp.IsZero() {
		return 0
	}
	return machineset.Desired(s.deployment, s.deployment.Spec.Replicas)
}

func (s *survey) limits() limits { return limitsOf(s.deployment, s.desired()) }

// isHeld reports whether the deployment only scales.
func (s *survey) isHeld() bool {
	return s.blueprint == nil || ptr.Deref(s.deployment.Spec.Paused, false)
}

func (s *survey) allMachines() []*clusterv1.Machine {
	var machines []*clusterv1.Machine
	for _, set := range s.sets {
		machines = append(machines, s.machines[set.Name]...)
	}
	return machines
}

// restartDue returns rollout.after once that time has come.
func (s *survey) restartDue() string {
	after := s.deployment.Spec.Rollout.After
	if after.IsZero() || after.After(s.now) {
		return ""
	}
	return after.UTC().Format(time.RFC3339)
}

// settingsOf gives a set that was made by other hands the benefit of the doubt, if it names the same templates.
func (s *survey) settingsOf(set *clusterv1.MachineSet) (blueprint.Settings, bool) {
	if recorded, ok := blueprint.Recorded(set); ok {
		return recorded, true
	}
	settings, theirs, ours := s.blueprint.Settings(), set.Spec.Template.Spec, s.deployment.Spec.Template.Spec
	settings.Version, settings.FailureDomain = theirs.Version, theirs.FailureDomain
	if !theirs.Bootstrap.ConfigRef.IsDefined() {
		settings.DataSecretName = ptr.Deref(theirs.Bootstrap.DataSecretName, "")
	}
	return settings, theirs.InfrastructureRef == ours.InfrastructureRef && theirs.Bootstrap.ConfigRef == ours.Bootstrap.ConfigRef
}

// outdated says why a set's machines must be replaced, or nothing. It needs the blueprint.
func (s *survey) outdated(set *clusterv1.MachineSet) string {
	settings, known := s.settingsOf(set)
	if !known {
		return "a change of templates"
	}
	if changes := s.blueprint.ChangesSince(settings); len(changes) > 0 {
		return blueprint.Describe(changes)
	}
	if due := s.restartDue(); due != "" && set.Annotations[restartAnnotation] != due && !guard.CreatedAt(set).After(s.deployment.Spec.Rollout.After.Time) {
		return "rollout.after"
	}
	return ""
}

// current returns the newest set that has the deployment's settings, or nil.
func (s *survey) current() *clusterv1.MachineSet {
	for _, set := range slices.Backward(s.sets) {
		if s.blueprint != nil && set.DeletionTimestamp.IsZero() && s.outdated(set) == "" {
			return set
		}
	}
	return nil
}

func (s *survey) pools() []*pool {
	// While nothing serves, a node that lacks only a network plug-in is as good as any, and a rollout has nothing to lose.
	serves := census.IsAvailable
	if !slices.ContainsFunc(s.allMachines(), census.IsAvailable) {
		serves = census.WaitsForNetwork
	}
	var pools []*pool
	for _, set := range s.sets {
		machines := s.machines[set.Name]
		p := &pool{resizing: set.Status.ObservedGeneration < set.Generation && !census.Annotated(set, clusterv1.PausedAnnotation)}
		if set.DeletionTimestamp.IsZero() {
			p.size = int(machineset.Desired(set, set.Spec.Replicas))
		}
		for _, machine := range machineset.DeletionOrder(machines, s.deployment.Spec.Deletion.Order) {
			p.live = append(p.live, member{
				available: serves(machine) && !machineset.IsFailed(machine),
				marked:    census.Annotated(machine, clusterv1.DeleteMachineAnnotation),
			})
		}
		p.leaving = len(machines) - len(p.live)
		pools = append(pools, p)
	}
	return pools
}

// sizes returns the next size of each set, by name. current is among the sets, unless the deployment is held.
func (s *survey) sizes(current *clusterv1.MachineSet) map[string]int32 {
	pools := s.pools()
	if s.isHeld() {
		holdRollout(pools, s.limits())
	} else {
		i := slices.Index(s.sets, current)
		old := slices.Delete(slices.Clone(pools), i, i+1)
		if isOnDelete(s.deployment) {
			onDelete(old, pools[i], int(s.desired()))
		} else {
			rollingUpdate(old, pools[i], s.limits())
		}
	}
	sizes := map[string]int32{}
	for i, set := range s.sets {
		sizes[set.Name] = int32(pools[i].size)
	}
	return sizes
}
