package scripts

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bulkhead/bulkhead/internal/sandbox"
)

func init() { commands["sandbox-leftovers"] = sandboxLeftovers }

// sandboxLeftovers prints what the script's simulated clouds hold besides their stock.
func sandboxLeftovers(ts *testscript.TestScript, _ bool, _ []string) {
	ts.ReadFile("state/sandbox/aws.json") // an unsaved sandbox would pass for an empty one
	simulation := sandbox.New()
	ts.Check(simulation.Load(ts.MkAbs("state/sandbox")))
	fmt.Fprint(ts.Stdout(), strings.Join(simulation.AWS.Leftovers(), "\n"))
}
