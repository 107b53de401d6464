package classrules

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
	"github.com/bulkhead/bulkhead/internal/template"
)

func validateClass(class, _ *clusterv1.ClusterClass, found *rules.Findings) {
	spec, controlPlane := &class.Spec, specPath.Child("controlPlane")
	if !spec.ControlPlane.MachineInfrastructure.TemplateRef.IsDefined() {
		found.Refuse(controlPlane.Child("machineInfrastructure"), "is required; refer to the template of the control plane's machines")
	}
	found.Metadata(controlPlane.Child("metadata"), spec.ControlPlane.Metadata)
	checkTemplate(controlPlane.Child("naming", "template"), spec.ControlPlane.Naming.Template, found)
	checkTemplate(specPath.Child("infrastructure", "naming", "template"), spec.Infrastructure.Naming.Template, found)
	for i, group := range spec.Workers.MachineDeployments {
		path := specPath.Child("workers", "machineDeployments").Index(i)
		found.Metadata(path.Child("metadata"), group.Metadata)
		checkTemplate(path.Child("naming", "template"), group.Naming.Template, found)
	}
	for i, version := range spec.KubernetesVersions {
		found.Version(specPath.Child("kubernetesVersions").Index(i), version)
	}
	found.Add(CheckVariables(class))
	for i := range spec.Patches {
		checkPatch(class, i, found)
	}
}

func checkTemplate(path *field.Path, text string, found *rules.Findings) {
	if text == "" {
		return
	}
	if err := template.Check(text); err != nil {
		found.Refuse(path, "%v; correct the template", err)
	}
}

func relateClass(ctx context.Context, near rules.Neighbours, class *clusterv1.ClusterClass) error {
	for _, use := range Uses(class) {
		if err := near.Follow(ctx, use.Path, use.Reference(), use.role); err != nil {
			return err
		}
	}
	clusters, err := Clusters(ctx, near.Store, client.ObjectKeyFromObject(class))
	for _, cluster := range clusters {
		for _, group := range cluster.Spec.Topology.Workers.MachineDeployments {
			// A new Cluster that names a missing class is refused itself, and is no fault of the class's.
			if cluster.Spec.InfrastructureRef.IsDefined() && GroupClassIndex(class, group.Class) < 0 {
				near.Found.Refuse(specPath.Child("workers", "machineDeployments"),
					"has no class %q, which Cluster %s/%s uses; keep it until that Cluster no longer does", group.Class, cluster.Namespace, cluster.Name)
			}
		}
	}
	return err
}

// Clusters lists the clusters, in any namespace, that use one of the classes and are not being deleted. The caller must not change them.
func Clusters(ctx context.Context, store client.Reader, classes ...client.ObjectKey) ([]*clusterv1.Cluster, error) {
	if len(classes) == 0 {
		return nil, nil
	}
	var all clusterv1.ClusterList
	if err := store.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list Clusters: %w", err)
	}
	var using []*clusterv1.Cluster
	for i := range all.Items {
		if cluster := &all.Items[i]; cluster.DeletionTimestamp.IsZero() && slices.Contains(classes, cluster.GetClassKey()) {
			using = append(using, cluster)
		}
	}
	return using, nil
}
