package openstack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// Kind is one collection of an API, whose items are read as T.
// Results may be shared with other callers, so what they point to must not be changed.
type Kind[T any] struct {
	// Noun is what people call one item.
	Noun string

	service *Service
	path    string
	// listPath is path unless set.
	listPath string
	// one and many are the JSON keys that wrap an item and a list. Glance wraps no item.
	one, many string
	// byOffset is for a list that is cut short without a link to the rest.
	byOffset bool
}

// Query holds the filters of a list.
type Query = url.Values

// List returns every item that the query selects, from all pages.
func (k Kind[T]) List(ctx context.Context, a *Account, query Query) ([]T, error) {
	path := cmp.Or(k.listPath, k.path) + "?"
	items, err := shared(ctx, a, k.service, path+query.Encode(), func() ([]T, error) {
		return k.listPages(query, func(query Query) (reply page, err error) {
			err = a.call(ctx, k.service, http.MethodGet, path+query.Encode(), nil, &reply)
			return reply, err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("list %ss: %w", k.Noun, err)
	}
	return slices.Clone(items), nil
}

// InProject returns the items of the account's own project, even to an administrator.
func (k Kind[T]) InProject(ctx context.Context, a *Account) ([]T, error) {
	if k.service == neutron || k.service == Octavia {
		return k.List(ctx, a, Query{"project_id": {a.projectID}})
	}
	return k.List(ctx, a, nil)
}

// Get reads one item. An empty id is never found.
func (k Kind[T]) Get(ctx context.Context, a *Account, id string) (item T, found bool, err error) {
	if id == "" {
		return item, false, nil
	}
	item, err = shared(ctx, a, k.service, k.itemPath(id), func() (T, error) { return k.exchange(ctx, a, http.MethodGet, k.itemPath(id), nil) })
	if fault.IsNotFound(err) {
		return item, false, nil
	} else if err != nil {
		return item, false, fmt.Errorf("read %s %q: %w", k.Noun, id, err)
	}
	// Without its id it would be nobody's, and so pass for deleted.
	if resource, ok := any(item).(Resource); ok && resource.Common().ID == "" {
		return item, false, fmt.Errorf("read %s %q: the reply has no id", k.Noun, id)
	}
	return item, true, nil
}

// Create makes an item. The reply may hold little more than its id.
func (k Kind[T]) Create(ctx context.Context, a *Account, fields Fields) (T, error) {
	body := Fields{k.one: fields}
	// Nova takes its hints beside the server, not in it.
	if hints, ok := fields[SchedulerHints]; ok {
		server := maps.Clone(fields)
		delete(server, SchedulerHints)
		body = Fields{k.one: server, SchedulerHints: hints}
	}
	return k.exchange(ctx, a, http.MethodPost, k.path, body)
}

// Update changes some fields of an item.
func (k Kind[T]) Update(ctx context.Context, a *Account, id string, fields Fields) error {
	return k.write(ctx, a, http.MethodPut, id, "", Fields{k.one: fields})
}

// SetTags replaces the tags of an item.
func (k Kind[T]) SetTags(ctx context.Context, a *Account, id string, tags []string) error {
	fields := Fields{"tags": append([]string{}, tags...)}
	if k.service == Octavia {
		return k.Update(ctx, a, id, fields)
	}
	return k.write(ctx, a, http.MethodPut, id, "/tags", fields)
}

// TakesTagsAtCreation is false for Neutron's kinds, which refuse or drop them.
func (k Kind[T]) TakesTagsAtCreation() bool { return k.service != neutron }

// Delete starts the removal of an item. One that is gone already is no error.
// A load balancer takes its listeners and pools with it.
func (k Kind[T]) Delete(ctx context.Context, a *Account, id string) error {
	suffix := ""
	if k.path == LoadBalancers.path {
		suffix = "?cascade=true"
	}
	return fault.Ignore(k.write(ctx, a, http.MethodDelete, id, suffix, nil), fault.NotFound)
}

func (k Kind[T]) itemPath(id string) string { return k.path + "/" + url.PathEscape(id) }

func (k Kind[T]) write(ctx context.Context, a *Account, method, id, suffix string, body Fields) error {
	if id == "" {
		return fault.Mark(fmt.Errorf("the %s has no id yet", k.Noun), fault.Refused)
	}
	return a.call(ctx, k.service, method, k.itemPath(id)+suffix, body, nil)
}

func (k Kind[T]) exchange(ctx context.Context, a *Account, method, path string, body Fields) (item T, err error) {
	var reply json.RawMessage
	if err := a.call(ctx, k.service, method, path, body, &reply); err != nil {
		return item, err
	}
	if k.one != "" {
		var wrapped map[string]json.RawMessage
		err = json.Unmarshal(reply, &wrapped)
		reply = wrapped[k.one]
	}
	if err = cmp.Or(err, json.Unmarshal(reply, &item)); err != nil {
		return item, fmt.Errorf("the reply of %s has no readable %s: %w", k.service.name, k.Noun, err)
	}
	return item, nil
}
