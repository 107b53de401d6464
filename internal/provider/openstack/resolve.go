package openstack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/fault"
)

var specPath = field.NewPath("spec")

// fieldProblem is a fault that an edit of one field can mend.
type fieldProblem struct {
	path    *field.Path
	message string
	// minor says that the rest of the spec can be applied without this field.
	minor bool
	// unmatched says that a Neutron filter matched nothing, which making the cluster's own resources may change.
	unmatched bool
}

func (p *fieldProblem) Error() string { return p.path.String() + ": " + p.message }

func (p *fieldProblem) asFault() error { return fault.Mark(p, fault.Permanent|fault.Refused) }

func invalid(path *field.Path, format string, args ...any) error {
	return (&fieldProblem{path: path, message: fmt.Sprintf(format, args...)}).asFault()
}

// resolver looks up what a spec refers to. It gathers every problem, but stops reading at the first failure.
type resolver struct {
	account  *cloud.Account
	problems []error
	// blocked says that some problem is not minor.
	blocked bool
	err     error
}

func (r *resolver) note(problem *fieldProblem) {
	if r.err == nil {
		r.problems, r.blocked = append(r.problems, problem.asFault()), r.blocked || !problem.minor
	}
}

func (r *resolver) refuse(path *field.Path, format string, args ...any) {
	r.note(&fieldProblem{path: path, message: fmt.Sprintf(format, args...)})
}

func search[T any](ctx context.Context, r *resolver, kind cloud.Kind[T], query cloud.Query) (items []T) {
	if r.err == nil {
		items, r.err = kind.List(ctx, r.account, query)
	}
	return items
}

func fetch[T any](ctx context.Context, r *resolver, kind cloud.Kind[T], id string) (item T, found bool) {
	if r.err == nil {
		item, found, r.err = kind.Get(ctx, r.account, id)
	}
	return item, found
}

func byID[T any](ctx context.Context, r *resolver, kind cloud.Kind[T], path *field.Path, id string) T {
	item, found := fetch(ctx, r, kind, id)
	if !found {
		r.refuse(path, "the project sees no %s %q; name one that exists", kind.Noun, id)
	}
	return item
}

func only[T cloud.Resource](r *resolver, kind cloud.Kind[T], path *field.Path, filter any, matches []T) (item T) {
	switch len(matches) {
	case 1:
		return matches[0]
	case 0:
		r.note(&fieldProblem{
			path: path, unmatched: !kind.TakesTagsAtCreation(),
			message: fmt.Sprintf("no %s matches %s; name one that the project can see", kind.Noun, asJSON(filter)),
		})
	default:
		r.refuse(path, "%d %ss match %s: %s; narrow the filter, or give an id", len(matches), kind.Noun, asJSON(filter), sample(matches))
	}
	return item
}

func sample[T cloud.Resource](items []T) string {
	labels := distinct(each(items, func(item T) string { return label(item.Common()) }))
	const most = 5
	if len(labels) > most {
		labels = append(labels[:most], "…")
	}
	return strings.Join(labels, ", ")
}

// named compares names itself, since some services take a name for a pattern and some have no such filter.
func named[T cloud.Resource](items []T, name string) []T {
	return where(items, func(item T) bool { return item.Common().Name == name })
}

func byName[T cloud.Resource](ctx context.Context, r *resolver, kind cloud.Kind[T], path *field.Path, ref infrav1.NamedReference) T {
	if ref.ID != "" {
		return byID(ctx, r, kind, path.Child("id"), ref.ID)
	}
	return only(r, kind, path.Child("filter", "name"), ref.Filter, named(search(ctx, r, kind, nil), ref.Filter.Name))
}

func byReference[T cloud.Resource](ctx context.Context, r *resolver, kind cloud.Kind[T], path *field.Path, ref infrav1.Reference, extra ...string) T {
	if ref.ID != "" {
		return byID(ctx, r, kind, path.Child("id"), ref.ID)
	}
	return only(r, kind, path.Child("filter"), ref.Filter, search(ctx, r, kind, filterQuery(ref.Filter, extra...)))
}

// subnet looks on one network, unless networkID is empty.
func (r *resolver) subnet(ctx context.Context, path *field.Path, ref infrav1.SubnetReference, networkID string) cloud.Subnet {
	if ref.ID != "" {
		subnet := byID(ctx, r, cloud.Subnets, path.Child("id"), ref.ID)
		if subnet.ID != "" && networkID != "" && subnet.NetworkID != networkID {
			r.refuse(path.Child("id"), "subnet %s is not on network %s; name one that is", subnet.ID, networkID)
		}
		return subnet
	}
	filter := ref.Filter
	query := filterQuery(filter.Filter, "network_id", networkID, "cidr", filter.CIDR, "gateway_ip", filter.GatewayIP,
		"ip_version", because(filter.IPVersion != 0, fmt.Sprint(filter.IPVersion)),
		"ipv6_address_mode", filter.IPv6AddressMode, "ipv6_ra_mode", filter.IPv6RAMode)
	return only(r, cloud.Subnets, path.Child("filter"), filter, search(ctx, r, cloud.Subnets, query))
}

// filterQuery also takes extra filters, as pairs of name and value.
func filterQuery(filter infrav1.Filter, extra ...string) cloud.Query {
	query := cloud.Query{}
	for pair := range slices.Chunk(append([]string{
		"name", filter.Name, "description", filter.Description, "project_id", filter.ProjectID,
		"tags", strings.Join(filter.Tags, ","), "tags-any", strings.Join(filter.TagsAny, ","),
		"not-tags", strings.Join(filter.NotTags, ","), "not-tags-any", strings.Join(filter.NotTagsAny, ","),
	}, extra...), 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return query
}

func (r *resolver) zones(ctx context.Context) []string {
	return distinct(each(search(ctx, r, cloud.Zones, nil), func(zone cloud.Zone) string { return because(zone.State.Available, zone.Name) }))
}
