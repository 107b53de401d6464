package openstacksim

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// collection is how one kind of resource behaves. Any function may be nil.
type collection struct {
	service string
	// one and many are the JSON keys around an item and a list.
	one, many string
	// creatable and updatable list the fields that each call takes.
	creatable, updatable string

	// create returns what to store.
	create func(*Cloud, Item, request) (Item, *refusal)
	// update and remove check a call and make its side effects. A remove that sets "_due" leaves the rest to finish.
	update func(c *Cloud, item, changes Item) *refusal
	remove func(*Cloud, Item, request) *refusal
	// finish ends a pending change.
	finish  func(c *Cloud, item Item, at time.Time)
	show    func(c *Cloud, view Item)
	actions map[string]func(*Cloud, Item, request) (Item, *refusal)
}

var collectionsOnce struct {
	sync.Once
	all map[string]collection
}

func collections() map[string]collection {
	collectionsOnce.Do(func() {
		collectionsOnce.all = map[string]collection{}
		for _, service := range []map[string]collection{networkKinds(), firewallKinds(), balancerKinds(), computeKinds()} {
			maps.Copy(collectionsOnce.all, service)
		}
	})
	return collectionsOnce.all
}

func (c *Cloud) serveCollection(kind collection, r request) (Item, *refusal) {
	if r.id == "" || r.id == "detail" {
		switch r.Method {
		case http.MethodGet:
			return c.list(kind, r, c.where(r.kind, func(item Item) bool { return c.listed(r.kind, item) }))
		case http.MethodPost:
			if batch := r.body.Children("security_group_rules"); batch != nil {
				return c.createRules(batch, r)
			}
			return c.create(kind, r)
		}
	}
	item := c.find(r.kind, r.id)
	if item == nil || !c.visible(r.kind, item) {
		return nil, notFound(cmp.Or(kind.one, "image"), r.id)
	}
	switch {
	case kind.actions[r.action] != nil:
		return kind.actions[r.action](c, item, r)
	case r.action == "tags" && kind.service == "network":
		if slices.ContainsFunc(r.body.Texts("tags"), func(tag string) bool { return len(tag) > 255 }) {
			return nil, badRequest("Invalid input for operation: a tag exceeds maximum length of 255.")
		}
		item.set("tags", r.body["tags"])
		return r.body, nil
	case r.action != "":
		return nil, refuse(http.StatusNotImplemented, "NotImplemented", "The sandbox does not simulate %s.", r.Call)
	case r.Method == http.MethodPut:
		if refused := c.update(kind, item, r.body.Child(kind.one)); refused != nil {
			return nil, refused
		}
	case r.Method == http.MethodDelete:
		return nil, c.remove(kind, item, r)
	}
	return c.wrapped(kind, item), nil
}

// visible follows Neutron: a project sees its own, external networks, and every port on its own networks.
func (c *Cloud) visible(kind string, item Item) bool {
	return item["project_id"] == ProjectID || item["router:external"] == true ||
		(kind == "ports" && c.find("networks", item.Text("network_id"))["project_id"] == ProjectID)
}

func (c *Cloud) create(kind collection, r request) (Item, *refusal) {
	fields := r.body.Child(kind.one)
	if name := fields.unknownField(kind.creatable); name != "" || kind.create == nil {
		return nil, badRequest("Unrecognized attribute(s) '%s'", name)
	}
	for _, name := range []string{"name", "description"} {
		if len([]rune(fields.Text(name))) > 255 {
			return nil, badRequest("Invalid input for %s. Reason: it exceeds maximum length of 255.", name)
		}
	}
	if limit, limited := c.faults.quotas[r.kind]; limited && len(c.having(r.kind, "project_id", ProjectID)) >= limit {
		return nil, overQuota(kind)
	}
	item, refused := kind.create(c, fields, r)
	if refused != nil {
		return nil, refused
	}
	if r.kind == "servers" {
		return Item{"server": Item{"id": item.ID()}}, nil
	}
	return c.wrapped(kind, item), nil
}

func overQuota(kind collection) *refusal {
	switch kind.service {
	case "network":
		return conflict("OverQuota", "Quota exceeded for resources: ['%s'].", kind.one)
	case "load-balancer":
		return refuse(http.StatusForbidden, "", "Quota has been met for resources: %s", kind.one)
	case "volumev3":
		return refuse(http.StatusRequestEntityTooLarge, "", "VolumeLimitExceeded: Maximum number of volumes allowed exceeded for quota 'volumes'.")
	default:
		return refuse(http.StatusForbidden, "", "Quota exceeded for instances: Requested 1, but already used all instances")
	}
}

func (c *Cloud) update(kind collection, item, changes Item) *refusal {
	if name := changes.unknownField(kind.updatable); name != "" {
		return badRequest("Cannot update read-only attribute %s", name)
	}
	if kind.update != nil {
		if refused := kind.update(c, item, changes); refused != nil {
			return refused
		}
	}
	maps.Copy(item, changes.copied())
	return nil
}

func (c *Cloud) remove(kind collection, item Item, r request) *refusal {
	if item["project_id"] != ProjectID {
		return refuse(http.StatusForbidden, "PolicyNotAuthorized", "Deleting %s %s is disallowed by policy.", kind.one, item.ID())
	}
	if kind.remove != nil {
		if refused := kind.remove(c, item, r); refused != nil {
			return refused
		}
	}
	if item["_due"] == nil {
		c.drop(r.kind, item)
	}
	return nil
}

func (c *Cloud) view(kind collection, item Item) Item {
	view := maps.Clone(item)
	if kind.show != nil {
		kind.show(c, view)
	}
	maps.DeleteFunc(view, func(name string, _ any) bool { return strings.HasPrefix(name, "_") })
	return view
}

func (c *Cloud) wrapped(kind collection, item Item) Item {
	if kind.one == "" {
		return c.view(kind, item)
	}
	return Item{kind.one: c.view(kind, item)}
}
