package sandbox

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bulkhead/bulkhead/internal/sandbox/sim"
)

const (
	// saveShare keeps a sandbox from spending more than one part in so many of its time on snapshots.
	saveShare = 10
	// largeBytes is the size past which a snapshot is too slow for every call to wait for one.
	largeBytes = 2 << 20
)

// saver keeps one simulation's file up to date.
type saver struct {
	part   sim.Persistent
	write  func([]byte) error
	failed func(error)

	changes         atomic.Uint64
	large, followed atomic.Bool

	mu    sync.Mutex
	saved uint64
	next  time.Time
}

// SaveWith saves each change before the simulation acknowledges it, so that
// killing the process loses no more than it would lose of a real cloud.
func (s *Sandbox) SaveWith(write func(name string, data []byte) error, failed func(error)) {
	for name, part := range s.files() {
		file := &saver{part: part, write: func(data []byte) error { return write(name, data) }, failed: failed}
		s.savers = append(s.savers, file)
		part.OnChange(file.changed)
	}
}

// SaveBehind takes over the saving of large simulations until ctx ends, and leaves nothing unsaved.
// Their calls then wait for no snapshot, and a kill loses their last seconds.
func (s *Sandbox) SaveBehind(ctx context.Context) {
	var following sync.WaitGroup
	for _, file := range s.savers {
		following.Go(func() { file.follow(ctx) })
	}
	following.Wait()
}

func (s *saver) follow(ctx context.Context) {
	s.followed.Store(true)
	wait.UntilWithContext(ctx, func(context.Context) { s.saveThrough(s.changes.Load()) }, time.Second)
	s.followed.Store(false)
	s.saveThrough(s.changes.Load())
}

func (s *saver) changed() {
	if change := s.changes.Add(1); !s.large.Load() || !s.followed.Load() {
		s.saveThrough(change)
	}
}

func (s *saver) saveThrough(change uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// One write covers all the changes that queued up behind the last.
	if s.saved >= change {
		return
	}
	<-time.After(time.Until(s.next))
	s.saved = s.changes.Load()
	began := time.Now()
	data, err := s.part.Snapshot()
	s.next = began.Add(saveShare * time.Since(began))
	if err == nil {
		s.large.Store(len(data) > largeBytes)
		err = s.write(data)
	}
	if err != nil {
		s.failed(err)
	}
}
