package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
)

// loanTagPrefix and an owner's id make the key of a tag on a lent subnet. Its value lists
// the tags that Bulkhead added for that cluster, so that exactly those are removed again.
const loanTagPrefix = "bulkhead.dev/lent-to/"

func isLoanTag(key string) bool { return strings.HasPrefix(key, loanTagPrefix) }

// lentNetwork checks an existing VPC and its subnets, and tags those for the cloud controller.
func (b *builder) lentNetwork() {
	id := b.Spec.Network.VPC.ID
	vpc, found := aws.ByID(b.Cloud.VPCs, id)
	if !found {
		b.refuse(networkPath.Child("vpc", "id"), "the account has no VPC %q in this region; correct the id, or remove it to have a VPC made", id)
		return
	}
	if _, begun := b.Journal[vpcKey]; begun {
		b.refuse(networkPath.Child("vpc", "id"), "the cluster has a VPC of its own and cannot move; remove the field")
		return
	}
	b.refuseMove(id)
	b.out.Plan.Know(vpcKey, id)
	b.vpcCIDR = vpc.CIDR
	if len(b.Spec.Network.Subnets) == 0 {
		b.refuse(networkPath.Child("subnets"), "no subnets are made in an existing VPC; list those to use by id")
	}
	var used []string
	for i, spec := range b.Spec.Network.Subnets {
		if spec.Create {
			continue
		}
		path := networkPath.Child("subnets").Index(i).Child("id")
		have, found := aws.ByID(b.Cloud.Subnets, cmp.Or(spec.ResourceID, spec.ID))
		if !found || have.VPC != id {
			b.refuse(path, "%s has no subnet %q; give the id of one of its subnets", id, cmp.Or(spec.ResourceID, spec.ID))
			continue
		}
		if slices.Contains(used, have.ID) {
			b.refuse(path, "%s is listed twice; remove one entry", have.ID)
			continue
		}
		used = append(used, have.ID)
		b.lentSubnet(spec.ID, have)
	}
	b.out.Plan.Add(returnSubnets(b.Situation, used)...)
	b.addedSubnets()
}

func (b *builder) lentSubnet(name string, have aws.Subnet) {
	table, own := b.associatedTable(have.ID)
	if i := slices.IndexFunc(b.Cloud.RouteTables, func(t aws.RouteTable) bool { return t.Main && t.VPC == have.VPC }); !own && i >= 0 {
		table = b.Cloud.RouteTables[i]
	}
	s := subnet{name: name, cidr: have.CIDR, zone: have.Zone, public: table.Public}
	b.subnets = append(b.subnets, s)
	b.out.Plan.Know(s.key(), have.ID)
	nat, _ := aws.ByID(b.Cloud.NATs, table.DefaultTarget)
	for _, ip := range nat.PublicIPs {
		b.natAddress(ip)
	}

	loanTag := loanTagPrefix + b.Owner.ID
	added := strings.Fields(have.Tags[loanTag])
	want := aws.Tags{}
	for key, value := range map[string]string{aws.CloudTag(b.Owner.Name): aws.Shared, s.balancerTag(): "1"} {
		_, present := have.Tags[key]
		if !present {
			want[key] = value
		}
		if !present || addedForOthers(have.Tags, key, loanTag) {
			added = append(added, key)
		}
	}
	if len(added) > 0 {
		want[loanTag] = strings.Join(distinct(added), " ")
	}
	b.retag(s.key(), have.Resource, have.Tags.Toward(want, nil))
}

// addedForOthers reports whether Bulkhead put a tag there for another cluster, which still needs it.
func addedForOthers(tags aws.Tags, key, ownLoanTag string) bool {
	for other, added := range tags {
		if isLoanTag(other) && other != ownLoanTag && slices.Contains(strings.Fields(added), key) {
			return true
		}
	}
	return false
}

// returnSubnets takes the cluster's tags off the subnets that it has borrowed, except those to keep.
func returnSubnets(s Situation, keep []string) []step {
	loanTag := loanTagPrefix + s.Owner.ID
	var steps []step
	for _, have := range s.Cloud.Subnets {
		added, borrowed := have.Tags[loanTag]
		if !borrowed || slices.Contains(keep, have.ID) {
			continue
		}
		keys := slices.DeleteFunc(strings.Fields(added), func(key string) bool { return addedForOthers(have.Tags, key, loanTag) })
		steps = append(steps, retagStep(keyOf(aws.KindSubnet, have.ID), have.Resource, have.Tags.Toward(nil, append(keys, loanTag))))
	}
	return steps
}
