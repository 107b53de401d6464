package awssim

import (
	"cmp"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

func init() {
	handle(createListener)
	handle(describeListeners)
	handle(modifyListener)
	handle(deleteListener)
}

// Listener is a simulated listener that forwards to one target group. Its ID is its ARN.
type Listener struct {
	Resource
	Balancer, TargetGroup, Protocol string
	Port                            int32
}

func listenerNotFound() error { return refuse("ListenerNotFound", "One or more listeners not found") }

func (l *Listener) render() elbv2types.Listener {
	return elbv2types.Listener{
		ListenerArn: new(l.ID), LoadBalancerArn: new(l.Balancer), Protocol: elbv2types.ProtocolEnum(l.Protocol), Port: new(l.Port),
		DefaultActions: []elbv2types.Action{{Type: elbv2types.ActionTypeEnumForward, TargetGroupArn: new(l.TargetGroup)}},
	}
}

func (r *request) forwardTarget(balancer *Balancer, actions []elbv2types.Action) (string, error) {
	if len(actions) != 1 || actions[0].Type != elbv2types.ActionTypeEnumForward || actions[0].TargetGroupArn == nil {
		return "", validationError("The sandbox simulates listeners with one forward action to a TargetGroupArn only")
	}
	group, err := r.targetGroup(actions[0].TargetGroupArn)
	switch {
	case err != nil:
		return "", err
	case group.VPC != balancer.VPC:
		return "", refuse("InvalidConfigurationRequest", "The target group '%s' is in a different VPC than the load balancer", group.ID)
	case len(without(r.balancersOf(group), balancer.ID)) > 0:
		return "", refuse("TargetGroupAssociationLimit", "The target group '%s' cannot be associated with more than one load balancer", group.ID)
	}
	return group.ID, nil
}

func (r *region) listenerOn(balancer string, port int32) (*Listener, bool) {
	return r.Listeners.first(func(l *Listener) bool { return l.Balancer == balancer && l.Port == port })
}

func duplicateListener() error {
	return refuse("DuplicateListener", "A listener already exists on this port for this load balancer")
}

func createListener(r *request, in *elbv2.CreateListenerInput) (*elbv2.CreateListenerOutput, error) {
	balancer, err := r.balancer(in.LoadBalancerArn)
	if err != nil {
		return nil, err
	}
	target, err := r.forwardTarget(balancer, in.DefaultActions)
	tags, tagErr := withBalancerTags(nil, in.Tags)
	if err := cmp.Or(err, tagErr, checkPort(value(in.Port))); err != nil {
		return nil, err
	}
	listener, exists := r.listenerOn(balancer.ID, *in.Port)
	switch {
	case !exists:
		listener = r.Listeners.add(&Listener{
			Resource: r.newResource(r.arn("elasticloadbalancing", "listener/"+balancer.Label+"/"+r.unique(16)), tags),
			Balancer: balancer.ID, TargetGroup: target, Protocol: string(in.Protocol), Port: *in.Port,
		})
	case listener.TargetGroup != target || listener.Protocol != string(in.Protocol):
		return nil, duplicateListener()
	}
	return &elbv2.CreateListenerOutput{Listeners: []elbv2types.Listener{listener.render()}}, nil
}

func describeListeners(r *request, in *elbv2.DescribeListenersInput) (*elbv2.DescribeListenersOutput, error) {
	candidates := r.Listeners
	if len(in.ListenerArns) == 0 {
		balancer, err := r.balancer(in.LoadBalancerArn)
		if err != nil {
			return nil, err
		}
		candidates = candidates.subset(func(l *Listener) bool { return l.Balancer == balancer.ID })
	}
	found, next, err := listNamed(r, candidates, in.ListenerArns, idOf, listenerNotFound(), in.PageSize, in.Marker)
	return &elbv2.DescribeListenersOutput{Listeners: each(found, (*Listener).render), NextMarker: next}, err
}

func modifyListener(r *request, in *elbv2.ModifyListenerInput) (_ *elbv2.ModifyListenerOutput, err error) {
	listener := r.Listeners[value(in.ListenerArn)]
	if listener == nil {
		return nil, listenerNotFound()
	}
	edited := *listener
	assign(&edited.Port, in.Port)
	assign(&edited.Protocol, text(string(in.Protocol)))
	if len(in.DefaultActions) > 0 {
		if edited.TargetGroup, err = r.forwardTarget(r.Balancers[listener.Balancer], in.DefaultActions); err != nil {
			return nil, err
		}
	}
	if other, taken := r.listenerOn(listener.Balancer, edited.Port); taken && other != listener {
		return nil, duplicateListener()
	}
	*listener = edited
	return &elbv2.ModifyListenerOutput{Listeners: []elbv2types.Listener{listener.render()}}, nil
}

func deleteListener(r *request, in *elbv2.DeleteListenerInput) (*elbv2.DeleteListenerOutput, error) {
	if r.Listeners[value(in.ListenerArn)] == nil {
		return nil, listenerNotFound()
	}
	delete(r.Listeners, *in.ListenerArn)
	return &elbv2.DeleteListenerOutput{}, nil
}
