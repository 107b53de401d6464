package classrules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Use is one place where a class refers to a template.
type Use struct {
	Ref  clusterv1.ClusterClassTemplateReference
	Path *field.Path

	role                               rules.Role
	infrastructure, controlPlane, pool bool
	groupClass                         string
}

func templateOf(role rules.Role) rules.Role {
	role.KindSuffix += clusterv1.TemplateSuffix
	return role
}

// InfrastructureUse is the template of the infrastructure cluster.
func InfrastructureUse(class *clusterv1.ClusterClass) Use {
	return Use{
		Ref: class.Spec.Infrastructure.TemplateRef, Path: specPath.Child("infrastructure", "templateRef"),
		role: templateOf(rules.InfrastructureCluster), infrastructure: true,
	}
}

// ControlPlaneUses are the templates of the control plane and of its machines.
func ControlPlaneUses(class *clusterv1.ClusterClass) (controlPlane, machines Use) {
	spec, path := class.Spec.ControlPlane, specPath.Child("controlPlane")
	controlPlane = Use{Ref: spec.TemplateRef, Path: path.Child("templateRef"), role: templateOf(rules.ControlPlane), controlPlane: true}
	machines = Use{
		Ref: spec.MachineInfrastructure.TemplateRef, Path: path.Child("machineInfrastructure", "templateRef"),
		role: rules.InfrastructureMachineTemplate, controlPlane: true,
	}
	return controlPlane, machines
}

// GroupUses are the templates of the class's machine deployment class at an index.
func GroupUses(class *clusterv1.ClusterClass, index int) (bootstrap, machines Use) {
	spec, path := class.Spec.Workers.MachineDeployments[index], specPath.Child("workers", "machineDeployments").Index(index)
	bootstrap = Use{Ref: spec.Bootstrap.TemplateRef, Path: path.Child("bootstrap", "templateRef"), role: rules.BootstrapConfigTemplate, groupClass: spec.Class}
	machines = Use{
		Ref: spec.Infrastructure.TemplateRef, Path: path.Child("infrastructure", "templateRef"),
		role: rules.InfrastructureMachineTemplate, groupClass: spec.Class,
	}
	return bootstrap, machines
}

// Uses lists every reference of a class to a template.
func Uses(class *clusterv1.ClusterClass) []Use {
	controlPlane, machines := ControlPlaneUses(class)
	uses := []Use{InfrastructureUse(class), controlPlane, machines}
	for i := range class.Spec.Workers.MachineDeployments {
		bootstrap, machines := GroupUses(class, i)
		uses = append(uses, bootstrap, machines)
	}
	for i := range class.Spec.Workers.MachinePools {
		bootstrap, infrastructure := PoolUses(class, i)
		uses = append(uses, bootstrap, infrastructure)
	}
	return uses
}

// GroupClassIndex finds a machine deployment class by name, or returns -1.
func GroupClassIndex(class *clusterv1.ClusterClass, name string) int {
	return slices.IndexFunc(class.Spec.Workers.MachineDeployments, func(group clusterv1.MachineDeploymentClass) bool { return group.Class == name })
}

// Reference is the template's name and kind, without a version.
func (u Use) Reference() clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: u.Ref.GroupVersionKind().Group, Kind: u.Ref.Kind, Name: u.Ref.Name}
}

// Fits reports whether the template is of a kind that can play its part.
func (u Use) Fits() bool {
	return u.Reference().APIGroup == u.role.Group && strings.HasSuffix(u.Ref.Kind, u.role.KindSuffix)
}

// SelectedBy reports whether a patch applies here. The selector's version does not narrow it: it says how to read the paths.
func (u Use) SelectedBy(selector clusterv1.PatchSelector) bool {
	group, _, _ := strings.Cut(selector.APIVersion, "/")
	match := selector.MatchResources
	switch {
	case selector.Kind != u.Ref.Kind || group != u.Reference().APIGroup:
		return false
	case u.infrastructure:
		return ptr.Deref(match.InfrastructureCluster, false)
	case u.controlPlane:
		return ptr.Deref(match.ControlPlane, false)
	case u.pool:
		return match.MachinePoolClass != nil && slices.ContainsFunc(match.MachinePoolClass.Names, u.isInClass)
	default:
		return match.MachineDeploymentClass != nil && slices.ContainsFunc(match.MachineDeploymentClass.Names, u.isInClass)
	}
}

// isInClass takes a name with a * at either end as a pattern.
func (u Use) isInClass(name string) bool {
	if suffix, ok := strings.CutPrefix(name, "*"); ok {
		return strings.HasSuffix(u.groupClass, suffix)
	}
	if prefix, ok := strings.CutSuffix(name, "*"); ok {
		return strings.HasPrefix(u.groupClass, prefix)
	}
	return u.groupClass == name
}
