// Package pool runs one Auto Scaling group and its launch template for each AWSMachinePool.
package pool

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest/awsrules"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster"
	"github.com/bulkhead/bulkhead/internal/provider/aws/machine"
)

const (
	// detachedTag marks an instance that a roll has taken out of its group.
	detachedTag = "bulkhead.dev/detached"
	// tagsAnnotation lists the keys that came from a spec. Only those are ever removed.
	tagsAnnotation = "bulkhead.dev/applied-tags"

	templateKey plan.Key = "launch-template"
	versionKey  plan.Key = "launch-template#version"
	groupKey    plan.Key = "scaling-group"
)

// subject is one pool with what it depends on in the store.
type subject struct {
	infra   *awsv1.AWSMachinePool
	cluster *awsv1.AWSCluster
	// pool may be nil during a deletion.
	pool    *clusterv1.MachinePool
	journal map[plan.Key]plan.Entry
	// digest is the pool's contract.PoolDigest. userData is nil until there is some for that digest.
	digest   string
	userData []byte
}

func (s subject) owner() aws.Owner { return cluster.OwnerOf(s.cluster) }

func (s subject) tag() string { return s.infra.Namespace + "/" + s.infra.Name }

// name is that of both the group and the template. AWS keeps names unique, so no retry can make a second.
func (s subject) name() string {
	const longest = 100
	return fmt.Sprintf("%.*s-%.4x", longest, s.infra.Name, sha256.Sum256([]byte(s.owner().ID+s.tag())))
}

func (s subject) formerTags() []string {
	var keys []string
	_ = json.Unmarshal([]byte(s.infra.Annotations[tagsAnnotation]), &keys) // at worst an old tag stays
	return keys
}

func (s subject) userTags() []string {
	return aws.Tags(s.cluster.Spec.AdditionalTags).With(s.infra.Spec.AdditionalTags).Keys()
}

// settings stands for all that an instance must be replaced to get. Instances are judged by it, so it must never change by itself.
func (s subject) settings() string {
	spec := s.infra.Spec.AWSLaunchTemplate
	spec.Name, spec.VersionNumber = "", nil
	spec.InstanceMetadataOptions = new(awsrules.MetadataOptions(s.infra.Spec.MachineSpec()))
	spec.AdditionalSecurityGroups = slices.SortedFunc(slices.Values(spec.AdditionalSecurityGroups), func(a, b awsv1.AWSResourceReference) int {
		return cmp.Compare(digestOf(a), digestOf(b))
	})
	return digestOf([]any{spec, s.digest})
}

func digestOf(value any) string {
	text, _ := json.Marshal(value) // plain data always encodes
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// observation is what the cloud shows of a pool. A nil group or template proves nothing.
type observation struct {
	group    *aws.ScalingGroup
	template *aws.LaunchTemplate
	versions []aws.TemplateVersion
	// instances have the pool's tag, whether they are in the group or not.
	instances []aws.Instance
}

func (o observation) detached() []aws.Instance {
	return slices.DeleteFunc(slices.Clone(o.instances), func(i aws.Instance) bool { return i.Tags[detachedTag] == "" })
}

func observe(ctx context.Context, account *aws.Account, s subject, age aws.Age) (o observation, err error) {
	if s.owner().ID == "" {
		return o, nil
	}
	groups, groupsErr := account.ScalingGroups(ctx, age, s.name())
	templates, templatesErr := account.LaunchTemplates(ctx, aws.Recent, s.tag())
	o.instances, err = account.Instances(ctx, age, s.tag())
	if err = cmp.Or(err, groupsErr, templatesErr); err != nil {
		return o, err
	}
	o.instances = slices.DeleteFunc(o.instances, func(i aws.Instance) bool { return !s.owner().Owns(i.Tags) })
	// The shared lists go by tags, which someone may have removed.
	if len(groups) > 0 {
		o.group = &groups[0]
	} else if group, found, err := account.ScalingGroup(ctx, s.journal[groupKey].ID); err != nil {
		return o, err
	} else if found {
		o.group = &group
	}
	if i := slices.IndexFunc(templates, func(t aws.LaunchTemplate) bool { return s.owner().Owns(t.Tags) }); i >= 0 {
		o.template = &templates[i]
	} else if template, found, err := account.LaunchTemplate(ctx, aws.TemplateRef{ID: s.journal[templateKey].ID}); err != nil || !found {
		return o, err
	} else {
		o.template = &template
	}
	o.versions, err = account.TemplateVersions(ctx, aws.Recent, o.template.ID)
	return o, fault.Ignore(err, fault.NotFound)
}

// choices is what a pool's references come to in the cloud.
type choices struct {
	machine.Template
	subnets []awsv1.SubnetStatus
}

func choose(ctx context.Context, account *aws.Account, s subject, thorough bool) (c choices, err error) {
	like := &awsv1.AWSMachine{ObjectMeta: metav1.ObjectMeta{Namespace: s.infra.Namespace, Name: s.infra.Name}, Spec: s.infra.Spec.MachineSpec()}
	if c.Template, err = machine.TemplateFor(ctx, account, s.cluster, like, s.pool.Spec.Template.Spec.Version, thorough); err != nil {
		return c, err
	}
	c.Launch.Tags = c.Launch.Tags.With(aws.Tags{aws.PoolTag: s.tag()})
	for _, findings := range [][]plan.Finding{c.Problems, c.Warnings} {
		for i := range findings {
			findings[i].Field = "spec.awsLaunchTemplate." + findings[i].Field
		}
	}
	return c, c.chooseSubnets(ctx, account, s)
}

func (c *choices) chooseSubnets(ctx context.Context, account *aws.Account, s subject) error {
	spec, network := s.infra.Spec, s.cluster.Status.Network
	refuse := func(field, format string, args ...any) {
		c.Problems = append(c.Problems, plan.Finding{Field: field, Message: fmt.Sprintf(format, args...)})
	}
	unmade := slices.ContainsFunc(network.Subnets, func(subnet awsv1.SubnetStatus) bool { return subnet.ResourceID == "" })
	for i, ref := range spec.Subnets {
		found, err := machine.SubnetsNamed(ctx, account, network, ref)
		if err != nil {
			return err
		}
		if c.subnets = append(c.subnets, found...); len(found) == 0 && (!unmade || ref.ID != "") {
			refuse(fmt.Sprintf("spec.subnets[%d]", i), "matches no subnet of the cluster's VPC; name one of its subnets")
		}
	}
	if len(spec.Subnets) > 0 {
		return nil
	}
	zones, kind := spec.AvailabilityZones, cmp.Or(spec.AvailabilityZoneSubnetType, "private")
	if len(zones) == 0 {
		zones = s.pool.Spec.FailureDomains
	}
	c.subnets = slices.DeleteFunc(slices.Clone(network.Subnets), func(subnet awsv1.SubnetStatus) bool {
		return (len(zones) > 0 && !slices.Contains(zones, subnet.AvailabilityZone)) || (kind != "all" && subnet.IsPublic != (kind == "public"))
	})
	for _, zone := range zones {
		if !slices.Contains(c.zones(), zone) {
			refuse("spec.availabilityZones", "the cluster has no %s subnet in %q; add one, or choose another zone", kind, zone)
		}
	}
	if len(zones)+len(c.subnets) == 0 {
		refuse("spec.availabilityZoneSubnetType", "the cluster has no %s subnet; add one, or choose another type", kind)
	}
	return nil
}

func (c choices) zones() []string {
	return c.distinct(func(s awsv1.SubnetStatus) string { return s.AvailabilityZone })
}

func (c choices) subnetIDs() []string {
	return c.distinct(func(s awsv1.SubnetStatus) string { return cmp.Or(s.ResourceID, s.ID) })
}

func (c choices) distinct(of func(awsv1.SubnetStatus) string) (values []string) {
	for _, subnet := range c.subnets {
		values = append(values, of(subnet))
	}
	slices.Sort(values)
	return slices.Compact(values)
}
