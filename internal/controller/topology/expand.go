// Package topology builds clusters from a ClusterClass. Expand decides everything, and is shared
// by the commands and the controller, which only writes what Expand has rendered and checked.
package topology

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest/classrules"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
	"github.com/bulkhead/bulkhead/internal/template"
)

// expandDeadline stops a class whose templates each stay just under their own cap.
const expandDeadline = 30 * time.Second

var (
	topologyPath = field.NewPath("spec", "topology")
	errTooSlow   = errors.New("the class took too long")
)

// Expansion is what a class makes of one Cluster.
type Expansion struct {
	// Objects holds the Cluster, with its references and defaulted variables, and then all that it is made of, once every edit is made.
	Objects []client.Object
	// Edits leads from the store to that state, in order. It is empty once they agree, and if there are errors.
	Edits []Edit
	// Origins says which patch set each patched field.
	Origins []Origin
	// Findings has paths within the Cluster.
	Findings rules.Findings
	// Incomplete marks errors that only say that the class, or one of its templates, is missing.
	Incomplete bool

	// deferred names the groups that an annotation keeps on their old version.
	deferred []string
	// upgrading names what is on its way to the topology's version.
	upgrading string
}

// Edit is one object before and after a change. Before is nil for a new one, and After for a deleted one.
type Edit struct {
	Before, After client.Object
	// Waits says what must happen first, and is empty for an edit that is due now.
	Waits string

	// intent holds only the fields that the class sets.
	intent map[string]any
	// group is the stored control plane or deployment whose machines the edit may replace.
	group client.Object
}

// Origin is a field that a patch set or removed.
type Origin struct {
	// Object is "Kind/name".
	Object string
	// Field is in the API version that the patch was written for.
	Field string
	Patch string
}

// expander holds what one expansion reads and has made so far.
type expander struct {
	store    client.Reader
	catalog  contract.Catalog
	renderer *template.Renderer

	class *clusterv1.ClusterClass
	// cluster is a copy, which gains its references and defaults.
	cluster   *clusterv1.Cluster
	variables classrules.Variables
	stored    inventory
	parts     []*part
	result    Expansion
}

// Expand works out the objects of a Cluster that has a topology. It writes nothing, and gives the same
// answer for the same store. What a person must mend is in the findings; the error is for what may pass.
func Expand(ctx context.Context, store client.Reader, catalog contract.Catalog, renderer *template.Renderer, cluster *clusterv1.Cluster) (Expansion, error) {
	if !cluster.Spec.Topology.IsDefined() || !cluster.DeletionTimestamp.IsZero() {
		return Expansion{}, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, expandDeadline, errTooSlow)
	defer cancel()
	e := &expander{store: store, catalog: catalog, renderer: renderer, class: &clusterv1.ClusterClass{}, cluster: cluster.DeepCopy()}
	err := e.expand(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errTooSlow) {
		err = fault.Permanentf("its patches took more than %s in all; give it fewer or simpler templates", expandDeadline)
	}
	found := &e.result.Findings
	if fault.IsPermanent(err) {
		found.Refuse(topologyPath, "class %s: %v", cluster.Spec.Topology.ClassRef.Name, err)
	} else if err != nil {
		return Expansion{}, fmt.Errorf("class %s: %w", cluster.Spec.Topology.ClassRef.Name, err)
	}
	if len(found.Errors) > 0 {
		return Expansion{Findings: *found, Incomplete: e.result.Incomplete}, nil
	}
	e.result.Objects = append([]client.Object{e.cluster}, e.result.Objects...)
	if !equality.Semantic.DeepEqual(cluster, e.cluster) {
		// References go first, so that a delete at any later moment finds all that has been made.
		e.result.Edits = append([]Edit{{Before: cluster, After: e.cluster}}, e.result.Edits...)
	}
	return e.result, nil
}

func (e *expander) expand(ctx context.Context) error {
	found, key := &e.result.Findings, e.cluster.GetClassKey()
	if err := e.store.Get(ctx, key, e.class); apierrors.IsNotFound(err) {
		e.result.Incomplete = true
		found.Refuse(topologyPath.Child("classRef", "name"), "there is no ClusterClass %q in namespace %s; add it, or correct the name", key.Name, key.Namespace)
		return nil
	} else if err != nil {
		return err
	}
	classrules.CheckTopology(e.class, e.cluster, found)
	if e.variables = classrules.ResolveVariables(e.class, e.cluster, nil, found); len(found.Errors) > 0 {
		return nil
	}
	classrules.DefaultVariables(e.class, e.cluster)

	var err error
	if e.stored, err = takeInventory(ctx, e.store, e.catalog, e.cluster); err != nil {
		return err
	}
	turns := e.orderUpgrade()
	if err := e.addInfrastructure(ctx); err != nil {
		return err
	}
	if err := e.addControlPlane(ctx); err != nil {
		return err
	}
	for i := range e.cluster.Spec.Topology.Workers.MachineDeployments {
		if err := e.addGroup(ctx, i, turns[i]); err != nil {
			return err
		}
	}
	for i := range e.cluster.Spec.Topology.Workers.MachinePools {
		if err := e.addPool(ctx, i, turns[len(e.cluster.Spec.Topology.Workers.MachineDeployments)+i]); err != nil {
			return err
		}
	}
	for _, p := range e.parts {
		if err := e.compare(ctx, p); err != nil {
			return err
		}
	}
	e.dropUnwanted()
	return nil
}
