package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/controller/controlplane/planner"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// report writes what the pass saw, and what it is doing, on the machines and on the control plane.
func (r reconciler) report(ctx context.Context, v *view, step planner.Step) error {
	var errs []error
	for _, m := range v.machines {
		errs = append(errs, r.editMachine(ctx, m.Machine, func(*clusterv1.Machine) { v.reportOn(m, step) }))
	}
	if v.obstacle != nil && (step.Verb == planner.Create || step.Verb == planner.Retire) {
		step.Why = "no machine is added or removed until the fault in its Stalled or Retrying condition is mended"
	}
	v.setCounts()
	v.setVersions()
	v.setHealth(step)
	v.setProgress(step)
	return errors.Join(errs...)
}

func (v *view) reportOn(m *machine, step planner.Step) {
	for _, c := range m.health {
		guard.SetConditionStatus(m.Machine, c.Type, c.Status, c.Reason, c.Message)
	}
	if !m.expiry.IsZero() {
		m.Status.CertificatesExpiryDate = m.expiry.Rfc3339Copy()
	}
	why := v.outdated(m, time.Now())
	guard.SetCondition(m.Machine, clusterv1.MachineUpToDateCondition, why == "", pick(why == "", clusterv1.UpToDateReason, clusterv1.NotUpToDateReason), why)

	if !meta.IsStatusConditionFalse(m.Status.Conditions, clusterv1.MachineOwnerRemediatedCondition) {
		return
	}
	reason, message := controlplanev1.KubeadmControlPlaneMachineRemediationDeferredReason, step.Why
	if bar := v.repairBar(m, time.Now()); !m.DeletionTimestamp.IsZero() {
		reason, message = controlplanev1.KubeadmControlPlaneMachineRemediationMachineDeletingReason, ""
	} else if bar != "" {
		reason, message = controlplanev1.KubeadmControlPlaneMachineCannotBeRemediatedReason, bar
	}
	guard.SetCondition(m.Machine, clusterv1.MachineOwnerRemediatedCondition, false, reason, message)
}

func pick(holds bool, yes, no string) string {
	if holds {
		return yes
	}
	return no
}

// lacking names the machines on which a condition is not True.
func (v *view) lacking(conditionType string) []string {
	var names []string
	for _, m := range v.machines {
		if !guard.IsTrue(m.Machine, conditionType) {
			names = append(names, m.Name)
		}
	}
	return names
}

func (v *view) setCounts() {
	status := &v.object.Status
	having := func(conditionType string) *int32 { return new(int32(len(v.machines) - len(v.lacking(conditionType)))) }
	status.ObservedGeneration = v.object.Generation
	status.Selector = fmt.Sprintf("%s=%s,%s", clusterv1.ClusterNameLabel, v.cluster.Name, clusterv1.MachineControlPlaneLabel)
	status.Replicas = new(int32(len(v.machines)))
	status.ReadyReplicas = having(clusterv1.ReadyCondition)
	status.AvailableReplicas = having(clusterv1.AvailableCondition)
	status.UpToDateReplicas = having(clusterv1.MachineUpToDateCondition)
	if last := v.lastRepair(); last != nil {
		status.LastRemediation = controlplanev1.LastRemediationStatus{Machine: last.Machine, Time: last.Time, RetryCount: &last.Retries}
	}
}

func (v *view) setVersions() {
	status := &v.object.Status
	status.Versions = nil
	for _, version := range v.joinedVersions() {
		name := "v" + version.String()
		if n := len(status.Versions); n > 0 && status.Versions[n-1].Version == name {
			status.Versions[n-1].Replicas++
		} else {
			status.Versions = append(status.Versions, clusterv1.StatusVersion{Version: name, Replicas: 1})
		}
	}
	if len(status.Versions) > 0 {
		status.Version = status.Versions[0].Version
	}
}

func (v *view) setHealth(step planner.Step) {
	guard.SetCondition(v.object, controlplanev1.KubeadmControlPlaneInitializedCondition, v.initialized,
		pick(v.initialized, controlplanev1.KubeadmControlPlaneInitializedReason, controlplanev1.KubeadmControlPlaneNotInitializedReason), "")

	var componentFaults, etcdFaults []string
	serving := false
	for _, m := range v.machines {
		if !m.Status.NodeRef.IsDefined() || !m.DeletionTimestamp.IsZero() && m.stage() == planner.Released {
			continue
		}
		serving = serving || m.unwell() == ""
		if m.unwell() != "" {
			componentFaults = append(componentFaults, "Machine "+m.Name+": "+m.unwell())
		}
		if member := meta.FindStatusCondition(m.health, etcdMemberCondition); member != nil && member.Status != metav1.ConditionTrue {
			etcdFaults = append(etcdFaults, "Machine "+m.Name+": "+member.Message)
		}
	}
	if stranger := v.etcd.MemberOn(""); stranger != nil {
		etcdFaults = append(etcdFaults, fmt.Sprintf("member %x is on none of the machines", stranger.ID))
	}
	unknown := pick(v.initialized, v.unreachable, "the cluster has not started")
	v.setHealthy(controlplanev1.KubeadmControlPlaneControlPlaneComponentsHealthyCondition, unknown, componentFaults)
	if !v.externalEtcd() {
		v.setHealthy(controlplanev1.KubeadmControlPlaneEtcdClusterHealthyCondition, cmp.Or(unknown, v.etcd.Unknown), etcdFaults)
	}

	var why string
	switch healthy, voters := v.etcd.Votes(); {
	case !v.initialized:
		why = step.Why
	case v.remote == nil:
		why = cmp.Or(v.unreachable, step.Why)
	case !serving:
		why = cmp.Or(strings.Join(componentFaults, "; "), "no machine has a node yet; a node needs a providerID, which the cloud controller manager gives it")
	case !v.etcd.External && !v.etcd.HasQuorum():
		why = cmp.Or(v.etcd.Unknown, fmt.Sprintf("etcd has no quorum: %d of %d members are healthy", healthy, voters))
	}
	guard.SetCondition(v.object, clusterv1.AvailableCondition, why == "", pick(why == "", clusterv1.AvailableReason, clusterv1.NotAvailableReason), why)
}

func (v *view) setHealthy(conditionType, unknown string, faults []string) {
	if unknown != "" {
		guard.SetConditionStatus(v.object, conditionType, metav1.ConditionUnknown, clusterv1.ConnectionDownReason, unknown)
		return
	}
	guard.SetCondition(v.object, conditionType, len(faults) == 0, pick(len(faults) == 0, "Healthy", "NotHealthy"), strings.Join(faults, "; "))
}

func (v *view) setProgress(step planner.Step) {
	busy := func(conditionType string, holds bool, yes, no string) {
		guard.SetCondition(v.object, conditionType, holds, pick(holds, yes, no), pick(holds, step.Why, ""))
	}
	outdated := v.lacking(clusterv1.MachineUpToDateCondition)
	busy(clusterv1.RollingOutCondition, len(outdated) > 0, clusterv1.RollingOutReason, clusterv1.NotRollingOutReason)
	busy(clusterv1.ScalingUpCondition, len(v.machines) < v.replicas(), clusterv1.ScalingUpReason, clusterv1.NotScalingUpReason)
	leaving := slices.ContainsFunc(v.machines, func(m *machine) bool { return m.stage() != planner.Staying })
	busy(clusterv1.ScalingDownCondition, leaving || len(v.machines) > v.replicas(), clusterv1.ScalingDownReason, clusterv1.NotScalingDownReason)
	busy(clusterv1.RemediatingCondition, slices.ContainsFunc(v.machines, (*machine).broken), clusterv1.RemediatingReason, clusterv1.NotRemediatingReason)
	busy(clusterv1.DeletingCondition, false, clusterv1.DeletingReason, clusterv1.NotDeletingReason)

	all := func(conditionType string, others []string, yes, no, problem string) {
		switch {
		case len(v.machines) == 0:
			guard.SetCondition(v.object, conditionType, true, clusterv1.NoReplicasReason, "")
		case len(others) == 0:
			guard.SetCondition(v.object, conditionType, true, yes, "")
		default:
			guard.SetCondition(v.object, conditionType, false, no, fmt.Sprintf("%s %s: %s", blueprint.Machines(len(others)), problem, strings.Join(others, ", ")))
		}
	}
	all(clusterv1.MachinesUpToDateCondition, outdated, clusterv1.UpToDateReason, clusterv1.NotUpToDateReason, "to replace")
	all(clusterv1.MachinesReadyCondition, v.lacking(clusterv1.ReadyCondition), clusterv1.ReadyReason, clusterv1.NotReadyReason, "not ready")
}
