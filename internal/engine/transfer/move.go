package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const (
	// longestPass is how long a controller may work on after a pause without saying that it has seen it.
	longestPass = 150 * time.Second
	// pausedForMove marks a Cluster of Cluster API's whose spec.paused was set by a move, and not by its user.
	pausedForMove = "bulkhead.dev/paused-for-move"
	copyRounds    = 3
)

// Move takes every cluster in a source's scope to a target. It can be run again after a crash at any point.
type Move struct {
	Source, Target Store
	// Adopter is needed if the source is Cluster API's.
	Adopter Adopter
}

// Cargo is what a move has left to do.
type Cargo struct {
	// Clusters names those that leave the source.
	Clusters []client.ObjectKey
	// Objects are those still to be copied, as the target will have them.
	Objects []client.Object
	// Problems are the fields of Cluster API's objects that Bulkhead refuses or ignores.
	Problems manifest.Problems
}

// Survey writes nothing. It fails if the target has something in the way.
func (m Move) Survey(ctx context.Context) (Cargo, error) {
	source, err := m.Source.read(ctx)
	if err != nil {
		return Cargo{}, err
	}
	var cargo Cargo
	for _, cluster := range source.clusters() {
		cargo.Clusters = append(cargo.Clusters, client.ObjectKeyFromObject(cluster))
	}
	incoming, problems, err := m.toCopy(ctx, source)
	if cargo.Problems = problems; err != nil || problems.HasErrors() {
		return cargo, err
	}
	if cargo.Objects = incoming.sorted(); m.Target.Client == nil {
		return cargo, nil
	}
	present, err := m.Target.list(ctx)
	return cargo, cmp.Or(err, clashes(incoming, present))
}

// toCopy leaves out the clusters that the target may already have started on.
func (m Move) toCopy(ctx context.Context, source parcel) (parcel, manifest.Problems, error) {
	for _, cluster := range source.clusters() {
		if stageOf(cluster) == arriving {
			return nil, nil, fmt.Errorf("%s has not finished arriving in the source; run that move or restore again first", placeOf(cluster))
		}
	}
	incoming := source.where(func(obj client.Object) bool {
		stage := stageOf(source.clusterOf(obj))
		return stage != copied && stage != released
	})
	switch {
	case len(incoming.clusters()) == 0 && len(source.clusters()) > 0:
		return parcel{}, nil, nil
	case m.Source.Upstream:
		return translate(ctx, incoming, m.Adopter)
	}
	return incoming, nil, nil
}

// Run pauses, copies, verifies, and only then releases.
func (m Move) Run(ctx context.Context) error {
	if err := m.pause(ctx); err != nil {
		return fmt.Errorf("pause %w", err)
	}
	source, err := m.copy(ctx)
	if err != nil {
		return err
	}
	clusters := slices.DeleteFunc(source.clusters(), func(cluster client.Object) bool { return stageOf(cluster) == released })
	if err := m.Source.setStage(ctx, clusters, copied); err != nil {
		return fmt.Errorf("release %w", err)
	}
	present, err := m.Target.list(ctx)
	if err != nil {
		return err
	}
	var arrivals []client.Object
	for _, cluster := range clusters {
		there := present[placeOf(cluster)]
		if there == nil || guard.FirstUID(there) != guard.FirstUID(cluster) {
			return fmt.Errorf("%s was copied to another store than this target; name that one", placeOf(cluster))
		} else if stageOf(there) == arriving {
			arrivals = append(arrivals, there)
		}
	}
	if err := m.Target.setStage(ctx, arrivals, nil); err != nil {
		return fmt.Errorf("resume %w", err)
	}
	if err := m.Source.setStage(ctx, clusters, released); err != nil {
		return fmt.Errorf("release %w", err)
	}
	_, err = m.Source.Sweep(ctx)
	return err
}

func (m Move) pause(ctx context.Context) error {
	source, err := m.Source.read(ctx)
	if err != nil {
		return err
	}
	err = inParallel(source.clusters(), func(cluster client.Object) error {
		if stageOf(cluster) != "" {
			return nil
		}
		annotations := fields{guard.TransitAnnotation: leaving}
		change := fields{"metadata": fields{"annotations": annotations}}
		if paused, _, _ := unstructured.NestedBool(fieldsOf(cluster), "spec", "paused"); m.Source.Upstream && !paused {
			change["spec"], annotations[pausedForMove] = fields{"paused": true}, "true"
		}
		return m.Source.patch(ctx, cluster, change)
	})
	if err != nil || !m.Source.Driven {
		return err
	}
	// A controller says that an object is paused only once its previous pass, and so its cloud calls, have ended.
	deadline := time.Now().Add(longestPass)
	return wait.PollUntilContextCancel(ctx, 500*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		source, err := m.Source.read(ctx)
		atWork := source.where(func(obj client.Object) bool { return source.clusterOf(obj) != nil && isUnpaused(obj) })
		return len(atWork) == 0 || time.Now().After(deadline), err
	})
}

func isUnpaused(obj client.Object) bool {
	for _, path := range [][]string{{"status", "conditions"}, {"status", "v1beta2", "conditions"}} {
		conditions, _, _ := unstructured.NestedSlice(fieldsOf(obj), path...)
		for _, condition := range conditions {
			if condition, _ := condition.(fields); condition["type"] == clusterv1.PausedCondition {
				return condition["status"] != string(metav1.ConditionTrue)
			}
		}
	}
	return false
}

// copy repeats until the source has stood still for a whole round, and returns the source.
func (m Move) copy(ctx context.Context) (parcel, error) {
	var last parcel
	for range copyRounds + 1 {
		source, err := m.Source.read(ctx)
		if err != nil {
			return nil, err
		}
		if last != nil && maps.EqualFunc(last, source, unchanged) {
			return source, nil
		}
		if slices.ContainsFunc(source.clusters(), func(cluster client.Object) bool { return stageOf(cluster) == "" }) {
			return nil, errors.New("a cluster was added or resumed in the source during the move")
		}
		incoming, problems, err := m.toCopy(ctx, source)
		if err != nil {
			return nil, err
		} else if problems.HasErrors() {
			return nil, errors.New(problems.Errors().String())
		}
		if err := m.Target.receive(ctx, incoming); err != nil {
			return nil, err
		}
		last = source
	}
	return nil, errors.New("the source keeps changing although its clusters are paused; stop whatever edits it, such as a GitOps tool")
}

func unchanged(a, b client.Object) bool {
	return reflect.DeepEqual(contentOf(a), contentOf(b)) && maps.Equal(a.GetAnnotations(), b.GetAnnotations()) &&
		maps.Equal(a.GetLabels(), b.GetLabels()) && a.GetDeletionTimestamp().Equal(b.GetDeletionTimestamp())
}

// Sweep removes the clusters that a move has released, if that is all of them, and counts them.
// It needs no target, whose kubeconfig may be among what it has already removed.
func (s Store) Sweep(ctx context.Context) (int, error) {
	source, err := s.read(ctx)
	clusters := source.clusters()
	if len(clusters) == 0 || slices.ContainsFunc(clusters, func(cluster client.Object) bool { return stageOf(cluster) != released }) {
		return 0, err
	}
	// The objects that are about to go hold some Secrets that stay, and would never let go of them.
	held := source.where(func(obj client.Object) bool {
		return placeOf(obj).kind.Group == "" && len(obj.GetFinalizers()) > 0 && !slices.Contains(contract.IdentityHomes, obj.GetNamespace())
	})
	err = inParallel(held.sorted(), func(obj client.Object) error {
		others := slices.DeleteFunc(obj.GetFinalizers(), func(name string) bool { return strings.HasPrefix(name, "bulkhead.dev/") })
		return s.patch(ctx, obj, fields{"metadata": fields{"finalizers": others}})
	})
	if err != nil {
		return 0, err
	}
	return len(clusters), s.discard(ctx, source.where(func(obj client.Object) bool { return source.clusterOf(obj) != nil }))
}
