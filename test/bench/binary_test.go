package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/test/moto"
)

// resync is the controllers' period at rest.
const resync = 5 * time.Minute

func BenchmarkFleetOnMoto(b *testing.B) {
	const clusters, machines = 10, 10
	cloud := moto.Start(b)
	s := newShell(b, cloud.Env())
	report := func(stage string) {
		last := -1
		s.until(func() bool {
			counts, before := cloud.Counts(), last
			last = counts.Reads + counts.Writes
			return last == before
		})
		counts := cloud.Counts()
		cloud.ResetCounts()
		b.ReportMetric(float64(counts.Reads), stage+"-reads")
		b.ReportMetric(float64(counts.Writes), stage+"-writes")
		b.Log(stage, counts.Actions)
	}

	server := s.serve()
	s.until(func() bool { return true })
	b.ReportMetric(server.mebibytes("VmRSS"), "idle-MiB")
	_, applyCPU := s.run(fleet(clusters, machines), "apply", "--yes", "--wait", "none", "-f", "-")
	server.awaitReady(clusters, machines)
	report("up")
	b.ReportMetric(server.mebibytes("VmRSS"), "fleet-MiB")
	b.ReportMetric(server.mebibytes("VmHWM"), "peak-MiB")
	b.ReportMetric((applyCPU + server.stop()).Seconds(), "up-CPU-s")

	server = s.serve()
	report("restart")
	restarted := time.Now()
	s.until(func() bool { return time.Since(restarted) >= resync-2*lookEvery })
	report("resync")
	s.run(fleet(clusters, machines), "delete", "--yes", "-f", "-")
	report("delete")
	server.stop()
	if left := cloud.Leftovers(b); len(left) > 0 {
		b.Errorf("left behind: %v", left)
	}
}

func BenchmarkCommands(b *testing.B) {
	s := newShell(b, nil, "--sandbox")
	_, cpu := s.run("", "apply", "--yes", "-f", "../../examples/aws")
	b.Logf("the README's command: %s, of which %s on a CPU", b.Elapsed().Round(100*time.Millisecond), cpu)
	for _, args := range [][]string{{"get", "clusters"}, {"validate", "-f", "../../examples/aws"}} {
		var total time.Duration
		const runs = 5
		for range runs {
			_, cpu := s.run("", args...)
			total += cpu
		}
		b.ReportMetric(total.Seconds()/runs, args[0]+"-CPU-s")
	}
}

func BenchmarkFleetInTheSandbox(b *testing.B) {
	for _, clusters := range []int{100, 1000} {
		b.Run(fmt.Sprint(clusters), func(b *testing.B) {
			server := newShell(b, nil, "--sandbox").serve()
			_, applyCPU := server.run(fleet(clusters, 3), "apply", "--yes", "--wait", "none", "-f", "-")
			server.awaitReady(clusters, 3)
			b.ReportMetric(server.mebibytes("VmHWM"), "peak-MiB")
			b.ReportMetric((applyCPU + server.stop()).Seconds(), "CPU-s")
		})
	}
}
