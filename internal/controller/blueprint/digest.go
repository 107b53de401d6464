package blueprint

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
)

// bootstrapDefaults has, by the end of a field's path, the value that means the same as leaving it out.
// Entries may be added: they apply to stored digests too.
var bootstrapDefaults = map[string]any{
	".format":                               "cloud-config",
	".nodeRegistration.imagePullPolicy":     "IfNotPresent",
	".nodeRegistration.imagePullSerial":     true,
	".localAPIEndpoint.bindPort":            6443,
	".joinConfiguration.caCertPath":         "/etc/kubernetes/pki/ca.crt",
	".clusterConfiguration.certificatesDir": "/etc/kubernetes/pki",
	".etcd.local.dataDir":                   "/var/lib/etcd",
	".unsafeSkipCAVerification":             false,
	".insecureSkipTLSVerify":                false,

	".timeouts.controlPlaneComponentHealthCheckSeconds": 240,
	".timeouts.kubeletHealthCheckSeconds":               240,
	".timeouts.kubernetesAPICallSeconds":                60,
	".timeouts.etcdAPICallSeconds":                      120,
	".timeouts.tlsBootstrapSeconds":                     300,
	".timeouts.discoverySeconds":                        300,
}

// itemDefaults is the same for the fields of a list's items. A list has one
// digest, so a new entry here would replace the machines that spell it out.
var itemDefaults = map[string]any{"append": false, "overwrite": false, "inactive": false, "readOnly": false, "contentFormat": "Raw"}

// unorderedLists are sets, whatever order they are written in.
var unorderedLists = []string{"certSANs", "serverCertSANs", "peerCertSANs", "ignorePreflightErrors", "skipPhases", "caCertHashes", "taints"}

// digests returns a digest for each field of spec that has a value.
func digests(spec *bootstrapv1.KubeadmConfigSpec) (map[string]string, error) {
	var fields map[string]any
	if err := recode(spec, &fields); err != nil {
		return nil, fmt.Errorf("encode the bootstrap settings: %w", err)
	}
	byPath := map[string]string{}
	addDigests(byPath, "", fields)
	return withoutDefaults(byPath), nil
}

func addDigests(byPath map[string]string, parent string, fields map[string]any) {
	for name, value := range fields {
		path := child(parent, name)
		switch typed := value.(type) {
		case nil:
		case map[string]any:
			addDigests(byPath, path, typed)
		case []any:
			addListDigests(byPath, path, name, typed)
		default:
			byPath[path] = digest(path, value)
		}
	}
}

func addListDigests(byPath map[string]string, path, name string, items []any) {
	switch {
	case len(items) == 0 && name != "taints":
	case name == "extraArgs" || name == "kubeletExtraArgs":
		// Order matters only among the values of one repeated flag.
		values := map[string][]any{}
		for _, item := range items {
			arg, _ := item.(map[string]any)
			flag := fmt.Sprintf("%s[%v]", path, arg["name"])
			values[flag] = append(values[flag], display(arg["value"]))
		}
		for flag := range values {
			byPath[flag] = digest(flag, values[flag])
		}
	default:
		for _, item := range items {
			fields, _ := item.(map[string]any)
			maps.DeleteFunc(fields, func(name string, value any) bool { return encode(value) == encode(itemDefaults[name]) })
		}
		if slices.Contains(unorderedLists, name) {
			slices.SortFunc(items, func(a, b any) int { return strings.Compare(encode(a), encode(b)) })
		}
		byPath[path] = digest(path, items)
	}
}

func digest(path string, value any) string {
	sum := sha256.Sum256([]byte(path + "=" + encode(value)))
	return hex.EncodeToString(sum[:8])
}

func withoutDefaults(byPath map[string]string) map[string]string {
	kept := maps.Clone(byPath)
	maps.DeleteFunc(kept, func(path, stored string) bool {
		for suffix, value := range bootstrapDefaults {
			if strings.HasSuffix("."+path, suffix) && stored == digest(path, value) {
				return true
			}
		}
		return false
	})
	return kept
}
