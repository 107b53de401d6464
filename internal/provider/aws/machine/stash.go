package machine

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/userdata"
)

// stashAnnotation names a machine's secrets from before the first is made until the last is deleted,
// so that retries reuse them and a delete needs no bootstrap data.
const stashAnnotation = "bulkhead.dev/user-data"

// stash is a machine's bootstrap data in Secrets Manager.
type stash struct {
	userdata.Secrets
	// Digest tells whether the bootstrap data has changed since.
	Digest string `json:"digest"`
}

// stash returns the secrets that may exist, or nil.
func (s subject) stash() *stash {
	var held stash
	err := json.Unmarshal([]byte(s.infra.Annotations[stashAnnotation]), &held)
	if err == nil && strings.HasPrefix(held.Prefix, userdata.NamePrefix) && held.Parts > 0 && held.Parts <= userdata.MostParts {
		return &held
	}
	// The annotation was removed or damaged. The journal has the prefix, though not the count.
	if prefix := s.journal[userDataKey].ID; strings.HasPrefix(prefix, userdata.NamePrefix) {
		return &stash{Secrets: userdata.Secrets{Prefix: prefix, Parts: userdata.MostParts}}
	}
	return nil
}

func (s subject) hasStored(held stash) bool { return s.journal[userDataKey].ID == held.Prefix }

func setStash(infra *awsv1.AWSMachine, held *stash) {
	var text []byte
	if held != nil {
		text, _ = json.Marshal(held) // cannot fail for strings and numbers
	}
	guard.SetAnnotation(infra, stashAnnotation, string(text))
}

func storeUserData(held stash, parts [][]byte, tags aws.Tags) step {
	return step{
		Key: userDataKey, Verb: plan.Create, Repeatable: true,
		Diff: []plan.Change{{Field: "store", To: "Secrets Manager"}},
		// Storing the parts again costs no more than looking for them.
		Find: func(context.Context, *aws.Account, plan.Inputs) (string, bool, error) { return "", false, nil },
		Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
			for i, part := range parts {
				if err := account.CreateSecret(ctx, held.Name(i), part, tags); err != nil {
					if i > 0 {
						err = hadEffect(err)
					}
					return plan.Outcome{}, err
				}
			}
			return plan.Outcome{ID: held.Prefix}, nil
		},
	}
}

// hadEffect keeps the journal's entry for a step whose last call was refused, but not its first.
func hadEffect(err error) error {
	if fault.IsPermanent(err) {
		return fault.Mark(err, fault.Permanent)
	}
	return fault.Mark(err, 0)
}

// dropUserData adds the step that deletes the machine's secrets, if it may have any.
func dropUserData(p *steps, s subject) {
	held := s.stash()
	if held == nil {
		return
	}
	_, attempted := s.journal[userDataKey]
	p.Add(step{Key: userDataKey, Verb: plan.Delete, Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
		for i := range held.Parts {
			err := account.DeleteSecret(ctx, held.Name(i))
			// Credentials that were refused the create are refused the delete too, and nothing was made.
			if err != nil && (attempted || s.instanceID() != "" || !fault.IsPermanent(err)) {
				return plan.Outcome{}, fmt.Errorf("secret %s: %w", held.Name(i), err)
			}
		}
		return plan.Outcome{}, nil
	}})
}
