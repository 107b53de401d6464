// Package awssim is a simulated AWS account that answers the real SDK clients.
//
// It replaces the last step of the SDK's middleware stack, so validation, signing, retries and
// paginators stay real while no socket is opened. It starts no goroutine: whatever takes time on
// AWS is an event with a due time, carried out by the first call that comes after it.
package awssim

import (
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/sandbox/sim"
)

// AccountID is the one account that every credential leads to.
const AccountID = "123456789012"

// snapshotVersion changes when an older snapshot would be misread.
const snapshotVersion = 1

// Cloud is a simulated AWS account. It is safe for concurrent use.
type Cloud struct {
	mu       sync.Mutex
	account  *account
	settings settings
	buckets  map[string]*bucket
	calls    []Call
	hooks    []*hook
	onChange func()
}

var (
	_ sim.Fleet      = (*Cloud)(nil)
	_ sim.Persistent = (*Cloud)(nil)
)

// New returns an empty account with Brisk delays and AWS's request limits.
func New() *Cloud {
	return &Cloud{
		account:  &account{Version: snapshotVersion},
		settings: settings{delays: Brisk(), throttling: true, quotas: defaultQuotas()},
		buckets:  map[string]*bucket{},
	}
}

// Snapshot returns the account's resources as JSON. Settings, hooks and the call log are not part of it.
func (c *Cloud) Snapshot() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return json.Marshal(c.account)
}

// Restore replaces the account's resources with a snapshot. On an error it changes nothing.
func (c *Cloud) Restore(snapshot []byte) error {
	restored := &account{}
	if err := json.Unmarshal(snapshot, restored); err != nil {
		return fmt.Errorf("read the simulated AWS account: %w", err)
	}
	if restored.Version != snapshotVersion {
		return fmt.Errorf("the simulated AWS account was saved in format %d, and this release reads format %d; use the release that saved it, or start a new sandbox",
			restored.Version, snapshotVersion)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.account = restored
	return nil
}

// OnChange sets the function to call, with no lock held, after each change and before it is acknowledged.
func (c *Cloud) OnChange(notify func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onChange = notify
}

// view runs look under the lock, on an account that is up to date.
func (c *Cloud) view(look func()) {
	c.update(func() bool { look(); return false })
}

// update is view for a function that says whether it changed anything.
// Events that fall due are no change: a restored snapshot would carry them out alike.
func (c *Cloud) update(edit func() bool) {
	notify := func() func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.catchUp(time.Now())
		if edit() {
			return c.onChange
		}
		return nil
	}()
	if notify != nil {
		notify()
	}
}

// request is one operation's view of the cloud. It is only used under the cloud's lock.
type request struct {
	*region
	*settings
	account   *account
	now       time.Time
	accessKey string
	// byHand is true outside the product's clients: no lag and no forced paging.
	byHand bool
	// changed lets a read say that it changed the state.
	changed bool
}

func (c *Cloud) byHand(regionName string) *request {
	return &request{region: c.account.region(regionName), settings: &c.settings, account: c.account, now: time.Now(), byHand: true}
}
