package openstack

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// backend is a control-plane machine that should take API traffic. One that is only forecast has no address.
type backend struct {
	name, address, portID string
}

// clusterPlanner plans a cluster's resources, and gathers the status that they add up to.
type clusterPlanner struct {
	*planner
	spec     *infrav1.ClusterSpec
	names    clusterNames
	around   surroundings
	backends []backend

	site   site
	groups map[string]handle
	status infrav1.ClusterStatus
	// host is the API endpoint's address, once it is known.
	host    string
	bastion serverView
}

// site is where a cluster's servers go unless they say otherwise.
type site struct {
	network handle
	// subnets starts with the primary one, and cidrs holds their ranges.
	subnets []handle
	cidrs   []string
	// insecure says that the network's ports have no port security, and so take no groups.
	insecure bool
}

func (c *clusterPlanner) planCluster(mayRelaunch relaunchRule) {
	c.applying.Tags = c.spec.Tags
	c.planNetwork()
	c.planRouter()
	c.planGroups()
	// The bastion comes before the endpoint, which must let its address in.
	c.planBastion(mayRelaunch)
	c.planEndpoint()
	c.removeTwins()

	c.status.ExternalNetwork = statusOf(c.around.external.Meta)
	for _, zone := range c.around.zones {
		allowed := len(c.spec.ControlPlaneAvailabilityZones) == 0 || slices.Contains(c.spec.ControlPlaneAvailabilityZones, zone)
		c.status.FailureDomains = append(c.status.FailureDomains, clusterv1.FailureDomain{
			Name: zone, ControlPlane: new(allowed && !ptr.Deref(c.spec.ControlPlaneOmitAvailabilityZone, false)),
		})
	}
}

func (c *clusterPlanner) planEndpoint() {
	c.host = c.spec.APIServer.FixedIP
	var target handle
	if hasBalancer(c.spec) {
		balancer := c.planBalancer()
		c.host, target = balancer.Address, handle{balancerKey, balancer.PortID}
	}
	var address cloud.FloatingIP
	if wantsFloatingIP(c.spec) {
		address = c.planAddress(apiAddressKey, cmp.Or(c.spec.APIServer.FloatingIP, endpointAddress(c.spec)), specPath.Child("apiServer", "floatingIP"))
		c.host = address.Address
		if !hasBalancer(c.spec) {
			target = c.chooseBackend(address)
		}
		if target != (handle{}) {
			c.planAssociation(apiAddressKey, address, target)
		}
	}
	switch {
	case hasBalancer(c.spec):
		c.status.APIServerManagedLoadBalancer.IP = address.Address
	case address.PortID == target.id:
		c.status.APIServerBackends = each(c.backends, func(b backend) string { return b.name })
	}
}

// chooseBackend leaves a floating IP where it is for as long as that machine stays.
func (c *clusterPlanner) chooseBackend(address cloud.FloatingIP) handle {
	candidates := where(c.backends, func(b backend) bool { return b.portID != "" })
	if len(candidates) == 0 {
		return handle{}
	}
	current, _ := first(candidates, func(b backend) bool { return b.portID == address.PortID })
	return handle{id: cmp.Or(current.portID, candidates[0].portID)}
}

// planAddress returns our floating IP for a key, or the one that the user lends by naming its address.
func (c *clusterPlanner) planAddress(key plan.Key, named string, path *field.Path) cloud.FloatingIP {
	if len(held(c.holder, key, c.seen.addresses)) == 0 && named != "" {
		if lent, found := first(c.seen.addresses, func(ip cloud.FloatingIP) bool { return ip.Address == named }); found {
			if owner := lent.Mark(); owner.Owner != "" && !owner.SameCluster(c.mark) {
				c.report(invalid(path, "floating IP %s belongs to the cluster %s; name another", named, owner.Cluster))
				return cloud.FloatingIP{}
			}
			return lent
		}
	}
	address, _ := ensure(c.planner, c.seen.addresses, wanted[cloud.FloatingIP]{
		kind: cloud.FloatingIPs, key: key, tags: c.spec.Tags, diff: settings("address", named, "network", c.around.external.Name),
		fields: func(plan.Inputs) cloud.Fields {
			fields := cloud.Fields{"floating_network_id": c.around.external.ID}
			cloud.Set(fields, "floating_ip_address", named)
			return fields
		},
	})
	if address.ID == "" && named != "" {
		c.explainRefusal(key, fmt.Sprintf("the project has no floating IP %s, and usually only an administrator may choose one; allocate it first, or change %s", named, path))
	}
	return address
}

func (c *clusterPlanner) explainRefusal(key plan.Key, advice string) {
	i := slices.IndexFunc(c.Steps, func(s step) bool { return s.Key == key })
	run := c.Steps[i].Run
	c.Steps[i].Run = func(ctx context.Context, account *cloud.Account, in plan.Inputs) (plan.Outcome, error) {
		outcome, err := run(ctx, account, in)
		if fault.IsPermanent(err) {
			err = fmt.Errorf("%w: %s", err, advice)
		}
		return outcome, err
	}
}

// planAssociation points a floating IP at a port. It never takes a lent one from a stranger.
func (c *clusterPlanner) planAssociation(key plan.Key, address cloud.FloatingIP, port handle) {
	planned := slices.ContainsFunc(c.Steps, func(s step) bool { return s.Key == key })
	if (address.ID == "" && !planned) || (address.PortID != "" && address.PortID == port.id) {
		return
	}
	current, _ := first(c.seen.ports, func(p cloud.Port) bool { return p.ID == address.PortID })
	if address.PortID != "" && !c.owns(address.Meta) && !c.owns(current.Meta) {
		c.report(fault.Permanentf("floating IP %s is in use on port %s, which is not this cluster's; disassociate it, or name another", address.Address, address.PortID))
		return
	}
	// Neutron answers 404 until a router joins the port's subnet to the external network.
	needs := []plan.Key{key, port.key, routerKey, subKey(routerKey, "gateway"), interfaceKey}
	c.Add(change(subKey(key, "association"), plan.Update, changed("port", []string{address.PortID}, []string{port.id}), needs,
		func(ctx context.Context, account *cloud.Account, in plan.Inputs) error {
			return cloud.FloatingIPs.Update(ctx, account, handle{key, address.ID}.in(in), cloud.Fields{"port_id": port.in(in)})
		}))
}

func statusOf(item cloud.Meta) infrav1.ResourceStatus {
	return infrav1.ResourceStatus{ID: item.ID, Name: item.Name, Tags: distinct(item.Tags)}
}
