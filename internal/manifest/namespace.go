package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// InNamespace returns a manifest with every object that has a namespace put into the given one.
func InNamespace(text []byte, namespace string) ([]byte, error) {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, fmt.Errorf("%q cannot name a namespace; use lower-case letters, digits and '-'", namespace)
	}
	global := map[string]bool{"Namespace": true}
	for _, definition := range CRDs() {
		global[definition.Spec.Names.Kind] = definition.Spec.Scope == apiextensionsv1.ClusterScoped
	}
	var out bytes.Buffer
	decoder, encoder := yaml.NewDecoder(bytes.NewReader(text)), yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return out.Bytes(), nil
		} else if err != nil {
			return nil, fmt.Errorf("set the namespace: %w", err)
		}
		for _, root := range document.Content {
			for _, obj := range append([]*yaml.Node{root}, child(root, "items").Content...) {
				if !global[child(obj, "kind").Value] {
					setChild(child(obj, "metadata"), "namespace", namespace)
				}
			}
		}
		if err := encoder.Encode(&document); err != nil {
			return nil, fmt.Errorf("set the namespace: %w", err)
		}
	}
}

// child returns the value of a mapping's key, or an empty node.
func child(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return &yaml.Node{}
}

func setChild(mapping *yaml.Node, key, text string) {
	value := child(mapping, key)
	if value.IsZero() && mapping.Kind == yaml.MappingNode {
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	}
	value.SetString(text)
}
