// Package chart describes work on a Helm release, and has a child process do it. A chart is
// a program from a stranger, and only a process of its own can be stopped whatever it does.
package chart

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	helmv1 "github.com/bulkhead/bulkhead/api/helm/v1alpha1"
)

// ChildVariable tells the binary to act as the child. It must link package helm.
const ChildVariable = "BULKHEAD_HELM_CHILD"

// Job installs or upgrades one release, or uninstalls it.
type Job struct {
	// Kubeconfig has been checked: it names no file and no program.
	Kubeconfig         []byte
	Release, Namespace string
	Uninstall          bool

	Repository, Chart, Version string
	Values                     json.RawMessage
	Options                    helmv1.HelmOptions
	// DockerConfig holds logins, by host.
	DockerConfig, CA []byte
	SkipTLSVerify    bool
	Deadline         time.Time
}

// Runner carries out a job. Repeating one, even after a crash, does no harm.
type Runner func(context.Context, Job) error

// RunInChild is the Runner for real clusters.
func RunInChild(ctx context.Context, job Job) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	// A home of its own keeps the user's Helm plug-ins, logins and repositories away from a tenant's chart.
	home, err := os.MkdirTemp("", "bulkhead-helm-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	job.Deadline, _ = ctx.Deadline()
	input, err := json.Marshal(job)
	if err != nil {
		return err
	}
	var complaint bytes.Buffer
	child := exec.CommandContext(ctx, program)
	child.Dir, child.Stdin, child.Stdout = home, bytes.NewReader(input), &complaint
	child.Env = []string{ChildVariable + "=1", "HOME=" + home, "TMPDIR=" + home}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"} {
		child.Env = append(child.Env, name+"="+os.Getenv(name))
	}
	if err := child.Run(); err == nil {
		return nil
	} else if complaint.Len() == 0 {
		return fmt.Errorf("run Helm: %w", errors.Join(err, ctx.Err()))
	}
	return errors.New(strings.TrimSpace(complaint.String()))
}
