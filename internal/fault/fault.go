// Package fault classifies errors by what the caller should do about them.
//
// An error with no class is transient and of unknown effect: it is retried
// soon, and a create that returned it may have happened.
package fault

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Class is a set of facts about an error.
type Class uint8

const (
	// Refused means that the other side answered no, so the call had no effect.
	Refused Class = 1 << iota
	// Permanent means that only an edit, or a change in the account, can help.
	Permanent
	// NotFound means that the thing named in the call is not there, or not visible yet.
	NotFound
	// Exists means that the thing to be created is already there.
	Exists
	// Busy means that the thing is in use or in a pending state, which should pass.
	Busy
	// Throttled means that the caller is over a rate limit.
	Throttled
)

type classified struct {
	error
	class Class
}

func (c classified) Unwrap() error { return c.error }

// Mark gives err a class, which replaces any it had. It returns nil for nil.
func Mark(err error, class Class) error {
	if err == nil {
		return nil
	}
	return classified{error: err, class: class}
}

// Permanentf returns a permanent error. Its text should end with the way out.
func Permanentf(format string, args ...any) error {
	return Mark(fmt.Errorf(format, args...), Permanent|Refused)
}

// Invalid returns a permanent error about one field. Its text should end with the way out.
func Invalid(path *field.Path, format string, args ...any) error {
	return Permanentf("%s: %w", path, fmt.Errorf(format, args...))
}

// Has reports whether err, or any error joined into it, has every fact in class.
func Has(err error, class Class) bool {
	switch e := err.(type) { //nolint:errorlint // errors.As would stop at the first of several joined errors.
	case nil:
		return false
	case classified:
		return e.class&class == class
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			if Has(inner, class) {
				return true
			}
		}
		return false
	default:
		return Has(errors.Unwrap(err), class)
	}
}

// IsRefused reports whether the call is known to have had no effect.
func IsRefused(err error) bool { return Has(err, Refused) }

// IsPermanent reports whether retrying alone cannot help.
func IsPermanent(err error) bool { return Has(err, Permanent) }

// IsNotFound reports whether the thing named in the call was not seen.
func IsNotFound(err error) bool { return Has(err, NotFound) }

// IsExists reports whether the thing to be created was already there.
func IsExists(err error) bool { return Has(err, Exists) }

// IsBusy reports whether the thing was in use or in a pending state.
func IsBusy(err error) bool { return Has(err, Busy) }

// IsThrottled reports whether the caller was over a rate limit.
func IsThrottled(err error) bool { return Has(err, Throttled) }

// Ignore returns nil if err has the class, and err otherwise.
func Ignore(err error, class Class) error {
	if Has(err, class) {
		return nil
	}
	return err
}
