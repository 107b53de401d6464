// Package openstack_test holds the simulated OpenStack and the real one to the same behaviour.
// The real one is used only when test/e2e/openstack/run names its rig.
package openstack_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	gophercloud "github.com/gophercloud/gophercloud/v2"
	gopherstack "github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"k8s.io/apimachinery/pkg/util/wait"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/sandbox/openstacksim"
)

const sandboxClouds = `
clouds:
  rig: {auth: {auth_url: "https://keystone.invalid/v3", username: demo, password: demo, project_name: demo, user_domain_name: Default}}
  rig-appcred: {auth: {auth_url: "https://keystone.invalid/v3", application_credential_id: id, application_credential_secret: demo}}
`

type project struct {
	t *testing.T
	*cloud.Account
	transport  http.RoundTripper
	cloudsYAML []byte
	external   string
}

// onBoth runs a test on a simulation that is stocked like the rig, and then on the rig. Both have pages of two.
func onBoth(t *testing.T, test func(*testing.T, *project)) {
	t.Run("sandbox", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			simulation := openstacksim.New()
			simulation.SetPageSize(2)
			simulation.Stock(&infrav1.OpenStackCluster{})
			for _, flavor := range []string{"small", "large"} {
				machine := &infrav1.OpenStackMachine{}
				machine.Spec.Flavor.Filter.Name, machine.Spec.Image.Filter.Name, machine.Spec.SSHKeyName = flavor, "node-image", "rig"
				simulation.Stock(machine)
			}
			t.Cleanup(func() {
				if left := simulation.Leftovers(); len(left) > 0 {
					t.Errorf("left behind: %q", left)
				}
			})
			test(t, open(t, simulation, []byte(sandboxClouds)))
		})
	})
	t.Run("rig", func(t *testing.T) {
		dir := os.Getenv("BULKHEAD_OPENSTACK_RIG")
		if dir == "" {
			t.Skip("runs under `make e2e-openstack`")
		}
		test(t, open(t, nil, must(os.ReadFile(filepath.Join(dir, "clouds.yaml")))(t)))
	})
}

func open(t *testing.T, transport http.RoundTripper, cloudsYAML []byte) *project {
	p := &project{t: t, transport: transport, cloudsYAML: cloudsYAML}
	p.Account = p.logIn("rig")
	p.external = must(cloud.Networks.List(t.Context(), p.Account, cloud.Query{"router:external": {"true"}}))(t)[0].ID
	return p
}

func (p *project) logIn(entry string) *cloud.Account {
	return must(cloud.NewConnector(p.transport).Connect(p.t.Context(), cloud.Credentials{CloudsYAML: p.cloudsYAML, Cloud: entry}))(p.t)
}

// status makes a call that Bulkhead never would, and returns the reply's code.
func (p *project) status(method, service, path string, body any, microversion string) int {
	p.t.Helper()
	auth, _, _, err := clouds.Parse(clouds.WithCloudsYAML(bytes.NewReader(p.cloudsYAML)), clouds.WithCloudName("rig"))
	p.ok(err)
	auth.Scope = &gophercloud.AuthScope{ProjectID: p.ProjectID()}
	session := must(gopherstack.NewClient(auth.IdentityEndpoint))(p.t)
	session.HTTPClient.Transport = p.transport
	p.ok(gopherstack.AuthenticateV3(p.t.Context(), session, &auth, gophercloud.EndpointOpts{}))
	base := must(session.EndpointLocator(gophercloud.EndpointOpts{Type: service, Availability: gophercloud.AvailabilityPublic}))(p.t)
	options := &gophercloud.RequestOpts{JSONBody: body, OkCodes: []int{200, 201, 202, 204}}
	if microversion != "" {
		options.MoreHeaders = map[string]string{"OpenStack-API-Version": "compute " + microversion}
	}
	reply, err := session.Request(p.t.Context(), method, base+path, options) //nolint:bodyclose // Gophercloud closes it.
	if refused, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err); ok {
		return refused.Actual
	}
	p.ok(err)
	return reply.StatusCode
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (p *project) ok(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// refused insists on exactly these classes, besides Refused.
func (p *project) refused(what string, err error, class fault.Class) {
	p.t.Helper()
	for _, fact := range []fault.Class{fault.Refused, fault.Permanent, fault.NotFound, fault.Exists, fault.Busy} {
		if fault.Has(err, fact) != ((class|fault.Refused)&fact != 0) {
			p.t.Errorf("%s: error %v does not have just the class %06b", what, err, class|fault.Refused)
			return
		}
	}
}

func (p *project) equal(what string, got, want any) {
	p.t.Helper()
	if !reflect.DeepEqual(got, want) {
		p.t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (p *project) until(what string, done func(context.Context) (bool, error)) {
	p.t.Helper()
	if err := wait.PollUntilContextTimeout(context.Background(), 500*time.Millisecond, 5*time.Minute, true, done); err != nil {
		p.t.Fatalf("waiting for %s: %v", what, err)
	}
}

func await[T any](p *project, kind cloud.Kind[T], id string, done func(T) bool) (item T) {
	p.t.Helper()
	p.until(kind.Noun+" "+id, func(ctx context.Context) (found bool, err error) {
		item, found, err = kind.Get(ctx, p.Account, id)
		return found && done(item), err
	})
	return item
}

func get[T any](p *project, kind cloud.Kind[T], id string) T {
	p.t.Helper()
	item, found, err := kind.Get(p.t.Context(), p.Account, id)
	if p.ok(err); !found {
		p.t.Fatalf("%s %s is gone", kind.Noun, id)
	}
	return item
}

// create makes something that is deleted when the test ends.
func create[T cloud.Resource](p *project, kind cloud.Kind[T], fields cloud.Fields) T {
	p.t.Helper()
	item := must(kind.Create(p.t.Context(), p.Account, fields))(p.t)
	p.t.Cleanup(func() { destroy(p, kind, item.Common().ID) })
	return item
}

func try[T any](p *project, kind cloud.Kind[T], fields cloud.Fields) error {
	_, err := kind.Create(p.t.Context(), p.Account, fields)
	return err
}

func destroy[T any](p *project, kind cloud.Kind[T], id string) {
	p.t.Helper()
	accepted := false
	p.until("the end of "+kind.Noun+" "+id, func(ctx context.Context) (bool, error) {
		if !accepted {
			err := kind.Delete(ctx, p.Account, id)
			if accepted = err == nil; !accepted {
				return false, fault.Ignore(err, fault.Busy)
			}
		}
		_, found, err := kind.Get(ctx, p.Account, id)
		return !found, err
	})
}

func (p *project) subnet() cloud.Subnet {
	network := create(p, cloud.Networks, cloud.Fields{"name": "contract"})
	return create(p, cloud.Subnets, cloud.Fields{"network_id": network.ID, "cidr": "10.9.0.0/24", "ip_version": 4})
}
