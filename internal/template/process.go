package template

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

const (
	startDeadline = 30 * time.Second
	// killDeadline is for a child too stuck to notice its own deadline.
	killDeadline = MaxTime + time.Second
)

var (
	errTime      = fmt.Errorf("the template ran for more than %s; look for a loop that is too long", MaxTime)
	errMemory    = fmt.Errorf("the template needed more memory than its process's %d MiB; make it build smaller values", MaxMemory>>20)
	errRecursion = errors.New("the template recursed too deeply; look for a template that calls itself, or a value that holds itself")
)

func isCap(err error) bool {
	return errors.Is(err, errTime) || errors.Is(err, errMemory) || errors.Is(err, errRecursion)
}

// process is the parent's end of one child. It needs no goroutine while idle.
type process struct {
	command  *exec.Cmd
	requests *json.Encoder
	replies  *json.Decoder
	stderr   io.Reader
}

func startProcess(ctx context.Context) (*process, error) {
	program, err := executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(program)
	// Nothing is inherited, so no credential is within a template's reach.
	command.Env = []string{childVariable + "=1", "GOMAXPROCS=2", "GOTRACEBACK=none", "MALLOC_ARENA_MAX=1", "TZ=UTC"}
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	stderr, errErr := command.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &process{command: command, requests: json.NewEncoder(stdin), replies: json.NewDecoder(stdout), stderr: stderr}
	ctx, cancel := context.WithTimeout(ctx, startDeadline)
	defer cancel()
	if _, err := p.exchange(ctx, nil); err != nil {
		// Whatever ended it, no template is to blame.
		return nil, errors.New(err.Error())
	}
	return p, nil
}

// ask runs one template. After an error the process has ended.
func (p *process) ask(ctx context.Context, asked request) (reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, killDeadline, errTime)
	defer cancel()
	return p.exchange(ctx, &asked)
}

func (p *process) exchange(ctx context.Context, asked *request) (answer reply, err error) {
	spare := context.AfterFunc(ctx, p.kill)
	if asked != nil {
		err = p.requests.Encode(asked)
	}
	if err == nil {
		err = p.replies.Decode(&answer)
	}
	if !spare() {
		p.stop()
		return answer, context.Cause(ctx)
	}
	if err != nil {
		return answer, p.whyEnded()
	}
	return answer, nil
}

// whyEnded never passes on the child's last words, which are a stack trace.
func (p *process) whyEnded() error {
	p.kill()
	lastWords, _ := io.ReadAll(io.LimitReader(p.stderr, 1024))
	p.stop()
	said := func(words string) bool { return strings.Contains(string(lastWords), words) }
	switch code := p.command.ProcessState.ExitCode(); {
	case code == exitTime:
		return errTime
	case said("stack exceeds"):
		return errRecursion
	case code == exitMemory, said("out of memory"), said("cannot allocate"), said("failed to allocate"):
		return errMemory
	default:
		return fmt.Errorf("its process ended (%s)", p.command.ProcessState)
	}
}

func (p *process) kill() { _ = p.command.Process.Kill() }

func (p *process) stop() {
	p.kill()
	_ = p.command.Wait()
}
