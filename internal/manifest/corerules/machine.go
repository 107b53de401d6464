package corerules

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

func defaultMachine(machine *clusterv1.Machine) {
	labelWithCluster(&machine.ObjectMeta, machine.Spec.ClusterName)
	machine.Spec.Version = rules.PrefixVersion(machine.Spec.Version)
}

func validateMachine(machine, old *clusterv1.Machine, found *rules.Findings) {
	checkClusterName(machine.Spec.ClusterName, found)
	checkMachineSpec(specPath, machine.Spec, found)
	// One that boots from ready-made data only joins the API endpoint, and needs no keys from us.
	if len(machine.OwnerReferences) == 0 && machine.Spec.Bootstrap.ConfigRef.IsDefined() {
		refuseControlPlane(field.NewPath("metadata"), machine.Labels, found)
	}
	if old == nil {
		return
	}
	keepCluster(machine.Spec.ClusterName, old.Spec.ClusterName, found)
	if old.Spec.ProviderID != "" {
		found.Fixed(specPath.Child("infrastructureRef"), machine.Spec.InfrastructureRef, old.Spec.InfrastructureRef, "its instance would be left behind; make a new Machine")
	}
}

func refuseControlPlane(metadata *field.Path, labels map[string]string, found *rules.Findings) {
	if _, ok := labels[clusterv1.MachineControlPlaneLabel]; ok {
		found.Refuse(metadata.Child("labels").Key(clusterv1.MachineControlPlaneLabel), "only a KubeadmControlPlane makes control-plane machines; use one, or remove the label")
	}
}

func checkMachineSpec(path *field.Path, spec clusterv1.MachineSpec, found *rules.Findings) {
	if !spec.Bootstrap.ConfigRef.IsDefined() && spec.Bootstrap.DataSecretName == nil {
		found.Refuse(path.Child("bootstrap"), "says nothing to boot from; set configRef or dataSecretName")
	}
	if spec.Bootstrap.ConfigRef.IsDefined() {
		found.KubeadmVersion(path.Child("version"), spec.Version)
	} else {
		found.Version(path.Child("version"), spec.Version)
	}
}

func relateMachine(ctx context.Context, near rules.Neighbours, machine *clusterv1.Machine) error {
	if metav1.GetControllerOfNoCopy(machine) != nil {
		return nil
	}
	return relateMachineSpec(ctx, near, specPath, machine.Spec, rules.InfrastructureMachine, rules.BootstrapConfig)
}

func relateMachineSpec(ctx context.Context, near rules.Neighbours, path *field.Path, spec clusterv1.MachineSpec, infrastructure, bootstrap rules.Role) error {
	if err := near.Follow(ctx, path.Child("infrastructureRef"), spec.InfrastructureRef, infrastructure); err != nil {
		return err
	}
	if err := near.Follow(ctx, path.Child("bootstrap", "configRef"), spec.Bootstrap.ConfigRef, bootstrap); err != nil {
		return err
	}
	if name := spec.Bootstrap.DataSecretName; name != nil && !spec.Bootstrap.ConfigRef.IsDefined() {
		if err := near.Expect(ctx, path.Child("bootstrap", "dataSecretName"), "Secret", *name, &corev1.Secret{}); err != nil {
			return err
		}
	}
	var cluster clusterv1.Cluster
	if exists, err := near.Need(ctx, specPath.Child("clusterName"), "Cluster", spec.ClusterName, &cluster); !exists {
		return err
	}
	version, err := controlPlaneVersion(ctx, near, &cluster)
	if trouble := rules.Skew(spec.Version, version); trouble != "" {
		near.Found.Refuse(path.Child("version"), "%s", trouble)
	}
	return err
}

func controlPlaneVersion(ctx context.Context, near rules.Neighbours, cluster *clusterv1.Cluster) (string, error) {
	if cluster.Spec.Topology.IsDefined() {
		return cluster.Spec.Topology.Version, nil
	}
	var controlPlane controlplanev1.KubeadmControlPlane
	_, err := near.Get(ctx, cluster.Spec.ControlPlaneRef.Name, &controlPlane)
	return controlPlane.Spec.Version, err
}
