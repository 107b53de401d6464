// Package variables fills the ${VARIABLES} of a cluster template, with clusterctl's syntax.
//
// Unlike clusterctl it parses the YAML first and fills each scalar apart,
// so that no value can reach outside the field that it was meant for.
package variables

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/drone/envsubst/v2/parse"
	"go.yaml.in/yaml/v3"

	"github.com/bulkhead/bulkhead/internal/manifest/yamldoc"
)

const maxExpressionBytes = 4096

// template is YAML in which each expression has been swapped for a word that is harmless anywhere.
type template struct {
	roots       []*yaml.Node
	expressions []expression
	marker      *regexp.Regexp
}

type expression struct {
	line int
	text string
	// root is nil if text cannot be parsed.
	root parse.Node
}

// padded matches "${ NAME }", which older templates use.
var padded = regexp.MustCompile(`^\$\{\s*(\w+)\s*\}$`)

func parseTemplate(data []byte) (*template, []yamldoc.Problem) {
	text, problem := yamldoc.Text(data)
	if problem != nil {
		return nil, []yamldoc.Problem{*problem}
	}
	word := "variable0x"
	for n := 1; strings.Contains(text, word); n *= 7 {
		word = fmt.Sprintf("variable%dx", n+len(text))
	}
	t := &template{marker: regexp.MustCompile(word + `(\d+)x`)}

	var marked strings.Builder
	for line := 1; ; {
		start := strings.IndexByte(text, '$')
		if start < 0 {
			marked.WriteString(text)
			break
		}
		marked.WriteString(text[:start])
		line += strings.Count(text[:start], "\n")
		text = text[start:]
		length := expressionLength(text)
		if length == 0 {
			marked.WriteByte('$')
			text = text[1:]
			continue
		}
		marked.WriteString(word + strconv.Itoa(len(t.expressions)) + "x")
		t.expressions = append(t.expressions, newExpression(line, text[:length]))
		text = text[length:]
	}
	problems := yamldoc.Parse(marked.String(), func(root *yaml.Node) bool {
		t.roots = append(t.roots, root)
		return true
	})
	return t, problems
}

// expressionLength measures the "$$" or "${...}" that text starts with. One that is never closed is only its "${".
func expressionLength(text string) int {
	if strings.HasPrefix(text, "$$") {
		return 2
	}
	if !strings.HasPrefix(text, "${") {
		return 0
	}
	depth := 0
	for i := 1; i < min(len(text), maxExpressionBytes) && text[i] != '\n'; i++ {
		if text[i] == '{' && text[i-1] == '$' {
			depth++
		} else if text[i] == '}' {
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 2
}

func newExpression(line int, text string) expression {
	e := expression{line: line, text: padded.ReplaceAllString(text, "$${$1}")}
	if tree, err := parse.Parse(e.text); err == nil && !hasUnsafeSubstring(tree.Root) {
		e.root = tree.Root
	}
	return e
}

// hasUnsafeSubstring looks for ${NAME:start:length} with bounds that envsubst would panic on, such as negative ones.
func hasUnsafeSubstring(root parse.Node) (unsafe bool) {
	eachCall(root, func(call *parse.FuncNode) bool {
		unsafe = unsafe || call.Name == ":" && slices.ContainsFunc(call.Args, func(bound parse.Node) bool {
			text, isText := bound.(*parse.TextNode)
			if !isText {
				return true
			}
			_, err := strconv.ParseUint(text.Value, 10, 16)
			return err != nil
		})
		return true
	})
	return unsafe
}

// expression returns the one that a marker stands for. An escape in the template can forge a marker, which is then text.
func (t *template) expression(marker string) expression {
	i, err := strconv.Atoi(t.marker.FindStringSubmatch(marker)[1])
	if err != nil || i >= len(t.expressions) {
		return expression{text: marker, root: &parse.TextNode{Value: marker}}
	}
	return t.expressions[i]
}

func (t *template) eachNode(visit func(*yaml.Node)) {
	var walk func(*yaml.Node)
	walk = func(node *yaml.Node) {
		children := node.Content
		visit(node)
		for _, child := range children {
			walk(child)
		}
	}
	for _, root := range t.roots {
		walk(root)
	}
}

// used returns the expressions outside comments.
func (t *template) used() (used []expression, problems []yamldoc.Problem) {
	t.eachNode(func(node *yaml.Node) {
		for _, marker := range t.marker.FindAllString(node.Value, -1) {
			e := t.expression(marker)
			if e.root == nil {
				problems = append(problems, yamldoc.Problem{Line: e.line, Message: "this is not a variable; write ${NAME} or ${NAME:=default}, or $$ for a plain $"})
			}
			used = append(used, e)
		}
	})
	return used, problems
}

// eachCall visits the variables of an expression. It enters a default only if visit returns true.
func eachCall(node parse.Node, visit func(*parse.FuncNode) bool) {
	switch node := node.(type) {
	case *parse.ListNode:
		for _, child := range node.Nodes {
			eachCall(child, visit)
		}
	case *parse.FuncNode:
		if visit(node) || !hasDefault(node) {
			for _, argument := range node.Args {
				eachCall(argument, visit)
			}
		}
	}
}

func hasDefault(call *parse.FuncNode) bool {
	return call.Name == "=" || call.Name == ":=" || call.Name == ":-"
}
