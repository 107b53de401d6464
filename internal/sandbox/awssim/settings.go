package awssim

import "time"

// Delays says how long things take. The zero value makes everything instant.
type Delays struct {
	// Call is the round trip of every request.
	Call time.Duration
	// Boot and Shutdown are an instance's time in pending, and in stopping or shutting-down.
	Boot, Shutdown time.Duration
	// NATGateway is a gateway's time in pending or deleting.
	NATGateway time.Duration
	// Balancer is a load balancer's time in provisioning.
	Balancer time.Duration
	// Interface is how long a balancer's interfaces outlive it.
	Interface time.Duration
	// NodeGroup is an EKS node group's time in CREATING.
	NodeGroup time.Duration
}

// Brisk passes through every pending state, quickly enough for a person to watch.
func Brisk() Delays {
	const beat = 300 * time.Millisecond
	return Delays{Boot: beat, Shutdown: beat, NATGateway: beat, Balancer: beat, Interface: beat, NodeGroup: 5 * time.Second}
}

// Realistic takes about as long as AWS does. It is meant for a fake clock.
func Realistic() Delays {
	return Delays{
		Call: 100 * time.Millisecond, Boot: 20 * time.Second, Shutdown: 45 * time.Second, NATGateway: 100 * time.Second,
		Balancer: 150 * time.Second, Interface: 40 * time.Second, NodeGroup: 2 * time.Minute,
	}
}

// Quota names a limit on how many of something a region may hold.
type Quota string

// The quotas that can be set.
const (
	QuotaVPCs          Quota = "VPCs"
	QuotaAddresses     Quota = "addresses"
	QuotaNATGateways   Quota = "NAT gateways"
	QuotaInstances     Quota = "instances"
	QuotaBalancers     Quota = "load balancers"
	QuotaRulesPerGroup Quota = "rules per security group"
)

// defaultQuotas holds the limits that accounts rarely raise. The rest are open until set.
func defaultQuotas() map[Quota]int {
	return map[Quota]int{QuotaRulesPerGroup: 60}
}

type settings struct {
	delays     Delays
	readLag    time.Duration
	pageSize   int
	throttling bool
	unlogged   bool
	quotas     map[Quota]int
}

// exceeds says whether holding count of something would break its quota.
func (s *settings) exceeds(quota Quota, count int) bool {
	limit, limited := s.quotas[quota]
	return limited && count > limit
}

func (c *Cloud) configure(edit func(*settings)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit(&c.settings)
}

// SetDelays sets how long things take from now on.
func (c *Cloud) SetDelays(delays Delays) { c.configure(func(s *settings) { s.delays = delays }) }

// DelayReads hides each resource created from now on from reads, for lag after its creation.
func (c *Cloud) DelayReads(lag time.Duration) { c.configure(func(s *settings) { s.readLag = lag }) }

// SetPageSize cuts every list into pages of at most size items, asked for or not. Zero lifts it.
func (c *Cloud) SetPageSize(size int) { c.configure(func(s *settings) { s.pageSize = size }) }

// SetThrottling turns EC2's request limits on or off.
func (c *Cloud) SetThrottling(on bool) { c.configure(func(s *settings) { s.throttling = on }) }

// StopLogging keeps later calls out of the call log, which only tests read.
func (c *Cloud) StopLogging() { c.configure(func(s *settings) { s.unlogged = true }) }

// SetQuota limits a kind of resource in every region.
func (c *Cloud) SetQuota(quota Quota, limit int) {
	c.configure(func(s *settings) { s.quotas[quota] = limit })
}
