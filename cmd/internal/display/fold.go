package display

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var digits = regexp.MustCompile(`\d+`)

// frame is a name without one of its numbers.
type frame struct{ before, after string }

// Fold joins names in sorted order, with those that differ in one number as a range: h[001-030,042].
func Fold(hosts []string) string {
	alike := map[string][]string{}
	for _, host := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
		shape := digits.ReplaceAllString(host, "0")
		alike[shape] = append(alike[shape], host)
	}
	var folded []string
	for _, names := range alike {
		best := names
		for place := range digits.FindAllString(names[0], -1) {
			if next := foldAt(names, place); len(next) <= len(best) {
				best = next
			}
		}
		folded = append(folded, best...)
	}
	slices.Sort(folded)
	return strings.Join(folded, ", ")
}

// foldAt folds names of one shape on their number at a place, counted from 0.
func foldAt(names []string, place int) (folded []string) {
	numbers := map[frame][]string{}
	for _, name := range names {
		span := digits.FindAllStringIndex(name, -1)[place]
		around := frame{name[:span[0]], name[span[1]:]}
		numbers[around] = append(numbers[around], name[span[0]:span[1]])
	}
	for around := range numbers {
		middle := numbers[around][0]
		if len(numbers[around]) > 1 {
			middle = "[" + ranges(numbers[around]) + "]"
		}
		folded = append(folded, around.before+middle+around.after)
	}
	return folded
}

// ranges keeps zeros in front, so 08 and 09 run on to 10, but not to 010.
func ranges(numbers []string) string {
	slices.SortFunc(numbers, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	var spans []string
	var first, expected string
	for _, number := range numbers {
		if number == expected {
			spans[len(spans)-1] = first + "-" + number
		} else {
			spans, first = append(spans, number), number
		}
		n, _ := strconv.ParseUint(number, 10, 63) // a longer number has no follower
		expected = fmt.Sprintf("%0*d", len(first), n+1)
	}
	return strings.Join(spans, ",")
}
