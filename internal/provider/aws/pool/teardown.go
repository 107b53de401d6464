package pool

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/identity"
	"github.com/bulkhead/bulkhead/internal/provider/aws/scaling"
)

// planTeardown reads nothing of the spec.
func planTeardown(seen observation) plan.Plan[*aws.Account] {
	remains := scaling.Remains{Group: seen.group}
	for _, instance := range seen.instances {
		if seen.group == nil || instance.Tags[detachedTag] != "" {
			remains.Detached = append(remains.Detached, instance)
		}
	}
	if seen.template != nil {
		remains.Templates = []aws.TemplateRef{{ID: seen.template.ID, Name: seen.template.Name}}
	}
	return scaling.Teardown(remains)
}

func (r reconciler) finalize(ctx context.Context, p *pass) (bool, error) {
	s, journal, err := r.load(ctx, p)
	if err != nil || s.cluster == nil || s.owner().ID == "" || (p.Object.Annotations[plan.JournalAnnotation] == "" && s.infra.Spec.ProviderID == "") {
		return err == nil, err
	}
	account, err := identity.Connect(ctx, r.env.Client, r.connector, s.cluster)
	if err != nil {
		return false, err
	}
	seen, err := observe(ctx, account, s, aws.Fresh)
	if err != nil {
		return false, err
	}
	steps := planTeardown(seen)
	if seen.group != nil && !seen.group.Deleting {
		if err := r.drainFirst(ctx, p, s, seen, &steps); err != nil {
			return false, err
		}
	}
	if len(steps.Steps) == 0 {
		return removeUnseen(ctx, account, s, journal)
	}
	result, err := plan.Execute(ctx, account, steps, journal)
	setReady(s.infra, cmp.Or(result.Waiting(), "deleting"))
	return false, err
}

func (r reconciler) drainFirst(ctx context.Context, p *pass, s subject, seen observation, steps *plan.Plan[*aws.Account]) error {
	n, err := r.readNodes(ctx, p.Cluster, s.pool)
	if err != nil && (n.drainLimit == 0 || time.Since(s.infra.DeletionTimestamp.Time) < n.drainLimit) {
		return fmt.Errorf("drain its Nodes (the MachinePool's nodeDrainTimeoutSeconds ends this wait): %w", err)
	}
	var drains []step
	for _, member := range scaling.Members(*seen.group, nil, seen.detached(), func(aws.ScalingInstance) bool { return false }) {
		drains = append(drains, n.drain(member))
		for i := range steps.Steps {
			steps.Steps[i].Needs = append(slices.Clip(steps.Steps[i].Needs), drains[len(drains)-1].Key)
		}
	}
	steps.Add(drains...)
	return nil
}

// removeUnseen asks AWS to delete by name, which does not lag, and reports whether nothing can be left.
func removeUnseen(ctx context.Context, account *aws.Account, s subject, journal *plan.Journal) (bool, error) {
	if err := account.DeleteScalingGroup(ctx, s.name()); !fault.IsNotFound(err) {
		return false, fault.Ignore(err, fault.Busy)
	}
	if err := account.DeleteLaunchTemplate(ctx, aws.TemplateRef{Name: s.name()}); !fault.IsNotFound(err) {
		return false, err
	}
	// A create that was never answered may still be in flight.
	return !slices.ContainsFunc(journal.Unanswered(time.Now()), func(key plan.Key) bool { return time.Since(s.journal[key].At) < plan.Patience }), nil
}
