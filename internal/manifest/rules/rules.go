// Package rules is the form in which each kind states its defaults, checks, versions and supported fields.
package rules

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Kind is everything that Bulkhead checks or fills in for one kind, beyond its CRD's schema.
// The command line, admission and the controllers share it. Any function may be nil.
// When several packages describe one kind, all of their rules apply.
type Kind struct {
	// Object is an empty object in the stored version.
	Object client.Object
	// AddToScheme registers the kind's Go types, in every served version.
	AddToScheme func(*runtime.Scheme) error
	// Default fills in what is unset. It is pure, and a second call changes nothing.
	Default func(client.Object)
	// Carry runs before Default on an update, and fills in what is unset from the stored object.
	Carry func(obj, old client.Object)
	// Validate checks a defaulted object. It is pure. old is nil for a new object.
	Validate func(obj, old client.Object, found *Findings)
	// Relate checks an object against the others, as they will be once the change is stored.
	// complete is false when there may be more objects than store holds, as when offline.
	Relate func(ctx context.Context, store client.Reader, complete bool, obj client.Object, found *Findings) error
	// Fields must cover every field under spec in the schema.
	Fields []Field
	// Versions holds the other versions that can be read, by name, such as "v1beta1".
	Versions map[string]Version
}

// Version converts whole objects, in their JSON form, between another version and the stored one.
// The functions change the map in place, and leave apiVersion to the caller.
type Version struct {
	// ToStored refuses each field that has no successor.
	ToStored func(obj map[string]any, found *Findings)
	// FromStored is nil for a version that is read from files but not served.
	FromStored func(obj map[string]any) error
	// Via names the version that ToStored yields, when that is only a step towards the stored one.
	Via string
	// Renamed gives, for a field's name in the stored version, its names in this one.
	// It only helps to find the line that a finding is about.
	Renamed map[string][]string
}

// Support is what happens to a field.
type Support string

const (
	// Implemented fields take effect.
	Implemented Support = "implemented"
	// Refused fields are errors when set to anything but an empty value or their default.
	Refused Support = "refused"
	// Ignored fields cannot change the result, and earn a warning.
	Ignored Support = "ignored"
)

// Field gives the support for a field and all below it. The longest matching path wins.
type Field struct {
	// Path is dotted, with "[]" for any item of a list: "spec.network.subnets[].ipv6CidrBlock".
	Path    string
	Support Support
	// Advice is the reason and the way out, for a field that is not implemented.
	Advice string
	// Allowed lists the values of a refused field that ask for nothing, and so pass, in their JSON form.
	Allowed []any
	// Switch marks a field whose presence asks for something, so that even {} or false counts as set.
	Switch bool
}

// Finding is a remark on one field.
type Finding struct {
	// Field is a path such as "spec.files[2].path".
	Field string
	// Message ends with the way out, and never holds a secret.
	Message string
}

// MaxFindings is how many errors or warnings are worth reporting for one object.
const MaxFindings = 200

// Findings collects what is wrong with one object.
type Findings struct {
	Errors, Warnings []Finding
}

// Refuse adds an error.
func (f *Findings) Refuse(path *field.Path, format string, args ...any) {
	f.Errors = append(f.Errors, Finding{Field: pathText(path), Message: fmt.Sprintf(format, args...)})
}

// Warn adds a warning.
func (f *Findings) Warn(path *field.Path, format string, args ...any) {
	f.Warnings = append(f.Warnings, Finding{Field: pathText(path), Message: fmt.Sprintf(format, args...)})
}

// Add appends the findings of other.
func (f *Findings) Add(other Findings) {
	f.Errors = append(f.Errors, other.Errors...)
	f.Warnings = append(f.Warnings, other.Warnings...)
}

// Err returns the errors as one, or nil if there are none.
func (f Findings) Err() error {
	if len(f.Errors) == 0 {
		return nil
	}
	lines := make([]string, len(f.Errors))
	for i, finding := range f.Errors {
		lines[i] = finding.String()
	}
	return errors.New(strings.Join(lines, "\n"))
}

// String gives the field and the message.
func (f Finding) String() string {
	if f.Field == "" {
		return f.Message
	}
	return f.Field + ": " + f.Message
}

func pathText(path *field.Path) string {
	if path == nil {
		return ""
	}
	return path.String()
}
