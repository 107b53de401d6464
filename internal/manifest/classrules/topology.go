package classrules

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Concurrency is how many of a cluster's groups may upgrade at once. It is 1, and not valid, if the annotation is not a positive number.
func Concurrency(cluster *clusterv1.Cluster) (groups int, valid bool) {
	text, present := cluster.Annotations[clusterv1.ClusterTopologyUpgradeConcurrencyAnnotation]
	if groups, err := strconv.Atoi(text); err == nil && groups > 0 {
		return groups, true
	}
	return 1, !present
}

func validateTopology(cluster, old *clusterv1.Cluster, found *rules.Findings) {
	topology := &cluster.Spec.Topology
	if old != nil {
		checkTopologyChange(cluster, old, found)
	}
	if !topology.IsDefined() {
		return
	}
	if _, valid := Concurrency(cluster); !valid {
		found.Refuse(field.NewPath("metadata", "annotations").Key(clusterv1.ClusterTopologyUpgradeConcurrencyAnnotation), `is not a number of groups; write it like "2"`)
	}
	found.Metadata(topologyPath.Child("controlPlane", "metadata"), topology.ControlPlane.Metadata)
	for i, group := range topology.Workers.MachineDeployments {
		found.Metadata(groupsPath.Index(i).Child("metadata"), group.Metadata)
		if len(validation.IsValidLabelValue(group.Name))+len(validation.IsDNS1123Subdomain(group.Name)) > 0 {
			found.Refuse(groupsPath.Index(i).Child("name"), "%q cannot be part of a name; use at most 63 lower-case letters, digits, '-' and '.'", group.Name)
		}
	}
}

func checkTopologyChange(cluster, old *clusterv1.Cluster, found *rules.Findings) {
	switch is, was := cluster.Spec.Topology.IsDefined(), old.Spec.Topology.IsDefined(); {
	case was && !is:
		found.Refuse(topologyPath, "cannot be removed, since the class made the cluster's objects; keep it, or delete the Cluster")
	case is && !was:
		found.Refuse(topologyPath, "cannot be added to a Cluster that was made without a class; make a new Cluster")
	}
}

func relateTopology(ctx context.Context, near rules.Neighbours, cluster *clusterv1.Cluster) error {
	if !cluster.Spec.Topology.IsDefined() {
		return nil
	}
	class, key := &clusterv1.ClusterClass{}, cluster.GetClassKey()
	near.Namespace = key.Namespace
	exists, err := near.Need(ctx, topologyPath.Child("classRef", "name"), clusterv1.ClusterClassKind, key.Name, class)
	if exists {
		CheckTopology(class, cluster, near.Found)
		ResolveVariables(class, cluster, nil, near.Found)
	}
	return err
}

// CheckTopology checks that a Cluster asks only for what its class offers, variables aside.
func CheckTopology(class *clusterv1.ClusterClass, cluster *clusterv1.Cluster, found *rules.Findings) {
	const noChecks = "there are no checks to enable; give them here, or in the class"
	topology := &cluster.Spec.Topology
	checkPools(class, topology, found)
	isAsked := func(version string) bool { return rules.PrefixVersion(version) == topology.Version }
	if offered := class.Spec.KubernetesVersions; len(offered) > 0 && !slices.ContainsFunc(offered, isAsked) {
		found.Refuse(topologyPath.Child("version"), "class %s does not offer %s; use one of %s", class.Name, topology.Version, strings.Join(offered, ", "))
	}
	if health := &topology.ControlPlane.HealthCheck; ptr.Deref(health.Enabled, false) && !health.IsDefined() && !class.Spec.ControlPlane.HealthCheck.IsDefined() {
		found.Refuse(topologyPath.Child("controlPlane", "healthCheck", "enabled"), noChecks)
	}
	for i, group := range topology.Workers.MachineDeployments {
		index, health := GroupClassIndex(class, group.Class), &group.HealthCheck
		if index < 0 {
			found.Refuse(groupsPath.Index(i).Child("class"), "class %s has no machine deployment class %q; %s", class.Name, group.Class, groupClassAdvice(class))
		} else if ptr.Deref(health.Enabled, false) && !health.IsDefined() && !class.Spec.Workers.MachineDeployments[index].HealthCheck.IsDefined() {
			found.Refuse(groupsPath.Index(i).Child("healthCheck", "enabled"), noChecks)
		}
	}
}

func groupClassAdvice(class *clusterv1.ClusterClass) string {
	var names []string
	for _, group := range class.Spec.Workers.MachineDeployments {
		names = append(names, group.Class)
	}
	if len(names) == 0 {
		return "add one to the class"
	}
	return "use one of " + strings.Join(names, ", ")
}
