package patching

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/template"
)

var variableSyntax = regexp.MustCompile(`^[^.\[\]]+(\.[^.\[\]]+|\[[0-9]{1,9}\])*$`)

// Operation is a change whose value may come from a variable or a template.
type Operation struct {
	Change
	Variable, Template string
}

// Variables is a JSON object with each variable that a template's patches can see.
type Variables json.RawMessage

// VariableName returns the variable that a reference such as proxy.hosts[0] starts with.
func VariableName(reference string) (name string, valid bool) {
	if !variableSyntax.MatchString(reference) {
		return "", false
	}
	return splitReference(reference)[0], true
}

func splitReference(reference string) []string {
	return strings.FieldsFunc(reference, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
}

func (v Variables) lookUp(reference string) (json.RawMessage, error) {
	if _, valid := VariableName(reference); !valid {
		return nil, fault.Permanentf("%q is not a variable; write it like proxy.hosts[0]", reference)
	}
	value := json.RawMessage(v)
	for _, step := range splitReference(reference) {
		var fields map[string]json.RawMessage
		var items []json.RawMessage
		if index, err := strconv.Atoi(step); err == nil && json.Unmarshal(value, &items) == nil && index >= 0 && index < len(items) {
			value = items[index]
		} else if json.Unmarshal(value, &fields) == nil && fields[step] != nil {
			value = fields[step]
		} else {
			return nil, fault.Permanentf("the variable %q is not set here; set it, give it a default, or guard the patch with enabledIf", reference)
		}
	}
	return value, nil
}

// Run works out an operation's value and applies it. Its error is permanent unless the renderer itself failed.
func (d *Document) Run(ctx context.Context, renderer *template.Renderer, variables Variables, operation Operation) error {
	var err error
	switch {
	case operation.Op == Remove:
	case operation.Variable != "":
		operation.Value, err = variables.lookUp(operation.Variable)
	case operation.Template != "":
		operation.Value, err = renderer.Render(ctx, operation.Template, json.RawMessage(variables))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", operation.Change, err)
	}
	return d.Apply(operation.Change)
}
