package controlplane

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/workload"
)

const etcdMemberCondition = controlplanev1.KubeadmControlPlaneMachineEtcdMemberHealthyCondition

// component is one of kubeadm's static pods.
type component struct{ name, condition string }

var components = []component{
	{"kube-apiserver", controlplanev1.KubeadmControlPlaneMachineAPIServerPodHealthyCondition},
	{"kube-controller-manager", controlplanev1.KubeadmControlPlaneMachineControllerManagerPodHealthyCondition},
	{"kube-scheduler", controlplanev1.KubeadmControlPlaneMachineSchedulerPodHealthyCondition},
	{"etcd", controlplanev1.KubeadmControlPlaneMachineEtcdPodHealthyCondition},
}

func isOwnCondition(conditionType string) bool {
	return conditionType == etcdMemberCondition || conditionType == clusterv1.MachineUpToDateCondition ||
		slices.ContainsFunc(components, func(c component) bool { return c.condition == conditionType })
}

func verdict(status metav1.ConditionStatus, reason, message string) metav1.Condition {
	return metav1.Condition{Status: status, Reason: reason, Message: message}
}

// judge returns a machine's health. Its node need not be Ready, which takes a network plug-in.
func (v *view) judge(m *machine, nodes []corev1.Node, pods []corev1.Pod) []metav1.Condition {
	var health []metav1.Condition
	for _, c := range components {
		if c.name != "etcd" || !v.etcd.External {
			condition := v.judgePod(m, c.name, nodes, pods)
			condition.Type = c.condition
			health = append(health, condition)
		}
	}
	if !v.etcd.External {
		condition := v.judgeMember(m)
		condition.Type = etcdMemberCondition
		health = append(health, condition)
	}
	return health
}

func (v *view) judgePod(m *machine, name string, nodes []corev1.Node, pods []corev1.Pod) metav1.Condition {
	const failed = controlplanev1.KubeadmControlPlaneMachinePodFailedReason
	nodeName := m.Status.NodeRef.Name
	node := slices.IndexFunc(nodes, func(node corev1.Node) bool { return node.Name == nodeName })
	pod := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Name == name+"-"+nodeName })
	switch {
	case m.lost():
		return verdict(metav1.ConditionFalse, failed, "its instance is gone")
	case nodeName == "":
		return verdict(metav1.ConditionUnknown, clusterv1.InspectionFailedReason, "it has no node yet")
	case v.remote == nil:
		return verdict(metav1.ConditionUnknown, clusterv1.ConnectionDownReason, v.unreachable)
	case node < 0:
		return verdict(metav1.ConditionFalse, controlplanev1.KubeadmControlPlaneMachinePodDoesNotExistReason, "its node is gone")
	case workload.IsLost(&nodes[node]):
		return verdict(metav1.ConditionFalse, failed, "its kubelet has stopped reporting")
	case pod < 0:
		return verdict(metav1.ConditionFalse, controlplanev1.KubeadmControlPlaneMachinePodDoesNotExistReason, name+" has not started")
	case slices.ContainsFunc(pods[pod].Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }):
		return verdict(metav1.ConditionTrue, controlplanev1.KubeadmControlPlaneMachinePodRunningReason, "")
	case slices.ContainsFunc(pods[pod].Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }):
		return verdict(metav1.ConditionFalse, failed, name+" has restarted and is not ready; read its log")
	}
	return verdict(metav1.ConditionFalse, controlplanev1.KubeadmControlPlaneMachinePodProvisioningReason, name+" is not ready")
}

func (v *view) judgeMember(m *machine) metav1.Condition {
	const notHealthy = controlplanev1.KubeadmControlPlaneMachineEtcdMemberNotHealthyReason
	member := v.etcd.MemberOn(m.Name)
	switch {
	case member == nil && !m.Status.NodeRef.IsDefined():
		return verdict(metav1.ConditionUnknown, clusterv1.InspectionFailedReason, "it has no node yet")
	case v.etcd.Unknown != "":
		return verdict(metav1.ConditionUnknown, clusterv1.ConnectionDownReason, v.etcd.Unknown)
	case member == nil && !m.DeletionTimestamp.IsZero():
		return verdict(metav1.ConditionFalse, clusterv1.DeletingReason, "it has left etcd")
	case member == nil:
		return verdict(metav1.ConditionFalse, notHealthy, "it has no etcd member")
	case !member.Healthy:
		return verdict(metav1.ConditionFalse, notHealthy, "etcd: "+cmp.Or(v.member(member.ID).Problem, "it does not answer"))
	}
	return verdict(metav1.ConditionTrue, controlplanev1.KubeadmControlPlaneMachineEtcdMemberHealthyReason, "")
}

func (v *view) member(id uint64) workload.EtcdMember {
	if i := slices.IndexFunc(v.members, func(m workload.EtcdMember) bool { return m.ID == id }); i >= 0 {
		return v.members[i]
	}
	return workload.EtcdMember{ID: id}
}

func (v *view) allWell() bool {
	return !slices.ContainsFunc(v.machines, func(m *machine) bool {
		return slices.ContainsFunc(m.health, func(c metav1.Condition) bool { return c.Status != metav1.ConditionTrue })
	})
}
