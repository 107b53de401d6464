package install

import (
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/kube"
	"github.com/bulkhead/bulkhead/internal/kube/webhook"
)

var byUser = fmt.Sprintf("request.userInfo.username != %q", kube.ServiceAccountUser)

func (o Options) target(path string) registrationv1.WebhookClientConfig {
	if o.WebhookURL != "" {
		return registrationv1.WebhookClientConfig{URL: new(strings.TrimSuffix(o.WebhookURL, "/") + path)}
	}
	return registrationv1.WebhookClientConfig{Service: &registrationv1.ServiceReference{Namespace: kube.Namespace, Name: kube.Name, Path: &path}}
}

func ruleFor(d *definition, subresource string, operations ...registrationv1.OperationType) registrationv1.RuleWithOperations {
	return registrationv1.RuleWithOperations{Operations: operations, Rule: registrationv1.Rule{
		APIGroups: []string{d.Spec.Group}, APIVersions: []string{"*"}, Resources: []string{d.Spec.Names.Plural + subresource},
	}}
}

// webhooks never see a delete, and are skipped when no replica answers.
func (o Options) webhooks(definitions []*definition) []client.Object {
	var writes, resizes []registrationv1.RuleWithOperations
	for _, d := range definitions {
		writes = append(writes, ruleFor(d, "", registrationv1.Create, registrationv1.Update))
		if slices.ContainsFunc(d.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return v.Subresources != nil && v.Subresources.Scale != nil
		}) {
			resizes = append(resizes, ruleFor(d, "/scale", registrationv1.Update))
		}
	}
	conditions := []registrationv1.MatchCondition{
		{Name: "not-being-deleted", Expression: "!has(object.metadata.deletionTimestamp)"},
		{Name: "not-only-a-journal", Expression: "oldObject == null || " + byUser +
			" || object.?spec != oldObject.?spec || object.metadata.?labels != oldObject.metadata.?labels"},
	}
	version, name := registrationv1.SchemeGroupVersion, metav1.ObjectMeta{Name: kube.Name}
	skip, harmless, seconds := new(registrationv1.Ignore), new(registrationv1.SideEffectClassNone), new(int32(10))
	return []client.Object{
		&registrationv1.MutatingWebhookConfiguration{
			TypeMeta: typeOf(version, "MutatingWebhookConfiguration"), ObjectMeta: name,
			Webhooks: []registrationv1.MutatingWebhook{{
				Name: "default.bulkhead.dev", ClientConfig: o.target(webhook.DefaultPath), Rules: writes, MatchConditions: conditions,
				FailurePolicy: skip, SideEffects: harmless, TimeoutSeconds: seconds, AdmissionReviewVersions: []string{"v1"},
			}},
		},
		&registrationv1.ValidatingWebhookConfiguration{
			TypeMeta: typeOf(version, "ValidatingWebhookConfiguration"), ObjectMeta: name,
			Webhooks: []registrationv1.ValidatingWebhook{{
				Name: "validate.bulkhead.dev", ClientConfig: o.target(webhook.ValidatePath), Rules: slices.Concat(writes, resizes), MatchConditions: conditions,
				FailurePolicy: skip, SideEffects: harmless, TimeoutSeconds: seconds, AdmissionReviewVersions: []string{"v1"},
			}},
		},
	}
}

// policies are the rules that must hold with every replica down, so the API server judges them itself.
func (o Options) policies(definitions []*definition) []client.Object {
	matching := func(operation registrationv1.OperationType, names ...string) *registrationv1.MatchResources {
		match := &registrationv1.MatchResources{}
		for _, d := range definitions {
			if slices.Contains(names, d.Name) {
				match.ResourceRules = append(match.ResourceRules, registrationv1.NamedRuleWithOperations{RuleWithOperations: ruleFor(d, "", operation)})
			}
		}
		return match
	}
	unprotected := func(cluster, unless string) []registrationv1.Validation {
		return []registrationv1.Validation{{
			Reason: new(metav1.StatusReasonForbidden),
			Expression: fmt.Sprintf(`%[1]s.metadata.?annotations[?%[2]q].orValue("false") == "false" || has(%[1]s.metadata.deletionTimestamp)%[3]s`,
				cluster, contract.ProtectionAnnotation, unless),
			MessageExpression: fmt.Sprintf(`"cluster " + %s.metadata.name + " is protected by the annotation %s; remove that from the Cluster first"`,
				cluster, contract.ProtectionAnnotation),
		}}
	}
	deleted := []registrationv1.MatchCondition{
		{Name: "by-a-user", Expression: byUser},
		{Name: "not-moved-away", Expression: fmt.Sprintf("!oldObject.metadata.?annotations[?%q].hasValue()", contract.ReleasedAnnotation)},
	}
	ofAnother := fmt.Sprintf(` || oldObject.metadata.?labels[?%q].orValue("") != params.metadata.name`, clusterv1.ClusterNameLabel)
	return slices.Concat(
		policy("bulkhead-protect-clusters", registrationv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: matching(registrationv1.Delete, kube.ClusterDefinition), MatchConditions: deleted, Validations: unprotected("oldObject", ""),
		}),
		// `kubectl delete -f` goes on after a refusal, so protection covers the cluster's main parts too.
		policy("bulkhead-protect-cluster-parts", registrationv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: matching(registrationv1.Delete, o.Vital...), MatchConditions: deleted, Validations: unprotected("params", ofAnother),
			ParamKind: &registrationv1.ParamKind{APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind},
			// An API server that has not found the kind Cluster yet must not refuse every delete.
			FailurePolicy: new(registrationv1.Ignore),
		}),
		// A controller that missed this edit would find nothing in the new region, and build it all again.
		policy("bulkhead-keep-region", registrationv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: matching(registrationv1.Update, "awsclusters.infrastructure.cluster.x-k8s.io"),
			Validations: []registrationv1.Validation{{
				Expression:        `oldObject.?spec.?region.orValue("") == "" || oldObject.spec.region == object.?spec.?region.orValue("")`,
				MessageExpression: `"spec.region: cannot change once the cluster exists; keep " + oldObject.spec.region + ", or create a new cluster"`,
			}},
		}),
	)
}

func policy(name string, spec registrationv1.ValidatingAdmissionPolicySpec) []client.Object {
	binding := registrationv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: name, ValidationActions: []registrationv1.ValidationAction{registrationv1.Deny}}
	if spec.ParamKind != nil {
		// With no namespace, this selects those in the request's own.
		binding.ParamRef = &registrationv1.ParamRef{Selector: &metav1.LabelSelector{}, ParameterNotFoundAction: new(registrationv1.AllowAction)}
	}
	version, metadata := registrationv1.SchemeGroupVersion, metav1.ObjectMeta{Name: name}
	return []client.Object{
		&registrationv1.ValidatingAdmissionPolicy{TypeMeta: typeOf(version, "ValidatingAdmissionPolicy"), ObjectMeta: metadata, Spec: spec},
		&registrationv1.ValidatingAdmissionPolicyBinding{TypeMeta: typeOf(version, "ValidatingAdmissionPolicyBinding"), ObjectMeta: metadata, Spec: binding},
	}
}
