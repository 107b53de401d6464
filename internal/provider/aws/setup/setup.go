// Package setup creates the IAM roles and instance profiles that published cluster templates name.
package setup

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Changes is what an account lacks.
type Changes struct {
	account *aws.Account
	plan    plan.Plan[*aws.Account]
}

// present is what exists of one role.
type present struct {
	hasRole, hasProfile bool
	policy              string
	profileRoles        []string
}

// Plan reads the account and writes nothing. Of a role that exists, only the policy named "bulkhead" is ever changed.
func Plan(ctx context.Context, account *aws.Account) (Changes, error) {
	changes := Changes{account: account}
	for _, want := range roles {
		have, err := observe(ctx, account, want.name)
		if err != nil {
			return Changes{}, fmt.Errorf("read %s: %w", want.name, err)
		}
		if len(have.profileRoles) > 0 && !slices.Contains(have.profileRoles, want.name) {
			return Changes{}, fault.Permanentf("instance profile %s holds the role %q, and can hold only one; take that role out, or give it the policy that --print shows",
				want.name, have.profileRoles[0])
		}
		changes.plan.Add(stepsFor(want, have)...)
	}
	return changes, nil
}

// Actions lists the changes. There are none for an account that is set up.
func (c Changes) Actions() []plan.Action { return c.plan.Actions("IAM") }

// Apply makes the changes. After a failure, a new plan holds what is left.
func (c Changes) Apply(ctx context.Context) error {
	// IAM's names are unique, so no create can happen twice and nothing goes into the journal.
	journal, err := plan.OpenJournal("", nil)
	if err == nil {
		_, err = plan.Execute(ctx, c.account, c.plan, journal)
	}
	return err
}

func observe(ctx context.Context, account *aws.Account, name string) (have present, err error) {
	if have.hasRole, err = account.HasRole(ctx, name); err != nil {
		return have, err
	}
	if have.hasRole {
		if have.policy, err = account.RolePolicy(ctx, name, policyName); err != nil {
			return have, err
		}
	}
	have.profileRoles, have.hasProfile, err = account.ProfileRoles(ctx, name)
	return have, err
}

func stepsFor(want role, have present) []plan.Step[*aws.Account] {
	var steps []plan.Step[*aws.Account]
	add := func(key plan.Key, verb plan.Verb, diff []plan.Change, needs []plan.Key, call func(context.Context, *aws.Account) error) {
		steps = append(steps, plan.Step[*aws.Account]{Key: key, Verb: verb, Diff: diff, Needs: needs,
			Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
				return plan.Outcome{}, call(ctx, account)
			}})
	}
	roleKey, profileKey := plan.Key("role/"+want.name), plan.Key("instance-profile/"+want.name)
	if !have.hasRole {
		add(roleKey, plan.Create, nil, nil, func(ctx context.Context, account *aws.Account) error {
			return account.CreateRole(ctx, want.name, encode(trustEC2))
		})
	}
	if document := encode(want.policy); !sameJSON(document, have.policy) {
		verb, diff := plan.Create, []plan.Change{{Field: "actions", To: strconv.Itoa(len(actionsOf(want.policy)))}}
		if have.policy != "" {
			verb, diff = plan.Update, policyDiff(have.policy, want.policy)
		}
		add(roleKey+"/policy/"+policyName, verb, diff, []plan.Key{roleKey}, func(ctx context.Context, account *aws.Account) error {
			return account.PutRolePolicy(ctx, want.name, policyName, document)
		})
	}
	if !have.hasProfile {
		add(profileKey, plan.Create, nil, nil, func(ctx context.Context, account *aws.Account) error {
			return account.CreateProfile(ctx, want.name)
		})
	}
	if len(have.profileRoles) == 0 {
		add(profileKey+"/role", plan.Create, nil, []plan.Key{roleKey, profileKey}, func(ctx context.Context, account *aws.Account) error {
			return account.AddRoleToProfile(ctx, want.name, want.name)
		})
	}
	return steps
}

// policyDiff names the actions that come and go, where the stored policy is in a form that shows them.
func policyDiff(stored string, want policy) []plan.Change {
	var have policy
	var diff []plan.Change
	if json.Unmarshal([]byte(stored), &have) == nil {
		before, after := actionsOf(have), actionsOf(want)
		for _, action := range slices.Concat(before, after) {
			if !slices.Contains(after, action) {
				diff = append(diff, plan.Change{Field: "action", From: action})
			} else if !slices.Contains(before, action) {
				diff = append(diff, plan.Change{Field: "action", To: action})
			}
		}
	}
	if diff == nil {
		return []plan.Change{{Field: "document", From: "as stored", To: "as --print shows"}}
	}
	return diff
}

func actionsOf(p policy) []string {
	var actions []string
	for _, s := range p.Statement {
		actions = append(actions, s.Action...)
	}
	return actions
}

func encode(p policy) string {
	text, _ := json.Marshal(p) // cannot fail for strings
	return string(text)
}

func sameJSON(a, b string) bool {
	var left, right any
	return json.Unmarshal([]byte(a), &left) == nil && json.Unmarshal([]byte(b), &right) == nil && reflect.DeepEqual(left, right)
}
