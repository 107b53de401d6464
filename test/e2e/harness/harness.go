// Package harness runs the real binary, and other programs, for the slow suites.
package harness

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Patience only ends a run that is stuck.
const Patience = 8 * time.Minute

//go:embed cluster.yaml
var cluster string

// Cluster is the manifest of a cluster that has a managed VPC, a network load balancer, workers and no control plane.
func Cluster(name string, machines int) string {
	return strings.NewReplacer("NAME", name, "MACHINES", strconv.Itoa(machines)).Replace(cluster) + "---\n"
}

// Shell runs programs in a folder of its own, with no variable but those in Env.
type Shell struct {
	*testing.T
	Dir, Binary string
	Env         []string
}

// New skips the test unless BULKHEAD_BINARY names the binary, as the given make target does.
func New(t *testing.T, target string) *Shell {
	binary := os.Getenv("BULKHEAD_BINARY")
	if binary == "" {
		t.Skip("run this with make " + target)
	}
	dir := t.TempDir()
	return &Shell{T: t, Dir: dir, Binary: binary, Env: []string{"HOME=" + dir, "BULKHEAD_STATE_DIR=" + filepath.Join(dir, "state")}}
}

// Must fails the test on an error.
func (s *Shell) Must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// Write makes a file in the shell's folder.
func (s *Shell) Write(name, text string) string {
	s.Must(os.WriteFile(filepath.Join(s.Dir, name), []byte(text), 0o600))
	return name
}

func (s *Shell) command(program string, args []string) *exec.Cmd {
	command := exec.CommandContext(s.Context(), program, args...)
	command.Dir, command.Env = s.Dir, s.Env
	return command
}

// Try runs a program to its end. The error holds all that it printed.
func (s *Shell) Try(program string, args ...string) (string, error) {
	command, problems := s.command(program, args), &bytes.Buffer{}
	command.Stderr = problems
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", filepath.Base(program), strings.Join(args, " "), err, tail(output), tail(problems.Bytes()))
	}
	return string(output), err
}

func tail(text []byte) []byte { return text[max(0, len(text)-3000):] }

// Bulkhead runs a command that must succeed, and returns its standard output.
func (s *Shell) Bulkhead(args ...string) string {
	s.Helper()
	output, err := s.Try(s.Binary, args...)
	s.Must(err)
	return output
}

// Process is a program that runs until it is killed, or the test ends.
type Process struct {
	*os.Process
	// Ended is closed when it has.
	Ended chan struct{}
	log   string
}

// Start runs a program in the background. The end of its log is shown if the test fails.
func (s *Shell) Start(program string, args ...string) *Process {
	log, err := os.CreateTemp(s.Dir, "*.log")
	s.Must(err)
	command := s.command(program, args)
	command.Stdout, command.Stderr = log, log
	s.Must(command.Start())
	p := &Process{Process: command.Process, Ended: make(chan struct{}), log: log.Name()}
	go func() {
		defer close(p.Ended)
		_ = command.Wait() // callers judge by its log and its effects
		log.Close()
	}()
	s.Cleanup(func() {
		if p.Kill(); program == s.Binary && (s.Failed() || strings.Contains(p.Log(), "Recovered a panic")) {
			s.Errorf("the log of %v ends with:\n%s", args, tail([]byte(p.Log())))
		}
	})
	return p
}

// Kill sends SIGKILL, and waits for the end.
func (p *Process) Kill() {
	_ = p.Process.Kill() // it may have ended
	<-p.Ended
}

// Log returns all that the program has printed.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// Eventually repeats a check until it passes.
func (s *Shell) Eventually(check func() error) {
	s.Helper()
	var last error
	if wait.PollUntilContextTimeout(s.Context(), time.Second, Patience, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		s.Fatalf("waited in vain: %v", last)
	}
}

// FreeAddress returns a loopback address that nothing listens on.
func (s *Shell) FreeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Must(err)
	defer listener.Close()
	return listener.Addr().String()
}
