package guard

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/fault"
)

const (
	// Stalled is present while an object has a fault that needs a person.
	Stalled = "Stalled"
	// Retrying is present while an object has a fault that may pass by itself.
	Retrying = "Retrying"
)

// maxMessage is well under the API's limit, since messages are copied up to their Cluster.
const maxMessage = 2000

// Conditioned is an object with conditions.
type Conditioned interface {
	client.Object
	GetConditions() []metav1.Condition
	SetConditions([]metav1.Condition)
}

// SetCondition sets a condition to True or False.
func SetCondition(obj Conditioned, conditionType string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	SetConditionStatus(obj, conditionType, status, reason, message)
}

// SetConditionStatus sets a condition, keeping its transition time if its status is the same.
func SetConditionStatus(obj Conditioned, conditionType string, status metav1.ConditionStatus, reason, message string) {
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "…"
	}
	conditions := obj.GetConditions()
	meta.SetStatusCondition(&conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: message,
		ObservedGeneration: obj.GetGeneration(), LastTransitionTime: metav1.Now().Rfc3339Copy(),
	})
	obj.SetConditions(conditions)
}

// RemoveCondition removes a condition if it is there.
func RemoveCondition(obj Conditioned, conditionType string) {
	conditions := obj.GetConditions()
	if meta.RemoveStatusCondition(&conditions, conditionType) {
		obj.SetConditions(conditions)
	}
}

// IsTrue reports whether obj has the condition with status True.
func IsTrue(obj Conditioned, conditionType string) bool {
	return meta.IsStatusConditionTrue(obj.GetConditions(), conditionType)
}

// Trouble returns the worst Stalled or Retrying condition of any of obj's controllers, or nil.
func Trouble(obj client.Object) *metav1.Condition {
	conditioned, ok := obj.(Conditioned)
	if !ok {
		return nil
	}
	conditions := conditioned.GetConditions()
	for _, suffix := range []string{Stalled, Retrying} {
		i := slices.IndexFunc(conditions, func(c metav1.Condition) bool {
			return c.Status == metav1.ConditionTrue && strings.HasSuffix(c.Type, suffix)
		})
		if i >= 0 {
			return new(conditions[i])
		}
	}
	return nil
}

func isStalled(trouble metav1.Condition) bool { return strings.HasSuffix(trouble.Type, Stalled) }

func troubleType(stalled bool) string {
	if stalled {
		return Stalled
	}
	return Retrying
}

func setTrouble(obj client.Object, facet string, err error, inherited *metav1.Condition) {
	conditioned, ok := obj.(Conditioned)
	if !ok {
		return
	}
	trouble := inherited
	if err != nil && (fault.IsPermanent(err) || inherited == nil || !isStalled(*inherited)) {
		trouble = &metav1.Condition{Type: troubleType(fault.IsPermanent(err)), Reason: reasonFor(err), Message: summarize(err)}
	}
	for _, conditionType := range []string{Stalled, Retrying} {
		if trouble != nil && trouble.Type == conditionType {
			SetCondition(conditioned, facet+conditionType, true, trouble.Reason, trouble.Message)
		} else {
			RemoveCondition(conditioned, facet+conditionType)
		}
	}
}

func reasonFor(err error) string {
	switch {
	case fault.AsPanic(err) != nil:
		return "InternalError"
	case errors.As(err, new(notAdmitted)):
		return notAdmittedReason
	case fault.IsPermanent(err):
		return "PermanentError"
	case fault.IsThrottled(err):
		return "Throttled"
	default:
		return "TransientError"
	}
}

// summarize puts joined errors on one line.
func summarize(err error) string { return strings.ReplaceAll(err.Error(), "\n", "; ") }

func setPaused(obj client.Object, reason string) {
	conditioned, ok := obj.(Conditioned)
	switch {
	case !ok:
	case reason != "":
		SetCondition(conditioned, clusterv1.PausedCondition, true, clusterv1.PausedReason, reason)
	default:
		SetCondition(conditioned, clusterv1.PausedCondition, false, clusterv1.NotPausedReason, "")
	}
}
