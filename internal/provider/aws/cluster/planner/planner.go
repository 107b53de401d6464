// Package planner decides what to do to a cluster's network, firewall, load balancer and
// bastion. Its functions are pure: the calls that they plan happen only when a step is run.
package planner

import (
	"context"
	"strings"
	"time"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Plan is a plan that runs against one account.
type Plan = plan.Plan[*aws.Account]

type step = plan.Step[*aws.Account]

// write is the call of a step that makes no new resource.
type write = func(context.Context, *aws.Account, plan.Inputs) error

// Situation is everything that a planner knows.
type Situation struct {
	Owner aws.Owner
	Spec  awsv1.AWSClusterSpec
	// APIPort is the port that the load balancer listens on.
	APIPort int32
	// Provisioned says that the cluster has been able to take machines.
	Provisioned bool

	Journal map[plan.Key]plan.Entry
	Record  Record
	Now     time.Time

	Cloud aws.Survey
	// Instances are those with the cluster's owner tag, machines included.
	Instances []aws.Instance
	// Zones are the region's. They are needed only if NeedsZones says so.
	Zones   []string
	Bastion BastionParts
}

// BastionParts is what the account has of the things that a bastion is launched from.
type BastionParts struct {
	// Image is empty if none was found.
	Image               string
	HasType, HasKeyPair bool
}

// Remark is a finding on one field of the AWSCluster. Its message ends with the way out.
type Remark struct{ Field, Message string }

var (
	vpcKey     = plan.Key(aws.KindVPC)
	gatewayKey = plan.Key(aws.KindGateway)
	bastionKey = keyOf(aws.KindInstance, "bastion")
)

func keyOf(kind aws.Kind, name string) plan.Key { return plan.Key(string(kind) + "/" + name) }

// aspect names a further step on a resource. Journals never hold such keys.
func aspect(key plan.Key, name string) plan.Key { return key + "#" + plan.Key(name) }

// ResourceOf returns the key of the resource that a step is about.
func ResourceOf(key plan.Key) plan.Key {
	resource, _, _ := strings.Cut(string(key), "#")
	return plan.Key(resource)
}

// KindOf returns the kind of resource that a step is about.
func KindOf(key plan.Key) aws.Kind {
	kind, _, _ := strings.Cut(string(ResourceOf(key)), "/")
	return aws.Kind(kind)
}

// usable lists the steps after which the resources exist and can be used.
func usable(keys ...plan.Key) []plan.Key {
	var needs []plan.Key
	for _, key := range keys {
		needs = append(needs, key, aspect(key, "ready"))
	}
	return needs
}

// Actions lists a plan's changes for people: one for each resource, however many steps it takes.
func Actions(p Plan, object string) []plan.Action {
	var actions []plan.Action
	position := map[plan.Key]int{}
	for _, action := range p.Actions(object) {
		if len(action.Changes) == 0 && action.Verb == plan.Delete {
			continue // it only clears the journal
		}
		action.Resource = ResourceOf(action.Resource)
		i, seen := position[action.Resource]
		switch {
		case !seen:
			position[action.Resource] = len(actions)
			actions = append(actions, action)
		case action.Verb == plan.Delete:
			actions[i] = action
		default:
			actions[i].Changes = append(actions[i].Changes, action.Changes...)
			if action.Verb == plan.Replace {
				actions[i].Verb = plan.Replace
			}
		}
	}
	return actions
}
