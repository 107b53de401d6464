package awssim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// listing copies the chosen resources of every region, oldest first, with no lag.
func listing[V any, T interface {
	*V
	stored
}](c *Cloud, choose func(*region) []T) []V {
	var copies []V
	c.view(func() {
		for _, r := range c.account.regions() {
			copies = append(copies, each(choose(r), deepCopy[V, T])...)
		}
	})
	return copies
}

func deepCopy[V any, T ~*V](original T) (duplicate V) {
	// The state is plain data that every snapshot encodes.
	encoded, _ := json.Marshal(original)
	_ = json.Unmarshal(encoded, &duplicate)
	return duplicate
}

// VPCs lists the VPCs of all regions.
func (c *Cloud) VPCs() []VPC { return listing(c, func(r *region) []*VPC { return r.VPCs.all() }) }

// Subnets lists the subnets.
func (c *Cloud) Subnets() []Subnet {
	return listing(c, func(r *region) []*Subnet { return r.Subnets.all() })
}

// InternetGateways lists the internet gateways.
func (c *Cloud) InternetGateways() []InternetGateway {
	return listing(c, func(r *region) []*InternetGateway { return r.InternetGateways.all() })
}

// Addresses lists the Elastic IPs.
func (c *Cloud) Addresses() []Address {
	return listing(c, func(r *region) []*Address { return r.Addresses.all() })
}

// NATGateways lists the NAT gateways that are neither deleted nor failed.
func (c *Cloud) NATGateways() []NATGateway {
	return listing(c, func(r *region) []*NATGateway { return r.NATGateways.where((*NATGateway).exists) })
}

// RouteTables lists the route tables, without each VPC's main one.
func (c *Cloud) RouteTables() []RouteTable {
	return listing(c, (*region).madeRouteTables)
}

func (r *region) madeRouteTables() []*RouteTable {
	return r.RouteTables.where(func(t *RouteTable) bool { return !t.Main })
}

// SecurityGroups lists the security groups, without each VPC's default one.
func (c *Cloud) SecurityGroups() []SecurityGroup { return listing(c, (*region).madeGroups) }

func (r *region) madeGroups() []*SecurityGroup {
	return r.Groups.where(func(g *SecurityGroup) bool { return g.Name != defaultGroupName })
}

// Interfaces lists the network interfaces.
func (c *Cloud) Interfaces() []Interface {
	return listing(c, func(r *region) []*Interface { return r.Interfaces.all() })
}

// Instances lists the instances that are not terminated.
func (c *Cloud) Instances() []Instance {
	var copies []Instance
	c.view(func() {
		for _, r := range c.account.regions() {
			for _, instance := range r.liveInstances() {
				duplicate, eni := deepCopy(instance), r.primary(instance)
				duplicate.Groups, duplicate.PrivateIP, duplicate.PublicIP = slices.Clone(eni.Groups), eni.PrivateIP, eni.PublicIP
				copies = append(copies, duplicate)
			}
		}
	})
	return copies
}

func (r *region) liveInstances() []*Instance {
	return r.Instances.where(func(i *Instance) bool { return i.State != terminated })
}

// Volumes lists the volumes.
func (c *Cloud) Volumes() []Volume {
	return listing(c, func(r *region) []*Volume { return r.Volumes.all() })
}

// Balancers lists the network and application load balancers.
func (c *Cloud) Balancers() []Balancer {
	return listing(c, func(r *region) []*Balancer { return r.Balancers.all() })
}

// TargetGroups lists the target groups.
func (c *Cloud) TargetGroups() []TargetGroup {
	return listing(c, func(r *region) []*TargetGroup { return r.TargetGroups.all() })
}

// Listeners lists the listeners of Balancers.
func (c *Cloud) Listeners() []Listener {
	return listing(c, func(r *region) []*Listener { return r.Listeners.all() })
}

// ClassicBalancers lists the classic load balancers.
func (c *Cloud) ClassicBalancers() []ClassicBalancer {
	return listing(c, func(r *region) []*ClassicBalancer { return r.ClassicBalancers.all() })
}

// Secrets lists the secrets, those in a recovery window among them.
func (c *Cloud) Secrets() []Secret {
	return listing(c, func(r *region) []*Secret { return r.Secrets.all() })
}

// Roles lists the IAM roles.
func (c *Cloud) Roles() (roles []Role) {
	c.view(func() { roles = each(c.account.Roles.all(), deepCopy[Role, *Role]) })
	return roles
}

// Profiles lists the instance profiles.
func (c *Cloud) Profiles() (profiles []Profile) {
	c.view(func() { profiles = each(c.account.Profiles.all(), deepCopy[Profile, *Profile]) })
	return profiles
}

// Leftovers names everything that exists and was not stocked, such as "subnet subnet-0a1b (demo-subnet-public)".
func (c *Cloud) Leftovers() []string {
	var names []string
	c.view(func() {
		c.account.walk(func(noun string, resource *Resource) {
			if !resource.Stocked {
				names = append(names, strings.TrimSuffix(fmt.Sprintf("%s %s (%s)", noun, resource.ID, resource.Tags["Name"]), " ()"))
			}
		})
	})
	return names
}

// MarkStocked counts everything that exists now as stocked, so that Leftovers leaves it out.
func (c *Cloud) MarkStocked() {
	c.update(func() bool {
		c.account.walk(func(_ string, resource *Resource) { resource.Stocked = true })
		return true
	})
}

// walk visits whatever someone would have to delete to empty the account.
func (a *account) walk(visit func(noun string, resource *Resource)) {
	for _, r := range a.regions() {
		visitAll(visit, "VPC", r.VPCs.all())
		visitAll(visit, "subnet", r.Subnets.all())
		visitAll(visit, "internet gateway", r.InternetGateways.all())
		visitAll(visit, "address", r.Addresses.all())
		visitAll(visit, "NAT gateway", r.NATGateways.where((*NATGateway).exists))
		visitAll(visit, "route table", r.madeRouteTables())
		visitAll(visit, "VPC endpoint", r.Endpoints.all())
		visitAll(visit, "security group", r.madeGroups())
		visitAll(visit, "interface", r.Interfaces.all())
		visitAll(visit, "instance", r.liveInstances())
		visitAll(visit, "volume", r.Volumes.all())
		visitAll(visit, "load balancer", r.Balancers.all())
		visitAll(visit, "target group", r.TargetGroups.all())
		visitAll(visit, "listener", r.Listeners.all())
		visitAll(visit, "classic load balancer", r.ClassicBalancers.all())
		visitAll(visit, "scaling group", r.ScalingGroups.all())
		visitAll(visit, "launch template", r.LaunchTemplates.all())
		visitAll(visit, "secret", r.Secrets.all())
	}
	visitAll(visit, "DNS record", a.dnsRecords())
	visitAll(visit, "role", a.Roles.all())
	visitAll(visit, "policy", a.Policies.all())
	visitAll(visit, "instance profile", a.Profiles.all())
}

func visitAll[T stored](visit func(string, *Resource), noun string, items []T) {
	for _, item := range items {
		visit(noun, item.base())
	}
}
