package translate

import (
	"cmp"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"

	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// A change to the script or to these versions replaces the machines of every cluster that does not name its own.
const (
	containerdVersion = "2.1.4"
	runcVersion       = "1.3.0"
	cniVersion        = "1.7.1"

	installPath = "/usr/local/sbin/bulkhead-install"
	criSection  = `plugins."io.containerd.grpc.v1.cri".`
)

//go:embed install.sh
var installScript string

var (
	plainWord    = regexp.MustCompile(`^\w[\w.+:=~/@%-]*$`)
	tomlKey      = regexp.MustCompile(`^([\w-]+|"[\w.:/*-]+")(\.([\w-]+|"[\w.:/*-]+"))*$`)
	taintForm    = regexp.MustCompile(`^([^=:]+)(?:=([^:]*))?:(NoSchedule|PreferNoSchedule|NoExecute)$`)
	ownDomain    = regexp.MustCompile(`(^|\.)(kubernetes|k8s)\.io/`)
	kubeletLabel = regexp.MustCompile(`(^|\.)(kubelet|node)\.kubernetes\.io/`)
	managedLabel = regexp.MustCompile(`^(node-role\.kubernetes\.io|kops\.k8s\.io|(.*\.)?node-restriction\.kubernetes\.io)/`)
)

// file is encoded, so that cloud-init's templates leave its content alone.
func file(path, mode, content string) bootstrapv1.File {
	return bootstrapv1.File{Path: path, Permissions: mode, Encoding: bootstrapv1.Base64, Content: base64.StdEncoding.EncodeToString([]byte(content))}
}

// word refuses what would be more than one word in a shell command.
func word(path *field.Path, text string, found *rules.Findings) string {
	if !plainWord.MatchString(text) {
		found.Refuse(path, "%q has characters that do not belong here; correct it", text)
	}
	return text
}

// bootstrap returns how a group's machines are set up, and the labels that a kubelet may not give its own Node.
func (t *translator) bootstrap(group *kopsv1.InstanceGroup) (config bootstrapv1.KubeadmConfigSpec, managed map[string]string) {
	found := t.Findings[group]
	config.Files = []bootstrapv1.File{
		{Path: installPath, Permissions: "0755", Content: installScript},
		file("/etc/bulkhead/containerd.toml", "0644", t.containerdConfig()),
		file("/etc/sysctl.d/99-bulkhead.conf", "0644", strings.Join(slices.Concat(
			[]string{"net.ipv4.ip_forward=1", "net.bridge.bridge-nf-call-iptables=1"}, t.spec.SysctlParameters, group.Spec.SysctlParameters), "\n")+"\n"),
	}
	config.Files = slices.Concat(config.Files, assets(t.spec.FileAssets, group.Spec.Role, t.found), assets(group.Spec.FileAssets, group.Spec.Role, found))
	config.PreKubeadmCommands = []string{t.installCommand(group)}
	for i, data := range group.Spec.AdditionalUserData {
		if data.Type != "text/x-shellscript" {
			found.Refuse(specPath.Child("additionalUserData").Index(i).Child("type"), "only text/x-shellscript is implemented; rewrite this part as a script")
		}
		script := file(fmt.Sprint("/etc/bulkhead/user-data-", i), "0700", data.Content)
		config.Files, config.PostKubeadmCommands = append(config.Files, script), append(config.PostKubeadmCommands, script.Path)
	}
	for i, mount := range group.Spec.VolumeMounts {
		config.DiskSetup.Filesystems = append(config.DiskSetup.Filesystems, bootstrapv1.Filesystem{
			Device: mount.Device, Filesystem: mount.Filesystem, Label: fmt.Sprint("volume", i), ExtraOpts: mount.FormatOptions,
		})
		config.Mounts = append(config.Mounts, []string{mount.Device, mount.Path, mount.Filesystem, cmp.Or(strings.Join(mount.MountOptions, ","), "defaults")})
	}
	kubelet := flags(specPath.Child("kubelet"), t.spec.Kubelet, kubeletFlags, t.found)
	if group.Spec.Role != kopsv1.RoleNode {
		maps.Copy(kubelet, flags(specPath.Child("masterKubelet"), t.spec.MasterKubelet, kubeletFlags, t.found))
	}
	maps.Copy(kubelet, flags(specPath.Child("kubelet"), group.Spec.Kubelet, kubeletFlags, found))
	kubelet["cloud-provider"] = "external"
	own, managed := nodeLabels(group, found)
	if len(own) > 0 {
		kubelet["node-labels"] = strings.Join(own, ",")
	}
	config.JoinConfiguration.NodeRegistration = bootstrapv1.NodeRegistrationOptions{
		Name: "{{ ds.meta_data.local_hostname }}", KubeletExtraArgs: arguments(kubelet), Taints: taints(group, found),
	}
	return config, managed
}

func (t *translator) installCommand(group *kopsv1.InstanceGroup) string {
	runtime, mirror := t.spec.Containerd, "-"
	if repository := t.spec.Assets.FileRepository; repository != "" {
		mirror = word(specPath.Child("assets", "fileRepository"), strings.TrimRight(repository, "/"), t.found)
	}
	words := []string{
		installPath, t.version,
		word(specPath.Child("containerd", "version"), strings.TrimPrefix(cmp.Or(runtime.Version, containerdVersion), "v"), t.found),
		word(specPath.Child("containerd", "runc", "version"), strings.TrimPrefix(cmp.Or(runtime.Runc.Version, runcVersion), "v"), t.found),
		cniVersion, mirror,
	}
	for i, name := range t.spec.Packages {
		words = append(words, word(specPath.Child("packages").Index(i), name, t.found))
	}
	for i, name := range group.Spec.Packages {
		words = append(words, word(specPath.Child("packages").Index(i), name, t.Findings[group]))
	}
	// Without its programs a node can only fail, and this way its log ends with the reason.
	return strings.Join(words, " ") + " || exit 1"
}

// containerdConfig writes format 2, which containerd 1 and 2 both read.
func (t *translator) containerdConfig() string {
	spec := t.spec.Containerd
	if spec.ConfigOverride != "" {
		return spec.ConfigOverride
	}
	values := map[string]any{
		"version": 2, criSection + "containerd.runtimes.runc.runtime_type": "io.containerd.runc.v2", criSection + "containerd.runtimes.runc.options.SystemdCgroup": true,
	}
	if spec.SandboxImage != "" || t.imageRepository() != "" {
		values[criSection+"sandbox_image"] = cmp.Or(spec.SandboxImage, t.imageRepository()+"/pause:3.10")
	}
	if spec.LogLevel != "" {
		values["debug.level"] = spec.LogLevel
	}
	for host, endpoints := range spec.RegistryMirrors {
		values[criSection+`registry.mirrors."`+host+`".endpoint`] = append([]string{}, endpoints...)
	}
	for key, value := range spec.ConfigAdditions {
		if values[key] = value; value.Type == intstr.String && (value.StrVal == "true" || value.StrVal == "false") {
			values[key] = value.StrVal == "true"
		}
	}
	var text strings.Builder
	for _, key := range sortedKeys(values) {
		if !tomlKey.MatchString(key) {
			t.found.Refuse(specPath.Child("containerd"), "%q cannot be a key of config.toml; correct it", key)
		}
		value, _ := json.Marshal(values[key]) // these values cannot fail, and read the same as TOML
		fmt.Fprintf(&text, "%s = %s\n", key, value)
	}
	return text.String()
}

func assets(all []kopsv1.FileAsset, role kopsv1.Role, found *rules.Findings) (files []bootstrapv1.File) {
	for i, asset := range all {
		if len(asset.Roles) > 0 && !slices.ContainsFunc(asset.Roles, func(r kopsv1.Role) bool { return r.Current() == role.Current() }) {
			continue
		}
		content := []byte(asset.Content)
		if asset.IsBase64 {
			var err error
			if content, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(asset.Content), "")); err != nil {
				found.Refuse(specPath.Child("fileAssets").Index(i).Child("content"), "is not base64; correct it, or remove isBase64")
			}
		}
		files = append(files, file(asset.Path, cmp.Or(asset.Mode, "0440"), string(content)))
	}
	return files
}

func nodeLabels(group *kopsv1.InstanceGroup, found *rules.Findings) (own []string, managed map[string]string) {
	path, managed := specPath.Child("nodeLabels"), map[string]string{}
	found.Labels(path, group.Spec.NodeLabels)
	for _, key := range sortedKeys(group.Spec.NodeLabels) {
		switch value := group.Spec.NodeLabels[key]; {
		case key == kopsv1.GroupLabel:
		case managedLabel.MatchString(key):
			managed[key] = value
		case ownDomain.MatchString(key) && !kubeletLabel.MatchString(key):
			found.Refuse(path.Key(key), "is in a domain that Kubernetes keeps for itself; use a domain of your own")
		default:
			own = append(own, key+"="+value)
		}
	}
	return own, managed
}

func taints(group *kopsv1.InstanceGroup, found *rules.Findings) *[]corev1.Taint {
	var all []corev1.Taint
	for i, text := range group.Spec.Taints {
		if parts := taintForm.FindStringSubmatch(text); parts != nil {
			all = append(all, corev1.Taint{Key: parts[1], Value: parts[2], Effect: corev1.TaintEffect(parts[3])})
		} else {
			found.Refuse(specPath.Child("taints").Index(i), "%q is not a taint; write it like dedicated=batch:NoSchedule", text)
		}
	}
	if all == nil {
		return nil
	}
	return &all
}
