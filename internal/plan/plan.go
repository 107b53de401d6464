// Package plan describes changes to a cloud as steps with named dependencies,
// and carries them out so that a crash or a lost reply never creates a thing twice.
package plan

import "context"

// Key names a resource within one object's plan, such as "subnet/private-a".
// Keys are stored in journals, so they must not change between releases.
type Key string

// Verb is what a step does to its resource.
type Verb string

const (
	// Create makes a resource.
	Create Verb = "create"
	// Update changes a resource in place.
	Update Verb = "update"
	// Replace swaps a resource for a new one.
	Replace Verb = "replace"
	// Delete removes a resource.
	Delete Verb = "delete"
	// Wait holds dependants back until a resource is ready. It writes nothing, and previews omit it.
	Wait Verb = "wait"
)

// Change is one printable difference. It never holds a secret.
type Change struct {
	Field string `json:"field"`
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
}

// Inputs is what a step learns only when it runs.
type Inputs struct {
	// Nonce identifies a journalled create across attempts and restarts.
	// Derive client tokens from it, and tag the resource with it.
	Nonce string
	// RecordedID is the id that an earlier attempt got, if any. Find should read it directly.
	RecordedID string

	ids map[Key]string
}

// ID returns the id of a resource that was observed, or made by a step in Needs.
func (in Inputs) ID(key Key) string { return in.ids[key] }

// Outcome is the result of a step that did not fail.
type Outcome struct {
	ID string
	// Pending says what the step is waiting for. Its dependants wait for a later plan.
	Pending string
}

// Step is one change, made through a cloud client of type C. It never sleeps.
type Step[C any] struct {
	Key  Key
	Verb Verb
	// Needs lists the steps to finish first. A key with no step in the plan counts as finished.
	Needs []Key
	Diff  []Change
	// Find looks for what an earlier attempt made. A Create that has one is journalled.
	Find func(context.Context, C, Inputs) (id string, found bool, err error)
	// Repeatable says that Run with the same nonce cannot make a second
	// resource, so an unanswered attempt may be repeated without waiting.
	Repeatable bool
	Run        func(context.Context, C, Inputs) (Outcome, error)
}

func (s Step[C]) journalled() bool { return s.Verb == Create && s.Find != nil }

// Plan is what a planner makes of a spec and an observation.
type Plan[C any] struct {
	// Known holds the ids of the resources that were observed.
	Known map[Key]string
	Steps []Step[C]
}

// Add appends steps.
func (p *Plan[C]) Add(steps ...Step[C]) { p.Steps = append(p.Steps, steps...) }

// Know records the id of a resource that was observed.
func (p *Plan[C]) Know(key Key, id string) {
	if p.Known == nil {
		p.Known = map[Key]string{}
	}
	p.Known[key] = id
}

// Await returns a step that only reports what its dependants are waiting for.
func Await[C any](key Key, reason string) Step[C] {
	return Step[C]{Key: key, Verb: Wait, Run: func(context.Context, C, Inputs) (Outcome, error) {
		return Outcome{Pending: reason}, nil
	}}
}
