package guard

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// admit checks a spec that no controller has accepted yet. One that has been
// accepted is left alone, so that a newer release's rule cannot stall a running cluster.
func (g *guarded[T]) admit(pass *Pass[T]) error {
	stored, conditioned := client.Object(pass.stored).(Conditioned)
	if g.env.Admit == nil || !conditioned {
		return nil
	}
	seen := meta.FindStatusCondition(stored.GetConditions(), clusterv1.PausedCondition)
	refused := meta.FindStatusCondition(stored.GetConditions(), Stalled)
	if seen != nil && seen.Status == metav1.ConditionFalse && seen.ObservedGeneration == stored.GetGeneration() &&
		(refused == nil || refused.Reason != notAdmittedReason) {
		return nil
	}
	if err := g.env.Admit(pass.Object, seen == nil); err != nil {
		return notAdmitted{err}
	}
	return nil
}

const notAdmittedReason = "InvalidSpec"

type notAdmitted struct{ error }

func (n notAdmitted) Unwrap() error { return n.error }
