package eksfacts

import (
	"context"
	"time"
)

// failureLife lets the clusters that poll together share a failure, without holding up a retry.
const failureLife = 5 * time.Second

// shared is an account-wide read that all of the account's clusters use.
type shared[T any] struct {
	read func(context.Context) (T, error)
	// turn guards the rest. Unlike a mutex, waiting for it ends with a context.
	turn  chan struct{}
	value T
	err   error
	ended time.Time
}

func share[T any](read func(context.Context) (T, error)) *shared[T] {
	return &shared[T]{read: read, turn: make(chan struct{}, 1)}
}

// get returns the last result if it is younger than maxAge, and otherwise reads again.
func (s *shared[T]) get(ctx context.Context, maxAge time.Duration) (value T, err error) {
	asked := time.Now()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if s.err != nil {
		maxAge = min(maxAge, failureLife)
	}
	if asked.Sub(s.ended) < maxAge {
		return s.value, s.err
	}
	value, err = s.read(ctx)
	if ctx.Err() == nil { // One caller's deadline is no news for the others.
		s.value, s.err, s.ended = value, err, time.Now()
	}
	return value, err
}
