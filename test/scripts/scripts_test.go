// Package scripts tests the command line as users meet it, with the scripts in testdata.
package scripts

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bulkhead/bulkhead/internal/cli"
	"github.com/bulkhead/bulkhead/test/tools"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"bulkhead": func() { os.Exit(cli.Main()) }})
}

type command = func(ts *testscript.TestScript, neg bool, args []string)

// commands are those that scripts have besides testscript's own. Other files add to them.
var commands = map[string]command{
	"corpus":     useCorpus,
	"eventually": eventually,
	"exits":      exits,
	"fill":       fill,
	"replace":    replace,
	"remember":   remember,
	"tool":       useTool,
}

type testKey struct{}

func testOf(ts *testscript.TestScript) *testing.T { return ts.Value(testKey{}).(*testing.T) }

func TestScripts(t *testing.T) {
	scripts, err := filepath.Glob("testdata/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, script := range scripts {
		runScript(t, script)
	}
}

// runScript gives a script a test of its own, so that moto and skips belong to it alone.
func runScript(t *testing.T, script string) {
	t.Run(strings.TrimSuffix(filepath.Base(script), ".txtar"), func(t *testing.T) {
		t.Parallel()
		testscript.Run(t, testscript.Params{
			Files: []string{script},
			Cmds:  commands,
			Setup: func(env *testscript.Env) error {
				env.Values[testKey{}] = t
				env.Vars = append(env.Vars,
					"ROOT="+tools.Root(), "BULKHEAD_STATE_DIR="+filepath.Join(env.WorkDir, "state"), "HOME="+env.WorkDir,
					"AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=http://127.0.0.1:1", "HTTPS_PROXY=http://127.0.0.1:1")
				env.Defer(func() { failOnPanic(t, env.WorkDir) })
				return nil
			},
			Condition: holds,
		})
	})
}

func failOnPanic(t *testing.T, workDir string) {
	for _, path := range []string{"state/bulkhead.log", "state/sandbox/bulkhead.log"} {
		if log, _ := os.ReadFile(filepath.Join(workDir, path)); strings.Contains(string(log), "Recovered a panic") {
			t.Errorf("a panic was recovered:\n%s", log)
		}
	}
}

// holds answers [tool:NAME], [corpus] and [mounts]. Under CI=true a missing tool is an error.
func holds(condition string) (bool, error) {
	switch condition {
	case "corpus":
		return os.Getenv("BULKHEAD_CORPUS") != "", nil
	case "mounts":
		return exec.Command("unshare", "--map-root-user", "--mount", "true").Run() == nil, nil
	}
	name, ok := strings.CutPrefix(condition, "tool:")
	if !ok {
		return false, errors.New("unknown condition " + condition)
	}
	_, err := tools.Find(name)
	if os.Getenv("CI") == "true" {
		return err == nil, err
	}
	return err == nil, nil
}

// useTool puts a program on the script's PATH: tool NAME.
func useTool(ts *testscript.TestScript, _ bool, args []string) {
	path, err := tools.Find(args[0])
	ts.Check(err)
	ts.Setenv("PATH", ts.Getenv("PATH")+string(os.PathListSeparator)+filepath.Dir(path))
}

// useCorpus sets $CORPUS, and a value for each variable of its templates.
func useCorpus(ts *testscript.TestScript, _ bool, _ []string) {
	root := os.Getenv("BULKHEAD_CORPUS")
	ts.Setenv("CORPUS", root)
	for line := range strings.Lines(ts.ReadFile(filepath.Join(root, "example.env"))) {
		if name, value, found := strings.Cut(strings.TrimSpace(line), "="); found {
			ts.Setenv(name, value)
		}
	}
}

// exits runs a program that must end with the given code: exits CODE PROGRAM ARGS...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		ts.Fatalf("got %s, want exit status %s", got, args[0])
	}
}

// remember sets a variable to the first group of a pattern's match in the last output: remember VAR PATTERN.
func remember(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// fill expands the script's variables in a file, into another: fill FROM TO.
func fill(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
}

// replace copies a file with every occurrence of a text replaced: replace FROM TO OLD NEW.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[2]) {
		ts.Fatalf("%s does not hold %q", args[0], args[2])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(strings.ReplaceAll(text, args[2], strings.ReplaceAll(args[3], `\n`, "\n"))), 0o600))
}

// eventually repeats a program until it succeeds with output that matches: eventually PATTERN PROGRAM ARGS...
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	await(ts, args[0], func() bool { return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) })
}

func await(ts *testscript.TestScript, what string, done func() bool) {
	err := wait.PollUntilContextTimeout(context.Background(), 500*time.Millisecond, 4*time.Minute, true,
		func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		ts.Fatalf("never saw %s", what)
	}
}
