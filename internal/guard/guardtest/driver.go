// Package guardtest runs controllers against an in-memory store on the fake clock of
// testing/synctest. Passes start in a fixed order, on the same watches and timers as in a manager.
//
//	synctest.Test(t, func(t *testing.T) {
//		d := guardtest.Start(t, guardtest.Options{Scheme: scheme, Controllers: build})
//		d.Create(cluster)
//		d.Settle()
//	})
package guardtest

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
)

const (
	// quiet outlasts every wait that ends by itself, the longest being plan.MaxReadLag.
	quiet       = plan.MaxReadLag + time.Minute
	settleLimit = 6 * time.Hour
	// spinLimit is how many passes may run while the clock stands still.
	spinLimit = 20000
)

// ErrCrashed is what a crashed process gets from the store.
var ErrCrashed = errors.New("the process has crashed")

// Options configures a Driver.
type Options struct {
	Scheme *runtime.Scheme
	// Controllers builds one process's controllers. It is called again after each
	// crash, so it should make anew whatever a process keeps in memory.
	Controllers func(guard.Env) []guard.Controller
	// Admit may default and refuse each write but those to status. old is nil for a create.
	Admit func(obj, old client.Object) error
}

// Driver owns the store, and the process that runs the controllers.
type Driver struct {
	// Client is the user's connection. It outlives crashes, and its writes are not counted.
	Client client.Client
	// AroundWrite, if set, wraps each of the controllers' writes to the store.
	// It may call Crash before or after write, or return an error of its own.
	AroundWrite func(obj client.Object, write func() error) error

	t       *testing.T
	options Options
	store   *store
	wake    chan struct{}

	mu         sync.Mutex
	process    *process
	lastChange time.Time
	writes     int
}

// Start returns a driver that stops with the test. Call it inside synctest.Test.
// Controllers run only during Settle, Until and Advance. A recovered panic fails the test.
func Start(t *testing.T, options Options) *Driver {
	t.Helper()
	d := &Driver{t: t, options: options, wake: make(chan struct{}, 1)}
	d.store = &store{
		scheme: options.Scheme, admit: options.Admit, changed: d.changed,
		objects: map[schema.GroupVersionKind]map[types.NamespacedName]client.Object{},
	}
	d.Client = &storeClient{store: d.store}
	d.process = d.startProcess()
	t.Cleanup(func() {
		d.Crash()
		d.current().running.Wait()
	})
	return d
}

// Create stores objects as a user would, and fails the test if it cannot.
func (d *Driver) Create(objects ...client.Object) {
	d.t.Helper()
	for _, obj := range objects {
		if err := d.Client.Create(d.t.Context(), obj); err != nil {
			d.t.Fatalf("create %T %s: %v", obj, obj.GetName(), err)
		}
	}
}

// Refresh reads obj again, and reports whether it still exists.
func (d *Driver) Refresh(obj client.Object) bool {
	d.t.Helper()
	err := d.Client.Get(d.t.Context(), client.ObjectKeyFromObject(obj), obj)
	if client.IgnoreNotFound(err) != nil {
		d.t.Fatalf("read %T %s: %v", obj, obj.GetName(), err)
	}
	return err == nil
}

// Edit reads obj again, calls change, and stores the result, status included.
func (d *Driver) Edit(obj client.Object, change func()) {
	d.t.Helper()
	d.Refresh(obj)
	before := clone(obj)
	change()
	if err := guard.Patch(d.t.Context(), guard.Env{Client: d.Client, Live: d.Client}, before, obj); err != nil {
		d.t.Fatalf("edit %T %s: %v", obj, obj.GetName(), err)
	}
}

// Remove asks for objects to be deleted.
func (d *Driver) Remove(objects ...client.Object) {
	d.t.Helper()
	for _, obj := range objects {
		if err := d.Client.Delete(d.t.Context(), obj); err != nil {
			d.t.Fatalf("delete %T %s: %v", obj, obj.GetName(), err)
		}
	}
}

// All returns the stored objects of a kind, in order of name.
func All[T client.Object](d *Driver, kind T, options ...client.ListOption) []T {
	d.t.Helper()
	objects, err := guard.List(d.t.Context(), d.Client, d.options.Scheme, kind, options...)
	if err != nil {
		d.t.Fatal(err)
	}
	return objects
}

// Writes counts the controllers' requests to change the store, even those that changed nothing.
func (d *Driver) Writes() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.writes
}

// Crash ends the process: none of its later writes reach the store, and a new one
// takes over when the driver next runs. Hooks may call it in the middle of a pass.
func (d *Driver) Crash() { d.current().stop() }

// Settle runs until the store has not changed for six minutes.
func (d *Driver) Settle() {
	d.t.Helper()
	start := time.Now()
	d.mu.Lock()
	d.lastChange = start
	d.mu.Unlock()
	for {
		d.mu.Lock()
		end := d.lastChange.Add(quiet)
		d.mu.Unlock()
		if !time.Now().Before(end) {
			return
		}
		if time.Since(start) > settleLimit {
			d.t.Fatalf("the store is still changing after %s", settleLimit)
		}
		d.run(end, nil)
	}
}

// Until runs until done is true, which it asks after every pass. It fails the test if that never happens.
func (d *Driver) Until(done func() bool) {
	d.t.Helper()
	if !d.run(time.Now().Add(time.Hour), done) {
		d.t.Fatal("the awaited state did not come within an hour")
	}
}

// Advance runs for a span of the fake clock.
func (d *Driver) Advance(span time.Duration) {
	d.t.Helper()
	d.run(time.Now().Add(span), nil)
}

func (d *Driver) run(end time.Time, done func() bool) bool {
	d.t.Helper()
	for spins := 0; ; spins++ {
		synctest.Wait()
		if done != nil && done() {
			return true
		}
		process := d.liveProcess()
		started, next := process.startDue()
		if started != "" {
			if spins > spinLimit {
				d.t.Fatalf("the controllers never rest; the last pass was %s", started)
			}
			continue
		}
		if !time.Now().Before(end) {
			return false
		}
		if next.IsZero() || next.After(end) {
			next = end
		}
		select {
		case <-d.wake:
		case <-time.After(time.Until(next)):
			spins = 0
		}
	}
}

func (d *Driver) current() *process {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.process
}

// liveProcess replaces a crashed process, once the calls that it had in flight have ended.
func (d *Driver) liveProcess() *process {
	old := d.current()
	if old.ctx.Err() == nil {
		return old
	}
	old.running.Wait()
	fresh := d.startProcess()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.process, d.lastChange = fresh, time.Now()
	return fresh
}

func (d *Driver) changed(before, after client.Object) {
	d.mu.Lock()
	// A failing create rewrites its journal at every try, which is no progress.
	if before == nil || after == nil || !equality.Semantic.DeepEqual(withoutJournal(before), withoutJournal(after)) {
		d.lastChange = time.Now()
	}
	process := d.process
	d.mu.Unlock()
	process.notify(context.Background(), before, after)
}

func withoutJournal(obj client.Object) client.Object {
	obj = withoutManagers(obj)
	obj.SetResourceVersion("")
	guard.SetAnnotation(obj, plan.JournalAnnotation, "")
	return obj
}

func sameKind(a, b client.Object) bool { return reflect.TypeOf(a) == reflect.TypeOf(b) }
