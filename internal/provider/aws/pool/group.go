package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/scaling"
)

const defaultCooldown = 300

func seconds(span *metav1.Duration, unset int32) int32 {
	if span == nil {
		return unset
	}
	return int32(span.Seconds())
}

func mixedPolicy(spec *awsv1.MixedInstancesPolicy) *aws.MixedPolicy {
	if spec == nil {
		return nil
	}
	shares := ptr.Deref(spec.InstancesDistribution, awsv1.InstancesDistribution{})
	policy := &aws.MixedPolicy{
		OnDemandStrategy: cmp.Or(shares.OnDemandAllocationStrategy, "prioritized"), SpotStrategy: cmp.Or(shares.SpotAllocationStrategy, "lowest-price"),
		OnDemandBase: int32(ptr.Deref(shares.OnDemandBaseCapacity, 0)), OnDemandPercentage: int32(ptr.Deref(shares.OnDemandPercentageAboveBaseCapacity, 100)),
		SpotPools: shares.SpotInstancePools, SpotMaxPrice: shares.SpotMaxPrice,
	}
	if policy.SpotStrategy == "lowest-price" {
		policy.SpotPools = cmp.Or(policy.SpotPools, 2) // as Auto Scaling fills it in
	}
	for _, override := range spec.Overrides {
		policy.Types = append(policy.Types, override.InstanceType)
	}
	return policy
}

func describeMix(policy *aws.MixedPolicy) string {
	if policy == nil {
		return ""
	}
	return fmt.Sprintf("%v, %d and %d%% on demand by %s, spot by %s in %d pools at %q", policy.Types,
		policy.OnDemandBase, policy.OnDemandPercentage, policy.OnDemandStrategy, policy.SpotStrategy, policy.SpotPools, policy.SpotMaxPrice)
}

func suspended(spec *awsv1.SuspendProcesses) (names []string) {
	if spec == nil {
		return nil
	}
	each := ptr.Deref(spec.Processes, awsv1.Processes{})
	for name, asked := range map[string]*bool{
		"Launch": each.Launch, "Terminate": each.Terminate, "AddToLoadBalancer": each.AddToLoadBalancer, "AlarmNotification": each.AlarmNotification,
		"AZRebalance": each.AZRebalance, "HealthCheck": each.HealthCheck, "InstanceRefresh": each.InstanceRefresh,
		"ReplaceUnhealthy": each.ReplaceUnhealthy, "ScheduledActions": each.ScheduledActions,
	} {
		if ptr.Deref(asked, spec.All) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (p *planner) wantedGroup() aws.ScalingGroup {
	spec := p.infra.Spec
	return aws.ScalingGroup{
		Name: p.name(), Tags: p.Launch.Tags, Size: aws.GroupSize{Min: spec.MinSize, Max: spec.MaxSize, Desired: p.size()},
		Source: aws.LaunchSource{Mixed: mixedPolicy(spec.MixedInstancesPolicy)}, Suspended: suspended(spec.SuspendProcesses),
		TargetGroups: spec.TargetGroupARNs, ClassicBalancers: spec.LoadBalancerNames,
		Settings: aws.GroupSettings{
			Subnets: p.subnetIDs(), Cooldown: seconds(spec.DefaultCoolDown, defaultCooldown), Warmup: seconds(spec.DefaultInstanceWarmup, aws.NoWarmup),
			MaxLifetime: seconds(spec.MaxInstanceLifetime, 0), CapacityRebalance: spec.CapacityRebalance, Protected: spec.InstanceProtection,
		},
	}
}

// launchedFrom names a version by its number, so that a version which someone else adds is never launched.
func launchedFrom(source aws.LaunchSource, in plan.Inputs) aws.LaunchSource {
	source.Template = aws.TemplateRef{ID: in.ID(templateKey), Version: cmp.Or(in.ID(versionKey), "1")}
	return source
}

func (p *planner) planGroup() {
	want, needs := p.wantedGroup(), []plan.Key{templateKey, versionKey}
	switch {
	case p.group == nil:
		p.Add(step{
			Key: groupKey, Verb: plan.Create, Needs: needs, Repeatable: true,
			Diff: changes("size", "", want.Size.Desired, "zones", "", strings.Join(p.zones(), " "), "mix", "", describeMix(want.Source.Mixed)),
			Find: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (string, bool, error) {
				_, found, err := account.ScalingGroup(ctx, want.Name)
				return want.Name, found, err
			},
			Run: func(ctx context.Context, account *aws.Account, in plan.Inputs) (plan.Outcome, error) {
				want.Source = launchedFrom(want.Source, in)
				return created(want.Name, account.CreateScalingGroup(ctx, want))
			},
		})
		return
	case p.group.Deleting:
		p.Add(plan.Await[*aws.Account](groupKey, "someone is deleting it; another follows"))
		return
	}
	have := *p.group
	p.Know(groupKey, have.Name)
	version := cmp.Or(p.Known[versionKey], "new")
	if diff := changes("template", have.Source.Template.ID, cmp.Or(p.Known[templateKey], "new"), "version", have.Source.Template.Version, version,
		"mix", describeMix(have.Source.Mixed), describeMix(want.Source.Mixed)); len(diff) > 0 {
		p.Add(act(groupKey+"#source", diff, needs, func(ctx context.Context, account *aws.Account, in plan.Inputs) error {
			return account.UpdateScalingGroup(ctx, have.Name, aws.GroupChange{Source: new(launchedFrom(want.Source, in))})
		}))
	}
	was, is := have.Settings, want.Settings
	if diff := changes("subnets", was.Subnets, is.Subnets, "cool-down", was.Cooldown, is.Cooldown, "warm-up", was.Warmup, is.Warmup, "lifetime", was.MaxLifetime, is.MaxLifetime,
		"capacity rebalancing", was.CapacityRebalance, is.CapacityRebalance, "protection", was.Protected, is.Protected); len(diff) > 0 {
		p.Add(act(groupKey+"#settings", diff, nil, func(ctx context.Context, account *aws.Account, _ plan.Inputs) error {
			return account.UpdateScalingGroup(ctx, have.Name, aws.GroupChange{Settings: &is})
		}))
	}
	p.converge("suspended processes", have.Suspended, want.Suspended, (*aws.Account).SuspendProcesses)
	p.converge("target groups", have.TargetGroups, want.TargetGroups, (*aws.Account).AttachTargetGroups)
	p.converge("load balancers", have.ClassicBalancers, want.ClassicBalancers, (*aws.Account).AttachClassicBalancers)
	p.planTags(want.Tags)
}

func (p *planner) converge(what string, have, want []string, set func(*aws.Account, context.Context, string, []string, bool) error) {
	without := func(all, some []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(some, name) })
	}
	add, drop, name := without(want, have), without(have, want), p.group.Name
	if len(add)+len(drop) > 0 {
		p.Add(act(groupKey+"#"+plan.Key(strings.ReplaceAll(what, " ", "-")), changes(what, have, want), nil, func(ctx context.Context, account *aws.Account, _ plan.Inputs) error {
			return errors.Join(set(account, ctx, name, add, true), set(account, ctx, name, drop, false))
		}))
	}
}

func (p *planner) planTags(tags aws.Tags) {
	if name, change := p.group.Name, p.group.Tags.Toward(tags, p.formerTags()); !change.Empty() {
		p.Add(act(groupKey+"#tags", change.Diff(p.group.Tags), nil, func(ctx context.Context, account *aws.Account, _ plan.Inputs) error {
			return account.RetagScalingGroup(ctx, name, change)
		}))
	}
	for _, instance := range p.instances {
		if change := instance.Tags.Toward(tags, p.formerTags()); !change.Empty() && instance.State == aws.InstanceRunning {
			p.Add(act(plan.Key("instance/"+instance.ID+"#tags"), change.Diff(instance.Tags), nil, func(ctx context.Context, account *aws.Account, _ plan.Inputs) error {
				return account.RetagInstance(ctx, instance, change)
			}))
		}
	}
}

// planSize never takes the group below the instances that it has: Auto Scaling would end them without a drain.
func (p *planner) planSize() {
	if p.group == nil || p.group.Deleting {
		return
	}
	have, counting := p.group.Size, int32(0)
	for _, member := range p.members() {
		if member.Counts() {
			counting++
		}
	}
	want := aws.GroupSize{Min: p.infra.Spec.MinSize, Desired: max(p.size(), min(have.Desired, counting))}
	want.Max = max(p.infra.Spec.MaxSize, want.Desired)
	if want == have {
		return
	}
	name, change := p.group.Name, aws.GroupChange{Min: &want.Min, Max: &want.Max}
	// An autoscaler may have set another size since the group was read.
	if want.Desired != have.Desired {
		change.Desired = &want.Desired
	}
	// New instances should come from the new version.
	p.Add(act(groupKey+"#size", changes("least", have.Min, want.Min, "most", have.Max, want.Max, "size", have.Desired, want.Desired), []plan.Key{groupKey + "#source"},
		func(ctx context.Context, account *aws.Account, _ plan.Inputs) error {
			return account.UpdateScalingGroup(ctx, name, change)
		}))
}

// surplus returns the members that a smaller size takes out. While the group shrinks by itself there are none.
func (p *planner) surplus(members []scaling.Member) []scaling.Member {
	if p.group == nil {
		return nil
	}
	surplus := scaling.Surplus(int(p.size()), members)
	return surplus[:min(len(surplus), int(max(p.group.Size.Desired-p.size(), 0)))]
}

func (p *planner) pace() (scaling.Pace, error) {
	asked := ptr.Deref(p.infra.Spec.RefreshPreferences, awsv1.RefreshPreferences{})
	if share := asked.MaxHealthyPercentage; share != nil && asked.MaxSurge == nil {
		asked.MaxSurge = new(intstr.FromString(fmt.Sprint(*share-100, "%")))
	}
	if share := asked.MinHealthyPercentage; share != nil && asked.MaxUnavailable == nil {
		asked.MaxUnavailable = new(intstr.FromString(fmt.Sprint(100-*share, "%")))
	}
	pace, err := scaling.PaceOf(int(p.size()), asked.MaxSurge, asked.MaxUnavailable)
	return pace, fault.Mark(err, fault.Permanent)
}

// rolls reports whether outdated instances are replaced at all.
func (p *planner) rolls() bool {
	return p.infra.Spec.RefreshPreferences == nil || !p.infra.Spec.RefreshPreferences.Disable
}
