package openstack

import (
	"encoding/json"
	"slices"
	"strings"

	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// distinct returns the words of all lists in order, without repeats or empty ones.
func distinct(lists ...[]string) []string {
	words := slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func first[T any](items []T, match func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i], true
	}
	return item, false
}

func each[T, U any](items []T, convert func(T) U) []U {
	var converted []U
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

func idOf[T cloud.Resource](item T) string { return item.Common().ID }

// changed describes a field whose values differ, and is empty if they are the same.
func changed(name string, from, to []string) []plan.Change {
	if slices.Equal(from, to) {
		return nil
	}
	return []plan.Change{{Field: name, From: strings.Join(from, ", "), To: strings.Join(to, ", ")}}
}

// settings describes a new resource from pairs of name and value, leaving out the empty ones.
func settings(pairs ...string) []plan.Change {
	var diff []plan.Change
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			diff = append(diff, plan.Change{Field: pair[0], To: pair[1]})
		}
	}
	return diff
}

// asJSON is for plain data, which always has a JSON form.
func asJSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
