package awssim

import (
	"cmp"
	"slices"
	"strings"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

func init() {
	handle(createBalancer)
	handle(describeBalancers)
	handle(deleteBalancer)
	handle(setBalancerSubnets)
	handle(setBalancerGroups)
	handle(describeBalancerAttributes)
	handle(modifyBalancerAttributes)
	handle(describeBalancerTags)
	handle(addBalancerTags)
	handle(removeBalancerTags)
}

// Balancer is a simulated network or application load balancer. Its ID is its ARN.
type Balancer struct {
	Frontend
	Type       elbv2types.LoadBalancerTypeEnum
	State      elbv2types.LoadBalancerStateEnum
	Attributes map[string]string
}

const deletionProtection = "deletion_protection.enabled"

func balancerNotFound() error {
	return refuse("LoadBalancerNotFound", "One or more load balancers not found")
}

func (r *request) balancer(arn *string) (*Balancer, error) {
	if found := r.Balancers[value(arn)]; found != nil {
		return found, nil
	}
	return nil, balancerNotFound()
}

func (r *request) renderBalancer(b *Balancer) elbv2types.LoadBalancer {
	return elbv2types.LoadBalancer{
		LoadBalancerArn: new(b.ID), LoadBalancerName: new(b.Name), DNSName: new(b.DNSName), VpcId: new(b.VPC), Type: b.Type,
		Scheme: elbv2types.LoadBalancerSchemeEnum(b.Scheme), State: &elbv2types.LoadBalancerState{Code: b.State}, CreatedTime: new(b.Created),
		IpAddressType: elbv2types.IpAddressTypeIpv4, SecurityGroups: slices.Clone(b.Groups),
		AvailabilityZones: each(b.Subnets, func(id string) elbv2types.AvailabilityZone {
			return elbv2types.AvailabilityZone{SubnetId: &id, ZoneName: new(r.Subnets[id].Zone)}
		}),
	}
}

func withBalancerTags(old map[string]string, given []elbv2types.Tag) (map[string]string, error) {
	return withTags(old, given, "ValidationError", func(t elbv2types.Tag) (_, _ *string) { return t.Key, t.Value })
}

func mappedSubnets(plain []string, mappings []elbv2types.SubnetMapping) []string {
	return slices.Concat(plain, each(mappings, func(m elbv2types.SubnetMapping) string { return value(m.SubnetId) }))
}

func createBalancer(r *request, in *elbv2.CreateLoadBalancerInput) (*elbv2.CreateLoadBalancerOutput, error) {
	wanted := &Balancer{
		Frontend: Frontend{
			Name: value(in.Name), Scheme: cmp.Or(string(in.Scheme), internetFacing),
			Subnets: mappedSubnets(in.Subnets, in.SubnetMappings), Groups: slices.Clone(in.SecurityGroups),
		},
		Type: cmp.Or(in.Type, elbv2types.LoadBalancerTypeEnumApplication), State: elbv2types.LoadBalancerStateEnumProvisioning,
		Attributes: map[string]string{"load_balancing.cross_zone.enabled": "false", deletionProtection: "false"},
	}
	// A repeat gets the first balancer, whose tags stay as they are.
	balancer, exists := r.Balancers.first(func(b *Balancer) bool { return b.Name == wanted.Name })
	if exists && (balancer.Type != wanted.Type || !balancer.sameAs(wanted.Frontend)) {
		return nil, refuse("DuplicateLoadBalancerName", "A load balancer with the same name '%s' exists, but with different settings", wanted.Name)
	}
	if !exists {
		if err := r.addBalancer(wanted, in.Tags); err != nil {
			return nil, err
		}
		balancer = wanted
	}
	return &elbv2.CreateLoadBalancerOutput{LoadBalancers: []elbv2types.LoadBalancer{r.renderBalancer(balancer)}}, nil
}

func (r *request) addBalancer(b *Balancer, given []elbv2types.Tag) error {
	tags, err := withBalancerTags(nil, given)
	if err != nil {
		return err
	}
	if err := r.checkNewFrontend(&b.Frontend); err != nil {
		return err
	}
	suffix := r.unique(16)
	b.Label, b.InterfaceType = "app/"+b.Name+"/"+suffix, "interface"
	if b.Type == elbv2types.LoadBalancerTypeEnumNetwork {
		b.Label, b.InterfaceType = "net/"+b.Name+"/"+suffix, "network_load_balancer"
	}
	b.Resource = r.newResource(r.arn("elasticloadbalancing", "loadbalancer/"+b.Label), tags)
	b.DNSName = b.Name + "-" + suffix + ".elb." + r.Name + "." + publicDomain
	r.wire(&r.Balancers.add(b).Frontend)
	r.schedule(r.delays.Balancer, balancerSettles, b.ID)
	return nil
}

func describeBalancers(r *request, in *elbv2.DescribeLoadBalancersInput) (*elbv2.DescribeLoadBalancersOutput, error) {
	names, nameOf := in.LoadBalancerArns, idOf[*Balancer]
	if len(in.Names) > 0 {
		names, nameOf = in.Names, func(b *Balancer) string { return b.Name }
	}
	found, next, err := listNamed(r, r.Balancers, names, nameOf, balancerNotFound(), in.PageSize, in.Marker)
	return &elbv2.DescribeLoadBalancersOutput{LoadBalancers: each(found, r.renderBalancer), NextMarker: next}, err
}

// deleteBalancer succeeds for a balancer that is already gone, as on AWS.
func deleteBalancer(r *request, in *elbv2.DeleteLoadBalancerInput) (*elbv2.DeleteLoadBalancerOutput, error) {
	if balancer := r.Balancers[value(in.LoadBalancerArn)]; balancer != nil {
		if balancer.Attributes[deletionProtection] == "true" {
			return nil, refuse("OperationNotPermitted", "Load balancer '%s' cannot be deleted because deletion protection is enabled", balancer.ID)
		}
		r.Listeners.drop(func(l *Listener) bool { return l.Balancer == balancer.ID })
		r.releaseInterfaces(balancer.holder())
		delete(r.Balancers, balancer.ID)
	}
	return &elbv2.DeleteLoadBalancerOutput{}, nil
}

func setBalancerSubnets(r *request, in *elbv2.SetSubnetsInput) (*elbv2.SetSubnetsOutput, error) {
	balancer, err := r.balancer(in.LoadBalancerArn)
	if err != nil {
		return nil, err
	}
	err = r.move(&balancer.Frontend, mappedSubnets(in.Subnets, in.SubnetMappings), balancer.Groups)
	return &elbv2.SetSubnetsOutput{AvailabilityZones: r.renderBalancer(balancer).AvailabilityZones}, err
}

func setBalancerGroups(r *request, in *elbv2.SetSecurityGroupsInput) (*elbv2.SetSecurityGroupsOutput, error) {
	balancer, err := r.balancer(in.LoadBalancerArn)
	if err != nil {
		return nil, err
	}
	if balancer.Type == elbv2types.LoadBalancerTypeEnumNetwork && (len(balancer.Groups) == 0 || len(in.SecurityGroups) == 0) {
		return nil, refuse("InvalidConfigurationRequest", "A network load balancer that was made without security groups cannot have any, and one that has some must keep one")
	}
	err = r.move(&balancer.Frontend, balancer.Subnets, in.SecurityGroups)
	return &elbv2.SetSecurityGroupsOutput{SecurityGroupIds: slices.Clone(balancer.Groups)}, err
}

func (b *Balancer) renderAttributes() []elbv2types.LoadBalancerAttribute {
	return renderTags(b.Attributes, func(k, v *string) elbv2types.LoadBalancerAttribute {
		return elbv2types.LoadBalancerAttribute{Key: k, Value: v}
	})
}

func describeBalancerAttributes(r *request, in *elbv2.DescribeLoadBalancerAttributesInput) (*elbv2.DescribeLoadBalancerAttributesOutput, error) {
	balancer, err := r.balancer(in.LoadBalancerArn)
	if err != nil {
		return nil, err
	}
	return &elbv2.DescribeLoadBalancerAttributesOutput{Attributes: balancer.renderAttributes()}, nil
}

func modifyBalancerAttributes(r *request, in *elbv2.ModifyLoadBalancerAttributesInput) (*elbv2.ModifyLoadBalancerAttributesOutput, error) {
	balancer, err := r.balancer(in.LoadBalancerArn)
	if err != nil {
		return nil, err
	}
	for _, attribute := range in.Attributes {
		balancer.Attributes[value(attribute.Key)] = value(attribute.Value)
	}
	return &elbv2.ModifyLoadBalancerAttributesOutput{Attributes: balancer.renderAttributes()}, nil
}

func (r *request) balancerPart(arn string) (*Resource, error) {
	switch {
	case r.Balancers[arn] != nil:
		return r.Balancers[arn].base(), nil
	case r.TargetGroups[arn] != nil:
		return r.TargetGroups[arn].base(), nil
	case r.Listeners[arn] != nil:
		return r.Listeners[arn].base(), nil
	case strings.Contains(arn, ":targetgroup/"):
		return nil, targetGroupNotFound()
	case strings.Contains(arn, ":listener/"):
		return nil, listenerNotFound()
	}
	return nil, balancerNotFound()
}

func describeBalancerTags(r *request, in *elbv2.DescribeTagsInput) (*elbv2.DescribeTagsOutput, error) {
	out := &elbv2.DescribeTagsOutput{}
	for _, arn := range in.ResourceArns {
		part, err := r.balancerPart(arn)
		if err != nil {
			return nil, err
		}
		out.TagDescriptions = append(out.TagDescriptions, elbv2types.TagDescription{
			ResourceArn: &arn, Tags: renderTags(part.Tags, func(k, v *string) elbv2types.Tag { return elbv2types.Tag{Key: k, Value: v} }),
		})
	}
	return out, checkTagBatch(len(in.ResourceArns))
}

func addBalancerTags(r *request, in *elbv2.AddTagsInput) (*elbv2.AddTagsOutput, error) {
	return &elbv2.AddTagsOutput{}, retag(in.ResourceArns, r.balancerPart, func(tags map[string]string) (map[string]string, error) {
		return withBalancerTags(tags, in.Tags)
	})
}

func removeBalancerTags(r *request, in *elbv2.RemoveTagsInput) (*elbv2.RemoveTagsOutput, error) {
	return &elbv2.RemoveTagsOutput{}, retag(in.ResourceArns, r.balancerPart, dropKeys(in.TagKeys))
}
