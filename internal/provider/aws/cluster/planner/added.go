package planner

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// addedSubnets plans the cluster's own subnets in a lent VPC, and their way to the internet.
func (b *builder) addedSubnets() {
	added := map[int]subnet{}
	for i, spec := range b.Spec.Network.Subnets {
		if spec.Create {
			added[i] = subnet{name: spec.ID, title: spec.ID, cidr: spec.CidrBlock, zone: spec.AvailabilityZone, public: spec.IsPublic, tags: spec.Tags}
			b.subnets = append(b.subnets, added[i])
		}
	}
	b.checkLayout()
	for i, spec := range b.Spec.Network.Subnets {
		if spec.Create {
			b.checkFree(networkPath.Child("subnets").Index(i).Child("cidrBlock"), added[i])
			b.subnet(added[i])
		}
	}
	for i, spec := range b.Spec.Network.Subnets {
		if spec.Create {
			b.routeTable(added[i], b.lentExit(networkPath.Child("subnets").Index(i), spec))
		}
	}
}

func (b *builder) checkFree(path *field.Path, s subnet) {
	want, _ := parseRange(s.cidr)
	for _, other := range b.Cloud.Subnets {
		if taken, _ := parseRange(other.CIDR); other.VPC == b.id(vpcKey) && !b.held.has(other.Resource) && taken.Overlaps(want) {
			b.refuse(path, "%s overlaps the existing subnet %s (%s); choose a free range, or use that subnet by its id", want, other.ID, taken)
		}
	}
}

// lentExit returns what a subnet's default route leads to. What is lent has keys of its own, which no journal holds.
func (b *builder) lentExit(path *field.Path, spec awsv1.SubnetSpec) plan.Key {
	vpc := b.id(vpcKey)
	lend := func(kind aws.Kind, id string) plan.Key {
		key := aspect(keyOf(kind, id), "lent")
		b.out.Plan.Know(key, id)
		return key
	}
	public := slices.DeleteFunc(slices.Clone(b.subnets), func(s subnet) bool { return !s.public })
	switch {
	case spec.IsPublic:
		if i := slices.IndexFunc(b.Cloud.Gateways, func(g aws.Gateway) bool { return g.VPC == vpc }); i >= 0 {
			return lend(aws.KindGateway, b.Cloud.Gateways[i].ID)
		}
		b.refuse(path.Child("isPublic"), "%s has no internet gateway; attach one, or make the subnet private", vpc)
	case spec.Egress != "":
		if nat, found := aws.ByID(b.Cloud.NATs, spec.Egress); found && nat.VPC == vpc && (nat.Phase == aws.Usable || nat.Phase == aws.Starting) {
			for _, ip := range nat.PublicIPs {
				b.natAddress(ip)
			}
			return lend(aws.KindNAT, nat.ID)
		}
		b.refuse(path.Child("egress"), "%s has no working NAT gateway %q; correct the id, or remove it to have one made", vpc, spec.Egress)
	case slices.ContainsFunc(public, func(s subnet) bool { return s.zone == spec.AvailabilityZone }):
		return b.nat(spec.AvailabilityZone, public)
	case len(public) > 0:
		return b.nat(public[0].zone, public)
	default:
		b.warn(path, "its machines will have no route to the internet; name a NAT gateway in egress, or list a public subnet")
	}
	return ""
}
