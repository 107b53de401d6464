// Package bench measures what Bulkhead costs. Run it with `make bench`; docs/figures.md has the results.
package bench

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bulkhead/bulkhead/test/e2e/harness"
)

// fleet is a manifest of clusters that have a managed VPC, a network load balancer, workers and no control plane.
func fleet(clusters, machines int) (all string) {
	for i := range clusters {
		all += harness.Cluster(fmt.Sprintf("bench-%03d", i), machines)
	}
	return all
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shell runs the real binary on one state folder.
type shell struct {
	b     *testing.B
	env   []string
	flags []string
}

func newShell(b *testing.B, env []string, flags ...string) shell {
	if os.Getenv("BULKHEAD_BINARY") == "" {
		b.Skip("run this with make bench")
	}
	closed := []string{"AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=http://127.0.0.1:1", "HTTPS_PROXY=http://127.0.0.1:1"}
	env = append(env, "BULKHEAD_PROFILE_DIR="+os.Getenv("BULKHEAD_PROFILE_DIR"))
	return shell{b, append(append(closed, env...), "BULKHEAD_STATE_DIR="+filepath.Join(b.TempDir(), "state")), flags}
}

func (s shell) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(s.b.Context(), os.Getenv("BULKHEAD_BINARY"), append(args, s.flags...)...)
	command.Env = s.env
	return command
}

func (s shell) run(input string, args ...string) (output string, cpu time.Duration) {
	command, problems := s.command(args...), &bytes.Buffer{}
	command.Stdin, command.Stderr = strings.NewReader(input), problems
	text, err := command.Output()
	if err != nil {
		s.b.Fatalf("%v: %v\n%s", args, err, problems.Bytes()[max(0, problems.Len()-2000):])
	}
	return string(text), cpuOf(command)
}

func cpuOf(ended *exec.Cmd) time.Duration {
	return ended.ProcessState.UserTime() + ended.ProcessState.SystemTime()
}

type server struct {
	shell
	process *exec.Cmd
}

// serve returns once the server has announced itself.
func (s shell) serve() server {
	process := s.command("serve")
	announcement, err := process.StdoutPipe()
	must(s.b, err)
	must(s.b, process.Start())
	_, err = announcement.Read(make([]byte, 4096))
	must(s.b, err)
	return server{s, process}
}

func (s server) stop() (cpu time.Duration) {
	must(s.b, s.process.Process.Signal(os.Interrupt))
	must(s.b, s.process.Wait())
	return cpuOf(s.process)
}

// mebibytes reads a figure of Linux's: VmRSS for the resident memory, or VmHWM for its peak.
func (s server) mebibytes(name string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	must(s.b, err)
	var kibibytes float64
	_, rest, _ := strings.Cut(string(status), name+":")
	_, err = fmt.Sscan(rest, &kibibytes)
	must(s.b, err)
	return kibibytes / 1024
}

func (s server) awaitReady(clusters, machines int) {
	// Listing them all would cost the server more than some of the work that is measured, so that waits for the last one.
	s.until(func() bool {
		ready, _ := s.run("", "get", "machinedeployments", fmt.Sprintf("bench-%03d-workers", clusters-1), "-o", "jsonpath={.status.readyReplicas}")
		if strings.TrimSpace(ready) != fmt.Sprint(machines) {
			return false
		}
		ready, _ = s.run("", "get", "machinedeployments", "-o", `jsonpath={range .items[*]}<{.status.readyReplicas}>{end}`)
		return strings.Count(ready, fmt.Sprintf("<%d>", machines)) == clusters
	})
}

const lookEvery = 10 * time.Second

func (s shell) until(done func() bool) {
	must(s.b, wait.PollUntilContextTimeout(s.b.Context(), lookEvery, 2*time.Hour, false, func(context.Context) (bool, error) { return done(), nil }))
}
