package openstackrules

import (
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Nova's limits, which are the tightest among the services that tags go to.
const (
	longestTag = 60
	// mostTags leaves room for a cluster's and a machine's tags on one server.
	mostTags = 20
)

func checkTags(path *field.Path, tags []string, found *rules.Findings) {
	if len(tags) > mostTags {
		found.Refuse(path, "has %d tags; keep at most %d", len(tags), mostTags)
	}
	for i, tag := range tags {
		if tag == "" || len([]rune(tag)) > longestTag || strings.ContainsAny(tag, "/,") {
			found.Refuse(path.Index(i), "%q is not a tag that Nova takes; use 1 to %d characters, without '/' or ','", tag, longestTag)
		}
	}
}

func checkAddress(path *field.Path, text string, found *rules.Findings) {
	if address, _ := netip.ParseAddr(text); text != "" && !address.Is4() {
		found.Refuse(path, "%q is not an IPv4 address; write it like 192.0.2.10", text)
	}
}

// checkRange takes a single address too, and IPv6 only if asked to.
func checkRange(path *field.Path, text string, allowIPv6 bool, found *rules.Findings) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		prefix, _ := netip.ParsePrefix(text)
		address = prefix.Addr()
	}
	if !address.Is4() && (!allowIPv6 || !address.Is6()) {
		found.Refuse(path, "%q is not an IPv4 address or range; write it like 192.0.2.0/24", text)
	}
}

// checkChoice insists on exactly one of id and filter, since an empty filter would match everything.
func checkChoice[F any](path *field.Path, id string, filter F, found *rules.Findings) {
	var none F
	switch empty := equality.Semantic.DeepEqual(filter, none); {
	case id == "" && empty:
		found.Refuse(path, "names nothing; give an id or a filter")
	case id != "" && !empty:
		found.Refuse(path, "has both an id and a filter; keep one")
	}
}

func checkReference(path *field.Path, ref *infrav1.Reference, found *rules.Findings) {
	if ref != nil {
		checkChoice(path, ref.ID, ref.Filter, found)
		checkFilter(path.Child("filter"), ref.Filter, found)
	}
}

func checkSubnet(path *field.Path, ref *infrav1.SubnetReference, found *rules.Findings) {
	if ref != nil {
		checkChoice(path, ref.ID, ref.Filter, found)
		checkFilter(path.Child("filter"), ref.Filter.Filter, found)
	}
}

func checkFilter(path *field.Path, filter infrav1.Filter, found *rules.Findings) {
	lists := map[string][]string{"tags": filter.Tags, "tagsAny": filter.TagsAny, "notTags": filter.NotTags, "notTagsAny": filter.NotTagsAny}
	for _, name := range jsonform.Keys(lists) {
		for i, tag := range lists[name] {
			if tag == "" || strings.Contains(tag, ",") {
				found.Refuse(path.Child(name).Index(i), "Neutron cannot look for %q; give one tag in each entry, without ','", tag)
			}
		}
	}
}

func checkEach[T any](path *field.Path, items []T, check func(*field.Path, *T, *rules.Findings), found *rules.Findings) {
	for i := range items {
		check(path.Index(i), &items[i], found)
	}
}

func checkIdentity(path *field.Path, ref *infrav1.IdentityReference, found *rules.Findings) {
	if ref == nil {
		return
	}
	if ref.Name == "" {
		found.Refuse(path.Child("name"), "is empty; name the Secret that holds clouds.yaml")
	}
	if ref.CloudName == "" {
		found.Refuse(path.Child("cloudName"), "is empty; name an entry of clouds.yaml")
	}
}
