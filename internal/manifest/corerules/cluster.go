package corerules

import (
	"context"
	"net/netip"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

func labelWithCluster(meta *metav1.ObjectMeta, cluster string) {
	// A name that cannot be a label is reported once, where the user wrote it.
	if isLabelValue(cluster) {
		metav1.SetMetaDataLabel(meta, clusterv1.ClusterNameLabel, cluster)
	}
}

func isLabelValue(text string) bool {
	return text != "" && len(validation.IsValidLabelValue(text)) == 0
}

func checkClusterName(name string, found *rules.Findings) {
	found.LabelValue(specPath.Child("clusterName"), name)
}

func keepCluster(name, old string, found *rules.Findings) {
	found.Fixed(specPath.Child("clusterName"), name, old, "an object stays in its cluster; make a new one in the other")
}

func defaultCluster(cluster *clusterv1.Cluster) {
	labelWithCluster(&cluster.ObjectMeta, cluster.Name)
	cluster.Spec.Topology.Version = rules.PrefixVersion(cluster.Spec.Topology.Version)
}

func validateCluster(cluster, old *clusterv1.Cluster, found *rules.Findings) {
	spec := cluster.Spec
	found.LabelValue(namePath, cluster.Name)
	if !spec.InfrastructureRef.IsDefined() && !spec.ControlPlaneRef.IsDefined() && !spec.Topology.IsDefined() {
		found.Refuse(specPath, "describes nothing to build; set infrastructureRef, or topology")
	}
	found.KubeadmVersion(specPath.Child("topology", "version"), spec.Topology.Version)
	checkNetwork(spec.ClusterNetwork, found)
	if old == nil {
		return
	}
	const orphans = "what it has built would be left behind; make a new Cluster"
	if old.Spec.InfrastructureRef.IsDefined() && ptr.Deref(old.Status.Initialization.InfrastructureProvisioned, false) {
		found.Fixed(specPath.Child("infrastructureRef"), spec.InfrastructureRef, old.Spec.InfrastructureRef, orphans)
	}
	if old.Spec.ControlPlaneRef.IsDefined() && ptr.Deref(old.Status.Initialization.ControlPlaneInitialized, false) {
		const running = "the running control plane was set up with it; make a new Cluster"
		found.Fixed(specPath.Child("controlPlaneRef"), spec.ControlPlaneRef, old.Spec.ControlPlaneRef, orphans)
		found.Fixed(specPath.Child("clusterNetwork"), spec.ClusterNetwork, old.Spec.ClusterNetwork, running)
		if old.Spec.ControlPlaneEndpoint.IsValid() {
			found.Fixed(specPath.Child("controlPlaneEndpoint"), spec.ControlPlaneEndpoint, old.Spec.ControlPlaneEndpoint, running)
		}
	}
}

func checkNetwork(network clusterv1.ClusterNetwork, found *rules.Findings) {
	path := specPath.Child("clusterNetwork")
	pods := checkRanges(path.Child("pods", "cidrBlocks"), network.Pods.CIDRBlocks, found)
	services := checkRanges(path.Child("services", "cidrBlocks"), network.Services.CIDRBlocks, found)
	if pods.Overlaps(services) {
		found.Warn(path.Child("services", "cidrBlocks").Index(0), "%s overlaps the pods' range %s, so addresses may clash; choose separate ranges", services, pods)
	}
	if domain := network.ServiceDomain; domain != "" && len(validation.IsDNS1123Subdomain(domain)) > 0 {
		found.Refuse(path.Child("serviceDomain"), "%q is not a domain name; write it like cluster.local", domain)
	}
}

// checkRanges returns the one IPv4 range that kubeadm takes.
func checkRanges(path *field.Path, blocks []string, found *rules.Findings) (first netip.Prefix) {
	for i, block := range blocks {
		prefix, err := netip.ParsePrefix(block)
		switch {
		case err != nil:
			found.Refuse(path.Index(i), "%q is not an address range; write it like 192.168.0.0/16", block)
		case !prefix.Addr().Is4():
			found.Refuse(path.Index(i), "IPv6 is not supported; use an IPv4 range")
		case first.IsValid():
			found.Refuse(path.Index(i), "kubeadm takes one IPv4 range; keep one")
		default:
			first = prefix
		}
	}
	return first
}

func relateCluster(ctx context.Context, near rules.Neighbours, cluster *clusterv1.Cluster) error {
	spec, infrastructure, controlPlane := cluster.Spec, specPath.Child("infrastructureRef"), specPath.Child("controlPlaneRef")
	// A class makes the objects that its clusters refer to.
	if !spec.Topology.IsDefined() {
		if err := near.Follow(ctx, infrastructure, spec.InfrastructureRef, rules.InfrastructureCluster); err != nil {
			return err
		}
		if err := near.Follow(ctx, controlPlane, spec.ControlPlaneRef, rules.ControlPlane); err != nil {
			return err
		}
	}
	if !spec.InfrastructureRef.IsDefined() && !spec.ControlPlaneRef.IsDefined() {
		return nil
	}
	var others clusterv1.ClusterList
	if err := near.List(ctx, &others); err != nil {
		return err
	}
	for i := range others.Items {
		if other := &others.Items[i]; other.Name != cluster.Name {
			refuseShared(infrastructure, spec.InfrastructureRef, other.Spec.InfrastructureRef, other.Name, near.Found)
			refuseShared(controlPlane, spec.ControlPlaneRef, other.Spec.ControlPlaneRef, other.Name, near.Found)
		}
	}
	return nil
}

func refuseShared(path *field.Path, ours, theirs clusterv1.ContractVersionedObjectReference, other string, found *rules.Findings) {
	if ours.IsDefined() && ours == theirs {
		found.Refuse(path.Child("name"), "Cluster %s uses %s %q too; give each Cluster its own", other, ours.Kind, ours.Name)
	}
}
