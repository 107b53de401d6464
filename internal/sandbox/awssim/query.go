package awssim

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// kind describes how EC2 looks up one kind of resource.
type kind[T stored] struct {
	noun string
	// notFound is the error code for an unknown id.
	notFound string
	// filters gives a resource's values for each filter name, tags aside.
	filters map[string]func(*request, T) []string
}

// field adapts a single value to a filter.
func field[T any](get func(T) string) func(*request, T) []string {
	return func(_ *request, item T) []string { return []string{get(item)} }
}

func idOf[T stored](item T) string { return item.base().ID }

func always[T any](v string) func(*request, T) []string { return field(func(T) string { return v }) }

func (k kind[T]) missing(id string) error {
	return refuse(k.notFound, "The %s '%s' does not exist", k.noun, id)
}

// get finds the resource that a write names. Writes do not lag.
func (k kind[T]) get(items table[T], id *string) (T, error) {
	item, found := items[value(id)]
	switch {
	case value(id) == "":
		return item, missingParameter(k.noun)
	case !found:
		return item, k.missing(*id)
	}
	return item, nil
}

// query is the part that EC2's Describe calls share.
type query struct {
	ids     []string
	filters []ec2types.Filter
	limit   *int32
	token   *string
}

func (k kind[T]) list(r *request, items table[T], q query) ([]T, *string, error) {
	switch {
	case q.limit != nil && len(q.ids) > 0:
		return nil, nil, refuse("InvalidParameterCombination", "A list of ids cannot be used with the parameter MaxResults")
	case q.limit != nil && *q.limit < 5:
		return nil, nil, invalidValue("Value ( %d ) for parameter maxResults is invalid. Expecting a value of at least 5.", *q.limit)
	}
	for _, id := range q.ids {
		if item, found := items[id]; !found || !r.sees(item) {
			return nil, nil, k.missing(id)
		}
	}
	matches, err := k.matcher(r, q.filters)
	if err != nil {
		return nil, nil, err
	}
	return page(r, items.where(func(item T) bool {
		return (len(q.ids) == 0 || slices.Contains(q.ids, idOf(item))) && matches(item)
	}), int(value(q.limit)), q.token)
}

// page returns the visible items after token, and the token of the next page. A limit of zero means all.
// A token names a position in the order of creation, so changes between pages skip and repeat nothing.
func page[T stored](r *request, items []T, limit int, token *string) ([]T, *string, error) {
	after := 0
	if token != nil {
		position, ok := strings.CutPrefix(*token, "after-")
		var err error
		if after, err = strconv.Atoi(position); !ok || err != nil {
			return nil, nil, refuse("InvalidPaginationToken", "The token '%s' is invalid", *token)
		}
	}
	items = slices.DeleteFunc(items, func(item T) bool { return !r.sees(item) || item.base().Sequence <= after })
	if !r.byHand && r.pageSize > 0 && (limit == 0 || r.pageSize < limit) {
		limit = r.pageSize
	}
	if limit <= 0 || len(items) <= limit {
		return items, nil, nil
	}
	return items[:limit], new("after-" + strconv.Itoa(items[limit-1].base().Sequence)), nil
}

// listAll is list for an operation that has no paging.
func (k kind[T]) listAll(r *request, items table[T], ids []string, filters []ec2types.Filter) ([]T, error) {
	var all []T
	for q := (query{ids: ids, filters: filters}); ; {
		found, next, err := k.list(r, items, q)
		if all = append(all, found...); next == nil {
			return all, err
		}
		q.token = next
	}
}

const maxFilterValues = 200

func (k kind[T]) matcher(r *request, filters []ec2types.Filter) (func(T) bool, error) {
	var tests []func(T) bool
	count := 0
	for _, filter := range filters {
		name := value(filter.Name)
		valuesOf := k.filter(name)
		if count += len(filter.Values); count > maxFilterValues {
			return nil, refuse("FilterLimitExceeded", "The maximum number of filter values specified on a single call is %d", maxFilterValues)
		}
		if valuesOf == nil {
			return nil, invalidValue("The filter '%s' is invalid, or the sandbox does not simulate it", name)
		}
		if len(filter.Values) == 0 {
			return nil, invalidValue("The filter '%s' has no values", name)
		}
		accepts := anyPattern(filter.Values)
		tests = append(tests, func(item T) bool { return slices.ContainsFunc(valuesOf(r, item), accepts) })
	}
	return func(item T) bool {
		return !slices.ContainsFunc(tests, func(passes func(T) bool) bool { return !passes(item) })
	}, nil
}

func (k kind[T]) filter(name string) func(*request, T) []string {
	key, isTag := strings.CutPrefix(name, "tag:")
	if !isTag && name != "tag-key" && name != "tag-value" {
		return k.filters[name]
	}
	return func(_ *request, item T) (values []string) {
		for tagKey, tagValue := range item.base().Tags {
			if name == "tag-key" {
				values = append(values, tagKey)
			} else if !isTag || tagKey == key {
				values = append(values, tagValue)
			}
		}
		return values
	}
}

// anyPattern matches EC2's filter values: * is any text, ? is at most one character, and \ escapes.
func anyPattern(patterns []string) func(string) bool {
	if !strings.ContainsAny(strings.Join(patterns, ""), `*?\`) {
		return func(s string) bool { return slices.Contains(patterns, s) }
	}
	alternatives := each(patterns, func(pattern string) string {
		return rewritePattern(pattern, ".*", ".?", regexp.QuoteMeta)
	})
	return regexp.MustCompile(`(?s)^(?:` + strings.Join(alternatives, "|") + `)$`).MatchString
}

func rewritePattern(pattern, star, question string, literal func(string) string) string {
	var out strings.Builder
	escaped := false
	for _, char := range pattern {
		switch {
		case escaped || !strings.ContainsRune(`*?\`, char):
			out.WriteString(literal(string(char)))
		case char == '*':
			out.WriteString(star)
		case char == '?':
			out.WriteString(question)
		}
		escaped = !escaped && char == '\\'
	}
	return out.String()
}

// pageUpTo is page for an operation that always pages: by 100, or as asked, up to most.
func pageUpTo[T stored](r *request, items []T, most int32, asked *int32, token *string) ([]T, *string, error) {
	limit := min(most, 100)
	if assign(&limit, asked); limit < 1 || limit > most {
		return nil, nil, refuse("InvalidParameterException", "The page size must be from 1 to %d", most)
	}
	return page(r, items, int(limit), token)
}
