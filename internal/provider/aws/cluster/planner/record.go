package planner

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/plan"
)

// Record is what planners must remember, and neither the spec nor a shared read can tell them.
// It is stored as JSON. Losing it costs a few repeated writes.
type Record struct {
	// Zones are those that the default subnets were laid out in.
	Zones []string `json:"zones,omitempty"`
	// Tags holds the keys that came from the spec, so that they are removed when they
	// leave it. Those under "*" are on every resource, and the others on one.
	Tags map[plan.Key][]string `json:"tags,omitempty"`
	// Settings holds a digest of each setting that has been made and
	// that AWS shows only to one call for each resource.
	Settings map[plan.Key]string `json:"settings,omitempty"`
	// Doubts holds the time of each unanswered create that was tried again, and so may have left a twin.
	Doubts map[plan.Key]time.Time `json:"doubts,omitempty"`
}

const everyResource plan.Key = "*"

func digest(id, setting string) string {
	sum := sha256.Sum256([]byte(id + " " + setting))
	return hex.EncodeToString(sum[:6])
}

// doubts adds to the record's the creates that the plan may be about to repeat.
func doubts(s Situation, p Plan) map[plan.Key]time.Time {
	all := map[plan.Key]time.Time{}
	maps.Copy(all, s.Record.Doubts)
	for key, entry := range s.Journal {
		// The margin covers the time between planning and calling.
		if entry.ID == "" && p.Known[key] == "" && s.Now.Sub(entry.At) > plan.Patience/2 && s.Now.Sub(entry.At) < plan.MaxReadLag {
			all[key] = entry.At
		}
	}
	return all
}

// DoubtEnds returns when the last twin must have become visible.
func (r Record) DoubtEnds() time.Time {
	var last time.Time
	for _, at := range r.Doubts {
		if at.After(last) {
			last = at
		}
	}
	return last.Add(plan.MaxReadLag)
}

func union(a, b map[plan.Key][]string) map[plan.Key][]string {
	merged := map[plan.Key][]string{}
	for _, part := range []map[plan.Key][]string{a, b} {
		for key, values := range part {
			merged[key] = distinct(slices.Concat(merged[key], values))
		}
	}
	return merged
}

func distinct(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
