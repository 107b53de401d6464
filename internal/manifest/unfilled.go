package manifest

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

var variable = regexp.MustCompile(`\$\{\s*([A-Za-z_][A-Za-z0-9_]*)\s*(:?[=-][^}]*)?\}`)

// freeText names the fields below which ${NAME} may be meant for a shell or a template on the node.
var freeText = []string{
	"additionalTags", "annotations", "bootCommands", "description", "diskSetup", "extraArgs", "extraEnvs", "files", "ignition", "kubeletExtraArgs",
	"mounts", "nodeRegistration", "patches", "postKubeadmCommands", "preKubeadmCommands", "schema", "serverMetadata", "users", "value",
}

const fillAdvice = "fill the template with `bulkhead generate cluster`, or write the value"

// refuseUnfilled names each variable that is left in a template. If there is one it excuses
// the whole object, because most other findings would only follow from it.
func refuseUnfilled(obj map[string]any, found *rules.Findings) (excused []string) {
	for _, key := range jsonform.Keys(obj) {
		path := field.NewPath(key)
		entries, isMap := obj[key].(map[string]any)
		switch {
		case isMap && key == "stringData":
			for _, entry := range jsonform.Keys(entries) {
				if text, _ := entries[entry].(string); text != "" && variable.FindString(text) == text {
					found.Warn(jsonform.Child(path, entry), "holds only a ${VARIABLE}; %s", fillAdvice)
				}
			}
		case isMap && key == "data" && obj["kind"] == "ConfigMap":
		default:
			findVariables(obj[key], path, found)
		}
	}
	if len(found.Errors) > 0 {
		return []string{""}
	}
	refuseRedacted(obj, nil, found)
	return nil
}

func refuseRedacted(value any, path *field.Path, found *rules.Findings) {
	switch value := value.(type) {
	case string:
		if value == Redacted {
			found.Refuse(path, "was redacted when this file was printed; put the value back, or print the file with --show-secrets")
		}
	case []any:
		for i, item := range value {
			refuseRedacted(item, path.Index(i), found)
		}
	case map[string]any:
		for _, key := range jsonform.Keys(value) {
			refuseRedacted(value[key], jsonform.Child(path, key), found)
		}
	}
}

func findVariables(value any, path *field.Path, found *rules.Findings) {
	switch value := value.(type) {
	case string:
		if strings.Contains(value, "${") {
			for _, match := range variable.FindAllStringSubmatch(value, 10) {
				found.Refuse(path, "${%s} is not filled in; %s", match[1], fillAdvice)
			}
		}
	case []any:
		for i, item := range value {
			findVariables(item, path.Index(i), found)
		}
	case map[string]any:
		for _, key := range jsonform.Keys(value) {
			if !slices.Contains(freeText, key) {
				findVariables(value[key], jsonform.Child(path, key), found)
			}
		}
	}
}
