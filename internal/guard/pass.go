package guard

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Pass is one reconcile of one object.
type Pass[T client.Object] struct {
	// Object is a private copy to change freely.
	Object T
	// Cluster is the Cluster that the object's cluster-name label names, or nil if there is none.
	// For a Cluster it is the object itself.
	Cluster *clusterv1.Cluster

	env       Env
	stored    T
	again     time.Duration
	inherited *metav1.Condition
}

// AgainAfter asks for another pass. The soonest request wins.
func (p *Pass[T]) AgainAfter(wait time.Duration) {
	wait = max(wait, time.Millisecond)
	if p.again == 0 || wait < p.again {
		p.again = wait
	}
}

// Poll asks for another pass soon, because something outside the store is changing.
func (p *Pass[T]) Poll() { p.AgainAfter(p.env.Poll) }

// Save stores the object's changes now, for those that must be durable before the next call.
func (p *Pass[T]) Save(ctx context.Context) error {
	if err := Patch(ctx, p.env, p.stored, p.Object); err != nil {
		return err
	}
	p.stored = clone(p.Object)
	return nil
}

// SaveSpec is Save for the spec and metadata. Status waits for the end of the pass, which halves the writes.
func (p *Pass[T]) SaveSpec(ctx context.Context) error {
	if err := patchPart(ctx, p.env, p.stored, p.Object, false); err != nil {
		return err
	}
	p.stored = withStatusOf(p.Object, p.stored)
	return nil
}

// Journal opens the object's journal. Writing it also stores the object's other changes.
func (p *Pass[T]) Journal() (*plan.Journal, error) {
	journal, err := plan.OpenJournal(p.Object.GetAnnotations()[plan.JournalAnnotation], p.storeJournal)
	if err != nil && p.Object.GetDeletionTimestamp().IsZero() {
		return nil, fault.Mark(err, fault.Permanent)
	}
	return journal, nil
}

func (p *Pass[T]) storeJournal(ctx context.Context, text string) error {
	previous := p.Object.GetAnnotations()[plan.JournalAnnotation]
	SetAnnotation(p.Object, plan.JournalAnnotation, text)
	if err := p.SaveSpec(ctx); err != nil {
		// No call follows a failed write, so its intents must not be stored later.
		SetAnnotation(p.Object, plan.JournalAnnotation, previous)
		return err
	}
	return nil
}

// Inherit shows a dependant's trouble on this object, unless it has worse of its own.
// source names the dependant, as "Kind/name".
func (p *Pass[T]) Inherit(source string, trouble metav1.Condition) {
	trouble.Type = troubleType(isStalled(trouble))
	if source != "" {
		trouble.Message = source + ": " + trouble.Message
	}
	if p.inherited == nil || (isStalled(trouble) && !isStalled(*p.inherited)) {
		p.inherited = &trouble
	}
}

// SetAnnotation sets an annotation, or removes it if value is empty.
func SetAnnotation(obj metav1.Object, key, value string) {
	annotations := obj.GetAnnotations()
	if value == "" {
		delete(annotations, key)
	} else {
		if annotations == nil {
			annotations = map[string]string{}
		}
		annotations[key] = value
	}
	obj.SetAnnotations(annotations)
}
