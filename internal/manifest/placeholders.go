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

// freeText names the fields below which ${NAME} may be meant for a shell or for another program.
var freeText = []string{
	"additionalTags", "annotations", "bootCommands", "description", "diskSetup", "extraArgs", "extraEnvs", "files", "ignition", "kubeletExtraArgs",
	"mounts", "nodeRegistration", "patches", "postKubeadmCommands", "preKubeadmCommands", "schema", "serverMetadata", "stringData", "users", "value",
}

// checkPlaceholders finds what stands in for a real value: a template's variable, or a redacted secret.
// It reports whether the object is a template that was never filled.
func checkPlaceholders(obj map[string]any, found *rules.Findings) bool {
	search := placeholderSearch{found: found}
	for _, key := range jsonform.Keys(obj) {
		_, isMap := obj[key].(map[string]any)
		isFree := isMap && (key == "stringData" || key == "data" && obj["kind"] == "ConfigMap")
		search.visit(obj[key], field.NewPath(key), isFree)
	}
	return search.unfilled
}

type placeholderSearch struct {
	found    *rules.Findings
	unfilled bool
}

func (s *placeholderSearch) visit(value any, path *field.Path, isFree bool) {
	switch value := value.(type) {
	case string:
		s.check(value, path, isFree)
	case []any:
		for i, item := range value {
			s.visit(item, path.Index(i), isFree)
		}
	case map[string]any:
		for _, key := range jsonform.Keys(value) {
			s.visit(value[key], jsonform.Child(path, key), isFree || slices.Contains(freeText, key))
		}
	}
}

func (s *placeholderSearch) check(text string, path *field.Path, isFree bool) {
	const advice = "fill the template with `bulkhead generate cluster`, or write the value"
	switch {
	case text == Redacted:
		s.found.Refuse(path, "was redacted when this file was printed; put the value back, or print the file with --show-secrets")
	case !strings.Contains(text, "${"):
	case !isFree:
		for _, match := range variable.FindAllStringSubmatch(text, 10) {
			s.found.Refuse(path, "${%s} is not filled in; %s", match[1], advice)
			s.unfilled = true
		}
	case variable.FindString(text) == text:
		s.found.Warn(path, "holds only a ${VARIABLE}; %s", advice)
	}
}
