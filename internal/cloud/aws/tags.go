package aws

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/bulkhead/bulkhead/internal/plan"
)

const (
	// OwnerTag holds the id of the cluster that owns a resource. It is the only proof of ownership.
	OwnerTag = "bulkhead.dev/owner"
	// ClusterTag holds the owner's "namespace/name", for people.
	ClusterTag = "bulkhead.dev/cluster"
	// NonceTag ties a resource to the journal entry of its create.
	NonceTag = "bulkhead.dev/nonce"
	// ResourceTag holds a resource's key in its cluster's plan, so that it can be found without the journal.
	ResourceTag = "bulkhead.dev/resource"
	// NameTag is the name that the AWS console shows.
	NameTag = "Name"
	// RoleTag holds what a resource is for, as Cluster API's AWS provider writes it.
	RoleTag = "sigs.k8s.io/cluster-api-provider-aws/role"

	// Owned is the value of ProviderTag and CloudTag on what goes with the cluster.
	Owned = "owned"
	// Shared is the value of CloudTag on what the cluster only uses.
	Shared = "shared"
)

// ProviderTag returns the key by which Cluster API's AWS provider knows a cluster's resources.
func ProviderTag(cluster string) string {
	return "sigs.k8s.io/cluster-api-provider-aws/cluster/" + cluster
}

// CloudTag returns the key by which the cloud controller knows a cluster's resources.
func CloudTag(cluster string) string { return "kubernetes.io/cluster/" + cluster }

// Owner is a cluster, as its resources' tags name it.
type Owner struct {
	// ID is random, and stays the same for the cluster's life.
	ID string
	// Namespace and Name are the Cluster's.
	Namespace, Name string
}

// Tags returns the tags that every resource of the cluster has.
func (o Owner) Tags(name, role string) Tags {
	return Tags{
		NameTag: name, RoleTag: role, ProviderTag(o.Name): Owned,
		OwnerTag: o.ID, ClusterTag: o.Namespace + "/" + o.Name,
	}
}

// Owns reports whether tags prove that a resource is the cluster's.
func (o Owner) Owns(tags Tags) bool { return o.ID != "" && tags[OwnerTag] == o.ID }

// Tags are a resource's tags. Methods never change their receiver.
type Tags map[string]string

// With returns the tags with others added. Later values win.
func (t Tags) With(others ...Tags) Tags {
	merged := make(Tags, len(t))
	maps.Copy(merged, t)
	for _, other := range others {
		maps.Copy(merged, other)
	}
	return merged
}

// Keys returns the keys in order.
func (t Tags) Keys() []string { return slices.Sorted(maps.Keys(t)) }

// TagChange is an edit of a resource's tags.
type TagChange struct {
	Set    Tags
	Remove []string
}

// Toward returns the change that gives t every tag in want. Of its other
// tags only those in formerly are removed, since the rest are not ours.
func (t Tags) Toward(want Tags, formerly []string) TagChange {
	var change TagChange
	for key, value := range want {
		if have, ok := t[key]; !ok || have != value {
			change.Set = change.Set.With(Tags{key: value})
		}
	}
	for _, key := range sorted(formerly) {
		_, present := t[key]
		if _, wanted := want[key]; present && !wanted {
			change.Remove = append(change.Remove, key)
		}
	}
	return change
}

// Empty reports whether the change does nothing.
func (c TagChange) Empty() bool { return len(c.Set) == 0 && len(c.Remove) == 0 }

// Diff describes the change to a resource that has the given tags.
func (c TagChange) Diff(have Tags) []plan.Change {
	var diff []plan.Change
	for _, key := range append(c.Set.Keys(), c.Remove...) {
		diff = append(diff, plan.Change{Field: "tag " + key, From: have[key], To: c.Set[key]})
	}
	return diff
}

func (c TagChange) applyTo(tags Tags) Tags {
	tags = tags.With(c.Set)
	for _, key := range c.Remove {
		delete(tags, key)
	}
	return tags
}

func tagsFromEC2(in []ec2types.Tag) Tags {
	tags := make(Tags, len(in))
	for _, tag := range in {
		if tag.Key != nil {
			tags[*tag.Key] = aws.ToString(tag.Value)
		}
	}
	return tags
}

func (t Tags) toEC2() []ec2types.Tag {
	return each(t.Keys(), func(key string) ec2types.Tag { return ec2types.Tag{Key: &key, Value: new(t[key])} })
}

// atCreation puts the tags on the kinds of resource that one call makes.
func (t Tags) atCreation(kinds ...ec2types.ResourceType) []ec2types.TagSpecification {
	if len(t) == 0 {
		return nil
	}
	return each(kinds, func(kind ec2types.ResourceType) ec2types.TagSpecification {
		return ec2types.TagSpecification{ResourceType: kind, Tags: t.toEC2()}
	})
}

// retagEC2 changes the tags of EC2 resources of any kind. The caller updates their view.
func (a *Account) retagEC2(ctx context.Context, change TagChange, ids ...string) error {
	if len(change.Set) > 0 {
		if _, err := a.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: change.Set.toEC2()}); err != nil {
			return Plain(err)
		}
	}
	if len(change.Remove) == 0 {
		return nil
	}
	keys := each(change.Remove, func(key string) ec2types.Tag { return ec2types.Tag{Key: &key} })
	_, err := a.ec2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: ids, Tags: keys})
	return Plain(err)
}
