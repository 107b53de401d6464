// Package translate turns a kops Cluster and its InstanceGroups into Cluster API objects. It is pure.
package translate

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

var specPath = field.NewPath("spec")

// Part is one made object, and the kops object that a fault in it is reported on.
type Part struct{ Object, Source client.Object }

// Result is a translation. It is of no use if any source has errors.
type Result struct {
	// Parts ends with the Cluster.
	Parts []Part
	// Findings has an entry for each source.
	Findings map[client.Object]*rules.Findings
}

// Failed reports whether any source has errors.
func (r Result) Failed() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r.Findings)), func(found *rules.Findings) bool { return len(found.Errors) > 0 })
}

type translator struct {
	Result
	source *kopsv1.Cluster
	spec   kopsv1.ClusterSpec
	// found is the Cluster's entry of Findings.
	found   *rules.Findings
	version string
	infra   *awsv1.AWSCluster
	cluster *clusterv1.Cluster
}

// Cluster translates a cluster. It changes none of its arguments.
func Cluster(source *kopsv1.Cluster, groups []*kopsv1.InstanceGroup) Result {
	t := &translator{source: source, spec: source.Spec, found: &rules.Findings{}, version: rules.PrefixVersion(source.Spec.KubernetesVersion)}
	t.Findings = map[client.Object]*rules.Findings{source: t.found}
	byRole, names := map[kopsv1.Role][]*kopsv1.InstanceGroup{}, map[string]bool{}
	for _, group := range groups {
		t.Findings[group] = &rules.Findings{}
		if names[group.ShortName()] {
			t.Findings[group].Refuse(field.NewPath("metadata", "name"), "the cluster has two groups named %s; remove or rename one", group.ShortName())
		}
		names[group.ShortName()] = true
		byRole[group.Spec.Role.Current()] = append(byRole[group.Spec.Role.Current()], group)
	}
	if rules.ParseVersion(t.version) == nil {
		t.found.Refuse(specPath.Child("kubernetesVersion"), "%q is not an exact version; write one such as 1.34.3", t.spec.KubernetesVersion)
		return t.Result
	}
	t.cluster = t.newCluster()
	t.addInfrastructure()
	t.addBastion(byRole[kopsv1.RoleBastion])
	t.addControlPlane(byRole[kopsv1.RoleControlPlane])
	for _, group := range byRole[kopsv1.RoleNode] {
		t.addPool(group)
	}
	t.addCharts()
	t.add(source, t.cluster, source.Name)
	return t.Result
}

func (t *translator) newCluster() *clusterv1.Cluster {
	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(t.source.Labels), Annotations: maps.Clone(t.source.Annotations)}}
	maps.DeleteFunc(cluster.Annotations, func(key, _ string) bool {
		return key == corev1.LastAppliedConfigAnnotation || (strings.HasPrefix(key, "bulkhead.dev/") && !strings.HasSuffix(key, "/deletion-protection"))
	})
	// The finalizer lets the source hear of a delete, which it would otherwise undo.
	cluster.Finalizers = []string{kopsv1.Finalizer}
	pods, services := t.clusterRanges()
	cluster.Spec.ClusterNetwork = clusterv1.ClusterNetwork{
		Pods: clusterv1.NetworkRanges{CIDRBlocks: []string{pods}}, Services: clusterv1.NetworkRanges{CIDRBlocks: []string{services}},
		ServiceDomain: t.spec.ClusterDNSDomain,
	}
	cluster.Spec.InfrastructureRef = awsRef("AWSCluster", t.source.Name)
	return cluster
}

func (t *translator) add(source, obj client.Object, name string) {
	labels := map[string]string{}
	maps.Copy(labels, obj.GetLabels())
	labels[clusterv1.ClusterNameLabel], labels[kopsv1.MadeForLabel] = t.source.Name, t.source.Name
	if group, ok := source.(*kopsv1.InstanceGroup); ok && group.Spec.Role == kopsv1.RoleNode {
		labels[kopsv1.GroupLabel] = group.ShortName()
	}
	obj.SetNamespace(t.source.Namespace)
	obj.SetName(name)
	obj.SetLabels(labels)
	t.Parts = append(t.Parts, Part{Object: obj, Source: source})
}

func awsRef(kind, name string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: awsv1.GroupVersion.Group, Kind: kind, Name: name}
}

// fit shortens a name that is too long, and keeps it apart from others by a hash.
func fit(name string, length int) string {
	if len(name) <= length {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", strings.TrimRight(name[:length-9], ".-"), sum[:4])
}

// nameFor returns a name that can also be the value of a label.
func (t *translator) nameFor(part string) string { return fit(part+"."+t.source.Name, 63) }

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
