package openstack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/plan"
)

const (
	// appliedAnnotation lists the tags and groups that came from the spec, which are the only ones ever taken off.
	appliedAnnotation = "bulkhead.dev/openstack-applied"

	// These are the pauses between tries of a refused step, while other steps are under way and while none is.
	busyStallPause, idleStallPause = 10 * time.Second, time.Minute
)

type applied struct {
	Tags   []string `json:"tags,omitempty"`
	Groups []string `json:"groups,omitempty"`
}

func (a applied) storeOn(obj client.Object) {
	text := asJSON(applied{distinct(a.Tags), distinct(a.Groups)})
	guard.SetAnnotation(obj, appliedAnnotation, because(text != "{}", text))
}

func newPlanner(obj client.Object, seen *observer) *planner {
	p := &planner{holder: seen.holder, seen: seen.inventory}
	// A damaged record only leaves old tags and groups in place.
	_ = json.Unmarshal([]byte(obj.GetAnnotations()[appliedAnnotation]), &p.before)
	return p
}

func newObserver(account *cloud.Account, obj client.Object, mark cloud.Mark) *observer {
	// The reconciler reports a damaged journal. Marks still tell what is ours.
	journal, _ := plan.OpenJournal(obj.GetAnnotations()[plan.JournalAnnotation], nil)
	return &observer{account: account, holder: holder{mark: mark, recorded: journal.Entries()}}
}

// decide plans from reads that objects at rest can share for long, but never acts on those:
// what looks like drift may be one reply that lacks a field, so the cloud is asked again.
func decide[P interface{ idle() bool }](env guard.Env, account *cloud.Account, obj guard.Conditioned, planWith func(*cloud.Account) (P, error)) (P, error) {
	if !guard.IsTrue(obj, clusterv1.ReadyCondition) {
		return planWith(account.Sharing(env.Poll / 2))
	}
	if planned, err := planWith(account.Sharing(env.Resync / 2)); err != nil || planned.idle() {
		return planned, err
	}
	return planWith(account.Sharing(0))
}

// carryOut runs a plan, and sets Ready from the result. It is true only when a plan found nothing to do.
func carryOut[T guard.Conditioned](ctx context.Context, env guard.Env, pass *guard.Pass[T], account *cloud.Account, p *planner) (busy bool, err error) {
	obj := pass.Object
	journal, err := pass.Journal()
	if err != nil {
		return false, err
	}
	before := maps.Clone(obj.GetAnnotations())
	if len(p.Steps) > 0 || mayHaveResources(obj) || len(p.Known) > 0 {
		guard.SetAnnotation(obj, projectAnnotation, placeOf(account))
	}
	if p.idle() {
		p.applying.storeOn(obj)
	} else {
		applied{slices.Concat(p.before.Tags, p.applying.Tags), slices.Concat(p.before.Groups, p.applying.Groups)}.storeOn(obj)
	}
	if len(p.Steps) > 0 && !maps.Equal(before, obj.GetAnnotations()) {
		if err := pass.Save(ctx); err != nil {
			return false, err
		}
	}
	result, err := plan.Execute(ctx, account, p.Plan, journal)
	if p.idle() {
		guard.SetCondition(obj, clusterv1.ReadyCondition, true, clusterv1.ReadyReason, "")
		pass.AgainAfter(env.Resync)
		return false, err
	}
	setWaiting(obj, cmp.Or(result.Waiting(), "checking the changes just made"))
	if err = errors.Join(append(p.faults, err)...); err == nil {
		pass.Poll()
	}
	return len(result.Pending)+len(result.Finished) > 0, err
}

func setWaiting(obj guard.Conditioned, message string) {
	guard.SetCondition(obj, clusterv1.ReadyCondition, false, "Waiting", message)
}

// conclude puts a failure on the Ready condition. The guard would hold a stalled object back for minutes,
// so if it has other work to do, the fault is shown as the guard would show it and the passes go on.
func conclude[T guard.Conditioned](pass *guard.Pass[T], err error, carryOn time.Duration) error {
	if err == nil || apierrors.IsConflict(err) || errors.Is(err, context.Canceled) {
		return err
	}
	message := strings.ReplaceAll(err.Error(), "\n", "; ")
	guard.SetCondition(pass.Object, clusterv1.ReadyCondition, false, clusterv1.NotReadyReason, message)
	if carryOn == 0 || !fault.IsPermanent(err) || fault.AsPanic(err) != nil {
		return err
	}
	pass.Inherit("", metav1.Condition{Type: guard.Stalled, Reason: "PermanentError", Message: message})
	pass.AgainAfter(carryOn)
	return nil
}

// tearDown runs a removal, and reports whether nothing is left.
func tearDown[T guard.Conditioned](ctx context.Context, pass *guard.Pass[T], account *cloud.Account, p *planner) (bool, error) {
	journal, err := pass.Journal()
	if err != nil {
		return false, err
	}
	result, err := plan.Execute(ctx, account, p.Plan, journal)
	waiting := result.Waiting()
	unanswered := journal.Unanswered(time.Now())
	if waiting == "" && len(unanswered) > 0 {
		waiting = fmt.Sprintf("looking for %s, whose create was never answered", unanswered[0])
		pass.AgainAfter(busyStallPause)
	}
	guard.SetCondition(pass.Object, clusterv1.ReadyCondition, false, clusterv1.DeletingReason, waiting)
	err = errors.Join(append(p.faults, err)...)
	return err == nil && p.idle() && len(unanswered) == 0, err
}

// letGo ends a delete. It first records that nothing is left, so that a crash after the Secret goes blocks nothing.
func letGo[T guard.Conditioned](ctx context.Context, r reconciler, pass *guard.Pass[T]) (bool, error) {
	guard.SetAnnotation(pass.Object, projectAnnotation, "")
	if err := pass.Save(ctx); err != nil {
		return false, err
	}
	return true, r.releaseSecrets(ctx, pass.Object)
}

// check refuses an object that reached the store without admission.
func check(obj client.Object) error {
	var errs []error
	for _, finding := range manifest.Validate(obj, nil).Errors {
		errs = append(errs, fault.Permanentf("%s: %s", finding.Field, finding.Message))
	}
	return errors.Join(errs...)
}
