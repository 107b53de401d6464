package openstacksim

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Call is one request, such as "POST ports" or "PUT routers/add_router_interface".
type Call struct {
	Method string
	// Target is a collection, followed by an action if there is one.
	Target string
}

func (c Call) String() string { return c.Method + " " + c.Target }

// Writes reports whether the call may change a resource.
func (c Call) Writes() bool { return c.Method != http.MethodGet && c.Target != "tokens" }

// Verdict is what happens to a call. The zero value lets it through.
type Verdict struct {
	// Status, if set, is answered with Message, and the call has no effect.
	Status  int
	Message string
	// Unreachable fails the call before it is sent.
	Unreachable bool
	// DropReply lets the call take effect, and loses the answer.
	DropReply bool
	// After runs once the call has taken effect, before the caller hears of it.
	After func()
	// Edit may change a successful reply's body.
	Edit func(Item)
}

type faults struct {
	intercept                  func(Call) Verdict
	pageSize, epoch            int
	listLag                    time.Duration
	quotas                     map[string]int
	hidden                     map[string]bool
	absent                     []string
	noValidHost, balancersFail bool
	stockClosed                bool
}

func (c *Cloud) judge(call Call) Verdict {
	var intercept func(Call) Verdict
	c.read(func() {
		c.calls[call.String()]++
		intercept = c.faults.intercept
	})
	if intercept == nil {
		return Verdict{}
	}
	return intercept(call)
}

// Intercept asks decide about every call from now on, perhaps from several goroutines at once. Nil ends that.
func (c *Cloud) Intercept(decide func(Call) Verdict) { c.read(func() { c.faults.intercept = decide }) }

// Fail gives every call of one name the same verdict, until Intercept is called.
func (c *Cloud) Fail(call string, verdict Verdict) {
	c.Intercept(func(made Call) Verdict {
		if made.String() != call {
			return Verdict{}
		}
		return verdict
	})
}

// SetPageSize sets the longest page of a list.
func (c *Cloud) SetPageSize(size int) { c.read(func() { c.faults.pageSize = size }) }

// SetQuota limits how many items of a collection the project may have.
func (c *Cloud) SetQuota(kind string, limit int) { c.read(func() { c.faults.quotas[kind] = limit }) }

// SetNoValidHost makes new servers end in ERROR.
func (c *Cloud) SetNoValidHost(on bool) { c.read(func() { c.faults.noValidHost = on }) }

// SetBalancersFail makes new load balancers end in ERROR.
func (c *Cloud) SetBalancersFail(on bool) { c.read(func() { c.faults.balancersFail = on }) }

// CloseStock makes Stock do nothing from now on, so that a manifest can name what the cloud lacks.
func (c *Cloud) CloseStock() { c.read(func() { c.faults.stockClosed = true }) }

// ExpireTokens makes every token issued so far invalid.
func (c *Cloud) ExpireTokens() { c.read(func() { c.faults.epoch++ }) }

// Withhold leaves services, such as "volumev3", out of the catalog of later logins.
func (c *Cloud) Withhold(services ...string) { c.read(func() { c.faults.absent = services }) }

// Hide makes the lists of these collections empty, and those of all others true again. Items can still be read by id.
func (c *Cloud) Hide(kinds ...string) {
	c.read(func() {
		c.faults.hidden = map[string]bool{}
		for _, kind := range kinds {
			c.faults.hidden[kind] = true
		}
	})
}

// DelayLists leaves each item out of lists until it is as old as lag. It can still be read by id.
func (c *Cloud) DelayLists(lag time.Duration) { c.read(func() { c.faults.listLag = lag }) }

func (c *Cloud) listed(kind string, item Item) bool {
	created, _ := time.Parse(time.RFC3339, item.Text("created_at"))
	return c.visible(kind, item) && !c.faults.hidden[kind] && (item["_stocked"] == true || time.Since(created) >= c.faults.listLag)
}

// Calls counts the requests so far, by name.
func (c *Cloud) Calls() (calls map[string]int) {
	c.read(func() { calls = maps.Clone(c.calls) })
	return calls
}

// Writes counts the requests so far that might have changed something.
func (c *Cloud) Writes() (count int) {
	for name, calls := range c.Calls() {
		if method, target, _ := strings.Cut(name, " "); (Call{method, target}).Writes() {
			count += calls
		}
	}
	return count
}

// All returns copies of the items that were made through the API, oldest first. kind is as in URLs, such as "floatingips".
func (c *Cloud) All(kind string) (items []Item) {
	c.read(func() {
		for _, item := range c.where(kind, func(item Item) bool { return item["_stocked"] != true }) {
			items = append(items, item.copied())
		}
	})
	return items
}

// Leftovers names everything that was made through the API and is still there.
func (c *Cloud) Leftovers() (names []string) {
	for _, kind := range append(slices.Sorted(maps.Keys(collections())), "members") {
		for _, item := range c.All(kind) {
			names = append(names, strings.TrimSpace(kind+" "+item.Text("name")))
		}
	}
	slices.Sort(names)
	return names
}

// Change sets fields of an item, as only the cloud itself or an administrator could.
func (c *Cloud) Change(kind, id string, fields Item) {
	c.write(func() {
		if item := c.find(kind, id); item != nil {
			maps.Copy(item, fields.copied())
		}
	})
}
