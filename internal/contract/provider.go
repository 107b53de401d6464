// Package contract is all that core controllers, commands and cloud providers know of each other.
package contract

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// ProtectionAnnotation on a Cluster makes every request to delete it fail.
const ProtectionAnnotation = "bulkhead.dev/deletion-protection"

// NetworkPluginReason is the reason of a Machine's NodeReady condition while its Node lacks only a network plug-in.
const NetworkPluginReason = "WaitingForNetworkPlugin"

// IdentityHomes are the namespaces that hold the Secrets of identities, which have none of their own, in the order
// that they are searched. Tenants cannot write to them, so they cannot swap an identity's keys.
var IdentityHomes = []string{"bulkhead-system", "capa-system"}

// Provider builds clusters and machines on one cloud.
type Provider interface {
	Kinds() Kinds
	Controllers(guard.Env) []guard.Controller
	// Preview reads the cloud, writes nothing, and reports what the controllers would do.
	// What the user can mend is a problem in the report; the error is for a cloud that cannot be read.
	Preview(context.Context, Proposal) (plan.Report, error)
	// Adopt reads the cloud and writes nothing to it.
	Adopt(context.Context, Handover) error
}

// Kinds describes a provider's kinds, in their stored versions. Each has a
// template kind, whose name is its own with "Template" added.
type Kinds struct {
	Cluster, Machine schema.GroupVersionKind
	// Pool is empty for a provider that has none.
	Pool schema.GroupVersionKind
	// InPlace lists the top-level fields of a machine's spec that can change without replacing it.
	InPlace []string
	// Effective returns a machine's spec without the values that only repeat a default, and with
	// unordered lists sorted, so that specs with the same meaning are equal. It may change its argument.
	Effective func(spec map[string]any) map[string]any
}

// Proposal is one cluster as it would be after an apply or a delete.
type Proposal struct {
	// Store holds every object as it would be then, Secrets and identities included.
	Store   client.Reader
	Cluster *clusterv1.Cluster
	// Infrastructure is the provider's cluster object. A new one has no UID.
	Infrastructure client.Object
	// Deleting says that the whole cluster goes.
	Deleting bool
	Machines []PlannedMachine
	Pools    []PlannedPool
}

// Fate is what a change does to a machine.
type Fate int

const (
	// Stays is a machine that is kept, perhaps with changes in place.
	Stays Fate = iota
	// Arrives is a machine that does not exist yet.
	Arrives
	// Leaves is a machine that is deleted.
	Leaves
)

// PlannedMachine is one machine of a proposal. Those that arrive have placeholder names.
type PlannedMachine struct {
	Fate    Fate
	Machine *clusterv1.Machine
	// Infrastructure is the provider's machine object, with any changes in place already made.
	// It is nil for a stored machine whose object is missing.
	Infrastructure client.Object
	// Source is where its settings come from, as "Kind/name", and SourcePath is their field
	// path there: "spec.template.spec" in a template. Findings point at them.
	Source, SourcePath string
	// Group is the owner that manages it, as "Kind/name", or empty.
	Group string
}

// SpreadControlPlane places a new cluster's control plane in the zones that its infrastructure will have, which no forecast can know.
func (p Proposal) SpreadControlPlane(zones []clusterv1.FailureDomain) {
	zones = slices.DeleteFunc(zones, func(zone clusterv1.FailureDomain) bool { return !ptr.Deref(zone.ControlPlane, false) })
	next := 0
	for _, planned := range p.Machines {
		if planned.Fate != Arrives || planned.Group == "" || len(zones) == 0 || planned.Machine.Spec.FailureDomain != "" {
			continue
		}
		if _, controls := planned.Machine.Labels[clusterv1.MachineControlPlaneLabel]; controls {
			planned.Machine.Spec.FailureDomain = zones[next%len(zones)].Name
			next++
		}
	}
}

// Forecast is what a group of machines will come to.
type Forecast struct {
	Machines []PlannedMachine
	// Notes tell what follows in later steps, such as which settings replace how many machines.
	Notes []plan.Finding
}
