// Package tools finds the outside programs and inputs that tests use.
package tools

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Need returns the path of a program, such as moto_server, kubectl or kyverno. It looks where
// hack/tools.sh puts them, then on PATH. Without it the test is skipped, or fails under CI=true.
func Need(t testing.TB, name string) string {
	t.Helper()
	path, err := Find(name)
	if err != nil {
		stop := t.Skipf
		if os.Getenv("CI") == "true" {
			stop = t.Fatalf
		}
		stop("this test needs %s, which is neither in %s nor on PATH; run hack/tools.sh %s", name, binDir(), name)
	}
	return path
}

// Find is Need for callers that decide for themselves what to do without the program.
func Find(name string) (string, error) {
	if path, err := exec.LookPath(filepath.Join(binDir(), name)); err == nil {
		return path, nil
	}
	return exec.LookPath(name)
}

// Corpus returns a path under $BULKHEAD_CORPUS, a folder of other people's manifests
// that is no part of the project. Without it the test is skipped, in CI too.
func Corpus(t testing.TB, elements ...string) string {
	t.Helper()
	corpus := os.Getenv("BULKHEAD_CORPUS")
	if corpus == "" {
		t.Skip("this test needs BULKHEAD_CORPUS")
	}
	return filepath.Join(append([]string{corpus}, elements...)...)
}

// Root returns the top folder of the project's source.
func Root() string { return root }

// root is found from where the test starts, because -trimpath hides where its source is.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

func binDir() string {
	dir := os.Getenv("BULKHEAD_TOOLS_DIR")
	if dir == "" {
		dir = ".tools"
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(Root(), dir)
	}
	return filepath.Join(dir, "bin")
}
