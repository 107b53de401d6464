package aws

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// PoolTag holds the "namespace/name" of the AWSMachinePool that a group, a template or an instance is for.
const PoolTag = "bulkhead.dev/pool"

// scalingPageSize is the most groups that one reply holds.
const scalingPageSize = 100

// ScalingGroup is an Auto Scaling group.
type ScalingGroup struct {
	Name, ARN string
	Deleting  bool
	Size      GroupSize
	Source    LaunchSource
	Settings  GroupSettings
	Zones     []string
	// Instances are in order of id. Those of a warm pool may be missing: WarmInstances has them.
	Instances   []ScalingInstance
	HasWarmPool bool
	// Suspended, TargetGroups and ClassicBalancers are in order.
	Suspended, TargetGroups, ClassicBalancers []string
	Tags                                      Tags
}

// GroupSize is a group's bounds, and the size that it aims for.
type GroupSize struct{ Min, Max, Desired int32 }

// GroupSettings is what one call can change about a group, besides its size and launch source.
type GroupSettings struct {
	// Subnets are in order.
	Subnets []string
	// Cooldown, Warmup and MaxLifetime are in seconds. A Warmup of NoWarmup is unset, as is a MaxLifetime of zero.
	Cooldown, Warmup, MaxLifetime int32
	CapacityRebalance, Protected  bool
}

// NoWarmup is how Auto Scaling writes that a group has no default warm-up.
const NoWarmup = -1

// LaunchSource is what a group launches from: a launch configuration, or else a template, perhaps with a mix of types.
type LaunchSource struct {
	Configuration string
	Template      TemplateRef
	Mixed         *MixedPolicy
}

// TemplateRef names a version of a launch template. Version is a number, "$Latest", "$Default", or empty for the default.
type TemplateRef struct{ ID, Name, Version string }

// IsZero reports whether the reference names no template.
func (r TemplateRef) IsZero() bool { return r.ID == "" && r.Name == "" }

// MixedPolicy spreads a group over instance types and markets.
type MixedPolicy struct {
	// Types are in order of priority. Without any, the template's type is used.
	Types                            []string
	OnDemandStrategy, SpotStrategy   string
	OnDemandBase, OnDemandPercentage int32
	SpotPools                        int32
	SpotMaxPrice                     string
	// OtherTemplates are those that single types use instead of the group's. They are read, and never written.
	OtherTemplates []TemplateRef
}

// ScalingInstance is an instance as its group sees it.
type ScalingInstance struct {
	ID, Zone, Type string
	// State is a lifecycle state, such as "InService", "Pending:Wait" or "Warmed:Stopped".
	State                string
	Unhealthy, Protected bool
	// Configuration or Template is what it was launched from. Both are empty once that has been deleted.
	Configuration string
	Template      TemplateRef
}

var ownedScalingGroups = &source[ScalingGroup]{
	list: func(ctx context.Context, a *Account) ([]ScalingGroup, error) {
		return a.describeScalingGroups(ctx, nil, astypes.Filter{Name: new("tag-key"), Values: []string{OwnerTag}})
	},
	id:     func(g ScalingGroup) string { return g.Name },
	groups: func(g ScalingGroup) []string { return []string{g.Tags[OwnerTag], g.Tags[PoolTag], anyOwner} },
}

// ScalingGroups returns the groups whose name, OwnerTag or PoolTag is among keys. It sees only groups that have an OwnerTag.
func (a *Account) ScalingGroups(ctx context.Context, age Age, keys ...string) ([]ScalingGroup, error) {
	return ownedScalingGroups.in(a).group(ctx, age, keys...)
}

// AllScalingGroups reads every group in the region, whoever made it, in order of name. The read is not shared.
func (a *Account) AllScalingGroups(ctx context.Context) ([]ScalingGroup, error) {
	return a.describeScalingGroups(ctx, nil)
}

// ScalingGroup reads one group by itself, whatever its tags.
func (a *Account) ScalingGroup(ctx context.Context, name string) (ScalingGroup, bool, error) {
	if name == "" {
		return ScalingGroup{}, false, nil
	}
	groups, err := a.describeScalingGroups(ctx, []string{name})
	if err != nil || len(groups) == 0 || groups[0].Name != name {
		return ScalingGroup{}, false, err
	}
	return groups[0], true, nil
}

// WarmInstances reads the instances that wait in a group's warm pool. It makes no call for a group without one.
func (a *Account) WarmInstances(ctx context.Context, group ScalingGroup) ([]ScalingInstance, error) {
	if !group.HasWarmPool {
		return nil, nil
	}
	pages := autoscaling.NewDescribeWarmPoolPaginator(a.scaling, &autoscaling.DescribeWarmPoolInput{AutoScalingGroupName: &group.Name})
	warm, err := allPages(ctx, pages, func(page *autoscaling.DescribeWarmPoolOutput) []ScalingInstance {
		return each(page.Instances, scalingInstanceFrom)
	})
	return warm, fault.Ignore(scalingError(err), fault.NotFound)
}

// LaunchFailure returns Auto Scaling's reason if the group's latest activity failed, and otherwise "".
func (a *Account) LaunchFailure(ctx context.Context, group string) (string, error) {
	out, err := a.scaling.DescribeScalingActivities(ctx, &autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: &group, MaxRecords: aws.Int32(1)})
	if err != nil || len(out.Activities) == 0 {
		return "", fault.Ignore(scalingError(err), fault.NotFound)
	}
	if latest := out.Activities[0]; latest.StatusCode == astypes.ScalingActivityStatusCodeFailed || latest.StatusCode == astypes.ScalingActivityStatusCodeCancelled {
		return aws.ToString(latest.StatusMessage), nil
	}
	return "", nil
}

func (a *Account) describeScalingGroups(ctx context.Context, names []string, filters ...astypes.Filter) ([]ScalingGroup, error) {
	input := &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: names, Filters: filters, MaxRecords: aws.Int32(scalingPageSize)}
	groups, err := allPages(ctx, autoscaling.NewDescribeAutoScalingGroupsPaginator(a.scaling, input),
		func(page *autoscaling.DescribeAutoScalingGroupsOutput) []ScalingGroup {
			return each(page.AutoScalingGroups, scalingGroupFrom)
		})
	slices.SortFunc(groups, func(a, b ScalingGroup) int { return cmp.Compare(a.Name, b.Name) })
	return groups, err
}

func scalingGroupFrom(in astypes.AutoScalingGroup) ScalingGroup {
	g := ScalingGroup{
		Name: aws.ToString(in.AutoScalingGroupName), ARN: aws.ToString(in.AutoScalingGroupARN),
		// A group has a status only while it is being deleted.
		Deleting: aws.ToString(in.Status) != "",
		Size:     GroupSize{Min: aws.ToInt32(in.MinSize), Max: aws.ToInt32(in.MaxSize), Desired: aws.ToInt32(in.DesiredCapacity)},
		Source:   LaunchSource{Configuration: aws.ToString(in.LaunchConfigurationName), Template: templateRefFrom(in.LaunchTemplate)},
		Settings: GroupSettings{
			Subnets:  sorted(each(strings.Split(aws.ToString(in.VPCZoneIdentifier), ","), strings.TrimSpace)),
			Cooldown: aws.ToInt32(in.DefaultCooldown), Warmup: *cmp.Or(in.DefaultInstanceWarmup, aws.Int32(NoWarmup)),
			MaxLifetime: aws.ToInt32(in.MaxInstanceLifetime), CapacityRebalance: aws.ToBool(in.CapacityRebalance),
			Protected: aws.ToBool(in.NewInstancesProtectedFromScaleIn),
		},
		Zones: sorted(in.AvailabilityZones), Instances: each(in.Instances, scalingInstanceFrom), HasWarmPool: in.WarmPoolConfiguration != nil,
		Suspended:    sorted(each(in.SuspendedProcesses, func(p astypes.SuspendedProcess) string { return aws.ToString(p.ProcessName) })),
		TargetGroups: sorted(in.TargetGroupARNs), ClassicBalancers: sorted(in.LoadBalancerNames), Tags: Tags{},
	}
	slices.SortFunc(g.Instances, func(a, b ScalingInstance) int { return cmp.Compare(a.ID, b.ID) })
	for _, tag := range in.Tags {
		if tag.Key != nil {
			g.Tags[*tag.Key] = aws.ToString(tag.Value)
		}
	}
	if policy := in.MixedInstancesPolicy; policy != nil && policy.LaunchTemplate != nil {
		g.Source.Template, g.Source.Mixed = templateRefFrom(policy.LaunchTemplate.LaunchTemplateSpecification), mixedPolicyFrom(*policy)
	}
	return g
}

func mixedPolicyFrom(in astypes.MixedInstancesPolicy) *MixedPolicy {
	shares := present(in.InstancesDistribution)
	policy := &MixedPolicy{
		OnDemandStrategy: aws.ToString(shares.OnDemandAllocationStrategy), SpotStrategy: aws.ToString(shares.SpotAllocationStrategy),
		OnDemandBase: aws.ToInt32(shares.OnDemandBaseCapacity), OnDemandPercentage: *cmp.Or(shares.OnDemandPercentageAboveBaseCapacity, aws.Int32(100)),
		SpotPools: aws.ToInt32(shares.SpotInstancePools), SpotMaxPrice: aws.ToString(shares.SpotMaxPrice),
	}
	for _, override := range in.LaunchTemplate.Overrides {
		if name := aws.ToString(override.InstanceType); name != "" {
			policy.Types = append(policy.Types, name)
		}
		if own := templateRefFrom(override.LaunchTemplateSpecification); !own.IsZero() {
			policy.OtherTemplates = append(policy.OtherTemplates, own)
		}
	}
	return policy
}

func templateRefFrom(in *astypes.LaunchTemplateSpecification) TemplateRef {
	ref := present(in)
	return TemplateRef{ID: aws.ToString(ref.LaunchTemplateId), Name: aws.ToString(ref.LaunchTemplateName), Version: aws.ToString(ref.Version)}
}

func scalingInstanceFrom(in astypes.Instance) ScalingInstance {
	return ScalingInstance{
		ID: aws.ToString(in.InstanceId), Zone: aws.ToString(in.AvailabilityZone), Type: aws.ToString(in.InstanceType),
		State: string(in.LifecycleState), Unhealthy: strings.EqualFold(aws.ToString(in.HealthStatus), "Unhealthy"),
		Protected:     aws.ToBool(in.ProtectedFromScaleIn),
		Configuration: aws.ToString(in.LaunchConfigurationName), Template: templateRefFrom(in.LaunchTemplate),
	}
}

// scalingError tells apart the many things that Auto Scaling calls a ValidationError.
func scalingError(err error) error {
	if err = Plain(err); Code(err) != "ValidationError" {
		return err
	}
	words := strings.ToLower(err.Error())
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(words, phrase) })
	}
	refused := fault.Class(0)
	if fault.IsRefused(err) {
		refused = fault.Refused
	}
	switch {
	case says("not found", "not part of", "no managed instance", "no warm pool"):
		return fault.Mark(err, fault.NotFound|refused)
	case says("pending delete", "not in inservice", "not in correct state"):
		return fault.Mark(err, fault.Busy|refused)
	case says("invalid iam instance profile", "does not exist"):
		return fault.Mark(err, refused) // Auto Scaling learns of new profiles, subnets and templates late.
	}
	return err
}
