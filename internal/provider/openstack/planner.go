package openstack

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

type step = plan.Step[*cloud.Account]

// holder is the cluster or machine that resources belong to.
type holder struct {
	mark     cloud.Mark
	recorded map[plan.Key]plan.Entry
}

// owns reports whether a resource has the holder's mark, or an id from its journal.
// A cluster owns what its machines own.
func (h holder) owns(item cloud.Meta) bool {
	mark := item.Mark()
	if mark.SameCluster(h.mark) && (h.mark.Machine == "" || mark.Machine == h.mark.Machine) {
		return true
	}
	for _, entry := range h.recorded {
		if entry.ID != "" && entry.ID == item.ID {
			return true
		}
	}
	return false
}

// is reports whether a resource is the holder's for a key.
func (h holder) is(key plan.Key, item cloud.Meta) bool {
	return item.ID != "" && (item.ID == h.recorded[key].ID || (h.mark.Owner != "" && item.Mark() == h.mark.For(string(key))))
}

// held returns the holder's resources for a key. The first is the one to keep, and any others are twins.
func held[T cloud.Resource](h holder, key plan.Key, seen []T) []T {
	items := where(seen, func(item T) bool { return h.is(key, item.Common()) })
	rank := func(item T) string {
		if idOf(item) == h.recorded[key].ID {
			return ""
		}
		return item.Common().CreatedAt + " " + idOf(item)
	}
	slices.SortFunc(items, func(a, b T) int { return cmp.Compare(rank(a), rank(b)) })
	return items
}

// planner gathers the steps for one holder. It has no context, client or clock.
type planner struct {
	plan.Plan[*cloud.Account]
	holder
	seen inventory
	// faults are reported beside the steps, and hold none of them back.
	faults []error
	// before and applying are the tags and groups that were, and now are, ours to attach.
	before, applying applied
	twins            []string
}

func (p *planner) idle() bool { return len(p.Steps) == 0 && len(p.faults) == 0 }

func (p *planner) report(faults ...error) { p.faults = append(p.faults, faults...) }

func (p *planner) await(key plan.Key, reason string) {
	p.Add(plan.Await[*cloud.Account](key, reason))
}

// handle stands for a resource that exists, or that a step of the plan will make.
type handle struct {
	key plan.Key
	id  string
}

func (h handle) in(inputs plan.Inputs) string { return cmp.Or(h.id, inputs.ID(h.key)) }

func keysOf(handles ...handle) []plan.Key {
	return each(handles, func(h handle) plan.Key { return h.key })
}

// wanted is a resource that should exist.
type wanted[T cloud.Resource] struct {
	kind  cloud.Kind[T]
	key   plan.Key
	name  string
	needs []plan.Key
	diff  []plan.Change
	tags  []string
	// building says why dependants must wait after the create, for a kind that takes time.
	building string
	fields   func(plan.Inputs) cloud.Fields
}

// ensure returns the resource, or plans its creation and returns an empty one.
func ensure[T cloud.Resource](p *planner, seen []T, want wanted[T]) (T, handle) {
	item, found := claim(p, want.key, seen)
	if !found {
		p.Add(createStep(p.mark.For(string(want.key)), want))
	} else if !want.kind.TakesTagsAtCreation() {
		p.Add(retag(p, want.kind, want.key, item, slices.Concat(p.mark.For(string(want.key)).Tags(), want.tags))...)
	}
	return item, handle{want.key, idOf(item)}
}

// claim returns the holder's resource for a key, and notes its twins for removal.
func claim[T cloud.Resource](p *planner, key plan.Key, seen []T) (item T, found bool) {
	items := held(p.holder, key, seen)
	if len(items) == 0 {
		return item, false
	}
	p.Know(key, idOf(items[0]))
	p.twins = append(p.twins, each(items[1:], idOf)...)
	return items[0], true
}

func createStep[T cloud.Resource](mark cloud.Mark, want wanted[T]) step {
	return step{
		Key: want.key, Verb: plan.Create, Needs: want.needs, Diff: append(settings("name", want.name), want.diff...),
		Find: func(ctx context.Context, account *cloud.Account, _ plan.Inputs) (string, bool, error) {
			seen, err := want.kind.InProject(ctx, account)
			item, found := first(seen, func(item T) bool { return item.Common().Mark() == mark })
			if found && want.building != "" {
				// Dependants must not run until a plan has seen its state.
				return "", false, fmt.Errorf("%s %s has just appeared", want.kind.Noun, idOf(item))
			}
			return idOf(item), found, err
		},
		Run: func(ctx context.Context, account *cloud.Account, in plan.Inputs) (plan.Outcome, error) {
			fields := want.fields(in)
			fields["description"] = mark.Description()
			cloud.Set(fields, "name", want.name)
			item, err := want.kind.Create(ctx, account, fields)
			switch {
			case err != nil:
				return pendingIfBusy(err)
			case idOf(item) == "":
				return plan.Outcome{}, fmt.Errorf("the reply names no %s", want.kind.Noun)
			case !want.kind.TakesTagsAtCreation():
				err = want.kind.SetTags(ctx, account, idOf(item), distinct(mark.Tags(), want.tags))
			}
			return plan.Outcome{ID: idOf(item), Pending: want.building}, err
		},
	}
}

// retag plans to add the wanted tags, and to drop those that we once added and no longer want.
func retag[T cloud.Resource](p *planner, kind cloud.Kind[T], key plan.Key, item T, want []string) []step {
	have := distinct(item.Common().Tags)
	tags := converge(have, want, p.before.Tags)
	if slices.Equal(have, tags) {
		return nil
	}
	users := func(tags []string) []string {
		return where(tags, func(tag string) bool { return !slices.Contains(p.mark.For(string(key)).Tags(), tag) })
	}
	return []step{change(subKey(key, "tags"), plan.Update, changed("tags", users(have), users(tags)), nil,
		func(ctx context.Context, account *cloud.Account, _ plan.Inputs) error {
			return kind.SetTags(ctx, account, idOf(item), tags)
		})}
}

// converge returns have with want added, and without the rest of ours. What others added stays.
func converge(have, want, ours []string) []string {
	return distinct(where(have, func(word string) bool { return !slices.Contains(ours, word) }), want)
}

type action func(context.Context, *cloud.Account, plan.Inputs) error

// change is a step that needs no journal, because doing it twice does no harm.
func change(key plan.Key, verb plan.Verb, diff []plan.Change, needs []plan.Key, act action) step {
	return step{Key: key, Verb: verb, Diff: diff, Needs: needs,
		Run: func(ctx context.Context, account *cloud.Account, in plan.Inputs) (plan.Outcome, error) {
			return pendingIfBusy(act(ctx, account, in))
		}}
}

func update[T any](key plan.Key, kind cloud.Kind[T], id string, diff []plan.Change, fields cloud.Fields) step {
	return change(key, plan.Update, diff, nil, func(ctx context.Context, account *cloud.Account, _ plan.Inputs) error {
		return kind.Update(ctx, account, id, fields)
	})
}

// thenWait makes a step hold back its dependants even when its call succeeds.
func thenWait(s step, reason string) step {
	run := s.Run
	s.Run = func(ctx context.Context, account *cloud.Account, in plan.Inputs) (plan.Outcome, error) {
		outcome, err := run(ctx, account, in)
		outcome.Pending = cmp.Or(outcome.Pending, reason)
		return outcome, err
	}
	return s
}

// pendingIfBusy treats "busy" as progress, and "already there" as something that the next plan will see.
func pendingIfBusy(err error) (plan.Outcome, error) {
	if (fault.IsBusy(err) || fault.IsExists(err)) && !fault.IsPermanent(err) {
		return plan.Outcome{Pending: err.Error()}, nil
	}
	return plan.Outcome{}, err
}
