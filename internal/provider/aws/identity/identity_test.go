package identity_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/provider/aws/identity"
)

type ref = awsv1.AWSIdentityReference

var everyone = awsv1.AWSClusterIdentitySpec{AllowedNamespaces: &awsv1.AllowedNamespaces{}}

func roleRef(name string) *ref   { return &ref{Kind: awsv1.RoleIdentityKind, Name: name} }
func staticRef(name string) *ref { return &ref{Kind: awsv1.StaticIdentityKind, Name: name} }

func role(name string, source *ref) *awsv1.AWSClusterRoleIdentity {
	return &awsv1.AWSClusterRoleIdentity{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: awsv1.AWSClusterRoleIdentitySpec{
		AWSClusterIdentitySpec: everyone, RoleARN: "arn:aws:iam::123456789012:role/" + name, SourceIdentityRef: source,
	}}
}

func static(name, secret string) *awsv1.AWSClusterStaticIdentity {
	return &awsv1.AWSClusterStaticIdentity{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: awsv1.AWSClusterStaticIdentitySpec{AWSClusterIdentitySpec: everyone, SecretRef: secret}}
}

func keys(namespace, name string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Data:       map[string][]byte{"AccessKeyID": []byte("AKIA" + name), "SecretAccessKey": []byte("hush\n")},
	}
}

func TestChainIsAssumedFromItsRoot(t *testing.T) {
	target := role("target", roleRef("jump"))
	target.Spec.ExternalID, target.Spec.DurationSeconds = "tenant", 900
	store := manifest.NewSet(target, role("jump", staticRef("root")), static("root", "root"), keys("capa-system", "root"))
	got, err := identity.Resolve(t.Context(), store, "shop", roleRef("target"))
	want := aws.Identity{Keys: aws.Keys{AccessKeyID: "AKIAroot", SecretAccessKey: "hush"}, Roles: []aws.Role{
		{ARN: "arn:aws:iam::123456789012:role/jump"},
		{ARN: "arn:aws:iam::123456789012:role/target", ExternalID: "tenant", Duration: 15 * time.Minute},
	}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, identity (-want +got):\n%s", err, diff)
	}
}

func TestBrokenIdentityIsAPermanentErrorThatSaysWhatToDo(t *testing.T) {
	halfKeys := keys("bulkhead-system", "half")
	delete(halfKeys.Data, "AccessKeyID")
	closed := static("closed", "root")
	closed.Spec.AllowedNamespaces = nil
	store := manifest.NewSet(role("a", roleRef("b")), role("b", roleRef("a")), role("orphan", roleRef("gone")), role("open", staticRef("closed")), closed,
		static("tenant", "own"), keys("shop", "own"), static("half", "half"), halfKeys, keys("bulkhead-system", "root"))
	for want, start := range map[string]*ref{
		"cycle (AWSClusterRoleIdentity/a -> AWSClusterRoleIdentity/b -> AWSClusterRoleIdentity/a)": roleRef("a"),
		"there is no AWSClusterRoleIdentity/gone; apply it":                                        roleRef("orphan"),
		`AWSClusterStaticIdentity/closed does not allow namespace "shop"`:                          roleRef("open"),
		"apply it in namespace bulkhead-system or capa-system":                                     staticRef("tenant"),
		"has no AccessKeyID":                              staticRef("half"),
		`the only controller identity is named "default"`: {Kind: awsv1.ControllerIdentityKind, Name: "other"},
	} {
		_, err := identity.Resolve(t.Context(), store, "shop", start)
		if !fault.IsPermanent(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("error = %v, want a permanent one with %q", err, want)
		}
	}
}

func TestAllowedNamespaces(t *testing.T) {
	if _, err := identity.Resolve(t.Context(), manifest.NewSet(), "shop", nil); err != nil {
		t.Errorf("the default identity must work without being applied: %v", err)
	}
	matching := func(key, value string) metav1.LabelSelector {
		return metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
	}
	for name, c := range map[string]struct {
		allowed *awsv1.AllowedNamespaces
		want    bool
	}{
		"unset":                       {nil, false},
		"empty":                       {&awsv1.AllowedNamespaces{}, true},
		"empty list":                  {&awsv1.AllowedNamespaces{List: []string{}}, false},
		"listed":                      {&awsv1.AllowedNamespaces{List: []string{"shop"}}, true},
		"not listed":                  {&awsv1.AllowedNamespaces{List: []string{"bank"}}, false},
		"selected, though not listed": {&awsv1.AllowedNamespaces{List: []string{"bank"}, Selector: matching("tier", "gold")}, true},
		"selected by name":            {&awsv1.AllowedNamespaces{Selector: matching(corev1.LabelMetadataName, "shop")}, true},
		"not selected":                {&awsv1.AllowedNamespaces{Selector: matching("tier", "lead")}, false},
	} {
		store := manifest.NewSet(
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"tier": "gold"}}},
			&awsv1.AWSClusterControllerIdentity{ObjectMeta: metav1.ObjectMeta{Name: "default"}, Spec: awsv1.AWSClusterIdentitySpec{AllowedNamespaces: c.allowed}},
		)
		if _, err := identity.Resolve(t.Context(), store, "shop", nil); (err == nil) != c.want {
			t.Errorf("%s: error = %v", name, err)
		}
	}
}

// Failure kind 8.
func TestIdentitiesAndSecretsOutlastTheClustersThatUseThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := guardtest.Start(t, guardtest.Options{Scheme: manifest.Scheme(), Controllers: identity.New})
		cluster := &awsv1.AWSCluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "shop", Finalizers: []string{"test/clean-up"}},
			Spec:       awsv1.AWSClusterSpec{IdentityRef: roleRef("target")},
		}
		root, retired := static("root", "retired"), keys("bulkhead-system", "retired")
		needed := []client.Object{cluster, role("target", staticRef("root")), root, keys("bulkhead-system", "current")}
		unused := []client.Object{retired, role("spare", nil), static("spare", "spare"), keys("bulkhead-system", "spare")}
		expect := func(objects []client.Object, present bool) {
			t.Helper()
			for _, obj := range objects {
				if d.Refresh(obj) != present {
					t.Errorf("%T %s: present = %t", obj, obj.GetName(), !present)
				}
			}
		}
		d.Create(append(unused, needed...)...)
		d.Settle()
		d.Edit(root, func() { root.Spec.SecretRef = "current" })
		d.Settle()

		d.Remove(append(unused, needed...)...)
		d.Settle()
		expect(needed, true)
		expect(unused, false)
		if who, err := identity.Resolve(t.Context(), d.Client, "shop", cluster.Spec.IdentityRef); err != nil || who.Keys.AccessKeyID != "AKIAcurrent" {
			t.Errorf("the clean-up gets %v and %v", who, err)
		}

		d.Edit(cluster, func() { cluster.Finalizers = nil })
		d.Advance(time.Second)
		expect(needed, false)
	})
}
