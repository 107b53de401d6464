package planner

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// doomed is a resource to delete.
type doomed struct {
	aws.Resource
	// key is its step's. If the journal has an entry for it, the step clears that.
	key plan.Key
	// listed is false for what only the journal knows of.
	listed bool
}

// goesAfter lists, for each kind, the kinds that must be gone first.
var goesAfter = map[aws.Kind][]aws.Kind{
	aws.KindTargetGroup:   {aws.KindBalancer},
	aws.KindAddress:       {aws.KindNAT},
	aws.KindRouteTable:    {aws.KindInstance},
	aws.KindSecurityGroup: {aws.KindInstance, aws.KindBalancer, aws.KindClassicBalancer},
	aws.KindSubnet:        {aws.KindInstance, aws.KindBalancer, aws.KindClassicBalancer, aws.KindNAT, aws.KindRouteTable},
	aws.KindGateway:       {aws.KindInstance, aws.KindBalancer, aws.KindClassicBalancer, aws.KindNAT},
	aws.KindVPC:           {aws.KindSubnet, aws.KindGateway, aws.KindSecurityGroup, aws.KindRouteTable, aws.KindTargetGroup},
}

// doomedOf picks holdings to delete, leaving out those that are gone and have no entry to clear.
func doomedOf(s Situation, held holdings, pick func(holding) bool) []doomed {
	var all []doomed
	for _, h := range held {
		d := doomed{Resource: h.Resource, key: h.key, listed: true}
		if !h.chosen {
			d.key = keyOf(h.Kind, h.ID)
		}
		_, journalled := s.Journal[d.key]
		spent := h.Phase == aws.Gone || (h.Phase == aws.Failed && h.Kind == aws.KindNAT)
		if pick(h) && (journalled || !spent) {
			all = append(all, d)
		}
	}
	return all
}

// unlisted returns what the journal says was made, is not wanted, and no list shows.
func unlisted(s Situation, held holdings, wanted map[plan.Key]bool) []doomed {
	var all []doomed
	for _, key := range slices.Sorted(maps.Keys(s.Journal)) {
		entry := s.Journal[key]
		if _, seen := held.of(key); seen || wanted[key] || entry.ID == "" {
			continue
		}
		d := doomed{Resource: aws.Resource{Kind: KindOf(key), ID: entry.ID}, key: key}
		others := slices.ContainsFunc(s.Cloud.Resources(), func(r aws.Resource) bool {
			return r.Kind == d.Kind && r.ID == d.ID && len(r.Tags) > 0
		})
		// Deleting a classic balancer by name is safe only while a lagging list can explain its absence.
		if others || (d.Kind == aws.KindClassicBalancer && s.Now.Sub(entry.At) > plan.MaxReadLag) {
			d.Phase = aws.Gone
		}
		all = append(all, d)
	}
	return all
}

// remover plans the deletion of a set of resources in dependency order.
type remover struct {
	Situation
	held   holdings
	doomed []doomed
}

func newRemover(s Situation, held holdings, all []doomed) *remover {
	return &remover{Situation: s, held: held, doomed: all}
}

func (r *remover) dooms(id string) bool {
	return slices.ContainsFunc(r.doomed, func(d doomed) bool { return d.ID == id })
}

func (r *remover) keysOf(kinds []aws.Kind) []plan.Key {
	var keys []plan.Key
	for _, d := range r.doomed {
		if slices.Contains(kinds, d.Kind) {
			keys = append(keys, d.key)
		}
	}
	return keys
}

// remove adds the steps to p. None runs before the steps in after.
func (r *remover) remove(p *Plan, after []plan.Key) {
	untangled := r.untangle(p, after)
	for _, d := range r.doomed {
		s := step{Key: d.key, Verb: plan.Delete, Needs: slices.Concat(after, r.keysOf(goesAfter[d.Kind]))}
		if d.Kind == aws.KindSecurityGroup {
			s.Needs = append(s.Needs, untangled...)
		}
		if d.Phase != aws.Gone {
			s.Diff = []plan.Change{{Field: "id", From: d.ID}}
		}
		s.Run = func(ctx context.Context, a *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
			waiting, err := r.delete(ctx, a, d)
			return plan.Outcome{Pending: waiting}, err
		}
		p.Add(s)
	}
}

// untangle revokes the rules that refer to doomed groups, since EC2 deletes no group that another refers to.
// Of a lent group's rules it revokes only those that the cloud controller added for its own groups.
func (r *remover) untangle(p *Plan, after []plan.Key) []plan.Key {
	var keys []plan.Key
	for _, group := range r.Cloud.SecurityGroups {
		_, controllers := group.Tags[aws.CloudTag(r.Owner.Name)]
		rules := slices.DeleteFunc(slices.Clone(group.Rules), func(rule aws.Rule) bool {
			forService := controllers && !r.held.has(aws.Resource{Kind: aws.KindSecurityGroup, ID: rule.Source})
			return rule.Source == group.ID || !r.dooms(rule.Source) || (!r.dooms(group.ID) && !forService)
		})
		if len(rules) == 0 {
			continue
		}
		key := keyOf(aws.KindSecurityGroup, group.ID)
		if i := slices.IndexFunc(r.doomed, func(d doomed) bool { return d.ID == group.ID }); i >= 0 {
			key = r.doomed[i].key
		}
		key = aspect(key, "references")
		needs := slices.Concat(after, r.keysOf([]aws.Kind{aws.KindInstance}))
		p.Add(updateStep(key, needs, ruleChange{revoke: rules}.diff(), func(ctx context.Context, a *aws.Account, _ plan.Inputs) error {
			return fault.Ignore(a.Revoke(ctx, group.ID, rules), fault.NotFound)
		}))
		keys = append(keys, key)
	}
	return keys
}

// delete returns what it is waiting for, if the resource is not gone yet.
func (r *remover) delete(ctx context.Context, a *aws.Account, d doomed) (string, error) {
	switch d.Phase {
	case aws.Gone:
		return "", nil
	case aws.Leaving:
		return "being deleted", nil
	}
	if err := r.stopForwarding(ctx, a, d); err != nil {
		return "", err
	}
	err := a.Delete(ctx, d.Kind, d.ID)
	switch {
	case err == nil && d.Phase != aws.Failed && (d.Kind == aws.KindNAT || d.Kind == aws.KindInstance):
		return "being deleted", nil
	case fault.IsNotFound(err) && !d.listed && r.Now.Sub(r.Journal[d.key].At) < plan.Patience:
		return "too new for AWS to find", nil
	case fault.IsBusy(err):
		return r.explainBusy(ctx, a, d, err)
	}
	return "", fault.Ignore(err, fault.NotFound)
}

// stopForwarding frees a target group from those of our balancers that stay.
func (r *remover) stopForwarding(ctx context.Context, a *aws.Account, d doomed) error {
	group, _ := aws.ByID(r.Cloud.TargetGroups, d.ID)
	for _, id := range group.Balancers {
		if !r.dooms(id) && r.held.has(aws.Resource{Kind: aws.KindBalancer, ID: id}) {
			if err := a.StopForwarding(ctx, id, d.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// hiddenFor returns how long after an unanswered create its result might still be found.
func hiddenFor(kind aws.Kind, managedVPC bool) time.Duration {
	outlivesVPC := kind == aws.KindVPC || kind == aws.KindGateway || kind == aws.KindAddress || kind == aws.KindTargetGroup
	if managedVPC && !outlivesVPC {
		// Once the call can no longer be in flight, deleting the VPC proves that nothing is left in it.
		return plan.Patience
	}
	return plan.MaxReadLag
}
