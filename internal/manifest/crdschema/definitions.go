package crdschema

import (
	"fmt"
	"io/fs"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead/bulkhead/api/crds"
)

// Definitions parses every embedded definition.
func Definitions() []*apiextensionsv1.CustomResourceDefinition {
	var all []*apiextensionsv1.CustomResourceDefinition
	for _, name := range must(fs.Glob(crds.Files, "*.yaml")) {
		all = append(all, parse(name))
	}
	return all
}

// Definition parses the definition of one kind, or describes a built-in kind in the same form.
func Definition(kind schema.GroupKind) *apiextensionsv1.CustomResourceDefinition {
	if kind.Group == "" {
		return builtIn(kind.Kind)
	}
	plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return parse(kind.Group + "_" + plural.Resource + ".yaml")
}

func parse(name string) *apiextensionsv1.CustomResourceDefinition {
	definition := &apiextensionsv1.CustomResourceDefinition{}
	return must(definition, yaml.Unmarshal(must(crds.Files.ReadFile(name)), definition))
}

// must is for what depends only on the generated files, all of which the tests compile.
func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("the embedded CRDs are out of date; run hack/generate.sh: %v", err))
	}
	return value
}
