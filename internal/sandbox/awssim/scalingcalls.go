package awssim

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

func init() {
	handle(createScalingGroup)
	handle(describeScalingGroups)
	handle(terminateInGroup)
	handle(func(r *request, in *autoscaling.CreateOrUpdateTagsInput) (*autoscaling.CreateOrUpdateTagsOutput, error) {
		return &autoscaling.CreateOrUpdateTagsOutput{}, r.retagGroups(in.Tags, func(g *ScalingGroup, tag astypes.Tag) { put(&g.Tags, value(tag.Key), value(tag.Value)) })
	})
	handle(func(r *request, in *autoscaling.DeleteTagsInput) (*autoscaling.DeleteTagsOutput, error) {
		return &autoscaling.DeleteTagsOutput{}, r.retagGroups(in.Tags, func(g *ScalingGroup, tag astypes.Tag) { delete(g.Tags, value(tag.Key)) })
	})
	handle(func(r *request, in *autoscaling.DescribeScalingActivitiesInput) (*autoscaling.DescribeScalingActivitiesOutput, error) {
		out := &autoscaling.DescribeScalingActivitiesOutput{}
		if g := r.ScalingGroups[value(in.AutoScalingGroupName)]; g != nil && g.Failure != "" {
			out.Activities = []astypes.Activity{{StatusCode: astypes.ScalingActivityStatusCodeFailed, StatusMessage: new(g.Failure)}}
		}
		return out, nil
	})
	changeGroup[autoscaling.UpdateAutoScalingGroupOutput](updateScalingGroup)
	changeGroup[autoscaling.DetachInstancesOutput](detachInstances)
	changeGroup[autoscaling.DeleteAutoScalingGroupOutput](func(_ *request, g *ScalingGroup, in *autoscaling.DeleteAutoScalingGroupInput) error {
		if len(g.Members) > 0 && !value(in.ForceDelete) {
			return refuse("ResourceInUse", "You cannot delete an AutoScalingGroup while there are instances still in the group.")
		}
		g.Deleting, g.Spec.MinSize, g.Spec.DesiredCapacity = true, new(int32(0)), new(int32(0))
		return nil
	})
	changeList[autoscaling.SuspendProcessesOutput](func(g *ScalingGroup, in *autoscaling.SuspendProcessesInput) {
		g.Suspended = union(g.Suspended, in.ScalingProcesses...)
	})
	changeList[autoscaling.ResumeProcessesOutput](func(g *ScalingGroup, in *autoscaling.ResumeProcessesInput) {
		g.Suspended = without(g.Suspended, in.ScalingProcesses...)
	})
	changeList[autoscaling.AttachLoadBalancerTargetGroupsOutput](func(g *ScalingGroup, in *autoscaling.AttachLoadBalancerTargetGroupsInput) {
		g.TargetGroups = union(g.TargetGroups, in.TargetGroupARNs...)
	})
	changeList[autoscaling.DetachLoadBalancerTargetGroupsOutput](func(g *ScalingGroup, in *autoscaling.DetachLoadBalancerTargetGroupsInput) {
		g.TargetGroups = without(g.TargetGroups, in.TargetGroupARNs...)
	})
	changeList[autoscaling.AttachLoadBalancersOutput](func(g *ScalingGroup, in *autoscaling.AttachLoadBalancersInput) {
		g.ClassicBalancers = union(g.ClassicBalancers, in.LoadBalancerNames...)
	})
	changeList[autoscaling.DetachLoadBalancersOutput](func(g *ScalingGroup, in *autoscaling.DetachLoadBalancersInput) {
		g.ClassicBalancers = without(g.ClassicBalancers, in.LoadBalancerNames...)
	})
}

func (r *request) scalingGroup(name string) (*ScalingGroup, error) {
	switch g := r.ScalingGroups[name]; {
	case g == nil:
		return nil, refuse("ValidationError", "AutoScalingGroup name not found - %s", name)
	case g.Deleting:
		return nil, refuse("ValidationError", "AutoScalingGroup %s is pending delete.", name)
	default:
		return g, nil
	}
}

// changeGroup registers an operation on the group that its input names.
func changeGroup[Out, In any](change func(*request, *ScalingGroup, *In) error) {
	handle(func(r *request, in *In) (*Out, error) {
		g, err := r.scalingGroup(textField(in, "AutoScalingGroupName"))
		if err == nil {
			err = change(r, g, in)
		}
		if err != nil {
			return nil, err
		}
		r.schedule(scalingPause, groupScales, g.ID)
		return new(Out), nil
	})
}

func changeList[Out, In any](change func(*ScalingGroup, *In)) {
	changeGroup[Out](func(_ *request, g *ScalingGroup, in *In) error {
		change(g, in)
		return nil
	})
}

func (r *request) retagGroups(tags []astypes.Tag, change func(*ScalingGroup, astypes.Tag)) error {
	for _, tag := range tags {
		g, err := r.scalingGroup(value(tag.ResourceId))
		if err != nil {
			return err
		}
		change(g, tag)
	}
	return nil
}

func createScalingGroup(r *request, in *autoscaling.CreateAutoScalingGroupInput) (*autoscaling.CreateAutoScalingGroupOutput, error) {
	name := value(in.AutoScalingGroupName)
	if r.ScalingGroups[name] != nil {
		return nil, refuse("AlreadyExists", "AutoScalingGroup by this name already exists - A group with the name %s already exists", name)
	}
	tags, err := withTags(nil, in.Tags, "ValidationError", func(t astypes.Tag) (_, _ *string) { return t.Key, t.Value })
	g := &ScalingGroup{TargetGroups: slices.Clone(in.TargetGroupARNs), ClassicBalancers: slices.Clone(in.LoadBalancerNames)}
	err = cmp.Or(err, updateScalingGroup(r, g, &autoscaling.UpdateAutoScalingGroupInput{
		MinSize: in.MinSize, MaxSize: in.MaxSize, DesiredCapacity: in.DesiredCapacity, VPCZoneIdentifier: in.VPCZoneIdentifier,
		LaunchTemplate: in.LaunchTemplate, MixedInstancesPolicy: in.MixedInstancesPolicy,
		DefaultCooldown: in.DefaultCooldown, DefaultInstanceWarmup: in.DefaultInstanceWarmup, MaxInstanceLifetime: in.MaxInstanceLifetime,
		CapacityRebalance: in.CapacityRebalance, NewInstancesProtectedFromScaleIn: in.NewInstancesProtectedFromScaleIn,
	}))
	if err != nil {
		return nil, err
	}
	g.Resource = r.newResource(name, tags)
	r.ScalingGroups.add(g)
	r.schedule(scalingPause, groupScales, name)
	return &autoscaling.CreateAutoScalingGroupOutput{}, nil
}

func updateScalingGroup(r *request, g *ScalingGroup, in *autoscaling.UpdateAutoScalingGroupInput) error {
	next := ScalingGroup{Spec: detached(g.Spec)}
	spec := &next.Spec
	if in.LaunchTemplate != nil || in.MixedInstancesPolicy != nil {
		spec.LaunchTemplate, spec.MixedInstancesPolicy = nil, nil
	}
	for field, given := range reflect.ValueOf(detached(*in)).Fields() {
		if field.IsExported() && !given.IsZero() {
			reflect.ValueOf(spec).Elem().FieldByIndex(field.Index).Set(given)
		}
	}
	// The name is no setting, and these two values take a setting away.
	spec.AutoScalingGroupName = nil
	if value(spec.DefaultInstanceWarmup) == -1 {
		spec.DefaultInstanceWarmup = nil
	}
	if value(spec.MaxInstanceLifetime) == 0 {
		spec.MaxInstanceLifetime = nil
	}
	least, most := value(spec.MinSize), value(spec.MaxSize)
	if in.DesiredCapacity == nil {
		spec.DesiredCapacity = new(max(least, min(value(spec.DesiredCapacity), most)))
	}
	if size := value(spec.DesiredCapacity); size < least || size > most {
		return refuse("ValidationError", "Desired capacity:%d must be between the specified min size:%d and max size:%d", size, least, most)
	}
	if slices.ContainsFunc(next.subnets(), func(id string) bool { return r.Subnets[id] == nil }) {
		return refuse("ValidationError", "The subnet ID '%s' does not exist", value(spec.VPCZoneIdentifier))
	}
	_, _, err := r.versionOf(&next)
	if err == nil {
		g.Spec = next.Spec
	}
	return err
}

func describeScalingGroups(r *request, in *autoscaling.DescribeAutoScalingGroupsInput) (*autoscaling.DescribeAutoScalingGroupsOutput, error) {
	matching := r.ScalingGroups.where(func(g *ScalingGroup) bool {
		return (len(in.AutoScalingGroupNames) == 0 || slices.Contains(in.AutoScalingGroupNames, g.ID)) && !slices.ContainsFunc(in.Filters, func(f astypes.Filter) bool {
			if key, byValue := strings.CutPrefix(value(f.Name), "tag:"); byValue {
				return !slices.Contains(f.Values, g.Tags[key])
			}
			return !slices.ContainsFunc(f.Values, func(key string) bool { _, has := g.Tags[key]; return has })
		})
	})
	found, next, err := pageUpTo(r, matching, 100, in.MaxRecords, in.NextToken)
	return &autoscaling.DescribeAutoScalingGroupsOutput{NextToken: next, AutoScalingGroups: each(found, r.renderScalingGroup)}, err
}

func terminateInGroup(r *request, in *autoscaling.TerminateInstanceInAutoScalingGroupInput) (*autoscaling.TerminateInstanceInAutoScalingGroupOutput, error) {
	id := value(in.InstanceId)
	g, found := r.groupOf(id)
	switch {
	case !found:
		return nil, refuse("ValidationError", "Instance Id not found - No managed instance found for instance ID: %s", id)
	case r.isLeaving(ScalingMember{ID: id}):
		return nil, refuse("ValidationError", "The instance %s is not in correct state to be terminated.", id)
	case !value(in.ShouldDecrementDesiredCapacity):
	case *g.Spec.DesiredCapacity == value(g.Spec.MinSize):
		return nil, refuse("ValidationError", "Currently, desiredSize equals minSize. Terminating instance without replacement will violate group's min size constraint.")
	default:
		*g.Spec.DesiredCapacity--
	}
	r.shutDown(id)
	r.schedule(scalingPause, groupScales, g.ID)
	return &autoscaling.TerminateInstanceInAutoScalingGroupOutput{}, nil
}

func detachInstances(r *request, g *ScalingGroup, in *autoscaling.DetachInstancesInput) error {
	for _, id := range in.InstanceIds {
		if home, _ := r.groupOf(id); home != g {
			return refuse("ValidationError", "The instance %s is not part of Auto Scaling group %s.", id, g.ID)
		} else if r.Instances[id].State != running || value(in.ShouldDecrementDesiredCapacity) {
			return refuse("ValidationError", "The instance %s is not in InService or Standby.", id)
		}
	}
	g.Members = slices.DeleteFunc(g.Members, func(m ScalingMember) bool { return slices.Contains(in.InstanceIds, m.ID) })
	return nil
}
