package rules

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// PrefixVersion gives a Kubernetes version its leading "v".
func PrefixVersion(text string) string {
	if text == "" || strings.HasPrefix(text, "v") {
		return text
	}
	return "v" + text
}

// ParseVersion returns nil for anything but a full Kubernetes version.
func ParseVersion(text string) *version.Version {
	parsed, err := version.ParseSemantic(text)
	if err != nil || strings.TrimSpace(text) != text {
		return nil
	}
	return parsed
}

// Version refuses a Kubernetes version that is set and malformed.
func (f *Findings) Version(path *field.Path, text string) {
	if text != "" && ParseVersion(text) == nil {
		f.Refuse(path, "%q is not a Kubernetes version; write all three numbers, such as v1.34.3", text)
	}
}

// KubeadmVersion is Version for machines that kubeadm sets up.
func (f *Findings) KubeadmVersion(path *field.Path, text string) {
	const oldest = "v1.22.0"
	f.Version(path, text)
	if parsed := ParseVersion(text); parsed != nil && parsed.LessThan(ParseVersion(oldest)) {
		f.Refuse(path, "%s is too old to set up with kubeadm; use %s or later", text, oldest)
	}
}

// Upgrade refuses a change of a control plane's version that skips a minor version or goes back one.
func (f *Findings) Upgrade(path *field.Path, from, to string) {
	before, after := ParseVersion(from), ParseVersion(to)
	switch {
	case before == nil || after == nil:
	case after.Major() < before.Major(), after.Major() == before.Major() && after.Minor() < before.Minor():
		f.Refuse(path, "cannot go back from %s to %s; stay on v%d.%d or later", from, to, before.Major(), before.Minor())
	case after.Major() > before.Major(), after.Minor() > before.Minor()+1:
		f.Refuse(path, "cannot go from %s to %s in one step; upgrade to v%d.%d first", from, to, before.Major(), before.Minor()+1)
	}
}

// Fixed refuses a change to a field. advice is the reason and the way out.
func (f *Findings) Fixed(path *field.Path, value, old any, advice string) {
	if !equality.Semantic.DeepEqual(value, old) {
		f.Refuse(path, "cannot be changed: %s", advice)
	}
}

// LabelValue refuses a name that cannot be put in a label.
func (f *Findings) LabelValue(path *field.Path, name string) {
	if len(validation.IsValidLabelValue(name)) > 0 {
		f.Refuse(path, "%q goes into a label; use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end", name)
	}
}

// Amount checks a count or percentage of machines, and reports whether it is zero.
func (f *Findings) Amount(path *field.Path, amount *intstr.IntOrString) (zero bool) {
	if amount == nil {
		return false
	}
	number := int(amount.IntVal)
	if amount.Type == intstr.String {
		digits, isPercentage := strings.CutSuffix(amount.StrVal, "%")
		var err error
		if number, err = strconv.Atoi(digits); err != nil || !isPercentage {
			f.Refuse(path, "%q is not an amount; write a whole number without quotes, or a percentage such as 25%%", amount.StrVal)
			return false
		}
	}
	if number < 0 {
		f.Refuse(path, "cannot be negative; write 0 or more")
	}
	return number == 0
}

// Metadata checks the labels and annotations that a template gives to the objects made from it.
func (f *Findings) Metadata(path *field.Path, meta clusterv1.ObjectMeta) {
	f.Labels(path.Child("labels"), meta.Labels)
	f.Annotations(path.Child("annotations"), meta.Annotations)
}

const keyAdvice = "use at most 63 letters, digits, '-', '_' and '.', after an optional prefix such as example.com/"

// Labels checks the keys and values of labels.
func (f *Findings) Labels(path *field.Path, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if len(validation.IsQualifiedName(key)) > 0 {
			f.Refuse(path.Key(key), "is not a label's key; %s", keyAdvice)
			continue
		}
		f.LabelValue(path.Key(key), labels[key])
	}
}

// Annotations checks the keys and total size of annotations.
func (f *Findings) Annotations(path *field.Path, annotations map[string]string) {
	const maxBytes = 256 << 10
	size := 0
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		size += len(key) + len(annotations[key])
		if len(validation.IsQualifiedName(strings.ToLower(key))) > 0 {
			f.Refuse(path.Key(key), "is not an annotation's key; %s", keyAdvice)
		}
	}
	if size > maxBytes {
		f.Refuse(path, "hold %d bytes; keep them under 256 KiB", size)
	}
}

var namePart = regexp.MustCompile(`\{\{-?\s*\.([A-Za-z.]+)\s*-?\}\}`)

// MachineNaming checks a template for the names of machines. owner is its variable for what makes them, such as "machineSet".
func (f *Findings) MachineNaming(path *field.Path, template, owner string) {
	unique := false
	example := namePart.ReplaceAllStringFunc(template, func(part string) string {
		variable := namePart.FindStringSubmatch(part)[1]
		unique = unique || variable == "random"
		if variable == "random" || variable == "cluster.name" || variable == owner+".name" {
			return "a"
		}
		return part
	})
	switch {
	case template == "":
	case len(validation.IsDNS1123Subdomain(example)) > 0:
		f.Refuse(path, "does not give a valid name; use only lower-case letters, digits, '-', '.', {{ .random }}, {{ .cluster.name }} and {{ .%s.name }}", owner)
	case !unique:
		f.Refuse(path, "would give every machine the same name; add {{ .random }}")
	}
}
