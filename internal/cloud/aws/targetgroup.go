package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// HealthCheck says when a target gets traffic.
type HealthCheck struct {
	Protocol, Port string
	// Path is empty unless the protocol is HTTP or HTTPS.
	Path string
	// Interval and Timeout are in seconds. Healthy and Unhealthy count checks in a row.
	Interval, Timeout, Healthy, Unhealthy int32
}

// String describes the check for a plan.
func (h HealthCheck) String() string {
	if h == (HealthCheck{}) {
		return ""
	}
	return fmt.Sprintf("%s every %ds, timeout %ds, healthy after %d, unhealthy after %d", h.target(), h.Interval, h.Timeout, h.Healthy, h.Unhealthy)
}

func (h HealthCheck) target() string { return h.Protocol + ":" + h.Port + h.Path }

// TargetGroup is the set of instances that a listener forwards to.
type TargetGroup struct {
	Resource
	Name   string
	Port   int32
	Health HealthCheck
	// Balancers holds the ids of those with a listener for the group.
	Balancers []string
}

var targetGroups = resourceSource(func(ctx context.Context, a *Account) ([]TargetGroup, error) {
	pages := elbv2.NewDescribeTargetGroupsPaginator(a.elbv2, &elbv2.DescribeTargetGroupsInput{PageSize: aws.Int32(balancerPageSize)})
	listed, err := allPages(ctx, pages, func(page *elbv2.DescribeTargetGroupsOutput) []TargetGroup {
		return each(page.TargetGroups, targetGroupFrom)
	})
	if err != nil {
		return nil, err
	}
	return withTags(ctx, &a.targetGroupTags, listed, a.readELBTags)
})

func targetGroupFrom(in elbv2types.TargetGroup) TargetGroup {
	g := TargetGroup{
		Resource: Resource{Kind: KindTargetGroup, ID: aws.ToString(in.TargetGroupArn), VPC: aws.ToString(in.VpcId)},
		Name:     aws.ToString(in.TargetGroupName), Port: aws.ToInt32(in.Port), Balancers: sorted(in.LoadBalancerArns),
		Health: HealthCheck{
			Protocol: string(in.HealthCheckProtocol), Port: aws.ToString(in.HealthCheckPort),
			Interval: aws.ToInt32(in.HealthCheckIntervalSeconds), Timeout: aws.ToInt32(in.HealthCheckTimeoutSeconds),
			Healthy: aws.ToInt32(in.HealthyThresholdCount), Unhealthy: aws.ToInt32(in.UnhealthyThresholdCount),
		},
	}
	if in.HealthCheckProtocol != elbv2types.ProtocolEnumTcp {
		g.Health.Path = aws.ToString(in.HealthCheckPath)
	}
	return g
}

// CreateTargetGroup makes a TCP group of instances and returns its id.
func (a *Account) CreateTargetGroup(ctx context.Context, want TargetGroup) (string, error) {
	h := want.Health
	out, err := a.elbv2.CreateTargetGroup(ctx, &elbv2.CreateTargetGroupInput{
		Name: &want.Name, VpcId: &want.VPC, Protocol: elbv2types.ProtocolEnumTcp, Port: &want.Port,
		TargetType: elbv2types.TargetTypeEnumInstance, Tags: want.Tags.toELB(),
		HealthCheckEnabled: new(true), HealthCheckProtocol: elbv2types.ProtocolEnum(h.Protocol),
		HealthCheckPort: &h.Port, HealthCheckPath: optional(h.Path),
		HealthCheckIntervalSeconds: &h.Interval, HealthCheckTimeoutSeconds: &h.Timeout,
		HealthyThresholdCount: &h.Healthy, UnhealthyThresholdCount: &h.Unhealthy,
	})
	if err != nil {
		return "", Plain(err)
	}
	if len(out.TargetGroups) == 0 {
		return "", errNoID
	}
	want.Kind, want.ID = KindTargetGroup, aws.ToString(out.TargetGroups[0].TargetGroupArn)
	if err := confirmOwner(ctx, want.Resource, want.Name, a.readELBTags); err != nil {
		return "", err
	}
	return targetGroups.in(a).created(want)
}

// SetTargetHealthCheck replaces a target group's health check.
func (a *Account) SetTargetHealthCheck(ctx context.Context, arn string, h HealthCheck) error {
	_, err := a.elbv2.ModifyTargetGroup(ctx, &elbv2.ModifyTargetGroupInput{
		TargetGroupArn: &arn, HealthCheckProtocol: elbv2types.ProtocolEnum(h.Protocol),
		HealthCheckPort: &h.Port, HealthCheckPath: optional(h.Path),
		HealthCheckIntervalSeconds: &h.Interval, HealthCheckTimeoutSeconds: &h.Timeout,
		HealthyThresholdCount: &h.Healthy, UnhealthyThresholdCount: &h.Unhealthy,
	})
	return targetGroups.in(a).wrote(err, arn, func(g TargetGroup) TargetGroup {
		g.Health = h
		return g
	})
}

// SetTargetAttributes sets some of a target group's attributes.
func (a *Account) SetTargetAttributes(ctx context.Context, arn string, attributes map[string]string) error {
	_, err := a.elbv2.ModifyTargetGroupAttributes(ctx, &elbv2.ModifyTargetGroupAttributesInput{
		TargetGroupArn: &arn,
		Attributes: each(slices.Sorted(maps.Keys(attributes)), func(key string) elbv2types.TargetGroupAttribute {
			return elbv2types.TargetGroupAttribute{Key: &key, Value: new(attributes[key])}
		}),
	})
	return Plain(err)
}

func (a *Account) deleteTargetGroup(ctx context.Context, arn string) error {
	_, err := a.elbv2.DeleteTargetGroup(ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: &arn})
	a.views.Delete(Pool{TargetGroup: arn})
	return targetGroups.in(a).deleted(err, arn)
}
