package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// stopGrace is how long calls in flight may go on after a stop. Hearing their
// answers spares the next run from searching for what they made.
const stopGrace = 10 * time.Second

// Result is what one execution achieved.
type Result struct {
	// IDs holds the known ids and those of the resources just made.
	IDs map[Key]string
	// Finished lists the steps that ended well.
	Finished []Key
	// Pending says what each waiting step is waiting for.
	Pending map[Key]string
}

// Waiting describes the pending steps in one line, and is empty if there are none.
func (r Result) Waiting() string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(r.Pending)) {
		parts = append(parts, fmt.Sprintf("%s: %s", key, r.Pending[key]))
	}
	return strings.Join(parts, "; ")
}

// Execute runs the plan in waves of independent steps. A failed or pending step holds back only
// its dependants. The error joins those of all failed steps; the result is valid either way.
// The plan is complete when there is no error and nothing is pending.
func Execute[C any](ctx context.Context, cloud C, p Plan[C], journal *Journal) (Result, error) {
	run := execution[C]{
		cloud:      cloud,
		journal:    journal,
		unfinished: map[Key]bool{},
		result:     Result{IDs: map[Key]string{}, Pending: map[Key]string{}},
	}
	maps.Copy(run.result.IDs, p.Known)
	if err := checkOrder(p.Steps); err != nil {
		return run.result, err
	}
	for _, step := range p.Steps {
		run.unfinished[step.Key] = true
	}
	journal.observe(p.Known)

	callCtx, cancel := withGrace(ctx)
	defer cancel()
	ready, rest := splitReady(p.Steps, run.unfinished)
	for len(ready) > 0 {
		if err := ctx.Err(); err != nil {
			run.errs = append(run.errs, err)
			break
		}
		if err := run.wave(callCtx, ready); err != nil {
			return run.result, errors.Join(append(run.errs, err)...)
		}
		ready, rest = splitReady(rest, run.unfinished)
	}
	return run.result, errors.Join(append(run.errs, journal.flush(callCtx))...)
}

type execution[C any] struct {
	cloud      C
	journal    *Journal
	unfinished map[Key]bool
	result     Result
	errs       []error
}

// wave looks for earlier attempts, stores the intents of all new ones in one write, and then calls.
func (e *execution[C]) wave(ctx context.Context, steps []Step[C]) error {
	ids := maps.Clone(e.result.IDs)
	attempts := make([]*attempt[C], len(steps))
	for i, step := range steps {
		attempts[i] = &attempt[C]{step: step, ids: ids, entry: e.journal.entries[step.Key]}
	}
	together(attempts, func(a *attempt[C]) error { return a.prepare(ctx, e.cloud) })
	for _, a := range attempts {
		a.record(e.journal)
	}
	if err := e.journal.flush(ctx); err != nil {
		return err
	}
	together(attempts, func(a *attempt[C]) error { return a.call(ctx, e.cloud) })
	for _, a := range attempts {
		a.record(e.journal)
		e.collect(a)
	}
	return nil
}

func (e *execution[C]) collect(a *attempt[C]) {
	key := a.step.Key
	if a.err != nil {
		e.errs = append(e.errs, fmt.Errorf("%s %s: %w", a.step.Verb, key, a.err))
		return
	}
	if a.outcome.ID != "" {
		e.result.IDs[key] = a.outcome.ID
	}
	if a.outcome.Pending != "" {
		e.result.Pending[key] = a.outcome.Pending
		return
	}
	delete(e.unfinished, key)
	e.result.Finished = append(e.result.Finished, key)
}

// together runs f on each attempt that is still open, all at once.
func together[C any](attempts []*attempt[C], f func(*attempt[C]) error) {
	var group sync.WaitGroup
	for _, a := range attempts {
		if a.err == nil && !a.settled {
			group.Go(func() { a.err = fault.Catch(func() error { return f(a) }) })
		}
	}
	group.Wait()
}

func splitReady[C any](steps []Step[C], unfinished map[Key]bool) (ready, rest []Step[C]) {
	for _, step := range steps {
		if slices.ContainsFunc(step.Needs, func(need Key) bool { return unfinished[need] }) {
			rest = append(rest, step)
		} else {
			ready = append(ready, step)
		}
	}
	return ready, rest
}

// checkOrder refuses a plan that could never finish, which would otherwise look complete.
func checkOrder[C any](steps []Step[C]) error {
	unfinished := map[Key]bool{}
	for _, step := range steps {
		if unfinished[step.Key] {
			return fault.Permanentf("the plan has two steps for %s; give each resource a distinct name", step.Key)
		}
		unfinished[step.Key] = true
	}
	for len(steps) > 0 {
		ready, rest := splitReady(steps, unfinished)
		if len(ready) == 0 {
			return fault.Permanentf("the plan has a dependency cycle around %s; this is a bug in Bulkhead", rest[0].Key)
		}
		for _, step := range ready {
			delete(unfinished, step.Key)
		}
		steps = rest
	}
	return nil
}

// withGrace returns a context that ends stopGrace after parent does.
func withGrace(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		select {
		case <-time.After(stopGrace):
			cancel()
		case <-ctx.Done():
		}
	})
	return ctx, func() { stop(); cancel() }
}
