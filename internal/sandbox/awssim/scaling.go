package awssim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// ScalingGroup is a simulated Auto Scaling group. Its ID is its name.
type ScalingGroup struct {
	Resource
	// Spec holds all that UpdateAutoScalingGroup can change.
	Spec                                      autoscaling.UpdateAutoScalingGroupInput
	Members                                   []ScalingMember
	Suspended, TargetGroups, ClassicBalancers []string
	// Failure is why the last launch failed.
	Failure  string
	Deleting bool
}

// ScalingMember is an instance of a group, with what it was launched from.
type ScalingMember struct {
	ID, Template string
	Version      int64
}

// scalingPause is how long Auto Scaling takes to notice that a group is off its size.
const scalingPause = 200 * time.Millisecond

// ScalingGroups returns copies of the groups of every region.
func (c *Cloud) ScalingGroups() (groups []ScalingGroup) {
	c.update(func() bool {
		for _, r := range c.account.regions() {
			groups = append(groups, each(r.ScalingGroups.all(), func(g *ScalingGroup) ScalingGroup { return detached(*g) })...)
		}
		return false
	})
	return groups
}

func (g *ScalingGroup) subnets() []string { return strings.Split(value(g.Spec.VPCZoneIdentifier), ",") }

func (g *ScalingGroup) source() astypes.LaunchTemplateSpecification {
	return value(cmp.Or(g.Spec.LaunchTemplate, value(value(g.Spec.MixedInstancesPolicy).LaunchTemplate).LaunchTemplateSpecification))
}

func (r *request) versionOf(g *ScalingGroup) (*launchTemplate, *templateVersion, error) {
	source := g.source()
	t, err := r.template(source.LaunchTemplateId, source.LaunchTemplateName)
	if err != nil || t.version(value(source.Version)) == nil {
		return nil, nil, refuse("ValidationError", "You must use a valid fully-formed launch template. The specified version of it does not exist.")
	}
	return t, t.version(value(source.Version)), nil
}

func (r *request) groupOf(instance string) (*ScalingGroup, bool) {
	return r.ScalingGroups.first(func(g *ScalingGroup) bool {
		return slices.ContainsFunc(g.Members, func(m ScalingMember) bool { return m.ID == instance })
	})
}

func (r *request) isLeaving(m ScalingMember) bool {
	instance := r.Instances[m.ID]
	return instance == nil || instance.State == shuttingDown || instance.State == terminated
}

func (r *request) shutDown(id string) {
	_, _ = r.switchPower([]string{id}, shuttingDown, terminated, pending, running, stopping, stopped) // it exists, in one of those states
}

// scale launches and terminates until the group has its size.
func (r *request) scale(name string) {
	g := r.ScalingGroups[name]
	if g == nil {
		return
	}
	g.Members = slices.DeleteFunc(g.Members, func(m ScalingMember) bool { return r.Instances[m.ID] == nil || r.Instances[m.ID].State == terminated })
	if g.Deleting && len(g.Members) == 0 {
		delete(r.ScalingGroups, name)
		return
	}
	live, size := slices.DeleteFunc(slices.Clone(g.Members), r.isLeaving), int(value(g.Spec.DesiredCapacity))
	for _, surplus := range live[:max(len(live)-size, 0)] {
		if g.Deleting || (!value(g.Spec.NewInstancesProtectedFromScaleIn) && !slices.Contains(g.Suspended, "Terminate")) {
			r.shutDown(surplus.ID)
		}
	}
	g.Failure = ""
	for n := len(live); n < size && !slices.Contains(g.Suspended, "Launch"); n++ {
		if err := r.launchInto(g); err != nil {
			g.Failure = err.Error()
			r.schedule(time.Minute, groupScales, name)
			return
		}
	}
}

func (r *request) launchInto(g *ScalingGroup) error {
	t, version, err := r.versionOf(g)
	if err != nil {
		return err
	}
	load := map[string]int{}
	for _, m := range slices.DeleteFunc(slices.Clone(g.Members), r.isLeaving) {
		load[r.Instances[m.ID].Subnet]++
	}
	in := version.launchInput(slices.MinFunc(g.subnets(), func(a, b string) int { return cmp.Compare(load[a], load[b]) }))
	if overrides := value(value(g.Spec.MixedInstancesPolicy).LaunchTemplate).Overrides; len(overrides) > 0 {
		in.InstanceType = ec2types.InstanceType(value(overrides[0].InstanceType))
	}
	instance, err := r.launch(in)
	if err == nil {
		g.Members = append(g.Members, ScalingMember{ID: instance.ID, Template: t.ID, Version: version.Number})
	}
	return err
}

func (r *request) renderScalingGroup(g *ScalingGroup) astypes.AutoScalingGroup {
	spec := detached(g.Spec)
	out := astypes.AutoScalingGroup{
		AutoScalingGroupName: new(g.ID), AutoScalingGroupARN: new(r.arn("autoscaling", "autoScalingGroup:"+digest(g.Sequence)[:8]+":autoScalingGroupName/"+g.ID)),
		MinSize: spec.MinSize, MaxSize: spec.MaxSize, DesiredCapacity: spec.DesiredCapacity, VPCZoneIdentifier: spec.VPCZoneIdentifier,
		LaunchTemplate: spec.LaunchTemplate, MixedInstancesPolicy: spec.MixedInstancesPolicy,
		DefaultCooldown: spec.DefaultCooldown, DefaultInstanceWarmup: spec.DefaultInstanceWarmup, MaxInstanceLifetime: spec.MaxInstanceLifetime,
		CapacityRebalance: spec.CapacityRebalance, NewInstancesProtectedFromScaleIn: spec.NewInstancesProtectedFromScaleIn,
		TargetGroupARNs: slices.Clone(g.TargetGroups), LoadBalancerNames: slices.Clone(g.ClassicBalancers),
		SuspendedProcesses: each(g.Suspended, func(name string) astypes.SuspendedProcess { return astypes.SuspendedProcess{ProcessName: &name} }),
		Tags:               renderTags(g.Tags, func(key, value *string) astypes.TagDescription { return astypes.TagDescription{Key: key, Value: value} }),
	}
	if g.Deleting {
		out.Status = new("Delete in progress")
	}
	for _, m := range g.Members {
		instance := r.Instances[m.ID]
		if instance == nil {
			continue
		}
		state := astypes.LifecycleStateInService
		if r.isLeaving(m) {
			state = astypes.LifecycleStateTerminating
		} else if instance.State == pending {
			state = astypes.LifecycleStatePending
		}
		out.Instances = append(out.Instances, astypes.Instance{
			InstanceId: new(m.ID), AvailabilityZone: new(instance.Zone), InstanceType: new(instance.Type), LifecycleState: state, HealthStatus: new("Healthy"),
			LaunchTemplate: &astypes.LaunchTemplateSpecification{LaunchTemplateId: new(m.Template), Version: new(fmt.Sprint(m.Version))},
		})
	}
	return out
}
