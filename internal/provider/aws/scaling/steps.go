package scaling

import (
	"cmp"
	"context"
	"slices"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Step is one change to a group. None of this package's steps is journalled.
type Step = plan.Step[*aws.Account]

// Terminate returns the step that ends a member, wherever it stands. With shrink, its group does not replace it.
func Terminate(m Member, shrink bool) Step {
	return Step{Key: plan.Key("instance/" + m.ID), Verb: plan.Delete, Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
		if m.Place == Detached {
			return settled(account.TerminateInstance(ctx, m.ID))
		}
		return settled(account.TerminateInGroup(ctx, m.ID, shrink))
	}}
}

// Detach returns the step that marks a member with tags, and takes it out of its group.
func Detach(group string, m Member, mark aws.Tags) Step {
	return Step{
		Key: plan.Key("instance/" + m.ID), Verb: plan.Update, Diff: []plan.Change{{Field: "scaling group", From: group}},
		Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
			return settled(account.DetachFromGroup(ctx, group, m.ID, mark))
		},
	}
}

// Remains is what is left of a group that is being deleted.
type Remains struct {
	// Group is nil once it is gone.
	Group *aws.ScalingGroup
	// Detached holds the instances that a roll took out of it.
	Detached []aws.Instance
	// Configurations and Templates are the launch sources that go with it.
	Configurations []string
	Templates      []aws.TemplateRef
}

// WithSource adds whichever launch source a group has, unless one of others uses it too.
func (r Remains) WithSource(source aws.LaunchSource, others []aws.ScalingGroup) Remains {
	shared := func(uses func(aws.LaunchSource) bool) bool {
		return slices.ContainsFunc(others, func(g aws.ScalingGroup) bool { return (r.Group == nil || g.Name != r.Group.Name) && uses(g.Source) })
	}
	name := source.Configuration
	if name != "" && !slices.Contains(r.Configurations, name) && !shared(func(s aws.LaunchSource) bool { return s.Configuration == name }) {
		r.Configurations = append(slices.Clip(r.Configurations), name)
	}
	isIt := func(ref aws.TemplateRef) bool { return sameTemplate(ref, source.Template) }
	if !source.Template.IsZero() && !slices.ContainsFunc(r.Templates, isIt) && !shared(func(s aws.LaunchSource) bool {
		return isIt(s.Template) || (s.Mixed != nil && slices.ContainsFunc(s.Mixed.OtherTemplates, isIt))
	}) {
		r.Templates = append(slices.Clip(r.Templates), source.Template)
	}
	return r
}

// Teardown returns the steps that delete a group, and then its launch sources. The group's step stays pending
// until a later look shows it gone. By then nothing names its sources, so the caller must remember them or find them by name.
func Teardown(r Remains) plan.Plan[*aws.Account] {
	var p plan.Plan[*aws.Account]
	var needs []plan.Key
	if group := r.Group; group != nil {
		key := plan.Key("scaling-group/" + group.Name)
		needs = append(needs, key)
		p.Add(depart(key, group.Deleting, "waiting for its instances to terminate", func(ctx context.Context, account *aws.Account) error {
			return account.DeleteScalingGroup(ctx, group.Name)
		}))
	}
	for _, instance := range r.Detached {
		if instance.State != aws.InstanceTerminated {
			p.Add(depart(plan.Key("instance/"+instance.ID), instance.Ended(), "waiting for it to terminate", func(ctx context.Context, account *aws.Account) error {
				return account.TerminateInstance(ctx, instance.ID)
			}))
		}
	}
	for _, name := range r.Configurations {
		p.Add(Step{Key: plan.Key("launch-configuration/" + name), Verb: plan.Delete, Needs: needs,
			Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
				return settled(account.DeleteLaunchConfiguration(ctx, name))
			}})
	}
	for _, ref := range r.Templates {
		p.Add(Step{Key: plan.Key("launch-template/" + cmp.Or(ref.Name, ref.ID)), Verb: plan.Delete, Needs: needs,
			Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
				return settled(account.DeleteLaunchTemplate(ctx, ref))
			}})
	}
	return p
}

// depart is for what takes a while to go.
func depart(key plan.Key, begun bool, pending string, begin func(context.Context, *aws.Account) error) Step {
	if begun {
		return plan.Await[*aws.Account](key, pending)
	}
	return Step{Key: key, Verb: plan.Delete, Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
		outcome, err := settled(begin(ctx, account))
		outcome.Pending = cmp.Or(outcome.Pending, pending)
		return outcome, err
	}}
}

// settled takes "already gone" for success, and "busy" for a reason to wait.
func settled(err error) (plan.Outcome, error) {
	if fault.IsBusy(err) {
		return plan.Outcome{Pending: err.Error()}, nil
	}
	return plan.Outcome{}, fault.Ignore(err, fault.NotFound)
}
