package classrules

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

const (
	// Builtin is the variable that describes the cluster, and the part of it that is being patched.
	Builtin = "builtin"
	// defaultedAnnotation lists the variables that a class gave a Cluster. They are in no manifest,
	// so nobody could remove them by editing one, and they go when the class drops them.
	defaultedAnnotation = "bulkhead.dev/defaulted-variables"
)

// Values holds variables by name, with the defaults inside them filled in.
type Values map[string]any

// Variables are a Cluster's variables, and each set of overrides.
type Variables struct {
	Cluster, ControlPlane Values
	// Groups is in the order of the topology's machine deployments.
	Groups, Pools []Values
}

func definitionOf(class *clusterv1.ClusterClass, name string) *clusterv1.ClusterClassVariable {
	for i := range class.Spec.Variables {
		if class.Spec.Variables[i].Name == name {
			return &class.Spec.Variables[i]
		}
	}
	return nil
}

func unknownVariable(class *clusterv1.ClusterClass, name string) string {
	var names []string
	for _, variable := range class.Spec.Variables {
		names = append(names, variable.Name)
	}
	if nearest, ok := rules.Nearest(name, names); ok {
		return fmt.Sprintf("class %s has no variable %q; did you mean %s?", class.Name, name, nearest)
	}
	return fmt.Sprintf("class %s has no variable %q; remove this, or define it in the class", class.Name, name)
}

// DefaultVariables gives a Cluster each variable that it lacks and the class has a default for.
// Once that is stored, a change to the default leaves the cluster as it is.
func DefaultVariables(class *clusterv1.ClusterClass, cluster *clusterv1.Cluster) {
	variables := &cluster.Spec.Topology.Variables
	defaulted := strings.FieldsFunc(cluster.Annotations[defaultedAnnotation], func(r rune) bool { return r == ',' })
	*variables = slices.DeleteFunc(*variables, func(v clusterv1.ClusterVariable) bool {
		return slices.Contains(defaulted, v.Name) && definitionOf(class, v.Name) == nil
	})
	defaulted = slices.DeleteFunc(defaulted, func(name string) bool { return definitionOf(class, name) == nil })
	for _, definition := range class.Spec.Variables {
		if value := definition.Schema.OpenAPIV3Schema.Default; value != nil && indexOf(*variables, definition.Name) < 0 {
			*variables = append(*variables, clusterv1.ClusterVariable{Name: definition.Name, Value: *value.DeepCopy()})
			defaulted = append(defaulted, definition.Name)
		}
	}
	delete(cluster.Annotations, defaultedAnnotation)
	if slices.Sort(defaulted); len(defaulted) > 0 {
		metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, defaultedAnnotation, strings.Join(slices.Compact(defaulted), ","))
	}
}

func indexOf(variables []clusterv1.ClusterVariable, name string) int {
	return slices.IndexFunc(variables, func(v clusterv1.ClusterVariable) bool { return v.Name == name })
}

// ResolveVariables checks a Cluster's variables against its class. old holds the values that rules know as oldSelf, and may be nil.
func ResolveVariables(class *clusterv1.ClusterClass, cluster, old *clusterv1.Cluster, found *rules.Findings) Variables {
	defaulted, before := cluster.DeepCopy(), &clusterv1.Topology{}
	DefaultVariables(class, defaulted)
	if old != nil {
		before = &old.Spec.Topology
	}
	topology, r := &defaulted.Spec.Topology, resolver{class: class, found: found}
	for _, definition := range class.Spec.Variables {
		if ptr.Deref(definition.Required, false) && indexOf(topology.Variables, definition.Name) < 0 {
			found.Refuse(topologyPath.Child("variables"), "class %s requires the variable %q; add it", class.Name, definition.Name)
		}
	}
	resolved := Variables{
		Pools:   r.resolvePools(topology, before),
		Cluster: r.resolve(topologyPath.Child("variables"), topology.Variables, before.Variables),
		ControlPlane: r.resolve(topologyPath.Child("controlPlane", "variables", "overrides"),
			topology.ControlPlane.Variables.Overrides, before.ControlPlane.Variables.Overrides),
	}
	for i, group := range topology.Workers.MachineDeployments {
		var earlier []clusterv1.ClusterVariable
		for _, oldGroup := range before.Workers.MachineDeployments {
			if oldGroup.Name == group.Name {
				earlier = oldGroup.Variables.Overrides
			}
		}
		resolved.Groups = append(resolved.Groups, r.resolve(groupsPath.Index(i).Child("variables", "overrides"), group.Variables.Overrides, earlier))
	}
	return resolved
}

type resolver struct {
	class *clusterv1.ClusterClass
	found *rules.Findings
}

func (r resolver) resolve(path *field.Path, variables, earlier []clusterv1.ClusterVariable) Values {
	values := Values{}
	for i, variable := range variables {
		definition := definitionOf(r.class, variable.Name)
		if definition == nil {
			r.found.Refuse(path.Index(i).Child("name"), "%s", unknownVariable(r.class, variable.Name))
			continue
		}
		schema := compile(definition).schema
		if schema == nil {
			r.found.Refuse(path.Index(i), "the schema of %q in class %s is invalid; correct the class", variable.Name, r.class.Name)
			continue
		}
		var found rules.Findings
		value, old := holding(variable), map[string]any(nil)
		if j := indexOf(earlier, variable.Name); j >= 0 {
			old = holding(earlier[j])
			schema.Shape(old, &rules.Findings{})
			schema.Default(old)
		}
		if schema.Shape(value, &found); len(found.Errors) == 0 {
			schema.Default(value)
			schema.Validate(value, old, &found)
			if value[valueField] == nil {
				found.Refuse(field.NewPath(valueField), "is empty; give it a value, or remove the variable")
			}
		}
		for _, fault := range found.Errors {
			r.found.Errors = append(r.found.Errors, rules.Finding{
				Field:   path.Index(i).String() + "." + cmp.Or(fault.Field, valueField),
				Message: fmt.Sprintf("variable %q: %s", variable.Name, fault.Message),
			})
		}
		values[variable.Name] = value[valueField]
	}
	return values
}

// holding returns an object of the made-up kind, which has no value if the variable has none.
func holding(variable clusterv1.ClusterVariable) map[string]any {
	var value any
	if utiljson.Unmarshal(variable.Value.Raw, &value) != nil {
		return map[string]any{}
	}
	return map[string]any{valueField: value}
}

// CheckChange returns what is wrong with a Cluster's variables only in view of their old values.
func CheckChange(ctx context.Context, store client.Reader, cluster, old *clusterv1.Cluster) (rules.Findings, error) {
	var alone, changed rules.Findings
	if !cluster.Spec.Topology.IsDefined() || equality.Semantic.DeepEqual(cluster.Spec.Topology, old.Spec.Topology) {
		return changed, nil
	}
	class := &clusterv1.ClusterClass{}
	if err := store.Get(ctx, cluster.GetClassKey(), class); err != nil {
		return changed, client.IgnoreNotFound(err)
	}
	ResolveVariables(class, cluster, nil, &alone)
	ResolveVariables(class, cluster, old, &changed)
	changed.Errors = slices.DeleteFunc(changed.Errors, func(finding rules.Finding) bool { return slices.Contains(alone.Errors, finding) })
	return changed, nil
}
