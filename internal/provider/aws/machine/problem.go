package machine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// problem is a setting that does not fit the cloud. Its field is relative to the spec,
// so that a preview can point at the template that the setting comes from.
type problem struct {
	field, message string
	// inherited says that the field is the AWSCluster's.
	inherited bool
}

func problemf(field, format string, args ...any) problem {
	return problem{field: field, message: fmt.Sprintf(format, args...)}
}

func (p problem) String() string {
	if p.inherited {
		return "the AWSCluster's spec." + p.field + ": " + p.message
	}
	return "spec." + p.field + ": " + p.message
}

type problems []problem

func (ps problems) String() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "; ")
}

// err returns a permanent error, or nil if there are no problems.
func (ps problems) err() error {
	if len(ps) == 0 {
		return nil
	}
	return fault.Mark(errors.New(ps.String()), fault.Permanent|fault.Refused)
}
