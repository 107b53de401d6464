//go:build unix

package topology_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// BenchmarkExpandThousandClusters starts each round with no process and no cached result.
func BenchmarkExpandThousandClusters(b *testing.B) {
	before := cpuTime()
	for b.Loop() {
		x := load(b)
		x.addPatch("old", controlPlaneV1Beta1, `{op: add, path: `+kubeadmSpec+`/preKubeadmCommands/-, valueFrom: {template: "echo {{ .builtin.cluster.name }}"}}`)
		store, pattern := manifest.NewSet(x.objects...), x.cluster
		for i := range 1000 {
			x.cluster = pattern.DeepCopy()
			x.cluster.Name = fmt.Sprint("shop-", i)
			expansion := x.expandIn(store)
			if len(expansion.Edits) != 12 {
				b.Fatalf("%d edits, error %v", len(expansion.Edits), expansion.Findings.Err())
			}
		}
		x.renderer.Close()
	}
	b.ReportMetric((cpuTime()-before).Seconds()/float64(b.N), "cpu-s/op")
}

// cpuTime includes the template processes that have ended.
func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		if syscall.Getrusage(who, &usage) == nil {
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
	}
	return total
}
