package aws

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
)

var classicBalancers = balancerSource(func(ctx context.Context, a *Account) ([]Balancer, error) {
	pages := elb.NewDescribeLoadBalancersPaginator(a.elb, &elb.DescribeLoadBalancersInput{PageSize: aws.Int32(balancerPageSize)})
	listed, err := allPages(ctx, pages, func(page *elb.DescribeLoadBalancersOutput) []Balancer {
		return each(page.LoadBalancerDescriptions, classicFrom)
	})
	if err != nil {
		return nil, err
	}
	return withTags(ctx, &a.classicTags, listed, a.readClassicTags)
})

func classicFrom(in elbtypes.LoadBalancerDescription) Balancer {
	name := aws.ToString(in.LoadBalancerName)
	b := Balancer{
		Resource: Resource{Kind: KindClassicBalancer, ID: name, VPC: aws.ToString(in.VPCId)},
		Name:     name, DNSName: aws.ToString(in.DNSName), Internal: aws.ToString(in.Scheme) == "internal",
		Subnets: sorted(in.Subnets), SecurityGroups: sorted(in.SecurityGroups), Listeners: map[int32]int32{},
		Instances: sorted(each(in.Instances, func(i elbtypes.Instance) string { return aws.ToString(i.InstanceId) })),
	}
	for _, description := range in.ListenerDescriptions {
		if l := description.Listener; l != nil {
			b.Listeners[l.LoadBalancerPort] = aws.ToInt32(l.InstancePort)
		}
	}
	if h := in.HealthCheck; h != nil {
		b.Health = HealthCheck{
			Interval: aws.ToInt32(h.Interval), Timeout: aws.ToInt32(h.Timeout),
			Healthy: aws.ToInt32(h.HealthyThreshold), Unhealthy: aws.ToInt32(h.UnhealthyThreshold),
		}
		b.Health.Protocol, b.Health.Port, _ = strings.Cut(aws.ToString(h.Target), ":")
		if port, path, ok := strings.Cut(b.Health.Port, "/"); ok {
			b.Health.Port, b.Health.Path = port, "/"+path
		}
	}
	return b
}

func classicListeners(ports map[int32]int32) []elbtypes.Listener {
	return each(slices.Sorted(maps.Keys(ports)), func(port int32) elbtypes.Listener {
		return elbtypes.Listener{Protocol: new("TCP"), LoadBalancerPort: port, InstanceProtocol: new("TCP"), InstancePort: new(ports[port])}
	})
}

func (a *Account) createClassic(ctx context.Context, want Balancer) (string, error) {
	scheme := "internet-facing"
	if want.Internal {
		scheme = "internal"
	}
	out, err := a.elb.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
		LoadBalancerName: &want.Name, Scheme: &scheme, Listeners: classicListeners(want.Listeners),
		Subnets: want.Subnets, SecurityGroups: want.SecurityGroups, Tags: want.Tags.toClassic(),
	})
	if err != nil {
		return "", Plain(err)
	}
	want.ID, want.DNSName = want.Name, aws.ToString(out.DNSName)
	if err := confirmOwner(ctx, want.Resource, want.Name, a.readClassicTags); err != nil {
		return "", err
	}
	return classicBalancers.in(a).created(want)
}

// SetClassicListener makes a classic balancer send a TCP port to a port of its instances.
func (a *Account) SetClassicListener(ctx context.Context, b Balancer, port, instancePort int32) error {
	var err error
	if _, taken := b.Listeners[port]; taken {
		_, err = a.elb.DeleteLoadBalancerListeners(ctx, &elb.DeleteLoadBalancerListenersInput{LoadBalancerName: &b.ID, LoadBalancerPorts: []int32{port}})
	}
	if err == nil {
		_, err = a.elb.CreateLoadBalancerListeners(ctx, &elb.CreateLoadBalancerListenersInput{
			LoadBalancerName: &b.ID, Listeners: classicListeners(map[int32]int32{port: instancePort}),
		})
	}
	return classicBalancers.in(a).wrote(err, b.ID, func(b Balancer) Balancer {
		listeners := map[int32]int32{}
		maps.Copy(listeners, b.Listeners)
		listeners[port] = instancePort
		b.Listeners = listeners
		return b
	})
}

// SetClassicHealthCheck replaces a classic balancer's health check.
func (a *Account) SetClassicHealthCheck(ctx context.Context, name string, h HealthCheck) error {
	_, err := a.elb.ConfigureHealthCheck(ctx, &elb.ConfigureHealthCheckInput{LoadBalancerName: &name, HealthCheck: &elbtypes.HealthCheck{
		Target: new(h.target()), Interval: &h.Interval, Timeout: &h.Timeout, HealthyThreshold: &h.Healthy, UnhealthyThreshold: &h.Unhealthy,
	}})
	return classicBalancers.in(a).wrote(err, name, func(b Balancer) Balancer {
		b.Health = h
		return b
	})
}

// SetClassicAttributes sets whether a classic balancer sends traffic across zones, and how long it keeps idle connections.
func (a *Account) SetClassicAttributes(ctx context.Context, name string, crossZone bool, idleSeconds int32) error {
	_, err := a.elb.ModifyLoadBalancerAttributes(ctx, &elb.ModifyLoadBalancerAttributesInput{
		LoadBalancerName: &name,
		LoadBalancerAttributes: &elbtypes.LoadBalancerAttributes{
			CrossZoneLoadBalancing: &elbtypes.CrossZoneLoadBalancing{Enabled: crossZone},
			ConnectionSettings:     &elbtypes.ConnectionSettings{IdleTimeout: &idleSeconds},
		},
	})
	return Plain(err)
}

// moveClassic detaches first where it can, because a balancer takes
// one subnet in each zone. It must always keep one, though.
func (a *Account) moveClassic(ctx context.Context, b Balancer, subnets []string) error {
	without := func(all, some []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(id string) bool { return slices.Contains(some, id) })
	}
	leaving, arriving := without(b.Subnets, subnets), without(subnets, b.Subnets)
	detach := func() (err error) {
		if len(leaving) > 0 {
			_, err = a.elb.DetachLoadBalancerFromSubnets(ctx, &elb.DetachLoadBalancerFromSubnetsInput{LoadBalancerName: &b.ID, Subnets: leaving})
		}
		return err
	}
	attach := func() (err error) {
		if len(arriving) > 0 {
			_, err = a.elb.AttachLoadBalancerToSubnets(ctx, &elb.AttachLoadBalancerToSubnetsInput{LoadBalancerName: &b.ID, Subnets: arriving})
		}
		return err
	}
	first, second := detach, attach
	if len(leaving) == len(b.Subnets) {
		first, second = attach, detach
	}
	if err := first(); err != nil {
		return err
	}
	return second()
}

func (a *Account) regroupClassic(ctx context.Context, name string, groups []string) error {
	_, err := a.elb.ApplySecurityGroupsToLoadBalancer(ctx, &elb.ApplySecurityGroupsToLoadBalancerInput{LoadBalancerName: &name, SecurityGroups: groups})
	return err
}

func (a *Account) deleteClassic(ctx context.Context, name string) error {
	_, err := a.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: &name})
	return classicBalancers.in(a).deleted(err, name)
}

func (t Tags) toClassic() []elbtypes.Tag {
	return each(t.Keys(), func(key string) elbtypes.Tag { return elbtypes.Tag{Key: &key, Value: new(t[key])} })
}

func (a *Account) readClassicTags(ctx context.Context, names []string) (map[string]Tags, error) {
	out, err := a.elb.DescribeTags(ctx, &elb.DescribeTagsInput{LoadBalancerNames: names})
	if err != nil {
		return nil, Plain(err)
	}
	found := map[string]Tags{}
	for _, description := range out.TagDescriptions {
		tags := Tags{}
		for _, tag := range description.Tags {
			tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
		}
		found[aws.ToString(description.LoadBalancerName)] = tags
	}
	return found, nil
}

func (a *Account) retagClassic(ctx context.Context, name string, change TagChange) error {
	var err error
	if len(change.Set) > 0 {
		_, err = a.elb.AddTags(ctx, &elb.AddTagsInput{LoadBalancerNames: []string{name}, Tags: change.Set.toClassic()})
	}
	if err == nil && len(change.Remove) > 0 {
		keys := each(change.Remove, func(key string) elbtypes.TagKeyOnly { return elbtypes.TagKeyOnly{Key: &key} })
		_, err = a.elb.RemoveTags(ctx, &elb.RemoveTagsInput{LoadBalancerNames: []string{name}, Tags: keys})
	}
	return Plain(err)
}
