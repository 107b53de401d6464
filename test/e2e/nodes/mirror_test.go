package nodes_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const mirrorAddress = "10.254.0.1:8083"

// chartVersions are the charts that a cluster with Flannel asks for.
var chartVersions = map[string]string{"flannel": "v0.27.3", "aws-cloud-controller-manager": "0.0.9", "aws-ebs-csi-driver": "2.48.0"}

// standInTemplate shows which values its chart was given.
const standInTemplate = `apiVersion: v1
kind: ConfigMap
metadata: {name: "chart-{{ .Chart.Name }}"}
data: {values: {{ toJson .Values | quote }}}
`

// serveMirror serves the rig's own programs where their makers publish them, and a stand-in for each chart.
func (r *rig) serveMirror() {
	root, base := r.TempDir(), filepath.Join(r.dir, "base", "usr")
	r.publish(root, "containerd/containerd/releases/download/v1.6.20/containerd-1.6.20-linux-amd64.tar.gz", "%s.sha256sum",
		r.archive(base, "bin/containerd", "bin/containerd-shim-runc-v2", "bin/ctr"))
	r.publish(root, "opencontainers/runc/releases/download/v1.1.5/runc.amd64", "runc.sha256sum", r.read(base, "sbin", "runc"))
	r.publish(root, "containernetworking/plugins/releases/download/v1.7.1/cni-plugins-linux-amd64-v1.7.1.tgz", "%s.sha256",
		r.archive(filepath.Join(base, "lib", "cni"), "bridge", "host-local", "loopback", "portmap"))
	for _, program := range []string{"kubeadm", "kubectl", "kubelet"} {
		content, path := r.read(r.dir, "versions", newer, "usr", "bin", program), filepath.Join(root, "release", "v"+newer, "bin/linux/amd64", program)
		r.write(path, content)
		r.write(path+".sha256", fmt.Appendf(nil, "%x", sha256.Sum256(content)))
	}
	index, sources := "apiVersion: v1\nentries:\n", r.TempDir()
	for name, version := range chartVersions {
		r.write(filepath.Join(sources, name, "Chart.yaml"), fmt.Appendf(nil, "{apiVersion: v2, name: %s, version: %s}", name, version))
		r.write(filepath.Join(sources, name, "templates", "values.yaml"), []byte(standInTemplate))
		r.write(filepath.Join(root, "charts", name+".tgz"), r.archive(sources, name))
		index += fmt.Sprintf("  %[1]s: [{apiVersion: v2, name: %[1]s, version: %[2]s, urls: [%[1]s.tgz]}]\n", name, version)
	}
	r.write(filepath.Join(root, "charts", "index.yaml"), []byte(index))
	r.serve(mirrorAddress, http.FileServer(http.Dir(root)))
}

// publish writes a file, and beside it a list of sums. In that list's name, %s stands for the file's.
func (r *rig) publish(root, path, sums string, content []byte) {
	folder, name := filepath.Split(filepath.Join(root, path))
	r.write(folder+name, content)
	r.write(folder+strings.ReplaceAll(sums, "%s", name), fmt.Appendf(nil, "%x  another-file\n%x  %s\n", sha256.Sum256(nil), sha256.Sum256(content), name))
}

func (r *rig) archive(folder string, names ...string) []byte {
	content, err := exec.Command("tar", append([]string{"--create", "--use-compress-program=gzip -1", "--directory", folder}, names...)...).Output()
	r.must(err)
	return content
}

func (r *rig) read(path ...string) []byte {
	content, err := os.ReadFile(filepath.Join(path...))
	r.must(err)
	return content
}

func (r *rig) write(path string, content []byte) {
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.must(os.WriteFile(path, content, 0o600))
}
