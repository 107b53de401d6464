package machine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// planUpkeep brings a launched machine in line with what can change in place. It never launches.
func planUpkeep(s subject, seen observation) steps {
	var p steps
	dropTwins(&p, seen.twins)
	if s.hasJoined() || s.infra.Lost() != "" {
		dropUserData(&p, s)
	}
	if seen.instance != nil {
		p.Know(instanceKey, seen.instance.ID)
	}
	if !seen.alive() {
		return p
	}
	instance := *seen.instance
	// EC2 refuses changes to an instance that it is still setting up.
	if instance.State != aws.InstanceRunning && instance.State != aws.InstanceStopped {
		return p
	}
	planGroups(&p, instance, seen.groups)
	if change := instance.Tags.Toward(s.tags(), appliedTags(s.infra).Keys()); !change.Empty() {
		p.Add(act(tagsKey, plan.Update, change.Diff(instance.Tags), func(ctx context.Context, account *aws.Account) error {
			return account.RetagInstance(ctx, instance, change)
		}))
	}
	for _, target := range s.targets() {
		// A leaving member stops taking requests before its API server goes. The
		// last one stays in, because its replacement joins through it. None comes back: its etcd may be gone.
		if registered, known := seen.registered[target.pool]; registered && s.relieved {
			p.Add(target.deregister(instance.ID))
		} else if known && !registered && !s.isLeaving() && instance.State == aws.InstanceRunning {
			p.Add(target.register(instance.ID))
		}
	}
	return p
}

func planGroups(p *steps, instance aws.Instance, want groupChoice) {
	switch {
	case slices.Equal(instance.Groups, want.ids):
	case want.incomplete:
		p.Add(plan.Await[*aws.Account](groupsKey, "not all of its security groups are known yet"))
	case instance.InterfaceID == "":
		p.Add(plan.Await[*aws.Account](groupsKey, "waiting for EC2 to show the instance's interface"))
	default:
		diff := []plan.Change{{Field: "security groups", From: strings.Join(instance.Groups, ", "), To: strings.Join(want.ids, ", ")}}
		p.Add(act(groupsKey, plan.Update, diff, func(ctx context.Context, account *aws.Account) error {
			return account.SetInstanceGroups(ctx, instance, want.ids)
		}))
	}
}

// act returns a step that is over once its one call has succeeded.
func act(key plan.Key, verb plan.Verb, diff []plan.Change, call func(context.Context, *aws.Account) error) step {
	return step{Key: key, Verb: verb, Diff: diff, Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
		return plan.Outcome{}, call(ctx, account)
	}}
}

// target is a control-plane machine's place in one pool of the load balancer.
type target struct {
	key  plan.Key
	pool aws.Pool
}

func (s subject) targets() []target {
	balancer := s.cluster.Status.Network.APIServerELB
	if !s.isControlPlane() || balancer.Name == "" {
		return nil
	}
	if balancer.ARN == "" {
		return []target{{key: "balancer-target/classic", pool: aws.Pool{Classic: balancer.Name}}}
	}
	var targets []target
	for _, group := range balancer.TargetGroups {
		targets = append(targets, target{key: plan.Key(fmt.Sprintf("balancer-target/%d", group.Port)), pool: aws.Pool{TargetGroup: group.ARN}})
	}
	return targets
}

func (t target) register(instanceID string) step {
	return act(t.key, plan.Create, nil, func(ctx context.Context, account *aws.Account) error {
		return account.Register(ctx, t.pool, instanceID)
	})
}

// deregister gives way to a permanent error, which must not block a delete. Termination takes the instance out too.
func (t target) deregister(instanceID string) step {
	return act(t.key, plan.Delete, nil, func(ctx context.Context, account *aws.Account) error {
		return fault.Ignore(account.Deregister(ctx, t.pool, instanceID), fault.Permanent)
	})
}
