// Package openstacksim simulates one OpenStack project behind an http.RoundTripper.
//
// It is strict where the real services are: paging, busy load balancers, duplicate rules, tags that
// Neutron refuses or drops, quotas, token expiry and the order of deletes. It runs no goroutine:
// whatever has come due happens when it is next asked something.
package openstacksim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/sandbox/sim"
)

// Cloud is a simulated OpenStack. It accepts any credentials at any auth URL.
type Cloud struct {
	mu       sync.Mutex
	state    state
	onChange func()
	faults   faults
	calls    map[string]int
}

var (
	_ http.RoundTripper = (*Cloud)(nil)
	_ sim.Fleet         = (*Cloud)(nil)
	_ sim.Persistent    = (*Cloud)(nil)
)

type state struct {
	// Items holds each collection, oldest first, under its name in URLs.
	Items  map[string][]Item `json:"items"`
	Serial int               `json:"serial"`
	// Regions maps each region to whether provider IDs name it.
	Regions map[string]bool `json:"regions"`
	Zones   []string        `json:"zones"`
}

// ProjectID is the project that every login leads to.
const ProjectID = "5a4db0c5e0a14c0f9d3b7a6e2f1c8b90"

const (
	otherProject = "0f0f0f0f0f0f4f0f8f0f0f0f0f0f0f0f"
	// How long things take, short enough for a person who is trying Bulkhead out.
	buildTime, changeTime = time.Second, 200 * time.Millisecond
)

// New returns a cloud with one zone and nothing in it.
func New() *Cloud {
	return &Cloud{
		state: state{Items: map[string][]Item{}, Regions: map[string]bool{"RegionOne": false}, Zones: []string{"nova"}},
		calls: map[string]int{}, faults: faults{pageSize: 1000, quotas: map[string]int{}},
	}
}

// Snapshot returns the whole state as JSON.
func (c *Cloud) Snapshot() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return json.Marshal(c.state)
}

// Restore replaces the state with a snapshot.
func (c *Cloud) Restore(snapshot []byte) error {
	restored := New().state
	if err := json.Unmarshal(snapshot, &restored); err != nil {
		return fmt.Errorf("read the simulated OpenStack's state: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state = restored
	return nil
}

// OnChange sets the function to call after each change.
func (c *Cloud) OnChange(changed func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onChange = changed
}

// read runs f on the state as it is now.
func (c *Cloud) read(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUp()
	f()
}

func (c *Cloud) write(f func()) {
	var changed func()
	c.read(func() {
		f()
		changed = c.onChange
	})
	if changed != nil {
		changed()
	}
}

func (c *Cloud) catchUp() {
	for _, kind := range []string{"volumes", "servers", "loadbalancers"} {
		for _, item := range c.all(kind) {
			if due, err := time.Parse(time.RFC3339Nano, item.Text("_due")); err == nil && !time.Now().Before(due) {
				delete(item, "_due")
				collections()[kind].finish(c, item, due)
			}
		}
	}
}

func later(item Item, wait time.Duration) {
	item["_due"] = time.Now().Add(wait).Format(time.RFC3339Nano)
}

func (c *Cloud) all(kind string) []Item { return slices.Clone(c.state.Items[kind]) }

func (c *Cloud) where(kind string, match func(Item) bool) []Item {
	return slices.DeleteFunc(c.all(kind), func(item Item) bool { return !match(item) })
}

func (c *Cloud) having(kind, name, value string) []Item {
	return c.where(kind, func(item Item) bool { return item.Text(name) == value })
}

// find returns nil if there is no such item.
func (c *Cloud) find(kind, id string) Item {
	for _, item := range c.state.Items[kind] {
		if item.ID() == id {
			return item
		}
	}
	return nil
}

func (c *Cloud) add(kind string, item Item) Item {
	c.state.Serial++
	item = item.withDefaults(Item{
		"id": fmt.Sprintf("%08x-5a4d-4b0c-8000-%012x", c.state.Serial, c.state.Serial), "project_id": ProjectID,
		"name": "", "description": "", "tags": []any{}, "created_at": time.Now().UTC().Format(time.RFC3339),
	})
	c.state.Items[kind] = append(c.state.Items[kind], item)
	return item
}

func (c *Cloud) drop(kind string, items ...Item) {
	c.state.Items[kind] = c.where(kind, func(item Item) bool {
		return !slices.ContainsFunc(items, func(gone Item) bool { return gone.ID() == item.ID() })
	})
}
