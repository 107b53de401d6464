package kubeadmrules

import (
	"cmp"
	"context"
	"encoding/base64"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

const (
	defaultCertificateDays   = 365
	defaultCACertificateDays = 3650
)

var octalMode = regexp.MustCompile(`^(0o?)?[0-7]{3,4}$`)

func checkConfig(path *field.Path, spec *bootstrapv1.KubeadmConfigSpec, found *rules.Findings) {
	checkFiles(path.Child("files"), spec.Files, found)
	for i, user := range spec.Users {
		if user.Passwd != "" && user.PasswdFrom.IsDefined() {
			found.Refuse(path.Child("users").Index(i), "has both passwd and passwdFrom; keep one")
		}
	}

	cluster, clusterPath := &spec.ClusterConfiguration, path.Child("clusterConfiguration")
	if cluster.Etcd.Local.IsDefined() && cluster.Etcd.External.IsDefined() {
		found.Refuse(clusterPath.Child("etcd"), "has both local and external; keep one")
	}
	if authority := cmp.Or(cluster.CACertificateValidityPeriodDays, defaultCACertificateDays); cluster.CertificateValidityPeriodDays > authority {
		found.Refuse(clusterPath.Child("certificateValidityPeriodDays"), "would outlast the certificate authority; use at most %d", authority)
	}

	checkCloudProvider(clusterPath.Child("apiServer", "extraArgs"), cluster.APIServer.ExtraArgs, found)
	checkCloudProvider(clusterPath.Child("controllerManager", "extraArgs"), cluster.ControllerManager.ExtraArgs, found)
	checkCloudProvider(path.Child("initConfiguration", "nodeRegistration", "kubeletExtraArgs"), spec.InitConfiguration.NodeRegistration.KubeletExtraArgs, found)
	checkCloudProvider(path.Child("joinConfiguration", "nodeRegistration", "kubeletExtraArgs"), spec.JoinConfiguration.NodeRegistration.KubeletExtraArgs, found)
}

func checkFiles(path *field.Path, files []bootstrapv1.File, found *rules.Findings) {
	written := map[string]bool{}
	for i, file := range files {
		at := path.Index(i)
		if file.Content != "" && file.ContentFrom.IsDefined() {
			found.Refuse(at, "has both content and contentFrom; keep one")
		}
		if written[file.Path] && file.Path != "" && !ptr.Deref(file.Append, false) {
			found.Refuse(at.Child("path"), "would overwrite an earlier file; remove one of them, or set append")
		}
		written[file.Path] = true
		if file.Permissions != "" && !octalMode.MatchString(file.Permissions) {
			found.Refuse(at.Child("permissions"), `%q is not a file mode; write it like "0644"`, file.Permissions)
		}
		if strings.HasSuffix(string(file.Encoding), "base64") && !strings.Contains(file.Content, "{{") {
			if _, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(file.Content), "")); err != nil {
				found.Refuse(at.Child("content"), "is not base64; encode it, or remove encoding")
			}
		}
	}
}

func checkCloudProvider(path *field.Path, args []bootstrapv1.Arg, found *rules.Findings) {
	for i, arg := range args {
		if value := ptr.Deref(arg.Value, ""); arg.Name == "cloud-provider" && value != "" && value != "external" {
			found.Warn(path.Index(i), "current Kubernetes cannot boot with the in-tree cloud-provider %q; use external, and install the cloud's controller manager", value)
		}
	}
}

func relateConfig(ctx context.Context, near rules.Neighbours, path *field.Path, spec *bootstrapv1.KubeadmConfigSpec) error {
	for i, file := range spec.Files {
		at := path.Child("files").Index(i).Child("contentFrom", "secret", "name")
		if err := near.Expect(ctx, at, "Secret", file.ContentFrom.Secret.Name, &corev1.Secret{}); err != nil {
			return err
		}
	}
	for i, user := range spec.Users {
		at := path.Child("users").Index(i).Child("passwdFrom", "secret", "name")
		if err := near.Expect(ctx, at, "Secret", user.PasswdFrom.Secret.Name, &corev1.Secret{}); err != nil {
			return err
		}
	}
	return nil
}
