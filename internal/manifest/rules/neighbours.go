package rules

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Catalog knows every kind that Bulkhead implements.
type Catalog interface {
	// New returns an empty object in the stored version. Its error ends with the way out.
	New(schema.GroupKind) (client.Object, error)
}

// Neighbours checks one object's references to the others in its namespace.
type Neighbours struct {
	Store     client.Reader
	Kinds     Catalog
	Complete  bool
	Namespace string
	Found     *Findings
}

// Role is what a reference must point at.
type Role struct {
	Group, KindSuffix string
}

const infrastructureGroup = "infrastructure.cluster.x-k8s.io"

// The roles of Cluster API's references.
var (
	InfrastructureCluster         = Role{infrastructureGroup, "Cluster"}
	InfrastructureMachine         = Role{infrastructureGroup, "Machine"}
	InfrastructureMachineTemplate = Role{infrastructureGroup, "MachineTemplate"}
	InfrastructurePool            = Role{infrastructureGroup, "MachinePool"}
	BootstrapConfig               = Role{"bootstrap.cluster.x-k8s.io", "Config"}
	BootstrapConfigTemplate       = Role{"bootstrap.cluster.x-k8s.io", "ConfigTemplate"}
	ControlPlane                  = Role{"controlplane.cluster.x-k8s.io", "ControlPlane"}
)

// Follow checks that ref names an object that exists, of a kind that can play the role.
func (n Neighbours) Follow(ctx context.Context, path *field.Path, ref clusterv1.ContractVersionedObjectReference, role Role) error {
	if ref.Kind == "" || ref.Name == "" {
		return nil
	}
	obj, err := n.Kinds.New(schema.GroupKind{Group: ref.APIGroup, Kind: ref.Kind})
	if err != nil {
		n.Found.Refuse(path.Child("kind"), "%v", err)
		return nil
	}
	if ref.APIGroup != role.Group || !strings.HasSuffix(ref.Kind, role.KindSuffix) {
		n.Found.Refuse(path.Child("kind"), "%s cannot be used here; refer to a kind in %s whose name ends in %s", ref.Kind, role.Group, role.KindSuffix)
		return nil
	}
	_, err = n.Need(ctx, path.Child("name"), ref.Kind, ref.Name, obj)
	return err
}

// Need reads an object without which nothing can be built, and reports whether it exists.
func (n Neighbours) Need(ctx context.Context, path *field.Path, kind, name string, into client.Object) (bool, error) {
	exists, err := n.Get(ctx, name, into)
	switch {
	case exists || err != nil || name == "":
	case n.Complete:
		n.Found.Refuse(path, "there is no %s %q in namespace %s; add it, or correct the name", kind, name, n.Namespace)
	default:
		n.Found.Warn(path, "%s %q was not found in namespace %s; apply it too, unless it is stored already", kind, name, n.Namespace)
	}
	return exists, err
}

// Expect warns of an object that is missing, but that may well be added later.
func (n Neighbours) Expect(ctx context.Context, path *field.Path, kind, name string, into client.Object) error {
	n.Complete = false
	_, err := n.Need(ctx, path, kind, name, into)
	return err
}

// Get reads an object, and reports whether it exists.
func (n Neighbours) Get(ctx context.Context, name string, into client.Object) (bool, error) {
	if name == "" {
		return false, nil
	}
	err := n.Store.Get(ctx, client.ObjectKey{Namespace: n.Namespace, Name: name}, into)
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("read %s/%s: %w", n.Namespace, name, err)
	}
	return err == nil, nil
}

// List reads the namespace's objects of one kind. The caller must not change them.
func (n Neighbours) List(ctx context.Context, into client.ObjectList) error {
	if err := n.Store.List(ctx, into, client.InNamespace(n.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list namespace %s: %w", n.Namespace, err)
	}
	return nil
}
