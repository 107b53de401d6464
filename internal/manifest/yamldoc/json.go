package yamldoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseJSON reads a stream of JSON objects, such as jq prints. The YAML parser rejects such a
// stream, and some of JSON's escapes. Anything else, broken JSON included, is left to it.
func parseJSON(text string) ([]*yaml.Node, bool) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return nil, false
	}
	reader := &jsonReader{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	reader.UseNumber()
	var roots []*yaml.Node
	for strings.TrimSpace(text[reader.InputOffset():]) != "" {
		root, err := reader.node(0)
		if err != nil {
			return nil, false
		}
		roots = append(roots, root)
	}
	return roots, true
}

type jsonReader struct {
	*json.Decoder
	text         string
	offset, line int
}

func (r *jsonReader) node(depth int) (*yaml.Node, error) {
	if depth > MaxDepth {
		return nil, errors.New(tooDeep)
	}
	token, err := r.Token()
	if err != nil {
		return nil, err
	}
	end := int(r.InputOffset())
	r.line += strings.Count(r.text[r.offset:end], "\n")
	r.offset = end

	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case json.Delim:
		node.Kind = yaml.MappingNode
		if token == '[' {
			node.Kind = yaml.SequenceNode
		}
		for r.More() {
			child, err := r.node(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = r.Token()
	case string:
		node.Tag, node.Style, node.Value = "!!str", yaml.DoubleQuotedStyle, token
	case nil:
		node.Value = "null"
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, err
}
