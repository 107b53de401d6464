package transfer

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Adopter gives one cluster's cloud resources to its objects. See contract.Handover.
type Adopter func(ctx context.Context, future *manifest.Set, cluster *clusterv1.Cluster, original contract.Originals) error

// upstreamKinds lists every kind of Cluster API's that a cluster has, in its stored version, which needs no webhook to be read.
func upstreamKinds(ctx context.Context, store client.Reader) ([]schema.GroupVersionKind, error) {
	var definitions apiextensionsv1.CustomResourceDefinitionList
	if err := store.List(ctx, &definitions); err != nil {
		return nil, fmt.Errorf("list the source's CRDs: %w", err)
	}
	kinds := slices.DeleteFunc(manifest.Kinds(), func(kind schema.GroupVersionKind) bool { return kind.Group != "" })
	for _, definition := range definitions.Items {
		group := definition.Spec.Group
		if !strings.HasSuffix(group, clusterKind.Group) || strings.HasPrefix(group, "clusterctl.") || strings.HasPrefix(group, "operator.") {
			continue
		}
		for _, version := range definition.Spec.Versions {
			if version.Storage {
				kinds = append(kinds, schema.GroupVersionKind{Group: group, Version: version.Name, Kind: definition.Spec.Names.Kind})
			}
		}
	}
	return kinds, nil
}

// folded are the kinds whose facts a provider reads while it adopts, and which Bulkhead then does without.
var folded = []string{"OpenStackServer"}

// translate turns Cluster API's objects into Bulkhead's, with the cloud's resources in their journals.
func translate(ctx context.Context, originals parcel, adopt Adopter) (parcel, manifest.Problems, error) {
	future := manifest.NewSet()
	var problems manifest.Problems
	for _, original := range originals.sorted() {
		at := placeOf(original)
		known := slices.ContainsFunc(manifest.Kinds(), func(kind schema.GroupVersionKind) bool { return kind.GroupKind() == at.kind })
		// What belongs to no cluster is missed later if a cluster refers to it.
		if slices.Contains(folded, at.kind.Kind) || (!known && originals.clusterOf(original) == nil) {
			continue
		}
		obj, found, err := translateObject(original)
		if err != nil {
			return nil, nil, fmt.Errorf("read %s: %w", at, err)
		}
		if problems = append(problems, found...); obj != nil {
			future.Put(obj)
		}
	}
	if problems.HasErrors() {
		return nil, problems, nil
	}
	for _, cluster := range parcelOf(future.Objects()).clusters() {
		typed, _ := cluster.(*clusterv1.Cluster)
		err := adopt(ctx, future, typed, func(kind, name string) map[string]any {
			if obj := originals[place{schema.GroupKind{Group: typed.Spec.InfrastructureRef.APIGroup, Kind: kind}, client.ObjectKey{Namespace: typed.Namespace, Name: name}}]; obj != nil {
				return fieldsOf(obj)
			}
			return nil
		})
		if err != nil {
			problems = append(problems, manifest.Problem{Severity: manifest.Error, Object: placeOf(cluster).String(), Message: err.Error()})
		}
	}
	return parcelOf(future.Objects()), problems, ctx.Err()
}

func translateObject(original client.Object) (client.Object, manifest.Problems, error) {
	text, err := json.Marshal(original)
	if err != nil {
		return nil, nil, err
	}
	documents, all := manifest.Read([]manifest.Source{{Data: text}}, original.GetNamespace())
	var problems manifest.Problems
	for _, problem := range all {
		// Reading drops the owners, without which a control plane's machine looks hand-made.
		aboutOwners := problem.Field == "metadata.ownerReferences" ||
			(len(original.GetOwnerReferences()) > 0 && problem.Field == "metadata.labels["+clusterv1.MachineControlPlaneLabel+"]")
		if problem.Severity != manifest.Notice && !aboutOwners {
			problem.File, problem.Line, problem.Object = "", 0, placeOf(original).String()
			problems = append(problems, problem)
		}
	}
	if !original.GetDeletionTimestamp().IsZero() {
		problems = append(problems, manifest.Problem{Severity: manifest.Error, Object: placeOf(original).String(), Message: "it is being deleted; let Cluster API finish that first"})
	}
	if len(documents) == 0 || problems.HasErrors() {
		return nil, problems, nil
	}
	obj := documents[0].Object
	obj.SetUID(original.GetUID())
	obj.SetGeneration(original.GetGeneration())
	obj.SetCreationTimestamp(original.GetCreationTimestamp())
	obj.SetOwnerReferences(original.GetOwnerReferences())
	// Bulkhead's controllers add their own, and nothing would remove the others.
	obj.SetFinalizers(nil)
	if cluster, ok := obj.(*clusterv1.Cluster); ok {
		if cluster.Annotations[pausedForMove] != "" {
			cluster.Spec.Paused = nil
		}
		delete(cluster.Annotations, pausedForMove)
		delete(cluster.Annotations, guard.TransitAnnotation)
	}
	return obj, problems, carryStatus(original, obj, documents[0].Applied.GetAPIVersion())
}

// carryStatus is for Cluster API's core kinds, whose types Bulkhead shares. Providers work theirs out from the cloud.
func carryStatus(original, obj client.Object, apiVersion string) error {
	if group := placeOf(original).kind.Group; group == "" || strings.HasPrefix(group, "infrastructure.") {
		return nil
	}
	converted, err := manifest.Convert(fieldsOf(original), apiVersion)
	if err != nil {
		return err
	}
	form := fieldsOf(obj)
	form["status"] = converted["status"]
	unstructured.RemoveNestedField(form, "status", "deprecated")
	return runtime.DefaultUnstructuredConverter.FromUnstructured(form, obj)
}
