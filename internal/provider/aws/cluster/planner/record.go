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
	// Doubts outlive the journal's entry, which the second attempt settles.
	Doubts []Doubt `json:"doubts,omitempty"`
}

// Doubt is an unanswered create that was tried again, and so may have left a twin.
type Doubt struct {
	Key plan.Key  `json:"key"`
	At  time.Time `json:"at"`
}

const everyResource plan.Key = "*"

func digest(id, setting string) string {
	sum := sha256.Sum256([]byte(id + " " + setting))
	return hex.EncodeToString(sum[:6])
}

// doubts returns the record's, with the creates that the plan may repeat, and without those that were found instead.
func doubts(s Situation, p Plan) []Doubt {
	all := slices.DeleteFunc(slices.Clone(s.Record.Doubts), func(d Doubt) bool {
		entry := s.Journal[d.Key]
		found := entry.At.Equal(d.At) && (entry.ID != "" || p.Known[d.Key] != "")
		// Old ones go only along with other changes, so that nothing is written at rest.
		return found || (len(p.Steps) > 0 && s.Now.Sub(d.At) > 2*plan.MaxReadLag)
	})
	for _, key := range slices.Sorted(maps.Keys(s.Journal)) {
		entry := s.Journal[key]
		noted := slices.ContainsFunc(all, func(d Doubt) bool { return d.Key == key && d.At.Equal(entry.At) })
		if entry.ID == "" && p.Known[key] == "" && s.Now.Sub(entry.At) < plan.MaxReadLag && !noted {
			all = append(all, Doubt{Key: key, At: entry.At})
		}
	}
	return all
}

// ExpectsTwins reports whether a twin may have come into sight since a read at the given time.
func (r Record) ExpectsTwins(lastRead time.Time) bool {
	return slices.ContainsFunc(r.Doubts, func(d Doubt) bool { return lastRead.Sub(d.At) < plan.MaxReadLag })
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
