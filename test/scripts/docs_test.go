package scripts

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/test/tools"
)

var fencedBlock = regexp.MustCompile("(?ms)^```(sh|yaml)\n(.*?)^```$")

// TestDocs runs each page's shell examples in order, in a folder that has the examples, and validates its whole objects.
func TestDocs(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(tools.Root(), "docs", "*.md"))
	if len(pages) == 0 {
		t.Fatal("found no docs")
	}
	for _, page := range append(pages, filepath.Join(tools.Root(), "README.md")) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		if script := scriptOf(string(text)); script != "" {
			path := filepath.Join(t.TempDir(), strings.TrimSuffix(filepath.Base(page), ".md")+".txtar")
			if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
				t.Fatal(err)
			}
			runScript(t, path)
		}
	}
}

func scriptOf(page string) string {
	// This binary stands in for a build, and these tests for `make test`.
	standIns := strings.NewReplacer("go run ./cmd/bulkhead", "bulkhead", "make test", ":")
	var steps, files strings.Builder
	for i, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		name, text := fmt.Sprintf("%d.%s", i, block[1]), block[2]
		switch {
		case strings.Contains(text, "KOPS_STATE_STORE"):
			steps.WriteString("[!tool:moto_server] stop 'moto is not installed'\nmoto start\nmoto kops build\n")
			fallthrough
		case block[1] == "sh":
			fmt.Fprintln(&steps, "exec sh -ex", name)
		case strings.HasPrefix(text, "apiVersion:"):
			fmt.Fprintln(&steps, "bulkhead validate -f examples/aws -f", name)
		default:
			continue
		}
		fmt.Fprintf(&files, "-- %s --\n%s", name, standIns.Replace(text))
	}
	if steps.Len() == 0 {
		return ""
	}
	return "symlink examples -> $ROOT/examples\n" + steps.String() + files.String()
}
