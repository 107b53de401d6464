package machine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// groupChoice is the security groups that a machine should have.
type groupChoice struct {
	ids []string
	// incomplete says that some groups are not known, so ids must not be applied.
	incomplete bool
	// unmatched holds filters that match nothing, which hold nothing else up.
	unmatched problems
	// invalid holds entries that cannot be attached.
	invalid problems
}

// chooseGroups resolves the cluster's own groups and the additional ones. attached
// needs no checking, which keeps a machine at rest from costing any call.
func chooseGroups(ctx context.Context, account *aws.Account, s subject, attached []string) (groupChoice, error) {
	var choice groupChoice
	roles := []awsv1.SecurityGroupRole{awsv1.SecurityGroupNode, awsv1.SecurityGroupLB}
	if s.isControlPlane() {
		roles = append(roles, awsv1.SecurityGroupControlPlane)
	}
	var wanted []groupEntry
	for _, role := range roles {
		if id := s.infra.Spec.SecurityGroupOverrides[role]; id != "" {
			wanted = append(wanted, groupEntry{fmt.Sprintf("securityGroupOverrides[%s]", role), awsv1.AWSResourceReference{ID: id}})
		} else if id := s.cluster.Status.Network.SecurityGroups[role].ID; id != "" {
			choice.ids = append(choice.ids, id)
		} else {
			choice.incomplete = true
		}
	}
	overrides := len(wanted)
	for i, ref := range s.infra.Spec.AdditionalSecurityGroups {
		wanted = append(wanted, groupEntry{fmt.Sprintf("additionalSecurityGroups[%d]", i), ref})
	}
	for i, entry := range wanted {
		if err := choice.add(ctx, account, s.cluster.Status.Network.VPCID, entry, attached); err != nil {
			return groupChoice{incomplete: true}, fmt.Errorf("look up spec.%s: %w", entry.field, err)
		}
		// Without its override, the machine would lose one of the cluster's own groups.
		choice.incomplete = choice.incomplete || (i < overrides && len(choice.invalid) > 0)
	}
	slices.Sort(choice.ids)
	choice.ids = slices.Compact(choice.ids)
	return choice, nil
}

type groupEntry struct {
	field string
	ref   awsv1.AWSResourceReference
}

func (c *groupChoice) add(ctx context.Context, account *aws.Account, vpcID string, entry groupEntry, attached []string) error {
	ref := entry.ref
	if ref.ID == "" && len(ref.Filters) == 0 {
		c.invalid = append(c.invalid, problemf(entry.field, "names no security group; give it an id or filters, or remove the entry"))
		return nil
	}
	if slices.Contains(attached, ref.ID) {
		c.ids = append(c.ids, ref.ID)
		return nil
	}
	ids, err := matching(func(age aws.Age) ([]string, error) {
		return account.MatchGroups(ctx, age, vpcID, filtersOf(ref, "group-id"))
	})
	switch {
	case isBadFilter(err):
		c.invalid = append(c.invalid, problemf(entry.field+".filters", "%v; use the filter names of EC2's DescribeSecurityGroups", err))
	case err != nil:
		return err
	case len(ids) > 0:
		c.ids = append(c.ids, ids...)
	case ref.ID != "":
		c.invalid = append(c.invalid, problemf(entry.field+".id", "there is no security group %q in %s; name a group of that VPC", ref.ID, describeVPC(vpcID)))
	default:
		c.unmatched = append(c.unmatched, problemf(entry.field+".filters", "%s matches no security group in %s; create the group, or correct the filter",
			describeFilters(ref.Filters), describeVPC(vpcID)))
	}
	return nil
}

// matching accepts an old answer only if it found something, since the user may just have made what was missing.
func matching[T any](ask func(aws.Age) ([]T, error)) ([]T, error) {
	found, err := ask(aws.Recent)
	if err == nil && len(found) == 0 {
		return ask(aws.Fresh)
	}
	return found, err
}

func isBadFilter(err error) bool {
	code := aws.Code(err)
	return fault.IsPermanent(err) && (strings.HasPrefix(code, "InvalidParameter") || strings.Contains(code, "Filter"))
}

// filtersOf turns an id into a filter too, so that either is limited to the cluster's VPC.
func filtersOf(ref awsv1.AWSResourceReference, idFilter string) []aws.Filter {
	if ref.ID != "" {
		return []aws.Filter{aws.ExactFilter(idFilter, ref.ID)}
	}
	var filters []aws.Filter
	for _, filter := range ref.Filters {
		filters = append(filters, aws.Filter(filter))
	}
	return filters
}

func describeFilters(filters []awsv1.Filter) string {
	var parts []string
	for _, filter := range filters {
		parts = append(parts, fmt.Sprintf("%q = %q", filter.Name, filter.Values))
	}
	return strings.Join(parts, " and ")
}

func describeVPC(id string) string {
	if id == "" {
		return "the cluster's VPC, which is still to be made"
	}
	return "the cluster's VPC " + id
}
