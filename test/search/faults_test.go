package search

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/plan"
)

type refusal int

const (
	none refusal = iota
	unreachable
	throttled
	serverError
	expired
)

// effect is what happens to one cloud call.
type effect struct {
	refusal refusal
	// after runs once the call has taken effect.
	after     func()
	dropReply bool
	// absent is asked about each field of the reply.
	absent func(path string) bool
}

type site int

const (
	cloudCall site = iota + 1
	cloudWrite
	storeWrite
	replyField
	byHand
)

type fault struct {
	name  string
	at    site
	parts int

	crashBefore, crashAfter, dropReply bool
	refusal                            refusal
	// abandons strikes a single write of the creation, and then deletes the cluster at once.
	abandons bool
}

var faults = []fault{
	{name: "crash-before-cloud-write", at: cloudWrite, parts: 6, crashBefore: true},
	{name: "crash-after-cloud-write", at: cloudWrite, parts: 6, crashAfter: true, dropReply: true},
	{name: "crash-before-store-write", at: storeWrite, parts: 12, crashBefore: true},
	{name: "crash-after-store-write", at: storeWrite, parts: 12, crashAfter: true},
	{name: "lost-reply", at: cloudCall, parts: 6, dropReply: true},
	{name: "lost-store-reply", at: storeWrite, parts: 12, dropReply: true},
	{name: "throttle", at: cloudCall, parts: 6, refusal: throttled},
	{name: "server-error", at: cloudCall, parts: 6, refusal: serverError},
	{name: "expired-credentials", at: cloudCall, parts: 6, refusal: expired},
	{name: "absent-field", at: replyField, parts: 48},
	{name: "by-hand", at: byHand, parts: 12},
	{name: "delete-after-crash", at: cloudWrite, crashAfter: true, dropReply: true, abandons: true},
}

// strike is one part of one fault. The zero value strikes nothing.
type strike struct {
	fault
	seed, part, parts int
}

// lag and pageSize vary from run to run, so that every fault meets each.
func (k strike) lag() time.Duration {
	if k.abandons {
		return plan.MaxReadLag - 10*time.Second
	}
	return []time.Duration{0, 20 * time.Second, plan.MaxReadLag}[(k.part+k.seed)%3]
}

func (k strike) pageSize() int { return []int{1000, 1}[(k.part+k.seed)%2] }

func (k strike) covers(site string) bool {
	sum := sha256.Sum256(fmt.Append(nil, k.seed, site))
	return k.parts > 0 && int(binary.BigEndian.Uint32(sum[:]))%k.parts == k.part
}

// hits names the next site of a kind, and reports whether it is struck. Repeats past limit never are.
func (s *story) hits(name string, limit int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.visits[name]++
	site := fmt.Sprintf("%s: %s #%d", s.phase, name, s.visits[name])
	hit := s.armed && s.visits[name] <= limit && s.covers(site)
	if s.abandons {
		hit = s.armed && s.writes == s.part+1 && len(s.struck) == 0
	}
	if hit {
		s.struck = append(s.struck, site)
	}
	return hit
}

// kill also cuts the process off from the cloud, which a stopping one may still reach.
func (s *story) kill() {
	s.killed.Store(s.Starts())
	s.Crash()
}

const (
	// mostRepeats keeps polling from being struck for ever.
	mostRepeats = 200
	// absentRepeats is how many replies of a phase each field can be missing from.
	absentRepeats = 4
)

func (s *story) onCloudCall(name string, write bool) (e effect) {
	if s.killed.Load() == s.Starts() {
		return effect{refusal: unreachable}
	}
	if write {
		s.mu.Lock()
		s.writes++
		s.mu.Unlock()
	}
	if s.at == replyField {
		return effect{absent: func(path string) bool { return s.hits(name+path, absentRepeats) }}
	}
	if applies := s.at == cloudCall || (s.at == cloudWrite && write); !applies || !s.hits(name, mostRepeats) {
		return e
	}
	if s.crashBefore {
		s.kill()
		return effect{refusal: unreachable}
	}
	if s.crashAfter {
		e.after = s.kill
	}
	e.refusal, e.dropReply = s.refusal, s.dropReply
	return e
}

func (s *story) onStoreWrite(obj client.Object, write func() error) error {
	if s.at != storeWrite || !s.hits(inspect.Kind(obj), mostRepeats) {
		return s.noted(obj, write)
	}
	if !s.crashBefore {
		_ = write() // Whatever came of it, the caller does not hear.
	}
	if s.crashBefore || s.crashAfter {
		s.kill()
	}
	return guardtest.ErrCrashed
}
