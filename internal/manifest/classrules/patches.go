package classrules

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
	"github.com/bulkhead/bulkhead/internal/template/patching"
)

func checkPatch(class *clusterv1.ClusterClass, index int, found *rules.Findings) {
	patch, path := class.Spec.Patches[index], specPath.Child("patches").Index(index)
	if slices.ContainsFunc(class.Spec.Patches[:index], func(earlier clusterv1.ClusterClassPatch) bool { return earlier.Name == patch.Name }) {
		found.Refuse(path.Child("name"), "an earlier patch is also named %q; rename one", patch.Name)
	}
	if len(patch.Definitions) == 0 && patch.External == nil {
		found.Refuse(path.Child("definitions"), "is required; add a selector and its jsonPatches")
	}
	checkTemplate(path.Child("enabledIf"), patch.EnabledIf, found)
	uses := Uses(class)
	for i, definition := range patch.Definitions {
		at := path.Child("definitions").Index(i)
		selector := definition.Selector
		if !slices.ContainsFunc(uses, func(use Use) bool { return use.SelectedBy(selector) }) {
			found.Refuse(at.Child("selector"), "matches none of the class's templates; check its apiVersion, kind and matchResources")
		}
		for j, operation := range definition.JSONPatches {
			checkOperation(class, at.Child("jsonPatches").Index(j), operation, found)
		}
	}
}

// CheckPatchPath refuses a path that is malformed, or that lies outside a template's spec.
func CheckPatchPath(path string) error {
	if _, err := patching.ParsePointer(path); err != nil {
		return err
	}
	if !strings.HasPrefix(path, "/spec/") {
		return errors.New("only a template's spec can be patched; start the path with /spec/")
	}
	return nil
}

func checkOperation(class *clusterv1.ClusterClass, path *field.Path, operation clusterv1.JSONPatch, found *rules.Findings) {
	if err := CheckPatchPath(operation.Path); err != nil {
		found.Refuse(path.Child("path"), "%v", err)
	}
	from := operation.ValueFrom
	switch {
	case operation.Op == patching.Remove:
	case (operation.Value == nil) == (from == nil):
		found.Refuse(path, "needs either value or valueFrom; give it one of them")
	case from == nil:
	case (from.Variable == "") == (from.Template == ""):
		found.Refuse(path.Child("valueFrom"), "needs either variable or template; give it one of them")
	case from.Template != "":
		checkTemplate(path.Child("valueFrom", "template"), from.Template, found)
	default:
		at := path.Child("valueFrom", "variable")
		if name, valid := patching.VariableName(from.Variable); !valid {
			found.Refuse(at, "%q is not a variable; write it like proxy.hosts[0]", from.Variable)
		} else if name != Builtin && definitionOf(class, name) == nil {
			found.Refuse(at, "%s", unknownVariable(class, name))
		}
	}
}
