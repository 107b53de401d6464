// Package capiversions converts Cluster API's own kinds between their older versions and v1beta2.
package capiversions

import (
	"context"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"
	addonsv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	bootstrap "sigs.k8s.io/cluster-api/bootstrap/kubeadm/webhooks/conversion"
	controlplane "sigs.k8s.io/cluster-api/controlplane/kubeadm/webhooks/conversion"
	core "sigs.k8s.io/cluster-api/core/webhooks/conversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

const v1beta1 = "v1beta1"

func init() {
	// A v1beta1 reference names a version, which v1beta2 has dropped. Every kind that one can name is
	// stored as v1beta2. The answer never fails, or one odd reference would break every list of its kind.
	versionOf := func(_ context.Context, kind schema.GroupKind) (string, error) {
		return schema.GroupVersion{Group: kind.Group, Version: clusterv1.GroupVersion.Version}.String(), nil
	}
	core.SetAPIVersionGetter(versionOf)
	controlplane.SetAPIVersionGetter(versionOf)
}

// Kinds returns the versions of each kind.
func Kinds() []rules.Kind {
	const templated = "spec.template.spec"
	return []rules.Kind{
		kind(&clusterv1.Cluster{}, core.ConvertClusterV1Beta1ToHub, core.ConvertClusterHubToV1Beta1, clusterLosses, unchanged),
		kind(&clusterv1.ClusterClass{}, core.ConvertClusterClassV1Beta1ToHub, core.ConvertClusterClassHubToV1Beta1, classLosses, nil),
		kind(&clusterv1.Machine{}, core.ConvertMachineV1Beta1ToHub, core.ConvertMachineHubToV1Beta1, machineLosses("spec"), unchanged),
		kind(&clusterv1.MachineSet{}, core.ConvertMachineSetV1Beta1ToHub, core.ConvertMachineSetHubToV1Beta1, machineLosses(templated), unchanged),
		kind(&clusterv1.MachineDeployment{}, core.ConvertMachineDeploymentV1Beta1ToHub, core.ConvertMachineDeploymentHubToV1Beta1, deploymentLosses, unchanged),
		kind(&clusterv1.MachinePool{}, core.ConvertMachinePoolV1Beta1ToHub, core.ConvertMachinePoolHubToV1Beta1, machineLosses(templated), unchanged),
		kind(&clusterv1.MachineHealthCheck{}, core.ConvertMachineHealthCheckV1Beta1ToHub, core.ConvertMachineHealthCheckHubToV1Beta1, nil, unchanged),
		kind(&addonsv1.ClusterResourceSet{}, core.ConvertClusterResourceSetV1Beta1ToHub, core.ConvertClusterResourceSetHubToV1Beta1, nil, unchanged),
		kind(&addonsv1.ClusterResourceSetBinding{}, core.ConvertClusterResourceSetBindingV1Beta1ToHub, core.ConvertClusterResourceSetBindingHubToV1Beta1, nil, unchanged),
		kind(&bootstrapv1.KubeadmConfig{}, bootstrap.ConvertKubeadmConfigV1Beta1ToHub, bootstrap.ConvertKubeadmConfigHubToV1Beta1, kubeadmLosses("spec"), upgradeKubeadm("spec")),
		kind(&bootstrapv1.KubeadmConfigTemplate{}, bootstrap.ConvertKubeadmConfigTemplateV1Beta1ToHub, bootstrap.ConvertKubeadmConfigTemplateHubToV1Beta1,
			kubeadmLosses(templated), upgradeKubeadm(templated)),
		kind(&controlplanev1.KubeadmControlPlane{}, controlplane.ConvertKubeadmControlPlaneV1Beta1ToHub, controlplane.ConvertKubeadmControlPlaneHubToV1Beta1,
			controlPlaneLosses, upgradeControlPlane),
		kind(&controlplanev1.KubeadmControlPlaneTemplate{}, controlplane.ConvertKubeadmControlPlaneTemplateV1Beta1ToHub, controlplane.ConvertKubeadmControlPlaneTemplateHubToV1Beta1,
			kubeadmLosses(templated+".kubeadmConfigSpec"), nil),
	}
}

// kind describes one kind. fromV1alpha3 is nil if the kind is younger than that.
func kind[Old, New any](obj client.Object, up func(context.Context, *Old, *New) error, down func(context.Context, *New, *Old) error, losses []loss, fromV1alpha3 upgrade) rules.Kind {
	versions := map[string]rules.Version{
		"v1alpha4": {ToStored: unchanged, Via: v1beta1, Renamed: renamed},
		v1beta1: {
			Renamed: renamed,
			ToStored: func(obj map[string]any, found *rules.Findings) {
				reportLosses(obj, losses, found)
				resumes := jsonform.At(obj, "spec.paused") == false
				if err := convert(obj, up, found); err != nil {
					found.Refuse(nil, "cannot be converted to v1beta2: %v", err)
				}
				// The converters drop an explicit false, which must undo a pause that someone else set.
				if spec := jsonform.Map(obj, "spec"); resumes && spec != nil {
					spec["paused"] = false
				}
			},
			FromStored: func(obj map[string]any) error {
				var found rules.Findings
				if err := convert(obj, down, &found); err != nil {
					return fmt.Errorf("convert to v1beta1: %w", err)
				}
				return found.Err()
			},
		},
	}
	if fromV1alpha3 != nil {
		versions["v1alpha3"] = rules.Version{ToStored: fromV1alpha3, Via: v1beta1, Renamed: renamed}
	}
	return rules.Kind{Object: obj, Versions: versions}
}

func convert[From, To any](obj map[string]any, converter func(context.Context, *From, *To) error, found *rules.Findings) error {
	from, to := new(From), new(To)
	jsonform.Decode(obj, from, found)
	if err := converter(context.Background(), from, to); err != nil {
		return err
	}
	converted, err := jsonform.Encode(to)
	if err != nil {
		return err
	}
	for _, part := range []string{"spec", "status"} {
		if _, had := obj[part]; !had {
			delete(converted, part)
		}
		delete(obj, part)
	}
	delete(converted, "apiVersion")
	delete(converted, "kind")
	maps.Copy(obj, converted)
	return nil
}

var renamed = map[string][]string{
	"after":                      {"rolloutAfter", "upgradeAfter"},
	"apiGroup":                   {"apiVersion"},
	"before":                     {"rolloutBefore"},
	"classRef":                   {"class"},
	"enabled":                    {"enable"},
	"healthCheck":                {"machineHealthCheck"},
	"infrastructureRef":          {"infrastructureTemplate"},
	"machineNaming":              {"machineNamingStrategy"},
	"naming":                     {"namingStrategy"},
	"order":                      {"deletePolicy"},
	"remediation":                {"remediationStrategy"},
	"strategy":                   {"rolloutStrategy"},
	"templateRef":                {"ref", "remediationTemplate"},
	"unhealthyInRange":           {"unhealthyRange"},
	"unhealthyLessThanOrEqualTo": {"maxUnhealthy"},
	"unhealthyNodeConditions":    {"unhealthyConditions"},
}
