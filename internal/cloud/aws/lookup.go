package aws

import (
	"context"
	"maps"
	"sync"
	"time"
)

// lookup describes a question that many machines ask in the same words, such as which image has a name.
// Unlike a source, it cannot be answered from one list for the whole account.
type lookup[Answer any] struct{ _ byte } // not empty, so that each has its own address

// in returns the account's answers to the lookup.
func (l *lookup[Answer]) in(a *Account) *answers[Answer] {
	stored, ok := a.views.Load(l)
	if !ok {
		stored, _ = a.views.LoadOrStore(l, &answers[Answer]{byKey: map[string]*answer[Answer]{}})
	}
	return stored.(*answers[Answer]) //nolint:forcetypeassert // Only this method stores under l.
}

type answers[Answer any] struct {
	mu    sync.Mutex
	byKey map[string]*answer[Answer]
}

type answer[Answer any] struct {
	lastUsed time.Time // guarded by answers.mu
	turn     turn

	// The rest is guarded by turn.
	at    time.Time
	value Answer
	err   error
}

// get returns the last answer for key if it is young enough, and asks otherwise.
// A failure is shared only with those who were waiting for it.
func (as *answers[Answer]) get(ctx context.Context, age Age, key string, ask func() (Answer, error)) (value Answer, err error) {
	asked, a := time.Now(), as.entry(key)
	if err := a.turn.take(ctx); err != nil {
		return value, err
	}
	defer a.turn.release()
	if a.at.After(asked) || (a.err == nil && asked.Sub(a.at) < time.Duration(age)) {
		return a.value, a.err
	}
	value, err = ask()
	if ctx.Err() == nil {
		a.at, a.value, a.err = time.Now(), value, err
	}
	return value, err
}

func (as *answers[Answer]) entry(key string) *answer[Answer] {
	as.mu.Lock()
	defer as.mu.Unlock()
	a := as.byKey[key]
	if a == nil {
		maps.DeleteFunc(as.byKey, func(_ string, old *answer[Answer]) bool { return time.Since(old.lastUsed) > idleLife })
		a = &answer[Answer]{turn: newTurn()}
		as.byKey[key] = a
	}
	a.lastUsed = time.Now()
	return a
}

// find is get for a thing that rarely changes once it exists, but that the user may be about to create.
func (as *answers[Answer]) find(ctx context.Context, key string, exists func(Answer) bool, ask func() (Answer, error)) (Answer, bool, error) {
	value, err := as.get(ctx, Recent, key, ask)
	if err == nil && !exists(value) {
		value, err = as.get(ctx, Fresh, key, ask)
	}
	return value, err == nil && exists(value), err
}
