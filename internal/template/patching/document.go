// Package patching applies a ClusterClass's JSON patches to one template, and remembers which patch did what.
package patching

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// maxDocument is a little under what a store takes for one object.
const maxDocument = 1 << 20

// The operations that a class may use.
const (
	Add     = "add"
	Replace = "replace"
	Remove  = "remove"
)

// Change is one operation of a named patch.
type Change struct {
	Patch, Op, Path string
	// Value is not read for a removal.
	Value json.RawMessage
}

// String names the change and leaves out its value, which may be secret.
func (c Change) String() string { return fmt.Sprintf("patch %q, %s %q", c.Patch, plain(c.Op), c.Path) }

func plain(text string) string { return strings.Trim(fmt.Sprintf("%q", text), `"`) }

// Document is a template that is being patched.
type Document struct {
	JSON json.RawMessage
	// OmitsEmpty says that the document has lost its empty lists and maps, as a stored object has.
	// An add then makes the ones that it needs, unless an earlier patch took them away.
	OmitsEmpty bool
	// History lists the changes made so far.
	History []Change
}

// Apply makes one change, or none if it fails. Its errors are permanent, and name any earlier patch that is the cause.
func (d *Document) Apply(change Change) error {
	patched, err := d.patched(change)
	if err != nil {
		return fault.Permanentf("%s: %w", change, err)
	}
	d.JSON, d.History = patched, append(d.History, change)
	return nil
}

func (d *Document) patched(change Change) (json.RawMessage, error) {
	path, err := ParsePointer(change.Path)
	if err != nil {
		return nil, err
	}
	switch {
	case change.Op != Add && change.Op != Replace && change.Op != Remove:
		return nil, errors.New("the operation is unknown; use add, replace or remove")
	case change.Op != Remove && !json.Valid(change.Value):
		return nil, errors.New("it has no value; give it value or valueFrom")
	case len(path) == 0 && change.Op == Remove:
		return nil, errors.New("the whole document cannot be removed; give the path of a field")
	case len(path) == 0:
		return change.Value, nil
	}
	var root any
	if err := json.Unmarshal(d.JSON, &root); err != nil {
		return nil, errors.New("the document is nested too deeply, or holds a number that is out of range; correct the patches before this one")
	}
	// The library is given only what is known to fit, since it takes some paths that the standard forbids and explains none.
	if blocked := findObstacle(root, path, change.Op); blocked != nil {
		cause := d.lastChange(blocked.concerns)
		if cause != nil {
			return nil, fmt.Errorf("%s after %s; correct that patch, or switch one of the two off with enabledIf", blocked, cause)
		}
		parent, value, ok := blocked.fill(path, change)
		if !ok || !d.OmitsEmpty {
			return nil, fmt.Errorf("%s; %s", blocked, blocked.advice(change.Op))
		}
		change.Path, change.Value = parent.String(), value
	}
	return applyOne(d.JSON, change)
}

func applyOne(document json.RawMessage, change Change) (json.RawMessage, error) {
	operation := map[string]any{"op": change.Op, "path": change.Path}
	if change.Op != Remove {
		operation["value"] = change.Value
	}
	encoded, err := json.Marshal([]any{operation})
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(encoded)
	if err == nil {
		document, err = patch.Apply(document)
	}
	switch {
	case err != nil:
		// The library's words may quote the value.
		return nil, errors.New("it cannot be applied here; check the path and the value")
	case len(document) > maxDocument:
		return nil, fmt.Errorf("the template would grow past %d MiB; add less to it", maxDocument>>20)
	}
	return document, nil
}

func (d *Document) lastChange(matters func(change Change, path Pointer) bool) *Change {
	for _, change := range slices.Backward(d.History) {
		if path, _ := ParsePointer(change.Path); matters(change, path) {
			return &change
		}
	}
	return nil
}

// Author returns the last change that wrote at, above or below a field, or nil.
func (d *Document) Author(field Pointer) *Change {
	return d.lastChange(func(_ Change, path Pointer) bool {
		// An insertion renumbers a list, so any of its items may be the one inserted.
		if last := len(path) - 1; last >= 0 && isPosition(path[last]) {
			path = path[:last]
		}
		return path.Holds(field) || field.Holds(path)
	})
}

// Lasting returns the changes that no later one has overwritten, in order.
func (d *Document) Lasting() []Change {
	var lasting []Change
	for _, change := range d.History {
		path, _ := ParsePointer(change.Path)
		if shifts := change.Op != Replace && len(path) > 0 && isPosition(path[len(path)-1]); !shifts {
			lasting = slices.DeleteFunc(lasting, func(earlier Change) bool {
				return earlier.Path == change.Path || strings.HasPrefix(earlier.Path, change.Path+"/")
			})
		}
		lasting = append(lasting, change)
	}
	return lasting
}
