package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/controller/controlplane/planner"
	"github.com/bulkhead/bulkhead/internal/workload"
)

// observe asks the cluster about itself. A cluster that does not answer is an observation, not an error.
func (r reconciler) observe(ctx context.Context, v *view) {
	v.etcd = planner.Etcd{External: v.externalEtcd()}
	nodes, pods, err := r.connect(ctx, v)
	if err != nil {
		v.unreachable = err.Error()
		if workload.IsUnreachable(err) {
			// The cause changes from call to call as the balancer tries other nodes.
			v.unreachable = "the cluster's API does not answer at " + v.cluster.Spec.ControlPlaneEndpoint.String()
		}
		v.etcd.Unknown = v.unreachable
	} else if !v.etcd.External {
		v.observeEtcd(ctx)
	}
	for _, m := range v.machines {
		m.health = v.judge(m, nodes, pods)
		v.observeExpiry(ctx, m)
	}
}

func (r reconciler) connect(ctx context.Context, v *view) ([]corev1.Node, []corev1.Pod, error) {
	if !v.initialized && !slices.ContainsFunc(v.machines, func(m *machine) bool { return blueprint.Launched(m.Machine) && m.DeletionTimestamp.IsZero() }) {
		return nil, nil, workload.ErrUnreachable
	}
	remote, err := r.clusters.For(ctx, v.cluster)
	if err != nil {
		return nil, nil, err
	}
	if !v.initialized {
		// The API answers before kubeadm init has published what joining nodes read.
		if _, err := remote.API().CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, kubeadmConfigMap, metav1.GetOptions{}); err != nil {
			return nil, nil, err
		}
		v.initialized = true
	}
	nodes, err := remote.Nodes(ctx)
	if err != nil {
		return nil, nil, err
	}
	pods, err := remote.API().CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "tier=control-plane"})
	if err != nil {
		return nil, nil, fmt.Errorf("list the control plane's pods: %w", err)
	}
	v.remote = remote
	return nodes, pods.Items, nil
}

func (v *view) observeEtcd(ctx context.Context) {
	var err error
	if v.members, err = v.remote.Etcd().Members(ctx); err != nil {
		v.etcd.Unknown = err.Error()
		return
	}
	for _, member := range v.members {
		v.etcd.Members = append(v.etcd.Members, planner.Member{
			ID: member.ID, Name: member.Name, Machine: v.hostOf(member.Name), Healthy: member.Healthy, Learner: member.Learner, Leader: member.Leader,
		})
		v.etcd.Alarms = append(v.etcd.Alarms, member.Alarms...)
	}
	slices.Sort(v.etcd.Alarms)
	v.etcd.Alarms = slices.Compact(v.etcd.Alarms)

	// A member can be there before its machine has a node. Machines join one at a time, so there is one candidate.
	newcomer := slices.IndexFunc(v.machines, func(m *machine) bool {
		return !m.Status.NodeRef.IsDefined() && blueprint.Launched(m.Machine) && v.etcd.MemberOn(m.Name) == nil
	})
	newMember := slices.IndexFunc(v.etcd.Members, func(m planner.Member) bool { return m.Machine == "" && (m.Name == "" || m.Learner || m.Healthy) })
	if newcomer >= 0 && newMember >= 0 {
		v.etcd.Members[newMember].Machine = v.machines[newcomer].Name
	}
}

// hostOf names the machine of a member, which kubeadm calls after its node.
func (v *view) hostOf(member string) string {
	for _, m := range v.machines {
		if member != "" && m.Status.NodeRef.Name == member {
			return m.Name
		}
	}
	for _, m := range v.machines {
		if !m.Status.NodeRef.IsDefined() && slices.ContainsFunc(m.Status.Addresses, func(address clusterv1.MachineAddress) bool {
			return member != "" && (address.Address == member || strings.HasPrefix(address.Address, member+"."))
		}) {
			return m.Name
		}
	}
	return ""
}

func (v *view) observeExpiry(ctx context.Context, m *machine) {
	if stated := statedExpiry(m.Machine); !stated.IsZero() {
		m.expiry = metav1.NewTime(stated)
		return
	}
	if !m.Status.CertificatesExpiryDate.IsZero() || m.unwell() != "" || !m.DeletionTimestamp.IsZero() {
		return
	}
	port := v.cluster.Spec.ClusterNetwork.APIServerPort
	if join := v.object.Spec.KubeadmConfigSpec.JoinConfiguration.ControlPlane; join != nil {
		port = cmp.Or(join.LocalAPIEndpoint.BindPort, port)
	}
	// Until this works, the machine's age stands in.
	if expiry, err := v.remote.CertificateExpiry(ctx, m.Status.NodeRef.Name, int(port)); err == nil {
		m.expiry = metav1.NewTime(expiry)
	}
}
