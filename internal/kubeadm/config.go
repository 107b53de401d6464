package kubeadm

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/blang/semver/v4"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	kubeadmtypes "sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/types"
	"sigs.k8s.io/cluster-api/bootstrap/kubeadm/pkg/types/upstream"
)

// ParseVersion reads a Kubernetes version, with or without its "v".
func ParseVersion(version string) (semver.Version, error) {
	parsed, err := semver.Parse(strings.TrimPrefix(version, "v"))
	if err != nil {
		return parsed, fmt.Errorf("%q is not a Kubernetes version; write one such as v1.34.3", version)
	}
	return parsed, nil
}

// ClusterConfiguration returns kubeadm's document of that name, in the format that the version reads.
// It goes to the first node, and later into the kubeadm-config ConfigMap for those that join.
func ClusterConfiguration(cluster *clusterv1.Cluster, spec *bootstrapv1.KubeadmConfigSpec, version semver.Version) (string, error) {
	config := spec.ClusterConfiguration.DeepCopy()
	config.ControlPlaneEndpoint = cmp.Or(config.ControlPlaneEndpoint, Endpoint(cluster))
	network := cluster.Spec.ClusterNetwork
	return kubeadmtypes.MarshalClusterConfigurationForVersion(config, version, &upstream.AdditionalData{
		KubernetesVersion: new("v" + version.String()),
		ClusterName:       &cluster.Name,
		DNSDomain:         &network.ServiceDomain,
		ServiceSubnet:     new(strings.Join(network.Services.CIDRBlocks, ",")),
		PodSubnet:         new(strings.Join(network.Pods.CIDRBlocks, ",")),

		ControlPlaneComponentHealthCheckSeconds: spec.InitConfiguration.Timeouts.ControlPlaneComponentHealthCheckSeconds,
	})
}

func initDocuments(node Node, version semver.Version) (string, error) {
	clusterDocument, err := ClusterConfiguration(node.Cluster, node.Spec, version)
	if err != nil {
		return "", err
	}
	config := node.Spec.InitConfiguration.DeepCopy()
	config.LocalAPIEndpoint.BindPort = cmp.Or(config.LocalAPIEndpoint.BindPort, node.Cluster.Spec.ClusterNetwork.APIServerPort)
	initDocument, err := kubeadmtypes.MarshalInitConfigurationForVersion(config, version)
	if err != nil {
		return "", err
	}
	return unfold(clusterDocument, initDocument)
}

func joinDocument(node Node, version semver.Version) (string, error) {
	config := node.Spec.JoinConfiguration.DeepCopy()
	if node.Role == JoinControlPlane {
		config.ControlPlane = cmp.Or(config.ControlPlane, &bootstrapv1.JoinControlPlane{})
		local := &config.ControlPlane.LocalAPIEndpoint
		local.BindPort = cmp.Or(local.BindPort, node.Cluster.Spec.ClusterNetwork.APIServerPort)
	}
	if !config.Discovery.File.IsDefined() {
		discovery := &config.Discovery.BootstrapToken
		discovery.Token = cmp.Or(discovery.Token, node.Token)
		discovery.APIServerEndpoint = cmp.Or(discovery.APIServerEndpoint, Endpoint(node.Cluster))
		if len(discovery.CACertHashes) == 0 && !isTrue(discovery.UnsafeSkipCAVerification) {
			hashes, err := Hashes(node.Keys[ClusterCA].Cert)
			if err != nil {
				return "", err
			}
			discovery.CACertHashes = hashes
		}
	}
	document, err := kubeadmtypes.MarshalJoinConfigurationForVersion(config, version)
	if err != nil {
		return "", err
	}
	return unfold(document)
}

// NeedsToken reports whether a node with this spec can join only if it is given a bootstrap token.
func NeedsToken(spec *bootstrapv1.KubeadmConfigSpec) bool {
	discovery := &spec.JoinConfiguration.Discovery
	return !discovery.File.IsDefined() && discovery.BootstrapToken.Token == ""
}
