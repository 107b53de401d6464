package controlplane

import (
	"context"
	"fmt"

	"github.com/blang/semver/v4"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/kubeadm"
	"github.com/bulkhead/bulkhead/internal/workload"
)

const (
	kubeadmConfigMap = "kubeadm-config"
	kubeadmConfigKey = "ClusterConfiguration"
)

// prepareForJoin does what "kubeadm upgrade" would have done. A joining node takes
// the control plane's settings from the cluster, not from its own user data.
func (v *view) prepareForJoin(ctx context.Context) error {
	if v.remote == nil {
		return workload.ErrUnreachable
	}
	version, err := kubeadm.ParseVersion(v.object.Spec.Version)
	if err != nil {
		return err
	}
	if running := v.joinedVersions(); len(running) > 0 && running[0].LT(version) {
		if err := grantAccess(ctx, v.remote.API(), version); err != nil {
			return fmt.Errorf("grant the access that kubeadm v%s expects: %w", version, err)
		}
		if err := carryKubeletConfig(ctx, v.remote.API(), running[0], version); err != nil {
			return fmt.Errorf("carry the kubelet's configuration over to v%s: %w", version, err)
		}
	}
	return v.publishConfiguration(ctx, version)
}

func (v *view) publishConfiguration(ctx context.Context, version semver.Version) error {
	configMaps := v.remote.API().CoreV1().ConfigMaps(metav1.NamespaceSystem)
	published, err := configMaps.Get(ctx, kubeadmConfigMap, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("read ConfigMap kube-system/%s: %w", kubeadmConfigMap, err)
	}
	wanted, err := kubeadm.Reconfigure(published.Data[kubeadmConfigKey], v.cluster, &v.object.Spec.KubeadmConfigSpec, version)
	if err != nil {
		return fault.Permanentf("ConfigMap kube-system/%s: %w; restore its key %s", kubeadmConfigMap, err, kubeadmConfigKey)
	}
	if published.Data[kubeadmConfigKey] == wanted {
		return nil
	}
	published.Data[kubeadmConfigKey] = wanted
	if _, err := configMaps.Update(ctx, published, metav1.UpdateOptions{}); err != nil {
		return fmt.Errorf("update ConfigMap kube-system/%s: %w", kubeadmConfigMap, err)
	}
	return nil
}

// grantAccess binds the identities that newer versions of kubeadm have taken out of system:masters.
func grantAccess(ctx context.Context, api kubernetes.Interface, version semver.Version) error {
	if version.Minor < 29 {
		return nil
	}
	for _, grant := range []struct{ name, role, subjectKind, subject string }{
		{"kubeadm:cluster-admins", "cluster-admin", rbacv1.GroupKind, "kubeadm:cluster-admins"},
		{"kubeadm:apiserver-kubelet-client", "system:kubelet-api-admin", rbacv1.UserKind, "kube-apiserver-kubelet-client"},
	} {
		_, err := api.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: grant.name},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: grant.role},
			Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: grant.subjectKind, Name: grant.subject}},
		}, metav1.CreateOptions{})
		if client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}

// kubeletConfigMap had the version in its name until Kubernetes 1.24.
func kubeletConfigMap(version semver.Version) string {
	if version.Minor < 24 {
		return fmt.Sprintf("kubelet-config-%d.%d", version.Major, version.Minor)
	}
	return "kubelet-config"
}

func carryKubeletConfig(ctx context.Context, api kubernetes.Interface, from, to semver.Version) error {
	const namespace = metav1.NamespaceSystem
	name := kubeletConfigMap(to)
	if name == kubeletConfigMap(from) {
		return nil
	}
	configMaps := api.CoreV1().ConfigMaps(namespace)
	if _, err := configMaps.Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	old, err := configMaps.Get(ctx, kubeletConfigMap(from), metav1.GetOptions{})
	if err != nil {
		return err
	}
	reader := metav1.ObjectMeta{Name: "kubeadm:" + name}
	_, err = api.RbacV1().Roles(namespace).Create(ctx, &rbacv1.Role{ObjectMeta: reader, Rules: []rbacv1.PolicyRule{
		{Verbs: []string{"get"}, APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{name}},
	}}, metav1.CreateOptions{})
	if client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	_, err = api.RbacV1().RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: reader, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: reader.Name},
		Subjects: []rbacv1.Subject{
			{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: "system:nodes"},
			{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: "system:bootstrappers:kubeadm:default-node-token"},
		},
	}, metav1.CreateOptions{})
	if client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	// The ConfigMap comes last, because it marks the work as done.
	_, err = configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: old.Data}, metav1.CreateOptions{})
	return err
}
