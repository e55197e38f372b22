package filters

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func setFilters() table {
	return table{
		"unique":               lazy("?case_sensitive ?attribute", onItems(unique)),
		"union":                setFilter(union, (*hashTable).union),
		"intersect":            setFilter(intersection, (*hashTable).intersection),
		"difference":           setFilter(difference, (*hashTable).difference),
		"symmetric_difference": setFilter(symmetricDifference, (*hashTable).symmetricDifference),
	}
}

// set holds finished values of any type, under Python's equality.
type set struct {
	hashable   value.Dict
	containers map[uint64][]any // by fingerprint
}

func newSet(room int) *set {
	return &set{*value.NewDict(room), map[uint64][]any{}}
}

func setOf(items []any) *set {
	s := newSet(len(items))
	for _, item := range items {
		s.add(item)
	}
	return s
}

func (s *set) has(v any) bool {
	if value.Hashable(v) {
		_, found := s.hashable.Lookup(v)
		return found
	}
	return slices.ContainsFunc(s.containers[fingerprint(v)], func(other any) bool { return value.Equal(v, other) })
}

// add reports whether v is new.
func (s *set) add(v any) bool {
	switch {
	case s.has(v):
		return false
	case value.Hashable(v):
		s.hashable.Store(v, nil)
	default:
		key := fingerprint(v)
		s.containers[key] = append(s.containers[key], v)
	}
	return true
}

// fingerprint is the same for equal values, and seldom for others.
func fingerprint(v any) (sum uint64) {
	const prime = 1099511628211
	switch v := v.(type) {
	case string:
		for i := range len(v) {
			sum = (sum ^ uint64(v[i])) * prime
		}
	case *value.Dict:
		for key, item := range v.Pairs() {
			sum += (fingerprint(key) + 1) * (fingerprint(item)<<1 + 1)
		}
	default:
		if number, ok := jinja.AsFloat(v); ok {
			return uint64(int64(number))
		}
		items, _ := value.Items(v)
		for _, item := range items {
			sum = (sum ^ fingerprint(item)) * prime
		}
	}
	return sum
}

func isUnhashable(v any) bool {
	return !value.Hashable(v)
}

func unique(c *jinja.Call, items []any) (any, error) {
	by := keyer{path: parseAttribute(c.Arg(1, nil)), caseSensitive: c.Bool(0, false)}
	keys, err := by.keys(c, items)
	if err == nil && slices.ContainsFunc(keys, isUnhashable) {
		// Ansible then falls back on plain equality, which knows neither parameter.
		if c.Arg(0, nil) == false || c.Bool(1, false) {
			return nil, jinja.TypeErrorf("it %s on equality for lists and dicts, given attribute or case_sensitive=false", phrase.NoFallback)
		}
		keys, err = keyer{caseSensitive: true}.keys(c, items)
	}
	seen := newSet(len(keys))
	kept := make([]any, 0, len(keys))
	for i, key := range keys {
		if seen.add(key) {
			kept = append(kept, items[i])
		}
	}
	return value.NewList(kept...), err
}

// distinct returns the first of each run of equal items for which keep holds.
func distinct(items []any, keep func(any) bool) []any {
	seen := newSet(len(items))
	return each.Where(items, func(item any) bool { return keep(item) && seen.add(item) })
}

func union(a, b []any) []any {
	return distinct(slices.Concat(a, b), func(any) bool { return true })
}

func intersection(a, b []any) []any {
	return distinct(a, setOf(b).has)
}

func difference(a, b []any) []any {
	excluded := setOf(b)
	return distinct(a, func(v any) bool { return !excluded.has(v) })
}

func symmetricDifference(a, b []any) []any {
	return append(difference(a, b), difference(b, a)...)
}

// setFilter gives whole numbers the order that Python's sets give them. For anything else that
// order changes from run to run, or is the order of first appearance, which is what we use.
func setFilter(ordered func(a, b []any) []any, hashed func(a, b *hashTable) *hashTable) *jinja.Function {
	return strict("b", onItems(func(c *jinja.Call, a []any) (any, error) {
		b, err := c.Items(c.Arg(0, nil))
		if err != nil {
			return nil, err
		}
		isOther := func(v any) bool { _, isInt := v.(int); return !isInt }
		if slices.ContainsFunc(a, isOther) || slices.ContainsFunc(b, isOther) {
			return value.NewList(ordered(a, b)...), nil
		}
		return value.ListOf(slices.Collect(hashed(hashTableOf(a), hashTableOf(b)).all)), nil
	}))
}
