package kubeadmrules

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

var versionPath = specPath.Child("version")

func carryControlPlane(plane, old *controlplanev1.KubeadmControlPlane) {
	if plane.Spec.Replicas == nil && old.Spec.Replicas != nil {
		plane.Spec.Replicas = new(*old.Spec.Replicas)
	}
}

func defaultControlPlane(plane *controlplanev1.KubeadmControlPlane) {
	spec, strategy := &plane.Spec, &plane.Spec.Rollout.Strategy
	spec.Version = rules.PrefixVersion(spec.Version)
	spec.Replicas = cmp.Or(spec.Replicas, new(int32(1)))
	strategy.Type = cmp.Or(strategy.Type, controlplanev1.RollingUpdateStrategyType)
	strategy.RollingUpdate.MaxSurge = cmp.Or(strategy.RollingUpdate.MaxSurge, new(intstr.FromInt32(1)))
}

func validateControlPlane(plane, old *controlplanev1.KubeadmControlPlane, found *rules.Findings) {
	spec := &plane.Spec
	found.KubeadmVersion(versionPath, spec.Version)
	found.Metadata(specPath.Child("machineTemplate", "metadata"), spec.MachineTemplate.ObjectMeta)
	found.MachineNaming(specPath.Child("machineNaming", "template"), spec.MachineNaming.Template, "kubeadmControlPlane")
	checkConfig(specPath.Child("kubeadmConfigSpec"), &spec.KubeadmConfigSpec, found)
	removesFirst := checkRollout(specPath.Child("rollout"), spec.Rollout, &spec.KubeadmConfigSpec, found)

	switch replicas := ptr.Deref(spec.Replicas, 1); {
	case replicas < 1:
		found.Refuse(specPath.Child("replicas"), "must be at least 1; to remove the control plane, delete the Cluster")
	case replicas%2 == 0 && !spec.KubeadmConfigSpec.ClusterConfiguration.Etcd.External.IsDefined():
		found.Refuse(specPath.Child("replicas"), "%d is even, and etcd survives no more failures with it than with %d; use %[2]d or %d", replicas, replicas-1, replicas+1)
	case removesFirst && replicas < 3:
		found.Refuse(specPath.Child("rollout", "strategy", "rollingUpdate", "maxSurge"), "0 removes a member before adding one, which needs 3 replicas or more; use 1")
	}
	if old != nil {
		checkControlPlaneChange(plane, old, found)
	}
}

func checkRollout(path *field.Path, rollout controlplanev1.KubeadmControlPlaneRolloutSpec, config *bootstrapv1.KubeadmConfigSpec, found *rules.Findings) (removesFirst bool) {
	if validity := cmp.Or(config.ClusterConfiguration.CertificateValidityPeriodDays, defaultCertificateDays); rollout.Before.CertificatesExpiryDays >= validity {
		found.Refuse(path.Child("before", "certificatesExpiryDays"), "would replace every machine as soon as it starts; use less than the %d days that certificates last", validity)
	}
	surge := rollout.Strategy.RollingUpdate.MaxSurge
	if surge == nil {
		return false
	}
	if text := surge.String(); text != "0" && text != "1" {
		found.Refuse(path.Child("strategy", "rollingUpdate", "maxSurge"), "members change one at a time; use 0 or 1")
	}
	return surge.String() == "0"
}

func checkControlPlaneChange(plane, old *controlplanev1.KubeadmControlPlane, found *rules.Findings) {
	// Until the first member runs nothing depends on these values, and a mistake in them must stay correctable.
	if !ptr.Deref(old.Status.Initialization.ControlPlaneInitialized, false) {
		return
	}
	// The status holds the oldest member's version: an upgrade can be taken back until it ends, and a second cannot overtake it.
	if plane.Spec.Version != old.Spec.Version {
		found.Upgrade(versionPath, cmp.Or(old.Status.Version, old.Spec.Version), plane.Spec.Version)
	}

	const running = "the running members were set up with it; make a new Cluster"
	path := specPath.Child("kubeadmConfigSpec", "clusterConfiguration")
	now, before := &plane.Spec.KubeadmConfigSpec.ClusterConfiguration, &old.Spec.KubeadmConfigSpec.ClusterConfiguration
	found.Fixed(path.Child("etcd"), now.Etcd.External.IsDefined(), before.Etcd.External.IsDefined(), "etcd's data cannot move between local and external; make a new Cluster")
	found.Fixed(path.Child("controlPlaneEndpoint"), now.ControlPlaneEndpoint, before.ControlPlaneEndpoint, running)
	found.Fixed(path.Child("certificatesDir"), now.CertificatesDir, before.CertificatesDir, running)
	found.Fixed(path.Child("caCertificateValidityPeriodDays"), now.CACertificateValidityPeriodDays, before.CACertificateValidityPeriodDays, running)
}

func validateControlPlaneTemplate(template, _ *controlplanev1.KubeadmControlPlaneTemplate, found *rules.Findings) {
	spec, path := &template.Spec.Template.Spec, templatePath.Child("spec")
	found.Metadata(templatePath.Child("metadata"), template.Spec.Template.ObjectMeta)
	found.Metadata(path.Child("machineTemplate", "metadata"), spec.MachineTemplate.ObjectMeta)
	found.MachineNaming(path.Child("machineNaming", "template"), spec.MachineNaming.Template, "kubeadmControlPlane")
	checkConfig(path.Child("kubeadmConfigSpec"), &spec.KubeadmConfigSpec, found)
	checkRollout(path.Child("rollout"), spec.Rollout, &spec.KubeadmConfigSpec, found)
}

func relateControlPlane(ctx context.Context, near rules.Neighbours, plane *controlplanev1.KubeadmControlPlane) error {
	machines := plane.Spec.MachineTemplate.Spec.InfrastructureRef
	if err := near.Follow(ctx, specPath.Child("machineTemplate", "spec", "infrastructureRef"), machines, rules.InfrastructureMachineTemplate); err != nil {
		return err
	}
	if err := relateConfig(ctx, near, specPath.Child("kubeadmConfigSpec"), &plane.Spec.KubeadmConfigSpec); err != nil {
		return err
	}
	var clusters clusterv1.ClusterList
	if err := near.List(ctx, &clusters); err != nil {
		return err
	}
	for i := range clusters.Items {
		if cluster := &clusters.Items[i]; cluster.Spec.ControlPlaneRef.Name == plane.Name {
			return relateWorkers(ctx, near, cluster.Name, plane.Spec.Version)
		}
	}
	return nil
}

func relateWorkers(ctx context.Context, near rules.Neighbours, cluster, version string) error {
	var deployments clusterv1.MachineDeploymentList
	if err := near.List(ctx, &deployments); err != nil {
		return err
	}
	for i := range deployments.Items {
		deployment := &deployments.Items[i]
		if deployment.Spec.ClusterName != cluster || deployment.DeletionTimestamp != nil {
			continue
		}
		if trouble := rules.Skew(deployment.Spec.Template.Spec.Version, version); trouble != "" {
			near.Found.Refuse(versionPath, "does not suit MachineDeployment %s: %s", deployment.Name, trouble)
		}
	}
	return nil
}
