package translate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	helmv1 "github.com/bulkhead/bulkhead/api/helm/v1alpha1"
	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

type values = map[string]any

type chart struct{ name, version, repository, namespace string }

var (
	ciliumChart  = chart{"cilium", "1.18.2", "https://helm.cilium.io", "kube-system"}
	calicoChart  = chart{"tigera-operator", "v3.30.3", "https://docs.tigera.io/calico/charts", "tigera-operator"}
	flannelChart = chart{"flannel", "v0.27.3", "https://flannel-io.github.io/flannel", "kube-flannel"}
	cloudChart   = chart{"aws-cloud-controller-manager", "0.0.9", "https://kubernetes.github.io/cloud-provider-aws", "kube-system"}
	volumeChart  = chart{"aws-ebs-csi-driver", "2.48.0", "https://kubernetes-sigs.github.io/aws-ebs-csi-driver", "kube-system"}
)

func (t *translator) addCharts() {
	t.addNetworkPlugin()
	version := rules.ParseVersion(t.version)
	settings(specPath.Child("cloudControllerManager"), t.spec.CloudControllerManager, t.found).done()
	// On the control plane's own network, these two get its role's credentials at any hop limit.
	t.addChart(cloudChart, values{
		"hostNetworking": true, "image": values{"tag": fmt.Sprintf("v%d.%d.0", version.Major(), version.Minor())},
		"args": []string{"--v=2", "--cloud-provider=aws", "--cluster-name=" + t.source.Name, "--configure-cloud-routes=false", "--use-service-account-credentials=false"},
	})
	cloud := settings(specPath.Child("cloudConfig"), t.spec.CloudConfig, t.found)
	driver, storageClasses := cloud.below("awsEBSCSIDriver"), cloud.take("manageStorageClasses") != false
	if driver.take("enabled") != false {
		t.addChart(volumeChart, values{
			"defaultStorageClass": values{"enabled": storageClasses},
			"controller": values{
				"region": t.infra.Spec.Region, "k8sTagClusterId": t.source.Name, "hostNetwork": true, "replicaCount": 1,
				"nodeSelector": values{"node-role.kubernetes.io/control-plane": ""}, "tolerations": []values{{"operator": "Exists"}},
				"updateStrategy": values{"type": "RollingUpdate", "rollingUpdate": values{"maxSurge": 0, "maxUnavailable": 1}},
			},
		})
	}
	driver.done()
	cloud.done()
}

func (t *translator) addNetworkPlugin() {
	path, chosen, pods := specPath.Child("networking"), t.spec.Networking, t.cluster.Spec.ClusterNetwork.Pods.CIDRBlocks[0]
	count := 0
	for _, present := range []bool{chosen.Calico != nil, chosen.Cilium != nil, chosen.Flannel != nil, chosen.CNI != nil} {
		if present {
			count++
		}
	}
	switch {
	case count > 1:
		t.found.Refuse(path, "names %d network plug-ins; keep one", count)
	case chosen.CNI != nil:
		settings(path.Child("cni"), chosen.CNI, t.found).only("usesSecondaryIP", false).done()
	case chosen.Calico != nil:
		settings(path.Child("calico"), chosen.Calico, t.found).only("encapsulationMode", "vxlan").done()
		t.addChart(calicoChart, values{"installation": values{
			"cni": values{"type": "Calico"}, "calicoNetwork": values{"bgp": "Disabled", "ipPools": []values{{"cidr": pods, "encapsulation": "VXLAN"}}},
		}})
	case chosen.Flannel != nil:
		settings(path.Child("flannel"), chosen.Flannel, t.found).only("backend", "vxlan").done()
		t.addChart(flannelChart, values{"podCidr": pods})
	default:
		if count == 0 {
			t.found.Warn(path, "names no network plug-in, so the cluster gets Cilium; write `cni: {}` to install your own")
		}
		s, cilium := settings(path.Child("cilium"), chosen.Cilium, t.found), ciliumChart
		if version, ok := s.take("version").(string); ok {
			cilium.version = strings.TrimPrefix(version, "v")
		}
		t.addChart(cilium, values{
			"ipam": values{"mode": "kubernetes"}, "podAnnotations": texts(s.below("agentPodAnnotations")),
			"operator": values{"replicas": 1, "podAnnotations": texts(s.below("operatorPodAnnotations"))},
		})
		s.only("enableNodePort", false).only("ipam", "kubernetes").only("tunnel", "vxlan").done()
	}
}

func texts(s section) values {
	converted := values{}
	for key, value := range s.values {
		converted[key] = fmt.Sprint(value)
	}
	return converted
}

func (t *translator) addChart(c chart, settings values) {
	text, _ := json.Marshal(settings) // the values came from JSON
	annotations := t.source.Annotations
	t.add(t.source, &helmv1.HelmChartProxy{Spec: helmv1.HelmChartProxySpec{
		ClusterSelector: metav1.LabelSelector{MatchLabels: map[string]string{kopsv1.MadeForLabel: t.source.Name}},
		ChartName:       c.name, Version: c.version, ReleaseName: c.name, ReleaseNamespace: c.namespace,
		RepoURL: cmp.Or(annotations[kopsv1.ChartRepositoryAnnotation+"."+c.name], annotations[kopsv1.ChartRepositoryAnnotation], c.repository),
		// In JSON, two opening braces can only be a user's text, which must not become a template.
		ValuesTemplate: strings.ReplaceAll(string(text), "{{", `\u007b\u007b`),
	}}, t.nameFor(c.name))
}
