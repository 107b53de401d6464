package openstacksim

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Item is a resource in its JSON form. Fields that start with "_" are never sent to clients.
type Item map[string]any

// ID returns the item's id.
func (i Item) ID() string { return i.Text("id") }

// Text returns a field as text, which is empty if it is null or absent.
func (i Item) Text(name string) string {
	if i[name] == nil {
		return ""
	}
	return fmt.Sprint(i[name])
}

// Texts returns a field that is a list of strings.
func (i Item) Texts(name string) []string {
	var texts []string
	for _, value := range i.list(name) {
		texts = append(texts, fmt.Sprint(value))
	}
	return texts
}

// Child returns a field that is an object.
func (i Item) Child(name string) Item {
	child, _ := i[name].(map[string]any)
	return child
}

// Children returns a field that is a list of objects.
func (i Item) Children(name string) []Item {
	var children []Item
	for _, value := range i.list(name) {
		child, _ := value.(map[string]any)
		children = append(children, child)
	}
	return children
}

func (i Item) list(name string) []any {
	values, _ := i[name].([]any)
	return values
}

func (i Item) number(name string) int {
	number, _ := strconv.Atoi(i.Text(name))
	return number
}

// set stores a value as JSON would give it back, so that the state is the same before and after a snapshot.
func (i Item) set(name string, value any) { i[name] = Item{name: value}.copied()[name] }

func (i Item) copied() Item {
	// Items hold only plain data, which always has a JSON form.
	encoded, _ := json.Marshal(i)
	copied := Item{}
	_ = json.Unmarshal(encoded, &copied)
	return copied
}

func (i Item) withDefaults(defaults Item) Item {
	maps.Copy(defaults, i)
	return defaults.copied()
}

// unknownField returns a field that is not among the space-separated names, or nothing.
func (i Item) unknownField(names string) string {
	for _, name := range slices.Sorted(maps.Keys(i)) {
		if !slices.Contains(strings.Fields(names), name) {
			return name
		}
	}
	return ""
}
