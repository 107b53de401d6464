package topology

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest/classrules"
)

// inUseFinalizer keeps a class for its clusters in a store that has no admission to refuse the delete.
const inUseFinalizer = "bulkhead.dev/class-in-use"

type classPass = guard.Pass[*clusterv1.ClusterClass]

// Users lists the clusters that are built from a ClusterClass or a template, apart from those being deleted. The caller must not change them.
func Users(ctx context.Context, store client.Reader, kind string, obj metav1.Object) ([]*clusterv1.Cluster, error) {
	if kind == clusterv1.ClusterClassKind {
		return classrules.Clusters(ctx, store, client.ObjectKey{Namespace: obj.GetNamespace(), Name: obj.GetName()})
	}
	if !strings.HasSuffix(kind, clusterv1.TemplateSuffix) {
		return nil, nil
	}
	var classes clusterv1.ClusterClassList
	if err := store.List(ctx, &classes, client.InNamespace(obj.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list ClusterClasses: %w", err)
	}
	var keys []client.ObjectKey
	for i := range classes.Items {
		class := &classes.Items[i]
		if slices.ContainsFunc(classrules.Uses(class), func(use classrules.Use) bool { return use.Ref.Kind == kind && use.Ref.Name == obj.GetName() }) {
			keys = append(keys, client.ObjectKeyFromObject(class))
		}
	}
	return classrules.Clusters(ctx, store, keys...)
}

// CheckDelete refuses the deletion of a class, or of one of its templates, while a cluster is built from it.
func CheckDelete(ctx context.Context, store client.Reader, kind string, obj metav1.Object) error {
	users, err := Users(ctx, store, kind, obj)
	if len(users) == 0 {
		return err
	}
	first := slices.MinFunc(users, func(a, b *clusterv1.Cluster) int {
		return strings.Compare(client.ObjectKeyFromObject(a).String(), client.ObjectKeyFromObject(b).String())
	})
	who := "Cluster " + client.ObjectKeyFromObject(first).String()
	if len(users) > 1 {
		who += fmt.Sprintf(" and %d more", len(users)-1)
	}
	return fault.Permanentf("%s/%s is in use by %s; delete the clusters first, or move them to another class", kind, obj.GetName(), who)
}

func newClassController(env guard.Env) guard.Controller {
	classOf := func(_ context.Context, cluster *clusterv1.Cluster) []types.NamespacedName {
		if !cluster.Spec.Topology.IsDefined() {
			return nil
		}
		return []types.NamespacedName{cluster.GetClassKey()}
	}
	return guard.Wrap(env, &clusterv1.ClusterClass{}, guard.Reconciler[*clusterv1.ClusterClass]{
		Name: "clusterclass", Finalizer: inUseFinalizer, IgnoreStatus: true, Reconcile: reportVariables,
		Watches: []guard.Watch{guard.On(&clusterv1.Cluster{}, classOf).If(guard.Edited)},
		Finalize: func(ctx context.Context, pass *classPass) (bool, error) {
			err := CheckDelete(ctx, env.Client, clusterv1.ClusterClassKind, pass.Object)
			return err == nil, err
		},
	})
}

func reportVariables(_ context.Context, pass *classPass) error {
	class := pass.Object
	class.Status.ObservedGeneration, class.Status.Variables = class.Generation, nil
	if err := classrules.CheckVariables(class).Err(); err != nil {
		guard.SetCondition(class, clusterv1.ClusterClassVariablesReadyCondition, false, clusterv1.ClusterClassVariablesReadyVariableDiscoveryFailedReason, err.Error())
		return fault.Mark(err, fault.Permanent)
	}
	for _, variable := range class.Spec.Variables {
		class.Status.Variables = append(class.Status.Variables, clusterv1.ClusterClassStatusVariable{
			Name: variable.Name, DefinitionsConflict: new(false),
			Definitions: []clusterv1.ClusterClassStatusVariableDefinition{{
				From: clusterv1.VariableDefinitionFromInline, Required: variable.Required, Schema: variable.Schema,
			}},
		})
	}
	guard.SetCondition(class, clusterv1.ClusterClassVariablesReadyCondition, true, clusterv1.ClusterClassVariablesReadyReason, "")
	return nil
}
