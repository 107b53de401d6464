package aws

import (
	"context"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// balancerPageSize is the most that the lists of Elastic Load Balancing accept.
const balancerPageSize = 400

// Balancer is a load balancer of either kind.
type Balancer struct {
	Resource
	Name, DNSName           string
	Internal                bool
	Subnets, SecurityGroups []string

	// Listeners, Health and Instances belong to classic balancers. Others keep them in target groups.
	// Listeners holds the instance port for each of the balancer's ports.
	Listeners map[int32]int32
	Health    HealthCheck
	Instances []string
}

func balancerSource(list func(context.Context, *Account) ([]Balancer, error)) *source[Balancer] {
	s := resourceSource(list)
	s.groups = func(b Balancer) []string { return append(b.lookupKeys(), b.Name) }
	return s
}

var networkBalancers = balancerSource(func(ctx context.Context, a *Account) ([]Balancer, error) {
	pages := elbv2.NewDescribeLoadBalancersPaginator(a.elbv2, &elbv2.DescribeLoadBalancersInput{PageSize: aws.Int32(balancerPageSize)})
	listed, err := allPages(ctx, pages, func(page *elbv2.DescribeLoadBalancersOutput) []Balancer {
		return each(page.LoadBalancers, balancerFrom)
	})
	if err != nil {
		return nil, err
	}
	return withTags(ctx, &a.balancerTags, listed, a.readELBTags)
})

func balancerFrom(in elbv2types.LoadBalancer) Balancer {
	b := Balancer{
		Resource: Resource{Kind: KindBalancer, ID: aws.ToString(in.LoadBalancerArn), VPC: aws.ToString(in.VpcId), Phase: Starting},
		Name:     aws.ToString(in.LoadBalancerName), DNSName: aws.ToString(in.DNSName),
		Internal:       in.Scheme == elbv2types.LoadBalancerSchemeEnumInternal,
		Subnets:        sorted(each(in.AvailabilityZones, func(z elbv2types.AvailabilityZone) string { return aws.ToString(z.SubnetId) })),
		SecurityGroups: sorted(in.SecurityGroups),
	}
	switch state := present(in.State); state.Code {
	case elbv2types.LoadBalancerStateEnumActive, elbv2types.LoadBalancerStateEnumActiveImpaired:
		b.Phase = Usable
	case elbv2types.LoadBalancerStateEnumFailed:
		b.Phase, b.Failure = Failed, aws.ToString(state.Reason)
	}
	return b
}

// CreateBalancer makes a balancer of want's kind and returns its id. It takes from want the
// name, scheme, VPC, subnets, security groups and tags, and a classic balancer's listeners.
func (a *Account) CreateBalancer(ctx context.Context, want Balancer) (string, error) {
	want.Subnets, want.SecurityGroups = sorted(want.Subnets), sorted(want.SecurityGroups)
	if want.Kind == KindClassicBalancer {
		return a.createClassic(ctx, want)
	}
	scheme := elbv2types.LoadBalancerSchemeEnumInternetFacing
	if want.Internal {
		scheme = elbv2types.LoadBalancerSchemeEnumInternal
	}
	out, err := a.elbv2.CreateLoadBalancer(ctx, &elbv2.CreateLoadBalancerInput{
		Name: &want.Name, Type: elbv2types.LoadBalancerTypeEnumNetwork, Scheme: scheme, IpAddressType: elbv2types.IpAddressTypeIpv4,
		Subnets: want.Subnets, SecurityGroups: want.SecurityGroups, Tags: want.Tags.toELB(),
	})
	if err != nil {
		return "", Plain(err)
	}
	if len(out.LoadBalancers) == 0 {
		return "", errNoID
	}
	made := balancerFrom(out.LoadBalancers[0])
	want.ID, want.DNSName, want.Phase = made.ID, made.DNSName, made.Phase
	if err := confirmOwner(ctx, want.Resource, want.Name, a.readELBTags); err != nil {
		return "", err
	}
	return networkBalancers.in(a).created(want)
}

// SetBalancerSubnets moves a balancer to other subnets.
func (a *Account) SetBalancerSubnets(ctx context.Context, b Balancer, subnets []string) error {
	change := func(b Balancer) Balancer {
		b.Subnets = sorted(subnets)
		return b
	}
	if b.Kind == KindClassicBalancer {
		return classicBalancers.in(a).wrote(a.moveClassic(ctx, b, subnets), b.ID, change)
	}
	_, err := a.elbv2.SetSubnets(ctx, &elbv2.SetSubnetsInput{LoadBalancerArn: &b.ID, Subnets: subnets})
	return networkBalancers.in(a).wrote(err, b.ID, change)
}

// SetBalancerGroups replaces a balancer's security groups.
func (a *Account) SetBalancerGroups(ctx context.Context, b Balancer, groups []string) error {
	groups = sorted(groups)
	change := func(b Balancer) Balancer {
		b.SecurityGroups = groups
		return b
	}
	if b.Kind == KindClassicBalancer {
		return classicBalancers.in(a).wrote(a.regroupClassic(ctx, b.ID, groups), b.ID, change)
	}
	_, err := a.elbv2.SetSecurityGroups(ctx, &elbv2.SetSecurityGroupsInput{LoadBalancerArn: &b.ID, SecurityGroups: groups})
	return networkBalancers.in(a).wrote(err, b.ID, change)
}

// SetCrossZone sets whether a network balancer sends traffic across zones.
func (a *Account) SetCrossZone(ctx context.Context, arn string, on bool) error {
	_, err := a.elbv2.ModifyLoadBalancerAttributes(ctx, &elbv2.ModifyLoadBalancerAttributesInput{
		LoadBalancerArn: &arn,
		Attributes:      []elbv2types.LoadBalancerAttribute{{Key: new("load_balancing.cross_zone.enabled"), Value: new(strconv.FormatBool(on))}},
	})
	return Plain(err)
}

// retagBalancer does the listeners first. No list shows their tags, so the balancer's stand for them.
func (a *Account) retagBalancer(ctx context.Context, arn string, change TagChange) error {
	listeners, err := a.listeners(ctx, arn)
	if err != nil {
		return err
	}
	for _, listener := range listeners {
		if err := a.retagELB(ctx, listener.arn, change); fault.Ignore(err, fault.NotFound) != nil {
			return err
		}
	}
	return a.retagELB(ctx, arn, change)
}

func (a *Account) deleteBalancer(ctx context.Context, arn string) error {
	_, err := a.elbv2.DeleteLoadBalancer(ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: &arn})
	return networkBalancers.in(a).deleted(err, arn)
}

type listener struct {
	arn          string
	port         int32
	targetGroups []string
}

func (a *Account) listeners(ctx context.Context, balancer string) ([]listener, error) {
	pages := elbv2.NewDescribeListenersPaginator(a.elbv2, &elbv2.DescribeListenersInput{LoadBalancerArn: &balancer})
	listeners, err := allPages(ctx, pages, func(page *elbv2.DescribeListenersOutput) []listener {
		return each(page.Listeners, func(in elbv2types.Listener) listener {
			groups := each(in.DefaultActions, func(action elbv2types.Action) string { return aws.ToString(action.TargetGroupArn) })
			return listener{arn: aws.ToString(in.ListenerArn), port: aws.ToInt32(in.Port), targetGroups: groups}
		})
	})
	return slices.DeleteFunc(listeners, func(l listener) bool { return l.arn == "" }), err
}

// Forward makes a network balancer send a TCP port to a target group, in place of any other.
func (a *Account) Forward(ctx context.Context, balancer string, port int32, targetGroup string, tags Tags) error {
	actions := []elbv2types.Action{{Type: elbv2types.ActionTypeEnumForward, TargetGroupArn: &targetGroup}}
	_, err := a.elbv2.CreateListener(ctx, &elbv2.CreateListenerInput{
		LoadBalancerArn: &balancer, Protocol: elbv2types.ProtocolEnumTcp, Port: &port, DefaultActions: actions, Tags: tags.toELB(),
	})
	if fault.IsExists(err) {
		listeners, readErr := a.listeners(ctx, balancer)
		if readErr != nil {
			return readErr
		}
		if i := slices.IndexFunc(listeners, func(l listener) bool { return l.port == port }); i >= 0 {
			_, err = a.elbv2.ModifyListener(ctx, &elbv2.ModifyListenerInput{ListenerArn: &listeners[i].arn, DefaultActions: actions})
		}
	}
	return targetGroups.in(a).wrote(err, targetGroup, func(g TargetGroup) TargetGroup {
		g.Balancers = sorted(append(slices.Clone(g.Balancers), balancer))
		return g
	})
}

// StopForwarding removes a balancer's listeners for a target group.
func (a *Account) StopForwarding(ctx context.Context, balancer, targetGroup string) error {
	listeners, err := a.listeners(ctx, balancer)
	for _, listener := range listeners {
		if err == nil && slices.Contains(listener.targetGroups, targetGroup) {
			_, err = a.elbv2.DeleteListener(ctx, &elbv2.DeleteListenerInput{ListenerArn: &listener.arn})
		}
	}
	return Plain(fault.Ignore(err, fault.NotFound))
}
