package awsrules

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

const (
	longestTagKey, longestTagValue = 128, 256
	// mostTags is AWS's limit of 50, less the 8 that Bulkhead puts on an instance.
	mostTags = 42
)

func checkTags(path *field.Path, tags map[string]string, found *rules.Findings) {
	if len(tags) > mostTags {
		found.Refuse(path, "has %d tags, and AWS leaves room for %d; remove some", len(tags), mostTags)
	}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		switch {
		case key == "" || utf8.RuneCountInString(key) > longestTagKey:
			found.Refuse(path.Key(key), "AWS does not take this tag key; use 1 to %d characters", longestTagKey)
		case utf8.RuneCountInString(tags[key]) > longestTagValue:
			found.Refuse(path.Key(key), "the value is too long for AWS; use at most %d characters", longestTagValue)
		case strings.HasPrefix(strings.ToLower(key), "aws:"):
			found.Refuse(path.Key(key), `AWS reserves keys that start with "aws:"; choose another key`)
		case strings.HasPrefix(key, "bulkhead.dev/") || key == "MachineName":
			found.Refuse(path.Key(key), "Bulkhead finds its resources by this key; choose another")
		}
	}
}
