package yamldoc

import (
	"fmt"
	"math"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

var (
	tooDeep     = fmt.Sprintf("values are nested more than %d deep; flatten them", MaxDepth)
	tooExpanded = fmt.Sprintf("the file's aliases expand to more than %d values or %d MiB; use fewer of them", MaxAliasValues, MaxAliasBytes>>20)
)

// Document is one document's value, in JSON form, and where its parts were written.
type Document struct {
	Value any
	Place *Place
	// Problems left the value readable, such as a duplicate key.
	Problems []Problem
}

// Place is the line of a value, and of the values in it.
type Place struct {
	Line   int
	Fields map[string]*Place
	Items  []*Place
}

// Read calls visit with each document in a file until it returns false, and returns the problems that made others unreadable.
func Read(data []byte, visit func(Document) bool) []Problem {
	text, problem := Text(data)
	if problem != nil {
		return []Problem{*problem}
	}
	var refused []Problem
	var expanded expansion
	problems := Parse(text, func(root *yaml.Node) bool {
		b := builder{expanded: &expanded}
		value, place := b.build(root, nil, 0)
		if b.fatal != nil {
			refused = append(refused, *b.fatal)
			return len(refused) < rules.MaxFindings
		}
		return visit(Document{Value: value, Place: place, Problems: b.problems})
	})
	return append(problems, refused...)
}

// expansion is what a file's aliases have added so far.
type expansion struct{ values, bytes int }

type builder struct {
	expanded *expansion
	// alias is the outermost alias that is being expanded.
	alias    *yaml.Node
	problems []Problem
	fatal    *Problem
}

func (b *builder) build(node *yaml.Node, path *field.Path, depth int) (any, *Place) {
	place := &Place{Line: node.Line}
	if !b.withinLimits(node, depth) {
		return nil, place
	}
	switch node.Kind {
	case yaml.AliasNode:
		if b.alias == nil {
			b.alias = node
			defer func() { b.alias = nil }()
		}
		return b.build(node.Alias, path, depth+1)
	case yaml.MappingNode:
		return b.mapping(node, path, depth, place), place
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		place.Items = make([]*Place, len(items))
		for i := 0; i < len(items) && b.fatal == nil; i++ {
			items[i], place.Items[i] = b.build(node.Content[i], path.Index(i), depth+1)
		}
		return items, place
	}
	return b.scalar(node, path), place
}

func (b *builder) withinLimits(node *yaml.Node, depth int) bool {
	if b.alias != nil {
		b.expanded.values++
		b.expanded.bytes += len(node.Value)
	}
	switch {
	case b.fatal != nil:
	case depth > MaxDepth:
		b.fatal = &Problem{Line: node.Line, Message: tooDeep}
	case b.alias != nil && (b.expanded.values > MaxAliasValues || b.expanded.bytes > MaxAliasBytes):
		b.fatal = &Problem{Line: b.alias.Line, Message: tooExpanded}
	}
	return b.fatal == nil
}

func (b *builder) refuse(node *yaml.Node, path *field.Path, format string, args ...any) {
	// What an alias repeats was reported at its anchor.
	if b.alias != nil || len(b.problems) >= rules.MaxFindings {
		return
	}
	problem := Problem{Line: node.Line, Message: fmt.Sprintf(format, args...)}
	if path != nil {
		problem.Field = path.String()
	}
	b.problems = append(b.problems, problem)
}

func (b *builder) mapping(node *yaml.Node, path *field.Path, depth int, place *Place) map[string]any {
	fields := make(map[string]any, len(node.Content)/2)
	place.Fields = make(map[string]*Place, len(node.Content)/2)
	var merges []*yaml.Node
	for i := 0; i+1 < len(node.Content) && b.withinLimits(node.Content[i], depth); i += 2 {
		key, value, line := node.Content[i], node.Content[i+1], node.Content[i].Line
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		at := jsonform.Child(path, key.Value)
		switch earlier := place.Fields[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			b.refuse(key, path, "has a list or map as a key; put text that starts with {{ or [ in quotes")
		case key.ShortTag() == "!!merge":
			merges = append(merges, value)
		case earlier != nil && path == nil && (key.Value == "kind" || key.Value == "apiVersion"):
			b.fatal = &Problem{Line: line, Field: key.Value, Message: fmt.Sprintf("is given twice, first on line %d; remove one, or put --- between two objects", earlier.Line)}
		case earlier != nil:
			b.refuse(key, at, "is given twice, first on line %d; remove one", earlier.Line)
		default:
			fields[key.Value], place.Fields[key.Value] = b.build(value, at, depth+1)
			place.Fields[key.Value].Line = line
		}
	}
	for _, merge := range merges {
		b.merge(merge, path, depth, fields, place)
	}
	return fields
}

// merge adds the fields of a "<<" value. Those already there win, as YAML defines.
func (b *builder) merge(node *yaml.Node, path *field.Path, depth int, fields map[string]any, place *Place) {
	value, from := b.build(node, path, depth+1)
	sources, places := []any{value}, []*Place{from}
	if list, ok := value.([]any); ok {
		sources, places = list, from.Items
	}
	for i, source := range sources {
		merged, ok := source.(map[string]any)
		if !ok {
			b.refuse(node, path, "merges something that is not a map; give << an alias of one")
		}
		for key, inner := range merged {
			if place.Fields[key] == nil {
				fields[key], place.Fields[key] = inner, places[i].Fields[key]
			}
		}
	}
}

// oldBooleans are words that YAML 1.1, and so kubectl, reads as booleans.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func (b *builder) scalar(node *yaml.Node, path *field.Path) any {
	if truth, ok := oldBooleans[node.Value]; ok && node.Style == 0 {
		return truth
	}
	switch tag := node.ShortTag(); tag {
	case "!!str", "!!timestamp", "!!merge":
		return node.Value
	case "!!null":
		return nil
	case "!!bool", "!!int", "!!float", "!!binary":
		var value any
		if node.Decode(&value) != nil {
			b.refuse(node, path, "is not a %s; remove the tag", strings.TrimPrefix(tag, "!!"))
		}
		return b.jsonValue(value, node, path)
	}
	b.refuse(node, path, "starts with a YAML tag that Bulkhead does not know; remove it, or put the value in quotes")
	return nil
}

func (b *builder) jsonValue(value any, node *yaml.Node, path *field.Path) any {
	switch number := value.(type) {
	case int:
		return int64(number)
	case uint64:
		return float64(number)
	case float64:
		if math.IsInf(number, 0) || math.IsNaN(number) {
			b.refuse(node, path, "is not a finite number; put it in quotes if it is text")
			return nil
		}
		if number == math.Trunc(number) && math.Abs(number) < 1<<53 {
			return int64(number)
		}
	}
	return value
}
