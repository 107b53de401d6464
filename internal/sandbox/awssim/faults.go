package awssim

import (
	"context"
	"slices"
	"sync/atomic"
	"time"
)

type hook struct {
	before func(context.Context, Call) error
	after  func(context.Context, Call, any) error
}

func (c *Cloud) addHook(h *hook) (remove func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hooks = append(c.hooks, h)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.hooks = without(c.hooks, h)
	}
}

func (c *Cloud) currentHooks() (hooks []*hook, roundTrip time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.hooks), c.settings.delays.Call
}

// Before runs a function ahead of every call, on the caller's goroutine and with no lock held.
// If it returns an error, the cloud never sees the call: one made by Error is AWS's answer,
// and any other is a broken connection.
func (c *Cloud) Before(run func(ctx context.Context, call Call) error) (remove func()) {
	return c.addHook(&hook{before: run})
}

// After runs a function once a call has succeeded, in the same way as Before. It may edit
// the reply, which is the SDK's output, or return an error to lose it.
func (c *Cloud) After(run func(ctx context.Context, call Call, reply any) error) (remove func()) {
	return c.addHook(&hook{after: run})
}

// FailAlways refuses an action (see Call.Is) with an AWS error code, until heal is called.
func (c *Cloud) FailAlways(action, code string) (heal func()) {
	return c.Before(func(_ context.Context, call Call) error {
		if call.Is(action) {
			return injected(call, code)
		}
		return nil
	})
}

// FailOnce refuses the next attempt at an action. The SDK retries it if the code allows.
func (c *Cloud) FailOnce(action, code string) {
	var spent atomic.Bool
	c.Before(func(_ context.Context, call Call) error {
		if call.Is(action) && !spent.Swap(true) {
			return injected(call, code)
		}
		return nil
	})
}

// DropReplyOnce carries out the next successful call of an action, and breaks the connection before the reply.
func (c *Cloud) DropReplyOnce(action string) {
	var spent atomic.Bool
	c.After(func(_ context.Context, call Call, _ any) error {
		if call.Is(action) && !spent.Swap(true) {
			return errLostReply
		}
		return nil
	})
}

func injected(call Call, code string) error {
	return refuse(code, "the sandbox was told to refuse %s", call.Action)
}
