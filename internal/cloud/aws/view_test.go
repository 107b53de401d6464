package aws

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/plan"
)

type thing struct{ id, colour string }

// listing is a cloud whose lists show whatever the test says, a second after they are asked for.
type listing struct {
	shown []thing
	err   error
	calls int
}

func (l *listing) view() *view[thing] {
	s := &source[thing]{
		id:     func(t thing) string { return t.id },
		groups: func(t thing) []string { return []string{t.colour} },
		list: func(ctx context.Context, _ *Account) ([]thing, error) {
			l.calls++
			select {
			case <-time.After(time.Second):
				return l.shown, l.err
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		},
	}
	return s.in(&Account{})
}

func wantGroup(t *testing.T, v *view[thing], colour, want string) {
	t.Helper()
	things, err := v.group(t.Context(), Now, colour)
	if got := strings.Join(each(things, func(t thing) string { return t.id }), " "); err != nil || got != want {
		t.Errorf("%q things = %q, %v; want %q", colour, got, err, want)
	}
}

func paint(colour string) func(thing) thing {
	return func(t thing) thing { return thing{t.id, colour} }
}

func TestOurWritesShowThroughLaggingListsForALimitedTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &listing{shown: []thing{{"deleted", "red"}, {"edited", "blue"}, {"untagged", ""}}}
		v := l.view()
		v.put(thing{"made", "red"})
		v.edit("edited", paint("red"))
		v.remove("deleted")
		wantGroup(t, v, "red", "edited made")
		wantGroup(t, v, "blue", "")
		wantGroup(t, v, "", "")

		<-time.After(plan.MaxReadLag)
		wantGroup(t, v, "red", "deleted")
		wantGroup(t, v, "blue", "edited")
	})
}

func TestAWriteThatAListHasShownHidesNoLaterDrift(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &listing{shown: []thing{{"made", "red"}, {"edited", "red"}}}
		v := l.view()
		v.put(thing{"made", "red"})
		v.edit("edited", paint("red"))
		<-time.After(time.Second)
		wantGroup(t, v, "red", "edited made")
		l.shown = []thing{{"edited", "green"}}
		wantGroup(t, v, "red", "")
	})
}

func TestCallersShareOneListAndOneFailure(t *testing.T) {
	for _, failure := range []error{nil, errors.New("down")} {
		synctest.Test(t, func(t *testing.T) {
			l := &listing{shown: []thing{{"a", "red"}}, err: failure}
			v := l.view()
			errs := make([]error, 20)
			var callers sync.WaitGroup
			for i := range errs {
				callers.Go(func() { _, _, errs[i] = v.get(t.Context(), Fresh, "a") })
			}
			callers.Wait()
			if l.calls != 1 || slices.ContainsFunc(errs, func(err error) bool { return !errors.Is(err, failure) }) {
				t.Errorf("%d lists gave %v, want one that gives everyone %v", l.calls, errs, failure)
			}
		})
	}
}

func TestACallerThatGivesUpFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := (&listing{shown: []thing{{"a", "red"}}}).view()
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		go func() { _, _, _ = v.get(ctx, Fresh, "a") }()
		synctest.Wait()
		wantGroup(t, v, "red", "a")
	})
}
