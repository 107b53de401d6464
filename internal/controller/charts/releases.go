package charts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	helmv1 "github.com/bulkhead/bulkhead/api/helm/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/chart"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/template"
	"github.com/bulkhead/bulkhead/internal/workload"
)

type pass = guard.Pass[*clusterv1.Cluster]

type releases struct {
	env      guard.Env
	catalog  contract.Catalog
	renderer *template.Renderer
	run      chart.Runner
}

func newReleaseController(r releases) guard.Controller {
	return guard.Wrap(r.env, &clusterv1.Cluster{}, guard.Reconciler[*clusterv1.Cluster]{
		Name: "charts", Facet: "Charts", Reconcile: r.reconcile,
		Watches: []guard.Watch{guard.On(&helmv1.HelmChartProxy{}, func(ctx context.Context, proxy *helmv1.HelmChartProxy) []types.NamespacedName {
			return guard.Keys(ctx, r.env.Client, &clusterv1.Cluster{}, func(c *clusterv1.Cluster) bool { return Selects(proxy, c) }, client.InNamespace(proxy.Namespace))
		}).If(guard.Edited)},
	})
}

// reconcile goes on after a chart that fails, since the network plug-in's may come later.
func (r releases) reconcile(ctx context.Context, p *pass) error {
	if !ptr.Deref(p.Object.Status.Initialization.ControlPlaneInitialized, false) {
		return nil
	}
	proxies, err := wanted(ctx, r.env.Client, p.Object)
	if err != nil {
		return err
	}
	records := recordsOf(p.Object)
	for _, name := range slices.Sorted(maps.Keys(records)) {
		if old := records[name]; !slices.ContainsFunc(proxies, func(proxy *helmv1.HelmChartProxy) bool {
			return proxy.Name == name && proxy.Release() == old.Release && namespaceOf(proxy) == old.Namespace
		}) {
			err = errors.Join(err, about(name, r.remove(ctx, p, name, old)))
		}
	}
	for _, proxy := range proxies {
		if guard.PauseReason(proxy, nil) == "" {
			err = errors.Join(err, about(proxy.Name, r.ensure(ctx, p, proxy)))
		}
	}
	return err
}

func about(proxy string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("HelmChartProxy/%s: %w", proxy, err)
}

func namespaceOf(proxy *helmv1.HelmChartProxy) string {
	return cmp.Or(proxy.Spec.ReleaseNamespace, corev1.NamespaceDefault)
}

// note stores one record, or removes it if entry is nil.
func note(ctx context.Context, p *pass, name string, entry *record) error {
	records := recordsOf(p.Object)
	if delete(records, name); entry != nil {
		records[name] = *entry
	}
	var text []byte
	if len(records) > 0 {
		text, _ = json.Marshal(records) // records are plain values
	}
	guard.SetAnnotation(p.Object, recordAnnotation, string(text))
	return p.Save(ctx)
}

func (r releases) remove(ctx context.Context, p *pass, name string, old record) error {
	if !old.Once {
		job := chart.Job{Release: old.Release, Namespace: old.Namespace, Uninstall: true, Options: helmv1.HelmOptions{Uninstall: old.Uninstall}}
		if err := r.runOn(ctx, p.Object, job); err != nil {
			return err
		}
	}
	return note(ctx, p, name, nil)
}

func (r releases) ensure(ctx context.Context, p *pass, proxy *helmv1.HelmChartProxy) error {
	spec, records := proxy.Spec, recordsOf(p.Object)
	next := record{Release: proxy.Release(), Namespace: namespaceOf(proxy), Once: spec.ReconcileStrategy == helmv1.InstallOnce, Uninstall: spec.Options.Uninstall}
	for name, other := range records {
		if same := other.Release == next.Release && other.Namespace == next.Namespace; same && name != proxy.Name {
			return fault.Permanentf("HelmChartProxy/%s already has the release %s here; give this one another releaseName", name, next.Release)
		} else if !same && name == proxy.Name {
			return errors.New("its earlier release is still to be uninstalled")
		}
	}
	values, err := r.values(ctx, p.Object, spec.ValuesTemplate)
	last, known := records[proxy.Name]
	if err != nil || (last.satisfies(proxy) && (next.Once || last.Values == digest(values))) {
		return err
	}
	job := chart.Job{Release: next.Release, Namespace: next.Namespace, Repository: spec.RepoURL, Chart: spec.ChartName, Version: spec.Version, Values: values, Options: spec.Options}
	if spec.Credentials != nil {
		job.DockerConfig, err = r.secret(ctx, proxy.Namespace, spec.Credentials.Secret.Name, cmp.Or(spec.Credentials.Key, "config.json"))
	}
	if trust := spec.TLSConfig; trust != nil && err == nil {
		if job.SkipTLSVerify = trust.InsecureSkipTLSVerify; trust.CASecretRef != nil {
			job.CA, err = r.secret(ctx, proxy.Namespace, trust.CASecretRef.Name, "ca.crt")
		}
	}
	// Until the job has succeeded, the release is in no known state.
	if err == nil && (!known || last.Spec != "") {
		err = note(ctx, p, proxy.Name, &next)
	}
	if err == nil {
		err = r.runOn(ctx, p.Object, job)
	}
	if err != nil {
		return err
	}
	next.Spec, next.Values = digest(spec), digest(values)
	return note(ctx, p, proxy.Name, &next)
}

func (r releases) values(ctx context.Context, cluster *clusterv1.Cluster, text string) (json.RawMessage, error) {
	if !strings.Contains(text, "{{") {
		values, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			return nil, fault.Permanentf("spec.valuesTemplate is not YAML; correct it")
		}
		return values, nil
	}
	variables := map[string]any{"Cluster": cluster}
	for name, ref := range map[string]clusterv1.ContractVersionedObjectReference{"ControlPlane": cluster.Spec.ControlPlaneRef, "InfraCluster": cluster.Spec.InfrastructureRef} {
		if ref.IsDefined() {
			var err error
			if variables[name], err = r.catalog.Get(ctx, r.env.Client, cluster.Namespace, ref); err != nil {
				return nil, err
			}
		}
	}
	encoded, err := json.Marshal(variables)
	if err != nil {
		return nil, err
	}
	values, err := r.renderer.Render(ctx, text, encoded)
	if err != nil {
		return nil, fmt.Errorf("spec.valuesTemplate: %w", err)
	}
	return values, nil
}

func (r releases) secret(ctx context.Context, namespace, name, key string) ([]byte, error) {
	secret := &corev1.Secret{}
	if err := r.env.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, secret); err != nil {
		return nil, err
	} else if len(secret.Data[key]) == 0 {
		return nil, fmt.Errorf("the key %s is missing from Secret %s; add it", key, name)
	}
	return secret.Data[key], nil
}

func (r releases) runOn(ctx context.Context, cluster *clusterv1.Cluster, job chart.Job) (err error) {
	if job.Kubeconfig, err = r.secret(ctx, cluster.Namespace, cluster.Name+"-kubeconfig", "value"); err != nil {
		return err
	}
	if _, err := workload.ConfigFrom(job.Kubeconfig); err != nil {
		return fault.Mark(err, fault.Permanent)
	}
	return r.run(ctx, job)
}
