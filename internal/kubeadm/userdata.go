package kubeadm

import (
	"errors"
	"fmt"
	"path"

	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Where a node finds its configuration, and says that it has used it.
const (
	InitConfigPath = "/run/kubeadm/kubeadm.yaml"
	JoinConfigPath = "/run/kubeadm/kubeadm-join-config.yaml"
	SuccessPath    = "/run/cluster-api/bootstrap-success.complete"
)

// Role is how a node enters its cluster.
type Role int

// The roles.
const (
	JoinWorker Role = iota
	JoinControlPlane
	Init
)

// Node is everything that goes into one node's user data.
type Node struct {
	Role    Role
	Cluster *clusterv1.Cluster
	Version string
	// Spec has the values of contentFrom and passwdFrom filled in.
	Spec *bootstrapv1.KubeadmConfigSpec
	// Keys holds each of Credentials. A worker needs only ClusterCA, and is not given its key.
	Keys map[Purpose]KeyPair
	// Token is the bootstrap token, for a joining node that NeedsToken.
	Token string
}

// UserData returns the cloud-config that builds the node.
func UserData(node Node) ([]byte, error) {
	if node.Spec.Format == bootstrapv1.Ignition {
		return nil, errors.New("format: Bulkhead does not implement Ignition; use cloud-config")
	}
	version, err := ParseVersion(node.Version)
	if err != nil {
		return nil, err
	}
	verb, configPath, render := "join", JoinConfigPath, joinDocument
	if node.Role == Init {
		verb, configPath, render = "init", InitConfigPath, initDocuments
	}
	config, err := render(node, version)
	if err != nil {
		return nil, fmt.Errorf("write kubeadm's configuration: %w", err)
	}
	files, err := nodeFiles(node)
	if err != nil {
		return nil, err
	}
	command := fmt.Sprintf("kubeadm %s --config %s", verb, configPath)
	if node.Spec.Verbosity != nil {
		command += fmt.Sprintf(" --v %d", *node.Spec.Verbosity)
	}
	command += fmt.Sprintf(" && mkdir -p %s && echo success > %s", path.Dir(SuccessPath), SuccessPath)
	return encode(newCloudConfig(node.Spec, append(files, rootFile(configPath, "0640", config)), command), version)
}

func nodeFiles(node Node) ([]bootstrapv1.File, error) {
	var files []bootstrapv1.File
	if node.Role != JoinWorker {
		for _, credential := range Credentials(&node.Spec.ClusterConfiguration) {
			files = append(files, credential.files(node.Keys[credential.Purpose])...)
		}
	}
	for i, file := range node.Spec.Files {
		if file.ContentFormat == bootstrapv1.FileContentFormatTemplate {
			return nil, fmt.Errorf("files[%d].contentFormat: Bulkhead does not implement Template; write the final content, and use Raw", i)
		}
		files = append(files, file)
	}
	if discovery := node.Spec.JoinConfiguration.Discovery.File; node.Role != Init && discovery.KubeConfig.IsDefined() {
		kubeconfig, err := discoveryKubeconfig(discovery.KubeConfig, node.Cluster, node.Keys[ClusterCA])
		if err != nil {
			return nil, fmt.Errorf("write the discovery kubeconfig: %w", err)
		}
		files = append(files, rootFile(discovery.KubeConfigPath, "0640", string(kubeconfig)))
	}
	return files, nil
}

func rootFile(name, permissions, content string) bootstrapv1.File {
	return bootstrapv1.File{Path: name, Owner: "root:root", Permissions: permissions, Content: content}
}
