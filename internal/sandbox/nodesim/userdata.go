package nodesim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead/bulkhead/internal/sandbox/sim"
)

var (
	jinjaVariable  = regexp.MustCompile(`\{\{[^{}]*\}\}`)
	kubeadmCommand = regexp.MustCompile(`kubeadm (init|join) --config (\S+)`)
	versionComment = regexp.MustCompile(`(?m)^# kubernetes: (v\S+)$`)
	documentStart  = regexp.MustCompile(`(?m)^---$`)
)

// boot is what a server's user data tells kubeadm to do.
type boot struct {
	initialises bool
	endpoint    string
	// version stands in for the kubelet in the server's image, and may be empty.
	version         string
	files           map[string]string
	node            nodeConfiguration
	clusterDocument string
	// discoveryCA is the authority in the discovery kubeconfig, for a node that has one.
	discoveryCA []byte
}

// nodeConfiguration is the part of kubeadm's InitConfiguration and JoinConfiguration that is simulated.
type nodeConfiguration struct {
	NodeRegistration struct {
		Name             string
		Taints           *[]corev1.Taint
		KubeletExtraArgs json.RawMessage
	}
	SkipPhases   []string
	ControlPlane *struct{}
	Discovery    struct {
		File           *struct{ KubeConfigPath string }
		BootstrapToken struct {
			Token, APIServerEndpoint string
			CACertHashes             []string
			UnsafeSkipCAVerification bool
		}
	}
}

// clusterConfiguration is the part of kubeadm's document of that name that is simulated.
type clusterConfiguration struct {
	ClusterName, KubernetesVersion, ControlPlaneEndpoint string
	CertificatesDir, ImageRepository                     string
	CertificateValidityPeriod                            metav1.Duration
	DNS                                                  struct{ ImageRepository, ImageTag string }
	Etcd                                                 struct{ External *struct{} }
}

func readUserData(instance sim.Instance) (*boot, error) {
	text, isTemplate := strings.CutPrefix(string(instance.UserData), "## template: jinja\n")
	if !strings.HasPrefix(text, "#cloud-config") {
		return nil, errors.New("its user data is not a cloud-config")
	}
	if isTemplate {
		text = jinjaVariable.ReplaceAllStringFunc(text, func(variable string) string { return metadata(instance, variable) })
	}
	var config struct {
		Files    []struct{ Path, Content string } `json:"write_files"`
		Commands []any                            `json:"runcmd"`
	}
	if err := yaml.Unmarshal([]byte(text), &config); err != nil {
		return nil, fmt.Errorf("its cloud-config does not parse: %w", err)
	}
	command := kubeadmCommand.FindStringSubmatch(fmt.Sprintln(config.Commands, ""))
	if command == nil {
		return nil, errors.New("its cloud-config does not run kubeadm")
	}
	b := &boot{initialises: command[1] == "init", files: map[string]string{}}
	for _, file := range config.Files {
		b.files[file.Path] = file.Content
	}
	if version := versionComment.FindStringSubmatch(text); version != nil {
		b.version = version[1]
	}
	if err := b.readKubeadmFile(strings.TrimSuffix(command[2], "]")); err != nil {
		return nil, fmt.Errorf("kubeadm's configuration: %w", err)
	}
	name := strings.ToLower(cmp.Or(b.node.NodeRegistration.Name, instance.Hostname))
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%q is not a valid node name", name)
	}
	b.node.NodeRegistration.Name = name
	return b, nil
}

func metadata(instance sim.Instance, variable string) string {
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(variable, word) })
	}
	switch {
	case mentions("hostname", "meta_data.name"):
		return instance.Hostname
	case mentions("instance_id", "instance-id", "uuid"):
		return instance.ID
	case mentions("ipv4"):
		return instance.Address
	case mentions("zone"):
		return instance.Zone
	default:
		return "CI_MISSING_JINJA_VAR"
	}
}

func (b *boot) readKubeadmFile(name string) error {
	for _, document := range documentStart.Split(b.files[name], -1) {
		var header metav1.TypeMeta
		if err := yaml.Unmarshal([]byte(document), &header); err != nil {
			return err
		}
		switch header.Kind {
		case "ClusterConfiguration":
			config, err := readClusterConfiguration(document)
			if err != nil {
				return err
			}
			b.clusterDocument, b.endpoint = strings.TrimLeft(document, "\n"), config.ControlPlaneEndpoint
		case "InitConfiguration", "JoinConfiguration":
			if err := yaml.Unmarshal([]byte(document), &b.node); err != nil {
				return err
			}
		}
	}
	if !b.initialises {
		b.endpoint = b.node.Discovery.BootstrapToken.APIServerEndpoint
	}
	if file := b.node.Discovery.File; file != nil {
		kubeconfig, err := clientcmd.Load([]byte(b.files[file.KubeConfigPath]))
		if err != nil {
			return fmt.Errorf("%s is not a kubeconfig", file.KubeConfigPath)
		}
		for _, target := range kubeconfig.Clusters {
			b.endpoint, b.discoveryCA = strings.TrimPrefix(target.Server, "https://"), target.CertificateAuthorityData
		}
	}
	if b.endpoint == "" {
		return fmt.Errorf("%s names no control-plane endpoint", name)
	}
	return nil
}

func readClusterConfiguration(document string) (clusterConfiguration, error) {
	var config clusterConfiguration
	if err := yaml.Unmarshal([]byte(document), &config); err != nil {
		return config, fmt.Errorf("ClusterConfiguration does not parse: %w", err)
	}
	if config.KubernetesVersion == "" {
		return config, errors.New("ClusterConfiguration has no kubernetesVersion")
	}
	config.ImageRepository = cmp.Or(config.ImageRepository, "registry.k8s.io")
	return config, nil
}

func (b *boot) certificate(config clusterConfiguration, name string) []byte {
	return []byte(b.files[path.Join(cmp.Or(config.CertificatesDir, "/etc/kubernetes/pki"), name)])
}

// kubeletArgument reads either form of kubeletExtraArgs: a map in v1beta3, and a list since.
func (b *boot) kubeletArgument(name string) string {
	var byName map[string]string
	if json.Unmarshal(b.node.NodeRegistration.KubeletExtraArgs, &byName) == nil {
		return byName[name]
	}
	var list []struct{ Name, Value string }
	if json.Unmarshal(b.node.NodeRegistration.KubeletExtraArgs, &list) == nil {
		for _, argument := range list {
			if argument.Name == name {
				return argument.Value
			}
		}
	}
	return ""
}
