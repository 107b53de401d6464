package aws

import (
	"context"
	"fmt"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// Kind is a kind of resource that clusters are built from. Its values appear in plans and journals.
type Kind string

// The kinds of resource.
const (
	KindVPC             Kind = "vpc"
	KindSubnet          Kind = "subnet"
	KindGateway         Kind = "internet-gateway"
	KindAddress         Kind = "address"
	KindNAT             Kind = "nat-gateway"
	KindRouteTable      Kind = "route-table"
	KindSecurityGroup   Kind = "security-group"
	KindBalancer        Kind = "load-balancer"
	KindClassicBalancer Kind = "classic-load-balancer"
	KindTargetGroup     Kind = "target-group"
	KindInstance        Kind = "instance"
)

// Phase is where a resource is in its life. Kinds that are usable at once are always Usable.
type Phase int

// The phases of a resource.
const (
	Usable Phase = iota
	Starting
	Failed
	Leaving
	Gone
)

// Resource is what all kinds have in common.
type Resource struct {
	Kind Kind
	// ID is an EC2 id, an ARN, or the name of a classic load balancer.
	ID string
	// VPC is the VPC that the resource is in, or is attached to.
	VPC   string
	Tags  Tags
	Phase Phase
	// Failure is AWS's reason for the phase Failed.
	Failure string
}

func (r *Resource) resource() *Resource { return r }

func (r Resource) lookupKeys() []string {
	return []string{r.VPC, r.Tags[OwnerTag], r.Tags[NonceTag], ownedKey(r.Tags)}
}

// embedder is a pointer to a type that embeds Resource.
type embedder[T any] interface {
	*T
	resource() *Resource
}

// resourceSource makes a source whose items are looked up by id, VPC, owner or nonce.
func resourceSource[T any, P embedder[T]](list func(context.Context, *Account) ([]T, error)) *source[T] {
	return &source[T]{
		list:   list,
		id:     func(item T) string { return P(&item).resource().ID },
		groups: func(item T) []string { return P(&item).resource().lookupKeys() },
	}
}

// handler does, for one kind, what can be done to a resource of any kind.
type handler struct {
	find   func(context.Context, Age, ...string) ([]Resource, error)
	retag  func(context.Context, string, TagChange) error
	delete func(context.Context, string) error
}

func (a *Account) handlerFor(kind Kind) (handler, error) {
	retagEC2 := func(ctx context.Context, id string, change TagChange) error { return a.retagEC2(ctx, change, id) }
	switch kind {
	case KindVPC:
		return handle(vpcs.in(a), retagEC2, a.deleteVPC), nil
	case KindSubnet:
		return handle(subnets.in(a), retagEC2, a.deleteSubnet), nil
	case KindGateway:
		return handle(gateways.in(a), retagEC2, a.deleteGateway), nil
	case KindAddress:
		return handle(addresses.in(a), retagEC2, a.releaseAddress), nil
	case KindNAT:
		return handle(nats.in(a), retagEC2, a.deleteNAT), nil
	case KindRouteTable:
		return handle(routeTables.in(a), retagEC2, a.deleteRouteTable), nil
	case KindSecurityGroup:
		return handle(securityGroups.in(a), retagEC2, a.deleteSecurityGroup), nil
	case KindBalancer:
		return handle(networkBalancers.in(a), a.retagBalancer, a.deleteBalancer), nil
	case KindClassicBalancer:
		return handle(classicBalancers.in(a), a.retagClassic, a.deleteClassic), nil
	case KindTargetGroup:
		return handle(targetGroups.in(a), a.retagELB, a.deleteTargetGroup), nil
	case KindInstance:
		return a.instanceHandler(), nil
	default:
		return handler{}, fault.Permanentf("this release does not know resources of the kind %q; upgrade Bulkhead", kind)
	}
}

func handle[T any, P embedder[T]](v *view[T], retag func(context.Context, string, TagChange) error, remove func(context.Context, string) error) handler {
	return handler{
		find: func(ctx context.Context, age Age, keys ...string) ([]Resource, error) {
			items, err := v.group(ctx, age, keys...)
			return resourcesOf[T, P](items), err
		},
		retag: func(ctx context.Context, id string, change TagChange) error {
			return v.wrote(retag(ctx, id, change), id, func(item T) T {
				r := P(&item).resource()
				r.Tags = change.applyTo(r.Tags)
				return item
			})
		},
		delete: func(ctx context.Context, id string) error {
			err := remove(ctx, id)
			if err != nil && !fault.IsBusy(err) {
				v.expire()
			}
			return err
		},
	}
}

func (a *Account) instanceHandler() handler {
	return handler{
		find: func(ctx context.Context, age Age, keys ...string) ([]Resource, error) {
			instances, err := a.Instances(ctx, age, keys...)
			return each(instances, Instance.Resource), err
		},
		retag: func(ctx context.Context, id string, change TagChange) error {
			instance, listed, err := ownedInstances.in(a).get(ctx, Recent, id)
			if err == nil && !listed {
				instance, _, err = a.Instance(ctx, id)
			}
			if err != nil {
				return err
			}
			instance.ID = id
			return a.RetagInstance(ctx, instance, change)
		},
		delete: a.TerminateInstance,
	}
}

// Resource returns what the instance has in common with other kinds.
func (i Instance) Resource() Resource {
	phases := map[string]Phase{"": Starting, InstancePending: Starting, InstanceShuttingDown: Leaving, InstanceTerminated: Gone}
	return Resource{Kind: KindInstance, ID: i.ID, VPC: i.VPCID, Tags: i.Tags, Phase: phases[i.State], Failure: i.StateReason}
}

func resourcesOf[T any, P embedder[T]](items []T) []Resource {
	return each(items, func(item T) Resource { return *P(&item).resource() })
}

// Find returns the resources of a kind that have any of the keys as their id, VPC, owner or nonce.
func (a *Account) Find(ctx context.Context, kind Kind, age Age, keys ...string) ([]Resource, error) {
	h, err := a.handlerFor(kind)
	if err != nil {
		return nil, err
	}
	return h.find(ctx, age, keys...)
}

// Retag changes a resource's tags.
func (a *Account) Retag(ctx context.Context, kind Kind, id string, change TagChange) error {
	h, err := a.handlerFor(kind)
	if err != nil {
		return err
	}
	return h.retag(ctx, id, change)
}

// Delete removes a resource, after undoing its own attachments. A NAT gateway or an instance
// only starts to leave. The error for a resource that AWS cannot find is NotFound.
func (a *Account) Delete(ctx context.Context, kind Kind, id string) error {
	h, err := a.handlerFor(kind)
	if err != nil {
		return err
	}
	if id == "" {
		return fmt.Errorf("delete a %s without an id; this is a bug in Bulkhead", kind)
	}
	return h.delete(ctx, id)
}

// created records the result of a create.
func (v *view[T]) created(item T) (string, error) {
	id := v.source.id(item)
	if id == "" {
		return "", errNoID
	}
	v.put(item)
	return id, nil
}

// wrote records the result of a change. A failure suggests that the view is out of date.
func (v *view[T]) wrote(err error, id string, change func(T) T) error {
	if err == nil {
		v.edit(id, change)
	} else if !fault.IsThrottled(err) {
		v.expire()
	}
	return Plain(err)
}

// deleted records the result of a delete.
func (v *view[T]) deleted(err error, id string) error {
	if err == nil {
		v.remove(id)
	}
	return Plain(err)
}
