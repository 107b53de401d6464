package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/cli/ui"
)

// invocation ends where the shell takes over, or at the end of a span of code.
var invocation = regexp.MustCompile("(?m)(?:^\\s*|`|\\| )bulkhead ([a-z][^`|>&#\n]*)")

func newRoot() *cobra.Command {
	return (&app{out: ui.NewScreen(os.Stdout), notices: ui.NewScreen(os.Stderr)}).rootCommand()
}

func wantRealCommands(t *testing.T, place, text string) {
	t.Helper()
	for _, match := range invocation.FindAllStringSubmatch(text, -1) {
		root := newRoot()
		root.InitDefaultHelpCmd()
		root.InitDefaultCompletionCmd()
		// A substitution is one word to the shell.
		words := strings.Fields(regexp.MustCompile(`\$\(.*\)`).ReplaceAllString(match[1], "value"))
		command, rest, err := root.Find(words)
		if err == nil {
			err = command.ParseFlags(rest)
		}
		if err != nil {
			t.Errorf("%s: bulkhead %s: %v", place, match[1], err)
		}
	}
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	for queue := []*cobra.Command{newRoot()}; len(queue) > 0; queue = append(queue[1:], queue[0].Commands()...) {
		command := queue[0]
		if !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("%s has no example of itself", command.CommandPath())
		}
		wantRealCommands(t, command.CommandPath(), command.Example)
	}
}

func TestTheDocsNameOnlyRealCommandsAndFlags(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		wantRealCommands(t, page, string(text))
	}
}
