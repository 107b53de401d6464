package sandbox

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/sandbox/sim"
)

// growing is a simulation whose snapshot is one byte longer after each change.
type growing struct {
	sim.Persistent
	size atomic.Int64
}

func (g *growing) Snapshot() ([]byte, error) {
	return []byte(strings.Repeat("x", int(g.size.Load()))), nil
}

func TestWhatIsUnsavedWhenAChangeIsAcknowledged(t *testing.T) {
	for name, c := range map[string]struct{ size, unsaved int64 }{"small": {10, 0}, "large": {largeBytes, 1}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var onDisk atomic.Int64
				part := &growing{}
				part.size.Store(c.size)
				file := &saver{part: part, write: func(data []byte) error { onDisk.Store(int64(len(data))); return nil }}
				change := func() { part.size.Add(1); file.changed() }
				wantUnsaved := func(when string, want int64) {
					t.Helper()
					if got := part.size.Load() - onDisk.Load(); got != want {
						t.Errorf("%s, %d changes are unsaved, want %d", when, got, want)
					}
				}

				change()
				wantUnsaved("with nothing following", 0)
				ctx, stop := context.WithCancel(t.Context())
				go (&Sandbox{savers: []*saver{file}}).SaveBehind(ctx)
				synctest.Wait()
				change()
				wantUnsaved("while followed", c.unsaved)
				<-time.After(1500 * time.Millisecond)
				wantUnsaved("a moment later", 0)
				change()
				stop()
				synctest.Wait()
				wantUnsaved("at the end", 0)
				change()
				wantUnsaved("after the end", 0)
			})
		})
	}
}
