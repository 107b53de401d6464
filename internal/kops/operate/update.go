package operate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/kops/statestore"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/scaling"
)

// UpdatedFields are the fields of a group's spec that an update or a roll acts on.
var UpdatedFields = []string{"minSize", "maxSize", "machineType", "mixedInstancesPolicy", "rollingUpdate"}

// Update is what it takes to bring the cloud in line with the store.
type Update struct {
	Actions []plan.Action
	// Beyond names the differences that only kops can apply.
	Beyond []string

	steps plan.Plan[*aws.Account]
}

// PlanUpdate changes nothing.
func (c *Cluster) PlanUpdate(ctx context.Context, stored []*statestore.Group) (*Update, error) {
	update := &Update{}
	paths, known, err := c.Store.Unapplied(ctx, c.Cluster)
	if err != nil {
		return nil, err
	} else if !known {
		c.Say("The store has no record of the cluster spec that kops last applied, so only instance groups are compared.")
	}
	for _, path := range paths {
		update.Beyond = append(update.Beyond, fmt.Sprintf("Cluster/%s: %s has changed", c.Name, path))
	}
	groups, err := c.Observe(ctx, stored...)
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		change := groupUpdate{Group: group}
		if err := change.plan(ctx, c); err != nil {
			return nil, fmt.Errorf("compare group %s: %w", group.Name, err)
		}
		object := "InstanceGroup/" + group.Name
		update.Actions = append(update.Actions, change.steps.Actions(object)...)
		update.steps.Add(change.steps.Steps...)
		for _, reason := range change.beyond {
			update.Beyond = append(update.Beyond, object+": "+reason)
		}
	}
	return update, nil
}

// Update makes the planned changes. Running instances stay as they are until they are rolled.
func (c *Cluster) Update(ctx context.Context, update *Update) error {
	_, err := c.execute(ctx, update.steps)
	return err
}

type groupUpdate struct {
	Group
	steps  plan.Plan[*aws.Account]
	beyond []string
}

func (u *groupUpdate) cannot(format string, args ...any) {
	u.beyond = append(u.beyond, fmt.Sprintf(format, args...))
}

func (u *groupUpdate) add(key string, diff []plan.Change, run func(context.Context, *aws.Account) error) {
	if diff = slices.DeleteFunc(diff, func(c plan.Change) bool { return c.From == c.To }); len(diff) == 0 {
		return
	}
	step := scaling.Step{Key: plan.Key(key + "/" + u.Scaling.Name), Verb: plan.Update, Diff: diff,
		Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
			return plan.Outcome{}, run(ctx, account)
		}}
	// New instances are to have the new type, so a group's steps run in order.
	for _, earlier := range u.steps.Steps {
		step.Needs = append(step.Needs, earlier.Key)
	}
	u.steps.Add(step)
}

func (u *groupUpdate) plan(ctx context.Context, c *Cluster) error {
	switch err := u.Check(c.Cluster); {
	case err != nil:
		u.cannot("is left alone, since it is not valid: %v", err)
	case u.Annotation(statestore.DeletingAnnotation) != "":
		u.cannot("is half deleted; run 'delete ig %s' again", u.Name)
	case u.Scaling == nil:
		u.cannot("has no scaling group yet")
	default:
		u.compareTheRest(c.Cluster)
		if err := u.planType(ctx, c.Account); err != nil {
			return err
		}
		least, most := u.Sizes()
		u.add("scaling-group", []plan.Change{
			{Field: "minSize", From: fmt.Sprint(u.Scaling.Size.Min), To: fmt.Sprint(least)}, {Field: "maxSize", From: fmt.Sprint(u.Scaling.Size.Max), To: fmt.Sprint(most)},
		}, func(ctx context.Context, account *aws.Account) error {
			return account.UpdateScalingGroup(ctx, u.Scaling.Name, aws.GroupChange{Min: &least, Max: &most})
		})
	}
	return nil
}

func (u *groupUpdate) planType(ctx context.Context, account *aws.Account) error {
	source := u.Scaling.Source
	if (source.Mixed == nil) != (u.Spec.MixedInstancesPolicy == nil) {
		u.cannot("spec.mixedInstancesPolicy was added or removed")
	} else if source.Mixed != nil {
		u.planMix()
	}
	if source.Template.IsZero() {
		if slices.ContainsFunc(u.Scaling.Instances, func(i aws.ScalingInstance) bool {
			return i.Configuration == source.Configuration && i.Type != "" && i.Type != u.MachineType()
		}) {
			u.cannot("spec.machineType is now %s, but the group uses a launch configuration, which cannot be changed", u.MachineType())
		}
		return nil
	}
	versions, err := account.TemplateVersions(ctx, aws.Now, u.Template.ID)
	i := slices.IndexFunc(versions, func(v aws.TemplateVersion) bool { return v.Number == u.Template.Resolve(source.Template.Version) })
	if err != nil {
		return err
	} else if i < 0 {
		u.cannot("its launch template version is gone")
		return nil
	}
	current := versions[i]
	if strings.HasPrefix(u.Spec.Image, "ami-") && u.Spec.Image != current.ImageID {
		u.cannot("spec.image is now %s, and the group launches %s", u.Spec.Image, current.ImageID)
	}
	if u.MachineType() == "" || u.MachineType() == current.Type {
		return nil
	}
	if len((scaling.Remains{Group: u.Scaling}).WithSource(source, u.others).Templates) == 0 {
		u.cannot("spec.machineType is now %s, but another scaling group shares its launch template", u.MachineType())
		return nil
	}
	u.add("launch-template", []plan.Change{{Field: "machineType", From: current.Type, To: u.MachineType()}}, func(ctx context.Context, account *aws.Account) error {
		return u.retype(ctx, account, current.Number)
	})
	return nil
}

func (u *groupUpdate) retype(ctx context.Context, account *aws.Account, from int64) error {
	number, err := account.RetypeTemplate(ctx, u.Template.ID, from, u.MachineType())
	if err != nil {
		return err
	}
	source := u.wantedSource()
	switch source.Template.Version {
	case "$Latest":
		return nil
	case "$Default", "":
		return account.SetDefaultVersion(ctx, u.Template.ID, number)
	}
	source.Template.Version = strconv.FormatInt(number, 10)
	return account.UpdateScalingGroup(ctx, u.Scaling.Name, aws.GroupChange{Source: &source})
}

// wantedSource is the group's launch source, with the mix that the store asks for.
func (u *groupUpdate) wantedSource() aws.LaunchSource {
	source, policy := u.Scaling.Source, u.Spec.MixedInstancesPolicy
	if source.Mixed == nil || policy == nil || len(source.Mixed.OtherTemplates) > 0 {
		return source
	}
	source.Mixed = new(*source.Mixed)
	if len(policy.Instances) > 0 {
		source.Mixed.Types = policy.Instances
	}
	if policy.OnDemandBase != nil {
		source.Mixed.OnDemandBase = *policy.OnDemandBase
	}
	if policy.OnDemandAboveBase != nil {
		source.Mixed.OnDemandPercentage = *policy.OnDemandAboveBase
	}
	return source
}

func (u *groupUpdate) planMix() {
	have, want := u.Scaling.Source.Mixed, u.wantedSource()
	u.add("instance-mix", []plan.Change{
		{Field: "instances", From: strings.Join(have.Types, ","), To: strings.Join(want.Mixed.Types, ",")},
		{Field: "onDemandBase", From: fmt.Sprint(have.OnDemandBase), To: fmt.Sprint(want.Mixed.OnDemandBase)},
		{Field: "onDemandAboveBase", From: fmt.Sprint(have.OnDemandPercentage), To: fmt.Sprint(want.Mixed.OnDemandPercentage)},
	}, func(ctx context.Context, account *aws.Account) error {
		return account.UpdateScalingGroup(ctx, u.Scaling.Name, aws.GroupChange{Source: &want})
	})
}

// compareTheRest reads labels and taints from the tags that kops writes for cluster-autoscaler.
func (u *groupUpdate) compareTheRest(cluster *statestore.Cluster) {
	const template = "k8s.io/cluster-autoscaler/node-template/"
	if zones := cluster.ZonesOf(u.Group.Group); len(zones) > 0 && !slices.Equal(zones, u.Scaling.Zones) {
		u.cannot("spec.subnets are now in %s, and the group is in %s", strings.Join(zones, ","), strings.Join(u.Scaling.Zones, ","))
	}
	taints := map[string]string{}
	for _, taint := range u.Spec.Taints {
		if key, rest, hasValue := strings.Cut(taint, "="); hasValue {
			taints[key] = rest
		}
	}
	for _, tagged := range []struct {
		field, prefix string
		want          map[string]string
	}{{"cloudLabels", "", u.Spec.CloudLabels}, {"nodeLabels", template + "label/", u.Spec.NodeLabels}, {"taints", template + "taint/", taints}} {
		for _, key := range slices.Sorted(maps.Keys(tagged.want)) {
			if value, present := u.Scaling.Tags[tagged.prefix+key]; !present || value != tagged.want[key] {
				u.cannot("spec.%s has a new or changed %s", tagged.field, key)
			}
		}
	}
}
