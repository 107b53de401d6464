package helm

import (
	"testing"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
)

func TestASchemaThatNamesAFileIsNeverCompiled(t *testing.T) {
	for schema, want := range map[string]bool{
		``: false,
		`{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"a": {"$ref": "#/$defs/a"}}}`: false,
		`{"properties": {"$ref": {"type": "string"}}}`:                                                       false,
		`{"allOf": [{"$ref": "file:///state/credentials.json"}]}`:                                            true,
		`{"properties": {"a": {"\u0024ref": "state/credentials.json"}}}`:                                     true,
		`{"$schema": "file:///state/credentials.json"}`:                                                      true,
	} {
		inner, outer := &chartv2.Chart{Schema: []byte(schema)}, &chartv2.Chart{}
		outer.AddDependency(inner)
		if schemaLeavesChart(inner) != want || schemaLeavesChart(outer) != want {
			t.Errorf("%s: want %t, in a chart and in its dependency", schema, want)
		}
	}
}
