package nodesim

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

var clusterScoped = []string{
	"APIService", "CSIDriver", "CSINode", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition",
	"FlowSchema", "IngressClass", "MutatingWebhookConfiguration", "Namespace", "Node", "PersistentVolume", "PriorityClass",
	"PriorityLevelConfiguration", "RuntimeClass", "StorageClass", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	"ValidatingWebhookConfiguration", "VolumeAttachment",
}

func builtin(group, kind string) resource {
	return resourceOf(schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind})
}

func resourceOf(kind schema.GroupVersionKind) resource {
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	return resource{kind: kind, plural: plural.Resource, namespaced: !slices.Contains(clusterScoped, kind.Kind)}
}

// served lists the stable built-in kinds of an API version, or those that the cluster's own definitions add.
func (c *cluster) served(version schema.GroupVersion) []resource {
	var served []resource
	if version.Version == "v1" || version.Version == "v2" {
		known := scheme.Scheme.KnownTypes(version)
		for kind := range known {
			if known[kind+"List"] != nil {
				served = append(served, resourceOf(version.WithKind(kind)))
			}
		}
	}
	for _, r := range []resource{definitions, builtin("apiregistration.k8s.io", "APIService")} {
		if r.kind.GroupVersion() == version {
			served = append(served, r)
		}
	}
	if len(served) > 0 {
		return served
	}
	for _, definition := range list[apiextensionsv1.CustomResourceDefinition](&c.Store, definitions, "") {
		spec := definition.Spec
		if spec.Group == version.Group && slices.ContainsFunc(spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return v.Name == version.Version
		}) {
			served = append(served, resource{kind: version.WithKind(spec.Names.Kind), plural: spec.Names.Plural, namespaced: spec.Scope != apiextensionsv1.ClusterScoped})
		}
	}
	return served
}

func describe(version schema.GroupVersion, served []resource) metav1.APIResourceList {
	described := metav1.APIResourceList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: version.String()}
	for _, r := range served {
		described.APIResources = append(described.APIResources, metav1.APIResource{Name: r.plural, Kind: r.kind.Kind, Namespaced: r.namespaced})
	}
	return described
}
