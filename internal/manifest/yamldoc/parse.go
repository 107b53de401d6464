// Package yamldoc reads YAML and JSON into plain values, with the line of each, and writes them back.
// It reads as kubectl does, but reports every problem and bounds the work that a file can cause.
package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// The limits on one file.
const (
	MaxFileBytes     = 32 << 20
	MaxDocumentBytes = 4 << 20
	MaxValues        = 2_000_000
	MaxDepth         = 100
	MaxAliasValues   = 200_000
	MaxAliasBytes    = 16 << 20
)

// Problem is something wrong with a file's text.
type Problem struct {
	Line           int
	Field, Message string
}

// Text returns a file's content as UTF-8 with plain line ends.
func Text(data []byte) (string, *Problem) {
	if len(data) > MaxFileBytes {
		return "", &Problem{Message: fmt.Sprintf("the file is larger than %d MiB; split it", MaxFileBytes>>20)}
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil {
		return "", &Problem{Message: fmt.Sprintf("%v; save the file as UTF-8", err)}
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	// Files that were joined with cat keep their byte-order marks.
	text = strings.ReplaceAll(text, "\n\ufeff", "\n")
	line := 0
	for content := range strings.Lines(text) {
		line++
		if !utf8.ValidString(content) || strings.ContainsRune(content, 0) {
			return "", &Problem{Line: line, Message: "this is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return text, nil
}

// Parse calls visit with the root of each document in text that is not empty, until it returns false.
// It goes on past a document that it cannot parse.
func Parse(text string, visit func(*yaml.Node) bool) []Problem {
	var problems []Problem
	values := 0
	for _, part := range split(text) {
		if len(problems) >= rules.MaxFindings {
			break
		}
		if len(part.text) > MaxDocumentBytes {
			problems = append(problems, Problem{Line: part.line, Message: fmt.Sprintf("the document is larger than %d MiB; split it with ---", MaxDocumentBytes>>20)})
			continue
		}
		roots, isJSON := parseJSON(part.text)
		if !isJSON {
			var err error
			if roots, err = parseYAML(part.text); err != nil {
				problems = append(problems, syntaxProblem(err, part))
			}
		}
		for _, root := range roots {
			if values += shiftLines(root, part.line-1); values > MaxValues {
				return append(problems, Problem{Line: root.Line, Message: fmt.Sprintf("the file holds more than %d keys and values; split it", MaxValues)})
			}
			if !visit(root) {
				return problems
			}
		}
	}
	return problems
}

type part struct {
	line int
	text string
}

var documentStart = regexp.MustCompile(`^---(\s|$)`)

// split cuts at each "---", which YAML never allows inside a value.
func split(text string) []part {
	var parts []part
	start, offset, startLine, line, hasContent := 0, 0, 1, 0, false
	flush := func() {
		if hasContent {
			parts = append(parts, part{line: startLine, text: text[start:offset]})
		}
		start, startLine, hasContent = offset, line, false
	}
	for content := range strings.Lines(text) {
		line++
		trimmed := strings.TrimSpace(content)
		if strings.HasPrefix(content, "---") && documentStart.MatchString(content) {
			flush()
			if trimmed = strings.TrimSpace(content[3:]); trimmed == "" {
				start, startLine = offset+len(content), line+1
			}
		}
		hasContent = hasContent || trimmed != "" && trimmed != "..." && trimmed[0] != '#' && content[0] != '%'
		offset += len(content)
	}
	flush()
	return parts
}

func parseYAML(text string) ([]*yaml.Node, error) {
	// A directive belongs to the next document, and changes nothing that matters here.
	if before, _, found := strings.Cut(text, "\n...\n%"); found {
		text = before + "\n"
	}
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.ShortTag() != "!!null" {
			root.HeadComment = strings.TrimSpace(document.HeadComment + "\n" + root.HeadComment)
			roots = append(roots, root)
		}
	}
}

// shiftLines returns the number of nodes that it moved.
func shiftLines(node *yaml.Node, by int) int {
	node.Line += by
	count := 1
	for _, child := range node.Content {
		count += shiftLines(child, by)
	}
	return count
}
