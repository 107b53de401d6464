package awsrules

import (
	"encoding/json"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

var (
	roleARN     = regexp.MustCompile(`^arn:[a-z-]+:iam::\d{12}:role/\S+$`)
	sessionName = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)
)

func checkControllerIdentity(identity, _ *awsv1.AWSClusterControllerIdentity, found *rules.Findings) {
	if identity.Name != awsv1.ControllerIdentityName {
		found.Refuse(field.NewPath("metadata", "name"), "there is only one controller identity; name it %q", awsv1.ControllerIdentityName)
	}
	checkAllowedNamespaces(identity.Spec, found)
}

func checkRoleIdentity(identity, _ *awsv1.AWSClusterRoleIdentity, found *rules.Findings) {
	spec := identity.Spec
	checkAllowedNamespaces(spec.AWSClusterIdentitySpec, found)
	if !roleARN.MatchString(spec.RoleARN) {
		found.Refuse(specPath.Child("roleARN"), "%q is not a role's ARN; write arn:aws:iam::ACCOUNT:role/NAME", spec.RoleARN)
	}
	if spec.SessionName != "" && !sessionName.MatchString(spec.SessionName) {
		found.Refuse(specPath.Child("sessionName"), "AWS does not take %q; use 2 to 64 letters, digits and _+=,.@-", spec.SessionName)
	}
	if spec.InlinePolicy != "" && !json.Valid([]byte(spec.InlinePolicy)) {
		found.Refuse(specPath.Child("inlinePolicy"), "is not JSON; write an IAM policy document")
	}
	source := spec.SourceIdentityRef
	checkIdentityRef(specPath.Child("sourceIdentityRef"), source, found)
	if source != nil && source.Kind == awsv1.RoleIdentityKind && source.Name == identity.Name {
		found.Refuse(specPath.Child("sourceIdentityRef"), "names the identity itself; name the one that may assume this role")
	}
}

func checkStaticIdentity(identity, _ *awsv1.AWSClusterStaticIdentity, found *rules.Findings) {
	checkAllowedNamespaces(identity.Spec.AWSClusterIdentitySpec, found)
	if len(validation.IsDNS1123Subdomain(identity.Spec.SecretRef)) > 0 {
		found.Refuse(specPath.Child("secretRef"), "is not a Secret's name; name a Secret in namespace bulkhead-system or capa-system, without the namespace")
	}
}

func checkAllowedNamespaces(spec awsv1.AWSClusterIdentitySpec, found *rules.Findings) {
	path := specPath.Child("allowedNamespaces")
	if spec.AllowedNamespaces == nil {
		found.Warn(path, "is unset, so no cluster may use this identity; list namespaces, or write {} to allow all")
	} else if _, err := metav1.LabelSelectorAsSelector(&spec.AllowedNamespaces.Selector); err != nil {
		found.Refuse(path.Child("selector"), "%v; correct the selector", err)
	}
}

func checkIdentityRef(path *field.Path, ref *awsv1.AWSIdentityReference, found *rules.Findings) {
	if ref != nil && ref.Kind == awsv1.ControllerIdentityKind && ref.Name != awsv1.ControllerIdentityName {
		found.Refuse(path.Child("name"), "there is only one controller identity; write %q", awsv1.ControllerIdentityName)
	}
}
