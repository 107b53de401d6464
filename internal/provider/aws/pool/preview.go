package pool

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/scaling"
)

// Preview reports what the controller would do to a cluster's pools. cluster's status holds the network as it will be.
func Preview(ctx context.Context, account *aws.Account, cluster *awsv1.AWSCluster, proposal contract.Proposal) (report plan.Report, err error) {
	for _, planned := range proposal.Pools {
		infra, ok := planned.Infrastructure.(*awsv1.AWSMachinePool)
		if !ok {
			continue
		}
		journal, _ := plan.OpenJournal(infra.Annotations[plan.JournalAnnotation], nil) // the controller reports a damaged one
		p := &planner{subject: subject{infra: infra, cluster: cluster, pool: planned.Pool, journal: journal.Entries(), digest: planned.Digest}}
		object := "AWSMachinePool/" + infra.Name
		if p.observation, err = observe(ctx, account, p.subject, aws.Fresh); err == nil && !planned.Leaves {
			p.choices, err = choose(ctx, account, p.subject, true)
		}
		if err != nil {
			return report, fmt.Errorf("preview %s: %w", object, err)
		}
		if planned.Leaves {
			report.Actions = append(report.Actions, planTeardown(p.observation).Actions(object)...)
		} else {
			report.Merge(p.preview(object))
		}
	}
	return report, nil
}

func (p *planner) preview(object string) plan.Report {
	p.planTemplate()
	p.planGroup()
	p.planSize()
	report := plan.Report{Actions: p.Actions(object), Problems: p.Problems, Warnings: p.Warnings}
	for i, action := range report.Actions {
		resource, _, _ := strings.Cut(string(action.Resource), "#")
		report.Actions[i].Resource = plan.Key(resource)
	}
	members := p.members()
	surplus := p.surplus(members)
	for _, member := range surplus {
		report.Actions = append(report.Actions, plan.Action{Verb: plan.Delete, Object: object, Resource: plan.Key("instance/" + member.ID)})
	}
	outdated := slices.DeleteFunc(members, func(m scaling.Member) bool { return !m.Outdated || !m.Counts() || slices.Contains(surplus, m) })
	if pace, err := p.pace(); err == nil && len(outdated) > 0 && p.rolls() {
		for _, member := range outdated {
			report.Actions = append(report.Actions, plan.Action{Verb: plan.Replace, Object: object, Resource: plan.Key("instance/" + member.ID)})
		}
		report.Forecasts = []plan.Finding{{Message: fmt.Sprintf("then replaces %d instances, %d at a time, draining each", len(outdated), pace.Surge+pace.Unavailable)}}
	}
	if asked := ptr.Deref(p.pool.Spec.Replicas, 1); asked != p.size() && !contract.IsAutoscaled(p.pool) {
		report.Warnings = append(report.Warnings, plan.Finding{Field: "spec.minSize", Message: fmt.Sprintf(
			"the MachinePool asks for %d instances, and minSize and maxSize hold it to %d; change one or the other", asked, p.size())})
	}
	for _, findings := range [][]plan.Finding{report.Problems, report.Warnings, report.Forecasts} {
		for i := range findings {
			findings[i].Object = object
		}
	}
	return report
}
