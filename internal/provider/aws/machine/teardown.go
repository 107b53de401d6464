package machine

import (
	"context"
	"time"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// planTeardown removes whatever there is proof of. It reads nothing of the spec but the instance's id.
func planTeardown(s subject, seen sighting, now time.Time) steps {
	var p steps
	dropTwins(&p, seen.twins)
	dropUserData(&p, s)
	entry, attempted := s.journal[instanceKey]
	mayBeHidden := attempted && now.Sub(entry.At) < plan.MaxReadLag
	switch {
	case seen.instance != nil:
		p.Know(instanceKey, seen.instance.ID)
		var needs []plan.Key
		if seen.alive() {
			for _, target := range s.targets() {
				p.Add(target.deregister(seen.instance.ID))
				needs = append(needs, target.key)
			}
		}
		terminate(&p, instanceKey, *seen.instance, needs)
	case seen.foreign:
	case entry.ID != "":
		p.Add(terminateUnseen(entry.ID, mayBeHidden))
	case mayBeHidden:
		p.Add(plan.Await[*aws.Account](instanceKey, "a launch went unanswered; making sure that it left no instance"))
	}
	return p
}

func dropTwins(p *steps, twins []aws.Instance) {
	for _, twin := range twins {
		terminate(p, plan.Key("twin/"+twin.ID), twin, nil)
	}
}

// terminate stays pending until the instance is terminated, since until then it blocks its subnet and groups.
func terminate(p *steps, key plan.Key, instance aws.Instance, needs []plan.Key) {
	pending := "waiting for " + instance.ID + " to terminate"
	switch instance.State {
	case aws.InstanceTerminated:
	case aws.InstanceShuttingDown:
		p.Add(plan.Await[*aws.Account](key, pending))
	default:
		p.Add(step{
			Key: key, Verb: plan.Delete, Needs: needs, Diff: []plan.Change{{Field: "id", From: instance.ID}},
			Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
				return plan.Outcome{Pending: pending}, fault.Ignore(account.TerminateInstance(ctx, instance.ID), fault.NotFound)
			},
		})
	}
}

// terminateUnseen is for an instance that we launched and no read shows: it is either too new or long gone.
func terminateUnseen(id string, mayBeHidden bool) step {
	return step{
		Key: instanceKey, Verb: plan.Delete, Diff: []plan.Change{{Field: "id", From: id}},
		Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
			err := fault.Ignore(account.TerminateInstance(ctx, id), fault.NotFound)
			if mayBeHidden {
				return plan.Outcome{Pending: "waiting for EC2 to show " + id}, err
			}
			// A policy that asks for a tag denies the call for an instance that no longer has any.
			return plan.Outcome{}, fault.Ignore(err, fault.Permanent)
		},
	}
}
