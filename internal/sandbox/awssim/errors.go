package awssim

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
)

// Error returns what a client gets when AWS refuses a call with this code. Hooks may return it.
func Error(code, message string) error {
	fault := smithy.FaultClient
	if statusOfCode(code) >= http.StatusInternalServerError {
		fault = smithy.FaultServer
	}
	return &smithy.GenericAPIError{Code: code, Message: message, Fault: fault}
}

func refuse(code, format string, args ...any) error {
	return Error(code, fmt.Sprintf(format, args...))
}

func invalidValue(format string, args ...any) error {
	return refuse("InvalidParameterValue", format, args...)
}

func missingParameter(name string) error {
	return refuse("MissingParameter", "The request must contain the parameter %s", name)
}

func hasDependencies(noun, id string) error {
	return refuse("DependencyViolation", "The %s '%s' has dependencies and cannot be deleted.", noun, id)
}

// errLostReply is a connection that broke after the request was sent.
var errLostReply = errors.New("connection reset by peer")

func statusOfCode(code string) int {
	switch {
	case code == "RequestLimitExceeded" || strings.Contains(code, "Unavailable"):
		return http.StatusServiceUnavailable
	case strings.HasPrefix(code, "Internal") || strings.HasPrefix(code, "Server") || code == "InsufficientInstanceCapacity":
		return http.StatusInternalServerError
	case code == "UnauthorizedOperation" || strings.HasPrefix(code, "AccessDenied"):
		return http.StatusForbidden
	case code == "AuthFailure":
		return http.StatusUnauthorized
	case code == "NoSuchEntity":
		return http.StatusNotFound
	}
	return http.StatusBadRequest
}
