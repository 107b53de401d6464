package openstack

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// page is one reply to a list.
type page = map[string]json.RawMessage

// errListMoved has no class, so it is retried, and is never taken for "not found".
var errListMoved = errors.New("the list changed while its pages were read")

const listTries = 3

// listPages reads a whole list, and starts again if it moves between two pages.
func (k Kind[T]) listPages(query Query, fetch func(Query) (page, error)) (all []T, err error) {
	for range listTries {
		if all, err = k.walkPages(query, fetch); !errors.Is(err, errListMoved) {
			break
		}
	}
	return all, err
}

// walkPages drops repeats: after a marker that names a server still being scheduled, Nova lists the others from the top.
func (k Kind[T]) walkPages(query Query, fetch func(Query) (page, error)) ([]T, error) {
	var all []T
	seen, offset := map[string]bool{}, 0
	for asked := map[string]bool{}; !asked[query.Encode()]; {
		asked[query.Encode()] = true
		reply, err := fetch(query)
		if query.Has("marker") && (fault.IsNotFound(err) || fault.IsPermanent(err)) {
			// The marker was deleted, to which Neutron answers 404 and Nova 400.
			return nil, fmt.Errorf("%w: %s", errListMoved, err.Error())
		} else if err != nil {
			return nil, err
		}
		var items []T
		var ids []struct{ ID string }
		// A reply without the list is an error, never an empty list.
		if err := errors.Join(json.Unmarshal(reply[k.many], &items), json.Unmarshal(reply[k.many], &ids)); err != nil {
			return nil, fmt.Errorf("the reply of %s has no readable %q: %w", k.service.name, k.many, err)
		}
		before := len(all)
		for i, item := range items {
			if id := ids[i].ID; id == "" || !seen[id] {
				all, seen[id] = append(all, item), true
			}
		}
		next, linked := nextPage(reply, k.many)
		if k.byOffset {
			if len(items) > 0 && len(all) == before {
				break
			}
			offset += len(items)
			next = Query{"offset": {strconv.Itoa(offset)}}
		}
		if len(items) == 0 || (len(next) == 0 && !linked) {
			return all, nil
		} else if len(next) == 0 {
			return nil, fmt.Errorf("%w: a link from %s leads to no page", errListMoved, k.service.name)
		}
		query = withFilters(next, query)
	}
	return nil, fmt.Errorf("%w: the pages from %s run in a circle", errListMoved, k.service.name)
}

// withFilters lays our own filters over a link's, because Octavia leaves them out of it.
func withFilters(link, ours Query) Query {
	maps.DeleteFunc(link, func(name string, _ []string) bool { return name != "marker" && name != "limit" && name != "offset" })
	for name, values := range ours {
		if !link.Has(name) {
			link[name] = values
		}
	}
	return link
}

// nextPage returns only the query of the next link. Behind a proxy its host is often an internal one.
func nextPage(reply page, many string) (next Query, linked bool) {
	var href string
	var links []struct{ Rel, Href string }
	// Either is absent on the last page.
	_ = json.Unmarshal(reply["next"], &href)
	_ = json.Unmarshal(reply[many+"_links"], &links)
	for _, link := range links {
		if link.Rel == "next" {
			href, linked = link.Href, true
		}
	}
	parsed, err := url.Parse(href)
	if err != nil {
		return nil, true
	}
	return parsed.Query(), linked
}
