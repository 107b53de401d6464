package machineset

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// streakAnnotation keeps a set's streak, so that a restart does not end its back-off.
const streakAnnotation = "bulkhead.dev/replacements"

const (
	firstReplacementPause, longestReplacementPause = 30 * time.Second, 10 * time.Minute
	// streakLifetime is how long replacements must last for a streak to be forgotten.
	streakLifetime = time.Hour
)

// streak is a run of replacements, each of a machine that was itself made during the run.
type streak struct {
	Count int         `json:"count"`
	First metav1.Time `json:"first"`
	Last  metav1.Time `json:"last"`
}

func streakOf(set *clusterv1.MachineSet, now time.Time) streak {
	var s streak
	if err := json.Unmarshal([]byte(set.Annotations[streakAnnotation]), &s); err != nil || s.Count < 1 || now.Sub(s.Last.Time) > streakLifetime {
		return streak{}
	}
	return s
}

func (s streak) includes(machine *clusterv1.Machine) bool {
	return s.Count > 0 && !guard.CreatedAt(machine).Before(s.First.Time)
}

func (s streak) nextTry() time.Time {
	return s.Last.Add(min(firstReplacementPause<<min(s.Count-1, 16), longestReplacementPause))
}

// triage is what to do about a set's failed machines.
type triage struct {
	replace []*clusterv1.Machine
	// pausing holds failed replacements, which wait until the streak's next try.
	pausing []*clusterv1.Machine
	// deferred says, by name, why other failed machines wait.
	deferred map[string]string
	streak   streak
}

// IsFailed reports whether a set replaces the machine.
func IsFailed(machine *clusterv1.Machine) bool {
	exempt := census.Annotated(machine, clusterv1.MachineSkipRemediationAnnotation) || census.Annotated(machine, clusterv1.PausedAnnotation)
	return !exempt && (census.IsLost(machine) || census.IsCondemned(machine))
}

// triageMachines decides. blocked says why no replacement could join, if so.
func triageMachines(machines []*clusterv1.Machine, maxInFlight int, blocked string, before streak, now time.Time) triage {
	t := triage{deferred: map[string]string{}, streak: before}
	inFlight := len(census.Where(census.Where(machines, census.IsLeaving), census.IsCondemned))
	for _, machine := range census.Where(census.Where(machines, census.IsLive), IsFailed) {
		switch lost := census.IsLost(machine); {
		case before.includes(machine) && now.Before(before.nextTry()):
			t.pausing = append(t.pausing, machine)
		case lost:
			t.replace = append(t.replace, machine)
		case blocked != "":
			t.deferred[machine.Name] = blocked
		case inFlight >= maxInFlight:
			t.deferred[machine.Name] = "waiting its turn under spec.remediation.maxInFlight"
		default:
			inFlight++
			t.replace = append(t.replace, machine)
		}
	}
	at := metav1.NewTime(now).Rfc3339Copy()
	switch {
	case len(t.replace) > 0 && before.Count == 0:
		t.streak = streak{Count: 1, First: at, Last: at}
	case len(census.Where(t.replace, before.includes)) > 0:
		t.streak = streak{Count: before.Count + 1, First: before.First, Last: at}
	}
	return t
}

func maxInFlight(deployment *clusterv1.MachineDeployment) int {
	if deployment == nil || deployment.Spec.Remediation.MaxInFlight == nil {
		return math.MaxInt
	}
	limit, err := intstr.GetScaledValueFromIntOrPercent(deployment.Spec.Remediation.MaxInFlight, int(Desired(deployment, deployment.Spec.Replicas)), true)
	if err != nil {
		return 1
	}
	return limit
}

func (r *reconciler) remediate(ctx context.Context, pass *setPass, s *state, blocked string) error {
	now := time.Now()
	t := triageMachines(s.machines, maxInFlight(s.deployment), blocked, streakOf(pass.Object, now), now)
	if len(t.pausing) > 0 {
		cause := clusterv1.MachineHealthCheckSucceededCondition
		if census.IsLost(t.pausing[0]) {
			cause = clusterv1.InfrastructureReadyCondition
		}
		pass.Inherit("", metav1.Condition{Type: guard.Retrying, Reason: "ReplacementsFailing", Message: fmt.Sprintf(
			"replacements fail too, so the next one waits: %s", census.Explain(t.pausing, cause))})
		pass.AgainAfter(t.streak.nextTry().Sub(now))
	}
	for _, machine := range census.Where(census.Where(s.machines, census.IsLive), census.IsCondemned) {
		reason, message := clusterv1.MachineOwnerRemediatedWaitingForRemediationReason, t.deferred[machine.Name]
		if message != "" {
			reason = clusterv1.MachineSetMachineRemediationDeferredReason
		}
		if err := client.IgnoreNotFound(guard.Edit(ctx, r.env, machine, func(machine *clusterv1.Machine) {
			guard.SetCondition(machine, clusterv1.MachineOwnerRemediatedCondition, false, reason, cmp.Or(message, "waiting to be replaced"))
		})); err != nil {
			return err
		}
	}
	if len(t.replace) == 0 {
		return nil
	}
	record, err := json.Marshal(t.streak)
	if err != nil {
		return err
	}
	guard.SetAnnotation(pass.Object, streakAnnotation, string(record))
	if err := pass.Save(ctx); err != nil {
		return err
	}
	return r.delete(ctx, t.replace)
}
