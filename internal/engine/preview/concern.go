package preview

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	helmv1 "github.com/bulkhead/bulkhead/api/helm/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/controller/charts"
	"github.com/bulkhead/bulkhead/internal/controller/topology"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// concerned returns the clusters that a change is about. Manifests often repeat what clusters
// share, such as add-ons or a class; left unchanged, those must not make one cluster wait for another.
func (p Planner) concerned(ctx context.Context, future client.Reader, edits []Edit, changed []client.Object) ([]*clusterv1.Cluster, error) {
	var named []client.Object
	for _, edit := range edits {
		named = append(named, edit.Object())
	}
	all, err := guard.List(ctx, future, p.Catalog.Scheme, &clusterv1.Cluster{})
	if err != nil {
		return nil, err
	}
	changedClass, err := classUsers(ctx, future, changed)
	if err != nil {
		return nil, err
	}
	namedClass, err := classUsers(ctx, future, named)
	if err != nil {
		return nil, err
	}
	var sure, sharing []*clusterv1.Cluster
	for _, cluster := range all {
		view, err := inspect.Load(ctx, future, p.Catalog, cluster)
		if err != nil {
			return nil, err
		}
		shared, err := p.sharedBy(ctx, future, view)
		if err != nil {
			return nil, err
		}
		switch {
		case slices.ContainsFunc(named, identities(view.Objects()).has), slices.ContainsFunc(changed, shared.has), changedClass.has(cluster):
			sure = append(sure, cluster)
		case slices.ContainsFunc(named, shared.has), namedClass.has(cluster):
			sharing = append(sharing, cluster)
		}
	}
	if len(sure) == 0 {
		return sharing, nil
	}
	return sure, nil
}

// classUsers returns the clusters whose class is, or is made from, one of the objects.
func classUsers(ctx context.Context, store client.Reader, objects []client.Object) (identitySet, error) {
	all := identitySet{}
	for _, obj := range objects {
		users, err := topology.Users(ctx, store, inspect.Kind(obj), obj)
		if err != nil {
			return nil, err
		}
		for _, cluster := range users {
			all[identify(cluster)] = true
		}
	}
	return all, nil
}

// Users returns a function that names a cluster which is staying and depends on a template, an add-on or credentials.
func (p Planner) Users(ctx context.Context, store client.Reader) (func(client.Object) string, error) {
	clusters, err := guard.List(ctx, store, p.Catalog.Scheme, &clusterv1.Cluster{})
	if err != nil {
		return nil, err
	}
	users := map[identity]string{}
	for _, cluster := range slices.Backward(clusters) {
		if !cluster.DeletionTimestamp.IsZero() {
			continue
		}
		view, err := inspect.Load(ctx, store, p.Catalog, cluster)
		if err != nil {
			return nil, err
		}
		shared, err := p.sharedBy(ctx, store, view)
		if err != nil {
			return nil, err
		}
		for id := range shared {
			users[id] = cluster.Name
		}
	}
	return func(obj client.Object) string { return users[identify(obj)] }, nil
}

// sharedBy names the objects that the cluster uses, and others may use too.
func (p Planner) sharedBy(ctx context.Context, store client.Reader, view *inspect.Cluster) (identitySet, error) {
	shared := identitySet{}
	p.addCredentials(ctx, store, view.Cluster, view.Infrastructure, shared)
	for _, group := range view.Groups {
		for _, ref := range group.Templates() {
			if group.Object.GetDeletionTimestamp().IsZero() {
				shared[identity{view.Namespace, ref.Kind, ref.Name}] = true
			}
		}
	}
	proxies, err := guard.List(ctx, store, p.Catalog.Scheme, &helmv1.HelmChartProxy{}, client.InNamespace(view.Namespace))
	if err != nil {
		return nil, err
	}
	for _, proxy := range proxies {
		if charts.Selects(proxy, view.Cluster) {
			shared[identify(proxy)] = true
		}
	}
	sets, err := guard.List(ctx, store, p.Catalog.Scheme, &addonsv1.ClusterResourceSet{}, client.InNamespace(view.Namespace))
	for _, set := range sets {
		selector, err := metav1.LabelSelectorAsSelector(&set.Spec.ClusterSelector)
		if err != nil || selector.Empty() || !selector.Matches(labels.Set(view.Labels)) {
			continue
		}
		shared[identify(set)] = true
		for _, resource := range set.Spec.Resources {
			shared[identity{view.Namespace, resource.Kind, resource.Name}] = true
		}
	}
	return shared, err
}

type identity struct{ namespace, kind, name string }

func identify(obj client.Object) identity {
	return identity{obj.GetNamespace(), inspect.Kind(obj), obj.GetName()}
}

type identitySet map[identity]bool

func identities(objects []client.Object) identitySet {
	set := identitySet{}
	for _, obj := range objects {
		set[identify(obj)] = true
	}
	return set
}

func (s identitySet) has(obj client.Object) bool { return s[identify(obj)] }
