package planner

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"net/netip"
	"slices"
	"strings"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
)

const (
	defaultVPCRange  = "10.0.0.0/16"
	defaultZoneLimit = 3
	// smallestSubnet is the longest prefix that EC2 takes.
	smallestSubnet = 28
)

// subnet is one subnet of the cluster, managed or lent.
type subnet struct {
	// name is the subnet's id in the spec, and title its Name tag.
	name, title string
	cidr, zone  string
	public      bool
	tags        aws.Tags
}

func (s subnet) key() plan.Key { return keyOf(aws.KindSubnet, s.name) }

func (s subnet) role() string {
	if s.public {
		return "public"
	}
	return "private"
}

// balancerTag is the tag by which the cloud controller picks subnets for Services.
func (s subnet) balancerTag() string {
	if s.public {
		return "kubernetes.io/role/elb"
	}
	return "kubernetes.io/role/internal-elb"
}

// NeedsZones reports whether Build needs the region's zones, which is when it has subnets to make.
func NeedsZones(s Situation) bool {
	held := holdingsOf(s)
	missing := func(spec awsv1.SubnetSpec) bool {
		_, exists := held.of(keyOf(aws.KindSubnet, spec.ID))
		return !exists
	}
	listed := s.Spec.Network.Subnets
	return managesVPC(s, held) && ((len(listed) == 0 && len(s.Record.Zones) == 0) || slices.ContainsFunc(listed, missing))
}

func (b *builder) subnetTitle(s subnet) string {
	return b.Owner.Name + "-subnet-" + s.role() + "-" + s.zone
}

// defaultSubnets gives each zone a large subnet, and cuts one more large range into small ones.
func (b *builder) defaultSubnets(vpc netip.Prefix) []subnet {
	if len(b.out.Record.Zones) == 0 {
		b.out.Record.Zones = b.chooseZones()
	}
	zones := b.out.Record.Zones
	if len(zones) == 0 {
		b.refuse(specPath.Child("region"), "the region has no available zone; choose another")
		return nil
	}
	large := split(vpc, len(zones)+1)
	var small []netip.Prefix
	if large != nil {
		small = split(large[0], len(zones))
	}
	if small == nil {
		b.refuse(networkPath.Child("vpc", "cidrBlock"), "%s is too small for two subnets in each of %d zones; use a larger range, or list the subnets", vpc, len(zones))
		return nil
	}
	public, private := small, large[1:]
	if b.Spec.Network.VPC.SubnetSchema == "PreferPublic" {
		public, private = private, public
	}
	var subnets []subnet
	for i, zone := range zones {
		for _, s := range []subnet{{cidr: public[i].String(), zone: zone, public: true}, {cidr: private[i].String(), zone: zone}} {
			s.name = b.subnetTitle(s)
			s.title = s.name
			subnets = append(subnets, s)
		}
	}
	return subnets
}

func (b *builder) chooseZones() []string {
	vpc := b.Spec.Network.VPC
	zones := slices.Clone(b.Zones)
	if vpc.AvailabilityZoneSelection == "Random" {
		// The name is the seed, so that a preview shows the zones that an apply then uses.
		rank := func(zone string) string { return digest(b.Owner.Namespace+"/"+b.Owner.Name, zone) }
		slices.SortFunc(zones, func(x, y string) int { return cmp.Compare(rank(x), rank(y)) })
	}
	// Zones that already have subnets come first, in case the record was lost.
	var used []string
	for _, s := range b.Cloud.Subnets {
		if b.held.has(s.Resource) {
			used = append(used, s.Zone)
		}
	}
	zones = append(distinct(used), slices.DeleteFunc(zones, func(zone string) bool { return slices.Contains(used, zone) })...)
	limit := defaultZoneLimit
	if vpc.AvailabilityZoneUsageLimit != nil {
		limit = max(*vpc.AvailabilityZoneUsageLimit, 1)
	}
	return distinct(zones[:min(limit, len(zones))])
}

// split returns the first n of the fewest equal parts that are at least n, or nil if those are too small.
func split(whole netip.Prefix, n int) []netip.Prefix {
	length := whole.Bits() + bits.Len(uint(n-1))
	if length > smallestSubnet {
		return nil
	}
	start := binary.BigEndian.Uint32(whole.Addr().AsSlice())
	var parts []netip.Prefix
	for i := range uint32(n) {
		var address [4]byte
		binary.BigEndian.PutUint32(address[:], start+i<<(32-length))
		parts = append(parts, netip.PrefixFrom(netip.AddrFrom4(address), length))
	}
	return parts
}

func parseRange(text string) (netip.Prefix, bool) {
	prefix, err := netip.ParsePrefix(text)
	return prefix.Masked(), err == nil && prefix.Addr().Is4()
}

// listedSubnets reads the subnets of a managed VPC from the spec.
func (b *builder) listedSubnets(vpc netip.Prefix) []subnet {
	var subnets []subnet
	var ranges []netip.Prefix
	for i, spec := range b.Spec.Network.Subnets {
		path := networkPath.Child("subnets").Index(i)
		cidr, ok := parseRange(spec.CidrBlock)
		s := subnet{name: spec.ID, title: spec.ID, cidr: cidr.String(), zone: spec.AvailabilityZone, public: spec.IsPublic, tags: spec.Tags}
		held, exists := b.held.of(s.key())
		have, _ := aws.ByID(b.Cloud.Subnets, held.ID)
		if s.zone = cmp.Or(s.zone, have.Zone); s.zone == "" && len(b.Zones) > 0 {
			s.zone = b.Zones[0]
		}
		switch {
		case s.name == "" || strings.Contains(s.name, "#"):
			b.refuse(path.Child("id"), "%q cannot name a subnet; use a name without #", s.name)
		case !ok || !vpc.Contains(cidr.Addr()) || cidr.Bits() < vpc.Bits():
			b.refuse(path.Child("cidrBlock"), "%q is not inside the VPC; choose a range within %s, or set spec.network.vpc.id to use an existing subnet", spec.CidrBlock, vpc)
		case slices.ContainsFunc(ranges, cidr.Overlaps):
			b.refuse(path.Child("cidrBlock"), "%s overlaps an earlier subnet; choose a free range", cidr)
		case !exists && !slices.Contains(b.Zones, s.zone):
			b.refuse(path.Child("availabilityZone"), "the region has no available zone %q; use one of %s", s.zone, strings.Join(b.Zones, ", "))
		}
		if strings.HasPrefix(s.name, "subnet-") {
			s.title = b.subnetTitle(s)
		}
		subnets, ranges = append(subnets, s), append(ranges, cidr)
	}
	return subnets
}

// checkLayout refuses the changes to existing subnets that would cut machines off, or could never be made.
func (b *builder) checkLayout() {
	path := networkPath.Child("subnets")
	for _, h := range b.held {
		have, isSubnet := aws.ByID(b.Cloud.Subnets, h.ID)
		if !isSubnet || !h.chosen {
			continue
		}
		name := strings.TrimPrefix(string(h.key), string(aws.KindSubnet)+"/")
		if i := slices.IndexFunc(b.subnets, func(s subnet) bool { return s.name == name }); i >= 0 {
			if want := b.subnets[i]; differs(have.CIDR, want.cidr) || differs(have.Zone, want.zone) {
				b.refuse(path, "subnet %q is %s in %s, and AWS can change neither; put that back, and add a subnet under a new id", name, have.CIDR, have.Zone)
			}
			continue
		}
		old, _ := parseRange(have.CIDR)
		if i := slices.IndexFunc(b.subnets, func(s subnet) bool { cidr, _ := parseRange(s.cidr); return old.Overlaps(cidr) }); i >= 0 {
			b.refuse(path, "subnet %q overlaps the existing subnet %q (%s); keep the old id, or remove that subnet in an apply of its own", b.subnets[i].name, name, old)
		}
		if i := slices.IndexFunc(b.Instances, func(i aws.Instance) bool {
			return i.SubnetID == h.ID && !i.Ended() && i.Tags[aws.ResourceTag] != string(bastionKey)
		}); i >= 0 {
			b.refuse(path, "subnet %q still holds instance %s; keep it listed until its machines have moved", name, b.Instances[i].ID)
		}
	}
}

// differs compares an observed value with a wanted one. What AWS left out of its reply is unknown, not different.
func differs(have, want string) bool { return have != "" && have != want }
