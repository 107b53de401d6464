package yamldoc

import (
	"regexp"
	"sort"
	"strconv"
	"strings"
)

var (
	yamlError     = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

func syntaxProblem(err error, in part) Problem {
	reason, line := err.Error(), 1
	if match := yamlError.FindStringSubmatch(reason); match != nil {
		reason = match[2]
		if number, err := strconv.Atoi(match[1]); err == nil {
			line = number
		}
	}
	lineOf := func(offset int) int { return 1 + strings.Count(in.text[:max(0, offset)], "\n") }
	advice := "check the indentation and quotes here and on the lines that follow"
	// The anchor's name is left out: it may be a password that starts with '*'.
	if match := unknownAnchor.FindStringSubmatch(reason); match != nil {
		line = lineOf(strings.Index(in.text, "*"+match[1]))
		reason, advice = "an alias has no anchor above it in this document", "add the anchor, or put the value in quotes"
	}
	switch {
	case strings.Contains(reason, "max depth"):
		return Problem{Line: in.line + line - 1, Message: tooDeep}
	case strings.HasPrefix(in.text, "```"), strings.Contains(in.text, "\n```"):
		line, advice = lineOf(strings.Index("\n"+in.text, "\n```")), "remove the Markdown fence"
	case strings.Contains(in.text, ":\u00a0"), strings.Contains(in.text, "\n\u00a0"):
		line, advice = lineOf(strings.Index(in.text, "\u00a0")), "replace the non-breaking spaces, which web pages use, with plain ones"
	case reason == "did not find expected key", reason == "did not find expected '-' indicator":
		line, advice = firstBadLine(in.text, reason, line), "check the indentation and quotes"
	case strings.Contains(reason, "control characters"):
		line = lineOf(strings.IndexFunc(in.text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' || r >= 0x7f && r < 0xa0 }))
		advice = `remove it, or write it as an escape such as "\x1b"`
	case strings.Contains(reason, "tab character"), strings.Contains(reason, "cannot start any token"):
		advice = "indent with spaces, and put a value that starts with a symbol in quotes"
	}
	return Problem{Line: in.line + line - 1, Message: "this is not valid YAML: " + reason + "; " + advice}
}

// firstBadLine finds the line that breaks a block. The parser names the block's first line instead, which may be far above.
func firstBadLine(text, reason string, blockStart int) int {
	const worthSearching = 256 << 10
	if len(text) > worthSearching {
		return blockStart
	}
	lines := strings.SplitAfter(text, "\n")
	return sort.Search(len(lines), func(count int) bool {
		_, err := parseYAML(strings.Join(lines[:count], ""))
		return err != nil && strings.HasSuffix(err.Error(), reason)
	})
}
