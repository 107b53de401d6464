package classrules

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/crdschema"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// valueField is where a variable sits in the made-up kind through which Kubernetes' libraries judge it.
const valueField = "value"

// compiledSchemas saves compiling a class's CEL rules again for each of its clusters.
var compiledSchemas = lru.New(2048)

// compiled is a variable's schema, or what is wrong with it. The faults' paths start below openAPIV3Schema.
type compiled struct {
	schema *crdschema.Schema
	faults []rules.Finding
}

func compile(variable *clusterv1.ClusterClassVariable) compiled {
	encoded, err := json.Marshal(variable.Schema.OpenAPIV3Schema)
	if err != nil {
		return unreadable()
	}
	if known, ok := compiledSchemas.Get(string(encoded)); ok {
		return known.(compiled)
	}
	var value apiextensionsv1.JSONSchemaProps
	if json.Unmarshal(encoded, &value) != nil {
		return unreadable()
	}
	root := &apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{valueField: value}}
	result := compiled{faults: schemaFaults(root)}
	if len(result.faults) == 0 {
		result.schema = crdschema.Compile(apiextensionsv1.CustomResourceDefinitionVersion{Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: root}})
	}
	compiledSchemas.Add(string(encoded), result)
	return result
}

func unreadable() compiled {
	return compiled{faults: []rules.Finding{{Message: "is not an OpenAPI schema; check the types of its fields"}}}
}

// schemaFaults asks what the API server would of a definition: a sound structure, valid defaults, and rules that compile and are cheap enough.
func schemaFaults(root *apiextensionsv1.JSONSchemaProps) []rules.Finding {
	internal := &apiextensions.JSONSchemaProps{}
	if apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(root, internal, nil) != nil {
		return unreadable().faults
	}
	// Definitions may not ask for unique items, but variables may.
	validation.SchemaHas(internal, func(node *apiextensions.JSONSchemaProps) bool {
		node.UniqueItems = false
		for name, property := range node.Properties {
			property.UniqueItems = false
			node.Properties[name] = property
		}
		return false
	})
	errs := validation.ValidateCustomResourceDefinition(context.Background(), &apiextensions.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "variables.bulkhead.dev"},
		Spec: apiextensions.CustomResourceDefinitionSpec{
			Group: "bulkhead.dev", Scope: apiextensions.ClusterScoped, PreserveUnknownFields: new(false),
			Names:      apiextensions.CustomResourceDefinitionNames{Plural: "variables", Singular: "variable", Kind: "Variable", ListKind: "VariableList"},
			Versions:   []apiextensions.CustomResourceDefinitionVersion{{Name: "v1", Served: true, Storage: true}},
			Validation: &apiextensions.CustomResourceValidation{OpenAPIV3Schema: internal},
		},
		Status: apiextensions.CustomResourceDefinitionStatus{StoredVersions: []string{"v1"}},
	})
	var faults []rules.Finding
	for _, err := range errs {
		_, below, _ := strings.Cut(err.Field, "properties["+valueField+"]")
		// A CEL error goes on to draw the expression.
		detail, _, _ := strings.Cut(err.Detail, "\n")
		faults = append(faults, rules.Finding{Field: below, Message: strings.TrimSuffix(strings.TrimSpace(cmp.Or(detail, err.Type.String())), ".") + "; correct the schema"})
	}
	slices.SortFunc(faults, func(a, b rules.Finding) int { return strings.Compare(a.String(), b.String()) })
	return faults
}

// CheckVariables checks the names and schemas of a class's variables.
func CheckVariables(class *clusterv1.ClusterClass) rules.Findings {
	var found rules.Findings
	for i := range class.Spec.Variables {
		variable, path := &class.Spec.Variables[i], specPath.Child("variables").Index(i)
		switch {
		case variable.Name == Builtin:
			found.Refuse(path.Child("name"), "%q holds the variables that Bulkhead supplies; choose another name", Builtin)
		case strings.ContainsAny(variable.Name, ".[]"):
			found.Refuse(path.Child("name"), "dots and brackets reach into a variable; choose a name without them")
		case definitionOf(class, variable.Name) != variable:
			found.Refuse(path.Child("name"), "an earlier variable is also named %q; rename one", variable.Name)
		}
		for _, fault := range compile(variable).faults {
			fault.Field = path.Child("schema", "openAPIV3Schema").String() + fault.Field
			found.Errors = append(found.Errors, fault)
		}
	}
	return found
}
