package awssim

import (
	"slices"
	"sort"
	"time"
)

// event is something that will happen to a resource without another call.
type event struct {
	Due    time.Time
	Kind   eventKind
	Region string
	ID     string
}

type eventKind string

const (
	instanceSettles  eventKind = "instance settles"
	instanceExpires  eventKind = "instance expires"
	natSettles       eventKind = "NAT gateway settles"
	natExpires       eventKind = "NAT gateway expires"
	balancerSettles  eventKind = "balancer settles"
	interfaceExpires eventKind = "interface expires"
	groupScales      eventKind = "scaling group scales"
	nodeGroupSettles eventKind = "node group settles"
)

// tombstoneLife is how long EC2 goes on listing a terminated instance or a deleted NAT gateway.
const tombstoneLife = time.Hour

// schedule replaces any event of the same kind that the resource was waiting for.
func (r *request) schedule(after time.Duration, kind eventKind, id string) {
	events := slices.DeleteFunc(r.account.Events, func(e event) bool { return e.Kind == kind && e.ID == id && e.Region == r.Name })
	next := event{Due: r.now.Add(after), Kind: kind, Region: r.Name, ID: id}
	at := sort.Search(len(events), func(i int) bool { return events[i].Due.After(next.Due) })
	r.account.Events = slices.Insert(events, at, next)
}

func (c *Cloud) catchUp(now time.Time) {
	for len(c.account.Events) > 0 && !c.account.Events[0].Due.After(now) {
		due := c.account.Events[0]
		c.account.Events = c.account.Events[1:]
		r := c.byHand(due.Region)
		r.now = due.Due
		r.carryOut(due)
	}
}

func (r *request) carryOut(e event) {
	switch e.Kind {
	case instanceSettles:
		r.settleInstance(e.ID)
	case instanceExpires:
		delete(r.Instances, e.ID)
	case natSettles:
		r.settleNATGateway(e.ID)
	case natExpires:
		delete(r.NATGateways, e.ID)
	case balancerSettles:
		if balancer := r.Balancers[e.ID]; balancer != nil {
			balancer.State = "active"
		}
	case groupScales:
		r.scale(e.ID)
	case nodeGroupSettles:
		r.settleNodeGroup(e.ID)
	case interfaceExpires:
		r.removeInterface(e.ID)
	}
}
