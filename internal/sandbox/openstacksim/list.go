package openstacksim

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const neutronFilters = "id name description project_id network_id device_id router:external cidr gateway_ip ip_version " +
	"ipv6_address_mode ipv6_ra_mode tags tags-any not-tags not-tags-any marker limit page_reverse"

func (c *Cloud) list(kind collection, r request, items []Item) (Item, *refusal) {
	query := r.url.Query()
	for name, values := range query {
		if kind.service == "network" && !slices.Contains(strings.Fields(neutronFilters), name) {
			return nil, badRequest("['%s'] is invalid attribute for filtering", name)
		}
		items = slices.DeleteFunc(items, func(item Item) bool { return !matches(kind, item, name, values) })
	}
	start, _ := strconv.Atoi(query.Get("offset"))
	if marker := query.Get("marker"); marker != "" {
		if start = slices.IndexFunc(items, func(item Item) bool { return item.ID() == marker }) + 1; start == 0 {
			return nil, notFound("marker", marker)
		}
	}
	start = min(start, len(items))
	page := []Item{}
	for _, item := range items[start:min(start+c.faults.pageSize, len(items))] {
		view := c.view(kind, item)
		// Nova gives the fault of a server in another cell only to a read by id.
		delete(view, "fault")
		page = append(page, view)
	}

	reply := Item{kind.many: page}
	var links []Item
	if kind.service == "network" {
		links = append(links, Item{"rel": "previous", "href": host + r.url.Path + "?page_reverse=True"})
	}
	// A full page has a next link even if nothing follows. Server groups never have one.
	if len(page) == c.faults.pageSize && r.kind != "os-server-groups" {
		if kind.service == "load-balancer" {
			clear(query)
		}
		query.Set("marker", page[len(page)-1].ID())
		if kind.service == "image" {
			reply["next"] = "/v2/images?" + query.Encode()
			return reply, nil
		}
		links = append(links, Item{"rel": "next", "href": host + r.url.Path + "?" + query.Encode()})
	}
	reply[kind.many+"_links"] = links
	return reply, nil
}

func matches(kind collection, item Item, name string, values []string) bool {
	value := values[0]
	tagged := func(tag string) bool { return slices.Contains(item.Texts("tags"), tag) }
	all := func(tags []string) bool {
		return !slices.ContainsFunc(tags, func(tag string) bool { return !tagged(tag) })
	}
	switch tags := strings.Split(value, ","); {
	case slices.Contains([]string{"marker", "limit", "offset", "page_reverse"}, name):
		return true
	case name == "tag":
		return all(values)
	case name == "tags" || name == "not-tags":
		return all(tags) == (name == "tags")
	case name == "tags-any" || name == "not-tags-any":
		return slices.ContainsFunc(tags, tagged) == (name == "tags-any")
	case name == "name" && kind.service == "compute":
		found, _ := regexp.MatchString(value, item.Text(name))
		return found
	case name == "name" && kind.service == "image":
		return item.Text(name) == strings.TrimPrefix(value, "eq:")
	default:
		return item.Text(name) == value
	}
}
