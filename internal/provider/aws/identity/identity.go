// Package identity turns an AWSCluster's identityRef into credentials, and keeps
// identities and their Secrets for as long as a cluster needs them.
package identity

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
)

var refPath = field.NewPath("spec", "identityRef")

// Connect returns the account and region that a cluster lives in.
func Connect(ctx context.Context, store client.Reader, connector *aws.Connector, cluster *awsv1.AWSCluster) (*aws.Account, error) {
	who, err := Resolve(ctx, store, cluster.Namespace, cluster.Spec.IdentityRef)
	if err != nil {
		return nil, err
	}
	return connector.Connect(ctx, who, cluster.Spec.Region)
}

// Resolve follows ref, which may be nil, for a cluster in namespace. What the user must mend is a permanent error.
func Resolve(ctx context.Context, store client.Reader, namespace string, ref *awsv1.AWSIdentityReference) (aws.Identity, error) {
	links, err := follow(ctx, store, ref)
	if err != nil {
		return aws.Identity{}, err
	}
	var who aws.Identity
	for _, link := range slices.Backward(links) {
		if err := checkNamespace(ctx, store, link, namespace); err != nil {
			return aws.Identity{}, err
		}
		switch obj := link.object.(type) {
		case *awsv1.AWSClusterRoleIdentity:
			who.Roles = append(who.Roles, roleOf(obj.Spec))
		case *awsv1.AWSClusterStaticIdentity:
			if who.Keys, err = keysOf(ctx, store, obj); err != nil {
				return aws.Identity{}, err
			}
		}
	}
	return who, nil
}

// link is one identity of a chain.
type link struct {
	ref     awsv1.AWSIdentityReference
	object  client.Object
	allowed *awsv1.AllowedNamespaces
}

func describe(ref awsv1.AWSIdentityReference) string { return ref.Kind + "/" + ref.Name }

func orDefault(ref *awsv1.AWSIdentityReference) awsv1.AWSIdentityReference {
	if ref == nil {
		return awsv1.AWSIdentityReference{Kind: awsv1.ControllerIdentityKind, Name: awsv1.ControllerIdentityName}
	}
	return *ref
}

// follow returns the identity that start names, and then its sources. With an error it returns those it got to.
func follow(ctx context.Context, store client.Reader, start *awsv1.AWSIdentityReference) ([]link, error) {
	var links []link
	var names []string
	for ref := orDefault(start); ; {
		if slices.Contains(names, describe(ref)) {
			return links, fault.Invalid(refPath, "the identities form a cycle (%s -> %s); end their sourceIdentityRef chain at a controller or static identity",
				strings.Join(names, " -> "), describe(ref))
		}
		next, err := read(ctx, store, ref)
		if err != nil {
			return links, err
		}
		links, names = append(links, next), append(names, describe(ref))
		role, ok := next.object.(*awsv1.AWSClusterRoleIdentity)
		if !ok {
			return links, nil
		}
		ref = orDefault(role.Spec.SourceIdentityRef)
	}
}

func read(ctx context.Context, store client.Reader, ref awsv1.AWSIdentityReference) (link, error) {
	var obj client.Object
	var spec *awsv1.AWSClusterIdentitySpec
	switch ref.Kind {
	case awsv1.ControllerIdentityKind:
		if ref != orDefault(nil) {
			return link{}, fault.Invalid(refPath, "there is no %s; the only controller identity is named %q", describe(ref), awsv1.ControllerIdentityName)
		}
		controller := &awsv1.AWSClusterControllerIdentity{}
		obj, spec = controller, &controller.Spec
	case awsv1.RoleIdentityKind:
		role := &awsv1.AWSClusterRoleIdentity{}
		obj, spec = role, &role.Spec.AWSClusterIdentitySpec
	case awsv1.StaticIdentityKind:
		static := &awsv1.AWSClusterStaticIdentity{}
		obj, spec = static, &static.Spec.AWSClusterIdentitySpec
	default:
		return link{}, fault.Invalid(refPath, "%q is not a kind of identity; use %s, %s or %s",
			ref.Kind, awsv1.ControllerIdentityKind, awsv1.RoleIdentityKind, awsv1.StaticIdentityKind)
	}
	switch err := store.Get(ctx, client.ObjectKey{Name: ref.Name}, obj); {
	case err == nil:
		return link{ref: ref, object: obj, allowed: spec.AllowedNamespaces}, nil
	case !apierrors.IsNotFound(err):
		return link{}, fmt.Errorf("read %s: %w", describe(ref), err)
	case ref == orDefault(nil):
		return link{ref: ref, allowed: &awsv1.AllowedNamespaces{}}, nil
	default:
		return link{}, fault.Invalid(refPath, "there is no %s; apply it, or name another identity", describe(ref))
	}
}

func checkNamespace(ctx context.Context, store client.Reader, l link, namespace string) error {
	refusal := fault.Invalid(refPath, "%s does not allow namespace %q; add it to that identity's spec.allowedNamespaces.list, or set allowedNamespaces to {} to allow all",
		describe(l.ref), namespace)
	if l.allowed == nil {
		return refusal
	}
	selector, err := metav1.LabelSelectorAsSelector(&l.allowed.Selector)
	switch {
	case slices.Contains(l.allowed.List, namespace):
		return nil
	case err != nil:
		return fault.Invalid(refPath, "%s has a bad selector (%w); correct its spec.allowedNamespaces.selector", describe(l.ref), err)
	case selector.Empty() && l.allowed.List == nil:
		return nil
	case selector.Empty():
		return refusal
	}
	// The embedded store does not require a Namespace object.
	stored := &corev1.Namespace{}
	if err := store.Get(ctx, client.ObjectKey{Name: namespace}, stored); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read namespace %s: %w", namespace, err)
	}
	if !selector.Matches(labels.Merge(stored.Labels, labels.Set{corev1.LabelMetadataName: namespace})) {
		return refusal
	}
	return nil
}

func roleOf(spec awsv1.AWSClusterRoleIdentitySpec) aws.Role {
	return aws.Role{
		ARN: spec.RoleARN, SessionName: spec.SessionName, ExternalID: spec.ExternalID,
		Duration:     time.Duration(spec.DurationSeconds) * time.Second,
		InlinePolicy: spec.InlinePolicy, PolicyARNs: spec.PolicyARNs,
	}
}

func keysOf(ctx context.Context, store client.Reader, static *awsv1.AWSClusterStaticIdentity) (aws.Keys, error) {
	secret, err := secretOf(ctx, store, static)
	if err != nil {
		return aws.Keys{}, err
	}
	// Keys made with echo end in a newline, which would break the signature's header.
	value := func(key string) string { return strings.TrimSpace(string(secret.Data[key])) }
	for _, key := range []string{"AccessKeyID", "SecretAccessKey"} {
		if value(key) == "" {
			return aws.Keys{}, fault.Invalid(refPath, "Secret %s/%s of %s/%s has no %s; add that key",
				secret.Namespace, secret.Name, awsv1.StaticIdentityKind, static.Name, key)
		}
	}
	return aws.Keys{AccessKeyID: value("AccessKeyID"), SecretAccessKey: value("SecretAccessKey"), SessionToken: value("SessionToken")}, nil
}

func secretOf(ctx context.Context, store client.Reader, static *awsv1.AWSClusterStaticIdentity) (*corev1.Secret, error) {
	for _, namespace := range contract.IdentityHomes {
		secret := &corev1.Secret{}
		err := store.Get(ctx, client.ObjectKey{Namespace: namespace, Name: static.Spec.SecretRef}, secret)
		if err == nil {
			return secret, nil
		}
		if !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("read Secret %s/%s: %w", namespace, static.Spec.SecretRef, err)
		}
	}
	return nil, fault.Invalid(refPath, "%s/%s names Secret %q, which is not there; apply it in namespace %s",
		awsv1.StaticIdentityKind, static.Name, static.Spec.SecretRef, strings.Join(contract.IdentityHomes, " or "))
}
