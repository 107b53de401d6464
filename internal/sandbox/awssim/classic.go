package awssim

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
)

func init() {
	handle(createClassic)
	handle(describeClassics)
	handle(deleteClassic)
	handle(describeClassicTags)
	handle(addClassicTags)
	handle(removeClassicTags)
	handleClassic(createClassicListeners)
	handleClassic(deleteClassicListeners)
	handleClassic(configureClassicHealthCheck)
	handleClassic(describeClassicAttributes)
	handleClassic(modifyClassicAttributes)
	handleClassic(applyClassicGroups)
	handleClassic(attachClassicSubnets)
	handleClassic(detachClassicSubnets)
	handleClassic(registerClassicInstances)
	handleClassic(deregisterClassicInstances)
}

// handleClassic registers an operation on the classic balancer that its input names.
func handleClassic[In, Out any](operation func(*request, *ClassicBalancer, *In) (*Out, error)) {
	handle(func(r *request, in *In) (*Out, error) {
		balancer := r.ClassicBalancers[textField(in, "LoadBalancerName")]
		if balancer == nil {
			return nil, balancerNotFound()
		}
		return operation(r, balancer, in)
	})
}

// ClassicBalancer is a simulated classic load balancer. Its ID is its name.
type ClassicBalancer struct {
	Frontend
	// Listeners holds each listener by its port.
	Listeners map[int32]ClassicListener
	// HealthTarget is the probe, such as "TCP:6443". Health has its timing.
	HealthTarget string
	Health       HealthCheck
	CrossZone    bool
	IdleTimeout  int32
	Instances    []string
}

// ClassicListener is where a classic balancer sends the traffic of one port.
type ClassicListener struct {
	Protocol, InstanceProtocol string
	InstancePort               int32
}

func (r *request) renderClassic(b *ClassicBalancer) elbtypes.LoadBalancerDescription {
	return elbtypes.LoadBalancerDescription{
		LoadBalancerName: new(b.Name), DNSName: new(b.DNSName), Scheme: new(b.Scheme), VPCId: new(b.VPC), CreatedTime: new(b.Created),
		Subnets: slices.Clone(b.Subnets), SecurityGroups: slices.Clone(b.Groups), Instances: b.renderInstances(), HealthCheck: b.renderHealth(),
		AvailabilityZones: each(b.Subnets, func(id string) string { return r.Subnets[id].Zone }),
		ListenerDescriptions: each(slices.Sorted(maps.Keys(b.Listeners)), func(port int32) elbtypes.ListenerDescription {
			l := b.Listeners[port]
			return elbtypes.ListenerDescription{Listener: &elbtypes.Listener{
				LoadBalancerPort: port, Protocol: &l.Protocol, InstancePort: &l.InstancePort, InstanceProtocol: &l.InstanceProtocol,
			}}
		}),
	}
}

func (b *ClassicBalancer) renderInstances() []elbtypes.Instance {
	return each(b.Instances, func(id string) elbtypes.Instance { return elbtypes.Instance{InstanceId: &id} })
}

func (b *ClassicBalancer) renderHealth() *elbtypes.HealthCheck {
	h := b.Health
	return &elbtypes.HealthCheck{Target: new(b.HealthTarget), Interval: &h.Interval, Timeout: &h.Timeout, HealthyThreshold: &h.Healthy, UnhealthyThreshold: &h.Unhealthy}
}

func withListeners(old map[int32]ClassicListener, given []elbtypes.Listener) (map[int32]ClassicListener, error) {
	merged := map[int32]ClassicListener{}
	maps.Copy(merged, old)
	for _, l := range given {
		listener := ClassicListener{Protocol: value(l.Protocol), InstanceProtocol: cmp.Or(value(l.InstanceProtocol), value(l.Protocol)), InstancePort: value(l.InstancePort)}
		if err := cmp.Or(checkPort(l.LoadBalancerPort), checkPort(listener.InstancePort)); err != nil {
			return nil, err
		}
		if other, taken := merged[l.LoadBalancerPort]; taken && other != listener {
			return nil, duplicateListener()
		}
		merged[l.LoadBalancerPort] = listener
	}
	return merged, nil
}

func withClassicTags(old map[string]string, given []elbtypes.Tag) (map[string]string, error) {
	return withTags(old, given, "ValidationError", func(t elbtypes.Tag) (_, _ *string) { return t.Key, t.Value })
}

func createClassic(r *request, in *elb.CreateLoadBalancerInput) (*elb.CreateLoadBalancerOutput, error) {
	listeners, err := withListeners(nil, in.Listeners)
	tags, tagErr := withClassicTags(nil, in.Tags)
	if err := cmp.Or(err, tagErr); err != nil {
		return nil, err
	}
	if len(listeners) == 0 {
		return nil, validationError("At least one listener must be specified")
	}
	name := value(in.LoadBalancerName)
	wanted := &ClassicBalancer{
		Frontend: Frontend{
			Name: name, Label: name, InterfaceType: "interface", Scheme: cmp.Or(value(in.Scheme), internetFacing),
			Subnets: slices.Clone(in.Subnets), Groups: slices.Clone(in.SecurityGroups),
		},
		Listeners: listeners, IdleTimeout: 60, HealthTarget: fmt.Sprintf("TCP:%d", value(in.Listeners[0].InstancePort)),
		Health: HealthCheck{Interval: 30, Timeout: 5, Healthy: 10, Unhealthy: 2},
	}
	if old := r.ClassicBalancers[name]; old != nil {
		if !old.sameAs(wanted.Frontend) || !maps.Equal(old.Listeners, listeners) {
			return nil, refuse("DuplicateLoadBalancerName", "Load Balancer named %s already exists and it is configured with different parameters.", name)
		}
		return &elb.CreateLoadBalancerOutput{DNSName: new(old.DNSName)}, nil
	}
	if err := r.checkNewFrontend(&wanted.Frontend); err != nil {
		return nil, err
	}
	wanted.Resource, wanted.DNSName = r.newResource(name, tags), name+"-"+r.unique(10)+"."+r.Name+".elb."+publicDomain
	if wanted.Scheme != internetFacing {
		wanted.DNSName = "internal-" + wanted.DNSName
	}
	r.wire(&r.ClassicBalancers.add(wanted).Frontend)
	return &elb.CreateLoadBalancerOutput{DNSName: new(wanted.DNSName)}, nil
}

func describeClassics(r *request, in *elb.DescribeLoadBalancersInput) (*elb.DescribeLoadBalancersOutput, error) {
	found, next, err := listNamed(r, r.ClassicBalancers, in.LoadBalancerNames, idOf, balancerNotFound(), in.PageSize, in.Marker)
	return &elb.DescribeLoadBalancersOutput{LoadBalancerDescriptions: each(found, r.renderClassic), NextMarker: next}, err
}

func deleteClassic(r *request, in *elb.DeleteLoadBalancerInput) (*elb.DeleteLoadBalancerOutput, error) {
	if balancer := r.ClassicBalancers[value(in.LoadBalancerName)]; balancer != nil {
		r.releaseInterfaces(balancer.holder())
		delete(r.ClassicBalancers, balancer.ID)
	}
	return &elb.DeleteLoadBalancerOutput{}, nil
}

func (r *request) classicResource(name string) (*Resource, error) {
	if balancer := r.ClassicBalancers[name]; balancer != nil {
		return balancer.base(), nil
	}
	return nil, balancerNotFound()
}

func describeClassicTags(r *request, in *elb.DescribeTagsInput) (*elb.DescribeTagsOutput, error) {
	out := &elb.DescribeTagsOutput{}
	for _, name := range in.LoadBalancerNames {
		balancer, err := r.classicResource(name)
		if err != nil {
			return nil, err
		}
		out.TagDescriptions = append(out.TagDescriptions, elbtypes.TagDescription{
			LoadBalancerName: &name, Tags: renderTags(balancer.Tags, func(k, v *string) elbtypes.Tag { return elbtypes.Tag{Key: k, Value: v} }),
		})
	}
	return out, checkTagBatch(len(in.LoadBalancerNames))
}

func addClassicTags(r *request, in *elb.AddTagsInput) (*elb.AddTagsOutput, error) {
	return &elb.AddTagsOutput{}, retag(in.LoadBalancerNames, r.classicResource, func(tags map[string]string) (map[string]string, error) {
		return withClassicTags(tags, in.Tags)
	})
}

func removeClassicTags(r *request, in *elb.RemoveTagsInput) (*elb.RemoveTagsOutput, error) {
	keys := each(in.Tags, func(t elbtypes.TagKeyOnly) string { return value(t.Key) })
	return &elb.RemoveTagsOutput{}, retag(in.LoadBalancerNames, r.classicResource, dropKeys(keys))
}

func createClassicListeners(_ *request, b *ClassicBalancer, in *elb.CreateLoadBalancerListenersInput) (*elb.CreateLoadBalancerListenersOutput, error) {
	listeners, err := withListeners(b.Listeners, in.Listeners)
	if err != nil {
		return nil, err
	}
	b.Listeners = listeners
	return &elb.CreateLoadBalancerListenersOutput{}, nil
}

func deleteClassicListeners(_ *request, b *ClassicBalancer, in *elb.DeleteLoadBalancerListenersInput) (*elb.DeleteLoadBalancerListenersOutput, error) {
	for _, port := range in.LoadBalancerPorts {
		delete(b.Listeners, port)
	}
	return &elb.DeleteLoadBalancerListenersOutput{}, nil
}

var healthTarget = regexp.MustCompile(`^((TCP|SSL):\d+|HTTPS?:\d+/.*)$`)

func configureClassicHealthCheck(_ *request, b *ClassicBalancer, in *elb.ConfigureHealthCheckInput) (*elb.ConfigureHealthCheckOutput, error) {
	given := value(in.HealthCheck)
	health := HealthCheck{Interval: value(given.Interval), Timeout: value(given.Timeout), Healthy: value(given.HealthyThreshold), Unhealthy: value(given.UnhealthyThreshold)}
	switch {
	case !healthTarget.MatchString(value(given.Target)):
		return nil, validationError("HealthCheck Target '%s' must be a protocol and a port, with a path for HTTP and HTTPS", value(given.Target))
	case health.Timeout >= health.Interval:
		return nil, validationError("HealthCheck timeout must be less than interval")
	}
	b.HealthTarget, b.Health = *given.Target, health
	return &elb.ConfigureHealthCheckOutput{HealthCheck: b.renderHealth()}, nil
}

func (b *ClassicBalancer) renderAttributes() *elbtypes.LoadBalancerAttributes {
	return &elbtypes.LoadBalancerAttributes{
		CrossZoneLoadBalancing: &elbtypes.CrossZoneLoadBalancing{Enabled: b.CrossZone},
		ConnectionSettings:     &elbtypes.ConnectionSettings{IdleTimeout: new(b.IdleTimeout)},
	}
}

func describeClassicAttributes(_ *request, b *ClassicBalancer, _ *elb.DescribeLoadBalancerAttributesInput) (*elb.DescribeLoadBalancerAttributesOutput, error) {
	return &elb.DescribeLoadBalancerAttributesOutput{LoadBalancerAttributes: b.renderAttributes()}, nil
}

func modifyClassicAttributes(_ *request, b *ClassicBalancer, in *elb.ModifyLoadBalancerAttributesInput) (*elb.ModifyLoadBalancerAttributesOutput, error) {
	given := value(in.LoadBalancerAttributes)
	if given.CrossZoneLoadBalancing != nil {
		b.CrossZone = given.CrossZoneLoadBalancing.Enabled
	}
	assign(&b.IdleTimeout, value(given.ConnectionSettings).IdleTimeout)
	return &elb.ModifyLoadBalancerAttributesOutput{LoadBalancerName: new(b.Name), LoadBalancerAttributes: b.renderAttributes()}, nil
}

func applyClassicGroups(r *request, b *ClassicBalancer, in *elb.ApplySecurityGroupsToLoadBalancerInput) (*elb.ApplySecurityGroupsToLoadBalancerOutput, error) {
	err := r.move(&b.Frontend, b.Subnets, in.SecurityGroups)
	return &elb.ApplySecurityGroupsToLoadBalancerOutput{SecurityGroups: slices.Clone(b.Groups)}, err
}

func attachClassicSubnets(r *request, b *ClassicBalancer, in *elb.AttachLoadBalancerToSubnetsInput) (*elb.AttachLoadBalancerToSubnetsOutput, error) {
	err := r.move(&b.Frontend, slices.Concat(b.Subnets, in.Subnets), b.Groups)
	return &elb.AttachLoadBalancerToSubnetsOutput{Subnets: slices.Clone(b.Subnets)}, err
}

func detachClassicSubnets(r *request, b *ClassicBalancer, in *elb.DetachLoadBalancerFromSubnetsInput) (*elb.DetachLoadBalancerFromSubnetsOutput, error) {
	err := r.move(&b.Frontend, without(b.Subnets, in.Subnets...), b.Groups)
	return &elb.DetachLoadBalancerFromSubnetsOutput{Subnets: slices.Clone(b.Subnets)}, err
}

func instanceIDs(given []elbtypes.Instance) []string {
	return each(given, func(i elbtypes.Instance) string { return value(i.InstanceId) })
}

func registerClassicInstances(r *request, b *ClassicBalancer, in *elb.RegisterInstancesWithLoadBalancerInput) (*elb.RegisterInstancesWithLoadBalancerOutput, error) {
	ids := instanceIDs(in.Instances)
	for _, id := range ids {
		if instance := value(r.Instances[id]); instance.VPC != b.VPC || instance.State == terminated {
			return nil, refuse("InvalidInstance", "The instance '%s' is not in the same VPC as the load balancer", id)
		}
	}
	b.Instances = union(b.Instances, ids...)
	return &elb.RegisterInstancesWithLoadBalancerOutput{Instances: b.renderInstances()}, nil
}

func deregisterClassicInstances(_ *request, b *ClassicBalancer, in *elb.DeregisterInstancesFromLoadBalancerInput) (*elb.DeregisterInstancesFromLoadBalancerOutput, error) {
	b.Instances = without(b.Instances, instanceIDs(in.Instances)...)
	return &elb.DeregisterInstancesFromLoadBalancerOutput{Instances: b.renderInstances()}, nil
}
