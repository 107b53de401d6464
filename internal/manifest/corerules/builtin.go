package corerules

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

const markedImmutable = "the object is marked immutable; delete it and apply it again"

var dataPath = field.NewPath("data")

func defaultSecret(secret *corev1.Secret) {
	for key, value := range secret.StringData {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[key] = []byte(value)
	}
	secret.StringData = nil
	if secret.Type == "" {
		secret.Type = corev1.SecretTypeOpaque
	}
}

func validateSecret(secret, old *corev1.Secret, found *rules.Findings) {
	checkSize(checkKeys(dataPath, secret.Data, found), found)
	if old == nil {
		return
	}
	found.Fixed(field.NewPath("type"), secret.Type, old.Type, "delete the Secret and apply it again")
	if ptr.Deref(old.Immutable, false) {
		found.Fixed(field.NewPath("immutable"), secret.Immutable, old.Immutable, markedImmutable)
		found.Fixed(dataPath, secret.Data, old.Data, markedImmutable)
	}
}

func validateConfigMap(config, old *corev1.ConfigMap, found *rules.Findings) {
	binaryPath := field.NewPath("binaryData")
	checkSize(checkKeys(dataPath, config.Data, found)+checkKeys(binaryPath, config.BinaryData, found), found)
	for _, key := range jsonform.Keys(config.BinaryData) {
		if _, twice := config.Data[key]; twice {
			found.Refuse(binaryPath.Key(key), "is in data too; keep one of them")
		}
	}
	if old != nil && ptr.Deref(old.Immutable, false) {
		found.Fixed(field.NewPath("immutable"), config.Immutable, old.Immutable, markedImmutable)
		found.Fixed(dataPath, config.Data, old.Data, markedImmutable)
		found.Fixed(binaryPath, config.BinaryData, old.BinaryData, markedImmutable)
	}
}

func checkKeys[V string | []byte](path *field.Path, data map[string]V, found *rules.Findings) (size int) {
	for _, key := range jsonform.Keys(data) {
		size += len(data[key])
		if len(validation.IsConfigMapKey(key)) > 0 {
			found.Refuse(path.Key(key), "is not a valid key; use letters, digits, '-', '_' and '.'")
		}
	}
	return size
}

func checkSize(size int, found *rules.Findings) {
	if size > corev1.MaxSecretSize {
		found.Refuse(dataPath, "holds %d bytes, and the limit is 1 MiB; split it over several objects", size)
	}
}
