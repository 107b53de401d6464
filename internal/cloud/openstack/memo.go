package openstack

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"
)

var errUnfinished = errors.New("a shared call did not finish")

// memo shares the result of a call among those who ask while it runs, or soon after. It keeps no failure.
type memo[T any] struct {
	// keep is the age at which results are dropped.
	keep time.Duration

	mu      sync.Mutex
	results map[string]*result[T]
}

type result[T any] struct {
	began time.Time
	done  chan struct{}
	value T
	err   error
}

func (m *memo[T]) get(ctx context.Context, key string, maxAge time.Duration, call func() (T, error)) (T, error) {
	r, mine := m.claim(key, maxAge)
	if mine {
		defer m.finish(key, r)
		r.value, r.err = call()
		return r.value, r.err
	}
	select {
	case <-r.done:
		return r.value, r.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

func (m *memo[T]) claim(key string, maxAge time.Duration) (r *result[T], mine bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.results[key]; r != nil && time.Since(r.began) < maxAge {
		return r, false
	}
	maps.DeleteFunc(m.results, func(_ string, r *result[T]) bool { return time.Since(r.began) > m.keep })
	if m.results == nil {
		m.results = map[string]*result[T]{}
	}
	r = &result[T]{began: time.Now(), done: make(chan struct{}), err: errUnfinished}
	m.results[key] = r
	return r, true
}

func (m *memo[T]) finish(key string, r *result[T]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.err != nil && m.results[key] == r {
		delete(m.results, key)
	}
	close(r.done)
}

// forget drops the results whose keys start with prefix, finished or not.
func (m *memo[T]) forget(prefix string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.results, func(key string, _ *result[T]) bool { return strings.HasPrefix(key, prefix) })
}
