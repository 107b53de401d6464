package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/scaling"
)

// spareVersions is how many unused versions of a template are kept, for a revert.
const spareVersions = 3

type step = scaling.Step

// planner works out the steps for one pool. It has no context, client or clock.
type planner struct {
	plan.Plan[*aws.Account]
	subject
	choices
	observation
}

func act(key plan.Key, diff []plan.Change, needs []plan.Key, call func(context.Context, *aws.Account, plan.Inputs) error) step {
	return step{Key: key, Verb: plan.Update, Diff: diff, Needs: needs, Run: func(ctx context.Context, account *aws.Account, in plan.Inputs) (plan.Outcome, error) {
		return plan.Outcome{}, call(ctx, account, in)
	}}
}

func changes(triples ...any) (diff []plan.Change) {
	for triple := range slices.Chunk(triples, 3) {
		if from, to := fmt.Sprint(triple[1]), fmt.Sprint(triple[2]); from != to {
			diff = append(diff, plan.Change{Field: fmt.Sprint(triple[0]), From: from, To: to})
		}
	}
	return diff
}

// settingsOf reads the first word of a version's description. The second stands for all its data, token included.
func settingsOf(version aws.TemplateVersion) string {
	settings, _, _ := strings.Cut(version.Description, " ")
	return settings
}

// inUse returns the version that the group launches, which has no number if it is not known.
func (p *planner) inUse() aws.TemplateVersion {
	if p.group == nil || p.template == nil || p.group.Source.Template.ID != p.template.ID {
		return aws.TemplateVersion{}
	}
	return p.version(p.template.Resolve(p.group.Source.Template.Version))
}

func (p *planner) version(number int64) aws.TemplateVersion {
	if i := slices.IndexFunc(p.versions, func(v aws.TemplateVersion) bool { return v.Number == number }); i >= 0 {
		return p.versions[i]
	}
	return aws.TemplateVersion{}
}

func (p *planner) planTemplate() {
	spec := p.infra.Spec.AWSLaunchTemplate
	data := aws.TemplateData{Launch: p.Launch, DetailedMonitoring: spec.DetailedMonitoring, Enclave: spec.EnclaveOptions != nil && ptr.Deref(spec.EnclaveOptions.Enabled, false)}
	data.UserData = p.userData
	description, name, tags := p.settings()+" "+digestOf(data), p.name(), p.Launch.Tags
	if p.template == nil {
		p.Add(step{
			Key: templateKey, Verb: plan.Create, Repeatable: true, Diff: changes("type", "", data.Type, "image", "", data.ImageID),
			Find: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (string, bool, error) {
				found, exists, err := account.LaunchTemplate(ctx, aws.TemplateRef{Name: name})
				return found.ID, exists, err
			},
			Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
				id, err := account.CreateLaunchTemplate(ctx, name, tags, description, data)
				return created(id, err)
			},
		})
		return
	}
	id, current := p.template.ID, p.inUse()
	p.Know(templateKey, id)
	if change := p.template.Tags.Toward(tags, p.formerTags()); !change.Empty() {
		p.Add(act(templateKey+"#tags", change.Diff(p.template.Tags), nil, func(ctx context.Context, account *aws.Account, _ plan.Inputs) error {
			return account.RetagLaunchTemplate(ctx, id, change)
		}))
	}
	if !p.knowsVersions() {
		p.Add(plan.Await[*aws.Account](versionKey, "waiting for EC2 to list the template's versions with their descriptions"))
		return
	}
	for _, version := range slices.Backward(p.versions) {
		// A preview has no user data, and a new token is no change worth showing.
		if version.Description == description || (p.userData == nil && settingsOf(version) == p.settings()) {
			p.Know(versionKey, strconv.FormatInt(version.Number, 10))
			p.prune(version)
			return
		}
	}
	diff := changes("type", current.Type, data.Type, "image", current.ImageID, data.ImageID, "settings", settingsOf(current), p.settings())
	token := digestOf([]any{id, description, p.template.Latest})
	p.Add(step{Key: versionKey, Verb: plan.Update, Diff: diff, Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
		number, err := account.AddTemplateVersion(ctx, id, token, description, data)
		return plan.Outcome{ID: strconv.FormatInt(number, 10)}, err
	}})
}

// knowsVersions is false for a list that cannot be whole, since a template always has a version, and we describe ours.
// Such a list would pass for one that lacks the wanted version, and a twin would be made.
func (p *planner) knowsVersions() bool {
	return slices.ContainsFunc(p.versions, func(v aws.TemplateVersion) bool { return v.Number > 0 && v.Description != "" })
}

// created keeps the journal's entry when the name is taken, as only an earlier attempt of ours can have taken it.
func created(id string, err error) (plan.Outcome, error) {
	if fault.IsExists(err) {
		return plan.Outcome{}, fault.Mark(errors.New("an earlier attempt made it, and AWS does not show it yet"), 0)
	} else if err != nil {
		id = ""
	}
	return plan.Outcome{ID: id}, err
}

// prune keeps the versions that instances came from, since their descriptions tell which are outdated.
func (p *planner) prune(wanted aws.TemplateVersion) {
	if p.inUse().Number != wanted.Number {
		return
	}
	var spare []int64
	for _, version := range p.versions {
		used := slices.ContainsFunc(p.group.Instances, func(i aws.ScalingInstance) bool { return p.template.Resolve(i.Template.Version) == version.Number })
		if !used && version.Number != wanted.Number {
			spare = append(spare, version.Number)
		}
	}
	if len(spare) <= spareVersions {
		return
	}
	id, old := p.template.ID, spare[:len(spare)-spareVersions]
	isDefault := slices.Contains(old, p.template.Default)
	p.Add(act(templateKey+"#old-versions", changes("versions", old, ""), nil, func(ctx context.Context, account *aws.Account, _ plan.Inputs) error {
		if isDefault {
			if err := account.SetDefaultVersion(ctx, id, wanted.Number); err != nil {
				return err
			}
		}
		return account.DeleteTemplateVersions(ctx, id, old)
	}))
}

// size is how many instances the pool should have.
func (p *planner) size() int32 {
	size := ptr.Deref(p.pool.Spec.Replicas, 1)
	if p.group != nil && contract.IsAutoscaled(p.pool) {
		size = p.group.Size.Desired
	}
	return max(p.infra.Spec.MinSize, min(size, p.infra.Spec.MaxSize))
}

func (p *planner) members() []scaling.Member {
	if p.group == nil {
		return nil
	}
	source := aws.LaunchSource{Mixed: mixedPolicy(p.infra.Spec.MixedInstancesPolicy)}
	return scaling.Members(*p.group, nil, p.detached(), func(i aws.ScalingInstance) bool {
		if scaling.HasOtherType(source, i) || (i.Zone != "" && len(p.subnets) > 0 && !slices.Contains(p.zones(), i.Zone)) {
			return true
		}
		// What a reply leaves out is unknown, and no reason to replace an instance.
		if p.template == nil || i.Template.ID == "" || i.Template.Version == "" {
			return false
		}
		settings := settingsOf(p.version(p.template.Resolve(i.Template.Version)))
		return i.Template.ID != p.template.ID || (settings != "" && settings != p.settings())
	})
}
