package yamldoc

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
)

// Write prints documents, with "---" between them.
func Write(w io.Writer, roots []*yaml.Node) error {
	for i, root := range roots {
		if i > 0 {
			if _, err := io.WriteString(w, "---\n"); err != nil {
				return err
			}
		}
		encoder := yaml.NewEncoder(w)
		encoder.SetIndent(2)
		encoder.CompactSeqIndent()
		if err := encoder.Encode(root); err != nil {
			return err
		}
		if err := encoder.Close(); err != nil {
			return err
		}
	}
	return nil
}

// leadingKeys come first, so that an object or a list's item opens with what it is.
var leadingKeys = []string{"apiVersion", "apiGroup", "kind", "name", "namespace", "metadata"}

// Node returns the YAML for a value in JSON form.
func Node(value any) *yaml.Node {
	switch value := value.(type) {
	case map[string]any:
		rank := func(key string) uint { return uint(slices.Index(leadingKeys, key)) }
		keys := jsonform.Keys(value)
		slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range keys {
			node.Content = append(node.Content, Node(key), Node(value[key]))
		}
		return node
	case []any:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range value {
			node.Content = append(node.Content, Node(item))
		}
		return node
	case string:
		node := &yaml.Node{Kind: yaml.ScalarNode}
		SetText(node, value)
		return node
	case float64:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatFloat(value, 'g', -1, 64)}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
}

// SetText makes a scalar hold text, in a style that every YAML reader takes back as that same text.
func SetText(node *yaml.Node, text string) {
	node.Tag, node.Value = "!!str", text
	_, isOldBoolean := oldBooleans[text]
	isUnprintable := func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }
	switch multiline := strings.Contains(text, "\n"); {
	// The encoder misplaces a block's leading white space, and YAML 1.1 reads 1:30 as a number.
	case isOldBoolean, text == "<<", text == "=", strings.ContainsFunc(text, isUnprintable), strings.TrimLeft(text, " \t\n") != text,
		strings.Contains(text, ":") && strings.Trim(text, "0123456789:._+-") == "":
		node.Style = yaml.DoubleQuotedStyle
	case multiline:
		node.Style = yaml.LiteralStyle
	default:
		node.Style &= yaml.DoubleQuotedStyle | yaml.SingleQuotedStyle
	}
}
