package search

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/test/world"
)

// The names of what the story acts on, and of what it must not harm.
const subjectName, bystanderName = "subject", "bystander"

// cloud is a simulation as the search sees it.
type cloud interface {
	// intercept asks decide about every call from now on.
	intercept(decide func(name string, write bool) effect)
	degrade(lag time.Duration, pageSize int)
	// resources gives the kind of everything that was not stocked, by id.
	resources() map[string]string
	// protect notes what exists now, and returns a function that names whatever of it has been touched.
	// With mayRestate, a write that leaves a bystander's resource exactly as it was does not count.
	protect(mayRestate bool) (touched func() []string)
	// meddle deletes or changes the nth thing that a person might, apart from what is spared, and says what it did.
	meddle(n int, spared map[string]string) string
}

// census counts resources by kind.
type census map[string]int

// record is what an undisturbed story shows.
type record struct {
	censuses       []census
	creationWrites int
}

type story struct {
	*world.World
	strike
	t       *testing.T
	subject subject
	cloud   cloud
	// foreign is all that the cloud held before the subject came.
	foreign map[string]string
	touched func() []string
	// killed is the number of the process that was last killed.
	killed atomic.Int64

	mu     sync.Mutex
	phase  string
	armed  bool
	visits map[string]int
	writes int
	struck []string
	// restless collects what store writes change while the subject should rest. It is nil at other times.
	restless *[]string
}

func newStory(t *testing.T, w *world.World, subject subject, k strike) *story {
	s := &story{World: w, strike: k, t: t, subject: subject, cloud: subject.cloud(t, w), visits: map[string]int{}}
	s.cloud.intercept(s.onCloudCall)
	w.AroundWrite = s.onStoreWrite
	w.Apply(subject.manifest(t, bystanderName, 0))
	if s.runUntil(func() bool { return subject.waitsFor(w, bystanderName) == "" }); subject.waitsFor(w, bystanderName) != "" {
		t.Fatalf("the bystander did not come up: %s", subject.waitsFor(w, bystanderName))
	}
	w.Settle()
	// Clusters share their reads, and on the wire an absent list is an empty one. So the bystander sees drift too.
	s.foreign, s.touched = s.cloud.resources(), s.cloud.protect(k.at == replyField)
	return s
}

// tell goes through the phases, and holds each to the census that it has when undisturbed.
func (s *story) tell(want []census) (told record) {
	if s.parts > 0 {
		s.cloud.degrade(s.lag(), s.pageSize())
	}
	for step, phase := range []string{"create", "change", "upgrade"} {
		done := func() bool { return s.subject.waitsFor(s.World, subjectName) == "" }
		s.begin(phase)
		s.Apply(s.subject.manifest(s.t, subjectName, step))
		if s.abandons {
			s.runUntil(func() bool { return s.killed.Load() > 0 || done() })
			break
		}
		s.runUntil(done)
		if step == 0 {
			told.creationWrites = s.writes
		}
		meddled := s.at == byHand && step == s.part%3 && s.meddle()
		s.heal(done)
		if waiting := s.subject.waitsFor(s.World, subjectName); waiting != "" {
			// What a person broke may be beyond repair, but must then be shown.
			if !meddled || !s.subject.saysWhy(s.World, subjectName) {
				s.t.Fatalf("after the %s: %s", phase, waiting)
			}
			break
		}
		told.censuses = append(told.censuses, s.census())
		if want != nil {
			s.wantCensus(want[step])
		}
		s.wantRest()
	}
	s.end()
	return told
}

// end deletes the subject, and insists that the cloud and the bystander are as they were before it came.
func (s *story) end() {
	s.begin("delete")
	gone := func() bool { return !s.Refresh(s.subject.object(subjectName)) }
	s.Remove(s.subject.object(subjectName))
	s.runUntil(gone)
	if s.heal(gone); !gone() {
		s.t.Fatalf("the delete does not end: %s", s.subject.waitsFor(s.World, subjectName))
	}
	s.wantCensus(census{})
	if waiting := s.subject.waitsFor(s.World, bystanderName); waiting != "" {
		s.t.Errorf("the bystander was harmed: %s", waiting)
	}
	now := s.cloud.resources()
	lost := slices.DeleteFunc(slices.Sorted(maps.Keys(s.foreign)), func(id string) bool { return now[id] != "" })
	if touched := append(s.touched(), lost...); len(touched) > 0 {
		s.t.Errorf("foreign resources were touched: %v", touched)
	}
}

func (s *story) begin(phase string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.phase, s.armed, s.visits, s.writes, s.restless = phase, true, map[string]int{}, 0, nil
}

func (s *story) runUntil(done func() bool) {
	for end := time.Now().Add(2 * time.Hour); time.Now().Before(end); {
		if s.Advance(10 * time.Second); done() {
			return
		}
	}
}

// heal ends the faults, and gives the controllers time to finish, and to see whatever was hidden.
func (s *story) heal(done func() bool) {
	s.mu.Lock()
	s.armed = false
	s.mu.Unlock()
	if s.parts > 0 {
		// A resync may share a read that is half a resync old, and only the one after it is sure to see the truth.
		s.Advance(s.lag() + 8*time.Minute)
	}
	s.runUntil(done)
	s.Settle()
}

func (s *story) meddle() bool {
	s.Settle()
	done := s.cloud.meddle(s.part+s.seed*s.parts, s.foreign)
	if done != "" {
		s.struck = append(s.struck, s.phase+": "+done)
	}
	return done != ""
}

func (s *story) census() census {
	counts := census{}
	for id, kind := range s.cloud.resources() {
		if s.foreign[id] == "" {
			counts[kind]++
		}
	}
	return counts
}

func (s *story) wantCensus(want census) {
	if diff := cmp.Diff(want, s.census()); diff != "" {
		s.t.Fatalf("after the %s, resources are duplicated, leaked or missing (-want +got):\n%s", s.phase, diff)
	}
	// A cluster that is being deleted is meant to lose its etcd.
	if incidents := s.Nodes.Incidents(); len(incidents) > 0 && s.at != byHand && s.phase != "delete" {
		s.t.Fatalf("after the %s, the workload cluster saw: %v", s.phase, incidents)
	}
}

// wantRest insists that neither a restart nor a resync writes anything.
func (s *story) wantRest() {
	cloudWrites, storeWrites := s.writes, s.Writes()
	s.mu.Lock()
	s.restless = new([]string)
	s.mu.Unlock()
	s.Crash()
	s.Advance(6 * time.Minute)
	if s.writes != cloudWrites || (s.Writes() != storeWrites && !s.subject.writesAtRest) {
		s.t.Fatalf("at rest after the %s: %d cloud writes and %d store writes\n%s", s.phase, s.writes-cloudWrites, s.Writes()-storeWrites, *s.restless)
	}
}

// noted does a store write, and notes what it changed if the subject should rest.
func (s *story) noted(obj client.Object, write func() error) error {
	before, _ := obj.DeepCopyObject().(client.Object)
	s.Refresh(before)
	err := write()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.restless != nil {
		*s.restless = append(*s.restless, cmp.Diff(before, obj))
	}
	return err
}

func (s *story) explain() {
	if s.t.Failed() {
		s.t.Logf("seed %d, lag %s, pages of %d; struck:\n%s", s.seed, s.lag(), s.pageSize(), strings.Join(s.struck, "\n"))
	}
}
