package install

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/kube"
	"github.com/bulkhead/bulkhead/internal/kube/webhook"
)

func allow(verbs, group, resources string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: strings.Fields(resources), ResourceNames: names}
}

// access returns the replicas' account, and all that it may do.
func access(definitions []*definition) []client.Object {
	var rules []rbacv1.PolicyRule
	var names, converted []string
	for _, d := range definitions {
		group, plural := d.Spec.Group, d.Spec.Names.Plural
		rules = append(rules,
			allow("get list watch create patch delete", group, plural),
			allow("patch", group, plural+"/status"),
			// Some clusters ask for this of whoever names an owner.
			allow("update", group, plural+"/finalizers"))
		if names = append(names, d.Name); len(d.Spec.Versions) > 1 {
			converted = append(converted, d.Name)
		}
	}
	rules = append(rules,
		allow("get list watch create patch delete", "", "secrets"),
		allow("get list watch", "", "configmaps namespaces"),
		allow("create patch", "", "events"),
		allow("get", "apiextensions.k8s.io", "customresourcedefinitions", names...),
		allow("patch", "apiextensions.k8s.io", "customresourcedefinitions", converted...),
		allow("get update", "admissionregistration.k8s.io", "mutatingwebhookconfigurations validatingwebhookconfigurations", kube.Name),
		allow("list", "coordination.k8s.io", "leases", kube.UpstreamLeases...),
	)
	own := []rbacv1.PolicyRule{
		allow("get create update", "coordination.k8s.io", "leases"),
		allow("update", "", "secrets", webhook.SecretName),
	}
	rbac, global := rbacv1.SchemeGroupVersion, metav1.ObjectMeta{Name: kube.Name}
	account := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: kube.Namespace, Name: kube.Name}}
	role := func(kind string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbac.Group, Kind: kind, Name: kube.Name}
	}
	return []client.Object{
		&corev1.ServiceAccount{TypeMeta: typeOf(corev1.SchemeGroupVersion, "ServiceAccount"), ObjectMeta: inNamespace(kube.Name)},
		&rbacv1.ClusterRole{TypeMeta: typeOf(rbac, "ClusterRole"), ObjectMeta: global, Rules: rules},
		&rbacv1.ClusterRoleBinding{TypeMeta: typeOf(rbac, "ClusterRoleBinding"), ObjectMeta: global, RoleRef: role("ClusterRole"), Subjects: account},
		&rbacv1.Role{TypeMeta: typeOf(rbac, "Role"), ObjectMeta: inNamespace(kube.Name), Rules: own},
		&rbacv1.RoleBinding{TypeMeta: typeOf(rbac, "RoleBinding"), ObjectMeta: inNamespace(kube.Name), RoleRef: role("Role"), Subjects: account},
	}
}
