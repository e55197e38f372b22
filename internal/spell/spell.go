// Package spell finds the known name that a misspelt one was meant to be.
package spell

import (
	"fmt"
	"strings"
)

// Nearest returns the candidate closest to word, or "" if none is close. A tie goes to the
// name that sorts first, so the answer does not depend on the order of candidates.
func Nearest(word string, candidates []string) string {
	best, bestDistance := "", len(word)/3+1
	for _, candidate := range candidates {
		if gap := len(candidate) - len(word); max(gap, -gap) > bestDistance {
			continue
		}
		d := distance(strings.ToLower(word), strings.ToLower(candidate))
		if d < bestDistance || d == bestDistance && (best == "" || candidate < best) {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// Suggest returns a hint that names the Nearest candidate, or "" if there is none.
func Suggest(word string, candidates []string) string {
	if nearest := Nearest(word, candidates); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return ""
}

// distance counts insertions, deletions, replacements and swaps of neighbours.
func distance(a, b string) int {
	var before, previous []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = previous[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(before[j-2], previous[j], row[j-1])
			default:
				row[j] = 1 + min(previous[j-1], previous[j], row[j-1])
			}
		}
		before, previous = previous, row
	}
	return previous[len(b)]
}
