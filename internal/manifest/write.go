package manifest

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/yamldoc"
)

// WriteOptions says how Write prints.
type WriteOptions struct {
	// JSON prints one List, instead of a YAML document for each object.
	JSON bool
	// ShowSecrets prints what is otherwise redacted.
	ShowSecrets bool
}

// Write prints objects as a manifest, without status or what the server sets.
func Write(w io.Writer, objects []client.Object, options WriteOptions) error {
	forms := make([]any, len(objects))
	for i, obj := range objects {
		form, err := jsonform.Encode(obj)
		if err != nil {
			return err
		}
		form["apiVersion"], form["kind"] = typeOf(obj).ToAPIVersionAndKind()
		dropServerFields(form)
		if k := known().of(obj); k != nil && form["apiVersion"] == k.stored.GroupVersion().String() {
			k.schema().Default(form)
		}
		if !options.ShowSecrets {
			Redact(form)
		}
		forms[i] = form
	}
	if options.JSON {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(map[string]any{"apiVersion": "v1", "kind": "List", "items": forms})
	}
	roots := make([]*yaml.Node, len(forms))
	for i, form := range forms {
		roots[i] = yamldoc.Node(form)
	}
	if err := yamldoc.Write(w, roots); err != nil {
		return fmt.Errorf("write YAML: %w", err)
	}
	return nil
}

// Redacted stands for a secret. Read refuses it, so that printed output cannot overwrite the real value.
const Redacted = "(redacted)"

var privateKey = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY`)

// Redact hides the secrets in an object's JSON form: a Secret's values, password hashes,
// bootstrap tokens, private keys, and files that are encoded or that not everyone may read.
func Redact(obj map[string]any) {
	// These annotations hold a whole copy of the object.
	annotations := jsonform.Map(obj, "metadata.annotations")
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	delete(annotations, "cluster.x-k8s.io/conversion-data")
	if obj["kind"] == "Secret" {
		redactValues(jsonform.Map(obj, "data"))
		redactValues(jsonform.Map(obj, "stringData"))
	}
	redact(obj)
}

func redactValues(values map[string]any) {
	for key := range values {
		values[key] = Redacted
	}
}

func redact(value any) any {
	switch value := value.(type) {
	case string:
		if privateKey.MatchString(value) {
			return Redacted
		}
	case []any:
		for i, item := range value {
			value[i] = redact(item)
		}
	case map[string]any:
		redactValues(jsonform.Map(value, "authProvider.config"))
		for key, inner := range value {
			if _, isText := inner.(string); isText && isSecretField(key, value) {
				value[key] = Redacted
			} else {
				value[key] = redact(inner)
			}
		}
	}
	return value
}

func isSecretField(key string, parent map[string]any) bool {
	switch key {
	case "passwd", "token", "tlsBootstrapToken":
		return true
	case "content":
		const readableByAll = 0o004
		mode, err := strconv.ParseUint(strings.TrimPrefix(jsonform.Text(parent, "permissions"), "0o"), 8, 32)
		return parent["encoding"] != nil || err == nil && mode&readableByAll == 0
	}
	return false
}
