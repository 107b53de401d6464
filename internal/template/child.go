package template

import (
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	childVariable = "BULKHEAD_TEMPLATE_CHILD"
	// maxGrowth leaves room under MaxMemory for the program itself.
	maxGrowth = MaxMemory / 2
	maxStack  = 32 << 20
)

// How a child tells which cap ended it.
const (
	exitTime = 10 + iota
	exitMemory
)

type request struct {
	Text      string
	Variables json.RawMessage
}

type reply struct {
	Value json.RawMessage `json:",omitempty"`
	Error string          `json:",omitempty"`
}

// A hook for main to call could be forgotten, and a test binary without it would start its tests again in each child.
func init() {
	if os.Getenv(childVariable) != "" {
		os.Exit(serve())
	}
}

// serve answers requests until the parent closes the pipe or dies.
func serve() int {
	// Ctrl-C reaches the whole process group, and is the parent's to handle.
	signal.Ignore(os.Interrupt)
	debug.SetMaxStack(maxStack)
	debug.SetMemoryLimit(maxGrowth / 2)
	if err := limitAddressSpace(maxGrowth); err != nil {
		fmt.Fprintln(os.Stderr, "limit memory:", err)
		return 1
	}
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	// The first reply only says that the child is ready.
	for answer := (reply{}); out.Encode(answer) == nil; {
		var asked request
		if in.Decode(&asked) != nil {
			break
		}
		answer = answerWithinCaps(asked)
	}
	return 0
}

// answerWithinCaps ends the process at a cap, as nothing else can stop a goroutine.
func answerWithinCaps(asked request) reply {
	done := make(chan reply, 1)
	go func() {
		value, err := evaluate(asked.Text, asked.Variables)
		if err != nil {
			done <- reply{Error: brief(err.Error())}
			return
		}
		done <- reply{Value: value}
	}()
	deadline, ticker := time.After(MaxTime), time.NewTicker(5*time.Millisecond)
	defer ticker.Stop()
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for {
		select {
		case answer := <-done:
			return answer
		case <-deadline:
			os.Exit(exitTime)
		case <-ticker.C:
			if metrics.Read(memory); memory[0].Value.Uint64()-memory[1].Value.Uint64() > maxGrowth {
				os.Exit(exitMemory)
			}
		}
	}
}
