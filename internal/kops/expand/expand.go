// Package expand keeps the Cluster API objects of a kops Cluster in step with it. Expand decides
// everything, and is shared by the commands and the controller.
package expand

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	helmv1 "github.com/bulkhead/bulkhead/api/helm/v1alpha1"
	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/topology"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/kops/translate"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Expansion is what a kops Cluster and its groups stand for.
type Expansion struct {
	// Objects is the final state, and Edits leads there from the store. Both are empty if there are errors.
	Objects []client.Object
	Edits   []topology.Edit
	// Findings has the Cluster's first, and then those of each group.
	Findings []Findings
}

// Findings is what is wrong with one kops object.
type Findings struct {
	Source client.Object
	rules.Findings
}

// Err returns all the errors as one, or nil.
func (e Expansion) Err() (err error) {
	for _, found := range e.Findings {
		if own := found.Err(); own != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", nameOf(found.Source), own))
		}
	}
	return err
}

func nameOf(obj client.Object) string { return reflect.TypeOf(obj).Elem().Name() + "/" + obj.GetName() }

func madeKinds() []client.Object {
	return []client.Object{
		&clusterv1.Cluster{}, &awsv1.AWSCluster{}, &controlplanev1.KubeadmControlPlane{}, &awsv1.AWSMachineTemplate{},
		&clusterv1.MachinePool{}, &awsv1.AWSMachinePool{}, &bootstrapv1.KubeadmConfig{}, &helmv1.HelmChartProxy{},
	}
}

// made lists the stored objects that were translated from a cluster.
func made(ctx context.Context, store client.Reader, source client.Object) (all []client.Object, err error) {
	for _, kind := range madeKinds() {
		objects, err := guard.List(ctx, store, manifest.Scheme(), kind, client.InNamespace(source.GetNamespace()), client.MatchingLabels{kopsv1.MadeForLabel: source.GetName()})
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

// Groups lists a cluster's InstanceGroups, those that are being deleted too.
func Groups(ctx context.Context, store client.Reader, cluster client.ObjectKey) ([]*kopsv1.InstanceGroup, error) {
	return guard.List(ctx, store, manifest.Scheme(), &kopsv1.InstanceGroup{}, client.InNamespace(cluster.Namespace), client.MatchingLabels{kopsv1.ClusterLabel: cluster.Name})
}

func isGoing[T client.Object](obj T) bool { return !obj.GetDeletionTimestamp().IsZero() }

// Expand writes nothing. What a person must mend is in the findings; the error is for what may pass.
func Expand(ctx context.Context, store client.Reader, catalog contract.Catalog, source *kopsv1.Cluster) (Expansion, error) {
	if isGoing(source) {
		return Expansion{}, nil
	}
	groups, err := Groups(ctx, store, client.ObjectKeyFromObject(source))
	if err != nil {
		return Expansion{}, err
	}
	stored, err := made(ctx, store, source)
	if err != nil {
		return Expansion{}, err
	}
	groups = slices.DeleteFunc(groups, isGoing)
	e := expander{store: store, catalog: catalog, stored: stored, Result: translate.Cluster(source, groups)}
	if !e.Failed() {
		for _, part := range e.Parts {
			if err := e.compare(ctx, part); err != nil {
				return Expansion{}, err
			}
		}
		e.dropUnwanted()
	}
	if e.Failed() {
		e.expansion = Expansion{}
	}
	e.expansion.Findings = []Findings{{source, distinct(*e.Findings[source])}}
	for _, group := range groups {
		e.expansion.Findings = append(e.expansion.Findings, Findings{group, distinct(*e.Findings[group])})
	}
	return e.expansion, nil
}

// distinct drops repeats, since each group reads the cluster's settings again.
func distinct(found rules.Findings) rules.Findings {
	once := func(all []rules.Finding) (kept []rules.Finding) {
		for _, finding := range all {
			if !slices.Contains(kept, finding) {
				kept = append(kept, finding)
			}
		}
		return kept
	}
	return rules.Findings{Errors: once(found.Errors), Warnings: once(found.Warnings)}
}

type expander struct {
	translate.Result
	store     client.Reader
	catalog   contract.Catalog
	stored    []client.Object
	expansion Expansion
}

func find(objects []client.Object, like client.Object) client.Object {
	if i := slices.IndexFunc(objects, func(obj client.Object) bool { return nameOf(obj) == nameOf(like) }); i >= 0 {
		return objects[i]
	}
	return nil
}

func (e *expander) compare(ctx context.Context, part translate.Part) error {
	found, stored, waits := e.Findings[part.Source], find(e.stored, part.Object), e.awaitsControlPlane(part)
	if stored == nil {
		other, _ := part.Object.DeepCopyObject().(client.Object)
		if err := e.store.Get(ctx, client.ObjectKeyFromObject(other), other); client.IgnoreNotFound(err) != nil {
			return err
		} else if err == nil {
			found.Refuse(nil, "%s exists, and was not made from this cluster; delete it, or choose another name", nameOf(other))
		}
	} else if isGoing(stored) {
		stored, waits = nil, nameOf(stored)+" is still being deleted"
	}
	edit, err := topology.Foretell(e.catalog, part.Object, stored)
	if err != nil {
		return err
	}
	e.expansion.Objects = append(e.expansion.Objects, edit.After)
	if stored != nil && equality.Semantic.DeepEqual(stored, edit.After) {
		return nil
	}
	edit.Waits = waits
	e.expansion.Edits = append(e.expansion.Edits, edit)
	for _, finding := range manifest.Validate(edit.After, stored).Errors {
		if _, isPlane := edit.After.(*controlplanev1.KubeadmControlPlane); isPlane && finding.Field == "spec.version" {
			found.Errors = append(found.Errors, rules.Finding{Field: "spec.kubernetesVersion", Message: finding.Message})
		} else {
			found.Errors = append(found.Errors, rules.Finding{Field: "spec", Message: fmt.Sprintf("as %s: %s", nameOf(edit.After), finding)})
		}
	}
	return nil
}

// awaitsControlPlane holds a node group back until the control plane runs the version that it is to have.
func (e *expander) awaitsControlPlane(part translate.Part) string {
	if part.Object.GetLabels()[kopsv1.GroupLabel] == "" {
		return ""
	}
	for _, other := range e.Parts {
		if wanted, ok := other.Object.(*controlplanev1.KubeadmControlPlane); ok {
			if plane, ok := find(e.stored, wanted).(*controlplanev1.KubeadmControlPlane); ok && plane.Status.Version != "" && plane.Status.Version != wanted.Spec.Version {
				return "the control plane upgrades first"
			}
		}
	}
	return ""
}

// dropUnwanted leaves a pool's parts to the pool, which takes them along once its instances are gone.
func (e *expander) dropUnwanted() {
	for _, obj := range e.stored {
		switch obj.(type) {
		case *clusterv1.MachinePool, *helmv1.HelmChartProxy:
			if find(e.expansion.Objects, obj) == nil && !isGoing(obj) {
				e.expansion.Edits = append(e.expansion.Edits, topology.Edit{Before: obj})
			}
		}
	}
}
