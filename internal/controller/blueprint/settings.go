package blueprint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/plan"
)

// SettingsAnnotation records on a Machine or MachineSet the settings that it was made with.
const SettingsAnnotation = "bulkhead.dev/settings"

const settingsFormat = 1

// Settings are the values that a machine must be replaced to change.
// Their JSON is stored, so a change to it must leave old records comparing as they did.
type Settings struct {
	Format             int            `json:"format"`
	Version            string         `json:"version,omitempty"`
	FailureDomain      string         `json:"failureDomain,omitempty"`
	InfrastructureKind string         `json:"infrastructureKind"`
	Infrastructure     map[string]any `json:"infrastructure,omitempty"`
	DataSecretName     string         `json:"dataSecretName,omitempty"`
	// Bootstrap has a digest for each field's path, because the values may be secret.
	Bootstrap map[string]string `json:"bootstrap,omitempty"`
}

// String returns the value of SettingsAnnotation.
func (s Settings) String() string { return encode(s) }

// Recorded returns the settings in obj's annotation, if it has any that this release can read.
func Recorded(obj metav1.Object) (Settings, bool) {
	var settings Settings
	err := utiljson.Unmarshal([]byte(obj.GetAnnotations()[SettingsAnnotation]), &settings)
	return settings, err == nil && settings.Format == settingsFormat
}

// Settings returns what a machine made now would record.
func (b *Blueprint) Settings() Settings { return b.settings }

func (b *Blueprint) effectiveSettings() (Settings, error) {
	spec := b.Template.Spec
	settings := Settings{
		Format: settingsFormat, Version: spec.Version, FailureDomain: spec.FailureDomain,
		InfrastructureKind: b.kinds.Machine.Kind, Infrastructure: b.replacing(b.infrastructure.Spec),
	}
	if b.bootstrap == nil {
		settings.DataSecretName = *spec.Bootstrap.DataSecretName
		return settings, nil
	}
	kubeadm := b.bootstrap.Spec.DeepCopy()
	if b.Trim != nil {
		b.Trim(kubeadm)
	}
	// An empty list lifts a control plane's default taint. A worker has none to lift.
	if taints := &kubeadm.JoinConfiguration.NodeRegistration.Taints; b.Kubeadm == nil && *taints != nil && len(**taints) == 0 {
		*taints = nil
	}
	var err error
	settings.Bootstrap, err = digests(kubeadm)
	return settings, err
}

// effective returns a copy of a machine's spec in the one form that its meaning has.
func (b *Blueprint) effective(spec map[string]any) map[string]any {
	copied := map[string]any{}
	for name, value := range spec {
		if value != nil {
			copied[name] = runtime.DeepCopyJSONValue(value)
		}
	}
	if b.kinds.Effective == nil {
		return copied
	}
	normal := map[string]any{}
	// The provider may have put in types that JSON values do not have.
	if err := recode(b.kinds.Effective(copied), &normal); err != nil {
		return copied
	}
	return normal
}

// replacing returns the part of a machine's spec that cannot change in place.
func (b *Blueprint) replacing(spec map[string]any) map[string]any {
	spec = b.effective(spec)
	for _, name := range b.kinds.InPlace {
		delete(spec, name)
	}
	return spec
}

// Changes lists the settings that a machine must be replaced to get. It is empty for one that is up to date.
func (b *Blueprint) Changes(machine *clusterv1.Machine) []plan.Change {
	return b.ChangesSince(b.settingsOf(machine))
}

// settingsOf gives a machine that was made by other hands the benefit of the doubt.
func (b *Blueprint) settingsOf(machine *clusterv1.Machine) Settings {
	settings, recorded := Recorded(machine)
	if !recorded {
		settings = b.settings
		settings.Version = machine.Spec.Version
	}
	return settings
}

// ChangesSince compares recorded settings with the blueprint's, both by today's defaults.
func (b *Blueprint) ChangesSince(old Settings) []plan.Change {
	now := b.settings
	changes := slices.DeleteFunc([]plan.Change{
		{Field: "version", From: withV(old.Version), To: withV(now.Version)},
		{Field: "failureDomain", From: old.FailureDomain, To: now.FailureDomain},
		{Field: "bootstrap.dataSecretName", From: old.DataSecretName, To: now.DataSecretName},
		{Field: "infrastructureRef.kind", From: old.InfrastructureKind, To: now.InfrastructureKind},
	}, func(change plan.Change) bool { return change.From == change.To })
	if old.InfrastructureKind == now.InfrastructureKind {
		changes = append(changes, differences("", b.replacing(old.Infrastructure), now.Infrastructure)...)
	}
	was, is := withoutDefaults(old.Bootstrap), withoutDefaults(now.Bootstrap)
	for _, path := range keysOfEither(was, is) {
		if was[path] != is[path] {
			changes = append(changes, plan.Change{Field: child("bootstrap", path)})
		}
	}
	return changes
}

func withV(version string) string {
	if version == "" {
		return ""
	}
	return "v" + strings.TrimPrefix(version, "v")
}

func differences(path string, from, to map[string]any) []plan.Change {
	var changes []plan.Change
	for _, key := range keysOfEither(from, to) {
		if encode(from[key]) == encode(to[key]) {
			continue
		}
		fromFields, _ := from[key].(map[string]any)
		toFields, _ := to[key].(map[string]any)
		if inner := differences(child(path, key), fromFields, toFields); len(inner) > 0 {
			changes = append(changes, inner...)
		} else {
			changes = append(changes, plan.Change{Field: child(path, key), From: display(from[key]), To: display(to[key])})
		}
	}
	return changes
}

func keysOfEither[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func display(value any) string {
	if value == nil {
		return ""
	}
	if text, ok := value.(string); ok && text != "" {
		return text
	}
	return encode(value)
}

// Describe puts changes on one line, such as "instanceType t3.large -> t3.xlarge".
func Describe(changes []plan.Change) string {
	const shown = 5
	var parts []string
	for _, change := range changes[:min(len(changes), shown)] {
		part := printable(change.Field)
		if change.From != "" || change.To != "" {
			part += fmt.Sprintf(" %s -> %s", printable(cmp.Or(change.From, "(unset)")), printable(cmp.Or(change.To, "(unset)")))
		}
		parts = append(parts, part)
	}
	if len(changes) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(changes)-shown))
	}
	return strings.Join(parts, ", ")
}

func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
