package guard

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/plan"
)

const (
	// HoldAnnotation on a Cluster keeps controllers off its objects until the time
	// that it gives, while a command stores several changes that belong together.
	HoldAnnotation = "bulkhead.dev/hold-until"
	// RetryAnnotation on a Cluster has no meaning of its own. Like any edit, a change to it ends its objects' back-off.
	RetryAnnotation = "bulkhead.dev/retry"
)

const (
	firstRetry, longestRetry = 500 * time.Millisecond, time.Minute
	firstStall, longestStall = 30 * time.Second, 10 * time.Minute
)

// holds backs off failing objects. A queue's rate limit is not enough, because
// writing the failure to status is itself an event that would start the next try.
type holds struct {
	mu   sync.Mutex
	held map[types.NamespacedName]*hold
}

type hold struct {
	edition   string
	failures  int
	permanent bool
	until     time.Time
}

func newHolds() *holds { return &holds{held: map[types.NamespacedName]*hold{}} }

func heldFor(cluster *clusterv1.Cluster) time.Duration {
	if cluster == nil {
		return 0
	}
	until, _ := time.Parse(time.RFC3339, cluster.Annotations[HoldAnnotation]) // no time, no hold
	return time.Until(until)
}

// edition changes whenever someone edits or deletes the object.
func edition(obj client.Object) string {
	annotations := maps.Clone(obj.GetAnnotations())
	delete(annotations, plan.JournalAnnotation)
	return fmt.Sprint(obj.GetUID(), obj.GetGeneration(), obj.GetDeletionTimestamp().IsZero(), obj.GetLabels(), annotations)
}

func (h *holds) remaining(key types.NamespacedName, obj client.Object) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	held := h.held[key]
	if held == nil {
		return 0
	}
	if held.edition != edition(obj) {
		held.until = time.Time{}
	}
	return max(time.Until(held.until), 0)
}

func (h *holds) extend(key types.NamespacedName, obj client.Object, permanent bool) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	held := h.held[key]
	if held == nil || held.permanent != permanent || held.edition != edition(obj) {
		held = &hold{edition: edition(obj), permanent: permanent}
		h.held[key] = held
	}
	first, longest := firstRetry, longestRetry
	if permanent {
		first, longest = firstStall, longestStall
	}
	wait := min(first<<min(held.failures, 16), longest)
	held.failures++
	held.until = time.Now().Add(wait)
	return wait
}

// gather holds an object that has not failed.
func (h *holds) gather(key types.NamespacedName, obj client.Object, wait time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.held[key] = &hold{edition: edition(obj), until: time.Now().Add(wait)}
}

func (h *holds) clear(key types.NamespacedName) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.held, key)
}

// wakeOn makes an edit to a watched object end the holds of those that depend on it.
// A change of status does not, or two failing objects could wake each other for ever.
func (h *holds) wakeOn(watch Watch) Watch {
	return Watch{Kind: watch.Kind, Affected: func(ctx context.Context, before, after client.Object) []types.NamespacedName {
		keys := watch.Affected(ctx, before, after)
		// Kinds with no generation, such as Secrets, have no status either.
		if len(keys) > 0 && (before == nil || after == nil || after.GetGeneration() == 0 || edition(before) != edition(after)) {
			h.wake(keys)
		}
		return keys
	}}
}

func (h *holds) wake(keys []types.NamespacedName) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, key := range keys {
		if held := h.held[key]; held != nil {
			held.until = time.Time{}
		}
	}
}
