package machineset

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// maxKubeletLag is how many minor versions Kubernetes lets a kubelet trail its API server.
const maxKubeletLag = 3

// obstacle says why a set can make no machine now. The zero value is no obstacle.
type obstacle struct {
	message string
	// needsEdit marks one that will not pass by itself.
	needsEdit bool
}

// preflight checks that a new worker could join. controlPlane is nil if there is none to be found.
func preflight(set *clusterv1.MachineSet, cluster *clusterv1.Cluster, controlPlane *controlplanev1.KubeadmControlPlane) obstacle {
	if !cluster.Spec.ControlPlaneRef.IsDefined() {
		if cluster.Spec.Topology.IsDefined() {
			return obstacle{message: "waiting for the cluster's class to give it a control plane"}
		}
		return obstacle{}
	}
	skips := func(check clusterv1.MachineSetPreflightCheck) bool {
		return slices.ContainsFunc(strings.Split(set.Annotations[clusterv1.MachineSetSkipPreflightChecksAnnotation], ","), func(name string) bool {
			name = strings.TrimSpace(name)
			return name == string(check) || name == string(clusterv1.MachineSetPreflightCheckAll)
		})
	}
	if !skips(clusterv1.MachineSetPreflightCheckControlPlaneIsStable) {
		if controlPlane == nil || !ptr.Deref(cluster.Status.Initialization.ControlPlaneInitialized, false) {
			return obstacle{message: "waiting for the control plane to be initialized"}
		}
		if oldest := controlPlane.Status.Version; oldest != "" && strings.TrimPrefix(oldest, "v") != strings.TrimPrefix(controlPlane.Spec.Version, "v") {
			return obstacle{message: "waiting for the control plane to finish its upgrade to " + controlPlane.Spec.Version}
		}
	}
	if controlPlane == nil {
		return obstacle{}
	}
	return versionSkew(set.Spec.Template.Spec, controlPlane.Spec.Version, skips)
}

func versionSkew(spec clusterv1.MachineSpec, controlPlane string, skips func(clusterv1.MachineSetPreflightCheck) bool) obstacle {
	ours, oursErr := version.ParseGeneric(spec.Version)
	theirs, theirsErr := version.ParseGeneric(controlPlane)
	if oursErr != nil || theirsErr != nil {
		return obstacle{}
	}
	refuse := func(check clusterv1.MachineSetPreflightCheck, rule string) obstacle {
		return obstacle{needsEdit: true, message: fmt.Sprintf(
			"spec.template.spec.version is %s and the control plane is at %s, but %s; set the version to %s, or annotate with %s=%s",
			spec.Version, controlPlane, rule, controlPlane, clusterv1.MachineSetSkipPreflightChecksAnnotation, check)}
	}
	const kubernetes, kubeadm = clusterv1.MachineSetPreflightCheckKubernetesVersionSkew, clusterv1.MachineSetPreflightCheckKubeadmVersionSkew
	switch lag := int(theirs.Minor()) - int(ours.Minor()); {
	case (lag < 0 || lag > maxKubeletLag) && !skips(kubernetes):
		return refuse(kubernetes, fmt.Sprintf("a kubelet may be no newer, and at most %d minor versions older", maxKubeletLag))
	case lag != 0 && spec.Bootstrap.ConfigRef.IsDefined() && !skips(kubeadm):
		return refuse(kubeadm, "kubeadm joins only a control plane of its own minor version")
	}
	return obstacle{}
}
