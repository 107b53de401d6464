package controlplane

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/controller/controlplane/planner"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/workload"
)

// view is what one pass, or one forecast, knows of a control plane.
type view struct {
	object      *controlPlane
	cluster     *clusterv1.Cluster
	machines    []*machine // oldest first
	initialized bool
	group       blueprint.Group
	// blueprint is nil if the templates cannot be read.
	blueprint *blueprint.Blueprint
	// obstacle is why no machine may be created or retired.
	obstacle error

	// The rest comes from the cluster itself. remote is nil unless it answered.
	remote      *workload.Cluster
	unreachable string
	etcd        planner.Etcd
	members     []workload.EtcdMember
}

type machine struct {
	*clusterv1.Machine
	// initChanged marks a first machine whose initConfiguration is no longer the one in the spec.
	initChanged bool
	// health has the conditions that this pass read from the cluster.
	health []metav1.Condition
	// expiry is when its certificates end, if the cluster has said so.
	expiry metav1.Time
}

func load(ctx context.Context, reader client.Reader, catalog contract.Catalog, object *controlPlane, cluster *clusterv1.Cluster) (*view, error) {
	owned, foreign, err := listMachines(ctx, reader, catalog.Scheme, object, cluster.Name)
	if err != nil {
		return nil, err
	}
	v := &view{object: object, cluster: cluster}
	v.initialized = object.Annotations[initializedAnnotation] != "" ||
		ptr.Deref(object.Status.Initialization.ControlPlaneInitialized, false) ||
		ptr.Deref(cluster.Status.Initialization.ControlPlaneInitialized, false)
	for _, m := range owned {
		v.machines = append(v.machines, &machine{Machine: m})
		v.initialized = v.initialized || (m.Status.NodeRef.IsDefined() && m.DeletionTimestamp.IsZero())
	}
	if !v.initialized && len(owned) == 1 {
		v.machines[0].initChanged = initChanged(ctx, reader, object, owned[0])
	}
	v.group = v.newGroup()
	v.blueprint, err = blueprint.Resolve(ctx, reader, catalog, v.group)
	v.obstacle = errors.Join(err, v.checkSpec())
	if len(foreign) > 0 {
		v.obstacle = errors.Join(v.obstacle, fault.Permanentf(
			"Machine %s is a control-plane machine of this cluster, but not of this %s; delete it, or make this its controlling owner", foreign[0].Name, kind))
	}
	return v, nil
}

// listMachines returns the cluster's control-plane machines, oldest first.
func listMachines(ctx context.Context, reader client.Reader, scheme *runtime.Scheme, object *controlPlane, cluster string) (owned, foreign []*clusterv1.Machine, err error) {
	all, err := guard.List(ctx, reader, scheme, &clusterv1.Machine{}, client.InNamespace(object.Namespace),
		client.MatchingLabels{clusterv1.ClusterNameLabel: cluster}, client.HasLabels{clusterv1.MachineControlPlaneLabel})
	slices.SortStableFunc(all, func(a, b *clusterv1.Machine) int { return guard.CreatedAt(a).Compare(guard.CreatedAt(b)) })
	for _, m := range all {
		if owns(object, m) {
			owned = append(owned, m)
		} else {
			foreign = append(foreign, m)
		}
	}
	return owned, foreign, err
}

func owns(object *controlPlane, m *clusterv1.Machine) bool {
	owner := metav1.GetControllerOf(m)
	return owner != nil && owner.Kind == kind && owner.Name == object.Name
}

func (v *view) newGroup() blueprint.Group {
	spec := v.object.Spec
	template := spec.MachineTemplate
	labels := map[string]string{}
	maps.Copy(labels, template.ObjectMeta.Labels)
	labels[clusterv1.MachineControlPlaneLabel] = ""
	labels[clusterv1.MachineControlPlaneNameLabel] = blueprint.LabelValue(v.object.Name)
	return blueprint.Group{
		Owner: v.object, Naming: spec.MachineNaming.Template, Kubeadm: &spec.KubeadmConfigSpec,
		Template: clusterv1.MachineTemplateSpec{
			ObjectMeta: clusterv1.ObjectMeta{Labels: labels, Annotations: template.ObjectMeta.Annotations},
			Spec: clusterv1.MachineSpec{
				ClusterName: v.cluster.Name, Version: spec.Version, InfrastructureRef: template.Spec.InfrastructureRef,
				ReadinessGates: template.Spec.ReadinessGates, Taints: template.Spec.Taints,
				Deletion: clusterv1.MachineDeletionSpec(template.Spec.Deletion),
			},
		},
		Trim: func(spec *bootstrapv1.KubeadmConfigSpec) {
			// A replacement joins, and reads none of these.
			spec.InitConfiguration = bootstrapv1.InitConfiguration{}
			spec.ClusterConfiguration.DNS = bootstrapv1.DNS{}
			spec.ClusterConfiguration.CACertificateValidityPeriodDays = 0
		},
		Tailor: func(_ *clusterv1.Machine, spec *bootstrapv1.KubeadmConfigSpec) {
			// Only a config without joinConfiguration.controlPlane may start the cluster.
			join := &spec.JoinConfiguration
			if !v.initialized {
				*join = bootstrapv1.JoinConfiguration{}
				return
			}
			spec.InitConfiguration = bootstrapv1.InitConfiguration{}
			if join.ControlPlane == nil {
				join.ControlPlane = &bootstrapv1.JoinControlPlane{}
			}
		},
	}
}

func (v *view) clusterConfiguration() *bootstrapv1.ClusterConfiguration {
	return &v.object.Spec.KubeadmConfigSpec.ClusterConfiguration
}

func (v *view) replicas() int { return int(ptr.Deref(v.object.Spec.Replicas, 1)) }

func (v *view) externalEtcd() bool { return v.clusterConfiguration().Etcd.External.IsDefined() }

func (v *view) hasEndpoint() bool {
	return ptr.Deref(v.cluster.Status.Initialization.InfrastructureProvisioned, false) && v.cluster.Spec.ControlPlaneEndpoint.IsValid()
}

func (v *view) machine(name string) *machine {
	if i := slices.IndexFunc(v.machines, func(m *machine) bool { return m.Name == name }); i >= 0 {
		return v.machines[i]
	}
	return nil
}

// lastEvent is when anything last happened to a machine.
func (v *view) lastEvent() time.Time {
	times := []time.Time{v.object.CreationTimestamp.Time}
	for _, m := range v.machines {
		times = append(times, m.CreationTimestamp.Time)
		for _, condition := range m.Status.Conditions {
			times = append(times, condition.LastTransitionTime.Time)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
