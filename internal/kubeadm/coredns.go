package kubeadm

import (
	"cmp"
	"path"

	"github.com/blang/semver/v4"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
)

const defaultRepository = "registry.k8s.io"

// coreDNSTags has the CoreDNS that kubeadm installs, by minor version of Kubernetes.
var coreDNSTags = map[uint64]string{
	27: "v1.10.1", 28: "v1.10.1", 29: "v1.11.1", 30: "v1.11.1", 31: "v1.11.1", 32: "v1.11.3", 33: "v1.12.0", 34: "v1.12.1", 35: "v1.13.1",
}

// CoreDNSImage returns the image that a cluster should run in place of its current one. What the configuration
// sets wins. Otherwise kubeadm's own image follows Kubernetes upward, and any other is left as it is.
func CoreDNSImage(config *bootstrapv1.ClusterConfiguration, version semver.Version, currentName, currentTag string) (name, tag string) {
	const official = defaultRepository + "/coredns/coredns"
	name, tag = currentName, currentTag
	switch repository := cmp.Or(config.DNS.ImageRepository, config.ImageRepository); repository {
	case "":
	case defaultRepository:
		name = official
	default:
		name = path.Join(repository, "coredns")
	}
	if config.DNS.ImageTag != "" {
		return name, config.DNS.ImageTag
	}
	// A mirror may not hold the newer image.
	running, runningErr := ParseVersion(currentTag)
	bundled, bundledErr := ParseVersion(coreDNSTags[version.Minor])
	if name == official && runningErr == nil && bundledErr == nil && running.LT(bundled) {
		tag = coreDNSTags[version.Minor]
	}
	return name, tag
}
