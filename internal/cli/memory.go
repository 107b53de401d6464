package cli

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	quietSpell = 2 * time.Second
	// A burst allocates at least burstBytes, and a quiet spell at most quietBytes.
	burstBytes, quietBytes = 128 << 20, 8 << 20
)

// shrinkWhenQuiet returns the garbage of each burst of work to the system once the burst is over.
// A server rests for most of its life, and Go would keep twice the memory that it then needs.
func shrinkWhenQuiet(ctx context.Context) {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atLastLook, atLastShrink uint64
	wait.UntilWithContext(ctx, func(context.Context) {
		metrics.Read(sample)
		allocated := sample[0].Value.Uint64()
		if allocated-atLastLook <= quietBytes && allocated-atLastShrink >= burstBytes {
			debug.FreeOSMemory()
			atLastShrink = allocated
		}
		atLastLook = allocated
	}, quietSpell)
}
