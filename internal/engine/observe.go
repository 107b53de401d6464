package engine

import (
	"context"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/metrics"
)

// Observer turns passes into metrics and Kubernetes events.
type Observer struct {
	events record.EventRecorder

	mu sync.Mutex
	// stalled holds the objects that each controller last left stalled.
	stalled map[string]map[types.NamespacedName]bool
}

// NewObserver returns an observer. With events set, it sends those to the store until ctx ends.
func NewObserver(ctx context.Context, config *rest.Config, events bool) (*Observer, error) {
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	if events {
		broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: core.Events("")})
	}
	return &Observer{
		events:  broadcaster.NewRecorder(manifest.Scheme(), corev1.EventSource{Component: "bulkhead"}),
		stalled: map[string]map[types.NamespacedName]bool{},
	}, nil
}

// Observe suits guard.Env.OnPass.
func (o *Observer) Observe(pass guard.Outcome) {
	o.countStalled(pass)
	if pass.After == nil {
		return
	}
	metrics.Reconciled(pass.Controller, pass.Err)
	if fault.AsPanic(pass.Err) != nil {
		metrics.Recovered()
	}
	// Events mark changes only, so that nothing is written at rest.
	switch was, is := guard.Trouble(pass.Before), guard.Trouble(pass.After); {
	case is != nil && (was == nil || was.Type != is.Type || was.Message != is.Message):
		o.events.Event(pass.After, corev1.EventTypeWarning, is.Type, is.Message)
	case is == nil && was != nil:
		o.events.Event(pass.After, corev1.EventTypeNormal, "Recovered", "The fault has passed")
	}
	for _, condition := range []string{clusterv1.ReadyCondition, clusterv1.AvailableCondition} {
		if holds(pass.After, condition) && !holds(pass.Before, condition) {
			o.events.Event(pass.After, corev1.EventTypeNormal, condition, "It is "+condition)
			break
		}
	}
}

func (o *Observer) countStalled(pass guard.Outcome) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stalled[pass.Controller] == nil {
		o.stalled[pass.Controller] = map[types.NamespacedName]bool{}
	}
	stalled := o.stalled[pass.Controller]
	delete(stalled, pass.Key)
	if trouble := guard.Trouble(pass.After); trouble != nil && strings.HasSuffix(trouble.Type, guard.Stalled) {
		stalled[pass.Key] = true
	}
	metrics.SetStalled(pass.Controller, len(stalled))
}

func holds(obj client.Object, condition string) bool {
	conditioned, ok := obj.(guard.Conditioned)
	return ok && guard.IsTrue(conditioned, condition)
}
