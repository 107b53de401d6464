package openstack

import (
	"context"
	"maps"
	"slices"

	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// inventory is what was seen in a project, whoever made it.
type inventory struct {
	networks  []cloud.Network
	subnets   []cloud.Subnet
	routers   []cloud.Router
	ports     []cloud.Port
	groups    []cloud.SecurityGroup
	addresses []cloud.FloatingIP
	balancers []cloud.LoadBalancer
	listeners []cloud.Listener
	pools     []cloud.Pool
	monitors  []cloud.Monitor
	// members holds the members of the holder's pools, by pool id.
	members map[string][]cloud.Member
	servers []cloud.Server
	volumes []cloud.Volume
}

// observer fills an inventory for one cluster or machine. Its first failure ends its reads.
type observer struct {
	inventory
	holder
	account *cloud.Account
	err     error
}

// read lists a kind. A list can miss something, so what the journal names is then read by its id.
func read[T cloud.Resource](ctx context.Context, o *observer, kind cloud.Kind[T], keyKind plan.Key) []T {
	if o.err != nil {
		return nil
	}
	items, err := kind.InProject(ctx, o.account)
	for key, entry := range o.recorded {
		if err != nil || kindOf(key) != keyKind || slices.Contains(each(items, idOf), entry.ID) {
			continue
		}
		item, found, failure := kind.Get(ctx, o.account, entry.ID)
		if err = failure; found {
			items = append(items, item)
		}
	}
	o.err = err
	return items
}

func (o *observer) records(keyKind plan.Key) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(o.recorded)), func(key plan.Key) bool { return kindOf(key) == keyKind })
}

// optionally reads from a service that the holder may never have used. Unless it is known to
// have, a failure is passed over: the cloud may lack that service, or the user the right to it.
func (o *observer) optionally(used bool, readAll func()) {
	if o.err != nil {
		return
	}
	if readAll(); !used {
		o.err = nil
	}
}

func (o *observer) readNetworks(ctx context.Context) {
	o.networks = read(ctx, o, cloud.Networks, networkKey)
	o.subnets = read(ctx, o, cloud.Subnets, subnetKey)
	o.routers = read(ctx, o, cloud.Routers, routerKey)
	o.groups = read(ctx, o, cloud.SecurityGroups, groupKey)
	o.addresses = read(ctx, o, cloud.FloatingIPs, addressKey)
}

func (o *observer) readPorts(ctx context.Context) { o.ports = read(ctx, o, cloud.Ports, portKey) }

// readGuestPorts adds the ports that other projects have on our networks.
func (o *observer) readGuestPorts(ctx context.Context) {
	for _, network := range o.networks {
		if o.err != nil || !o.owns(network.Meta) {
			continue
		}
		var ports []cloud.Port
		ports, o.err = cloud.Ports.List(ctx, o.account, cloud.Query{"network_id": {network.ID}})
		listed := each(o.ports, idOf)
		o.ports = append(o.ports, where(ports, func(port cloud.Port) bool { return !slices.Contains(listed, port.ID) })...)
	}
}

func (o *observer) readServers(ctx context.Context) {
	o.servers = where(read(ctx, o, cloud.Servers, serverKey), func(server cloud.Server) bool { return !server.Gone() })
	// Nova's list has the faults of one cell only, while a read by id asks the server's own.
	for i, server := range o.servers {
		if server.Status != "ERROR" || server.Fault.Message != "" || !o.owns(server.Common()) {
			continue
		}
		if whole, found, _ := cloud.Servers.Get(ctx, o.account, server.ID); found {
			o.servers[i].Fault = whole.Fault
		}
	}
}

func (o *observer) readVolumes(ctx context.Context) {
	o.volumes = read(ctx, o, cloud.Volumes, volumeKey)
}

func (o *observer) readBalancers(ctx context.Context) {
	o.balancers = read(ctx, o, cloud.LoadBalancers, balancerKey)
}

func (o *observer) readListeners(ctx context.Context) {
	o.listeners = read(ctx, o, cloud.Listeners, "")
	o.pools = read(ctx, o, cloud.Pools, "")
	o.monitors = read(ctx, o, cloud.Monitors, "")
	o.members = map[string][]cloud.Member{}
	for _, pool := range o.pools {
		if o.err == nil && o.owns(pool.Meta) {
			members, err := cloud.Members(pool.ID).List(ctx, o.account, nil)
			// The pool may be on its way out.
			o.members[pool.ID], o.err = members, fault.Ignore(err, fault.NotFound)
		}
	}
}
