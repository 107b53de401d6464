package addons

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// firstKinds go before all others, in this order, because those depend on them.
var firstKinds = []string{"Namespace", "CustomResourceDefinition", "StorageClass", "PriorityClass", "ServiceAccount", "Secret", "ConfigMap"}

// resource is one ConfigMap or Secret of a set. It is applied whole, or not at all if err is set.
type resource struct {
	ref     addonsv1.ResourceRef
	hash    string
	objects []*unstructured.Unstructured
	err     error
}

func readResources(ctx context.Context, store client.Reader, set *resourceSet) []resource {
	resources := make([]resource, len(set.Spec.Resources))
	for i, ref := range set.Spec.Resources {
		r := &resources[i]
		r.ref = ref
		if err := r.read(ctx, store, set.Namespace); err != nil {
			r.err = fmt.Errorf("spec.resources[%d]: %s %s: %w", i, ref.Kind, ref.Name, err)
		}
	}
	return resources
}

func (r *resource) read(ctx context.Context, store client.Reader, namespace string) error {
	data, err := readData(ctx, store, client.ObjectKey{Namespace: namespace, Name: r.ref.Name}, r.ref.Kind)
	if apierrors.IsNotFound(err) {
		return fault.Mark(errors.New("it does not exist; create it, or remove it from the set"), fault.Permanent|fault.NotFound)
	} else if err != nil {
		return err
	}
	hash := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(data)) {
		hash.Write(data[key])
		objects, err := parseManifests(data[key])
		if err != nil {
			return fault.Permanentf("key %q: %w", key, err)
		}
		r.objects = append(r.objects, objects...)
	}
	r.hash = fmt.Sprintf("sha256:%x", hash.Sum(nil))
	// As an unsigned number, the -1 of every other kind sorts last.
	rank := func(obj *unstructured.Unstructured) uint { return uint(slices.Index(firstKinds, obj.GetKind())) }
	slices.SortStableFunc(r.objects, func(a, b *unstructured.Unstructured) int { return cmp.Compare(rank(a), rank(b)) })
	return nil
}

func readData(ctx context.Context, store client.Reader, key client.ObjectKey, kind string) (map[string][]byte, error) {
	if kind == string(addonsv1.SecretClusterResourceSetResourceKind) {
		secret := &corev1.Secret{}
		if err := store.Get(ctx, key, secret); err != nil {
			return nil, err
		}
		// The type is the Secret's consent, without which a set could copy any credential into a cluster.
		if secret.Type != addonsv1.ClusterResourceSetSecretType {
			return nil, fault.Permanentf("it has the wrong type; create it with type %s", addonsv1.ClusterResourceSetSecretType)
		}
		return secret.Data, nil
	}
	configMap, data := &corev1.ConfigMap{}, map[string][]byte{}
	err := store.Get(ctx, key, configMap)
	maps.Copy(data, configMap.BinaryData)
	for name, text := range configMap.Data {
		data[name] = []byte(text)
	}
	return data, err
}

// parseManifests never passes on a parser's words, which quote text that may be secret.
func parseManifests(text []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096)
	for number := 1; ; number++ {
		var document json.RawMessage
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("document %d is not YAML or JSON; correct its syntax", number)
		}
		found, ok := objectsIn(document)
		if !ok {
			return nil, fmt.Errorf("document %d is not a Kubernetes object; give it an apiVersion, a kind and a metadata.name", number)
		}
		objects = append(objects, found...)
	}
}

// objectsIn reads nothing, one object, a List or a JSON array.
func objectsIn(document json.RawMessage) ([]*unstructured.Unstructured, bool) {
	if len(document) == 0 || string(document) == "null" {
		return nil, true
	}
	if document[0] == '[' {
		document = fmt.Appendf(nil, `{"apiVersion":"v1","kind":"List","items":%s}`, document)
	}
	decoded, err := runtime.Decode(unstructured.UnstructuredJSONScheme, document)
	var objects []*unstructured.Unstructured
	switch decoded := decoded.(type) {
	case *unstructured.Unstructured:
		objects = append(objects, decoded)
	case *unstructured.UnstructuredList:
		for i := range decoded.Items {
			objects = append(objects, &decoded.Items[i])
		}
	}
	return objects, err == nil && !slices.ContainsFunc(objects, func(obj *unstructured.Unstructured) bool {
		return obj.GetAPIVersion() == "" || obj.GetKind() == "" || obj.GetName() == ""
	})
}

// watchResources maps a change to a ConfigMap or a Secret through each set that lists it.
func watchResources(c client.Client, affected func(context.Context, *resourceSet) []types.NamespacedName) []guard.Watch {
	watch := func(kind client.Object, kindName addonsv1.ClusterResourceSetResourceKind) guard.Watch {
		return guard.On(kind, func(ctx context.Context, obj client.Object) []types.NamespacedName {
			sets, _ := liveSets(ctx, c, obj.GetNamespace())
			var keys []types.NamespacedName
			for _, set := range sets {
				if slices.Contains(set.Spec.Resources, addonsv1.ResourceRef{Kind: string(kindName), Name: obj.GetName()}) {
					keys = append(keys, affected(ctx, set)...)
				}
			}
			return keys
		})
	}
	return []guard.Watch{
		watch(&corev1.ConfigMap{}, addonsv1.ConfigMapClusterResourceSetResourceKind),
		watch(&corev1.Secret{}, addonsv1.SecretClusterResourceSetResourceKind),
	}
}
