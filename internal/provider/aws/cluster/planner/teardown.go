package planner

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Teardown plans the deletion of everything that a cluster owns, and is empty once nothing can be left.
// It goes by tags and the journal, and reads of the spec only the ids of what was lent.
func Teardown(s Situation) Plan {
	held := holdingsOf(s)
	all := slices.Concat(doomedOf(s, held, func(holding) bool { return true }), unlisted(s, held, nil), serviceResources(s, held))
	var p Plan
	newRemover(s, held, all).remove(&p, nil)
	p.Add(returnSubnets(s, nil)...)

	waits := unanswered(s, held)
	for i := range p.Steps {
		if p.Steps[i].Key == vpcKey {
			for _, wait := range waits {
				if hiddenFor(KindOf(wait.Key), true) < plan.MaxReadLag {
					p.Steps[i].Needs = append(p.Steps[i].Needs, wait.Key)
				}
			}
		}
	}
	p.Add(waits...)
	return p
}

// unanswered waits for the result of each create that may have happened and is not seen.
func unanswered(s Situation, held holdings) []step {
	calls := map[plan.Key]time.Time{}
	for _, doubt := range s.Record.Doubts {
		calls[doubt.Key] = doubt.At
	}
	for key, entry := range s.Journal {
		if _, seen := held.of(key); entry.ID == "" && !seen {
			calls[key] = entry.At
		}
	}
	var waits []step
	for _, key := range slices.Sorted(maps.Keys(calls)) {
		if s.Now.Sub(calls[key]) < hiddenFor(KindOf(key), managesVPC(s, held)) {
			waits = append(waits, plan.Await[*aws.Account](aspect(key, "unanswered"), "looking for the result of an unanswered call"))
		}
	}
	return waits
}

// serviceResources returns what the cluster's cloud controller made for Services. Their
// tags hold only the cluster's name, so they count only where no namesake could have made them.
func serviceResources(s Situation, held holdings) []doomed {
	vpc, _ := held.of(vpcKey)
	managed := managesVPC(s, held)
	if !managed {
		vpc.ID = s.Spec.Network.VPC.ID
	}
	mayHaveRun := s.Provisioned || s.Spec.ControlPlaneEndpoint.Host != ""
	if vpc.ID == "" || (!managed && !mayHaveRun) {
		return nil
	}
	lent := slices.AppendSeq(slices.Clone(balancerSpec(s.Spec).AdditionalSecurityGroups), maps.Values(s.Spec.Network.SecurityGroupOverrides))
	candidate := func(r aws.Resource) bool {
		return r.VPC == vpc.ID && !held.has(r) && !slices.Contains(lent, r.ID)
	}
	if slices.ContainsFunc(s.Cloud.SecurityGroups, func(g aws.SecurityGroup) bool { return candidate(g.Resource) && ofNamesake(g, s.Owner.Name, managed) }) {
		return nil
	}
	var all []doomed
	add := func(r aws.Resource, name string, looksMade bool) {
		tagged := r.Tags[aws.CloudTag(s.Owner.Name)] == aws.Owned && r.Tags[aws.OwnerTag] == ""
		if candidate(r) && tagged && (managed || looksMade) {
			all = append(all, doomed{Resource: r, key: keyOf(r.Kind, name), listed: true})
		}
	}
	const serviceTag = "kubernetes.io/service-name"
	for _, b := range s.Cloud.Balancers {
		add(b.Resource, b.ID, b.Tags[serviceTag] != "")
	}
	for _, g := range s.Cloud.TargetGroups {
		add(g.Resource, g.ID, g.Tags[serviceTag] != "")
	}
	for _, g := range s.Cloud.SecurityGroups {
		add(g.Resource, g.ID, isServiceGroup(g))
	}
	return all
}

func isServiceGroup(g aws.SecurityGroup) bool { return strings.HasPrefix(g.Name, "k8s-") }

// ofNamesake reports whether a group that is not ours shows that another cluster of the same name lives in the VPC.
func ofNamesake(g aws.SecurityGroup, name string, managedVPC bool) bool {
	_, provider := g.Tags[aws.ProviderTag(name)]
	_, cloud := g.Tags[aws.CloudTag(name)]
	return provider || (!managedVPC && cloud && !isServiceGroup(g))
}
