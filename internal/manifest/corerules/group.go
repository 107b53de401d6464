package corerules

import (
	"context"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// group is what a MachineSet and a MachineDeployment have in common.
type group struct {
	meta     *metav1.ObjectMeta
	cluster  string
	replicas **int32
	selector *metav1.LabelSelector
	template *clusterv1.MachineTemplateSpec
	naming   string
}

func setGroup(set *clusterv1.MachineSet) group {
	spec := &set.Spec
	return group{&set.ObjectMeta, spec.ClusterName, &spec.Replicas, &spec.Selector, &spec.Template, spec.MachineNaming.Template}
}

func deploymentGroup(deployment *clusterv1.MachineDeployment) group {
	spec := &deployment.Spec
	return group{&deployment.ObjectMeta, spec.ClusterName, &spec.Replicas, &spec.Selector, &spec.Template, spec.MachineNaming.Template}
}

func carryMachineSet(set, old *clusterv1.MachineSet) { setGroup(set).fillReplicas(old.Spec.Replicas) }

func carryDeployment(deployment, old *clusterv1.MachineDeployment) {
	deploymentGroup(deployment).fillReplicas(old.Spec.Replicas)
}

func defaultMachineSet(set *clusterv1.MachineSet) { setGroup(set).fill(clusterv1.MachineSetNameLabel) }

func defaultDeployment(deployment *clusterv1.MachineDeployment) {
	machines := deploymentGroup(deployment)
	machines.fill(clusterv1.MachineDeploymentNameLabel)
	machines.selectBy(clusterv1.ClusterNameLabel, deployment.Spec.ClusterName)

	strategy := &deployment.Spec.Rollout.Strategy
	if strategy.Type == "" {
		strategy.Type = clusterv1.RollingUpdateMachineDeploymentStrategyType
	}
	if strategy.Type != clusterv1.RollingUpdateMachineDeploymentStrategyType {
		return
	}
	if strategy.RollingUpdate.MaxSurge == nil {
		strategy.RollingUpdate.MaxSurge = new(intstr.FromInt32(1))
	}
	if strategy.RollingUpdate.MaxUnavailable == nil {
		strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(0))
	}
}

func (g group) fill(nameLabel string) {
	labelWithCluster(g.meta, g.cluster)
	g.fillReplicas(nil)
	if isEmpty(*g.selector) {
		g.selectBy(nameLabel, g.meta.Name)
	}
	g.template.Spec.Version = rules.PrefixVersion(g.template.Spec.Version)
}

// fillReplicas keeps the size that a group has, so that leaving replicas out hands it to an autoscaler or to `scale`.
func (g group) fillReplicas(current *int32) {
	if *g.replicas != nil {
		return
	}
	least, hasLeast := g.size(clusterv1.AutoscalerMinSizeAnnotation)
	most, hasMost := g.size(clusterv1.AutoscalerMaxSizeAnnotation)
	replicas := int32(1)
	switch {
	case hasLeast && hasMost && current != nil:
		replicas = max(least, min(most, *current))
	case hasLeast && hasMost:
		replicas = least
	case current != nil:
		replicas = *current
	}
	*g.replicas = &replicas
}

func (g group) size(annotation string) (int32, bool) {
	size, err := strconv.ParseInt(g.meta.Annotations[annotation], 10, 32)
	return int32(size), err == nil && size >= 0
}

func (g group) selectBy(label, value string) {
	if isLabelValue(value) {
		g.selector.MatchLabels = labels.Merge(g.selector.MatchLabels, labels.Set{label: value})
		g.template.Labels = labels.Merge(g.template.Labels, labels.Set{label: value})
	}
}

func validateMachineSet(set, old *clusterv1.MachineSet, found *rules.Findings) {
	setGroup(set).check(found)
	if isEmpty(set.Spec.Selector) {
		found.LabelValue(namePath, set.Name)
	}
	if old != nil {
		keepCluster(set.Spec.ClusterName, old.Spec.ClusterName, found)
	}
}

func validateDeployment(deployment, old *clusterv1.MachineDeployment, found *rules.Findings) {
	deploymentGroup(deployment).check(found)
	found.LabelValue(namePath, deployment.Name)
	found.Amount(specPath.Child("remediation", "maxInFlight"), deployment.Spec.Remediation.MaxInFlight)

	strategy, path := deployment.Spec.Rollout.Strategy, specPath.Child("rollout", "strategy", "rollingUpdate")
	noSurge := found.Amount(path.Child("maxSurge"), strategy.RollingUpdate.MaxSurge)
	noneUnavailable := found.Amount(path.Child("maxUnavailable"), strategy.RollingUpdate.MaxUnavailable)
	if noSurge && noneUnavailable && strategy.Type == clusterv1.RollingUpdateMachineDeploymentStrategyType {
		found.Refuse(path.Child("maxSurge"), "is 0 and so is maxUnavailable, so no machine could ever be replaced; raise one of them")
	}
	if old != nil {
		keepCluster(deployment.Spec.ClusterName, old.Spec.ClusterName, found)
	}
}

func (g group) check(found *rules.Findings) {
	template := specPath.Child("template")
	checkClusterName(g.cluster, found)
	checkMachineSpec(template.Child("spec"), g.template.Spec, found)
	found.Metadata(template.Child("metadata"), g.template.ObjectMeta)
	found.MachineNaming(specPath.Child("machineNaming", "template"), g.naming, "machineSet")
	g.checkSize(found)
	refuseControlPlane(template.Child("metadata"), g.template.Labels, found)
	if inner := g.template.Spec.ClusterName; inner != g.cluster && inner != "" && g.cluster != "" {
		found.Refuse(template.Child("spec", "clusterName"), "is %q, but spec.clusterName is %q; make them the same", inner, g.cluster)
	}
	if selector := parseSelector(specPath.Child("selector"), *g.selector, found); selector != nil && !selector.Matches(labels.Set(g.template.Labels)) {
		found.Refuse(specPath.Child("selector"), "does not select the group's own machines; put the same labels in spec.template.metadata.labels")
	}
}

func (g group) checkSize(found *rules.Findings) {
	if replicas := *g.replicas; replicas != nil && *replicas < 0 {
		found.Refuse(specPath.Child("replicas"), "cannot be negative; write 0 or more")
	}
	annotations := field.NewPath("metadata", "annotations")
	for _, key := range []string{clusterv1.AutoscalerMinSizeAnnotation, clusterv1.AutoscalerMaxSizeAnnotation} {
		text, present := g.meta.Annotations[key]
		if _, valid := g.size(key); present && !valid {
			found.Refuse(annotations.Key(key), `%q is not a number of machines; write it like "3"`, text)
		}
	}
	least, hasLeast := g.size(clusterv1.AutoscalerMinSizeAnnotation)
	if most, hasMost := g.size(clusterv1.AutoscalerMaxSizeAnnotation); hasLeast && hasMost && least > most {
		found.Refuse(annotations.Key(clusterv1.AutoscalerMinSizeAnnotation), "%d is above the maximum size of %d; lower it", least, most)
	}
}

func relateMachineSet(ctx context.Context, near rules.Neighbours, set *clusterv1.MachineSet) error {
	return setGroup(set).relate(ctx, near)
}

func relateDeployment(ctx context.Context, near rules.Neighbours, deployment *clusterv1.MachineDeployment) error {
	return deploymentGroup(deployment).relate(ctx, near)
}

func (g group) relate(ctx context.Context, near rules.Neighbours) error {
	// An owner answers for what it makes, and keeps old sets whose templates may be gone.
	if metav1.GetControllerOfNoCopy(g.meta) != nil {
		return nil
	}
	spec := g.template.Spec
	spec.ClusterName = g.cluster
	return relateMachineSpec(ctx, near, specPath.Child("template", "spec"), spec, rules.InfrastructureMachineTemplate, rules.BootstrapConfigTemplate)
}
