package awsrules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// history lists the versions that are read from files, oldest first.
var history = []string{"v1alpha2", "v1alpha3", "v1alpha4", "v1beta1"}

var renamed = map[string][]string{"network": {"networkSpec"}, "rootVolume": {"rootDeviceSize"}}

// upgrade rewrites an older spec in place. It leaves a value of
// the wrong type alone, so that the schema check can name it.
type upgrade func(version string, path *field.Path, spec map[string]any, found *rules.Findings)

// olderVersions reads every version since first. at is the path to the spec, and rewrite may be nil.
func olderVersions(first string, rewrite upgrade, at ...string) map[string]rules.Version {
	versions := map[string]rules.Version{}
	for _, version := range history[slices.Index(history, first):] {
		versions[version] = rules.Version{Renamed: renamed, ToStored: func(obj map[string]any, found *rules.Findings) {
			delete(obj, "status")
			if spec := object(obj, at...); spec != nil && rewrite != nil {
				rewrite(version, field.NewPath(at[0], at[1:]...), spec, found)
			}
		}}
	}
	return versions
}

func upgradeMachine(version string, path *field.Path, spec map[string]any, found *rules.Findings) {
	const byID = "has no successor; give the id instead"
	const onMachine = "has no successor here; set spec.failureDomain on the Machine, or in its group's template"
	retire(path, spec, "failureDomain", onMachine, found)
	retire(path.Child("subnet"), object(spec, "subnet"), "arn", byID, found)
	retire(path.Child("ami"), object(spec, "ami"), "arn", byID, found)
	retire(path.Child("ami"), object(spec, "ami"), "filters", "has no successor; give the id, or use the imageLookup fields", found)
	groups, _ := spec["additionalSecurityGroups"].([]any)
	for i, group := range groups {
		retire(path.Child("additionalSecurityGroups").Index(i), object(group), "arn", byID, found)
	}
	if version != "v1alpha2" {
		return
	}
	retire(path, spec, "availabilityZone", onMachine, found)
	dropEmptyKeyName(spec)
	if size, ok := spec["rootDeviceSize"]; ok && spec["rootVolume"] == nil {
		delete(spec, "rootDeviceSize")
		if !isZero(size) {
			spec["rootVolume"] = map[string]any{"size": size}
		}
	}
	cloudInit := object(spec, "cloudInit")
	if secure, ok := cloudInit["enableSecureSecretsManager"].(bool); ok {
		delete(cloudInit, "enableSecureSecretsManager")
		cloudInit["insecureSkipSecretsManager"] = !secure
	}
}

func upgradeCluster(version string, _ *field.Path, spec map[string]any, _ *rules.Findings) {
	if network, ok := spec["networkSpec"]; ok && spec["network"] == nil && (version == "v1alpha2" || version == "v1alpha3") {
		delete(spec, "networkSpec")
		spec["network"] = network
	}
	if balancer := object(spec, "controlPlaneLoadBalancer"); balancer["scheme"] == "Internet-facing" {
		balancer["scheme"] = "internet-facing"
	}
	// A subnet to be made needed no id. Its range makes a name that survives reordering.
	subnets, _ := object(spec, "network")["subnets"].([]any)
	for _, item := range subnets {
		subnet := object(item)
		if block, ok := subnet["cidrBlock"].(string); ok && isZero(subnet["id"]) {
			subnet["id"] = "range-" + strings.NewReplacer(".", "-", "/", "-").Replace(block)
		}
	}
	if version != "v1alpha2" {
		return
	}
	dropEmptyKeyName(spec)
	// In that version a cluster had a bastion unless it declined one.
	if declined, ok := spec["disableBastionHost"].(bool); spec["bastion"] == nil && (ok || spec["disableBastionHost"] == nil) {
		delete(spec, "disableBastionHost")
		spec["bastion"] = map[string]any{"enabled": !declined}
	}
}

func upgradeStaticIdentity(version string, path *field.Path, spec map[string]any, found *rules.Findings) {
	ref := object(spec, "secretRef")
	if version != "v1alpha3" || ref == nil {
		return
	}
	if namespace := ref["namespace"]; !isZero(namespace) && namespace != "bulkhead-system" && namespace != "capa-system" {
		found.Refuse(path.Child("secretRef", "namespace"), "has no successor; move the Secret to namespace bulkhead-system, and remove this field")
	}
	spec["secretRef"] = ref["name"]
}

// dropEmptyKeyName is for v1alpha2, where an empty name meant the default pair and not none.
func dropEmptyKeyName(spec map[string]any) {
	if spec["sshKeyName"] == "" {
		delete(spec, "sshKeyName")
	}
}

// retire removes a field that has no successor, and refuses it if it asked for anything.
func retire(path *field.Path, parent map[string]any, name, advice string, found *rules.Findings) {
	if !isZero(parent[name]) {
		found.Refuse(path.Child(name), "%s", advice)
	}
	delete(parent, name)
}

func isZero(value any) bool {
	if list, ok := value.([]any); ok {
		return len(list) == 0
	}
	return value == nil || value == "" || value == int64(0) || value == float64(0)
}

// object returns the map at a path below value, or nil.
func object(value any, path ...string) map[string]any {
	current, _ := value.(map[string]any)
	for _, name := range path {
		current, _ = current[name].(map[string]any)
	}
	return current
}
