package topology

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/classrules"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// turn says when a group's deployment and templates may change. The zero value is now.
// A group that awaits its upgrade gets no other change either, or its machines would be replaced twice.
type turn struct {
	waits    string
	deferred bool
}

// orderUpgrade gives each of the topology's groups its turn. The control plane never waits, so that a bad version can always be corrected.
func (e *expander) orderUpgrade() []turn {
	groups, target := e.cluster.Spec.Topology.Workers.MachineDeployments, e.cluster.Spec.Topology.Version
	slots, _ := classrules.Concurrency(e.cluster)
	if controlPlane := e.stored.controlPlane(e.cluster); controlPlane != nil && !hasReached(controlPlane, target) {
		slots, e.result.upgrading = 0, nameOf(controlPlane)
	}
	for _, group := range groups {
		if deployment := e.stored.deployment(group.Name); deployment != nil && deployment.Spec.Template.Spec.Version == target && isRolling(deployment) {
			slots--
			e.result.upgrading = cmp.Or(e.result.upgrading, nameOf(deployment))
		}
	}

	turns, held := make([]turn, len(groups)), false
	for i, group := range groups {
		held = held || hasKey(group.Metadata.Annotations, clusterv1.ClusterTopologyHoldUpgradeSequenceAnnotation)
		deployment := e.stored.deployment(group.Name)
		if deployment == nil || deployment.Spec.Template.Spec.Version == target {
			continue
		}
		path, version := topologyPath.Child("workers", "machineDeployments").Index(i), deployment.Spec.Template.Spec.Version
		switch {
		case held || hasKey(group.Metadata.Annotations, clusterv1.ClusterTopologyDeferUpgradeAnnotation):
			turns[i].deferred, e.result.deferred = true, append(e.result.deferred, group.Name)
			e.result.Findings.Warn(path, "stays on %s and takes no other change, because an annotation defers or holds its upgrade; remove that to go on", version)
			if trouble := rules.Skew(version, target); trouble != "" {
				e.result.Findings.Refuse(path, "%s", trouble)
			}
		case slots > 0:
			slots--
			e.result.upgrading = cmp.Or(e.result.upgrading, nameOf(deployment))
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

// isRolling is true from the moment that a version is changed, since the status then still shows the old one.
func isRolling(deployment *clusterv1.MachineDeployment) bool {
	return hasOtherVersion(deployment.Status.Versions, deployment.Spec.Template.Spec.Version)
}

func hasOtherVersion(versions []clusterv1.StatusVersion, target string) bool {
	return slices.ContainsFunc(versions, func(v clusterv1.StatusVersion) bool { return v.Version != target })
}
