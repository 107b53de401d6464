package awsrules_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/test/tools"
)

// ownFields are those that Bulkhead adds to the published kinds.
var ownFields = []string{"instanceProfiles", "apiRecord", "admitPublicMachines", "create", "egress"}

// ownPoolFields are those that it adds to a pool. Some of them are published fields of other kinds.
var ownPoolFields = []string{
	"detailedMonitoring", "publicIP", "tenancy", "instanceProtection", "loadBalancerNames", "maxInstanceLifetime", "targetGroupARNs",
	"maxSurge", "maxUnavailable", "spotInstancePools", "spotMaxPrice",
}

// outline lists every field below a schema with its type, default and choices, and whether it is required.
func outline(path string, schema apiextensionsv1.JSONSchemaProps, into map[string]string) {
	if schema.Items != nil {
		outline(path+"[]", *schema.Items.Schema, into)
	}
	for name, field := range schema.Properties {
		if slices.Contains(ownFields, name) {
			continue
		}
		var choices []string
		for _, variant := range append(field.AllOf, field) {
			for _, choice := range variant.Enum {
				choices = append(choices, string(choice.Raw))
			}
		}
		slices.Sort(choices)
		byDefault := ""
		if field.Default != nil {
			byDefault = string(field.Default.Raw)
		}
		into[path+"."+name] = fmt.Sprint(field.Type, slices.Compact(choices), byDefault, slices.Contains(schema.Required, name))
		outline(path+"."+name, field, into)
	}
}

func specOutline(crd *apiextensionsv1.CustomResourceDefinition) map[string]string {
	names := crd.Spec.Names
	fields := map[string]string{"names": fmt.Sprint(names.Kind, names.ShortNames, names.Categories, crd.Spec.Scope)}
	for _, version := range crd.Spec.Versions {
		if version.Name == "v1beta2" {
			outline("spec", version.Schema.OpenAPIV3Schema.Properties["spec"], fields)
		}
	}
	maps.DeleteFunc(fields, func(path, _ string) bool {
		return strings.Contains(names.Kind, "Pool") && slices.Contains(ownPoolFields, path[strings.LastIndex(path, ".")+1:])
	})
	return fields
}

func TestSpecsMatchThePublishedSchemas(t *testing.T) {
	compared := 0
	for _, ours := range manifest.CRDs() {
		// There is no published schema of the pools' template to compare with.
		if kind := ours.Spec.Names.Kind; ours.Spec.Group != "infrastructure.cluster.x-k8s.io" || !strings.HasPrefix(kind, "AWS") || kind == "AWSMachinePoolTemplate" {
			continue
		}
		text, err := os.ReadFile(tools.Corpus(t, "schemas", ours.Spec.Group+"_"+ours.Spec.Names.Plural+".yaml"))
		published := &apiextensionsv1.CustomResourceDefinition{}
		if err != nil || yaml.Unmarshal(text, published) != nil {
			t.Fatalf("read the schema of %s: %v", ours.Name, err)
		}
		if diff := cmp.Diff(specOutline(published), specOutline(ours)); diff != "" {
			t.Errorf("%s (-published +ours):\n%s", ours.Name, diff)
		}
		compared++
	}
	if compared < 7 {
		t.Errorf("compared only %d kinds", compared)
	}
}
