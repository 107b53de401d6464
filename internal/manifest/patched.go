package manifest

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/manifest/classrules"
	"github.com/bulkhead/bulkhead/internal/manifest/crdschema"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Restore brings an object that a class has patched back to the stored version, in place.
// It refuses unknown fields and values of the wrong type, which a conversion would drop unseen.
func Restore(obj map[string]any) rules.Findings {
	var found rules.Findings
	k, version, trouble := known().lookUp(obj)
	if trouble != nil {
		return rules.Findings{Errors: []rules.Finding{*trouble}}
	}
	if schema := k.definition().schemas[version]; schema != nil {
		schema.Shape(obj, &found)
	}
	k.toStored(obj, version, &found)
	k.schema().DropEmpty(obj)
	jsonform.Decode(obj, k.empty(), &found)
	return found
}

// SchemaOf returns the schema of a known kind's stored version.
func SchemaOf(obj client.Object) *crdschema.Schema { return known().of(obj).schema() }

// CheckChange runs the rules that need both another object and the old state: those of a class's variables that use oldSelf.
func CheckChange(ctx context.Context, store client.Reader, obj, old client.Object) (rules.Findings, error) {
	k := known().of(obj)
	if k == nil || k.stored != clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind) || isNil(old) || obj.GetDeletionTimestamp() != nil {
		return rules.Findings{}, nil
	}
	typed := func(obj client.Object) *clusterv1.Cluster {
		if _, loose := obj.(runtime.Unstructured); loose {
			obj = k.view(obj, &rules.Findings{}).typed
		}
		cluster, _ := obj.(*clusterv1.Cluster)
		return cluster
	}
	return classrules.CheckChange(ctx, store, typed(obj), typed(old))
}
