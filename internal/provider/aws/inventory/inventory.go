// Package inventory publishes facts about EKS clusters in the status of AWSAdapterConfigs, for policies to match.
//
// A poll first observes every section side by side (observe.go), and then lays what
// it could read over the previous status (publish.go), which needs no I/O.
package inventory

import (
	"context"
	"errors"
	"sync"
	"time"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/cloud/aws/eksfacts"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// DefaultPeriod is the time between two polls of a cluster at rest.
const DefaultPeriod = 30 * time.Minute

const (
	// whileCreating and afterFailure bring the next poll forward.
	whileCreating = 15 * time.Second
	afterFailure  = time.Minute
	// nodeAge is short because a node group's description and its instances should agree.
	nodeAge = 5 * time.Second
)

// New returns the controller that polls each AWSAdapterConfig's cluster once a period.
func New(env guard.Env, connector *aws.Connector, period time.Duration) guard.Controller {
	// At half a period, no cluster gets the same account-wide read in two of its regular polls.
	p := newPoller(connector, period/2, min(period/2, nodeAge))
	return guard.Wrap(env, &inventoryv1.AWSAdapterConfig{}, guard.Reconciler[*inventoryv1.AWSAdapterConfig]{
		Name: "inventory", IgnoreStatus: true,
		Reconcile: func(ctx context.Context, pass *guard.Pass[*inventoryv1.AWSAdapterConfig]) error {
			seen := p.observe(ctx, pass.Object)
			if errors.Is(ctx.Err(), context.Canceled) {
				return ctx.Err() // A process that is stopping has learnt nothing about AWS.
			}
			publish(pass.Object, seen, time.Now())
			pass.AgainAfter(period)
			if len(creating(pass.Object.Status.EKSCluster)) > 0 && seen.cluster.err == nil && seen.groupNames.err == nil {
				pass.AgainAfter(whileCreating)
			}
			if seen.mayRecover() {
				pass.AgainAfter(afterFailure)
			}
			// Failed reads are in the status. Returned, they would have every section polled again at once.
			return seen.panicked()
		},
	})
}

// poller keeps one reader for each region, through which its clusters share account-wide reads.
type poller struct {
	connector           *aws.Connector
	accountAge, nodeAge time.Duration

	mu      sync.Mutex
	readers map[string]*eksfacts.Reader
}

func newPoller(connector *aws.Connector, accountAge, nodeAge time.Duration) *poller {
	return &poller{connector: connector, accountAge: accountAge, nodeAge: nodeAge, readers: map[string]*eksfacts.Reader{}}
}

func (p *poller) reader(ctx context.Context, region string) (*eksfacts.Reader, error) {
	account, err := p.connector.Connect(ctx, aws.Identity{}, region)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if reader := p.readers[region]; reader == nil || reader.Account() != account {
		p.readers[region] = eksfacts.New(account)
	}
	return p.readers[region], nil
}
