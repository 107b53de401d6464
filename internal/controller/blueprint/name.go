package blueprint

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/fault"
)

const randomLength = 5

// nameVariable is all of Go's template syntax that a naming template may use, so none has to be run.
var nameVariable = regexp.MustCompile(`\{\{-?\s*\.([A-Za-z.]+)\s*-?\}\}`)

func (b *Blueprint) newName() (string, error) {
	random := rand.String(randomLength)
	if b.Naming == "" {
		return Suffixed(b.Owner.GetName(), random), nil
	}
	owner := strings.ToLower(b.ownerKind[:1]) + b.ownerKind[1:] + ".name"
	values := map[string]string{"cluster.name": b.Template.Spec.ClusterName, owner: b.Owner.GetName(), "random": random}
	unique := false
	name := nameVariable.ReplaceAllStringFunc(b.Naming, func(action string) string {
		variable := nameVariable.FindStringSubmatch(action)[1]
		unique = unique || variable == "random"
		if value, known := values[variable]; known {
			return value
		}
		return action
	})
	path := field.NewPath("spec", "machineNaming", "template")
	if !unique || strings.Contains(name, "{{") {
		return "", fault.Invalid(path, "%q must hold {{ .random }}, and besides it only text, {{ .cluster.name }} and {{ .%s }}", b.Naming, owner)
	}
	if len(name) > validation.DNS1123LabelMaxLength {
		name = Suffixed(name, random)
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", fault.Invalid(path, "%q does not give a valid name; use only lower-case letters, digits, '-' and '.'", b.Naming)
	}
	return name, nil
}

// Suffixed joins a name and a suffix, shortening the name so that the result fits a label and a host name.
func Suffixed(name, suffix string) string {
	room := validation.DNS1123LabelMaxLength - len(suffix) - 1
	return strings.TrimRight(name[:min(len(name), room)], "-.") + "-" + suffix
}

// LabelValue returns an object's name, or a stand-in for it if it is too long for a label.
func LabelValue(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return Suffixed(name, hex.EncodeToString(sum[:4]))
}
