package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
)

// profileVariable names a folder for the Go profiles of each command.
const profileVariable = "BULKHEAD_PROFILE_DIR"

// profiler writes COMMAND-PID.cpu and COMMAND-PID.heap. A nil one does nothing.
type profiler struct {
	prefix string
	cpu    *os.File
}

func startProfiler(command string) (*profiler, error) {
	dir := os.Getenv(profileVariable)
	if dir == "" {
		return nil, nil
	}
	p := &profiler{prefix: filepath.Join(dir, fmt.Sprintf("%s-%d", command, os.Getpid()))}
	var err error
	if p.cpu, err = os.Create(p.prefix + ".cpu"); err != nil {
		return nil, fmt.Errorf("%s must name a folder that can be written: %w", profileVariable, err)
	}
	return p, pprof.StartCPUProfile(p.cpu)
}

// stop forces no collection, so that the heap profile shows what the command held before it began to end.
func (p *profiler) stop() error {
	if p == nil {
		return nil
	}
	pprof.StopCPUProfile()
	heap, err := os.Create(p.prefix + ".heap")
	if err != nil {
		return err
	}
	return errors.Join(pprof.WriteHeapProfile(heap), heap.Close(), p.cpu.Close())
}
