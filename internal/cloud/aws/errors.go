package aws

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/bulkhead/bulkhead/internal/fault"
)

const credentialsAdvice = "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"

// callError is a failed call in AWS's own words. It leaves out whatever differs
// between equal failures, since its text is stored in conditions.
type callError struct {
	action, code, words string
	cause               error
}

func (e *callError) Error() string {
	return strings.Join(slices.DeleteFunc([]string{e.action, e.code, e.words}, func(s string) bool { return s == "" }), ": ")
}

func (e *callError) Unwrap() error { return e.cause }

// Code returns AWS's code for an error, such as "InvalidAMIID.NotFound", or "" if it gave none.
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// Plain drops the SDK's wrapper from an error, which is already classified.
func Plain(err error) error {
	if operation, ok := errors.AsType[*smithy.OperationError](err); ok {
		return operation.Err
	}
	return err
}

// classify words the error of a whole call, retries included, and gives it a class.
func classify(action string, err error, mayHaveActed bool) error {
	if err == nil {
		return nil
	}
	described := &callError{action: action, words: err.Error(), cause: err}
	var class fault.Class
	if inner, ok := errors.AsType[*callError](err); ok {
		described.words = inner.Error() // a call for credentials failed on the way
		class = classOf(inner.code, inner.cause) & (fault.Permanent | fault.Throttled)
	} else if api, ok := errors.AsType[smithy.APIError](err); ok {
		described.code = api.ErrorCode()
		described.words, _, _ = strings.Cut(api.ErrorMessage(), " Encoded authorization failure message")
		class = classOf(described.code, err)
	} else if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && response.Err != nil {
		described.words = response.Err.Error()
	} else if errors.Is(err, errOverBudget) {
		class = fault.Throttled
	} else if _, ok := errors.AsType[smithy.InvalidParamsError](err); ok {
		class = fault.Permanent
	}
	if !mayHaveActed {
		class |= fault.Refused
	}
	return fault.Mark(described, class)
}

// hadNoEffect reports whether one attempt surely changed nothing.
func hadNoEffect(err error) bool {
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		return true
	}
	code := Code(err)
	return code != "" && (isThrottle(code) || isShortage(code) || !isServerFault(code, err))
}

func classOf(code string, err error) fault.Class {
	if class, ok := classByCode[code]; ok {
		return class
	}
	switch {
	case isThrottle(code):
		return fault.Throttled
	case code == "" || isShortage(code) || isServerFault(code, err):
		return 0
	case strings.Contains(code, "NotFound"):
		return fault.NotFound
	case strings.Contains(code, "Duplicate") || strings.Contains(code, "AlreadyExists"):
		return fault.Exists
	case strings.Contains(code, "InUse") || strings.HasPrefix(code, "Incorrect"):
		return fault.Busy
	default:
		return fault.Permanent
	}
}

// classByCode holds the codes whose class does not follow from their form.
var classByCode = map[string]fault.Class{
	// Bulkhead makes neither images nor key pairs, so these are not lagging reads.
	"InvalidAMIID.NotFound":   fault.NotFound | fault.Permanent,
	"InvalidKeyPair.NotFound": fault.NotFound | fault.Permanent,

	"NoSuchEntity":        fault.NotFound,
	"Gateway.NotAttached": fault.NotFound,
	// Load balancing learns of new subnets, groups and instances late.
	"InvalidSubnet":        0,
	"InvalidSecurityGroup": 0,
	"InvalidTarget":        0,
	"InvalidInstance":      0,

	"ResourceExistsException":    fault.Exists,
	"Resource.AlreadyAssociated": fault.Exists,
	"InvalidSubnet.Conflict":     fault.Exists,

	"DependencyViolation":    fault.Busy,
	"DeleteConflict":         fault.Busy,
	"InvalidState":           fault.Busy,
	"ConcurrentModification": fault.Busy,
	"ConcurrentTagAccess":    fault.Busy,

	"ScalingActivityInProgress": fault.Busy,

	// The next attempt signs afresh, with renewed credentials.
	"ExpiredToken":          0,
	"ExpiredTokenException": 0,
	"RequestExpired":        0,
	"RequestTimeTooSkewed":  0,

	// The SDK retries this as a throttle, but IAM and Secrets Manager mean a quota.
	"LimitExceededException": fault.Permanent,
}

func isThrottle(code string) bool {
	_, ok := retry.DefaultThrottleErrorCodes[code]
	return ok
}

// isShortage reports whether AWS is out of capacity. It says so with a server error, but launches nothing.
func isShortage(code string) bool {
	return strings.HasPrefix(code, "Insufficient") && strings.HasSuffix(code, "Capacity")
}

func isServerFault(code string, err error) bool {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && response.Response != nil && response.Response.Response != nil && response.HTTPStatusCode() >= 500 {
		return true
	}
	return strings.HasPrefix(code, "Internal") || strings.HasSuffix(code, "Unavailable") ||
		strings.HasPrefix(code, "RequestTimeout") || code == "UnknownError"
}

func credentialsError(err error) error {
	if _, ok := errors.AsType[*callError](err); ok {
		return fmt.Errorf("assume a role: %w", Plain(err))
	}
	return fault.Mark(fmt.Errorf("find AWS credentials: %w; %s", err, credentialsAdvice), fault.Refused)
}

// errNoID is the error for a create whose reply lacks the new resource's id. It has
// no class, because the resource may well exist.
var errNoID = errors.New("AWS answered without the new resource's id")
