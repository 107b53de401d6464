package machine

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/census"
)

// Decorate gives a Node the labels, annotations and taints that come from its Machine.
// Annotations on the Node list them, so that those that others set are never removed.
func Decorate(node *corev1.Node, machine *clusterv1.Machine, interruptible bool) {
	labels := inDomains(machine.Labels, clusterv1.NodeRestrictionLabelDomain, clusterv1.ManagedNodeLabelDomain, kopsv1.GroupVersion.Group)
	for key, value := range machine.Labels {
		if strings.HasPrefix(key, clusterv1.NodeRoleLabelPrefix+"/") {
			labels[key] = value
		}
	}
	if interruptible {
		labels[clusterv1.InterruptibleLabel] = ""
	}
	annotations := inDomains(machine.Annotations, clusterv1.ManagedNodeAnnotationDomain)
	annotations[clusterv1.ClusterNameAnnotation] = machine.Spec.ClusterName
	annotations[clusterv1.ClusterNamespaceAnnotation] = machine.Namespace
	if machine.Name != "" {
		annotations[clusterv1.MachineAnnotation] = machine.Name
	}
	if owner := metav1.GetControllerOf(machine); owner != nil {
		annotations[clusterv1.OwnerKindAnnotation], annotations[clusterv1.OwnerNameAnnotation] = owner.Kind, owner.Name
	}
	node.Labels = replaceListed(node.Labels, node.Annotations[clusterv1.LabelsFromMachineAnnotation], labels)
	node.Annotations = replaceListed(node.Annotations, node.Annotations[clusterv1.AnnotationsFromMachineAnnotation], annotations)
	node.Annotations[clusterv1.LabelsFromMachineAnnotation] = strings.Join(slices.Sorted(maps.Keys(labels)), ",")
	node.Annotations[clusterv1.AnnotationsFromMachineAnnotation] = strings.Join(slices.Sorted(maps.Keys(annotations)), ",")
	taint(node, machine)
}

func inDomains(all map[string]string, domains ...string) map[string]string {
	chosen := map[string]string{}
	for key, value := range all {
		prefix, _, _ := strings.Cut(key, "/")
		if slices.ContainsFunc(domains, func(domain string) bool { return prefix == domain || strings.HasSuffix(prefix, "."+domain) }) {
			chosen[key] = value
		}
	}
	return chosen
}

func replaceListed(current map[string]string, listed string, wanted map[string]string) map[string]string {
	if current == nil {
		current = map[string]string{}
	}
	for key := range strings.SplitSeq(listed, ",") {
		delete(current, key)
	}
	maps.Copy(current, wanted)
	return current
}

func taintID(t corev1.Taint) string { return t.Key + ":" + string(t.Effect) }

func taint(node *corev1.Node, machine *clusterv1.Machine) {
	listed, initialized := node.Annotations[clusterv1.TaintsFromMachineAnnotation]
	unwanted := append(strings.Split(listed, ","), taintID(clusterv1.NodeUninitializedTaint), taintID(clusterv1.NodeOutdatedRevisionTaint))
	var wanted []corev1.Taint
	var kept []string
	for _, own := range machine.Spec.Taints {
		t := corev1.Taint{Key: own.Key, Value: own.Value, Effect: own.Effect}
		switch {
		case own.Propagation != clusterv1.MachineTaintPropagationOnInitialization:
			wanted, kept = append(wanted, t), append(kept, taintID(t))
		case !initialized:
			wanted = append(wanted, t)
		default:
			unwanted = slices.DeleteFunc(unwanted, func(id string) bool { return id == taintID(t) })
		}
	}
	// Pods that a rollout evicts should not land on the next node to go.
	if machine.Labels[clusterv1.MachineDeploymentNameLabel] != "" && !census.IsControlPlane(machine) &&
		meta.IsStatusConditionFalse(machine.Status.Conditions, clusterv1.MachineUpToDateCondition) {
		wanted = append(wanted, clusterv1.NodeOutdatedRevisionTaint)
	}
	for _, t := range wanted {
		unwanted = slices.DeleteFunc(unwanted, func(id string) bool { return id == taintID(t) })
		if i := slices.IndexFunc(node.Spec.Taints, func(has corev1.Taint) bool { return t.MatchTaint(&has) }); i >= 0 {
			node.Spec.Taints[i].Value = t.Value
		} else {
			node.Spec.Taints = append(node.Spec.Taints, t)
		}
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return slices.Contains(unwanted, taintID(t)) })
	slices.Sort(kept)
	node.Annotations[clusterv1.TaintsFromMachineAnnotation] = strings.Join(kept, ",")
}

// isInterruptible reads an optional field of the provider contract, which marks spot instances.
func isInterruptible(infrastructure contract.InfrastructureMachine) bool {
	if infrastructure == nil {
		return false
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(infrastructure)
	interruptible, _, _ := unstructured.NestedBool(content, "status", "interruptible")
	return err == nil && interruptible
}
