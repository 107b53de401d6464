// Package openstack_test runs the real binary against real OpenStack services, as a user who is no administrator.
package openstack_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
)

type rig struct {
	t *testing.T
	// user reads and changes the cloud beside Bulkhead.
	user       *cloud.Account
	cloudsYAML []byte
	binary     string
	dir        string
}

// newRig also insists that the test leaves the project as it was found.
func newRig(t *testing.T) *rig {
	cloudDir, work := os.Getenv("BULKHEAD_OPENSTACK_RIG"), os.Getenv("BULKHEAD_OPENSTACK_WORK")
	if cloudDir == "" || work == "" {
		t.Skip("runs under `make e2e-openstack`")
	}
	r := &rig{t: t, binary: filepath.Join(work, "bulkhead"), dir: filepath.Join(work, t.Name())}
	r.ok(os.MkdirAll(r.dir, 0o700))
	var err error
	r.cloudsYAML, err = os.ReadFile(filepath.Join(cloudDir, "clouds.yaml"))
	r.ok(err)
	r.user = r.logIn("rig")
	// Neutron makes a project's default group when it is first asked for any.
	list(r, cloud.SecurityGroups)
	before := r.everything()
	t.Cleanup(func() {
		if after := r.everything(); !slices.Equal(before, after) {
			t.Errorf("the project held %q, and now holds %q", before, after)
		}
	})
	return r
}

func (r *rig) logIn(entry string) *cloud.Account {
	account, err := cloud.NewConnector(nil).Connect(r.t.Context(), cloud.Credentials{CloudsYAML: r.cloudsYAML, Cloud: entry})
	r.ok(err)
	return account
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) equal(what string, got, want any) {
	r.t.Helper()
	if !reflect.DeepEqual(got, want) {
		r.t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func list[T any](r *rig, kind cloud.Kind[T]) []T {
	r.t.Helper()
	var items []T
	var err error
	// A list that Bulkhead keeps changing between its pages has to be read again.
	_ = wait.PollUntilContextTimeout(context.Background(), time.Second, time.Minute, true, func(ctx context.Context) (bool, error) {
		items, err = kind.InProject(ctx, r.user)
		return err == nil, nil
	})
	r.ok(err)
	return items
}

func describe[T cloud.Resource](r *rig, kind cloud.Kind[T]) (lines []string) {
	for _, item := range list(r, kind) {
		lines = append(lines, fmt.Sprint(kind.Noun, " ", item.Common().Name, " ", item.Common().ID))
	}
	return lines
}

func (r *rig) everything() []string {
	return slices.Sorted(slices.Values(slices.Concat(
		describe(r, cloud.Networks), describe(r, cloud.Subnets), describe(r, cloud.Routers), describe(r, cloud.Ports),
		describe(r, cloud.FloatingIPs), describe(r, cloud.SecurityGroups), describe(r, cloud.Rules),
		describe(r, cloud.LoadBalancers), describe(r, cloud.Listeners), describe(r, cloud.Pools), describe(r, cloud.Monitors),
		describe(r, cloud.Servers), describe(r, cloud.ServerGroups), describe(r, cloud.Volumes),
	)))
}

// write stores manifests, after a Secret "cloud" in which an entry of the rig's clouds.yaml is called "demo".
func (r *rig) write(entry string, manifests ...string) string {
	cloudsYAML := bytes.Replace(r.cloudsYAML, []byte(" "+entry+":"), []byte(" demo:"), 1)
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: cloud}, data: {clouds.yaml: " + base64.StdEncoding.EncodeToString(cloudsYAML) + "}}"
	path := filepath.Join(r.dir, "cluster.yaml")
	r.ok(os.WriteFile(path, []byte(strings.Join(append(manifests, secret), "\n---\n")), 0o600))
	return path
}

func (r *rig) command(args ...string) *exec.Cmd {
	return exec.CommandContext(r.t.Context(), r.binary, append(args, "--state-dir", filepath.Join(r.dir, "state"))...)
}

func (r *rig) try(args ...string) (string, error) {
	r.t.Helper()
	began := time.Now()
	output, err := r.command(args...).CombinedOutput()
	r.t.Logf("bulkhead %s (%s)\n%s", strings.Join(args, " "), time.Since(began).Round(time.Second), output)
	return string(output), err
}

func (r *rig) run(args ...string) string {
	r.t.Helper()
	output, err := r.try(args...)
	r.ok(err)
	return output
}

// apply converges, and insists that a second plan is empty.
func (r *rig) apply(path string) {
	r.t.Helper()
	r.run("apply", "--yes", "--timeout", "20m", "-f", path)
	r.run("plan", "--detailed-exitcode", "-f", path)
}

// during runs a command until something is seen, and then kills it with SIGKILL.
func (r *rig) during(args []string, what string, seen func() bool) {
	r.t.Helper()
	command := r.command(args...)
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	r.ok(command.Start())
	ctx, stop := context.WithTimeout(r.t.Context(), 15*time.Minute)
	defer stop()
	exited := make(chan struct{})
	go func() {
		_ = command.Wait()
		stop()
		close(exited)
	}()
	err := wait.PollUntilContextCancel(ctx, 300*time.Millisecond, true, func(context.Context) (bool, error) { return seen(), nil })
	_ = command.Process.Kill()
	<-exited
	if err != nil || command.ProcessState.Exited() {
		r.t.Fatalf("bulkhead %s ended before it could be killed at %s:\n%s", args[0], what, &output)
	}
	r.t.Logf("killed bulkhead %s at %s", args[0], what)
}

// machine is a Machine of the cluster "lab" with ready-made bootstrap data, since nothing boots on the rig.
func machine(name, labels, settings string) string {
	return fmt.Sprintf(`apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: %[1]s, labels: {%[2]s}}
spec:
  clusterName: lab
  failureDomain: nova
  bootstrap: {dataSecretName: %[1]s-data}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackMachine, name: %[1]s}
---
{apiVersion: v1, kind: Secret, metadata: {name: %[1]s-data}, stringData: {value: "#cloud-config"}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackMachine
metadata: {name: %[1]s}
spec: {flavor: small, image: {filter: {name: node-image}}, sshKeyName: rig, %[3]s}
`, name, labels, settings)
}

const controlPlane = `cluster.x-k8s.io/control-plane: ""`

func named[T cloud.Resource](r *rig, kind cloud.Kind[T], name string) T {
	r.t.Helper()
	items := slices.DeleteFunc(list(r, kind), func(item T) bool { return item.Common().Name != name })
	if len(items) != 1 {
		r.t.Fatalf("%d %ss are named %s, want 1", len(items), kind.Noun, name)
	}
	return items[0]
}
