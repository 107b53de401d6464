package controlplane

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/guard"
)

// Without a retryPeriodSeconds, repairs that keep failing slow down, so as not to launch instances in a loop.
const firstRepairPause, longestRepairPause = 15 * time.Second, 10 * time.Minute

// repair is the replacement of a broken machine. It is on the control plane
// until the new machine is created, and on that machine from then on.
type repair struct {
	Machine string      `json:"machine"`
	Time    metav1.Time `json:"timestamp"`
	// Retries counts the replacements before this one that soon broke too.
	Retries int32 `json:"retryCount"`
}

// repairIn returns nil if the annotation is absent or unreadable.
func repairIn(obj metav1.Object, annotation string) *repair {
	found := &repair{}
	if json.Unmarshal([]byte(obj.GetAnnotations()[annotation]), found) != nil || found.Machine == "" {
		return nil
	}
	return found
}

func (r *repair) String() string {
	text, _ := json.Marshal(r)
	return string(text)
}

func (r *repair) markOn(m *clusterv1.Machine) {
	if r != nil {
		guard.SetAnnotation(m, controlplanev1.RemediationForAnnotation, r.String())
	}
}

// failedRepair returns the repair that made the machine, if that is too recent to count as a success.
func (v *view) failedRepair(m *machine, now time.Time) *repair {
	proof := seconds(ptr.Deref(v.object.Spec.Remediation.MinHealthyPeriodSeconds, controlplanev1.DefaultMinHealthyPeriodSeconds))
	if origin := repairIn(m, controlplanev1.RemediationForAnnotation); origin != nil && now.Before(origin.Time.Add(proof)) {
		return origin
	}
	return nil
}

func seconds(count int32) time.Duration { return time.Duration(count) * time.Second }

// repairBar says why the retry limits forbid replacing the machine, and is empty if they do not.
func (v *view) repairBar(m *machine, now time.Time) string {
	failed, limits := v.failedRepair(m, now), v.object.Spec.Remediation
	if failed == nil {
		return ""
	}
	if limits.MaxRetry != nil && failed.Retries >= *limits.MaxRetry {
		return fmt.Sprintf("it is itself a replacement, and spec.remediation.maxRetry allows %d more; find the cause, then delete the Machine", *limits.MaxRetry)
	}
	pause := min(firstRepairPause<<min(max(failed.Retries, 0), 10), longestRepairPause)
	if limits.RetryPeriodSeconds != nil {
		pause = seconds(*limits.RetryPeriodSeconds)
	}
	if now.Before(failed.Time.Add(pause)) {
		return fmt.Sprintf("it is itself a replacement, and repairs are %s apart", pause)
	}
	return ""
}

func (v *view) newRepair(broken *machine) *repair {
	now := metav1.Now().Rfc3339Copy()
	started := &repair{Machine: broken.Name, Time: now}
	if failed := v.failedRepair(broken, now.Time); failed != nil {
		started.Retries = failed.Retries + 1
	}
	return started
}

// beginRepair notes that a broken machine is going, unless its replacement came first.
func (v *view) beginRepair(broken *machine) {
	if !v.replaced(broken.Name) {
		guard.SetAnnotation(v.object, controlplanev1.RemediationInProgressAnnotation, v.newRepair(broken).String())
	}
}

func (v *view) replaced(name string) bool {
	return slices.ContainsFunc(v.machines, func(m *machine) bool {
		origin := repairIn(m, controlplanev1.RemediationForAnnotation)
		return origin != nil && origin.Machine == name
	})
}

// repairOwed returns the repair that a new machine carries out, or nil. broken is a machine that is still there, or empty.
func (v *view) repairOwed(broken string) *repair {
	if begun := repairIn(v.object, controlplanev1.RemediationInProgressAnnotation); begun != nil && !v.replaced(begun.Machine) {
		return begun
	}
	if m := v.machine(broken); m != nil {
		return v.newRepair(m)
	}
	return nil
}

func (v *view) endRepair() {
	guard.SetAnnotation(v.object, controlplanev1.RemediationInProgressAnnotation, "")
}

// lastRepair returns the newest repair on record, or nil.
func (v *view) lastRepair() *repair {
	last := repairIn(v.object, controlplanev1.RemediationInProgressAnnotation)
	for _, m := range v.machines {
		if origin := repairIn(m, controlplanev1.RemediationForAnnotation); origin != nil && (last == nil || origin.Time.After(last.Time.Time)) {
			last = origin
		}
	}
	return last
}
