package bootstrap

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	tokenutil "k8s.io/cluster-bootstrap/token/util"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/controller/clusterkeys"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/kubeadm"
)

// createData stores and returns the new data Secret, or says what it waits for.
func (r reconciler) createData(ctx context.Context, p *pass, machine *clusterv1.Machine) (*corev1.Secret, string, error) {
	secret, waitingFor, err := r.newData(ctx, p, machine)
	if secret == nil {
		return nil, waitingFor, err
	}
	if err := r.env.Client.Create(ctx, secret); err != nil {
		return nil, "", fmt.Errorf("create Secret %s: %w", secret.Name, err)
	}
	return secret, "", nil
}

func (r reconciler) newData(ctx context.Context, p *pass, machine *clusterv1.Machine) (*corev1.Secret, string, error) {
	if machine.Spec.Version == "" {
		return nil, "", fault.Permanentf("Machine %s has no spec.version, which decides the format of kubeadm's files; set it", machine.Name)
	}
	node := kubeadm.Node{Cluster: p.Cluster, Version: machine.Spec.Version}
	var err error
	if node.Spec, err = r.withSecretValues(ctx, p.Object); err != nil {
		return nil, "", err
	}
	var waitingFor string
	if node.Role, waitingFor, err = r.roleOf(ctx, p, machine); waitingFor != "" || err != nil {
		return nil, waitingFor, err
	}
	if node.Keys, err = r.keysFor(ctx, p, node.Role); err != nil {
		guard.SetCondition(p.Object, bootstrapv1.KubeadmConfigCertificatesAvailableCondition, false, clusterv1.NotAvailableReason, err.Error())
		return nil, "", err
	}
	data := map[string][]byte{"format": []byte(bootstrapv1.CloudConfig)}
	if node.Role != kubeadm.Init && kubeadm.NeedsToken(node.Spec) {
		// The token is stored here before the cluster hears of it, so a crash leaves none that we do not know.
		if node.Token, err = tokenutil.GenerateBootstrapToken(); err != nil {
			return nil, "", fmt.Errorf("generate a bootstrap token: %w", err)
		}
		data[tokenKey] = []byte(node.Token)
	}
	if data[kubeadm.ValueKey], err = kubeadm.UserData(node); err != nil {
		return nil, "", fault.Mark(err, fault.Permanent)
	}
	secret := clusterkeys.NewSecret(p.Cluster, p.Object.Name, data)
	secret.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(p.Object, bootstrapv1.GroupVersion.WithKind(kind))}
	return secret, "", nil
}

func (r reconciler) keysFor(ctx context.Context, p *pass, role kubeadm.Role) (clusterkeys.Keys, error) {
	store := clusterkeys.Store{Env: r.env, Cluster: p.Cluster, Config: &p.Object.Spec.ClusterConfiguration}
	if role == kubeadm.JoinWorker {
		return store.Authority(ctx)
	}
	return store.Read(ctx)
}

// withSecretValues returns a copy of the spec with contentFrom and passwdFrom filled in.
func (r reconciler) withSecretValues(ctx context.Context, config *bootstrapv1.KubeadmConfig) (*bootstrapv1.KubeadmConfigSpec, error) {
	spec, path := config.Spec.DeepCopy(), field.NewPath("spec")
	var err error
	for i, file := range spec.Files {
		if from := file.ContentFrom; from.IsDefined() {
			at := path.Child("files").Index(i).Child("contentFrom")
			if spec.Files[i].Content, err = r.secretValue(ctx, at, config.Namespace, from.Secret.Name, from.Secret.Key); err != nil {
				return nil, err
			}
		}
	}
	for i, user := range spec.Users {
		if from := user.PasswdFrom; from.IsDefined() {
			at := path.Child("users").Index(i).Child("passwdFrom")
			if spec.Users[i].Passwd, err = r.secretValue(ctx, at, config.Namespace, from.Secret.Name, from.Secret.Key); err != nil {
				return nil, err
			}
		}
	}
	return spec, nil
}

func (r reconciler) secretValue(ctx context.Context, at *field.Path, namespace, name, key string) (string, error) {
	secret := &corev1.Secret{}
	if err := r.env.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, secret); apierrors.IsNotFound(err) {
		return "", fault.Invalid(at, "Secret %q does not exist; create it in namespace %s", name, namespace)
	} else if err != nil {
		return "", fmt.Errorf("read Secret %q: %w", name, err)
	}
	value, ok := secret.Data[key]
	if !ok {
		return "", fault.Invalid(at, "Secret %q has no key %q; add it, or name another", name, key)
	}
	return string(value), nil
}
