package helm

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart"
)

// schemaLeavesChart reports whether checking a chart's values could make Helm read a local file or a URL that the chart names.
func schemaLeavesChart(content helmchart.Charter) bool {
	parts, err := helmchart.NewAccessor(content)
	if err != nil {
		return true
	}
	var schema any
	_ = json.Unmarshal(parts.Schema(), &schema) // Helm reports one that is not JSON
	return refersOutside(schema) || slices.ContainsFunc(parts.Dependencies(), schemaLeavesChart)
}

func refersOutside(schema any) bool {
	switch schema := schema.(type) {
	case []any:
		return slices.ContainsFunc(schema, refersOutside)
	case map[string]any:
		for _, keyword := range []string{"$ref", "$dynamicRef", "$recursiveRef"} {
			if target, ok := schema[keyword].(string); ok && !strings.HasPrefix(target, "#") {
				return true
			}
		}
		if dialect, ok := schema["$schema"].(string); ok && !strings.HasPrefix(dialect, "http://json-schema.org/") && !strings.HasPrefix(dialect, "https://json-schema.org/") {
			return true
		}
		return slices.ContainsFunc(slices.Collect(maps.Values(schema)), refersOutside)
	}
	return false
}
