package awssim

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(createTags)
	handle(deleteTags)
}

// checkTags applies the limits that all services share. They differ in the error code.
func checkTags(tags map[string]string, code string) error {
	if len(tags) > 50 {
		return refuse("TagLimitExceeded", "The maximum number of Tags for a resource has been reached.")
	}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		switch {
		case key == "" || utf8.RuneCountInString(key) > 128:
			return refuse(code, "Tag key '%s' must have 1 to 128 characters", key)
		case utf8.RuneCountInString(tags[key]) > 256:
			return refuse(code, "The value of tag '%s' exceeds the maximum length of 256 characters", key)
		case strings.HasPrefix(key, "aws:"):
			return refuse(code, "Tag keys starting with 'aws:' are reserved for internal use")
		}
	}
	return nil
}

// withTags returns old with the given tags laid over it, if the result is within the limits.
func withTags[Tag any](old map[string]string, given []Tag, code string, split func(Tag) (key, value *string)) (map[string]string, error) {
	merged := maps.Clone(old)
	seen := map[string]bool{}
	for _, tag := range given {
		k, v := split(tag)
		if seen[value(k)] {
			return nil, refuse(code, "Duplicate tag key '%s' specified.", value(k))
		}
		seen[value(k)] = true
		put(&merged, value(k), value(v))
	}
	return merged, checkTags(merged, code)
}

func renderTags[Tag any](tags map[string]string, join func(key, value *string) Tag) []Tag {
	return each(slices.Sorted(maps.Keys(tags)), func(key string) Tag { return join(&key, new(tags[key])) })
}

func withEC2Tags(old map[string]string, given []ec2types.Tag) (map[string]string, error) {
	return withTags(old, given, "InvalidParameterValue", func(t ec2types.Tag) (_, _ *string) { return t.Key, t.Value })
}

func (r *Resource) ec2Tags() []ec2types.Tag {
	return renderTags(r.Tags, func(k, v *string) ec2types.Tag { return ec2types.Tag{Key: k, Value: v} })
}

// tagsAtCreation returns the tags for one resource type. Others names the further types that the call may tag.
func tagsAtCreation(specs []ec2types.TagSpecification, wanted ec2types.ResourceType, others ...ec2types.ResourceType) (map[string]string, error) {
	var given []ec2types.Tag
	for _, spec := range specs {
		switch {
		case len(spec.Tags) == 0:
			return nil, invalidValue("Tag specification must have at least one tag")
		case spec.ResourceType == wanted:
			given = append(given, spec.Tags...)
		case !slices.Contains(others, spec.ResourceType):
			return nil, invalidValue("'%s' is not a valid taggable resource type for this operation.", spec.ResourceType)
		}
	}
	return withEC2Tags(nil, given)
}

func baseOf[T stored](k kind[T], items table[T], id string) (*Resource, error) {
	item, err := k.get(items, &id)
	if err != nil {
		return nil, err
	}
	return item.base(), nil
}

func (r *request) taggable(id string) (*Resource, error) {
	switch prefix, _, _ := strings.Cut(id, "-"); prefix {
	case "vpc":
		return baseOf(vpcs, r.VPCs, id)
	case "subnet":
		return baseOf(subnets, r.Subnets, id)
	case "igw":
		return baseOf(internetGateways, r.InternetGateways, id)
	case "eipalloc":
		return baseOf(addresses, r.Addresses, id)
	case "nat":
		return baseOf(natGateways, r.NATGateways, id)
	case "rtb":
		return baseOf(routeTables, r.RouteTables, id)
	case "vpce":
		return baseOf(endpoints, r.Endpoints, id)
	case "sg":
		return baseOf(securityGroups, r.Groups, id)
	case "eni":
		return baseOf(interfaces, r.Interfaces, id)
	case "i":
		return baseOf(instances, r.Instances, id)
	case "lt":
		return baseOf(launchTemplates, r.LaunchTemplates, id)
	case "vol":
		return baseOf(volumes, r.Volumes, id)
	}
	return nil, refuse("InvalidID", "The ID '%s' is not valid", id)
}

// retag changes the tags of all the resources, or of none.
func retag(ids []string, find func(string) (*Resource, error), edit func(map[string]string) (map[string]string, error)) error {
	edited := map[*Resource]map[string]string{}
	for _, id := range ids {
		resource, err := find(id)
		if err != nil {
			return err
		}
		if edited[resource], err = edit(maps.Clone(resource.Tags)); err != nil {
			return err
		}
	}
	for resource, tags := range edited {
		resource.Tags = tags
	}
	return nil
}

func dropKeys(keys []string) func(map[string]string) (map[string]string, error) {
	return func(tags map[string]string) (map[string]string, error) {
		maps.DeleteFunc(tags, func(key, _ string) bool { return slices.Contains(keys, key) })
		return tags, nil
	}
}

func createTags(r *request, in *ec2.CreateTagsInput) (*ec2.CreateTagsOutput, error) {
	if len(in.Tags) == 0 {
		return nil, missingParameter("tagSet")
	}
	return &ec2.CreateTagsOutput{}, retag(in.Resources, r.taggable, func(tags map[string]string) (map[string]string, error) {
		return withEC2Tags(tags, in.Tags)
	})
}

func deleteTags(r *request, in *ec2.DeleteTagsInput) (*ec2.DeleteTagsOutput, error) {
	return &ec2.DeleteTagsOutput{}, retag(in.Resources, r.taggable, func(tags map[string]string) (map[string]string, error) {
		if len(in.Tags) == 0 {
			return nil, nil // As on EC2, naming no tag deletes them all.
		}
		for _, tag := range in.Tags {
			if tag.Value == nil || *tag.Value == tags[value(tag.Key)] {
				delete(tags, value(tag.Key))
			}
		}
		return tags, nil
	})
}
