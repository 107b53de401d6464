package aws

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// Pool is what instances register with to get a balancer's traffic. One of its fields is set.
type Pool struct {
	// Classic is the name of a classic balancer.
	Classic string
	// TargetGroup is the ARN of a target group.
	TargetGroup string
}

// membership is the instances of one target group. No call lists those of several.
type membership struct {
	arn       string
	instances []string
}

func (a *Account) membersOf(arn string) *view[membership] {
	s := &source[membership]{
		id: func(m membership) string { return m.arn },
		list: func(ctx context.Context, a *Account) ([]membership, error) {
			out, err := a.elbv2.DescribeTargetHealth(ctx, &elbv2.DescribeTargetHealthInput{TargetGroupArn: &arn})
			if fault.Ignore(err, fault.NotFound) != nil {
				return nil, Plain(err)
			}
			var ids []string
			for _, target := range present(out).TargetHealthDescriptions {
				if present(target.TargetHealth).Reason != elbv2types.TargetHealthReasonEnumDeregistrationInProgress {
					ids = append(ids, aws.ToString(present(target.Target).Id))
				}
			}
			return []membership{{arn: arn, instances: sorted(ids)}}, nil
		},
	}
	return s.under(a, Pool{TargetGroup: arn})
}

// Registered returns the instances in a pool, without those that are draining.
func (a *Account) Registered(ctx context.Context, age Age, pool Pool) ([]string, error) {
	if pool.Classic != "" {
		b, _, err := classicBalancers.in(a).get(ctx, age, pool.Classic)
		return b.Instances, err
	}
	m, _, err := a.membersOf(pool.TargetGroup).get(ctx, age, pool.TargetGroup)
	return m.instances, err
}

// Register adds a running instance to a pool. It succeeds if the instance is already there.
func (a *Account) Register(ctx context.Context, pool Pool, instance string) error {
	var err error
	if pool.Classic != "" {
		_, err = a.elb.RegisterInstancesWithLoadBalancer(ctx, &elb.RegisterInstancesWithLoadBalancerInput{
			LoadBalancerName: &pool.Classic, Instances: []elbtypes.Instance{{InstanceId: &instance}},
		})
	} else {
		_, err = a.elbv2.RegisterTargets(ctx, &elbv2.RegisterTargetsInput{
			TargetGroupArn: &pool.TargetGroup, Targets: []elbv2types.TargetDescription{{Id: &instance}},
		})
	}
	return a.poolChanged(err, pool, func(ids []string) []string { return append(ids, instance) })
}

// Deregister takes an instance out of a pool. It succeeds if either is already gone.
func (a *Account) Deregister(ctx context.Context, pool Pool, instance string) error {
	var err error
	if pool.Classic != "" {
		_, err = a.elb.DeregisterInstancesFromLoadBalancer(ctx, &elb.DeregisterInstancesFromLoadBalancerInput{
			LoadBalancerName: &pool.Classic, Instances: []elbtypes.Instance{{InstanceId: &instance}},
		})
	} else {
		_, err = a.elbv2.DeregisterTargets(ctx, &elbv2.DeregisterTargetsInput{
			TargetGroupArn: &pool.TargetGroup, Targets: []elbv2types.TargetDescription{{Id: &instance}},
		})
	}
	if code := Code(err); fault.IsNotFound(err) || code == "InvalidTarget" || code == "InvalidInstance" {
		err = nil
	}
	return a.poolChanged(err, pool, func(ids []string) []string {
		return slices.DeleteFunc(ids, func(id string) bool { return id == instance })
	})
}

func (a *Account) poolChanged(err error, pool Pool, change func([]string) []string) error {
	if pool.Classic != "" {
		return classicBalancers.in(a).wrote(err, pool.Classic, func(b Balancer) Balancer {
			b.Instances = sorted(change(slices.Clone(b.Instances)))
			return b
		})
	}
	return a.membersOf(pool.TargetGroup).wrote(err, pool.TargetGroup, func(m membership) membership {
		m.instances = sorted(change(slices.Clone(m.instances)))
		return m
	})
}
