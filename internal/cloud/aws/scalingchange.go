package aws

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// mostAttachments is how many target groups or balancers one call takes.
const mostAttachments = 10

// GroupChange is an edit of a group. What is nil stays as it is.
type GroupChange struct {
	// Min and Max move the desired size along if it would fall outside them.
	Min, Max, Desired *int32
	// Source must name a template.
	Source   *LaunchSource
	Settings *GroupSettings
}

// CreateScalingGroup makes a group with the given name, size, template, settings, balancers and tags.
// The error is Exists if the name is taken. The group's tags do not pass to its instances.
func (a *Account) CreateScalingGroup(ctx context.Context, g ScalingGroup) error {
	template, mixed := g.Source.input()
	input := &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &g.Name, MinSize: &g.Size.Min, MaxSize: &g.Size.Max, DesiredCapacity: &g.Size.Desired,
		LaunchTemplate: template, MixedInstancesPolicy: mixed, VPCZoneIdentifier: new(strings.Join(g.Settings.Subnets, ",")),
		DefaultCooldown: &g.Settings.Cooldown, MaxInstanceLifetime: optional(g.Settings.MaxLifetime),
		CapacityRebalance: &g.Settings.CapacityRebalance, NewInstancesProtectedFromScaleIn: &g.Settings.Protected,
		TargetGroupARNs: g.TargetGroups, LoadBalancerNames: g.ClassicBalancers, Tags: g.Tags.toScaling(g.Name),
	}
	if g.Settings.Warmup != NoWarmup {
		input.DefaultInstanceWarmup = &g.Settings.Warmup
	}
	return a.groupChanged(a.scaling.CreateAutoScalingGroup(ctx, input))
}

// UpdateScalingGroup changes a group. Its running instances stay as they are.
func (a *Account) UpdateScalingGroup(ctx context.Context, name string, change GroupChange) error {
	input := &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &name, MinSize: change.Min, MaxSize: change.Max, DesiredCapacity: change.Desired}
	if change.Source != nil {
		input.LaunchTemplate, input.MixedInstancesPolicy = change.Source.input()
	}
	if s := change.Settings; s != nil {
		input.VPCZoneIdentifier = new(strings.Join(s.Subnets, ","))
		input.DefaultCooldown, input.DefaultInstanceWarmup, input.MaxInstanceLifetime = &s.Cooldown, &s.Warmup, &s.MaxLifetime
		input.CapacityRebalance, input.NewInstancesProtectedFromScaleIn = &s.CapacityRebalance, &s.Protected
	}
	return a.groupChanged(a.scaling.UpdateAutoScalingGroup(ctx, input))
}

// DeleteScalingGroup starts to delete a group with its instances and its warm pool, protected or not.
// The error is NotFound for one that is gone.
func (a *Account) DeleteScalingGroup(ctx context.Context, name string) error {
	return a.groupChanged(a.scaling.DeleteAutoScalingGroup(ctx, &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: &name, ForceDelete: new(true)}))
}

// DeleteLaunchConfiguration deletes one. The error is NotFound if it is gone, and Busy while a group uses it.
func (a *Account) DeleteLaunchConfiguration(ctx context.Context, name string) error {
	_, err := a.scaling.DeleteLaunchConfiguration(ctx, &autoscaling.DeleteLaunchConfigurationInput{LaunchConfigurationName: &name})
	return scalingError(err)
}

// TerminateInGroup terminates an instance of a group or of its warm pool, protected or not. The group
// launches another, unless it is to shrink. The error is NotFound for an instance that is in no group.
func (a *Account) TerminateInGroup(ctx context.Context, id string, shrink bool) error {
	input := &autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &id, ShouldDecrementDesiredCapacity: &shrink}
	// After a lost reply, a second attempt might shrink the group twice.
	once := func(o *autoscaling.Options) { o.Retryer = aws.NopRetryer{} }
	return a.groupChanged(a.scaling.TerminateInstanceInAutoScalingGroup(ctx, input, once))
}

// DetachFromGroup takes an instance out of its group and the group's balancers, and leaves it running.
// The group launches another. The instance gets the tags first, so that it can always be found again.
func (a *Account) DetachFromGroup(ctx context.Context, group, id string, tags Tags) error {
	change := TagChange{Set: tags}
	if err := ownedInstances.in(a).wrote(a.retagEC2(ctx, change, id), id, func(i Instance) Instance {
		i.Tags = change.applyTo(i.Tags)
		return i
	}); err != nil {
		return err
	}
	return a.groupChanged(a.scaling.DetachInstances(ctx, &autoscaling.DetachInstancesInput{
		AutoScalingGroupName: &group, InstanceIds: []string{id}, ShouldDecrementDesiredCapacity: new(false),
	}))
}

// ProtectInstances sets whether a group may choose these instances when it shrinks.
func (a *Account) ProtectInstances(ctx context.Context, group string, ids []string, protected bool) error {
	const mostInstances = 50
	return inBatches(ids, mostInstances, func(batch []string) error {
		return a.groupChanged(a.scaling.SetInstanceProtection(ctx, &autoscaling.SetInstanceProtectionInput{
			AutoScalingGroupName: &group, InstanceIds: batch, ProtectedFromScaleIn: &protected,
		}))
	})
}

// SuspendProcesses suspends the named processes of a group, or resumes them.
func (a *Account) SuspendProcesses(ctx context.Context, group string, processes []string, suspended bool) error {
	switch {
	case len(processes) == 0:
		return nil // to AWS, none means all
	case suspended:
		return a.groupChanged(a.scaling.SuspendProcesses(ctx, &autoscaling.SuspendProcessesInput{AutoScalingGroupName: &group, ScalingProcesses: processes}))
	}
	return a.groupChanged(a.scaling.ResumeProcesses(ctx, &autoscaling.ResumeProcessesInput{AutoScalingGroupName: &group, ScalingProcesses: processes}))
}

// AttachTargetGroups has target groups get a group's instances, or stop getting them.
func (a *Account) AttachTargetGroups(ctx context.Context, group string, arns []string, attached bool) error {
	return inBatches(arns, mostAttachments, func(batch []string) error {
		if attached {
			return a.groupChanged(a.scaling.AttachLoadBalancerTargetGroups(ctx, &autoscaling.AttachLoadBalancerTargetGroupsInput{AutoScalingGroupName: &group, TargetGroupARNs: batch}))
		}
		return a.groupChanged(a.scaling.DetachLoadBalancerTargetGroups(ctx, &autoscaling.DetachLoadBalancerTargetGroupsInput{AutoScalingGroupName: &group, TargetGroupARNs: batch}))
	})
}

// AttachClassicBalancers has classic balancers get a group's instances, or stop getting them.
func (a *Account) AttachClassicBalancers(ctx context.Context, group string, names []string, attached bool) error {
	return inBatches(names, mostAttachments, func(batch []string) error {
		if attached {
			return a.groupChanged(a.scaling.AttachLoadBalancers(ctx, &autoscaling.AttachLoadBalancersInput{AutoScalingGroupName: &group, LoadBalancerNames: batch}))
		}
		return a.groupChanged(a.scaling.DetachLoadBalancers(ctx, &autoscaling.DetachLoadBalancersInput{AutoScalingGroupName: &group, LoadBalancerNames: batch}))
	})
}

// RetagScalingGroup changes a group's own tags.
func (a *Account) RetagScalingGroup(ctx context.Context, group string, change TagChange) error {
	if len(change.Set) > 0 {
		if err := a.groupChanged(a.scaling.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: change.Set.toScaling(group)})); err != nil {
			return err
		}
	}
	if len(change.Remove) == 0 {
		return nil
	}
	keys := each(change.Remove, func(key string) astypes.Tag { return scalingTag(group, key) })
	return a.groupChanged(a.scaling.DeleteTags(ctx, &autoscaling.DeleteTagsInput{Tags: keys}))
}

// groupChanged lays nothing over later lists, as that would hide what an autoscaler does meanwhile.
func (a *Account) groupChanged(_ any, err error) error {
	if !fault.IsThrottled(err) {
		ownedScalingGroups.in(a).expire()
	}
	return scalingError(err)
}

func inBatches(items []string, size int, send func([]string) error) error {
	for batch := range slices.Chunk(items, size) {
		if err := send(batch); err != nil {
			return err
		}
	}
	return nil
}

func scalingTag(group, key string) astypes.Tag {
	return astypes.Tag{ResourceId: &group, ResourceType: new("auto-scaling-group"), Key: &key}
}

func (t Tags) toScaling(group string) []astypes.Tag {
	return each(t.Keys(), func(key string) astypes.Tag {
		tag := scalingTag(group, key)
		tag.Value, tag.PropagateAtLaunch = new(t[key]), new(false)
		return tag
	})
}

func (s LaunchSource) input() (*astypes.LaunchTemplateSpecification, *astypes.MixedInstancesPolicy) {
	template := &astypes.LaunchTemplateSpecification{LaunchTemplateId: optional(s.Template.ID), Version: optional(s.Template.Version)}
	if s.Template.ID == "" {
		template.LaunchTemplateName = &s.Template.Name
	}
	mixed := s.Mixed
	if mixed == nil {
		return template, nil
	}
	overrides := make([]astypes.LaunchTemplateOverrides, len(mixed.Types)) // an empty list clears them, where none would keep them
	for i := range overrides {
		overrides[i].InstanceType = &mixed.Types[i]
	}
	return nil, &astypes.MixedInstancesPolicy{
		LaunchTemplate: &astypes.LaunchTemplate{LaunchTemplateSpecification: template, Overrides: overrides},
		InstancesDistribution: &astypes.InstancesDistribution{
			OnDemandAllocationStrategy: optional(mixed.OnDemandStrategy), SpotAllocationStrategy: optional(mixed.SpotStrategy),
			OnDemandBaseCapacity: &mixed.OnDemandBase, OnDemandPercentageAboveBaseCapacity: &mixed.OnDemandPercentage,
			SpotInstancePools: optional(mixed.SpotPools), SpotMaxPrice: &mixed.SpotMaxPrice,
		},
	}
}
