package filters

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func combinationFilters() table {
	return table{
		"zip":          lazy("* **", zip),
		"zip_longest":  lazy("* **", zipLongest),
		"product":      lazy("* **", product),
		"permutations": lazy("?r", onItems(permutations)),
		"combinations": lazy("r", onItems(combinations)),
	}
}

// allLists returns the elements of the input and of each argument, for a filter with one keyword.
func allLists(c *jinja.Call, in any, onlyKeyword string) ([][]any, error) {
	if err := onlyKeywords(c, onlyKeyword); err != nil {
		return nil, err
	}
	return each.Try(append([]any{in}, c.Rest...), func(list any) ([]any, error) { return definedItems(c, list) })
}

func byLength(a, b []any) int {
	return len(a) - len(b)
}

func zip(c *jinja.Call, in any) (any, error) {
	lists, err := allLists(c, in, "strict")
	if err != nil {
		return nil, err
	}
	shortest, longest := len(slices.MinFunc(lists, byLength)), len(slices.MaxFunc(lists, byLength))
	if shortest != longest && value.Truthy(pyvalue.Get(c.Keywords, "strict", false)) {
		return nil, fmt.Errorf("one list has %d items and another %d", shortest, longest)
	}
	return transpose(lists, shortest, nil), nil
}

func zipLongest(c *jinja.Call, in any) (any, error) {
	lists, err := allLists(c, in, "fillvalue")
	if err != nil {
		return nil, err
	}
	return transpose(lists, len(slices.MaxFunc(lists, byLength)), pyvalue.Get(c.Keywords, "fillvalue", nil)), nil
}

// transpose returns size tuples, each with one item of every list, or filler once that list has run out.
func transpose(lists [][]any, size int, filler any) *value.List {
	rows := make([]any, size)
	for i := range rows {
		row := make(value.Tuple, len(lists))
		for j, list := range lists {
			row[j] = filler
			if i < len(list) {
				row[j] = list[i]
			}
		}
		rows[i] = row
	}
	return value.NewList(rows...)
}

func product(c *jinja.Call, in any) (any, error) {
	lists, err := allLists(c, in, "repeat")
	if err != nil {
		return nil, err
	}
	times, ok := jinja.AsInt(pyvalue.Get(c.Keywords, "repeat", 1))
	if !ok || times < 0 {
		return nil, errors.New("repeat must be a whole number, at least 0")
	}
	if slices.ContainsFunc(lists, func(list []any) bool { return len(list) == 0 }) && times > 0 {
		return value.NewList(), nil
	}
	return choices{
		size:   min(times, jinja.MaxItems) * len(lists),
		factor: func(place int) float64 { return float64(len(lists[place%len(lists)])) },
		pool:   func(place int) []any { return lists[place%len(lists)] },
		allows: func([]int, int) bool { return true },
	}.list(c)
}

func permutations(c *jinja.Call, items []any) (any, error) {
	size, err := optionalInt(c, 0, len(items))
	if err != nil || size > len(items) {
		return value.NewList(), err
	}
	return choices{
		size:   size,
		factor: func(place int) float64 { return float64(len(items) - place) },
		pool:   func(int) []any { return items },
		allows: func(taken []int, next int) bool { return !slices.Contains(taken, next) },
	}.list(c)
}

func combinations(c *jinja.Call, items []any) (any, error) {
	size, err := c.Int(0, 0)
	if err != nil || size > len(items) {
		return value.NewList(), err
	}
	return choices{
		size:   size,
		factor: func(place int) float64 { return float64(len(items)-size+place+1) / float64(place+1) },
		pool:   func(place int) []any { return items[:len(items)-size+place+1] },
		allows: func(taken []int, next int) bool { return len(taken) == 0 || next > taken[len(taken)-1] },
	}.list(c)
}

// choices describes the tuples that take one allowed item from each of size pools.
type choices struct {
	size   int
	factor func(place int) float64 // by which each place multiplies the number of tuples
	pool   func(place int) []any
	allows func(taken []int, next int) bool
}

func (ch choices) list(c *jinja.Call) (any, error) {
	const longestTuple = 1000
	if ch.size < 0 || ch.size > longestTuple {
		return nil, fmt.Errorf("the size of each result must be from 0 up to the limit of %d", longestTuple)
	}
	product := 1.0
	for place := range ch.size {
		product *= ch.factor(place)
	}
	count := int(min(product, jinja.MaxItems+1))
	if err := cmp.Or(jinja.CheckItems(count), c.Spend(count*ch.size)); err != nil {
		return nil, err
	}
	return value.NewList(ch.extend(make([]any, 0, count), make([]int, 0, ch.size))...), nil
}

// extend appends every tuple that starts with the items taken.
func (ch choices) extend(tuples []any, taken []int) []any {
	if len(taken) == ch.size {
		tuple := make(value.Tuple, ch.size)
		for place, index := range taken {
			tuple[place] = ch.pool(place)[index]
		}
		return append(tuples, tuple)
	}
	for next := range ch.pool(len(taken)) {
		if ch.allows(taken, next) {
			tuples = ch.extend(tuples, append(taken, next))
		}
	}
	return tuples
}
