// Package charts keeps the Helm releases of HelmChartProxies on the clusters that they select.
package charts

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	helmv1 "github.com/bulkhead/bulkhead/api/helm/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/chart"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/template"
)

// recordAnnotation on a Cluster holds its releases as JSON, by the name of their HelmChartProxy.
const recordAnnotation = "bulkhead.dev/charts"

// record is one release. It is stored before the release is made, so that none is ever forgotten.
type record struct {
	Release   string `json:"release"`
	Namespace string `json:"namespace"`
	// Spec and Values are digests of what was last installed, and are empty until something was.
	Spec   string `json:"spec,omitempty"`
	Values string `json:"values,omitempty"`
	// Once keeps the release when its HelmChartProxy goes.
	Once      bool                         `json:"once,omitempty"`
	Uninstall *helmv1.HelmUninstallOptions `json:"uninstall,omitempty"`
}

// New returns the controller that installs each Cluster's charts, and that of HelmChartProxy.
func New(env guard.Env, catalog contract.Catalog, renderer *template.Renderer, run chart.Runner) []guard.Controller {
	return []guard.Controller{newReleaseController(releases{env, catalog, renderer, run}), newProxyController(env)}
}

func recordsOf(cluster *clusterv1.Cluster) map[string]record {
	var records map[string]record
	if json.Unmarshal([]byte(cluster.Annotations[recordAnnotation]), &records) != nil || records == nil {
		return map[string]record{} // installing again mends a damaged record
	}
	return records
}

func digest(value any) string {
	text, _ := json.Marshal(value) // specs and values came from JSON
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// Selects reports whether a cluster is to have a chart.
func Selects(proxy *helmv1.HelmChartProxy, cluster *clusterv1.Cluster) bool {
	selector, err := metav1.LabelSelectorAsSelector(&proxy.Spec.ClusterSelector)
	return err == nil && selector.Matches(labels.Set(cluster.Labels)) && cluster.DeletionTimestamp.IsZero()
}

func wanted(ctx context.Context, store client.Reader, cluster *clusterv1.Cluster) ([]*helmv1.HelmChartProxy, error) {
	proxies, err := guard.List(ctx, store, manifest.Scheme(), &helmv1.HelmChartProxy{}, client.InNamespace(cluster.Namespace))
	return slices.DeleteFunc(proxies, func(p *helmv1.HelmChartProxy) bool { return !p.DeletionTimestamp.IsZero() || !Selects(p, cluster) }), err
}

func (r record) satisfies(proxy *helmv1.HelmChartProxy) bool {
	return r.Spec == digest(proxy.Spec) || (r.Spec != "" && proxy.Spec.ReconcileStrategy == helmv1.InstallOnce)
}

// Pending names a chart that a cluster still lacks, and is empty once it has them all.
func Pending(ctx context.Context, store client.Reader, cluster *clusterv1.Cluster) (string, error) {
	proxies, err := wanted(ctx, store, cluster)
	records := recordsOf(cluster)
	for _, proxy := range proxies {
		if !records[proxy.Name].satisfies(proxy) && guard.PauseReason(proxy, nil) == "" {
			return "HelmChartProxy/" + proxy.Name, nil
		}
	}
	return "", err
}
