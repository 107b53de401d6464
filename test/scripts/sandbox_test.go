package scripts

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bulkhead/bulkhead/internal/sandbox"
)

func init() { commands["sandbox-leftovers"] = sandboxLeftovers }

// sandboxLeftovers prints what the script's simulated clouds hold besides their stock.
func sandboxLeftovers(ts *testscript.TestScript, _ bool, _ []string) {
	if saved, _ := filepath.Glob(ts.MkAbs("state/sandbox/[ao]*.json")); len(saved) == 0 {
		ts.Fatalf("no cloud was saved, and that would pass for an empty one")
	}
	simulation := sandbox.New()
	ts.Check(simulation.Load(ts.MkAbs("state/sandbox")))
	fmt.Fprint(ts.Stdout(), strings.Join(slices.Concat(simulation.AWS.Leftovers(), simulation.OpenStack.Leftovers()), "\n"))
}
