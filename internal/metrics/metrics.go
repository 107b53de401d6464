// Package metrics counts what the process does, for Prometheus. The names and labels are a public contract.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// The registry is our own, because the embedded store's libraries fill the default one.
var (
	registry = prometheus.NewRegistry()
	factory  = promauto.With(registry)

	reconciles = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "bulkhead_reconciles_total", Help: "Passes over an object, by how they ended: success, retry or stall.",
	}, []string{"controller", "result"})
	stalled = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "bulkhead_stalled_objects", Help: "Objects with a fault that needs a person.",
	}, []string{"controller"})
	panics = factory.NewCounter(prometheus.CounterOpts{
		Name: "bulkhead_recovered_panics_total", Help: "Panics that were contained. Each is a bug in Bulkhead.",
	})
	cloudCalls = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "bulkhead_cloud_calls_total", Help: "Requests sent to a cloud, retries included.",
	}, []string{"cloud", "service", "action"})
	cloudThrottles = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "bulkhead_cloud_throttles_total", Help: "Requests that a cloud refused for their rate.",
	}, []string{"cloud", "service", "action"})
	leader = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "bulkhead_leader", Help: "1 while this replica holds the lease, and 0 while it stands by.",
	}, []string{"lease"})
)

func init() {
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
}

// Handler serves the metrics.
func Handler() http.Handler { return promhttp.HandlerFor(registry, promhttp.HandlerOpts{}) }

// Reconciled counts one pass, which ended with err.
func Reconciled(controller string, err error) {
	result := "success"
	if fault.IsPermanent(err) {
		result = "stall"
	} else if err != nil {
		result = "retry"
	}
	reconciles.WithLabelValues(controller, result).Inc()
}

// SetStalled records how many of a controller's objects are stalled.
func SetStalled(controller string, count int) {
	stalled.WithLabelValues(controller).Set(float64(count))
}

// Recovered counts one panic.
func Recovered() { panics.Inc() }

// CloudCall counts one request.
func CloudCall(cloud, service, action string, throttled bool) {
	cloudCalls.WithLabelValues(cloud, service, action).Inc()
	// The series must exist at zero, or rate() would miss the first throttle.
	throttles := cloudThrottles.WithLabelValues(cloud, service, action)
	if throttled {
		throttles.Inc()
	}
}

// SetLeader records whether this process holds a lease.
func SetLeader(lease string, leading bool) {
	value := 0.0
	if leading {
		value = 1
	}
	leader.WithLabelValues(lease).Set(value)
}
