package kubeadm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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

// Reconfigure returns the ClusterConfiguration that replaces the one that a cluster has published.
// The cluster keeps its name and address ranges, since one node cannot change those alone.
func Reconfigure(published string, cluster *clusterv1.Cluster, spec *bootstrapv1.KubeadmConfigSpec, version semver.Version) (string, error) {
	if strings.TrimSpace(published) == "" {
		return "", errors.New("it holds no ClusterConfiguration")
	}
	_, facts, err := kubeadmtypes.UnmarshalClusterConfiguration(published)
	if err != nil {
		return "", fmt.Errorf("read its ClusterConfiguration: %w", err)
	}
	return clusterDocument(cluster, spec, version, facts)
}

// clusterDocument writes a ClusterConfiguration in the format that the version reads.
func clusterDocument(cluster *clusterv1.Cluster, spec *bootstrapv1.KubeadmConfigSpec, version semver.Version, facts *upstream.AdditionalData) (string, error) {
	config := spec.ClusterConfiguration.DeepCopy()
	config.ControlPlaneEndpoint = cmp.Or(config.ControlPlaneEndpoint, Endpoint(cluster))
	// Without this, a new kubelet may talk to an old API server during an upgrade. Later versions have it on.
	const localKubelet = "ControlPlaneKubeletLocalMode"
	if _, chosen := config.FeatureGates[localKubelet]; !chosen && (version.Minor == 31 || version.Minor == 32) {
		gates := map[string]bool{localKubelet: true}
		maps.Copy(gates, config.FeatureGates)
		config.FeatureGates = gates
	}
	facts.KubernetesVersion = new("v" + version.String())
	facts.ControlPlaneComponentHealthCheckSeconds = cmp.Or(
		spec.InitConfiguration.Timeouts.ControlPlaneComponentHealthCheckSeconds, spec.JoinConfiguration.Timeouts.ControlPlaneComponentHealthCheckSeconds)
	return kubeadmtypes.MarshalClusterConfigurationForVersion(config, version, facts)
}

func initDocuments(node Node, version semver.Version) (string, error) {
	network := node.Cluster.Spec.ClusterNetwork
	shared, err := clusterDocument(node.Cluster, node.Spec, version, &upstream.AdditionalData{
		ClusterName: &node.Cluster.Name, DNSDomain: &network.ServiceDomain,
		ServiceSubnet: new(strings.Join(network.Services.CIDRBlocks, ",")), PodSubnet: new(strings.Join(network.Pods.CIDRBlocks, ",")),
	})
	if err != nil {
		return "", err
	}
	config := node.Spec.InitConfiguration.DeepCopy()
	config.LocalAPIEndpoint.BindPort = cmp.Or(config.LocalAPIEndpoint.BindPort, network.APIServerPort)
	initDocument, err := kubeadmtypes.MarshalInitConfigurationForVersion(config, version)
	if err != nil {
		return "", err
	}
	return unfold(shared, initDocument)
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
