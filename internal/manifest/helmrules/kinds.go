// Package helmrules holds the checks of HelmChartProxy.
package helmrules

import (
	"net/url"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	helmv1 "github.com/bulkhead/bulkhead/api/helm/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
	"github.com/bulkhead/bulkhead/internal/template"
)

const longestReleaseName = 53

var chartName = regexp.MustCompile(`^\w[\w./-]*$`)

// Kinds returns the rules of each kind.
func Kinds() []rules.Kind {
	return []rules.Kind{{
		Object: &helmv1.HelmChartProxy{}, AddToScheme: helmv1.AddToScheme, Validate: rules.Validator(check),
		Fields: slices.Concat(
			rules.Implement("spec", "chartName", "clusterSelector", "credentials", "namespace", "options", "reconcileStrategy", "releaseName", "repoURL", "tlsConfig", "valuesTemplate", "version"),
			[]rules.Field{
				{Path: "spec.options.dependencyUpdate", Support: rules.Ignored, Advice: "a packaged chart holds its dependencies; remove it"},
				{Path: "spec.options.enableClientCache", Support: rules.Ignored, Advice: "a chart is fetched only when it is installed; remove it"},
				{Path: "spec.options.options", Support: rules.Ignored, Advice: "a chart's notes are not shown; remove it"},
				{Path: "spec.options.install.includeCRDs", Support: rules.Ignored, Advice: "CRDs are installed unless skipCRDs is set; remove it"},
				{Path: "spec.options.upgrade.recreate", Support: rules.Refused, Advice: "Helm no longer restarts pods; remove it"},
			}),
	}}
}

func check(proxy, _ *helmv1.HelmChartProxy, found *rules.Findings) {
	path, spec := field.NewPath("spec"), proxy.Spec
	if _, err := metav1.LabelSelectorAsSelector(&spec.ClusterSelector); err != nil {
		found.Refuse(path.Child("clusterSelector"), "%v; correct it", err)
	}
	if !chartName.MatchString(spec.ChartName) {
		found.Refuse(path.Child("chartName"), "%q is not a chart's name; give it as its repository lists it", spec.ChartName)
	}
	if repository, err := url.Parse(spec.RepoURL); err != nil || repository.Host == "" || !slices.Contains([]string{"https", "http", "oci"}, repository.Scheme) {
		found.Refuse(path.Child("repoURL"), "must start with https://, http:// or oci://; correct it")
	} else if repository.User != nil {
		found.Refuse(path.Child("repoURL"), "holds a login, which plans would show; put that in a Secret, and name it in spec.credentials")
	}
	if name := proxy.Release(); len(name) > longestReleaseName || len(validation.IsDNS1123Subdomain(name)) > 0 {
		found.Refuse(path.Child("releaseName"), "%q cannot name a release; use at most %d lower-case letters, digits and '-'", name, longestReleaseName)
	}
	if err := template.Check(spec.ValuesTemplate); err != nil {
		found.Refuse(path.Child("valuesTemplate"), "%v", err)
	}
	keepApart := func(path *field.Path, ref corev1.SecretReference) {
		if ref.Namespace != "" && ref.Namespace != proxy.Namespace {
			found.Refuse(path.Child("namespace"), "an object cannot use another namespace's Secret; copy it to %s", proxy.Namespace)
		}
	}
	if spec.Credentials != nil {
		keepApart(path.Child("credentials", "secret"), spec.Credentials.Secret)
	}
	if spec.TLSConfig != nil && spec.TLSConfig.CASecretRef != nil {
		keepApart(path.Child("tlsConfig", "caSecret"), *spec.TLSConfig.CASecretRef)
	}
}
