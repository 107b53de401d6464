package deployment

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/controller/machineset"
	"github.com/bulkhead/bulkhead/internal/guard"
)

func identity(deployment *clusterv1.MachineDeployment) labels.Set {
	return labels.Set{
		clusterv1.ClusterNameLabel:           deployment.Spec.ClusterName,
		clusterv1.MachineDeploymentNameLabel: blueprint.LabelValue(deployment.Name),
	}
}

// selectorOf narrows a deployment's selector to its own machines, as that may be empty or shared.
func selectorOf(deployment *clusterv1.MachineDeployment) metav1.LabelSelector {
	selector := *deployment.Spec.Selector.DeepCopy()
	selector.MatchLabels = labels.Merge(selector.MatchLabels, identity(deployment))
	return selector
}

func (s *survey) newestRevision() int {
	if len(s.sets) == 0 {
		return 0
	}
	return machineset.Revision(s.sets[len(s.sets)-1])
}

// newSet returns the set for the deployment's settings. Its name is the same
// on every try, so that a create whose answer was lost cannot make two.
func (s *survey) newSet() *clusterv1.MachineSet {
	revision := max(s.newestRevision(), machineset.Revision(s.deployment)) + 1
	sum := sha256.Sum256(fmt.Append(nil, s.deployment.Name, s.deployment.UID, revision, s.blueprint.Settings()))
	hash := hex.EncodeToString(sum[:5])
	set := &clusterv1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.deployment.Namespace, Name: blueprint.Suffixed(s.deployment.Name, hash[:6]),
			Labels:     map[string]string{clusterv1.MachineDeploymentUniqueLabel: hash},
			Finalizers: []string{clusterv1.MachineSetFinalizer},
		},
		Spec: clusterv1.MachineSetSpec{ClusterName: s.deployment.Spec.ClusterName, Replicas: new(int32(0))},
	}
	guard.SetAnnotation(set, clusterv1.RevisionAnnotation, strconv.Itoa(revision))
	guard.SetAnnotation(set, restartAnnotation, s.restartDue())
	return set
}

// updateCurrent gives the current set all that the deployment says.
func (s *survey) updateCurrent(set *clusterv1.MachineSet) {
	deployment := s.deployment
	own := labels.Set{}
	if hash := set.Labels[clusterv1.MachineDeploymentUniqueLabel]; hash != "" {
		own[clusterv1.MachineDeploymentUniqueLabel] = hash
	}
	set.Spec.Template = groupOf(deployment).Template
	set.Spec.Template.Labels = labels.Merge(set.Spec.Template.Labels, own)
	set.Spec.Selector = selectorOf(deployment)
	maps.Copy(set.Spec.Selector.MatchLabels, own)
	set.Spec.MachineNaming = deployment.Spec.MachineNaming

	annotations := maps.Clone(deployment.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		domain, _, _ := strings.Cut(key, "/")
		return domain == "bulkhead.dev" || domain == "kubectl.kubernetes.io" || domain == "machinedeployment.clusters.x-k8s.io"
	})
	guard.SetAnnotation(set, clusterv1.DisableMachineCreateAnnotation, "")
	blueprint.Propagate(set, clusterv1.ObjectMeta{Labels: set.Spec.Template.Labels, Annotations: annotations})
	if _, recorded := blueprint.Recorded(set); !recorded {
		guard.SetAnnotation(set, blueprint.SettingsAnnotation, s.blueprint.Settings().String())
	}
	// A revert makes an old set the newest again.
	if newest := s.sets[len(s.sets)-1]; newest.Name != set.Name || machineset.Revision(set) == 0 {
		guard.SetAnnotation(set, clusterv1.RevisionAnnotation, strconv.Itoa(machineset.Revision(newest)+1))
	}
}

// updateOld closes an old set under OnDelete, so that the place of a deleted machine goes to the current one.
func (s *survey) updateOld(set *clusterv1.MachineSet) {
	closed := ""
	if isOnDelete(s.deployment) {
		closed = "true"
	}
	guard.SetAnnotation(set, clusterv1.DisableMachineCreateAnnotation, closed)
}

// updateDeletion reaches every set at all times, since a timeout is the way out of a drain that is stuck.
func (s *survey) updateDeletion(set *clusterv1.MachineSet) {
	set.Spec.Template.Spec.Deletion = *s.deployment.Spec.Template.Spec.Deletion.DeepCopy()
	set.Spec.Deletion.Order = s.deployment.Spec.Deletion.Order
}
