package planner

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

var (
	specPath     = field.NewPath("spec")
	networkPath  = specPath.Child("network")
	balancerPath = specPath.Child("controlPlaneLoadBalancer")
)

// Design is the way from a situation to the spec. With any problem, nothing else in it is valid.
type Design struct {
	Plan               Plan
	Problems, Warnings []Remark
	// Record must be stored before the plan is run.
	Record Record

	// Network has every wanted subnet and group, with an empty id where there is none yet.
	Network        awsv1.NetworkStatus
	FailureDomains map[string]awsv1.FailureDomain
	Bastion        *awsv1.Instance
	// Whole says that no wanted resource is missing.
	Whole bool

	settings map[plan.Key]string
}

// RecordAfter returns the record to store once the plan has been run.
func (d Design) RecordAfter(result plan.Result) Record {
	record := d.Record
	record.Settings = maps.Clone(record.Settings)
	for _, finished := range result.Finished {
		if setting, ok := d.settings[finished]; ok {
			key := ResourceOf(finished)
			record.Settings[key] = digest(result.IDs[key], setting)
		}
	}
	return record
}

// builder collects a Design.
type builder struct {
	Situation
	out  Design
	held holdings
	// wanted holds the key of every resource that the spec asks for.
	wanted map[plan.Key]bool

	vpcCIDR string
	subnets []subnet
	// natSources are the public addresses that machines' traffic leaves from.
	natSources []source
}

// Build plans the creates, changes and removals that make the cloud match the spec.
func Build(s Situation) Design {
	b := &builder{Situation: s, held: holdingsOf(s), wanted: map[plan.Key]bool{}, out: Design{
		Whole: true, settings: map[plan.Key]string{},
		Record: Record{Zones: s.Record.Zones, Tags: map[plan.Key][]string{}, Settings: map[plan.Key]string{}},
	}}
	b.rememberTags(everyResource, s.Spec.AdditionalTags)
	if managesVPC(s, b.held) {
		b.managedNetwork()
	} else {
		b.lentNetwork()
	}
	if len(b.out.Problems) > 0 {
		return b.out
	}
	b.securityGroups()
	zones := b.balancer()
	b.bastion()
	b.removeStrays()
	b.describeNetwork(zones)

	b.out.Record.Doubts = doubts(s, b.out.Plan)
	if len(b.out.Plan.Steps) > 0 {
		b.out.Record.Tags = union(b.out.Record.Tags, s.Record.Tags)
	}
	return b.out
}

func (b *builder) refuse(path *field.Path, format string, args ...any) {
	b.out.Problems = append(b.out.Problems, Remark{Field: path.String(), Message: fmt.Sprintf(format, args...)})
}

func (b *builder) warn(path *field.Path, format string, args ...any) {
	b.out.Warnings = append(b.out.Warnings, Remark{Field: path.String(), Message: fmt.Sprintf(format, args...)})
}

// id returns the id of a resource that exists, or "".
func (b *builder) id(key plan.Key) string { return b.out.Plan.Known[key] }

// wish is one resource that the spec asks for.
type wish struct {
	key plan.Key
	// name and role go in tags.
	name, role string
	// required tags win over all others. The spec's tags for this resource may also rename it.
	required, custom aws.Tags
	needs            []plan.Key
	diff             []plan.Change
	// outdated says why the existing resource cannot be changed into this one, if that is so.
	outdated *plan.Change
	create   func(context.Context, *aws.Account, plan.Inputs, aws.Tags) (string, error)
}

// ensure plans for a resource to exist with its tags, and returns its id if it does already.
func (b *builder) ensure(w wish) string {
	b.wanted[w.key] = true
	b.rememberTags(w.key, w.custom)
	tags := b.tagsFor(w)
	have, exists := b.held.of(w.key)
	switch {
	case !exists:
		b.create(w, tags)
	case have.Phase == aws.Failed || have.Phase == aws.Leaving || have.Phase == aws.Gone || w.outdated != nil:
		b.replace(w, have)
	default:
		b.out.Plan.Know(w.key, have.ID)
		b.retag(w.key, have, have.Tags.Toward(tags, slices.Concat(b.Record.Tags[everyResource], b.Record.Tags[w.key])))
		if have.Phase == aws.Starting {
			b.out.Plan.Add(plan.Await[*aws.Account](aspect(w.key, "ready"), "starting"))
		}
		return have.ID
	}
	b.out.Whole = false
	return ""
}

func (b *builder) tagsFor(w wish) aws.Tags {
	tags := aws.Tags(b.Spec.AdditionalTags).With(w.custom, w.required, b.Owner.Tags(w.name, w.role), aws.Tags{aws.ResourceTag: string(w.key)})
	if name := w.custom[aws.NameTag]; name != "" {
		tags[aws.NameTag] = name
	}
	return tags
}

func (b *builder) rememberTags(key plan.Key, tags aws.Tags) {
	if len(tags) > 0 {
		b.out.Record.Tags[key] = tags.Keys()
	}
}

func (b *builder) create(w wish, tags aws.Tags) {
	kind := KindOf(w.key)
	owner := b.Owner
	b.out.Plan.Add(step{
		Key: w.key, Verb: plan.Create, Needs: w.needs, Diff: w.diff,
		Find: func(ctx context.Context, a *aws.Account, in plan.Inputs) (string, bool, error) {
			found, err := a.Find(ctx, kind, aws.Fresh, in.RecordedID, in.Nonce)
			for _, r := range found {
				if owner.Owns(r.Tags) && (in.RecordedID == "" || in.RecordedID == r.ID) {
					return r.ID, true, nil
				}
			}
			return "", false, err
		},
		Run: func(ctx context.Context, a *aws.Account, in plan.Inputs) (plan.Outcome, error) {
			id, err := w.create(ctx, a, in, tags.With(aws.Tags{aws.NonceTag: in.Nonce}))
			return plan.Outcome{ID: id}, err
		},
	})
	if kind == aws.KindNAT {
		b.out.Plan.Add(step{Key: aspect(w.key, "ready"), Verb: plan.Wait, Needs: []plan.Key{w.key}, Run: pending("starting")})
	}
}

// replace plans only the removal. That clears the journal's entry, and the next plan creates.
func (b *builder) replace(w wish, have aws.Resource) {
	reason := plan.Change{Field: "state", From: "gone", To: "new"}
	hold := step{Key: aspect(w.key, "ready"), Verb: plan.Replace, Needs: []plan.Key{w.key}, Run: pending("being replaced")}
	if w.outdated != nil {
		reason = *w.outdated
	} else if have.Phase == aws.Failed {
		reason.From = "failed"
		hold.Run = func(context.Context, *aws.Account, plan.Inputs) (plan.Outcome, error) {
			return plan.Outcome{}, fault.Permanentf("%s failed, and another will be tried: %s", have.ID, have.Failure)
		}
	}
	hold.Diff = []plan.Change{reason}
	r := newRemover(b.Situation, b.held, []doomed{{Resource: have, key: w.key, listed: true}})
	r.remove(&b.out.Plan, nil)
	b.out.Plan.Add(hold)
}

func pending(reason string) func(context.Context, *aws.Account, plan.Inputs) (plan.Outcome, error) {
	return plan.Await[*aws.Account]("", reason).Run
}

func (b *builder) retag(key plan.Key, have aws.Resource, change aws.TagChange) {
	if !change.Empty() {
		b.out.Plan.Add(retagStep(key, have, change))
	}
}

func retagStep(key plan.Key, have aws.Resource, change aws.TagChange) step {
	diff := slices.DeleteFunc(change.Diff(have.Tags), func(c plan.Change) bool { return isLoanTag(c.Field[len("tag "):]) })
	return updateStep(aspect(key, "tags"), nil, diff, func(ctx context.Context, a *aws.Account, _ plan.Inputs) error {
		return a.Retag(ctx, have.Kind, have.ID, change)
	})
}

func updateStep(key plan.Key, needs []plan.Key, diff []plan.Change, run write) step {
	return step{Key: key, Verb: plan.Update, Needs: needs, Diff: diff, Run: func(ctx context.Context, a *aws.Account, in plan.Inputs) (plan.Outcome, error) {
		return plan.Outcome{}, run(ctx, a, in)
	}}
}

// update plans one change to a resource, for when that exists and the needs are met.
func (b *builder) update(key plan.Key, name string, needs []plan.Key, change plan.Change, run write) {
	b.out.Plan.Add(updateStep(aspect(key, name), append(b.exists(key), needs...), []plan.Change{change}, run))
}

// exists lists the steps after which resources have their final ids. They may still be starting.
func (b *builder) exists(keys ...plan.Key) []plan.Key {
	var needs []plan.Key
	for _, key := range keys {
		if b.id(key) == "" {
			needs = append(needs, usable(key)...)
		}
	}
	return needs
}

// set plans a setting that no shared read shows, unless the record says that it has been made.
func (b *builder) set(key plan.Key, change plan.Change, run write) {
	if made := digest(b.id(key), change.To); b.Record.Settings[key] == made {
		b.out.Record.Settings[key] = made
		return
	}
	b.out.settings[aspect(key, "settings")] = change.To
	b.update(key, "settings", nil, change, run)
}

// removeStrays plans the removal of twins, and of what has left the spec, for when all else is done.
func (b *builder) removeStrays() {
	strays := doomedOf(b.Situation, b.held, func(h holding) bool {
		if h.chosen {
			return !b.wanted[h.key]
		}
		// A twin stays for as long as the recorded resource is not seen.
		return h.key != "" && KindOf(h.key) == h.Kind && (!b.wanted[h.key] || b.id(h.key) != "")
	})
	strays = append(strays, unlisted(b.Situation, b.held, b.wanted)...)
	var after []plan.Key
	for _, s := range b.out.Plan.Steps {
		after = append(after, s.Key)
	}
	newRemover(b.Situation, b.held, strays).remove(&b.out.Plan, after)
}

// describeNetwork fills in what machines need. served holds the zones that the balancer reaches, or is nil without one.
func (b *builder) describeNetwork(served map[string]bool) {
	b.out.Network.VPCID = b.id(vpcKey)
	anyPrivate := slices.ContainsFunc(b.subnets, func(s subnet) bool { return !s.public })
	b.out.FailureDomains = map[string]awsv1.FailureDomain{}
	for _, s := range b.subnets {
		b.out.Network.Subnets = append(b.out.Network.Subnets, awsv1.SubnetStatus{
			ID: s.name, ResourceID: b.id(s.key()), AvailabilityZone: s.zone, CidrBlock: s.cidr, IsPublic: s.public,
		})
		if !s.public || !anyPrivate {
			b.out.FailureDomains[s.zone] = awsv1.FailureDomain{ControlPlane: served == nil || served[s.zone]}
		}
	}
}
