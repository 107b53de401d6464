package patching

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const endOfList = "-"

var (
	pointerSyntax = regexp.MustCompile(`^(/([^/~]|~[01])*)*$`)
	indexSyntax   = regexp.MustCompile(`^(0|[1-9][0-9]{0,8})$`)
	unescape      = strings.NewReplacer("~1", "/", "~0", "~")
	escape        = strings.NewReplacer("/", "~1", "~", "~0")
)

// Pointer is a JSON Pointer, split into its keys and indexes.
type Pointer []string

// ParsePointer reads a path such as /spec/files/0.
func ParsePointer(text string) (Pointer, error) {
	if !pointerSyntax.MatchString(text) || !utf8.ValidString(text) {
		return nil, errors.New("the path is not a JSON Pointer; start it with /, and write ~ as ~0 and a / within a key as ~1")
	}
	tokens := strings.Split(text, "/")[1:]
	for i, token := range tokens {
		tokens[i] = unescape.Replace(token)
	}
	return tokens, nil
}

func (p Pointer) String() string {
	var text strings.Builder
	for _, token := range p {
		text.WriteString("/" + escape.Replace(token))
	}
	return text.String()
}

// Holds reports whether other is p, or lies below it.
func (p Pointer) Holds(other Pointer) bool {
	return len(p) <= len(other) && slices.Equal(p, other[:len(p)])
}

func isPosition(token string) bool { return token == endOfList || indexSyntax.MatchString(token) }

func parseIndex(token string) (int, bool) {
	index, err := strconv.Atoi(token)
	return index, err == nil && indexSyntax.MatchString(token)
}
