package sandbox

import (
	"context"
	"slices"
	"sync"

	"github.com/bulkhead/bulkhead/internal/chart"
)

// Charts stands in for Helm. It fetches no chart, since the sandbox has no network, and only notes what it was asked.
type Charts struct {
	mu   sync.Mutex
	jobs []chart.Job
}

// Run is a chart.Runner.
func (c *Charts) Run(_ context.Context, job chart.Job) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobs = append(c.jobs, job)
	return nil
}

// Jobs returns those of this process, in order.
func (c *Charts) Jobs() []chart.Job {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.jobs)
}
