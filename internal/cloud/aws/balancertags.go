package aws

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// tagBatch is the most resources that one DescribeTags call takes.
const tagBatch = 20

// tagReader returns the tags of up to tagBatch resources, by id.
type tagReader func(ctx context.Context, ids []string) (map[string]Tags, error)

// tagMemo spares those who wait for one balancer from reading the tags of
// all again and again. Only its source's list uses it, and those take turns.
type tagMemo struct {
	since time.Time
	tags  map[string]Tags
}

// withTags fills in the tags that Elastic Load Balancing leaves out of its lists.
// It drops the items whose tags cannot be read, since nothing says whose they are.
func withTags[T any, P embedder[T]](ctx context.Context, memo *tagMemo, items []T, read tagReader) ([]T, error) {
	if time.Since(memo.since) >= time.Duration(Recent)/2 {
		*memo = tagMemo{since: time.Now(), tags: map[string]Tags{}}
	}
	var unread []string
	for _, r := range resourcesOf[T, P](items) {
		// A classic balancer's id is only a name, which may have passed to another.
		if _, known := memo.tags[r.ID]; !known || r.Kind == KindClassicBalancer {
			delete(memo.tags, r.ID)
			unread = append(unread, r.ID)
		}
	}
	for batch := range slices.Chunk(sorted(unread), tagBatch) {
		if err := readTags(ctx, batch, read, memo.tags); err != nil {
			return nil, err
		}
	}
	var tagged []T
	for _, item := range items {
		r := P(&item).resource()
		if tags, known := memo.tags[r.ID]; known {
			r.Tags = tags
			tagged = append(tagged, item)
		}
	}
	return tagged, nil
}

// readTags halves a batch that fails because some of it has just been deleted.
func readTags(ctx context.Context, ids []string, read tagReader, into map[string]Tags) error {
	tags, err := read(ctx, ids)
	maps.Copy(into, tags)
	if !fault.IsNotFound(err) || len(ids) == 1 {
		return fault.Ignore(err, fault.NotFound)
	}
	if err := readTags(ctx, ids[:len(ids)/2], read, into); err != nil {
		return err
	}
	return readTags(ctx, ids[len(ids)/2:], read, into)
}

// confirmOwner checks that a create made something. Given the name and
// settings of an existing resource, Elastic Load Balancing returns that instead.
func confirmOwner(ctx context.Context, made Resource, name string, read tagReader) error {
	if made.ID == "" {
		return errNoID
	}
	found, err := read(ctx, []string{made.ID})
	if fault.Ignore(err, fault.NotFound) != nil {
		return fault.Mark(err, 0) // the create itself was not refused
	}
	if tags := found[made.ID]; len(tags) > 0 && tags[OwnerTag] != made.Tags[OwnerTag] {
		return fault.Permanentf("the name %s is taken by %s, which is not this cluster's; choose another name", name, made.ID)
	}
	return nil
}

func (a *Account) readELBTags(ctx context.Context, arns []string) (map[string]Tags, error) {
	out, err := a.elbv2.DescribeTags(ctx, &elbv2.DescribeTagsInput{ResourceArns: arns})
	if err != nil {
		return nil, Plain(err)
	}
	found := map[string]Tags{}
	for _, description := range out.TagDescriptions {
		tags := Tags{}
		for _, tag := range description.Tags {
			tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
		}
		found[aws.ToString(description.ResourceArn)] = tags
	}
	return found, nil
}

func (t Tags) toELB() []elbv2types.Tag {
	return each(t.Keys(), func(key string) elbv2types.Tag { return elbv2types.Tag{Key: &key, Value: new(t[key])} })
}

func (a *Account) retagELB(ctx context.Context, arn string, change TagChange) error {
	var err error
	if len(change.Set) > 0 {
		_, err = a.elbv2.AddTags(ctx, &elbv2.AddTagsInput{ResourceArns: []string{arn}, Tags: change.Set.toELB()})
	}
	if err == nil && len(change.Remove) > 0 {
		_, err = a.elbv2.RemoveTags(ctx, &elbv2.RemoveTagsInput{ResourceArns: []string{arn}, TagKeys: change.Remove})
	}
	return Plain(err)
}
