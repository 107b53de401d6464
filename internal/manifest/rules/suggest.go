package rules

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the name that word is most likely a misspelling of, if any is close.
func Nearest(word string, names []string) (string, bool) {
	const longestName = 100
	if len(word) > longestName {
		return "", false
	}
	word = strings.ToLower(word)
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, name := range slices.Sorted(slices.Values(names)) {
		lower := strings.ToLower(name)
		distance := levenshtein.ComputeDistance(word, lower)
		if len(word) >= 4 && strings.HasPrefix(lower, word) {
			distance = min(distance, 2)
		}
		if distance < bestDistance && distance < len(name) {
			best, bestDistance = name, distance
		}
	}
	return best, best != ""
}
