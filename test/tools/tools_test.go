package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type verdict struct {
	testing.TB
	said string
}

func (v *verdict) Skipf(format string, args ...any) { v.said = "skip: " + fmt.Sprintf(format, args...) }
func (v *verdict) Fatalf(format string, args ...any) {
	v.said = "fail: " + fmt.Sprintf(format, args...)
}

func TestMissingToolSkipsExceptInCI(t *testing.T) {
	for ci, want := range map[string]string{"": "skip: ", "true": "fail: "} {
		t.Setenv("CI", ci)
		v := &verdict{TB: t}
		Need(v, "no-such-tool")
		if !strings.HasPrefix(v.said, want) || !strings.Contains(v.said, "hack/tools.sh no-such-tool") {
			t.Errorf("with CI=%q: %q, want %q and the way out", ci, v.said, want)
		}
	}
}

func TestFetchedToolComesBeforePath(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("BULKHEAD_TOOLS_DIR", dir)
	want := filepath.Join(dir, "bin", "sh")
	if err := os.Mkdir(filepath.Dir(want), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(want, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	if got := Need(t, "sh"); got != want {
		t.Errorf("Need = %s, want %s", got, want)
	}
}
