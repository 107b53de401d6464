package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
	"github.com/bulkhead/bulkhead/test/world"
)

// onTheClock is a benchmark in all but name: only a test can have a fake clock.
func onTheClock(t *testing.T, measure func(*testing.T, *world.World)) {
	if os.Getenv("BULKHEAD_BINARY") == "" {
		t.Skip("run this with make bench")
	}
	world.Run(t, func(t *testing.T, w *world.World) {
		w.AWS.SetDelays(awssim.Realistic())
		w.AWS.SetThrottling(true)
		measure(t, w)
	})
}

func TestOneClusterAgainstItsCriticalPath(t *testing.T) {
	onTheClock(t, func(t *testing.T, w *world.World) {
		// The balancer and the NAT gateways are built side by side, and then three members boot in turn.
		delays := awssim.Realistic()
		path, start := max(delays.Balancer, delays.NATGateway)+3*delays.Boot, time.Now()
		w.Apply("../../examples/aws")
		w.Until(func() bool { return w.Ready("demo") })
		t.Logf("ready after %s, which is %.2f times the critical path of %s", time.Since(start), time.Since(start).Seconds()/path.Seconds(), path)
	})
}

func TestHundredClustersUnderTheRequestBuckets(t *testing.T) {
	onTheClock(t, func(t *testing.T, w *world.World) {
		const clusters = 100
		w.Apply(fleet(clusters, 3))
		w.Settle()
		for i := range clusters {
			w.RequireReady(fmt.Sprintf("bench-%03d", i))
		}
		calls, throttled := w.AWS.Calls(), 0
		for _, call := range calls {
			if text := fmt.Sprint(call.Err); strings.Contains(text, "RequestLimitExceeded") || strings.Contains(text, "Throttling") {
				throttled++
			}
		}
		t.Logf("%d of %d calls were throttled", throttled, len(calls))
	})
}
