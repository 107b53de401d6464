package topology

import (
	"encoding/json"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest/classrules"
	"github.com/bulkhead/bulkhead/internal/template/patching"
)

const conversionAnnotation = "cluster.x-k8s.io/conversion-data"

type fields = map[string]any

// variablesFor returns what patches see. builtin describes the part being patched, and gains the cluster.
func (e *expander) variablesFor(overrides classrules.Values, builtin fields) (patching.Variables, error) {
	all := maps.Clone(e.variables.Cluster)
	maps.Copy(all, overrides)
	builtin["cluster"] = clusterBuiltins(e.cluster)
	all[classrules.Builtin] = withoutUnset(builtin)
	return json.Marshal(all)
}

func clusterBuiltins(cluster *clusterv1.Cluster) fields {
	class, network := cluster.GetClassKey(), cluster.Spec.ClusterNetwork
	annotations := maps.Clone(cluster.Annotations)
	// Tools write these after the fact, and a patch that copied them would replace machines.
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return key == corev1.LastAppliedConfigAnnotation || key == conversionAnnotation || strings.HasPrefix(key, "bulkhead.dev/")
	})
	return fields{
		"name": cluster.Name, "namespace": cluster.Namespace, "uid": string(guard.FirstUID(cluster)),
		"metadata": clusterv1.ObjectMeta{Labels: cluster.Labels, Annotations: annotations},
		"topology": fields{
			"version": cluster.Spec.Topology.Version, "class": class.Name, "classNamespace": class.Namespace,
			"classRef": fields{"name": class.Name, "namespace": class.Namespace},
		},
		"network": fields{
			"serviceDomain": network.ServiceDomain, "services": network.Services.CIDRBlocks, "pods": network.Pods.CIDRBlocks, "ipFamily": "IPv4",
		},
	}
}

// withoutUnset makes a patch that needs an unset value fail by name, where a null would pass unseen.
func withoutUnset(values fields) fields {
	maps.DeleteFunc(values, func(key string, value any) bool {
		switch value := value.(type) {
		case fields:
			withoutUnset(value)
		case string:
			// A Cluster has no UID until it is stored, and must still be plannable.
			return value == "" && key != "uid"
		case []string:
			return len(value) == 0
		case *int32:
			return value == nil
		}
		return false
	})
	return values
}
