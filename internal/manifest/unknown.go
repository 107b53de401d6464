package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// notYet names what Bulkhead knows of and does not implement, by the start of a kind's name or by its group.
var notYet = []struct {
	kinds, groups []string
	advice        string
}{
	{kinds: []string{"AWSManaged", "AWSFargate", "EKSConfig", "NodeadmConfig"}, advice: "Bulkhead does not create EKS clusters; use AWSCluster with KubeadmControlPlane"},
	{kinds: []string{"ROSA"}, advice: "Bulkhead does not create ROSA clusters; use AWSCluster with KubeadmControlPlane"},
	{kinds: []string{"HelmReleaseProxy"}, advice: "Bulkhead makes a release for each cluster by itself; apply a HelmChartProxy"},
	{kinds: []string{"MachineDrainRule"}, advice: "drain rules are not implemented; use PodDisruptionBudgets and pre-drain hooks"},
	{kinds: []string{"OpenStackFloatingIPPool"}, groups: []string{"ipam.cluster.x-k8s.io"}, advice: "IPAM is not implemented; let the cloud assign addresses"},
	{groups: []string{"kustomize.config.k8s.io"}, advice: "Bulkhead does not run kustomize; pipe the output of `kubectl kustomize` to -f -"},
	{groups: []string{"runtime.cluster.x-k8s.io"}, advice: "Runtime SDK extensions are not implemented; use inline patches"},
	{groups: []string{"openstack.k-orc.cloud"}, advice: "ORC is not implemented; upload the image to Glance, and name it by id or filter"},
}

// wrongGroup is the error for a kind that exists, but in another group.
type wrongGroup struct{ right schema.GroupVersionKind }

func (e wrongGroup) Error() string {
	return fmt.Sprintf("%s is in the group %q; name that group", e.right.Kind, e.right.Group)
}

// named finds a kind, or says why there is none and what to write instead.
func (r *registry) named(name schema.GroupKind) (*kind, error) {
	if k := r.byName[name]; k != nil {
		return k, nil
	}
	for _, missing := range notYet {
		startsName := func(prefix string) bool { return strings.HasPrefix(name.Kind, prefix) }
		if slices.Contains(missing.groups, name.Group) || slices.ContainsFunc(missing.kinds, startsName) {
			return nil, fmt.Errorf("%s is not supported: %s", name.Kind, missing.advice)
		}
	}
	byKind := map[string]*kind{}
	for _, k := range r.kinds {
		// Cluster API's Cluster comes first.
		byKind[k.stored.Kind] = cmp.Or(byKind[k.stored.Kind], k)
	}
	if k := byKind[name.Kind]; k != nil {
		return nil, wrongGroup{k.stored}
	}
	provider, _, _ := strings.Cut(name.Group, ".")
	nearest, near := rules.Nearest(name.Kind, jsonform.Keys(byKind))
	switch {
	case name.Kind == "List":
		return nil, errors.New("a List needs a list of objects under items; add it")
	// GCPCluster is close to AWSCluster too, but starts differently and is no misspelling of it.
	case near && byKind[nearest].stored.Group == name.Group && strings.HasPrefix(strings.ToLower(name.Kind), strings.ToLower(nearest[:2])):
		return nil, fmt.Errorf("unknown kind %s; did you mean %s?", name.Kind, nearest)
	case provider == "infrastructure":
		return nil, fmt.Errorf("%s is not supported: Bulkhead builds on AWS and OpenStack; use their cluster and machine kinds", name.Kind)
	case provider == "bootstrap" || provider == "controlplane":
		return nil, fmt.Errorf("%s is not supported: Bulkhead sets nodes up with kubeadm; use KubeadmControlPlane and KubeadmConfigTemplate", name.Kind)
	}
	return nil, fmt.Errorf("%s is not a kind that Bulkhead stores; to install it in a cluster, put it in a ConfigMap that a ClusterResourceSet names", name.Kind)
}

// lookUp finds the kind and version of an object, or the field that is wrong and why.
func (r *registry) lookUp(obj map[string]any) (k *kind, version string, trouble *rules.Finding) {
	apiVersion, name := jsonform.Text(obj, "apiVersion"), jsonform.Text(obj, "kind")
	if name == "" {
		return nil, "", missingTypeField(obj, "kind")
	}
	if apiVersion == "" {
		return nil, "", missingTypeField(obj, "apiVersion")
	}
	group, version, hasGroup := strings.Cut(apiVersion, "/")
	if !hasGroup {
		group, version = "", apiVersion
	}
	k, err := r.named(schema.GroupKind{Group: group, Kind: name})
	if wrong, ok := errors.AsType[wrongGroup](err); ok {
		return nil, "", &rules.Finding{Field: "apiVersion", Message: fmt.Sprintf("%s is not in the group %q; did you mean %s?", name, group, wrong.right.GroupVersion())}
	} else if err != nil {
		return nil, "", &rules.Finding{Field: "kind", Message: err.Error()}
	}
	if _, readable := k.versions[version]; readable || version == k.stored.Version {
		return k, version, nil
	}
	versions := append(jsonform.Keys(k.versions), k.stored.Version)
	message := fmt.Sprintf("%s has no version %q that Bulkhead reads; use one of %s", name, version, strings.Join(versions, ", "))
	if nearest, ok := rules.Nearest(version, versions); ok && len(versions) > 1 {
		message += "; did you mean " + nearest + "?"
	}
	return nil, "", &rules.Finding{Field: "apiVersion", Message: message}
}

func missingTypeField(obj map[string]any, name string) *rules.Finding {
	if obj[name] != nil {
		return &rules.Finding{Field: name, Message: "must be text that is not empty; correct it"}
	}
	if written, ok := rules.Nearest(name, jsonform.Keys(obj)); ok && written != name {
		return &rules.Finding{Field: written, Message: "unknown field; did you mean " + name + "?"}
	}
	return &rules.Finding{Field: name, Message: "is required; every object needs apiVersion, kind and metadata.name"}
}
