package guardtest

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// process is one life of the controllers, with its work queue.
type process struct {
	ctx         context.Context
	stop        context.CancelFunc
	controllers []guard.Controller
	wake        chan struct{}
	running     sync.WaitGroup

	mu       sync.Mutex
	queue    map[task]slot
	busy     map[task]bool
	arrivals int
}

type task struct {
	controller int
	key        types.NamespacedName
}

type slot struct {
	due     time.Time
	arrival int
}

func (d *Driver) startProcess() *process {
	p := &process{wake: d.wake, queue: map[task]slot{}, busy: map[task]bool{}}
	p.ctx, p.stop = context.WithCancel(log.IntoContext(context.Background(), logr.Discard()))
	connection := &storeClient{store: d.store, around: func(obj client.Object, write func() error) error {
		if p.ctx.Err() != nil {
			return ErrCrashed
		}
		d.mu.Lock()
		d.writes++
		d.mu.Unlock()
		if d.AroundWrite == nil {
			return write()
		}
		return cmp.Or(d.AroundWrite(obj, func() error {
			if p.ctx.Err() != nil {
				return ErrCrashed
			}
			return write()
		}), p.ctx.Err())
	}}
	p.controllers = d.options.Controllers(guard.Env{
		Client: connection, Live: connection, Poll: 2 * time.Second, Resync: 5 * time.Minute,
		OnPanic: func(err error) { d.t.Errorf("recovered a panic: %v\n%s", err, fault.AsPanic(err).Stack) },
	})
	for i, controller := range p.controllers {
		for _, obj := range All(d, controller.Kind) {
			p.enqueue(task{i, client.ObjectKeyFromObject(obj)}, 0)
		}
	}
	return p
}

func (p *process) notify(ctx context.Context, before, after client.Object) {
	for i, controller := range p.controllers {
		for _, watch := range controller.Watches {
			if sameKind(watch.Kind, cmp.Or(after, before)) {
				for _, key := range watch.Affected(ctx, before, after) {
					p.enqueue(task{i, key}, 0)
				}
			}
		}
	}
}

func (p *process) enqueue(t task, wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	due := time.Now().Add(wait)
	if queued, ok := p.queue[t]; !ok || due.Before(queued.due) {
		p.arrivals++
		p.queue[t] = slot{due: due, arrival: p.arrivals}
	}
}

// startDue starts the pass that has waited longest, and names it. If none is due, it says when the next is.
func (p *process) startDue() (started string, next time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var first task
	var soonest slot
	for t, s := range p.queue {
		if !p.busy[t] && (soonest.due.IsZero() || cmp.Or(s.due.Compare(soonest.due), s.arrival-soonest.arrival) < 0) {
			first, soonest = t, s
		}
	}
	if soonest.due.IsZero() || soonest.due.After(time.Now()) {
		return "", soonest.due
	}
	delete(p.queue, first)
	p.busy[first] = true
	p.running.Go(func() { p.pass(first) })
	return fmt.Sprintf("%s of %s", p.controllers[first.controller].Name, first.key), time.Time{}
}

func (p *process) pass(t task) {
	if wait := p.controllers[t.controller].Reconcile(p.ctx, t.key); wait > 0 {
		p.enqueue(t, wait)
	}
	p.mu.Lock()
	delete(p.busy, t)
	p.mu.Unlock()
	select {
	case p.wake <- struct{}{}:
	default:
	}
}
