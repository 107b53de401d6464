package topology

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/manifest/classrules"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// turn says when a group's deployment and templates may change. The zero value is now.
// A group that awaits its upgrade gets no other change either, or its machines would be replaced twice.
type turn struct {
	waits    string
	deferred bool
}

// workers is a deployment or a pool of the topology, as an upgrade sees it.
type workers struct {
	name        string
	path        *field.Path
	annotations map[string]string
	// stored is nil for one that is still to be made.
	stored   client.Object
	version  string
	versions []clusterv1.StatusVersion
}

// workerGroups lists the deployments and then the pools, which is the order in which they upgrade.
func (e *expander) workerGroups() (groups []workers) {
	asked, path := e.cluster.Spec.Topology.Workers, topologyPath.Child("workers")
	for i, group := range asked.MachineDeployments {
		w := workers{name: group.Name, path: path.Child("machineDeployments").Index(i), annotations: group.Metadata.Annotations}
		if stored := e.stored.deployment(group.Name); stored != nil {
			w.stored, w.version, w.versions = stored, stored.Spec.Template.Spec.Version, stored.Status.Versions
		}
		groups = append(groups, w)
	}
	for i, group := range asked.MachinePools {
		w := workers{name: group.Name, path: path.Child("machinePools").Index(i), annotations: group.Metadata.Annotations}
		if stored := e.stored.pool(group.Name); stored != nil {
			w.stored, w.version, w.versions = stored, stored.Spec.Template.Spec.Version, stored.Status.Versions
		}
		groups = append(groups, w)
	}
	return groups
}

// orderUpgrade gives each of the topology's groups its turn. The control plane never waits, so that a bad version can always be corrected.
func (e *expander) orderUpgrade() []turn {
	groups, target := e.workerGroups(), e.cluster.Spec.Topology.Version
	slots, _ := classrules.Concurrency(e.cluster)
	if controlPlane := e.stored.controlPlane(e.cluster); controlPlane != nil && !hasReached(controlPlane, target) {
		slots, e.result.upgrading = 0, nameOf(controlPlane)
	}
	for _, group := range groups {
		// That holds from the moment that a version is changed, since the status then still shows the old one.
		if group.stored != nil && group.version == target && hasOtherVersion(group.versions, target) {
			slots--
			e.result.upgrading = cmp.Or(e.result.upgrading, nameOf(group.stored))
		}
	}

	turns, held := make([]turn, len(groups)), false
	for i, group := range groups {
		held = held || hasKey(group.annotations, clusterv1.ClusterTopologyHoldUpgradeSequenceAnnotation)
		switch {
		case group.stored == nil || group.version == target:
		case held || hasKey(group.annotations, clusterv1.ClusterTopologyDeferUpgradeAnnotation):
			turns[i].deferred, e.result.deferred = true, append(e.result.deferred, group.name)
			e.result.Findings.Warn(group.path, "stays on %s and takes no other change, because an annotation defers or holds its upgrade; remove that to go on", group.version)
			if trouble := rules.Skew(group.version, target); trouble != "" {
				e.result.Findings.Refuse(group.path, "%s", trouble)
			}
		case slots > 0:
			slots--
			e.result.upgrading = cmp.Or(e.result.upgrading, nameOf(group.stored))
		default:
			turns[i].waits = e.result.upgrading + " upgrades first"
		}
	}
	return turns
}

func hasKey(annotations map[string]string, key string) bool {
	_, present := annotations[key]
	return present
}

// hasReached reports whether no member is left on another version. Workers need not wait for a control plane that has never run.
func hasReached(controlPlane *controlplanev1.KubeadmControlPlane, target string) bool {
	status := controlPlane.Status
	if controlPlane.Spec.Version != target || hasOtherVersion(status.Versions, target) {
		return false
	}
	return status.Version == target || !ptr.Deref(status.Initialization.ControlPlaneInitialized, false)
}

func hasOtherVersion(versions []clusterv1.StatusVersion, target string) bool {
	return slices.ContainsFunc(versions, func(v clusterv1.StatusVersion) bool { return v.Version != target })
}
