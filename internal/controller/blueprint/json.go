package blueprint

import (
	"encoding/json"
	"reflect"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// recode copies between types by way of JSON. Whole numbers come out as int64, as in unstructured objects.
func recode(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(data, to)
}

// overwrite is recode for a target that holds values already.
func overwrite(from, to any) error {
	reflect.ValueOf(to).Elem().SetZero()
	return recode(from, to)
}

// encode returns the JSON of a value that was decoded from JSON, and so has one. Keys come out sorted.
func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func child(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}
