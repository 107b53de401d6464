// Package nodes_test runs the real binary against moto, with a real kubeadm node behind each instance.
// Its tests skip unless the script beside them has put them inside the rig's closed network.
package nodes_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bulkhead/bulkhead/test/moto"
	"github.com/bulkhead/bulkhead/test/tools"
)

const (
	older, newer = "1.33.4", "1.34.3"
	// bare is the rig's name for a node without Kubernetes.
	bare = "bare"
	// patience only ends a run that is stuck. Several nodes on two busy cores are slow.
	patience = 25 * time.Minute
)

var images = map[string]string{older: "ami-00000000000013304", newer: "ami-00000000000013403", bare: "ami-00000000000000ba5"}

type rig struct {
	*testing.T
	// dir is the rig's folder, and work is this test's, which keeps its logs.
	dir, work string
	env       []string
	cloud     *moto.Server
}

func startRig(t *testing.T) *rig {
	dir := os.Getenv("BULKHEAD_E2E_RIG")
	if dir == "" {
		t.Skip("needs real nodes: run make e2e-nodes as root")
	}
	t.Setenv("MOTO_AMIS_PATH", "testdata/images.json")
	// moto fails an assertion of its own when a group launches from a later version of a template that has user data.
	t.Setenv("PYTHONOPTIMIZE", "1")
	r := &rig{T: t, dir: dir, work: filepath.Join(dir, "e2e", t.Name()), cloud: moto.Start(t)}
	r.cloud.KeepLaunchVersions()
	r.must(os.MkdirAll(r.work, 0o700))
	// In the rig, a balancer's name leads to the rig's own.
	const direct = "127.0.0.1,.elb.amazonaws.com,.elb." + moto.Region + ".amazonaws.com"
	r.env = append(r.cloud.Env(), "NO_PROXY="+direct, "no_proxy="+direct,
		"PATH="+os.Getenv("PATH"), "HOME="+r.work, "BULKHEAD_STATE_DIR="+filepath.Join(r.work, "state"),
		"BULKHEAD_NODE_IMDS_ENDPOINT=http://"+credentialsAddress, "BULKHEAD_NODE_SECRETS_ENDPOINT=http://"+secretsAddress)
	r.start("bridge", r.motoPython(), rigProgram("moto-bridge"), dir, r.cloud.URL, images[older]+"="+older, images[newer]+"="+newer, images[bare]+"="+bare)
	t.Cleanup(r.keepNodeLogs)
	r.bulkhead("setup", "aws", "--yes")
	return r
}

func rigProgram(name string) string { return filepath.Join("..", "..", "rigs", "nodes", name) }

// motoPython is the interpreter that moto runs on, which has boto3.
func (r *rig) motoPython() string {
	server, err := filepath.EvalSymlinks(tools.Need(r, "moto_server"))
	r.must(err)
	if beside, err := exec.LookPath(filepath.Join(filepath.Dir(server), "python3")); err == nil {
		return beside
	}
	return "python3"
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) command(program string, args ...string) *exec.Cmd {
	// A test that panics must leave nothing running.
	command := exec.Command("setpriv", append([]string{"--pdeathsig", "KILL", program}, args...)...)
	command.Env = r.env
	return command
}

func (r *rig) log(name string) *os.File {
	file, err := os.OpenFile(filepath.Join(r.work, name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	r.must(err)
	r.Cleanup(func() { file.Close() })
	return file
}

// start runs a program until the test ends, or until kill sends it SIGKILL. kill reports whether it was still running.
func (r *rig) start(logName, program string, args ...string) (kill func() bool) {
	command := r.command(program, args...)
	command.Stdout = r.log(logName)
	command.Stderr = command.Stdout
	r.must(command.Start())
	kill = func() bool {
		_ = command.Process.Kill()
		_ = command.Wait()
		return command.ProcessState != nil && !command.ProcessState.Exited()
	}
	r.Cleanup(func() { kill() })
	return kill
}

func (r *rig) binary() string { return filepath.Join(r.dir, "e2e", "bulkhead") }

// bulkhead runs a command to its end, and returns its standard output.
func (r *rig) bulkhead(args ...string) string {
	r.Helper()
	command, log := r.command(r.binary(), args...), r.log("bulkhead")
	fmt.Fprintln(log, "$ bulkhead", strings.Join(args, " "))
	command.Stderr = log
	output, err := command.Output()
	if err != nil {
		logged, _ := os.ReadFile(log.Name())
		r.Fatalf("bulkhead %s: %v\n%s%s", strings.Join(args, " "), err, output, logged[max(0, len(logged)-4000):])
	}
	return string(output)
}

func (r *rig) nodeRig(verb string, args ...string) (string, error) {
	command, problems := r.command(rigProgram("node-rig"), append([]string{verb, r.dir}, args...)...), &bytes.Buffer{}
	command.Stderr = problems
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("node-rig %s: %w: %s", verb, err, problems)
	}
	return string(output), nil
}

// applyArguments writes the manifest, and returns the command that applies it.
func (r *rig) applyArguments(version string, controlPlanes int, plain bool) []string {
	template, err := os.ReadFile("testdata/cluster.yaml")
	r.must(err)
	manifest := strings.NewReplacer("${IMAGE}", images[version], "${VERSION}", version,
		"${CONTROL_PLANES}", strconv.Itoa(controlPlanes), "${PLAIN}", strconv.FormatBool(plain)).Replace(string(template))
	r.must(os.WriteFile(r.manifest(), []byte(manifest), 0o600))
	return []string{"apply", "--yes", "--timeout", patience.String(), "-f", r.manifest()}
}

func (r *rig) manifest() string { return filepath.Join(r.work, "cluster.yaml") }

func (r *rig) eventually(what string, check func() error) {
	r.Helper()
	var last error
	if wait.PollUntilContextTimeout(r.Context(), time.Second, patience, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		r.Fatalf("waited in vain until %s: %v", what, last)
	}
}

func (r *rig) stage(name string, run func()) {
	r.Helper()
	start := time.Now()
	run()
	r.Logf("%s: %s", name, time.Since(start).Round(time.Second))
}

// keepNodeLogs saves what the rig is about to delete.
func (r *rig) keepNodeLogs() {
	nodes, _ := os.ReadDir(filepath.Join(r.dir, "nodes"))
	for _, node := range nodes {
		if text, err := os.ReadFile(filepath.Join(r.dir, "nodes", node.Name(), "var/log/cloud-init-output.log")); !errors.Is(err, os.ErrNotExist) {
			_ = os.WriteFile(filepath.Join(r.work, node.Name()+".log"), text, 0o600)
		}
	}
}
