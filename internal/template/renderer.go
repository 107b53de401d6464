// Package template runs users' Go templates in child processes with capped time, memory and output.
// Recovering from a panic is not enough for them: it cannot stop a loop, a stack overflow or a huge allocation.
package template

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// The caps on one run of a template.
const (
	MaxTime   = 3 * time.Second
	MaxMemory = 256 << 20
	MaxOutput = 1 << 20
)

const (
	maxProcesses = 4
	// grudge is how long a template that hit a cap is remembered for it. A busy machine may have been the cause.
	grudge = 10 * time.Minute
)

var errLaneTaken = errors.New("the template was stopped at a cap a short while ago, and such templates run one at a time")

// Renderer runs templates. It is safe for concurrent use, and starts processes only as it needs them.
type Renderer struct {
	slots chan struct{}

	mu      sync.Mutex
	idle    []*process
	closed  bool
	results results
	// suspects holds when each template last hit a cap. They share one lane, so they cannot fill every slot.
	suspects  map[digest]time.Time
	laneTaken bool
}

// NewRenderer returns a renderer, which the caller should Close.
func NewRenderer() *Renderer {
	return &Renderer{slots: make(chan struct{}, maxProcesses), suspects: map[digest]time.Time{}}
}

// Close ends the renderer's processes. One that is running a template ends after it.
func (r *Renderer) Close() {
	r.mu.Lock()
	idle := r.idle
	r.idle, r.closed = nil, true
	r.mu.Unlock()
	for _, p := range idle {
		p.stop()
	}
}

// Render runs a template over variables, reads its output as YAML, and returns that as JSON, which
// the caller must not change. The error is permanent if the template is at fault.
func (r *Renderer) Render(ctx context.Context, text string, variables json.RawMessage) (json.RawMessage, error) {
	source := digest(sha256.Sum256([]byte(text)))
	key := digest(sha256.Sum256(append(source[:], variables...)))
	if known, ok := r.recall(key); ok {
		return known.value, known.err
	}
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	leave, err := r.enterLane(source)
	if err != nil {
		return nil, err
	}
	defer leave()

	answer, err := r.run(ctx, request{Text: text, Variables: variables})
	outcome := result{value: answer.Value}
	switch {
	case isCap(err):
		outcome = result{err: fault.Permanentf("%w", err), expires: time.Now().Add(grudge)}
		r.suspect(source)
	case err != nil:
		return nil, fmt.Errorf("run the template: %w", err)
	case answer.Error != "":
		outcome.err = fault.Permanentf("%s", answer.Error)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.results.put(key, outcome)
	return outcome.value, outcome.err
}

func (r *Renderer) recall(key digest) (result, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.results.get(key)
}

func (r *Renderer) run(ctx context.Context, asked request) (reply, error) {
	// A warm process may have been killed while idle, or be full of an earlier template's garbage.
	if warm := r.takeIdle(); warm != nil {
		answer, err := r.askAndKeep(ctx, warm, asked)
		if err == nil || errors.Is(err, errTime) || errors.Is(err, errRecursion) || ctx.Err() != nil {
			return answer, err
		}
	}
	fresh, err := startProcess(ctx)
	if err != nil {
		return reply{}, err
	}
	return r.askAndKeep(ctx, fresh, asked)
}

func (r *Renderer) takeIdle() *process {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.idle) == 0 {
		return nil
	}
	last := r.idle[len(r.idle)-1]
	r.idle = r.idle[:len(r.idle)-1]
	return last
}

func (r *Renderer) askAndKeep(ctx context.Context, p *process, asked request) (reply, error) {
	answer, err := p.ask(ctx, asked)
	if err != nil {
		return reply{}, err
	}
	r.mu.Lock()
	closed := r.closed
	if !closed {
		r.idle = append(r.idle, p)
	}
	r.mu.Unlock()
	if closed {
		p.stop()
	}
	return answer, nil
}

func (r *Renderer) suspect(source digest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.suspects, func(_ digest, since time.Time) bool { return time.Since(since) > grudge })
	r.suspects[source] = time.Now()
}

// enterLane refuses rather than waits, since waiting would hold the caller's worker too.
func (r *Renderer) enterLane(source digest) (leave func(), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.suspects[source]) > grudge {
		return func() {}, nil
	}
	if r.laneTaken {
		return nil, errLaneTaken
	}
	r.laneTaken = true
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.laneTaken = false
	}, nil
}
