package crdschema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

const noPath = "<nil>"

func blocksExpressions(errs field.ErrorList) bool {
	return slices.ContainsFunc(errs, func(err *field.Error) bool {
		return slices.Contains([]field.ErrorType{
			field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
		}, err.Type)
	})
}

// reword turns the libraries' errors into advice. It quotes no free text, which may be a secret.
func reword(errs field.ErrorList, root *structural.Structural) []rules.Finding {
	var findings []rules.Finding
	for _, err := range errs {
		path := err.Field
		if path == noPath {
			// A failed anyOf is reported twice: once with its path, and once without.
			if strings.Contains(err.Detail, "must validate") && len(errs) > 1 {
				continue
			}
			path = ""
		}
		findings = append(findings, rules.Finding{Field: path, Message: advise(err, nodeAt(root, path))})
	}
	slices.SortFunc(findings, func(a, b rules.Finding) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(findings)
}

func advise(err *field.Error, node *structural.Structural) string {
	_, detail, fromOpenAPI := strings.Cut(err.Detail, " in body ")
	switch {
	case err.Type == field.ErrorTypeRequired && err.Detail == "":
		return "is required; add it"
	case err.Type == field.ErrorTypeDuplicate:
		return "repeats an earlier item of the list; remove one of them"
	case err.Type == field.ErrorTypeNotSupported && node != nil && node.ValueValidation != nil:
		return adviseChoice(fmt.Sprint(err.BadValue), node.ValueValidation.Enum)
	case !fromOpenAPI:
		return err.Detail
	case detail == "should have at least 1 properties", detail == "should have at least 1 items", detail == "should be at least 1 chars long":
		return "is empty; give it a value, or remove it"
	case strings.HasPrefix(detail, "must be of type byte"):
		return "is not base64; encode it"
	case strings.HasPrefix(detail, "must be of type date-time"):
		return "is not a time; write it like 2030-01-31T12:00:00Z"
	case strings.HasPrefix(detail, "must be of type"):
		detail, _, _ = strings.Cut(detail, ":")
	}
	return strings.Replace(detail, "should", "must", 1)
}

func adviseChoice(got string, enum []structural.JSON) string {
	var choices []string
	for _, choice := range enum {
		if name := fmt.Sprint(choice.Object); name != "" {
			choices = append(choices, name)
		}
	}
	if nearest, ok := rules.Nearest(got, choices); ok {
		return fmt.Sprintf("%.60q is not one of %s; did you mean %s?", got, strings.Join(choices, ", "), nearest)
	}
	return fmt.Sprintf("%.60q is not allowed; use one of %s", got, strings.Join(choices, ", "))
}

func nodeAt(node *structural.Structural, path string) *structural.Structural {
	for _, segment := range jsonform.Segments(path) {
		if node != nil && node.Items != nil {
			node = node.Items
		} else {
			node = Below(node, segment)
		}
	}
	return node
}
