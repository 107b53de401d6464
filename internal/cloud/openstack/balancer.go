package openstack

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

// Octavia's kinds.
var (
	LoadBalancers   = Kind[LoadBalancer]{Noun: "load balancer", service: Octavia, path: "lbaas/loadbalancers", one: "loadbalancer", many: "loadbalancers"}
	Listeners       = Kind[Listener]{Noun: "listener", service: Octavia, path: "lbaas/listeners", one: "listener", many: "listeners"}
	Pools           = Kind[Pool]{Noun: "pool", service: Octavia, path: "lbaas/pools", one: "pool", many: "pools"}
	Monitors        = Kind[Monitor]{Noun: "health monitor", service: Octavia, path: "lbaas/healthmonitors", one: "healthmonitor", many: "healthmonitors"}
	BalancerFlavors = Kind[Meta]{Noun: "load-balancer flavor", service: Octavia, path: "lbaas/flavors", one: "flavor", many: "flavors"}
)

// Provisioning is the state of Octavia's work on something. Its operating status says nothing of that.
type Provisioning struct {
	State string `json:"provisioning_status"`
}

// Pending reports whether a change is under way, during which Octavia takes no other.
func (p Provisioning) Pending() bool { return strings.HasPrefix(p.State, "PENDING_") }

// Failed reports whether the last change failed.
func (p Provisioning) Failed() bool { return p.State == "ERROR" }

// LoadBalancer is an Octavia load balancer.
type LoadBalancer struct {
	Meta
	Provisioning
	Address   string `json:"vip_address"`
	PortID    string `json:"vip_port_id"`
	NetworkID string `json:"vip_network_id"`
	Provider  string `json:"provider"`
}

// Link points at another of Octavia's resources.
type Link struct {
	ID string `json:"id"`
}

// Listener is one port of a load balancer.
type Listener struct {
	Meta
	Provisioning
	Port          int32    `json:"protocol_port"`
	PoolID        string   `json:"default_pool_id"`
	AllowedCIDRs  []string `json:"allowed_cidrs"`
	LoadBalancers []Link   `json:"loadbalancers"`
}

// Pool is the set of servers behind a listener.
type Pool struct {
	Meta
	Provisioning
	MonitorID     string `json:"healthmonitor_id"`
	LoadBalancers []Link `json:"loadbalancers"`
}

// Monitor checks the members of a pool.
type Monitor struct {
	Meta
	Provisioning
	Delay          int32 `json:"delay"`
	Timeout        int32 `json:"timeout"`
	MaxRetries     int32 `json:"max_retries"`
	MaxRetriesDown int32 `json:"max_retries_down"`
}

// Member is one server of a pool.
type Member struct {
	Name     string `json:"name"`
	Address  string `json:"address"`
	Port     int32  `json:"protocol_port"`
	SubnetID string `json:"subnet_id,omitempty"`
}

// Members is the kind of one pool's members.
func Members(poolID string) Kind[Member] {
	return Kind[Member]{Noun: "member", service: Octavia, path: "lbaas/pools/" + url.PathEscape(poolID) + "/members", one: "member", many: "members"}
}

// SetMembers makes these the only members of a pool, in one change.
func (a *Account) SetMembers(ctx context.Context, poolID string, members []Member) error {
	return Pools.write(ctx, a, http.MethodPut, poolID, "/members", Fields{"members": append([]Member{}, members...)})
}
