package aws

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// longestQueue is how long a call may wait for its turn. Past that it fails, which frees its worker for another object.
const longestQueue = 20 * time.Second

var errOverBudget = errors.New("waiting for a turn under the account's rate limit")

type bucketKey struct{ account, region, service, action string }

// budgets mirrors AWS's token buckets, so that calls wait here instead of being throttled there.
type budgets struct {
	mu      sync.Mutex
	buckets map[bucketKey]*rate.Limiter
	lifted  atomic.Bool
}

func newBudgets() *budgets { return &budgets{buckets: map[bucketKey]*rate.Limiter{}} }

func (b *budgets) spend(ctx context.Context, key bucketKey) error {
	if b.lifted.Load() {
		return nil
	}
	reservation := b.bucket(key).Reserve()
	wait := reservation.Delay()
	if wait == 0 {
		return nil
	}
	if wait > longestQueue {
		reservation.Cancel()
		return errOverBudget
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		reservation.Cancel()
		return ctx.Err()
	}
}

func (b *budgets) bucket(key bucketKey) *rate.Limiter {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.buckets[key] == nil {
		size, refill := allowance(key.service, key.action)
		b.buckets[key] = rate.NewLimiter(refill, size)
	}
	return b.buckets[key]
}

// allowance returns the size of an action's bucket, and its refill a second.
// See https://docs.aws.amazon.com/ec2/latest/devguide/ec2-api-throttling.html.
func allowance(service, action string) (int, rate.Limit) {
	read := strings.HasPrefix(action, "Describe") || strings.HasPrefix(action, "Get") || strings.HasPrefix(action, "List")
	balancing := strings.HasPrefix(service, "Elastic Load Balancing")
	switch {
	case action == "RunInstances":
		return 5, 2
	case action == "CreateNatGateway" || action == "DeleteNatGateway":
		return 10, 1
	case balancing && read:
		return 40, 10
	case balancing:
		return 20, 3
	case read:
		return 100, 20
	case service == "Secrets Manager":
		return 50, 50
	default:
		return 50, 5
	}
}
