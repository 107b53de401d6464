package plan

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
)

// JournalAnnotation holds an object's journal. Annotations survive a move between stores; status does not.
const JournalAnnotation = "bulkhead.dev/journal"

const journalVersion = 1

const (
	// Patience is how long a resource is looked for before it is created again.
	Patience = 30 * time.Second
	// MaxReadLag is the longest that a cloud's reads are expected to trail its writes.
	MaxReadLag = 5 * time.Minute
)

// Entry records one create: first the intent, then the id.
type Entry struct {
	Nonce string `json:"nonce"`
	// At is when the latest attempt began.
	At time.Time `json:"at"`
	// ID is empty until the cloud has answered, or the resource has been found.
	ID string `json:"id,omitempty"`
	// MissingSince is when a resource with an id was first looked for in vain.
	MissingSince time.Time `json:"missingSince,omitzero"`
}

// inheritedNonce stands in for the nonce of a create that another program made.
const inheritedNonce = "inherited"

// Inherited reports whether the resource was taken over.
func (e Entry) Inherited() bool { return e.Nonce == inheritedNonce }

// Inherit returns the text of a journal that owns resources which another program made at about the given time.
func Inherit(ids map[Key]string, at time.Time) string {
	entries := map[Key]Entry{}
	for key, id := range ids {
		if id != "" {
			entries[key] = Entry{Nonce: inheritedNonce, At: at.UTC(), ID: id}
		}
	}
	text, _ := json.Marshal(journalFile{Version: journalVersion, Entries: entries}) // cannot fail for strings and times
	return string(text)
}

// Journal is the record of the creates made for one object.
type Journal struct {
	entries map[Key]Entry
	stored  string
	store   func(ctx context.Context, text string) error
}

type journalFile struct {
	Version int           `json:"version"`
	Entries map[Key]Entry `json:"entries"`
}

// OpenJournal reads a journal from its stored text, which may be empty. store must replace
// that text durably, and must fail if anyone else has changed it. It may be nil for a preview.
//
// With an error it still returns an empty journal, so that a damaged one cannot block a delete.
func OpenJournal(text string, store func(ctx context.Context, text string) error) (*Journal, error) {
	j := &Journal{entries: map[Key]Entry{}, store: store}
	if text == "" {
		return j, nil
	}
	var file journalFile
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		return j, fmt.Errorf("annotation %s is damaged (%w); remove it, and resources will be found by their tags", JournalAnnotation, err)
	}
	if file.Version != journalVersion {
		return j, fmt.Errorf("annotation %s has format %d, and this release reads format %d; upgrade Bulkhead", JournalAnnotation, file.Version, journalVersion)
	}
	maps.Copy(j.entries, file.Entries)
	j.stored = text
	return j, nil
}

// Entries returns a copy of the journal. Planners use it to tell the recorded resource
// from a twin, and to delete by id what a lagging list does not show yet.
func (j *Journal) Entries() map[Key]Entry { return maps.Clone(j.entries) }

// Unanswered lists the creates that may have happened too recently to be visible.
// A delete is not complete while there are any.
func (j *Journal) Unanswered(now time.Time) []Key {
	var keys []Key
	for key, entry := range j.entries {
		if entry.ID == "" && now.Sub(entry.At) < MaxReadLag {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// observe settles the entries of resources that the planner has seen.
func (j *Journal) observe(known map[Key]string) {
	for key, entry := range j.entries {
		if id := known[key]; id != "" {
			j.entries[key] = Entry{Nonce: entry.Nonce, At: entry.At, ID: id}
		}
	}
}

// flush stores the journal if it has changed.
func (j *Journal) flush(ctx context.Context) error {
	text := ""
	if len(j.entries) > 0 {
		encoded, err := json.Marshal(journalFile{Version: journalVersion, Entries: j.entries})
		if err != nil {
			return fmt.Errorf("encode the journal: %w", err)
		}
		text = string(encoded)
	}
	if text == j.stored {
		return nil
	}
	if err := j.store(ctx, text); err != nil {
		return fmt.Errorf("store the journal: %w", err)
	}
	j.stored = text
	return nil
}

func newNonce() string {
	var nonce [12]byte
	_, _ = rand.Read(nonce[:]) // documented never to fail
	return hex.EncodeToString(nonce[:])
}
