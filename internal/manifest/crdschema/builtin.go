package crdschema

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

type (
	props  = apiextensionsv1.JSONSchemaProps
	fields = map[string]props
)

var (
	text    = props{Type: "string"}
	boolean = props{Type: "boolean"}
	texts   = mapOf(text)
	encoded = mapOf(props{Type: "string", Format: "byte"})
)

func object(properties fields) props { return props{Type: "object", Properties: properties} }

func listOf(item props) props {
	return props{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &item}}
}

func mapOf(value props) props {
	return props{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &value}}
}

// metadata is the part of an object's metadata that a user may write. A CRD leaves it open.
var metadata = object(fields{
	"name": text, "generateName": text, "namespace": text, "labels": texts, "annotations": texts, "finalizers": listOf(text),
})

func builtIn(kind string) *apiextensionsv1.CustomResourceDefinition {
	scope := apiextensionsv1.NamespaceScoped
	root := object(fields{"apiVersion": text, "kind": text})
	switch kind {
	case "Secret":
		root.Properties["data"], root.Properties["stringData"] = encoded, texts
		root.Properties["type"], root.Properties["immutable"] = text, boolean
	case "ConfigMap":
		root.Properties["data"], root.Properties["binaryData"] = texts, encoded
		root.Properties["immutable"] = boolean
	case "Namespace":
		scope = apiextensionsv1.ClusterScoped
		root.Properties["spec"] = object(fields{"finalizers": listOf(text)})
	}
	return &apiextensionsv1.CustomResourceDefinition{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind},
		Scope: scope,
		Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
			Name: "v1", Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root},
		}},
	}}
}
