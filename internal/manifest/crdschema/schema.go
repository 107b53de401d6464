// Package crdschema checks and defaults objects by their kind's schema, with the API server's own libraries.
package crdschema

import (
	"context"
	"maps"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Schema is one version of a kind, without its status, which only controllers write.
type Schema struct {
	// Root must not be changed.
	Root *structural.Structural
	// HasDefaults is false when Default would never change anything.
	HasDefaults bool

	// Validators are slow to build, and an older version needs none.
	values func() validation.SchemaValidator
	cel    func() *cel.Validator
}

// Compile prepares the schema of one version of a definition.
func Compile(version apiextensionsv1.CustomResourceDefinitionVersion) *Schema {
	root := *version.Schema.OpenAPIV3Schema
	root.Properties = maps.Clone(root.Properties)
	root.Properties["metadata"] = metadata
	delete(root.Properties, "status")

	internal := &apiextensions.JSONSchemaProps{}
	must(internal, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&root, internal, nil))
	s := &Schema{Root: must(structural.NewStructural(internal))}
	s.values = sync.OnceValue(func() validation.SchemaValidator {
		validator, _, err := validation.NewSchemaValidator(internal)
		return must(validator, err)
	})
	s.cel = sync.OnceValue(func() *cel.Validator { return cel.NewValidator(s.Root, true, celconfig.PerCallLimit) })
	visitor := structural.Visitor{Structural: func(node *structural.Structural) bool {
		s.HasDefaults = s.HasDefaults || node.Default.Object != nil
		return false
	}}
	visitor.Visit(s.Root)
	return s
}

// Default drops nulls and fills in the schema's defaults, as the API server does on the way in.
func (s *Schema) Default(obj map[string]any) {
	defaulting.PruneNonNullableNullsWithoutDefaults(obj, s.Root)
	defaulting.Default(obj, s.Root)
}

// Validate checks a defaulted object. old is nil for a new one.
func (s *Schema) Validate(obj, old map[string]any, found *rules.Findings) {
	errs := validation.ValidateCustomResource(nil, obj, s.values())
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.Root, obj)...)
	// As on the server, expressions run only on an object that has the shape they were written for.
	if !blocksExpressions(errs) && s.cel() != nil {
		var before any
		if old != nil {
			before = old
		}
		broken, _ := s.cel().Validate(context.Background(), nil, s.Root, obj, before, celconfig.RuntimeCELCostBudget)
		errs = append(errs, broken...)
	}
	found.Errors = append(found.Errors, reword(errs, s.Root)...)
}

// DropEmpty removes the empty objects that the schema forbids. Older versions allow them, and they mean nothing.
func (s *Schema) DropEmpty(obj map[string]any) { dropEmpty(obj, s.Root) }

func dropEmpty(value any, node *structural.Structural) (drop bool) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			if child, ok := node.Properties[key]; ok && dropEmpty(inner, &child) {
				delete(value, key)
			}
		}
		limits := node.ValueValidation
		return len(value) == 0 && limits != nil && limits.MinProperties != nil && *limits.MinProperties > 0
	case []any:
		if node.Items != nil {
			for _, item := range value {
				dropEmpty(item, node.Items)
			}
		}
	}
	return false
}

// Below returns the schema of a field or map value of node, or nil if it has none.
func Below(node *structural.Structural, key string) *structural.Structural {
	if node == nil {
		return nil
	}
	if child, ok := node.Properties[key]; ok {
		return &child
	}
	if node.AdditionalProperties != nil {
		return node.AdditionalProperties.Structural
	}
	return nil
}
