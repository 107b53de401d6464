package addons

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

type setController struct{ env guard.Env }

func newSetController(env guard.Env) guard.Controller {
	c := setController{env}
	setsBeside := func(ctx context.Context, obj client.Object) []types.NamespacedName {
		return guard.Keys(ctx, env.Client, &resourceSet{}, nil, client.InNamespace(obj.GetNamespace()))
	}
	itself := func(_ context.Context, set *resourceSet) []types.NamespacedName {
		return []types.NamespacedName{client.ObjectKeyFromObject(set)}
	}
	return guard.Wrap(env, &resourceSet{}, guard.Reconciler[*resourceSet]{
		Name: "clusterresourceset", Finalizer: addonsv1.ClusterResourceSetFinalizer, IgnoreStatus: true,
		Reconcile: c.reconcile, Finalize: c.finalize,
		Watches: append(watchResources(env.Client, itself),
			guard.On[client.Object](&clusterv1.Cluster{}, setsBeside).If(guard.Edited),
			guard.On[client.Object](&binding{}, setsBeside)),
	})
}

func (c setController) reconcile(ctx context.Context, pass *guard.Pass[*resourceSet]) error {
	set := pass.Object
	set.Status.ObservedGeneration = set.Generation
	if _, err := metav1.LabelSelectorAsSelector(&set.Spec.ClusterSelector); err != nil {
		return fault.Invalid(field.NewPath("spec", "clusterSelector"), "%v; correct the selector", err)
	}
	clusters, err := guard.List(ctx, c.env.Client, c.env.Client.Scheme(), &clusterv1.Cluster{}, client.InNamespace(set.Namespace))
	if err != nil {
		return err
	}
	resources := readResources(ctx, c.env.Client, set)
	var waits []string
	var errs []error
	for _, r := range resources {
		if r.err != nil {
			waits = append(waits, r.err.Error())
			// A resource that is missing may be further down the same file.
			errs = append(errs, fault.Ignore(r.err, fault.NotFound))
		}
	}
	for _, cluster := range slices.DeleteFunc(clusters, func(cluster *clusterv1.Cluster) bool { return !selects(set, cluster) }) {
		bound, err := c.bind(ctx, cluster)
		errs = append(errs, err)
		if refusal := refusals(bound)[set.Name]; refusal != "" {
			waits = append(waits, fmt.Sprintf("Cluster %s: %s", cluster.Name, refusal))
			pass.Inherit("Cluster/"+cluster.Name, metav1.Condition{Type: guard.Retrying, Reason: addonsv1.ClusterResourceSetResourcesNotAppliedReason, Message: refusal})
		} else if slices.ContainsFunc(owed(set, bound, resources), func(r resource) bool { return r.err == nil }) {
			waits = append(waits, "waiting for Cluster "+cluster.Name)
		}
	}
	reason := addonsv1.ClusterResourceSetResourcesAppliedReason
	if len(waits) > 0 {
		reason = addonsv1.ClusterResourceSetResourcesNotAppliedReason
	}
	guard.SetCondition(set, addonsv1.ClusterResourceSetResourcesAppliedCondition, len(waits) == 0, reason, strings.Join(waits, "; "))
	return errors.Join(errs...)
}

// bind returns a cluster's binding, which it creates empty if there is none.
func (c setController) bind(ctx context.Context, cluster *clusterv1.Cluster) (*binding, error) {
	bound := &binding{}
	err := c.env.Client.Get(ctx, client.ObjectKeyFromObject(cluster), bound)
	if err == nil || client.IgnoreNotFound(err) != nil || guard.PauseReason(cluster, cluster) != "" {
		return bound, client.IgnoreNotFound(err)
	}
	bound.ObjectMeta = metav1.ObjectMeta{
		Namespace: cluster.Namespace, Name: cluster.Name, Labels: map[string]string{clusterv1.ClusterNameLabel: cluster.Name},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind, Name: cluster.Name, UID: cluster.UID}},
	}
	bound.Spec.ClusterName = cluster.Name
	if err := c.env.Client.Create(ctx, bound); client.IgnoreAlreadyExists(err) != nil {
		return bound, fmt.Errorf("create the binding of Cluster %s: %w", cluster.Name, err)
	}
	return bound, nil
}

// finalize forgets what the set applied, so that a new set of its name starts afresh. The clusters keep the objects.
func (c setController) finalize(ctx context.Context, pass *guard.Pass[*resourceSet]) (bool, error) {
	bindings, err := guard.List(ctx, c.env.Client, c.env.Client.Scheme(), &binding{}, client.InNamespace(pass.Object.Namespace))
	for _, bound := range bindings {
		err = errors.Join(err, client.IgnoreNotFound(guard.Edit(ctx, c.env, bound, func(bound *binding) { bound.RemoveBinding(pass.Object) })))
	}
	return err == nil, err
}
