// Package search looks for counter-examples to Bulkhead's promise. See docs/promises.md.
//
// A story takes a subject through creation, a change, an upgrade and deletion, beside a bystander.
// Each cloud call, store write and reply field on the way is a site. A fault's sites are dealt into
// parts by the seed, and one run strikes all of one part, so the runs of a soak strike every site.
package search

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"testing"
	"testing/cryptotest"

	utilrand "k8s.io/apimachinery/pkg/util/rand"

	"github.com/bulkhead/bulkhead/test/world"
)

func soaking() bool { return os.Getenv("BULKHEAD_SOAK") != "" }

func seed(t *testing.T) int {
	value, err := strconv.Atoi(cmp.Or(os.Getenv("BULKHEAD_SEED"), "1"))
	if err != nil || value < 0 {
		t.Fatalf("BULKHEAD_SEED must be a number, and not negative")
	}
	return value
}

// seeded runs a test in a world whose names and nonces follow from the seed.
func seeded(t *testing.T, test func(*testing.T, *world.World)) {
	cryptotest.SetGlobalRandom(t, uint64(seed(t)))
	utilrand.Seed(int64(seed(t)))
	world.Run(t, test)
}

func TestSearch(t *testing.T) {
	for i, subject := range subjects {
		t.Run(subject.name, func(t *testing.T) {
			var calm record
			seeded(t, func(t *testing.T, w *world.World) { calm = newStory(t, w, subject, strike{}).tell(nil) })
			for j, fault := range faults {
				// The quick slice gives each subject a third of the faults, and one part of each.
				if !soaking() && (i+j+seed(t))%3 != 0 {
					continue
				}
				t.Run(fault.name, func(t *testing.T) { searchFault(t, subject, fault, calm) })
			}
		})
	}
}

func searchFault(t *testing.T, subject subject, fault fault, calm record) {
	parts := fault.parts
	if fault.abandons {
		parts = calm.creationWrites
	}
	runs, struck := 0, 0
	for part := range parts {
		if !soaking() && part != seed(t)%parts {
			continue
		}
		t.Run(fmt.Sprintf("%d-of-%d", part, parts), func(t *testing.T) {
			seeded(t, func(t *testing.T, w *world.World) {
				s := newStory(t, w, subject, strike{fault: fault, seed: seed(t), part: part, parts: parts})
				defer s.explain()
				s.tell(calm.censuses)
				runs, struck = runs+1, struck+len(s.struck)
			})
		})
	}
	t.Logf("%d runs, %d strikes", runs, struck)
	if runs == parts && struck == 0 && subject.name != "inventory" {
		t.Error("the fault never struck")
	}
}
