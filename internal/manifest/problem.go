package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/bulkhead/bulkhead/internal/manifest/yamldoc"
)

// Severity says whether a problem stops a command.
type Severity string

const (
	// Error stops the command, before anything is stored or built.
	Error Severity = "error"
	// Warning is about something that is accepted, but is probably not what the user wants.
	Warning Severity = "warning"
	// Notice tells of something that Bulkhead did for the user.
	Notice Severity = "notice"
)

// Problem is a remark on one place in the input. Any part of the place may be unknown.
type Problem struct {
	Severity Severity `json:"severity"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
	// Object is the kind and name, such as "Cluster/shop".
	Object string `json:"object,omitempty"`
	// Field is the path as the file spells it.
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// String gives one line that is safe to print on a terminal, in the form that editors follow.
func (p Problem) String() string {
	place := printable(p.File, 500)
	if p.Line > 0 {
		place += ":" + strconv.Itoa(p.Line)
	}
	parts := []string{place, string(p.Severity), printable(p.Object, 320), printable(p.Field, 400), printable(p.Message, 1000)}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// printable escapes control characters, and cuts the middle out of long text, whose end is the way out.
func printable(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		text = string(runes[:limit/2]) + "..." + string(runes[len(runes)-limit/2:])
	}
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Problems is everything that was found in some input.
type Problems []Problem

// HasErrors reports whether any problem must stop the command.
func (ps Problems) HasErrors() bool {
	return slices.ContainsFunc(ps, func(p Problem) bool { return p.Severity == Error })
}

// Errors returns the problems that must stop the command.
func (ps Problems) Errors() Problems {
	return slices.DeleteFunc(slices.Clone(ps), func(p Problem) bool { return p.Severity != Error })
}

// Sorted returns the problems by file and line, each once.
func (ps Problems) Sorted() Problems {
	seen := make(map[Problem]bool, len(ps))
	sorted := slices.DeleteFunc(slices.Clone(ps), func(p Problem) bool {
		repeated := seen[p]
		seen[p] = true
		return repeated
	})
	slices.SortStableFunc(sorted, func(a, b Problem) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return sorted
}

// String gives a line for each problem.
func (ps Problems) String() string {
	var out strings.Builder
	for _, p := range ps {
		fmt.Fprintln(&out, p)
	}
	return out.String()
}

func textProblems(file, object string, found ...yamldoc.Problem) Problems {
	var problems Problems
	for _, p := range found {
		problems = append(problems, Problem{Severity: Error, File: file, Line: p.Line, Object: object, Field: p.Field, Message: p.Message})
	}
	return problems
}
