package openstack

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/metrics"
)

// Fields is the body of a request, under OpenStack's own field names.
type Fields = map[string]any

// Service is one of OpenStack's APIs.
type Service struct {
	name string
	// types are its names in a catalog.
	types []string
	// version is added to endpoints that do not end with it.
	version string
	headers map[string]string
}

var (
	neutron = &Service{name: "Neutron", types: []string{"network"}, version: "v2.0"}
	glance  = &Service{name: "Glance", types: []string{"image"}, version: "v2"}
	// Microversion 2.53, from Pike, takes tags and a description when a server is created.
	nova = &Service{name: "Nova", types: []string{"compute"}, headers: map[string]string{"OpenStack-API-Version": "compute 2.53"}}
	// Octavia is the load-balancer service, which a cloud may lack.
	Octavia = &Service{name: "Octavia", types: []string{"load-balancer"}, version: "v2"}
	// Cinder is the volume service, which a cloud may lack.
	Cinder = &Service{name: "Cinder", types: []string{"volumev3", "block-storage"}}
)

// Has reports whether the account's catalog offers a service.
func (a *Account) Has(service *Service) bool {
	_, err := a.baseURL(service)
	return err == nil
}

func (a *Account) baseURL(service *Service) (string, error) {
	options := a.endpoints
	options.Type, options.Aliases = service.types[0], service.types[1:]
	endpoint, err := a.provider.EndpointLocator(options)
	if err != nil {
		return "", fault.Permanentf("the catalog has no %s endpoint with interface %q in region %q; check region_name and interface in clouds.yaml, or do without %[1]s",
			service.name, options.Availability, options.Region)
	}
	last := endpoint[strings.LastIndex(strings.TrimSuffix(endpoint, "/"), "/")+1:]
	if service.version == "" || slices.Contains([]string{"v2/", "v2.0/"}, last) {
		return endpoint, nil
	}
	return endpoint + service.version + "/", nil
}

// call makes one request. It is sent again only after a new login, since most creates cannot safely be repeated.
func (a *Account) call(ctx context.Context, service *Service, method, path string, body Fields, reply any) error {
	base, err := a.baseURL(service)
	if err != nil {
		return err
	}
	if err := a.budget.Wait(ctx); err != nil {
		return fault.Mark(err, fault.Refused|fault.Throttled)
	}
	if method != http.MethodGet {
		defer a.reads.forget(service.name)
	}
	options := &gophercloud.RequestOpts{
		JSONResponse: reply, MoreHeaders: service.headers,
		OkCodes: []int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent},
	}
	if body != nil {
		options.JSONBody = body
	}
	_, err = a.provider.Request(ctx, method, base+path, options) //nolint:bodyclose // Gophercloud closes it.
	err = classify(service.name, err)
	metrics.CloudCall("openstack", service.name, method+" "+collectionOf(path), fault.IsThrottled(err))
	return err
}

// collectionOf leaves ids and filters out of a path, since each value of a metric's label costs memory.
func collectionOf(path string) string {
	path = strings.TrimPrefix(path, "lbaas/")
	return path[:strings.IndexAny(path+"/", "/?")]
}

// shared makes a read, or takes the result of an equal one that is recent enough for the account.
func shared[T any](ctx context.Context, a *Account, service *Service, path string, read func() (T, error)) (T, error) {
	value, err := a.reads.get(ctx, service.name+" "+path, a.maxAge, func() (any, error) { return read() })
	typed, _ := value.(T)
	return typed, err
}

// Set adds a field unless its value is the zero one, which OpenStack would not take for "unset".
func Set[T comparable](fields Fields, name string, value T) {
	var unset T
	if value != unset {
		fields[name] = value
	}
}
