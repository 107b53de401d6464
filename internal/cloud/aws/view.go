package aws

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/plan"
)

// Age is how old a shared read may be.
type Age time.Duration

const (
	// Now makes a read of its own, unless one began after it was asked for.
	Now Age = 0
	// Fresh suits a resource that is being waited for.
	Fresh = Age(2 * time.Second)
	// Recent suits resources at rest. Our own writes show at once, whatever the age.
	Recent = Age(time.Minute)
)

// source describes one kind of resource that is listed for a whole account at once.
type source[T any] struct {
	list func(context.Context, *Account) ([]T, error)
	id   func(T) string
	// groups returns the keys that an item is looked up by, such as its owner and its VPC. It may be nil.
	groups func(T) []string
}

// in returns the account's view of the source.
func (s *source[T]) in(a *Account) *view[T] { return s.under(a, s) }

// under returns the view that the account keeps under key, for sources that are made as needed.
func (s *source[T]) under(a *Account, key any) *view[T] {
	stored, ok := a.views.Load(key)
	if !ok {
		stored, _ = a.views.LoadOrStore(key, &view[T]{
			source: s, account: a, turn: newTurn(),
			writes: map[string]*write[T]{}, members: map[string]map[string]bool{},
		})
	}
	return stored.(*view[T]) //nolint:forcetypeassert // Each key belongs to one source.
}

// view is the latest list of a source with our own writes laid over it, so that a lagging
// list neither hides what we made nor brings back what we deleted.
type view[T any] struct {
	source  *source[T]
	account *Account
	turn    turn

	mu       sync.Mutex
	listed   map[string]T
	listedAt time.Time
	failure  error
	failedAt time.Time
	writes   map[string]*write[T]
	// members holds the ids that are, or lately were, in each group.
	members map[string]map[string]bool
}

// write is what we did to one resource that lists have not shown yet.
type write[T any] struct {
	at      time.Time
	made    *T
	edits   []func(T) T
	removed bool
}

// get returns one item. Its absence proves nothing.
func (v *view[T]) get(ctx context.Context, age Age, id string) (item T, found bool, err error) {
	if id == "" {
		return item, false, nil
	}
	if err := v.refresh(ctx, age); err != nil {
		return item, false, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	item, found = v.current(id)
	return item, found, nil
}

// group returns the items that have any of the keys, in order of id. An empty key matches nothing.
func (v *view[T]) group(ctx context.Context, age Age, keys ...string) ([]T, error) {
	if keys = sorted(keys); len(keys) == 0 {
		return nil, nil
	}
	if err := v.refresh(ctx, age); err != nil {
		return nil, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	var ids []string
	for _, key := range keys {
		ids = slices.AppendSeq(ids, maps.Keys(v.members[key]))
	}
	var items []T
	for _, id := range sorted(ids) {
		item, found := v.current(id)
		if found && slices.ContainsFunc(v.keysOf(item), func(key string) bool { return slices.Contains(keys, key) }) {
			items = append(items, item)
		}
	}
	return items, nil
}

// put records an item that we made, or read by itself. It stands in until a list shows the item.
func (v *view[T]) put(item T) {
	v.mu.Lock()
	defer v.mu.Unlock()
	id := v.source.id(item)
	if id == "" {
		return
	}
	w := v.writeTo(id)
	if w.removed {
		*w = write[T]{at: w.at}
	}
	w.made = &item
	if _, ok := v.listed[id]; ok {
		v.listed[id] = item
	}
	v.index(id)
}

// edit records a change that we made. It is laid over lists until one shows it, which is when
// change makes no difference. So change must be idempotent, and must copy what it alters.
func (v *view[T]) edit(id string, change func(T) T) {
	v.mu.Lock()
	defer v.mu.Unlock()
	w := v.writeTo(id)
	w.edits = append(w.edits, change)
	v.index(id)
}

// remove records that an item is gone.
func (v *view[T]) remove(id string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.writes[id] = &write[T]{at: time.Now(), removed: true}
}

// expire makes the next read list again. It suits a write whose effect is unknown.
func (v *view[T]) expire() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.listedAt = time.Time{}
}

// refresh lists, unless the last list is young enough. Callers that arrive meanwhile share the result.
func (v *view[T]) refresh(ctx context.Context, age Age) error {
	asked := time.Now()
	if done, err := v.answered(asked, age); done {
		return err
	}
	if err := v.turn.take(ctx); err != nil {
		return err
	}
	defer v.turn.release()
	if done, err := v.answered(asked, age); done {
		return err
	}
	began := time.Now()
	items, err := v.source.list(ctx, v.account)

	v.mu.Lock()
	defer v.mu.Unlock()
	if err == nil {
		v.accept(items, began)
	} else if ctx.Err() == nil {
		v.failure, v.failedAt = err, time.Now()
	}
	return err
}

func (v *view[T]) answered(asked time.Time, age Age) (bool, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if asked.Sub(v.listedAt) < time.Duration(age) {
		return true, nil
	}
	return v.failedAt.After(asked), v.failure
}

func (v *view[T]) accept(items []T, began time.Time) {
	v.listed, v.listedAt = make(map[string]T, len(items)), began
	for _, item := range items {
		if id := v.source.id(item); id != "" {
			v.listed[id] = item
		}
	}
	maps.DeleteFunc(v.writes, func(id string, w *write[T]) bool {
		listed, shown := v.listed[id]
		laid, _ := v.current(id)
		return began.Sub(w.at) > plan.MaxReadLag || (shown && !w.removed && began.After(w.at) && reflect.DeepEqual(laid, listed))
	})
	clear(v.members)
	for id := range v.listed {
		v.index(id)
	}
	for id := range v.writes {
		v.index(id)
	}
}

func (v *view[T]) current(id string) (item T, found bool) {
	item, found = v.listed[id]
	w := v.writes[id]
	switch {
	case w == nil:
		return item, found
	case w.removed || (!found && w.made == nil):
		var none T
		return none, false
	case !found:
		item = *w.made
	}
	for _, change := range w.edits {
		item = change(item)
	}
	return item, true
}

func (v *view[T]) writeTo(id string) *write[T] {
	if v.writes[id] == nil {
		v.writes[id] = &write[T]{}
	}
	v.writes[id].at = time.Now()
	return v.writes[id]
}

func (v *view[T]) index(id string) {
	item, found := v.current(id)
	if !found {
		return
	}
	for _, key := range v.keysOf(item) {
		if v.members[key] == nil {
			v.members[key] = map[string]bool{}
		}
		v.members[key][id] = true
	}
}

// keysOf includes the item's own id, so that one lookup can mix ids and groups.
func (v *view[T]) keysOf(item T) []string {
	keys := []string{v.source.id(item)}
	if v.source.groups != nil {
		keys = append(keys, v.source.groups(item)...)
	}
	return keys
}
