package charts

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	helmv1 "github.com/bulkhead/bulkhead/api/helm/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// uninstallWait bounds how long an unreachable cluster holds a delete. Its record still gets the release uninstalled later.
const uninstallWait = 2 * time.Minute

type proxyPass = guard.Pass[*helmv1.HelmChartProxy]

func newProxyController(env guard.Env) guard.Controller {
	clustersOf := func(ctx context.Context, p *proxyPass) ([]*clusterv1.Cluster, error) {
		return guard.List(ctx, env.Client, manifest.Scheme(), &clusterv1.Cluster{}, client.InNamespace(p.Object.Namespace), client.UnsafeDisableDeepCopy)
	}
	return guard.Wrap(env, &helmv1.HelmChartProxy{}, guard.Reconciler[*helmv1.HelmChartProxy]{
		Name: "helmchartproxy", Finalizer: helmv1.Finalizer, IgnoreStatus: true,
		Reconcile: func(ctx context.Context, p *proxyPass) error {
			clusters, err := clustersOf(ctx, p)
			if err == nil {
				report(p.Object, clusters)
			}
			return err
		},
		Finalize: func(ctx context.Context, p *proxyPass) (bool, error) {
			clusters, err := clustersOf(ctx, p)
			installed := slices.ContainsFunc(clusters, func(cluster *clusterv1.Cluster) bool {
				return recordsOf(cluster)[p.Object.Name].Release != "" && cluster.DeletionTimestamp.IsZero()
			})
			return err == nil && (!installed || time.Since(p.Object.DeletionTimestamp.Time) > uninstallWait), err
		},
		Watches: []guard.Watch{guard.On(&clusterv1.Cluster{}, func(ctx context.Context, cluster *clusterv1.Cluster) []types.NamespacedName {
			return guard.Keys(ctx, env.Client, &helmv1.HelmChartProxy{}, nil, client.InNamespace(cluster.Namespace))
		}).If(guard.Edited)},
	})
}

func report(proxy *helmv1.HelmChartProxy, clusters []*clusterv1.Cluster) {
	var lacking []string
	proxy.Status.MatchingClusters, proxy.Status.ObservedGeneration = nil, proxy.Generation
	for _, cluster := range clusters {
		if !Selects(proxy, cluster) {
			continue
		}
		proxy.Status.MatchingClusters = append(proxy.Status.MatchingClusters,
			corev1.ObjectReference{APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind, Namespace: cluster.Namespace, Name: cluster.Name})
		if !recordsOf(cluster)[proxy.Name].satisfies(proxy) {
			lacking = append(lacking, cluster.Name)
		}
	}
	if len(lacking) == 0 {
		guard.SetCondition(proxy, clusterv1.ReadyCondition, true, clusterv1.ReadyReason, "")
	} else {
		guard.SetCondition(proxy, clusterv1.ReadyCondition, false, clusterv1.NotReadyReason, "not yet installed on "+strings.Join(lacking[:min(len(lacking), 5)], ", "))
	}
}
