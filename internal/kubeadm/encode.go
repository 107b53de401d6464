package kubeadm

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/blang/semver/v4"
	"go.yaml.in/yaml/v3"
)

// header makes cloud-init run the text through Jinja before it reads it as YAML.
const header = "## template: jinja\n#cloud-config\n"

// text is a string that stays one under cloud-init's YAML 1.1, and whose Jinja expressions survive encoding.
type text string

func texts(values []string) []text {
	converted := make([]text, len(values))
	for i, value := range values {
		converted[i] = text(value)
	}
	return converted
}

// MarshalYAML prefers a literal block, the one style that leaves the quotes in an expression alone.
func (t text) MarshalYAML() (any, error) {
	value := string(t)
	// To Jinja, the shell's ${#list[@]} opens a comment that swallows the rest of the file.
	if !strings.Contains(value, "#}") && !strings.Contains(value, "{%") {
		value = strings.ReplaceAll(value, "{#", "{{ '{#' }}")
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Style: yaml.DoubleQuotedStyle}
	if (hasJinja(value) || strings.Contains(value, "\n")) && suitsBlock(value) {
		node.Style = yaml.LiteralStyle
	}
	return node, nil
}

func hasJinja(value string) bool {
	return strings.Contains(value, "{{") || strings.Contains(value, "{%")
}

// suitsBlock rules out what parsers read back differently from a block: leading
// space, unusual line breaks, and blank lines at the end, of which Jinja drops one.
func suitsBlock(value string) bool {
	return strings.TrimLeftFunc(value, unicode.IsSpace) == value && !strings.HasSuffix(value, "\n\n") &&
		!strings.ContainsAny(value, "\r\u0085\u2028\u2029")
}

// encode notes the version that the files are written for, which the node's image has to match.
func encode(config cloudConfig, version semver.Version) ([]byte, error) {
	body, err := marshal(config)
	return fmt.Appendf(nil, "%s# kubernetes: v%s\n%s", header, version, body), err
}

// unfold joins YAML documents, and rewrites them so that no line break or doubled quote falls inside an expression.
func unfold(documents ...string) (string, error) {
	var nodes []any
	for _, document := range documents {
		node := &yaml.Node{}
		if err := yaml.Unmarshal([]byte(document), node); err != nil {
			return "", err
		}
		protectQuotes(node)
		nodes = append(nodes, node)
	}
	joined, err := marshal(nodes...)
	return string(joined), err
}

func protectQuotes(node *yaml.Node) {
	if hasJinja(node.Value) && strings.ContainsAny(node.Value, `'"`) && suitsBlock(node.Value) {
		node.Style = yaml.LiteralStyle
	}
	for _, child := range node.Content {
		protectQuotes(child)
	}
}

func marshal(documents ...any) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	var err error
	for _, document := range documents {
		err = errors.Join(err, encoder.Encode(document))
	}
	err = errors.Join(err, encoder.Close())
	return out.Bytes(), err
}
