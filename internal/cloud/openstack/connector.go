// Package openstack is the boundary to OpenStack: logins, calls, error classes and plain values.
//
// Gophercloud logs in, renews tokens and finds endpoints. Replies are decoded into this package's
// own values, which hold only the fields in use, so that an odd value in another cannot fail a list.
package openstack

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"golang.org/x/time/rate"

	"github.com/bulkhead/bulkhead/internal/fault"
)

const (
	callTimeout = time.Minute
	// sessionLife is how long a catalog is trusted, and credentials that nobody uses are kept.
	sessionLife = time.Hour

	callsPerSecond, callBurst = 20, 100
)

// Connector logs in, and shares each login among all who have the same credentials.
type Connector struct {
	transport http.RoundTripper
	sessions  memo[*session]
}

// NewConnector returns a connector that calls through transport, or over the network if it is nil.
func NewConnector(transport http.RoundTripper) *Connector {
	return &Connector{transport: transport, sessions: memo[*session]{keep: sessionLife}}
}

// Account is one project in one region.
type Account struct {
	*session
	maxAge time.Duration
}

type session struct {
	provider  *gophercloud.ProviderClient
	endpoints gophercloud.EndpointOpts
	projectID string
	budget    *rate.Limiter
	reads     memo[any]
}

// Connect returns the account that the credentials lead to. Its reads all go to the cloud.
func (c *Connector) Connect(ctx context.Context, credentials Credentials) (*Account, error) {
	key := sha256.Sum256(fmt.Appendf(nil, "%q", credentials))
	opened, err := c.sessions.get(ctx, string(key[:]), sessionLife, func() (*session, error) { return c.logIn(ctx, credentials) })
	if err != nil {
		return nil, err
	}
	return &Account{session: opened}, nil
}

// Sharing returns the account with reads that others may have made up to maxAge ago.
// A write through any of them ends the sharing of that service's earlier reads.
func (a *Account) Sharing(maxAge time.Duration) *Account {
	return &Account{session: a.session, maxAge: maxAge}
}

// ProjectID returns the id of the account's project.
func (a *Account) ProjectID() string { return a.projectID }

// Region returns the region that the credentials name, which may be none.
func (a *Account) Region() string { return a.endpoints.Region }

func (c *Connector) logIn(ctx context.Context, credentials Credentials) (*session, error) {
	entry, err := credentials.entry()
	if err != nil {
		return nil, err
	}
	provider, err := openstack.NewClient(entry.AuthInfo.AuthURL)
	if err != nil {
		return nil, fault.Permanentf("auth_url in clouds.yaml: %w; correct it", err)
	}
	provider.UserAgent.Prepend("bulkhead")
	provider.HTTPClient.Timeout = callTimeout
	if provider.HTTPClient.Transport, err = c.transportFor(credentials, entry); err != nil {
		return nil, err
	}
	if err := openstack.AuthenticateV3(ctx, provider, login{*entry.AuthInfo}, gophercloud.EndpointOpts{}); err != nil {
		return nil, loginFailure(err)
	}
	token, _ := provider.GetAuthResult().(tokens.CreateResult)
	project, err := token.ExtractProject()
	if err != nil || project == nil || project.ID == "" {
		return nil, fault.Permanentf("the login has no project; set auth.project_id or auth.project_name in clouds.yaml")
	}
	return &session{
		provider: provider, endpoints: credentials.endpointOptions(entry), projectID: project.ID,
		budget: rate.NewLimiter(callsPerSecond, callBurst), reads: memo[any]{keep: sessionLife},
	}, nil
}

func (c *Connector) transportFor(credentials Credentials, entry clouds.Cloud) (http.RoundTripper, error) {
	config, err := credentials.tlsConfig(entry)
	if err != nil || c.transport != nil {
		return c.transport, err
	}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config,
		TLSHandshakeTimeout: 15 * time.Second, IdleConnTimeout: 30 * time.Second, MaxIdleConnsPerHost: 8,
	}, nil
}
