package machine

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/provider/aws/identity"
)

const (
	capacityKnown = "CapacityKnown"
	nvidiaGPU     = "nvidia.com/gpu"
)

// newCapacity returns the controller that tells cluster-autoscaler what a group's nodes would be like while it has none.
func newCapacity(env guard.Env, connector *aws.Connector) guard.Controller {
	return guard.Wrap(env, &awsv1.AWSMachineTemplate{}, guard.Reconciler[*awsv1.AWSMachineTemplate]{
		Name:         "awsmachinetemplate",
		Reconcile:    reconciler{env: env, connector: connector}.reconcileCapacity,
		IgnoreStatus: true,
		Watches: []guard.Watch{
			guard.On(&clusterv1.MachineDeployment{}, func(_ context.Context, group *clusterv1.MachineDeployment) []types.NamespacedName {
				return templateOf(group.Namespace, group.Spec.Template)
			}).If(guard.Edited),
			guard.On(&clusterv1.MachineSet{}, func(_ context.Context, group *clusterv1.MachineSet) []types.NamespacedName {
				return templateOf(group.Namespace, group.Spec.Template)
			}).If(guard.Edited),
		},
	})
}

func templateOf(namespace string, machines clusterv1.MachineTemplateSpec) []types.NamespacedName {
	if ref := machines.Spec.InfrastructureRef; ref.Kind == "AWSMachineTemplate" {
		return []types.NamespacedName{{Namespace: namespace, Name: ref.Name}}
	}
	return nil
}

func (r reconciler) reconcileCapacity(ctx context.Context, p *guard.Pass[*awsv1.AWSMachineTemplate]) error {
	template := p.Object
	// Hardware does not change, so a restart costs no call.
	if known := meta.FindStatusCondition(template.Status.Conditions, capacityKnown); known != nil &&
		known.Status == metav1.ConditionTrue && known.ObservedGeneration == template.Generation {
		return nil
	}
	template.Status.Capacity, template.Status.NodeInfo = nil, nil
	name, err := r.clusterUsing(ctx, template)
	if err != nil || name == "" {
		guard.RemoveCondition(template, capacityKnown)
		return err
	}
	cluster, err := awsClusterOf(ctx, r.env, template.Namespace, name)
	if err != nil || cluster == nil {
		p.AgainAfter(slowPoll)
		return err
	}
	account, err := identity.Connect(ctx, r.env.Client, r.connector, cluster)
	if err != nil {
		return err
	}
	spec := template.Spec.Template.Spec
	hardware, wrong, err := chooseType(ctx, account, spec.InstanceType)
	if err != nil {
		return err
	}
	if wrong != nil {
		guard.SetCondition(template, capacityKnown, false, "UnknownInstanceType", wrong[0].message)
		p.AgainAfter(r.env.Resync)
		return nil
	}
	if hardware.CPUs == 0 || hardware.MemoryMiB == 0 {
		guard.SetCondition(template, capacityKnown, false, "IncompleteInstanceType", "EC2 did not give the size of "+hardware.Name)
		p.AgainAfter(r.env.Resync)
		return nil
	}
	template.Status.Capacity, template.Status.NodeInfo = capacityOf(hardware, spec)
	guard.SetCondition(template, capacityKnown, true, capacityKnown, "")
	return nil
}

// clusterUsing names a cluster with a scalable group that uses the template. A template has no region of its own.
func (r reconciler) clusterUsing(ctx context.Context, template *awsv1.AWSMachineTemplate) (string, error) {
	uses := func(machines clusterv1.MachineTemplateSpec) bool {
		keys := templateOf(template.Namespace, machines)
		return len(keys) > 0 && keys[0].Name == template.Name
	}
	options := []client.ListOption{client.InNamespace(template.Namespace), client.UnsafeDisableDeepCopy}
	var deployments clusterv1.MachineDeploymentList
	if err := r.env.Client.List(ctx, &deployments, options...); err != nil {
		return "", err
	}
	for i := range deployments.Items {
		if spec := &deployments.Items[i].Spec; uses(spec.Template) {
			return spec.ClusterName, nil
		}
	}
	var sets clusterv1.MachineSetList
	if err := r.env.Client.List(ctx, &sets, options...); err != nil {
		return "", err
	}
	for i := range sets.Items {
		if spec := &sets.Items[i].Spec; uses(spec.Template) {
			return spec.ClusterName, nil
		}
	}
	return "", nil
}

func capacityOf(hardware aws.InstanceType, spec awsv1.AWSMachineSpec) (corev1.ResourceList, *awsv1.NodeInfo) {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(hardware.CPUs, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(hardware.MemoryMiB<<20, resource.BinarySI),
	}
	if hardware.NvidiaGPUs > 0 {
		capacity[nvidiaGPU] = *resource.NewQuantity(hardware.NvidiaGPUs, resource.DecimalSI)
	}
	if spec.RootVolume != nil {
		capacity[corev1.ResourceEphemeralStorage] = *resource.NewQuantity(spec.RootVolume.Size<<30, resource.BinarySI)
	}
	node := &awsv1.NodeInfo{Architecture: "amd64", OperatingSystem: "linux"}
	if hardware.Architecture() == "arm64" {
		node.Architecture = "arm64"
	}
	return capacity, node
}
