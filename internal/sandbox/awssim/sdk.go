package awssim

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const defaultRegion = "us-east-1"

// operations holds each simulated operation by the type of its input.
var operations = map[reflect.Type]func(*request, any) (any, error){}

// handle registers an operation. It must check everything before it changes anything,
// and neither keep a pointer from its input nor put one to the state in its reply.
func handle[In, Out any](operation func(*request, *In) (*Out, error)) {
	operations[reflect.TypeFor[*In]()] = func(r *request, in any) (any, error) { return operation(r, in.(*In)) }
}

// textField reads an optional string of an input by name.
func textField(input any, name string) string {
	return value(reflect.ValueOf(input).Elem().FieldByName(name).Interface().(*string))
}

// Config returns an SDK configuration whose clients reach this cloud, with whatever region and credentials they are given.
func (c *Cloud) Config(context.Context) (aws.Config, error) {
	return sdkConfig(defaultRegion, c.serve), nil
}

type server func(context.Context, Call) (reply any, err error)

func sdkConfig(region string, serve server) aws.Config {
	return aws.Config{
		Region:      region,
		Credentials: credentials.NewStaticCredentialsProvider("sandbox", "sandbox", ""),
		HTTPClient: smithyhttp.ClientDoFunc(func(*http.Request) (*http.Response, error) {
			return nil, errors.New("the sandbox has no network: this client lost the APIOptions of its configuration")
		}),
		APIOptions: []func(*middleware.Stack) error{serve.install},
	}
}

type inputKey struct{}

func (serve server) install(stack *middleware.Stack) error {
	keepInput := middleware.InitializeMiddlewareFunc("SandboxInput",
		func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
			return next.HandleInitialize(middleware.WithStackValue(ctx, inputKey{}, in.Parameters), in)
		})
	if err := stack.Initialize.Add(keepInput, middleware.After); err != nil {
		return err
	}
	const deserializer = "OperationDeserializer"
	_, err := stack.Deserialize.Swap(deserializer, middleware.DeserializeMiddlewareFunc(deserializer, serve.deserialize))
	return err
}

func (serve server) deserialize(ctx context.Context, in middleware.DeserializeInput, _ middleware.DeserializeHandler) (
	out middleware.DeserializeOutput, metadata middleware.Metadata, err error,
) {
	call := Call{
		Service: serviceName(awsmiddleware.GetServiceID(ctx)),
		Action:  middleware.GetOperationName(ctx),
		Region:  awsmiddleware.GetRegion(ctx),
		Input:   middleware.GetStackValue(ctx, inputKey{}),
		Time:    time.Now(),
	}
	if sent, ok := in.Request.(*smithyhttp.Request); ok {
		_, scope, _ := strings.Cut(sent.Header.Get("Authorization"), "Credential=")
		call.AccessKey, _, _ = strings.Cut(scope, "/")
	}
	reply, err := serve(ctx, call)
	status := http.StatusOK
	var refusal smithy.APIError
	switch {
	case ctx.Err() != nil:
		return out, metadata, &smithy.CanceledError{Err: ctx.Err()}
	case errors.As(err, &refusal):
		status = statusOfCode(refusal.ErrorCode())
	case err != nil:
		return out, metadata, &smithyhttp.RequestSendError{Err: err}
	default:
		out.Result = reply
	}
	out.RawResponse = &smithyhttp.Response{Response: &http.Response{StatusCode: status, Header: http.Header{}, Body: http.NoBody}}
	return out, metadata, err
}

func serviceName(sdkID string) string {
	name := strings.ToLower(strings.ReplaceAll(sdkID, " ", ""))
	return strings.Replace(name, "elasticloadbalancing", "elb", 1)
}

// serve answers one attempt of the product's clients.
func (c *Cloud) serve(ctx context.Context, call Call) (reply any, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	hooks, roundTrip := c.currentHooks()
	defer func() { c.record(call, err) }()
	if err := wait(ctx, roundTrip); err != nil {
		return nil, err
	}
	for _, h := range hooks {
		if h.before != nil {
			if err := h.before(ctx, call); err != nil {
				return nil, err
			}
		}
	}
	if reply, err = c.execute(call, false); err != nil {
		return nil, err
	}
	for _, h := range hooks {
		if h.after != nil {
			if err := h.after(ctx, call, reply); err != nil {
				return nil, err
			}
		}
	}
	return reply, nil
}

func (c *Cloud) execute(call Call, byHand bool) (reply any, err error) {
	operation := operations[reflect.TypeOf(call.Input)]
	if operation == nil {
		return nil, Error("InvalidAction", fmt.Sprintf("the sandbox does not simulate %s", call))
	}
	c.update(func() bool {
		r := c.byHand(call.Region)
		r.byHand, r.accessKey = byHand, call.AccessKey
		if !byHand && c.throttles(call, r.now) {
			err = Error("RequestLimitExceeded", "Request limit exceeded.")
			return false
		}
		if isDryRun(call.Input) {
			err = Error("DryRunOperation", "Request would have succeeded, but DryRun flag is set.")
			return false
		}
		reply, err = operation(r, call.Input)
		return r.changed || err == nil && call.IsWrite()
	})
	return reply, err
}

func isDryRun(input any) bool {
	flag := reflect.ValueOf(input).Elem().FieldByName("DryRun")
	return flag.Kind() == reflect.Pointer && !flag.IsNil() && flag.Elem().Bool()
}

func wait(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
