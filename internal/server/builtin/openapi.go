package builtin

import (
	"reflect"
	"strings"

	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Definitions adds the group's OpenAPI definitions to base's. They are made by reflection,
// because only k8s.io/kubernetes publishes them, and a group cannot be served without them.
func (g *Group) Definitions(base common.GetOpenAPIDefinitions) common.GetOpenAPIDefinitions {
	return func(ref common.ReferenceCallback) map[string]common.OpenAPIDefinition {
		d := definer{ref: ref, definitions: base(ref)}
		for _, k := range g.kinds {
			d.define(reflect.TypeOf(k.list).Elem())
		}
		return d.definitions
	}
}

type definer struct {
	ref         common.ReferenceCallback
	definitions map[string]common.OpenAPIDefinition
}

// define adds a struct and all that it holds, and returns its name.
func (d definer) define(t reflect.Type) string {
	name := util.GetCanonicalTypeName(reflect.New(t).Interface())
	if _, known := d.definitions[name]; !known {
		definition := common.OpenAPIDefinition{Schema: *new(spec.Schema).Typed("object", "")}
		d.addFields(&definition, t)
		d.definitions[name] = definition
	}
	return name
}

func (d definer) addFields(definition *common.OpenAPIDefinition, t reflect.Type) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			d.addFields(definition, field.Type)
		} else {
			definition.Schema.SetProperty(name, *d.schema(definition, field.Type))
		}
	}
}

func (d definer) schema(user *common.OpenAPIDefinition, t reflect.Type) *spec.Schema {
	switch t.Kind() {
	case reflect.Pointer:
		return d.schema(user, t.Elem())
	case reflect.Struct:
		name := d.define(t)
		user.Dependencies = append(user.Dependencies, name)
		return &spec.Schema{SchemaProps: spec.SchemaProps{Ref: d.ref(name)}}
	case reflect.Map:
		return spec.MapProperty(d.schema(user, t.Elem()))
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return spec.StrFmtProperty("byte")
		}
		return spec.ArrayProperty(d.schema(user, t.Elem()))
	case reflect.Bool:
		return spec.BoolProperty()
	case reflect.Int32, reflect.Int64:
		return spec.Int64Property()
	default:
		return spec.StringProperty()
	}
}
