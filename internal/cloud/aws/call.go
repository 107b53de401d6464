package aws

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/middleware"

	"github.com/bulkhead/bulkhead/internal/metrics"
)

const attemptDeadline = 30 * time.Second

func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		// A quota shared by all clusters would let one cluster's failures use up the others' retries.
		o.RateLimiter = ratelimit.None
		o.MaxBackoff = 5 * time.Second
	})
}

// callRules is the middleware around every call: a budget, a deadline, and a classified error.
type callRules struct {
	budgets         *budgets
	account, region string
}

// callState is what the attempts of one call have in common.
type callState struct {
	action string
	// mayHaveActed is set once any attempt has ended without a clear no.
	mayHaveActed bool
}

type callStateKey struct{}

func (r callRules) install(stack *middleware.Stack) error {
	call := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		state := &callState{action: stack.ID()}
		out, metadata, err := next.HandleInitialize(context.WithValue(ctx, callStateKey{}, state), in)
		return out, metadata, classify(state.action, err, state.mayHaveActed)
	}
	return errors.Join(
		stack.Initialize.Add(middleware.InitializeMiddlewareFunc("BulkheadCall", call), middleware.Before),
		stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("BulkheadAttempt", r.attempt), middleware.After),
	)
}

func (r callRules) attempt(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	state, ok := ctx.Value(callStateKey{}).(*callState)
	if !ok {
		return next.HandleFinalize(ctx, in)
	}
	bucket := bucketKey{account: r.account, region: r.region, service: awsmiddleware.GetServiceID(ctx), action: state.action}
	if err := r.budgets.spend(ctx, bucket); err != nil {
		return middleware.FinalizeOutput{}, middleware.Metadata{}, final{err}
	}
	ctx, cancel := context.WithTimeout(ctx, attemptDeadline)
	defer cancel()
	out, metadata, err := next.HandleFinalize(ctx, in)
	metrics.CloudCall("aws", bucket.service, state.action, isThrottle(Code(err)))
	if err != nil && !hadNoEffect(err) {
		state.mayHaveActed = true
		if makesResource(state.action) {
			// Only the journal may repeat a create, once it has looked for the first one's result.
			err = final{err}
		}
	}
	return out, metadata, err
}

func makesResource(action string) bool {
	return action == "RunInstances" || action == "AllocateAddress" || (strings.HasPrefix(action, "Create") && action != "CreateTags")
}

// final is an error that the SDK does not retry.
type final struct{ error }

func (f final) Unwrap() error      { return f.error }
func (final) RetryableError() bool { return false }
