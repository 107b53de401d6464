package classrules

import (
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

var poolsPath = topologyPath.Child("workers", "machinePools")

// PoolUses are the templates of the class's machine pool class at an index.
func PoolUses(class *clusterv1.ClusterClass, index int) (bootstrap, infrastructure Use) {
	spec, path := class.Spec.Workers.MachinePools[index], specPath.Child("workers", "machinePools").Index(index)
	bootstrap = Use{Ref: spec.Bootstrap.TemplateRef, Path: path.Child("bootstrap", "templateRef"), role: rules.BootstrapConfigTemplate, groupClass: spec.Class, pool: true}
	infrastructure = Use{
		Ref: spec.Infrastructure.TemplateRef, Path: path.Child("infrastructure", "templateRef"),
		role: templateOf(rules.InfrastructurePool), groupClass: spec.Class, pool: true,
	}
	return bootstrap, infrastructure
}

// PoolClassIndex finds a machine pool class by name, or returns -1.
func PoolClassIndex(class *clusterv1.ClusterClass, name string) int {
	return slices.IndexFunc(class.Spec.Workers.MachinePools, func(pool clusterv1.MachinePoolClass) bool { return pool.Class == name })
}

func checkPools(class *clusterv1.ClusterClass, topology *clusterv1.Topology, found *rules.Findings) {
	for i, pool := range topology.Workers.MachinePools {
		found.LabelValue(poolsPath.Index(i).Child("name"), pool.Name)
		if PoolClassIndex(class, pool.Class) < 0 {
			found.Refuse(poolsPath.Index(i).Child("class"), "class %s has no machine pool class %q; add it to the class, or name another", class.Name, pool.Class)
		}
	}
}

func (r resolver) resolvePools(topology, before *clusterv1.Topology) (resolved []Values) {
	for i, pool := range topology.Workers.MachinePools {
		var earlier []clusterv1.ClusterVariable
		for _, old := range before.Workers.MachinePools {
			if old.Name == pool.Name {
				earlier = old.Variables.Overrides
			}
		}
		resolved = append(resolved, r.resolve(poolsPath.Index(i).Child("variables", "overrides"), pool.Variables.Overrides, earlier))
	}
	return resolved
}
