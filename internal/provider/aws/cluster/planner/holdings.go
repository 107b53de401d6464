package planner

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// holding is a resource that is provably the cluster's.
type holding struct {
	aws.Resource
	// key is empty for what was not made from a cluster's plan, such as a machine.
	key plan.Key
	// chosen tells the resource that stands for its key from that resource's twins.
	chosen bool
}

type holdings []holding

// holdingsOf finds the cluster's resources by their owner tag, or else by the id in the journal.
func holdingsOf(s Situation) holdings {
	recorded := map[string]plan.Key{}
	for key, entry := range s.Journal {
		if entry.ID != "" {
			recorded[entry.ID] = key
		}
	}
	resources := s.Cloud.Resources()
	for _, instance := range s.Instances {
		resources = append(resources, instance.Resource())
	}
	var held holdings
	for _, r := range resources {
		key, journalled := recorded[r.ID]
		// A classic balancer's id is its name, which proves nothing by itself.
		if r.Kind == aws.KindClassicBalancer {
			journalled = s.Journal[key].Inherited() && r.Tags[aws.ProviderTag(s.Owner.Name)] == aws.Owned && r.VPC == s.Spec.Network.VPC.ID
		}
		switch {
		case journalled && (r.Tags[aws.OwnerTag] == "" || s.Owner.Owns(r.Tags)):
			held = append(held, holding{Resource: r, key: key})
		case s.Owner.Owns(r.Tags):
			held = append(held, holding{Resource: r, key: plan.Key(r.Tags[aws.ResourceTag])})
		}
	}
	held.choose(s.Journal)
	return held
}

func (held holdings) choose(journal map[plan.Key]plan.Entry) {
	taken := map[plan.Key]bool{"": true}
	pick := func(suits func(holding, plan.Entry) bool) {
		for i, h := range held {
			if !taken[h.key] && KindOf(h.key) == h.Kind && suits(h, journal[h.key]) {
				held[i].chosen, taken[h.key] = true, true
			}
		}
	}
	// Others may already depend on the recorded resource, so no twin stands in while a list misses it.
	pick(func(h holding, e plan.Entry) bool { return h.ID == e.ID })
	pick(func(h holding, e plan.Entry) bool {
		return e.ID == "" && e.Nonce != "" && h.Tags[aws.NonceTag] == e.Nonce
	})
	pick(func(h holding, e plan.Entry) bool {
		return e.ID == "" && (h.Phase == aws.Usable || h.Phase == aws.Starting)
	})
}

func (held holdings) of(key plan.Key) (aws.Resource, bool) {
	if i := slices.IndexFunc(held, func(h holding) bool { return h.chosen && h.key == key }); i >= 0 {
		return held[i].Resource, true
	}
	return aws.Resource{}, false
}

func (held holdings) has(r aws.Resource) bool {
	return slices.ContainsFunc(held, func(h holding) bool { return h.Kind == r.Kind && h.ID == r.ID })
}

// managesVPC reports whether the VPC is the cluster's to make and delete. A manifest
// that was copied from a live cluster may name that cluster's own VPC by id.
func managesVPC(s Situation, held holdings) bool {
	id := s.Spec.Network.VPC.ID
	return id == "" || id == s.Journal[vpcKey].ID || held.has(aws.Resource{Kind: aws.KindVPC, ID: id})
}
