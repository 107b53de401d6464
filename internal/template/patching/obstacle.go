package patching

import (
	"encoding/json"
	"fmt"
	"slices"
)

// obstacle is the place where a path stops fitting a document.
type obstacle struct {
	at   Pointer
	fact string
	// absent marks a key that a map lacks, and list a list that has no such item.
	absent, list bool
}

func findObstacle(value any, path Pointer, op string) *obstacle {
	for i, token := range path {
		adding := op == Add && i == len(path)-1
		switch parent := value.(type) {
		case map[string]any:
			child, present := parent[token]
			if !present && !adding {
				return &obstacle{at: path[:i+1], fact: "does not exist", absent: true}
			}
			value = child
		case []any:
			index, valid := parseIndex(token)
			if adding && (token == endOfList || valid && index <= len(parent)) {
				return nil
			}
			if !valid || index >= len(parent) {
				return &obstacle{at: path[:i], fact: fmt.Sprintf("is a list of length %d, with no item %q", len(parent), token), list: true}
			}
			value = parent[index]
		case nil:
			return &obstacle{at: path[:i], fact: "is null"}
		default:
			return &obstacle{at: path[:i], fact: "is neither a map nor a list"}
		}
	}
	return nil
}

func (o *obstacle) String() string { return fmt.Sprintf("%q %s", o.at.String(), o.fact) }

func (o *obstacle) advice(op string) string {
	if o.absent && op == Replace {
		return "use add for a field that the template leaves out or empty"
	}
	return "correct the path, or the template"
}

// concerns reports whether an earlier change could have put the obstacle there.
func (o *obstacle) concerns(change Change, path Pointer) bool {
	shortened := o.list && change.Op == Remove && len(path) == len(o.at)+1 && o.at.Holds(path)
	return shortened || path.Holds(o.at)
}

// fill turns an add below an absent field into an add of that field, with the maps and lists between.
func (o *obstacle) fill(path Pointer, change Change) (Pointer, json.RawMessage, bool) {
	if !o.absent || change.Op != Add {
		return nil, nil, false
	}
	var value any = change.Value
	for i, token := range slices.Backward(path[len(o.at):]) {
		switch last := len(o.at)+i == len(path)-1; {
		case last && (token == endOfList || token == "0"):
			value = []any{value}
		case isPosition(token):
			return nil, nil, false
		default:
			value = map[string]any{token: value}
		}
	}
	encoded, err := json.Marshal(value)
	return o.at, encoded, err == nil
}
