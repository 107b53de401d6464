package capiversions

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// upgrade rewrites an alpha version as v1beta1, whose schema then refuses any field that has no successor.
type upgrade = func(obj map[string]any, found *rules.Findings)

func unchanged(map[string]any, *rules.Findings) {}

func upgradeKubeadm(spec string) upgrade {
	return func(obj map[string]any, found *rules.Findings) {
		jsonform.Each(obj, nil, spec+".clusterConfiguration", func(path *field.Path, cluster map[string]any) {
			if cluster["useHyperKubeImage"] == true {
				found.Refuse(path.Child("useHyperKubeImage"), "is not supported: Kubernetes no longer publishes that image; remove it")
			}
			if server := jsonform.Text(cluster, "dns.type"); server != "" && server != "CoreDNS" {
				found.Refuse(path.Child("dns", "type"), "is not supported: kubeadm installs only CoreDNS; remove it")
			}
			delete(cluster, "useHyperKubeImage")
			delete(jsonform.Map(cluster, "dns"), "type")
		})
	}
}

func upgradeControlPlane(obj map[string]any, found *rules.Findings) {
	upgradeKubeadm("spec.kubeadmConfigSpec")(obj, found)
	spec := jsonform.Map(obj, "spec")
	if spec == nil {
		return
	}
	for _, name := range []string{"machineTemplate", "rolloutAfter"} {
		if spec[name] != nil {
			found.Refuse(field.NewPath("spec", name), "is newer than v1alpha3; set the apiVersion to controlplane.cluster.x-k8s.io/v1beta1")
			return
		}
	}
	machine := map[string]any{}
	move(spec, "infrastructureTemplate", machine, "infrastructureRef")
	move(spec, "nodeDrainTimeout", machine, "nodeDrainTimeout")
	move(spec, "upgradeAfter", spec, "rolloutAfter")
	spec["machineTemplate"] = machine
}

func move(from map[string]any, oldName string, to map[string]any, newName string) {
	if value, ok := from[oldName]; ok {
		to[newName] = value
		delete(from, oldName)
	}
}
