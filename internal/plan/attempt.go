package plan

import (
	"context"
	"fmt"
	"time"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// attempt is one try at one step. It holds the rules that keep a create from happening twice.
type attempt[C any] struct {
	step Step[C]
	ids  map[Key]string
	// entry is the step's journal entry; the zero value means none.
	entry Entry
	// before is the entry to go back to if the cloud refuses this attempt.
	before  Entry
	settled bool
	outcome Outcome
	err     error
}

func (a *attempt[C]) inputs() Inputs {
	return Inputs{Nonce: a.entry.Nonce, RecordedID: a.entry.ID, ids: a.ids}
}

func (a *attempt[C]) settle(outcome Outcome) { a.settled, a.outcome = true, outcome }

// prepare decides whether a journalled create may be sent, and if so makes its intent.
func (a *attempt[C]) prepare(ctx context.Context, cloud C) error {
	if !a.step.journalled() {
		return nil
	}
	if a.entry.Nonce == "" {
		a.entry = Entry{Nonce: newNonce(), At: stamp()}
		return nil
	}
	id, found, err := a.step.Find(ctx, cloud, a.inputs())
	switch {
	case err != nil:
		return fmt.Errorf("look for an earlier attempt: %w", err)
	case found:
		a.entry = Entry{Nonce: a.entry.Nonce, At: a.entry.At, ID: id}
		a.settle(Outcome{ID: id})
	case a.entry.ID != "":
		a.prepareMissing()
	case !a.step.Repeatable && time.Since(a.entry.At) < Patience:
		a.settle(Outcome{Pending: "looking for the result of an unanswered call"})
	default:
		// The nonce stays, so that a twin from the earlier call can be recognised.
		a.before = a.entry
		a.entry.At = stamp()
	}
	return nil
}

// prepareMissing handles a resource that was made but is not seen. Reads lag
// and sometimes miss, so it counts as gone only once it is old and stays away.
func (a *attempt[C]) prepareMissing() {
	if a.entry.MissingSince.IsZero() {
		a.entry.MissingSince = stamp()
	}
	if time.Since(a.entry.At) < MaxReadLag || time.Since(a.entry.MissingSince) < Patience {
		a.settle(Outcome{ID: a.entry.ID, Pending: a.entry.ID + " was created, but the cloud does not show it"})
		return
	}
	a.entry = Entry{Nonce: newNonce(), At: stamp()}
}

func (a *attempt[C]) call(ctx context.Context, cloud C) error {
	outcome, err := a.step.Run(ctx, cloud, a.inputs())
	a.outcome = outcome
	switch {
	case a.step.Verb == Delete && err == nil && outcome.Pending == "":
		a.entry = Entry{}
	case !a.step.journalled():
	case outcome.ID != "":
		// Even with an error: a step may fail after its first call has made the resource.
		a.entry.ID = outcome.ID
	case err == nil || fault.IsRefused(err):
		a.entry = a.before
	}
	return err
}

func (a *attempt[C]) record(journal *Journal) {
	if a.entry.Nonce == "" {
		delete(journal.entries, a.step.Key)
		return
	}
	journal.entries[a.step.Key] = a.entry
}

// stamp is the time in the journal's precision, rounded up so that no wait is cut short.
func stamp() time.Time {
	return time.Now().UTC().Add(time.Second - 1).Truncate(time.Second)
}
