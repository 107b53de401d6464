package machineset

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// Kind is the kind that this package reconciles.
const Kind = "MachineSet"

// Desired returns the size of a set or deployment. One that leaves it out starts at its autoscaler's minimum, or at one.
func Desired(obj metav1.Object, replicas *int32) int32 {
	if replicas != nil {
		return max(*replicas, 0)
	}
	if minimum, err := strconv.ParseUint(obj.GetAnnotations()[clusterv1.AutoscalerMinSizeAnnotation], 10, 31); err == nil {
		return int32(minimum)
	}
	return 1
}

// Group returns what a set asks of its machines.
func Group(set *clusterv1.MachineSet) blueprint.Group {
	template := set.Spec.Template.DeepCopy()
	template.Spec.ClusterName = set.Spec.ClusterName
	template.Labels = labels.Merge(template.Labels, labels.Set{clusterv1.MachineSetNameLabel: blueprint.LabelValue(set.Name)})
	return blueprint.Group{Owner: set, Template: *template, Naming: set.Spec.MachineNaming.Template}
}

// Machines returns the machines that each of the sets has or will adopt, in order of name. The sets are of one cluster.
func Machines(ctx context.Context, reader client.Reader, sets ...*clusterv1.MachineSet) (map[string][]*clusterv1.Machine, error) {
	bySet := map[string][]*clusterv1.Machine{}
	if len(sets) == 0 {
		return bySet, nil
	}
	var list clusterv1.MachineList
	if err := reader.List(ctx, &list, client.InNamespace(sets[0].Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: sets[0].Spec.ClusterName}); err != nil {
		return nil, err
	}
	slices.SortFunc(list.Items, func(a, b clusterv1.Machine) int { return cmp.Compare(a.Name, b.Name) })
	for i := range list.Items {
		machine := &list.Items[i]
		for _, set := range sets {
			if census.ControlledBy(machine, Kind, set.Name) || (!census.IsControlPlane(machine) && Adopts(set, set.Spec.Selector, machine)) {
				bySet[set.Name] = append(bySet[set.Name], machine)
				break
			}
		}
	}
	return bySet, nil
}

// Adopts reports whether an owner's selector claims an object that has no controller.
func Adopts(owner metav1.Object, selector metav1.LabelSelector, obj metav1.Object) bool {
	if metav1.GetControllerOfNoCopy(obj) != nil || !owner.GetDeletionTimestamp().IsZero() || !obj.GetDeletionTimestamp().IsZero() {
		return false
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	return err == nil && !parsed.Empty() && parsed.Matches(labels.Set(obj.GetLabels()))
}

// DeletionOrder returns the live machines, with the first that a shrinking set deletes in front.
func DeletionOrder(machines []*clusterv1.Machine, order clusterv1.MachineSetDeletionOrder) []*clusterv1.Machine {
	live := census.Where(machines, census.IsLive)
	slices.SortFunc(live, func(a, b *clusterv1.Machine) int {
		byAge := 0
		switch order {
		case clusterv1.OldestMachineSetDeletionOrder:
			byAge = guard.CreatedAt(a).Compare(guard.CreatedAt(b))
		case clusterv1.NewestMachineSetDeletionOrder:
			byAge = guard.CreatedAt(b).Compare(guard.CreatedAt(a))
		}
		// Names are random, so they serve for the Random order, and let a plan name the machines that go.
		return cmp.Or(cmp.Compare(worth(a), worth(b)), byAge, cmp.Compare(a.Name, b.Name))
	})
	return live
}

func worth(machine *clusterv1.Machine) int {
	switch {
	case census.Annotated(machine, clusterv1.DeleteMachineAnnotation):
		return 0
	case census.IsLost(machine) || census.IsCondemned(machine):
		return 1
	case census.IsAvailable(machine):
		return 4
	case machine.Status.NodeRef.IsDefined():
		return 3
	default:
		return 2
	}
}

// Surplus splits a set's live machines into those that it deletes to reach a size, and those that it keeps.
func Surplus(machines []*clusterv1.Machine, order clusterv1.MachineSetDeletionOrder, size int32) (surplus, kept []*clusterv1.Machine) {
	live := DeletionOrder(machines, order)
	cut := max(len(live)-int(size), 0)
	return live[:cut], live[cut:]
}

// Revision returns the number of a deployment's set, or of the newest set of a deployment. It is 0 if there is none.
func Revision(obj metav1.Object) int {
	revision, _ := strconv.Atoi(obj.GetAnnotations()[clusterv1.RevisionAnnotation])
	return revision
}

// SelectorText returns a selector in the form that the scale subresource gives to autoscalers.
func SelectorText(selector metav1.LabelSelector) string {
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return ""
	}
	return parsed.String()
}
