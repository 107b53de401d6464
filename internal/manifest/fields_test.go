package manifest_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
	"github.com/bulkhead/bulkhead/internal/manifest/support"
)

func TestEveryServedKindHasRulesAndIsStoredInThePreferredVersion(t *testing.T) {
	for _, definition := range manifest.CRDs() {
		for _, version := range definition.Spec.Versions {
			kind := schema.GroupVersionKind{Group: definition.Spec.Group, Version: version.Name, Kind: definition.Spec.Names.Kind}
			if version.Storage && (!slices.Contains(manifest.Kinds(), kind) || preferred(kind.GroupKind()) != kind) {
				t.Errorf("%s is stored, but has no rules or is not preferred", kind)
			}
		}
	}
}

func TestFieldTablesMatchTheirSchemas(t *testing.T) {
	for _, kind := range manifest.Kinds() {
		fields, paths := manifest.Fields(kind.GroupKind()), jsonform.Keys(leaves(schemasOf(kind)[kind.Version]))
		table := support.NewTable(fields)
		if uncovered := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return table.Rule(path) != nil }); len(uncovered) > 0 {
			t.Errorf("%s: the table says nothing of %d fields, such as %s", kind.Kind, len(uncovered), uncovered[0])
		}
		for _, field := range fields {
			if !slices.ContainsFunc(paths, func(path string) bool { return jsonform.Within(path, field.Path) }) {
				t.Errorf("%s: the schema has no %s", kind.Kind, field.Path)
			}
			if field.Support != rules.Implemented && field.Advice == "" {
				t.Errorf("%s: %s gives no way out", kind.Kind, field.Path)
			}
		}
	}
}

func TestFieldTablesAreEnforced(t *testing.T) {
	for _, kind := range manifest.Kinds() {
		table := support.NewTable(manifest.Fields(kind.GroupKind()))
		for path, node := range leaves(schemasOf(kind)[kind.Version]) {
			rule := table.Rule(path)
			if rule == nil || rule.Support == rules.Implemented {
				continue
			}
			isReported := func(value any) bool {
				found := manifest.Validate(&unstructured.Unstructured{Object: objectWith(kind, path, value)}, nil)
				findings := found.Errors
				if rule.Support == rules.Ignored {
					findings = found.Warnings
				}
				return slices.ContainsFunc(findings, func(finding rules.Finding) bool {
					return jsonform.Within(strings.ReplaceAll(path, "[]", "[0]"), finding.Field) && strings.Contains(finding.Message, strings.TrimSuffix(rule.Advice, "."))
				})
			}
			if !slices.ContainsFunc(samples(path, node), isReported) {
				t.Errorf("%s: %s is %s, but setting it is not reported", kind.Kind, path, rule.Support)
			}
			if path == rule.Path && slices.ContainsFunc(rule.Allowed, isReported) {
				t.Errorf("%s: %s is reported for a value that is allowed", kind.Kind, path)
			}
		}
	}
}

// An object that holds one field alone lacks everything else that a rule or converter might assume.
func TestNoLoneFieldCrashesTheReader(t *testing.T) {
	for _, kind := range manifest.Kinds() {
		for version, root := range schemasOf(kind) {
			for path, node := range leaves(root) {
				text := asJSON(t, objectWith(kind.GroupKind().WithVersion(version), path, samples(path, node)[0]))
				if problems := check(t, text); strings.Contains(problems.String(), "unknown field") {
					t.Errorf("%s gave:\n%s", text, problems)
				}
			}
		}
	}
}

// preferred is the first version of its group that has the kind.
func preferred(kind schema.GroupKind) schema.GroupVersionKind {
	for _, version := range manifest.Scheme().PrioritizedVersionsForGroup(kind.Group) {
		if manifest.Scheme().Recognizes(version.WithKind(kind.Kind)) {
			return version.WithKind(kind.Kind)
		}
	}
	return schema.GroupVersionKind{}
}
