package variables

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drone/envsubst/v2"
	"github.com/drone/envsubst/v2/parse"
	"go.yaml.in/yaml/v3"

	"github.com/bulkhead/bulkhead/internal/manifest/yamldoc"
)

// Variable is one that a template uses.
type Variable struct {
	Name string
	// Required is true if some use has no default.
	Required bool
	// Default is the first that the template gives.
	Default string
	// Line is that of the first use.
	Line int
}

// List returns a template's variables by name.
func List(data []byte) ([]Variable, []yamldoc.Problem) {
	t, problems := parseTemplate(data)
	if len(problems) > 0 {
		return nil, problems
	}
	used, problems := t.used()
	byName := map[string]Variable{}
	for _, e := range used {
		outermost := true
		eachCall(e.root, func(call *parse.FuncNode) bool {
			v := cmp.Or(byName[call.Param], Variable{Name: call.Param, Line: e.line})
			v.Required = v.Required || !hasDefault(call)
			if outermost && hasDefault(call) && v.Default == "" {
				v.Default = strings.TrimSuffix(strings.TrimPrefix(e.text, "${"+call.Param+call.Name), "}")
			}
			byName[call.Param], outermost = v, false
			return true
		})
	}
	var all []Variable
	for _, v := range byName {
		all = append(all, v)
	}
	slices.SortFunc(all, func(a, b Variable) int { return cmp.Compare(a.Name, b.Name) })
	return all, problems
}

// Lookup gives a variable's value, and whether it is set.
type Lookup func(name string) (string, bool)

func (lookup Lookup) value(name string) string {
	value, _ := lookup(name)
	return value
}

// Fill returns the template with its variables filled in, or else every problem that prevents it.
func Fill(data []byte, lookup Lookup) ([]byte, []yamldoc.Problem) {
	t, problems := parseTemplate(data)
	if len(problems) > 0 {
		return nil, problems
	}
	used, problems := t.used()
	if problems = append(problems, unusable(used, lookup)...); len(problems) > 0 {
		return nil, problems
	}
	f := filler{template: t, lookup: lookup}
	t.eachNode(f.fill)
	if len(f.problems) > 0 {
		return nil, f.problems
	}
	var out bytes.Buffer
	if err := yamldoc.Write(&out, t.roots); err != nil {
		return nil, []yamldoc.Problem{{Message: fmt.Sprintf("the filled template cannot be written as YAML: %v", err)}}
	}
	return out.Bytes(), nil
}

// unusable reports each variable that is missing or is not text, once, where it is first needed.
func unusable(used []expression, lookup Lookup) []yamldoc.Problem {
	var problems []yamldoc.Problem
	reported := map[string]bool{}
	for _, e := range used {
		eachCall(e.root, func(call *parse.FuncNode) bool {
			value, set := lookup(call.Param)
			var message string
			if !set && !hasDefault(call) {
				message = fmt.Sprintf("${%s} has no value; set %[1]s in the environment", call.Param)
			} else if !utf8.ValidString(value) {
				message = fmt.Sprintf("the value of %s is not UTF-8 text; encode it with base64", call.Param)
			}
			if message != "" && !reported[call.Param] {
				reported[call.Param] = true
				problems = append(problems, yamldoc.Problem{Line: e.line, Message: message})
			}
			return value == ""
		})
	}
	return problems
}

type filler struct {
	*template
	lookup   Lookup
	size     int
	problems []yamldoc.Problem
}

func (f *filler) fill(node *yaml.Node) {
	for _, comment := range []*string{&node.HeadComment, &node.LineComment, &node.FootComment} {
		*comment = f.marker.ReplaceAllStringFunc(*comment, func(marker string) string { return f.expression(marker).text })
	}
	if node.Kind != yaml.ScalarNode {
		return
	}
	if node.ShortTag() == "!!merge" {
		node.Tag = "" // The encoder would spell the tag out.
	}
	written := node.Value
	text := f.marker.ReplaceAllStringFunc(written, func(marker string) string { return f.evaluate(f.expression(marker)) })
	switch plain := node.Style == 0; {
	case text == written && !strings.Contains(text, "\n"):
	case plain && text != written && f.fillTyped(node, text):
	default:
		yamldoc.SetText(node, text)
	}
}

func (f *filler) evaluate(e expression) string {
	if f.size > yamldoc.MaxFileBytes {
		return ""
	}
	text, err := envsubst.Eval(e.text, f.lookup.value)
	if f.size += len(text); f.size > yamldoc.MaxFileBytes {
		f.problems = append(f.problems, yamldoc.Problem{Line: e.line, Message: fmt.Sprintf("the values add up to more than %d MiB; use smaller ones", yamldoc.MaxFileBytes>>20)})
	} else if err != nil || !utf8.ValidString(text) {
		f.problems = append(f.problems, yamldoc.Problem{Line: e.line, Message: "this expression does not give text; check its operator and arguments"})
	}
	return text
}

// fillTyped handles an unquoted scalar that is meant as something other than text: nothing, a number,
// a boolean, a list or map in brackets, or the template's own quoted default.
func (f *filler) fillTyped(node *yaml.Node, text string) bool {
	if text == "" {
		node.Tag, node.Value = "!!null", "null"
		return true
	}
	var document yaml.Node
	if strings.ContainsAny(text, "\n\r#") || len(text) > yamldoc.MaxDocumentBytes || yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) != 1 {
		return false
	}
	parsed := document.Content[0]
	switch {
	case !isPlainData(parsed):
		return false
	case parsed.Style == yaml.FlowStyle:
		node.Kind, node.Style, node.Content, node.Value = parsed.Kind, parsed.Style, parsed.Content, ""
	case parsed.Style == 0 && parsed.Value == text && slices.Contains([]string{"!!int", "!!float", "!!bool"}, parsed.Tag):
		node.Value = text
	case parsed.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && f.isDefault(node.Value, text):
		yamldoc.SetText(node, parsed.Value)
	default:
		return false
	}
	node.Tag = parsed.Tag
	return true
}

func (f *filler) isDefault(written, text string) bool {
	return f.marker.FindString(written) == written && strings.HasSuffix(f.expression(written).text, text+"}")
}

// isPlainData is false for anchors, aliases, tags and merges, through which a value could affect other fields.
func isPlainData(node *yaml.Node) bool {
	return node.Anchor == "" && node.Kind != yaml.AliasNode && node.Style&yaml.TaggedStyle == 0 && node.Tag != "!!merge" &&
		!slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return !isPlainData(child) })
}
