package topology

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/manifest/classrules"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/template/patching"
)

// templateRoot is where a template keeps the object that is made from it.
var templateRoot = patching.Pointer{"spec", "template"}

// part is one object that the topology asks for.
type part struct {
	// object has the fields that the class sets, and no others.
	object client.Object
	// source is the template that it came from, if any, and root its place in that template.
	source *patched
	root   patching.Pointer
	// path is the part of the topology that asks for it.
	path *field.Path
	// group is the stored control plane or deployment that it belongs to, if any.
	group client.Object
	turn  turn
}

// madeRef refers to the object that a template's spec.template describes.
func madeRef(use classrules.Use, name string) clusterv1.ContractVersionedObjectReference {
	ref := copyRef(use, name)
	ref.Kind = strings.TrimSuffix(ref.Kind, clusterv1.TemplateSuffix)
	return ref
}

// copyRef refers to a cluster's own copy of a template.
func copyRef(use classrules.Use, name string) clusterv1.ContractVersionedObjectReference {
	ref := use.Reference()
	ref.Name = name
	return ref
}

// fromTemplate makes the object that ref names: a copy of the patched template, or the object inside it.
func (e *expander) fromTemplate(source *patched, ref clusterv1.ContractVersionedObjectReference) (*part, error) {
	obj, err := e.catalog.New(ref.GroupKind())
	if err != nil {
		return nil, err
	}
	p, form := &part{object: obj, source: source, path: topologyPath}, fields{"spec": source.form["spec"]}
	if ref.Kind != source.use.Ref.Kind {
		p.root, form = templateRoot, jsonform.Map(source.form, "spec.template")
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(form, obj); err != nil {
		return nil, err
	}
	e.mark(obj, ref.Name, clusterv1.ObjectMeta{Annotations: map[string]string{
		clusterv1.TemplateClonedFromNameAnnotation:      source.use.Ref.Name,
		clusterv1.TemplateClonedFromGroupKindAnnotation: source.use.Ref.GroupVersionKind().GroupKind().String(),
	}})
	for _, change := range source.document.Lasting() {
		if path, _ := patching.ParsePointer(change.Path); len(path) > len(p.root) && p.root.Holds(path) {
			e.result.Origins = append(e.result.Origins, Origin{Object: nameOf(obj), Field: dotted(path[len(p.root):]), Patch: change.Patch})
		}
	}
	return p, nil
}

func dotted(pointer patching.Pointer) string {
	var path *field.Path
	for _, token := range pointer {
		if path != nil && (token == "-" || strings.Trim(token, "0123456789") == "") {
			path = path.Key(token)
		} else {
			path = jsonform.Child(path, token)
		}
	}
	return path.String()
}

// mark names an object, adds metadata to what it has, and makes it the Cluster's.
func (e *expander) mark(obj client.Object, name string, metadata clusterv1.ObjectMeta) {
	merged := e.ownMetadata(clusterv1.ObjectMeta{Labels: obj.GetLabels(), Annotations: obj.GetAnnotations()}, metadata)
	obj.SetNamespace(e.cluster.Namespace)
	obj.SetName(name)
	obj.SetLabels(merged.Labels)
	obj.SetAnnotations(merged.Annotations)
	if e.cluster.UID != "" {
		obj.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(e.cluster, clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind))})
	}
}

// ownMetadata merges layers of metadata, of which the last wins, under the labels of all that a class makes.
func (e *expander) ownMetadata(layers ...clusterv1.ObjectMeta) clusterv1.ObjectMeta {
	own := clusterv1.ObjectMeta{Labels: map[string]string{clusterv1.ClusterNameLabel: e.cluster.Name, clusterv1.ClusterTopologyOwnedLabel: ""}}
	var merged clusterv1.ObjectMeta
	for _, layer := range slices.Concat(layers, []clusterv1.ObjectMeta{own}) {
		merged.Labels, merged.Annotations = labels.Merge(merged.Labels, layer.Labels), labels.Merge(merged.Annotations, layer.Annotations)
	}
	return merged
}

// listOr returns the first list that is set.
func listOr[T any](lists ...[]T) []T {
	for _, list := range lists {
		if list != nil {
			return list
		}
	}
	return nil
}
