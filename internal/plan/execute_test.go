package plan_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// cloud has no client tokens, and shows what it made only after a lag.
type cloud struct {
	mu     sync.Mutex
	made   []resource
	lag    time.Duration
	before error // the next create fails without effect
	after  error // the next create takes effect, then fails

	journal   string
	storeDown func() bool
}

type resource struct {
	id, nonce string
	at        time.Time
}

func (c *cloud) step(key plan.Key, needs ...plan.Key) plan.Step[*cloud] {
	return plan.Step[*cloud]{
		Key: key, Verb: plan.Create, Needs: needs,
		Find: func(_ context.Context, c *cloud, in plan.Inputs) (string, bool, error) {
			for _, r := range c.made {
				if r.nonce == in.Nonce && time.Since(r.at) >= c.lag {
					return r.id, true, nil
				}
			}
			return "", false, nil
		},
		Run: func(_ context.Context, c *cloud, in plan.Inputs) (plan.Outcome, error) {
			c.mu.Lock()
			defer c.mu.Unlock()
			before, after := c.before, c.after
			c.before, c.after = nil, nil
			if before != nil {
				return plan.Outcome{}, before
			}
			id := fmt.Sprintf("%s-%d", key, len(c.made))
			c.made = append(c.made, resource{id, in.Nonce, time.Now()})
			if after != nil {
				return plan.Outcome{}, after
			}
			return plan.Outcome{ID: id}, nil
		},
	}
}

func (c *cloud) open(t *testing.T) *plan.Journal {
	journal, err := plan.OpenJournal(c.journal, func(_ context.Context, text string) error {
		if c.storeDown != nil && c.storeDown() {
			return errors.New("the store is down")
		}
		c.journal = text
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return journal
}

func (c *cloud) execute(t *testing.T, steps ...plan.Step[*cloud]) (plan.Result, error) {
	return plan.Execute(t.Context(), c, plan.Plan[*cloud]{Steps: steps}, c.open(t))
}

// converge tries once a second, as a new process each time, and returns how long it took.
func (c *cloud) converge(t *testing.T) time.Duration {
	start := time.Now()
	for range 1000 {
		if result, err := c.execute(t, c.step("vpc")); err == nil && result.Waiting() == "" {
			return time.Since(start)
		}
		<-time.After(time.Second)
	}
	t.Fatal("the plan never finished")
	return 0
}

func TestOneResourceWhateverFails(t *testing.T) {
	nth := func(n int) func() bool { return func() bool { n--; return n == 0 } }
	for name, c := range map[string]*cloud{
		"lost reply, lagging reads": {after: errors.New("reset"), lag: 25 * time.Second},
		"lost request":              {before: errors.New("reset")},
		"refusal":                   {before: fault.Permanentf("quota")},
		"intent not stored":         {storeDown: nth(1)},
		"id not stored":             {storeDown: nth(2), lag: 25 * time.Second},
		"reads lag for minutes":     {lag: 4 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c.converge(t)
				c.converge(t)
				if len(c.made) != 1 || c.open(t).Entries()["vpc"].ID != c.made[0].id {
					t.Errorf("made %v, with journal %s", c.made, c.journal)
				}
			})
		})
	}
}

func TestTwinCarriesTheSameNonce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &cloud{after: errors.New("reset"), lag: 2 * time.Minute}
		c.converge(t)
		if len(c.made) != 2 || c.made[0].nonce != c.made[1].nonce {
			t.Errorf("made %v, want two with one nonce", c.made)
		}
	})
}

func TestResourceDeletedByHandIsMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &cloud{}
		c.converge(t)
		first := c.made[0]
		c.made = nil
		c.converge(t)
		if len(c.made) != 1 || c.made[0].nonce == first.nonce {
			t.Errorf("made %v after %v", c.made, first)
		}
	})
}

func TestOnlyAnUnansweredCreateHoldsUpADelete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &cloud{before: fault.Permanentf("quota")}
		if _, err := c.execute(t, c.step("vpc")); !fault.IsPermanent(err) || c.journal != "" {
			t.Errorf("a refusal gave %v and left %s", err, c.journal)
		}
		c.before = errors.New("reset")
		_, _ = c.execute(t, c.step("vpc"))
		if got := c.open(t).Unanswered(time.Now()); !slices.Equal(got, []plan.Key{"vpc"}) {
			t.Errorf("unanswered = %v", got)
		}
		if got := c.open(t).Unanswered(time.Now().Add(plan.MaxReadLag)); got != nil {
			t.Errorf("unanswered after the longest lag = %v", got)
		}
	})
}

func TestTroubleHoldsBackOnlyDependants(t *testing.T) {
	c := &cloud{}
	crashing := plan.Step[*cloud]{Key: "crashing", Verb: plan.Update, Run: func(context.Context, *cloud, plan.Inputs) (plan.Outcome, error) {
		panic("boom")
	}}
	result, err := c.execute(t, crashing, plan.Await[*cloud]("slow", "it is pending"),
		c.step("a", "crashing"), c.step("b", "slow"), c.step("d", "c"), c.step("c", "observed"))
	if !slices.Equal(result.Finished, []plan.Key{"c", "d"}) || result.Waiting() != "slow: it is pending" || fault.AsPanic(err) == nil {
		t.Errorf("result = %+v, error = %v", result, err)
	}
}

func TestPlanThatCannotFinishRunsNothing(t *testing.T) {
	c := &cloud{}
	for want, steps := range map[string][]plan.Step[*cloud]{
		"cycle":     {c.step("free"), c.step("a", "b"), c.step("b", "a")},
		"two steps": {c.step("a"), c.step("a")},
	} {
		if _, err := c.execute(t, steps...); err == nil || !strings.Contains(err.Error(), want) || len(c.made) > 0 {
			t.Errorf("want %q; got %v, and made %v", want, err, c.made)
		}
	}
}

func TestStopStillRecordsTheCallInFlight(t *testing.T) {
	c := &cloud{}
	ctx, stop := context.WithCancel(t.Context())
	first := c.step("first")
	create := first.Run
	first.Run = func(ctx context.Context, c *cloud, in plan.Inputs) (plan.Outcome, error) {
		stop()
		c.before = ctx.Err()
		return create(ctx, c, in)
	}
	_, err := plan.Execute(ctx, c, plan.Plan[*cloud]{Steps: []plan.Step[*cloud]{first, c.step("second", "first")}}, c.open(t))
	if entries := c.open(t).Entries(); !errors.Is(err, context.Canceled) || len(entries) != 1 || entries["first"].ID == "" {
		t.Errorf("error = %v, journal = %s", err, c.journal)
	}
}

func TestJournalFormatOneStillOpens(t *testing.T) {
	journal, err := plan.OpenJournal(`{"version":1,"entries":{"vpc":{"nonce":"ab","at":"2026-01-02T03:04:05Z","id":"vpc-1"}}}`, nil)
	if got := journal.Entries()["vpc"]; err != nil || got.ID != "vpc-1" || got.Nonce != "ab" || got.At.Year() != 2026 {
		t.Errorf("entry = %+v, error = %v", got, err)
	}
	for text, want := range map[string]string{`{"version":2}`: "upgrade Bulkhead", `{"ver`: "damaged"} {
		if _, err := plan.OpenJournal(text, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}
