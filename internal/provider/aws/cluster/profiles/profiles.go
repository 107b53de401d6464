// Package profiles plans the IAM roles and instance profiles that a cluster makes for its machines.
// IAM's names are unique, so no create can happen twice, and nothing goes into the journal.
package profiles

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/setup"
)

const ownPolicy, additionalPolicy = "bulkhead", "additional"

type step = plan.Step[*aws.Account]

// Record lists by name what may have been made. It is stored before a plan is run.
// A profile that leaves the spec stays in it, since running instances may still use that.
type Record map[string]Made

// Made is what is remembered of one profile and its role.
type Made struct {
	// At is when one of the two was last about to be created.
	At time.Time `json:"at,omitzero"`
	// Attached holds the managed policies that the spec has named, so that those which others attach are left alone.
	Attached []string `json:"attached,omitempty"`
}

// Sighting is what exists under one name.
type Sighting struct {
	role    *aws.StoredRole
	profile *aws.Profile
	// documents holds those of the role's inline policies that are Bulkhead's.
	documents map[string]string
}

// Observe reads the role and the profile of each name.
func Observe(ctx context.Context, account *aws.Account, names []string) (map[string]Sighting, error) {
	all := map[string]Sighting{}
	for _, name := range names {
		seen, err := sight(ctx, account, name)
		if err != nil {
			return nil, fmt.Errorf("read instance profile %s: %w", name, err)
		}
		all[name] = seen
	}
	return all, nil
}

func sight(ctx context.Context, account *aws.Account, name string) (seen Sighting, err error) {
	if seen.profile, err = account.Profile(ctx, name); err != nil {
		return seen, err
	}
	if seen.role, err = account.Role(ctx, name); err != nil || seen.role == nil {
		return seen, err
	}
	seen.documents = map[string]string{}
	for _, policy := range []string{ownPolicy, additionalPolicy} {
		if err == nil && slices.Contains(seen.role.Inline, policy) {
			seen.documents[policy], err = account.RolePolicy(ctx, name, policy)
		}
	}
	return seen, err
}

// Situation is everything that the planners know.
type Situation struct {
	Owner aws.Owner
	// Tags go on what is created.
	Tags   aws.Tags
	Record Record
	Seen   map[string]Sighting
	Now    time.Time
}

// Build plans what makes the wanted profiles exist, and returns the record to store first.
func (s Situation) Build(wanted []awsv1.InstanceProfile) (steps []plan.Step[*aws.Account], record Record, err error) {
	record = Record{}
	maps.Copy(record, s.Record)
	for _, want := range wanted {
		seen, made := s.Seen[want.Name], record[want.Name]
		if err := s.checkOwner(want.Name, seen); err != nil {
			return nil, nil, err
		}
		if seen.role == nil || seen.profile == nil {
			made.At = s.Now.UTC().Truncate(time.Second)
		}
		policies := s.policySteps(want, seen)
		steps = slices.Concat(steps, s.createSteps(want, seen), policies)
		if len(policies) == 0 {
			made.Attached = nil
		}
		made.Attached = slices.Compact(slices.Sorted(slices.Values(slices.Concat(made.Attached, want.PolicyARNs))))
		record[want.Name] = made
	}
	return steps, record, nil
}

func (s Situation) checkOwner(name string, seen Sighting) error {
	const taken = "an IAM %s named %s exists already, and belongs to %s; delete it, or name a profile of your own"
	if seen.role != nil && !s.Owner.Owns(seen.role.Tags) {
		return fault.Permanentf(taken, "role", name, cmp.Or(seen.role.Tags[aws.ClusterTag], "someone else"))
	}
	if seen.profile != nil && !s.Owner.Owns(seen.profile.Tags) {
		return fault.Permanentf(taken, "instance profile", name, cmp.Or(seen.profile.Tags[aws.ClusterTag], "someone else"))
	}
	return nil
}

func roleKey(name string) plan.Key    { return plan.Key("role/" + name) }
func profileKey(name string) plan.Key { return plan.Key("instance-profile/" + name) }

// act returns a step of one call. What exists but was not seen may be ours or not, so its dependants wait until a read tells.
func act(key plan.Key, verb plan.Verb, diff []plan.Change, needs []plan.Key, call func(context.Context, *aws.Account) error) step {
	return step{Key: key, Verb: verb, Diff: diff, Needs: needs, Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
		err := call(ctx, account)
		if fault.IsExists(err) || fault.IsBusy(err) {
			return plan.Outcome{Pending: "waiting for IAM to catch up"}, nil
		}
		return plan.Outcome{}, err
	}}
}

func (s Situation) createSteps(want awsv1.InstanceProfile, seen Sighting) []step {
	var steps []step
	name, tags := want.Name, s.Tags.With(s.Owner.Tags(want.Name, want.Role))
	if seen.role == nil {
		steps = append(steps, act(roleKey(name), plan.Create, nil, nil, func(ctx context.Context, a *aws.Account) error {
			return a.CreateOwnRole(ctx, name, setup.InstanceTrust(), want.PermissionsBoundary, tags)
		}))
	}
	if seen.profile == nil {
		steps = append(steps, act(profileKey(name), plan.Create, nil, nil, func(ctx context.Context, a *aws.Account) error {
			return a.CreateOwnProfile(ctx, name, tags)
		}))
	}
	if seen.profile == nil || len(seen.profile.Roles) == 0 {
		diff, needs := []plan.Change{{Field: "role", To: name}}, []plan.Key{roleKey(name), profileKey(name)}
		steps = append(steps, act(profileKey(name)+"#role", plan.Update, diff, needs, func(ctx context.Context, a *aws.Account) error {
			return a.AddRoleToProfile(ctx, name, name)
		}))
	}
	return steps
}

func (s Situation) policySteps(want awsv1.InstanceProfile, seen Sighting) []step {
	var steps []step
	name, role := want.Name, cmp.Or(seen.role, &aws.StoredRole{Boundary: want.PermissionsBoundary})
	update := func(change plan.Change, call func(context.Context, *aws.Account) error) {
		key := roleKey(name) + plan.Key("#"+change.Field+change.From+change.To)
		steps = append(steps, act(key, plan.Update, []plan.Change{change}, []plan.Key{roleKey(name)}, call))
	}
	for _, policy := range []struct{ name, document string }{
		{ownPolicy, setup.ClusterPolicy(s.Owner, want.Role, want.PullImages)}, {additionalPolicy, want.AdditionalPolicy},
	} {
		switch have := seen.documents[policy.name]; {
		case have == policy.document || setup.SamePolicy(have, policy.document):
		case policy.document == "":
			update(plan.Change{Field: "policy", From: policy.name}, func(ctx context.Context, a *aws.Account) error { return a.DeleteRolePolicy(ctx, name, policy.name) })
		default:
			update(plan.Change{Field: "policy", To: policy.name}, func(ctx context.Context, a *aws.Account) error {
				return a.PutRolePolicy(ctx, name, policy.name, policy.document)
			})
		}
	}
	for _, arn := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(want.PolicyARNs, s.Record[name].Attached)))) {
		switch wanted, attached := slices.Contains(want.PolicyARNs, arn), slices.Contains(role.Attached, arn); {
		case wanted && !attached:
			update(plan.Change{Field: "policy", To: arn}, func(ctx context.Context, a *aws.Account) error { return a.AttachRolePolicy(ctx, name, arn) })
		case attached && !wanted:
			update(plan.Change{Field: "policy", From: arn}, func(ctx context.Context, a *aws.Account) error { return a.DetachRolePolicy(ctx, name, arn) })
		}
	}
	// A boundary is never taken off, since the account may have put it there.
	if arn := want.PermissionsBoundary; arn != "" && arn != role.Boundary {
		update(plan.Change{Field: "boundary", From: role.Boundary, To: arn}, func(ctx context.Context, a *aws.Account) error { return a.SetRoleBoundary(ctx, name, arn) })
	}
	return steps
}

// Teardown plans the deletion of what was seen and has the owner's tag. It is empty once nothing can be left.
func (s Situation) Teardown() []plan.Step[*aws.Account] {
	var steps []step
	for _, name := range slices.Sorted(maps.Keys(s.Seen)) {
		seen, diff := s.Seen[name], []plan.Change{{Field: "name", From: name}}
		if seen.profile != nil && s.Owner.Owns(seen.profile.Tags) {
			steps = append(steps, act(profileKey(name), plan.Delete, diff, nil, func(ctx context.Context, a *aws.Account) error {
				return a.DeleteProfile(ctx, name, *seen.profile)
			}))
		}
		if seen.role != nil && s.Owner.Owns(seen.role.Tags) {
			steps = append(steps, act(roleKey(name), plan.Delete, diff, []plan.Key{profileKey(name)}, func(ctx context.Context, a *aws.Account) error {
				return a.DeleteRole(ctx, name, *seen.role)
			}))
		}
		if (seen.role == nil || seen.profile == nil) && s.Now.Sub(s.Record[name].At) < plan.MaxReadLag {
			steps = append(steps, plan.Await[*aws.Account](roleKey(name)+"#unseen", "looking for the result of a recent call"))
		}
	}
	return steps
}

// Confirmed returns the record without the times of what has been seen whole, which a teardown need not wait for.
func (s Situation) Confirmed() Record {
	record := maps.Clone(s.Record)
	for name, made := range record {
		if seen := s.Seen[name]; seen.role != nil && seen.profile != nil {
			record[name] = Made{Attached: made.Attached}
		}
	}
	return record
}
