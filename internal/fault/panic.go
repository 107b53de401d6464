package fault

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// PanicError is a recovered panic. Its text leaves out the stack, which belongs in logs only.
type PanicError struct {
	Value any
	Stack []byte
}

func (p *PanicError) Error() string {
	return fmt.Sprintf("internal error (%v); this is a bug in Bulkhead: please report it with the log", p.Value)
}

// Catch calls f and turns a panic into a permanent error. Every goroutine that
// works on an object runs its body through it.
func Catch(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = Mark(&PanicError{Value: value, Stack: debug.Stack()}, Permanent)
		}
	}()
	return f()
}

// AsPanic returns the recovered panic inside err, or nil.
func AsPanic(err error) *PanicError {
	recovered, _ := errors.AsType[*PanicError](err)
	return recovered
}
