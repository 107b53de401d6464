package kubeadm_test

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"pgregory.net/rapid"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead/bulkhead/internal/kubeadm"
)

const token = "abcdef.0123456789abcdef"

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func newCluster() *clusterv1.Cluster {
	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "demo"}}
	cluster.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: "api.example.test", Port: 443}
	cluster.Spec.ClusterNetwork.Pods.CIDRBlocks = []string{"192.168.0.0/16"}
	return cluster
}

func newNode(t *testing.T, role kubeadm.Role, specYAML string) kubeadm.Node {
	t.Helper()
	node := kubeadm.Node{
		Role: role, Cluster: newCluster(), Version: "v1.34.3", Token: token,
		Spec: &bootstrapv1.KubeadmConfigSpec{}, Keys: map[kubeadm.Purpose]kubeadm.KeyPair{},
	}
	must(t, yaml.UnmarshalStrict([]byte(specYAML), node.Spec))
	quick := &bootstrapv1.ClusterConfiguration{EncryptionAlgorithm: bootstrapv1.EncryptionAlgorithmECDSAP256}
	for _, credential := range kubeadm.Credentials(&node.Spec.ClusterConfiguration) {
		pair, err := credential.Generate(quick, now)
		must(t, err)
		node.Keys[credential.Purpose] = pair
	}
	return node
}

type failer interface {
	Helper()
	Fatal(...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type file struct{ Path, Content, Encoding, Permissions string }

type parsed struct {
	Files []file   `json:"write_files"`
	Run   []string `json:"runcmd"`
	text  string
}

// render reads the user data back with a YAML 1.1 parser, as cloud-init does.
func render(t failer, node kubeadm.Node) parsed {
	t.Helper()
	data, err := kubeadm.UserData(node)
	must(t, err)
	config := parsed{text: string(data)}
	must(t, yaml.Unmarshal(data, &config))
	return config
}

func (p parsed) file(path string) file {
	if i := slices.IndexFunc(p.Files, func(f file) bool { return f.Path == path }); i >= 0 {
		return p.Files[i]
	}
	return file{}
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestOnlyControlPlanesAreGivenKeys(t *testing.T) {
	for _, role := range []kubeadm.Role{kubeadm.Init, kubeadm.JoinControlPlane} {
		node := newNode(t, role, "clusterConfiguration: {certificatesDir: /pki}")
		config := render(t, node)
		for path, purpose := range map[string]kubeadm.Purpose{
			"/pki/ca.key": kubeadm.ClusterCA, "/pki/etcd/ca.key": kubeadm.EtcdCA, "/pki/front-proxy-ca.key": kubeadm.FrontProxyCA, "/pki/sa.key": kubeadm.ServiceAccounts,
		} {
			if got := config.file(path); got.Content != string(node.Keys[purpose].Key) || got.Permissions != "0600" {
				t.Errorf("role %d: %s is not the private %s key", role, path, purpose)
			}
		}
	}
	if strings.Contains(render(t, newNode(t, kubeadm.JoinWorker, "")).text, "PRIVATE KEY") {
		t.Error("a worker was given a private key")
	}
}

func TestExternalEtcdGetsItsClientCertificateAndNoAuthorityKey(t *testing.T) {
	node := newNode(t, kubeadm.Init, `clusterConfiguration: {etcd: {external: {endpoints: ["https://etcd.test:2379"], caFile: /e/ca, certFile: /e/crt, keyFile: /e/key}}}`)
	config := render(t, node)
	if config.file("/e/ca").Content != string(node.Keys[kubeadm.EtcdCA].Cert) || config.file("/e/key").Content != string(node.Keys[kubeadm.EtcdClient].Key) {
		t.Error("the files that the configuration names are not etcd's")
	}
	if slices.ContainsFunc(config.Files, func(f file) bool { return f.Content == string(node.Keys[kubeadm.EtcdCA].Key) }) {
		t.Error("the node was given the key of etcd's authority")
	}
}

func TestConfigurationIsInTheFormatOfItsVersion(t *testing.T) {
	node := newNode(t, kubeadm.Init, "clusterConfiguration: {apiServer: {extraArgs: [{name: profiling, value: 'false'}]}}")
	wantAll(t, render(t, node).file(kubeadm.InitConfigPath).Content, "kubeadm.k8s.io/v1beta4", "name: profiling", "kind: InitConfiguration",
		"kubernetesVersion: v1.34.3", "controlPlaneEndpoint: api.example.test:443", "podSubnet: 192.168.0.0/16", "clusterName: demo")
	node.Version = "1.30.2"
	wantAll(t, render(t, node).file(kubeadm.InitConfigPath).Content, "kubeadm.k8s.io/v1beta3", `profiling: "false"`, "kubernetesVersion: v1.30.2")
}

func TestJoinPinsTheAuthority(t *testing.T) {
	node := newNode(t, kubeadm.JoinControlPlane, "")
	node.Cluster.Spec.ClusterNetwork.APIServerPort = 7443
	hashes, err := kubeadm.Hashes(node.Keys[kubeadm.ClusterCA].Cert)
	must(t, err)
	wantAll(t, render(t, node).file(kubeadm.JoinConfigPath).Content, hashes[0], token, "apiServerEndpoint: api.example.test:443", "controlPlane:", "bindPort: 7443")
}

func TestFileDiscoveryUsesNoToken(t *testing.T) {
	node := newNode(t, kubeadm.JoinWorker, "joinConfiguration: {discovery: {file: {kubeConfigPath: /d, kubeConfig: {user: {exec: {command: login}}}}}}")
	config := render(t, node)
	discovery, err := clientcmd.RESTConfigFromKubeConfig([]byte(config.file("/d").Content))
	must(t, err)
	if discovery.Host != "https://api.example.test:443" || discovery.ExecProvider.Command != "login" || !slices.Equal(discovery.CAData, node.Keys[kubeadm.ClusterCA].Cert) {
		t.Errorf("discovery file:\n%s", config.file("/d").Content)
	}
	if kubeadm.NeedsToken(node.Spec) || strings.Contains(config.text, token) {
		t.Error("it uses a token")
	}
}

func TestEverySectionReachesCloudInit(t *testing.T) {
	var got, want map[string]any
	must(t, yaml.Unmarshal([]byte(render(t, newNode(t, kubeadm.JoinWorker, `
bootCommands: ["yes"]
ntp: {enabled: true, servers: [time.test]}
users: [{name: ops, groups: "a, b", homeDir: /h, lockPassword: false, passwd: "1:20", primaryGroup: p, sudo: "ALL=(ALL) NOPASSWD:ALL", sshAuthorizedKeys: [k]}]
mounts: [[LABEL=etcd, /var/lib/etcd, ext4, defaults, "0", "2"]]
diskSetup:
  partitions:
  - {device: /dev/b, layout: true, overwrite: false, tableType: gpt}
  - {device: /dev/c, diskLayout: [{percentage: 40}, {percentage: 60, partitionType: LVM}]}
  filesystems: [{device: /dev/b, filesystem: ext4, label: etcd, partition: "1", extraOpts: [-F]}]
`)).text), &got))
	must(t, yaml.Unmarshal([]byte(`
bootcmd: ["yes"]
ntp: {enabled: true, servers: [time.test]}
users: [{name: ops, groups: "a, b", homedir: /h, lock_passwd: false, passwd: "1:20", primary_group: p, sudo: "ALL=(ALL) NOPASSWD:ALL", ssh_authorized_keys: [k]}]
mounts: [[LABEL=etcd, /var/lib/etcd, ext4, defaults, "0", "2"]]
disk_setup:
  /dev/b: {layout: true, overwrite: false, table_type: gpt}
  /dev/c: {layout: [40, [60, "8e"]]}
fs_setup: [{device: /dev/b, filesystem: ext4, label: etcd, partition: 1, extra_opts: [-F]}]
`), &want))
	delete(got, "write_files")
	delete(got, "runcmd")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	node := newNode(t, kubeadm.JoinWorker, "")
	awkward := rapid.SampledFrom([]string{"\n", " ", "\t", "\r", "'", `"`, `\`, ": ", "#", "- ", "---", "...", "|", "{{ x }}", "no", "0644", "é", "😀", "\u2028", "\ufeff", "\x00", "runcmd:"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(awkward).Draw(t, "text"), "")
		node.Spec.Files = []bootstrapv1.File{{Path: "/f", Content: text}}
		node.Spec.PreKubeadmCommands, node.Spec.PostKubeadmCommands = []string{text}, []string{text}
		if config := render(t, node); config.file("/f").Content != text || len(config.Run) != 3 || config.Run[0] != text || config.Run[2] != text {
			t.Fatalf("%q did not survive:\n%s", text, config.text)
		}
	})
}

func TestBinaryContentIsEncoded(t *testing.T) {
	node := newNode(t, kubeadm.JoinWorker, "")
	const binary = "\x1f\x8b\xff"
	node.Spec.Files = []bootstrapv1.File{{Path: "/raw", Content: binary}, {Path: "/packed", Content: binary, Encoding: bootstrapv1.Gzip}}
	config := render(t, node)
	for path, encoding := range map[string]string{"/raw": "base64", "/packed": "gzip+base64"} {
		if got := config.file(path); got.Encoding != encoding || got.Content != base64.StdEncoding.EncodeToString([]byte(binary)) {
			t.Errorf("%s = %+v", path, got)
		}
	}
}

func TestJinjaSeesExpressionsAsWritten(t *testing.T) {
	const quoted = `{{ ds.meta_data["local-hostname"].split('.')[0] }}`
	long := strings.Repeat("{{ ds.meta_data.local_hostname }},", 6)
	node := newNode(t, kubeadm.JoinWorker, "")
	node.Spec.JoinConfiguration.NodeRegistration.Name = quoted
	node.Spec.JoinConfiguration.NodeRegistration.KubeletExtraArgs = []bootstrapv1.Arg{{Name: "node-labels", Value: &long}}
	node.Spec.PreKubeadmCommands = []string{"hostname " + quoted, "echo ${#list[@]}"}
	text := render(t, node).text
	wantAll(t, text, long, `echo ${{ '{#' }}list[@]}`)
	if !strings.HasPrefix(text, "## template: jinja\n#cloud-config\n") || strings.Count(text, quoted) != 2 {
		t.Errorf("an expression would not reach Jinja:\n%s", text)
	}
}

func TestSuccessIsRecordedOnlyIfKubeadmSucceeds(t *testing.T) {
	commands := render(t, newNode(t, kubeadm.JoinWorker, "{verbosity: 5, preKubeadmCommands: [echo pre], postKubeadmCommands: [echo post]}")).Run
	for status, wantRecorded := range map[string]bool{"0": true, "1": false} {
		folder := t.TempDir()
		script := strings.ReplaceAll(strings.Join(commands, "\n"), filepath.Dir(kubeadm.SuccessPath), "done")
		shell := exec.CommandContext(t.Context(), "sh", "-c", `kubeadm() { echo "$*"; return `+status+"; }\n"+script)
		shell.Dir = folder
		output, err := shell.Output()
		must(t, err)
		wantAll(t, string(output), "pre\njoin --config "+kubeadm.JoinConfigPath+" --v 5\npost\n")
		if _, err := os.Stat(filepath.Join(folder, "done", filepath.Base(kubeadm.SuccessPath))); (err == nil) != wantRecorded {
			t.Errorf("kubeadm exited %s, and looking for the record gave %v", status, err)
		}
	}
}

func TestWhatCannotBeBuiltIsRefusedByName(t *testing.T) {
	for _, refused := range []struct{ spec, version, want string }{
		{"format: ignition", "v1.34.3", "Ignition"},
		{"files: [{path: /a, contentFormat: Template}]", "v1.34.3", "files[0].contentFormat"},
		{"", "latest", `"latest" is not a Kubernetes version`},
		{"", "v1.21.0", "v1.22"},
	} {
		node := newNode(t, kubeadm.JoinWorker, refused.spec)
		node.Version = refused.version
		if _, err := kubeadm.UserData(node); err == nil || !strings.Contains(err.Error(), refused.want) {
			t.Errorf("%+v: got %v", refused, err)
		}
	}
}

func TestReconfigureKeepsTheClustersRanges(t *testing.T) {
	const published = "apiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\nclusterName: first\nkubernetesVersion: v1.30.1\n" +
		"networking: {podSubnet: 10.1.0.0/16, serviceSubnet: 10.96.0.0/12}\n"
	version, err := kubeadm.ParseVersion("v1.31.0")
	must(t, err)
	got, err := kubeadm.Reconfigure(published, newCluster(), &bootstrapv1.KubeadmConfigSpec{}, version)
	must(t, err)
	wantAll(t, got, "v1beta4", "kubernetesVersion: v1.31.0", "clusterName: first", "podSubnet: 10.1.0.0/16", "serviceSubnet: 10.96.0.0/12", "ControlPlaneKubeletLocalMode: true")
}

func TestCoreDNSFollowsKubeadmUnlessTheUserChose(t *testing.T) {
	const official = "registry.k8s.io/coredns/coredns"
	version, err := kubeadm.ParseVersion("v1.34.3")
	must(t, err)
	for _, c := range []struct{ config, name, tag, want string }{
		{"", official, "v1.12.0", official + ":v1.12.1"},
		{"", official, "v1.13.0", official + ":v1.13.0"},
		{"", "mirror.test/coredns", "v1.12.0", "mirror.test/coredns:v1.12.0"},
		{"dns: {imageTag: v1.11.4}", official, "v1.12.0", official + ":v1.11.4"},
		{"imageRepository: mirror.test/k8s", official, "v1.12.0", "mirror.test/k8s/coredns:v1.12.0"},
	} {
		config := &bootstrapv1.ClusterConfiguration{}
		must(t, yaml.Unmarshal([]byte(c.config), config))
		if name, tag := kubeadm.CoreDNSImage(config, version, c.name, c.tag); name+":"+tag != c.want {
			t.Errorf("%+v: got %s:%s", c, name, tag)
		}
	}
}
