package awssim

import (
	"cmp"
	"slices"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

func init() {
	handle(createTargetGroup)
	handle(describeTargetGroups)
	handle(modifyTargetGroup)
	handle(deleteTargetGroup)
	handle(describeTargetGroupAttributes)
	handle(modifyTargetGroupAttributes)
	handle(registerTargets)
	handle(deregisterTargets)
	handle(describeTargetHealth)
}

// TargetGroup is a simulated target group of instances. Its ID is its ARN.
type TargetGroup struct {
	Resource
	Name, VPC, Protocol string
	Port                int32
	Health              HealthCheck
	Attributes          map[string]string
	Targets             []Target
}

// Target is a registered instance.
type Target struct {
	ID   string
	Port int32
}

// HealthCheck is how a target group probes its targets. Times are in seconds.
type HealthCheck struct {
	Protocol, Port, Path                  string
	Interval, Timeout, Healthy, Unhealthy int32
}

func (h HealthCheck) with(in *elbv2.ModifyTargetGroupInput) (HealthCheck, error) {
	assign(&h.Protocol, text(string(in.HealthCheckProtocol)))
	if h.Protocol == "TCP" {
		h.Path = ""
	}
	assign(&h.Port, in.HealthCheckPort)
	assign(&h.Path, in.HealthCheckPath)
	assign(&h.Interval, in.HealthCheckIntervalSeconds)
	assign(&h.Timeout, in.HealthCheckTimeoutSeconds)
	assign(&h.Healthy, in.HealthyThresholdCount)
	assign(&h.Unhealthy, in.UnhealthyThresholdCount)
	switch {
	case !slices.Contains([]string{"TCP", "HTTP", "HTTPS"}, h.Protocol):
		return h, validationError("Health check protocol '%s' must be one of TCP, HTTP and HTTPS", h.Protocol)
	case h.Protocol == "TCP" && h.Path != "":
		return h, validationError("Health check paths are not supported for TCP health checks")
	case h.Interval < 5 || h.Interval > 300 || h.Timeout < 2 || h.Timeout > min(120, h.Interval):
		return h, validationError("The health check interval must be from 5 to 300, and the timeout from 2 to 120 and within the interval")
	case min(h.Healthy, h.Unhealthy) < 2 || max(h.Healthy, h.Unhealthy) > 10:
		return h, validationError("Health check thresholds must be from 2 to 10")
	}
	return h, nil
}

func targetGroupNotFound() error {
	return refuse("TargetGroupNotFound", "One or more target groups not found")
}

func (r *request) targetGroup(arn *string) (*TargetGroup, error) {
	if found := r.TargetGroups[value(arn)]; found != nil {
		return found, nil
	}
	return nil, targetGroupNotFound()
}

func (r *request) balancersOf(g *TargetGroup) []string {
	listeners := r.Listeners.where(func(l *Listener) bool { return l.TargetGroup == g.ID })
	return union(nil, each(listeners, func(l *Listener) string { return l.Balancer })...)
}

func (r *request) renderTargetGroup(g *TargetGroup) elbv2types.TargetGroup {
	h := g.Health
	return elbv2types.TargetGroup{
		TargetGroupArn: new(g.ID), TargetGroupName: new(g.Name), VpcId: new(g.VPC), Protocol: elbv2types.ProtocolEnum(g.Protocol), Port: new(g.Port),
		TargetType: elbv2types.TargetTypeEnumInstance, IpAddressType: elbv2types.TargetGroupIpAddressTypeEnumIpv4, LoadBalancerArns: r.balancersOf(g),
		HealthCheckEnabled: new(true), HealthCheckProtocol: elbv2types.ProtocolEnum(h.Protocol), HealthCheckPort: &h.Port, HealthCheckPath: text(h.Path),
		HealthCheckIntervalSeconds: &h.Interval, HealthCheckTimeoutSeconds: &h.Timeout, HealthyThresholdCount: &h.Healthy, UnhealthyThresholdCount: &h.Unhealthy,
	}
}

func checkPort(port int32) error {
	if port < 1 || port > 65535 {
		return validationError("The port %d must be from 1 to 65535", port)
	}
	return nil
}

func createTargetGroup(r *request, in *elbv2.CreateTargetGroupInput) (*elbv2.CreateTargetGroupOutput, error) {
	health, healthErr := HealthCheck{Protocol: "TCP", Port: "traffic-port", Interval: 30, Timeout: 10, Healthy: 5, Unhealthy: 2}.with(&elbv2.ModifyTargetGroupInput{
		HealthCheckProtocol: in.HealthCheckProtocol, HealthCheckPort: in.HealthCheckPort, HealthCheckPath: in.HealthCheckPath,
		HealthCheckIntervalSeconds: in.HealthCheckIntervalSeconds, HealthCheckTimeoutSeconds: in.HealthCheckTimeoutSeconds,
		HealthyThresholdCount: in.HealthyThresholdCount, UnhealthyThresholdCount: in.UnhealthyThresholdCount,
	})
	wanted := &TargetGroup{
		Name: value(in.Name), VPC: value(in.VpcId), Protocol: string(in.Protocol), Port: value(in.Port), Health: health,
		Attributes: map[string]string{"deregistration_delay.timeout_seconds": "300", "preserve_client_ip.enabled": "true"},
	}
	tags, tagErr := withBalancerTags(nil, in.Tags)
	if err := cmp.Or(checkBalancerName(wanted.Name), checkPort(wanted.Port), healthErr, tagErr); err != nil {
		return nil, err
	}
	group, exists := r.TargetGroups.first(func(g *TargetGroup) bool { return g.Name == wanted.Name })
	switch {
	case r.VPCs[wanted.VPC] == nil:
		return nil, validationError("The VPC ID '%s' is not found", wanted.VPC)
	case !exists:
		wanted.Resource = r.newResource(r.arn("elasticloadbalancing", "targetgroup/"+wanted.Name+"/"+r.unique(16)), tags)
		group = r.TargetGroups.add(wanted)
	case group.VPC != wanted.VPC || group.Protocol != wanted.Protocol || group.Port != wanted.Port || group.Health != health:
		return nil, refuse("DuplicateTargetGroupName", "A target group with the same name '%s' exists, but with different settings", wanted.Name)
	}
	return &elbv2.CreateTargetGroupOutput{TargetGroups: []elbv2types.TargetGroup{r.renderTargetGroup(group)}}, nil
}

func describeTargetGroups(r *request, in *elbv2.DescribeTargetGroupsInput) (*elbv2.DescribeTargetGroupsOutput, error) {
	candidates := r.TargetGroups
	if in.LoadBalancerArn != nil {
		balancer, err := r.balancer(in.LoadBalancerArn)
		if err != nil {
			return nil, err
		}
		candidates = candidates.subset(func(g *TargetGroup) bool { return slices.Contains(r.balancersOf(g), balancer.ID) })
	}
	names, nameOf := in.TargetGroupArns, idOf[*TargetGroup]
	if len(in.Names) > 0 {
		names, nameOf = in.Names, func(g *TargetGroup) string { return g.Name }
	}
	found, next, err := listNamed(r, candidates, names, nameOf, targetGroupNotFound(), in.PageSize, in.Marker)
	return &elbv2.DescribeTargetGroupsOutput{TargetGroups: each(found, r.renderTargetGroup), NextMarker: next}, err
}

func modifyTargetGroup(r *request, in *elbv2.ModifyTargetGroupInput) (*elbv2.ModifyTargetGroupOutput, error) {
	group, err := r.targetGroup(in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	health, err := group.Health.with(in)
	if err != nil {
		return nil, err
	}
	group.Health = health
	return &elbv2.ModifyTargetGroupOutput{TargetGroups: []elbv2types.TargetGroup{r.renderTargetGroup(group)}}, nil
}

func deleteTargetGroup(r *request, in *elbv2.DeleteTargetGroupInput) (*elbv2.DeleteTargetGroupOutput, error) {
	if group := r.TargetGroups[value(in.TargetGroupArn)]; group != nil {
		if len(r.balancersOf(group)) > 0 {
			return nil, refuse("ResourceInUse", "Target group '%s' is currently in use by a listener or a rule", group.ID)
		}
		delete(r.TargetGroups, group.ID)
	}
	return &elbv2.DeleteTargetGroupOutput{}, nil
}

func (g *TargetGroup) renderAttributes() []elbv2types.TargetGroupAttribute {
	return renderTags(g.Attributes, func(k, v *string) elbv2types.TargetGroupAttribute {
		return elbv2types.TargetGroupAttribute{Key: k, Value: v}
	})
}

func describeTargetGroupAttributes(r *request, in *elbv2.DescribeTargetGroupAttributesInput) (*elbv2.DescribeTargetGroupAttributesOutput, error) {
	group, err := r.targetGroup(in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	return &elbv2.DescribeTargetGroupAttributesOutput{Attributes: group.renderAttributes()}, nil
}

func modifyTargetGroupAttributes(r *request, in *elbv2.ModifyTargetGroupAttributesInput) (*elbv2.ModifyTargetGroupAttributesOutput, error) {
	group, err := r.targetGroup(in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	for _, attribute := range in.Attributes {
		group.Attributes[value(attribute.Key)] = value(attribute.Value)
	}
	return &elbv2.ModifyTargetGroupAttributesOutput{Attributes: group.renderAttributes()}, nil
}

func (g *TargetGroup) target(given elbv2types.TargetDescription) Target {
	return Target{ID: value(given.Id), Port: cmp.Or(value(given.Port), g.Port)}
}

func registerTargets(r *request, in *elbv2.RegisterTargetsInput) (*elbv2.RegisterTargetsOutput, error) {
	group, err := r.targetGroup(in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	targets := each(in.Targets, group.target)
	for _, target := range targets {
		if instance := value(r.Instances[target.ID]); instance.State != running || instance.VPC != group.VPC {
			return nil, refuse("InvalidTarget", "The following targets are not in a running state in the target group's VPC and cannot be registered: '%s'", target.ID)
		}
	}
	group.Targets = union(group.Targets, targets...)
	return &elbv2.RegisterTargetsOutput{}, nil
}

func deregisterTargets(r *request, in *elbv2.DeregisterTargetsInput) (*elbv2.DeregisterTargetsOutput, error) {
	group, err := r.targetGroup(in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	group.Targets = without(group.Targets, each(in.Targets, group.target)...)
	return &elbv2.DeregisterTargetsOutput{}, nil
}

func describeTargetHealth(r *request, in *elbv2.DescribeTargetHealthInput) (*elbv2.DescribeTargetHealthOutput, error) {
	group, err := r.targetGroup(in.TargetGroupArn)
	if err != nil {
		return nil, err
	}
	targets := group.Targets
	if len(in.Targets) > 0 {
		targets = each(in.Targets, group.target)
	}
	return &elbv2.DescribeTargetHealthOutput{TargetHealthDescriptions: each(targets, func(t Target) elbv2types.TargetHealthDescription {
		health := &elbv2types.TargetHealth{State: elbv2types.TargetHealthStateEnumUnused}
		switch {
		case !slices.Contains(group.Targets, t):
			health.Reason = elbv2types.TargetHealthReasonEnumNotRegistered
		case len(r.balancersOf(group)) == 0:
			health.Reason = elbv2types.TargetHealthReasonEnumNotInUse
		case r.Instances[t.ID].State != running:
			health.Reason = elbv2types.TargetHealthReasonEnumInvalidState
		default:
			health.State = elbv2types.TargetHealthStateEnumHealthy
		}
		return elbv2types.TargetHealthDescription{Target: &elbv2types.TargetDescription{Id: &t.ID, Port: &t.Port}, TargetHealth: health}
	})}, nil
}
